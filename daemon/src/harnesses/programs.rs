//! Finds an agent's program, and builds the environment that it runs in.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::PoisonError;
use std::time::Duration;

use lumbridge_core::{Problem, SessionId, environment, text};
use lumbridge_harness::Manifest;
use lumbridge_harness::launch::{self, Variables};
use lumbridge_home::executables;
use tokio::io::AsyncReadExt;

use super::Harnesses;
use crate::rpc::blocking;
use crate::sessions::CallerEnv;

const VERSION_PATIENCE: Duration = Duration::from_secs(15);
const MAX_VERSION_BYTES: u64 = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Terminal,
    Chat,
    Headless,
}

pub struct Prepared {
    /// The program's full path. For a chat, the manifest's arguments follow.
    pub command: Vec<String>,
    /// To add to the session's, and never to store: PATH, the allowed variables and the token.
    pub env: Variables,
    /// All of the user's variables, which the agent must not be given.
    pub user: Variables,
    /// The user's own settings choose an approval mode.
    pub is_mode_chosen: bool,
    /// The user's own `statusLine` setting.
    pub status_line: Option<serde_json::Value>,
}

impl Harnesses {
    /// Fails, saying how to install it, if the program is missing. `cwd` is for a relative path.
    pub async fn prepare(
        &self,
        manifest: &Manifest,
        form: Form,
        session: &SessionId,
        cwd: &str,
        caller: &CallerEnv,
    ) -> Result<Prepared, Problem> {
        let user = self.user_variables(caller).await;
        let (own, variables, cwd) = (manifest.clone(), user.clone(), PathBuf::from(cwd));
        let (program, mut env, is_mode_chosen, status_line) = blocking(move || {
            let read = |path: &str| {
                let path = cwd.join(path);
                path.is_file().then(|| std::fs::read_to_string(path).ok())?
            };
            let (env, is_mode_chosen) = (
                launch::allowed(&own, &variables, read),
                launch::is_mode_chosen(&own, &variables, read),
            );
            let status_line = own.account.own_status_line(&variables, read);
            locate(&own, form, &variables, &cwd).map(|it| (it, env, is_mode_chosen, status_line))
        })
        .await??;
        if let Some(path) = user.get("PATH") {
            env.entry("PATH".into()).or_insert_with(|| path.clone());
        }
        let own = executables::folder()?.join(executables::CLI);
        env.insert(environment::EXECUTABLE.into(), own.to_string_lossy().into_owned());
        env.insert(environment::TOKEN.into(), self.tokens.issue(session, &manifest.name).await?);
        let mut command = vec![program.to_string_lossy().into_owned()];
        if let (Form::Chat, Some(chat)) = (form, &manifest.chat) {
            command.extend_from_slice(&chat.args);
            env.extend(chat.set_env.clone());
        }
        Ok(Prepared { command, env, user, is_mode_chosen, status_line })
    }

    /// The form in which it would run with nobody watching, if it has one and that is installed.
    pub async fn unattended_form(&self, manifest: &Manifest, caller: &CallerEnv) -> Option<Form> {
        let form = if manifest.headless.is_some() { Form::Headless } else { Form::Chat };
        self.require_installed(manifest, form, caller).await.ok().map(|()| form)
    }

    pub async fn require_installed(
        &self,
        manifest: &Manifest,
        form: Form,
        caller: &CallerEnv,
    ) -> Result<(), Problem> {
        let (manifest, user) = (manifest.clone(), self.user_variables(caller).await);
        blocking(move || locate(&manifest, form, &user, Path::new("/")).map(drop)).await?
    }

    /// The login shell's, and above them the caller's. PATH has the folders of both.
    pub async fn user_variables(&self, caller: &CallerEnv) -> Variables {
        let mut caller = caller.clone();
        let first = caller.remove("PATH").unwrap_or_default();
        let all = self.sessions.user_environment(&caller, |name| name != environment::UMASK).await;
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        let mut user: Variables = all.into_iter().filter_map(text).collect();
        let then = user.remove("PATH").unwrap_or_default();
        let mut folders = Vec::new();
        // A relative folder would let a repository put its own program in the agent's place.
        for folder in first.split(':').chain(then.split(':')) {
            if folder.starts_with('/') && !folder.contains('\0') && !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        user.insert("PATH".into(), folders.join(":"));
        user
    }

    /// Empty if the program does not say.
    pub(super) async fn version(
        &self,
        manifest: &Manifest,
        path: &Path,
        user: &Variables,
    ) -> String {
        let stamp = path.canonicalize().and_then(|real| Ok((real, path.metadata()?.modified()?)));
        let Ok(stamp) = stamp else { return String::new() };
        let known = || self.versions.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(version) = known().get(&stamp) {
            return version.clone();
        }
        let mut command = tokio::process::Command::new(path);
        command
            .args(manifest.version_args.clone().unwrap_or_else(|| vec!["--version".into()]))
            .env_clear()
            .envs(user.get_key_value("HOME"))
            .envs(launch::allowed(manifest, user, |_| None))
            .envs(user.get_key_value("PATH"))
            .current_dir("/")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true);
        let asked = async {
            let (mut child, mut said) = (command.spawn().ok()?, String::new());
            child.stdout.take()?.take(MAX_VERSION_BYTES).read_to_string(&mut said).await.ok()?;
            let _ = child.wait().await;
            let words = said.split_whitespace().map(|word| word.trim_start_matches('v'));
            words.map(text::one_line).find(|word| word.starts_with(|c: char| c.is_ascii_digit()))
        };
        let Ok(Some(version)) = tokio::time::timeout(VERSION_PATIENCE, asked).await else {
            return String::new();
        };
        known().insert(stamp, version.clone());
        version
    }
}

pub fn find(command: &str, user: &Variables, cwd: &Path) -> Option<PathBuf> {
    which::which_in(launch::expand(command, user)?, user.get("PATH"), cwd).ok()
}

pub fn locate(
    manifest: &Manifest,
    form: Form,
    user: &Variables,
    cwd: &Path,
) -> Result<PathBuf, Problem> {
    let label = &manifest.label;
    let (command, install) = match (form, &manifest.chat) {
        (Form::Terminal, _) if manifest.terminal.is_none() => {
            return Err(
                Problem::invalid(format!("{label} has no terminal form")).hint("add --chat")
            );
        }
        (Form::Terminal | Form::Headless, _) => (&manifest.command, &manifest.install),
        (Form::Chat, Some(chat)) => (
            chat.command.as_ref().unwrap_or(&manifest.command),
            chat.install.as_ref().unwrap_or(&manifest.install),
        ),
        (Form::Chat, None) => {
            return Err(
                Problem::invalid(format!("{label} has no chat form")).hint("leave out --chat")
            );
        }
    };
    find(command, user, cwd).ok_or_else(|| {
        let place =
            if command.contains('/') { "is not an executable file" } else { "is not on PATH" };
        let hint = if install.is_empty() { "install it, or give its full path" } else { install };
        Problem::not_found(format!("cannot run {label}: {command:?} {place}"))
            .hint(text::one_line(hint))
    })
}
