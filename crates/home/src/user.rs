//! The user that this process runs as.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use lumbridge_core::Problem;
use uzers::os::unix::UserExt;

pub fn uid() -> u32 {
    rustix::process::geteuid().as_raw()
}

pub fn name() -> Option<String> {
    uzers::get_user_by_uid(uid())?.name().to_str().map(str::to_owned)
}

/// The shell in the user's account record.
pub fn login_shell() -> Option<PathBuf> {
    Some(uzers::get_user_by_uid(uid())?.shell().to_owned())
}

pub fn home_folder() -> Result<PathBuf, Problem> {
    std::env::home_dir().filter(|path| path.is_absolute()).ok_or_else(|| {
        Problem::refused("this user has no home folder").hint("set HOME to an absolute path")
    })
}

/// The path with `~` for the user's home.
pub fn short_path(path: &str) -> String {
    static HOME: LazyLock<Option<PathBuf>> = LazyLock::new(|| home_folder().ok());
    under_home(HOME.as_deref(), path)
}

pub fn under_home(home: Option<&Path>, path: &str) -> String {
    match home
        .filter(|home| home.parent().is_some())
        .and_then(|home| Path::new(path).strip_prefix(home).ok())
    {
        Some(rest) if rest.as_os_str().is_empty() => "~".into(),
        Some(rest) => format!("~/{}", rest.display()),
        None => path.into(),
    }
}
