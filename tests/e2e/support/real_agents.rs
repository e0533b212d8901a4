//! Sets up a test's user as someone who has a real agent, logged in to the scripted model.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::TestHome;
use super::model::ModelServer;

pub const KEY: &str = "dummy-key-for-the-scripted-model";

/// Appends a line to `own-hook.log` in the user's home.
const OWN_HOOK: &str = r#"echo ran >> "$HOME/own-hook.log""#;

/// Where `tests/install-agents.sh` put their commands.
fn installed() -> PathBuf {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    target.join("agents/bin")
}

/// Makes the agent ask before it writes in `folder`. Returns its settings file, which holds a
/// hook of the user's own if the agent would run one unasked.
pub fn set_up(home: &TestHome, agent: &str, model: &ModelServer, folder: &Path) -> PathBuf {
    let (url, bin, folder) = (&model.url, installed(), folder.to_str().unwrap());
    assert!(bin.join(agent).exists(), "{agent} is not installed; `make test-agents` installs it");
    let hook = json!([{ "hooks": [{ "type": "command", "command": OWN_HOOK }] }]);
    let (variables, file, settings) = match agent {
        "claude" => {
            let state = json!({
                "hasCompletedOnboarding": true,
                "hasSeenAutoDefaultNudge": true,
                "customApiKeyResponses": { "approved": [&KEY[KEY.len() - 20..]], "rejected": [] },
                "projects": { folder: { "hasTrustDialogAccepted": true } },
            });
            home.write(".claude.json", state.to_string());
            (
                format!(
                    "ANTHROPIC_BASE_URL={url} ANTHROPIC_API_KEY={KEY} DISABLE_AUTOUPDATER=1 \
                     CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_TELEMETRY=1"
                ),
                ".claude/settings.json",
                json!({ "hooks": { "Stop": hook } }).to_string(),
            )
        }
        "codex" => (
            format!("SCRIPTED_KEY={KEY}"),
            ".codex/config.toml",
            format!(
                r#"model = "gpt-5.5"
                model_provider = "scripted"
                sandbox_mode = "read-only"
                approval_policy = "on-request"
                check_for_update_on_startup = false
                analytics.enabled = false
                feedback.enabled = false
                notice.model_migrations."gpt-5.5" = "gpt-6-sol"
                projects."{folder}".trust_level = "trusted"
                [model_providers.scripted]
                name = "scripted"
                base_url = "{url}/v1"
                wire_api = "responses"
                env_key = "SCRIPTED_KEY"
                "#
            ),
        ),
        "gemini" => (
            format!("GEMINI_API_KEY={KEY} GOOGLE_GEMINI_BASE_URL={url}"),
            ".gemini/settings.json",
            json!({
                "security": { "auth": { "selectedType": "gemini-api-key" }, "folderTrust": { "enabled": false } },
                "model": { "name": "gemini-2.5-flash" },
                "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
                "privacy": { "usageStatisticsEnabled": false },
                "telemetry": { "enabled": false },
                "hooks": { "AfterAgent": hook },
            })
            .to_string(),
        ),
        "opencode" => {
            let off = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE"];
            let off = off.map(|name| format!("OPENCODE_DISABLE_{name}=1")).join(" ");
            let model = "anthropic/claude-sonnet-4-5";
            let settings = json!({
                "$schema": "https://opencode.ai/config.json",
                "autoupdate": false, "share": "disabled", "model": model, "small_model": model,
                "provider": { "anthropic": { "options": { "baseURL": format!("{url}/v1") } } },
                "permission": { "edit": "ask" },
            });
            // Before it loads any plugin, it asks npm for the package of their types.
            home.write(".npmrc", "offline=true\n");
            (format!("ANTHROPIC_API_KEY={KEY} {off}"), ".config/opencode/opencode.json", settings.to_string())
        }
        _ => panic!("no recipe for {agent}"),
    };
    // Whatever else an agent would fetch goes to the scripted server too, and is refused there.
    let sealed = format!("HTTPS_PROXY={url} NO_PROXY=127.0.0.1");
    let path = format!("PATH='{}':$PATH", bin.display());
    home.write(".profile", format!("PS1='$ '\nexport {path} {sealed} {variables}\n"));
    home.write(file, settings)
}
