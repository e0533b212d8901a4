//! Builds a session's environment. Nothing is inherited from whoever started the runtime.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use lumbridge_core::{Problem, SessionId, VERSION, environment};
use lumbridge_home::{executables, user};

use super::Sessions;
use super::login::Variables;
use super::record::LaunchSpec;

/// Marks a session's processes. It names the host, since a restored copy has the same sessions' ids.
pub const ORIGIN: &str = "LUMBRIDGE_ORIGIN";

pub type CallerEnv = BTreeMap<String, String>;

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";
const DEFAULT_LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };

pub fn home_folder(caller: &CallerEnv) -> Result<PathBuf, Problem> {
    let given = caller.get("HOME").map(PathBuf::from).filter(|home| home.is_absolute());
    given.map_or_else(user::home_folder, Ok)
}

/// Debian's /etc/profile sets PATH afresh for bash, which drops the folder that was added to its end.
fn keep_own_folder_on_path(variables: &mut Variables) {
    // The user's own prompt commands may follow: they see the last status, and stay in this shell.
    const RESTORE: &str = concat!(
        "lumbridge_status=$?; export -n PROMPT_COMMAND; ",
        r#"case :$PATH: in *:"$LUMBRIDGE_FOLDER":*) ;; *) PATH=$PATH:$LUMBRIDGE_FOLDER ;; esac; "#,
        "(exit $lumbridge_status)"
    );
    let last = variables.get(OsStr::new("PATH")).and_then(|it| std::env::split_paths(it).last());
    if let Some(own) = last.filter(|last| executables::folder().is_ok_and(|own| own == *last)) {
        variables.insert("LUMBRIDGE_FOLDER".into(), own.into());
        variables.insert("PROMPT_COMMAND".into(), RESTORE.into());
    }
}

impl Sessions {
    /// The configured shell, or the caller's, or the account's.
    fn shell(&self, caller: &CallerEnv) -> PathBuf {
        let usable = |path: &PathBuf| path.is_absolute() && which::which(path).is_ok();
        let configured = self.settings.load().config.sessions.shell.clone();
        (configured.map(|shell| which::which_in(&shell, Some(DEFAULT_PATH), "/").unwrap_or(shell)))
            .or_else(|| caller.get("SHELL").map(PathBuf::from).filter(usable))
            .or_else(|| user::login_shell().filter(usable))
            .unwrap_or_else(|| "/bin/sh".into())
    }

    /// What any process of this user starts from.
    fn base_environment(&self, shell: &Path, caller: &CallerEnv) -> Variables {
        let mut variables =
            Variables::from([("PATH".into(), DEFAULT_PATH.into()), ("SHELL".into(), shell.into())]);
        if let Some(name) = user::name() {
            variables
                .extend(["USER", "LOGNAME"].map(|variable| (variable.into(), name.clone().into())));
        }
        variables
            .extend(self.home.environment().into_iter().map(|(name, value)| (name.into(), value)));
        variables.extend(home_folder(caller).ok().map(|home| ("HOME".into(), home.into())));
        variables
    }

    /// What the user's programs start with. `also` names more variables to take from the login shell
    /// and, above that, from the caller.
    pub async fn user_environment(
        &self,
        caller: &CallerEnv,
        also: impl Fn(&str) -> bool,
    ) -> Variables {
        let shell = self.shell(caller);
        let mut variables = self.base_environment(&shell, caller);
        let login = self.logins.get(&shell, &variables).await;
        let wanted = |name: &str| environment::comes_from_login(name) || also(name);
        let from_login = login.variables.unwrap_or_default().into_iter();
        variables.extend(from_login.filter(|(name, _)| name.to_str().is_some_and(wanted)));
        let from_caller = caller.iter().filter(|(name, value)| {
            (environment::comes_from_caller(name) || also(name)) && !value.contains('\0')
        });
        variables.extend(from_caller.map(|(name, value)| (name.into(), value.into())));
        if ["LC_ALL", "LC_CTYPE", "LANG"]
            .iter()
            .all(|name| variables.get(OsStr::new(name)).is_none_or(|value| value.is_empty()))
        {
            variables.insert("LANG".into(), DEFAULT_LOCALE.into());
        }
        if let (Some(path), Ok(own)) =
            (variables.get_mut(OsStr::new("PATH")), executables::folder())
            && !std::env::split_paths(path).any(|folder| folder == own)
        {
            // So that `lumbridge` works inside a session wherever it was installed.
            path.extend([OsStr::new(":"), own.as_os_str()]);
        }
        variables.insert("SHELL".into(), shell.into());
        variables
            .extend(self.home.ssh_agent().ok().map(|link| ("SSH_AUTH_SOCK".into(), link.into())));
        variables
    }

    pub(super) fn origin(&self, id: &SessionId) -> String {
        format!("{}/{id}", self.store.host_id())
    }

    pub(super) async fn environment(
        &self,
        id: &SessionId,
        spec: &LaunchSpec,
        caller: &CallerEnv,
    ) -> Variables {
        let mut variables = self.user_environment(caller, |_| false).await;
        let own: [(&str, OsString); 7] = [
            ("PWD", (&spec.cwd).into()),
            ("TERM", "xterm-256color".into()),
            ("COLORTERM", "truecolor".into()),
            ("TERM_PROGRAM", "lumbridge".into()),
            ("TERM_PROGRAM_VERSION", VERSION.into()),
            (environment::SESSION, id.as_str().into()),
            (ORIGIN, self.origin(id).into()),
        ];
        variables.extend(own.map(|(name, value)| (name.into(), value)));
        keep_own_folder_on_path(&mut variables);
        variables.extend(spec.env.iter().map(|(name, value)| (name.into(), value.into())));
        variables
    }

    /// Only a configured one can be missing.
    pub(super) fn usable_shell(&self, caller: &CallerEnv) -> Result<PathBuf, Problem> {
        let shell = self.shell(caller);
        which::which(&shell).map_err(|_| {
            let file = self.home.config_file().display();
            Problem::invalid(format!("the shell {shell:?} cannot be run")).hint(format!(
                "set sessions.shell in {file} to one program's path, with no arguments"
            ))
        })
    }

    pub async fn check_login_shell(&self) -> Result<String, Problem> {
        let shell = self.usable_shell(&CallerEnv::new())?;
        match self
            .logins
            .get(&shell, &self.base_environment(&shell, &CallerEnv::new()))
            .await
            .variables
        {
            Ok(_) => Ok(shell.display().to_string()),
            Err(reason) => {
                Err(Problem::refused(format!("{} gave no PATH: {reason}", shell.display()))
                    .hint("mend its start-up files; sessions get a default PATH meanwhile"))
            }
        }
    }
}
