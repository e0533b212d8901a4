//! The user that this process runs as.

use std::path::PathBuf;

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
