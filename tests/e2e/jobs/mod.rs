//! Jobs, from a plan to the base branch. Each prompt is a script for the agent that gets it.

mod budgets;
mod graph;
mod lanes;
mod night;
mod stop;

use futures_util::StreamExt;
use lumbridge_api::v1;
use lumbridge_client::watch;
use serde_json::Value;

use crate::support::{TestHome, block_on};

pub const COMPLETE: &str = r#"mcp complete_job {"summary": "It is done."}"#;

/// The scripted chat agent. In its sandbox, `/tmp/prompt` is what it was told.
const CHAT: &str = concat!(
    "version = 1\ncommand = '",
    env!("CARGO_BIN_EXE_scripted-chat-agent"),
    "'\n[chat]\nargs = ['--log', '/tmp/prompt']\nset_env.HOME = '/tmp'\n"
);

/// Runs its prompt's `run` lines, whose output is taken for that of `claude -p`.
const HEADLESS: &str = r#"version = 1
command = "bash"
[headless]
args = ["-c", 'eval "$(sed -n "s/^run //p")"']
output = "claude"
"#;

/// The project `shop`, with the harnesses `chat` and `headless`. Git ignores `go`, which agents wait for.
pub fn set_up(home: &TestHome, script: &str) {
    home.make_shop(&format!(
        "SHOP\necho go > .gitignore\n{script}\ngit add . && git commit -qm More"
    ));
    // The chat agent has another home.
    home.sh(&home.shop(), "git config user.name Test; git config user.email test@example.org");
    home.add_harness("chat", CHAT);
    home.add_harness("headless", HEADLESS);
    home.ok(&["project", "add", "shop"]);
}

pub fn shop() -> TestHome {
    let home = TestHome::new();
    set_up(&home, "");
    home
}

impl TestHome {
    #[track_caller]
    pub fn add_job(&self, title: &str, prompt: &str, flags: &[&str]) -> String {
        self.in_shop(&[&["job", "add", title, "--prompt", prompt], flags].concat())
            .ok()
            .trim()
            .to_owned()
    }

    #[track_caller]
    pub fn job(&self, job: &str) -> Value {
        self.json(&["job", "show", job])
    }

    /// Waits for the job with this title to be in this state.
    #[track_caller]
    pub fn until_job(&self, title: &str, state: &str) -> v1::Job {
        block_on(async {
            let open = async |api: lumbridge_client::Connection| {
                api.jobs().watch(v1::WatchJobsRequest {}).await
            };
            let mut changes = std::pin::pin!(watch::follow(self.client(), open));
            loop {
                let changed =
                    changes.next().await.unwrap().map(|it| it.changed).unwrap_or_default();
                match changed.into_iter().find(|job| job.title == title) {
                    Some(job) if job.state_name() == state => return job,
                    Some(job) => {
                        assert!(!job.is_stuck(), "{title} is {}: {}", job.state_name(), job.reason)
                    }
                    None => {}
                }
            }
        })
    }

    /// Waits until nothing more will happen, and gives each job as `title: state (attempts) reason`.
    #[track_caller]
    pub fn settle_jobs(&self) -> String {
        let waited = self.ran(&["job", "wait", "--timeout", "55"]);
        assert_ne!(waited.status, 124, "{}", self.ok(&["job", "ls"]));
        let line = |job: &Value| {
            let text = |key: &str| job[key].as_str().unwrap_or_default().to_owned();
            let line = format!(
                "{}: {} ({}) {}",
                text("title"),
                text("state"),
                job["attempts"],
                text("reason")
            );
            line.trim_end().to_owned()
        };
        self.rows(&["job", "ls"]).iter().map(line).collect::<Vec<_>>().join("\n")
    }

    /// Lets the agent that has this job go on.
    #[track_caller]
    pub fn release_job(&self, title: &str) {
        let task = self.until_job(title, "running").task_id;
        std::fs::write(self.task_path(&task).join("go"), "").unwrap();
    }

    #[track_caller]
    fn waiting_kinds(&self) -> Vec<String> {
        self.rows(&["waiting"])
            .iter()
            .map(|item| item["kind"].as_str().unwrap().to_owned())
            .collect()
    }
}
