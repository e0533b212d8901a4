//! Finds Lumbridge's other executables, which are installed beside this one.

use std::path::PathBuf;
use std::sync::OnceLock;

use lumbridge_core::Problem;

pub const CLI: &str = "lumbridge";
pub const RUNTIME: &str = "lumbridge-runtime";
pub const KEEPER: &str = "lumbridge-keeper";
pub const WINDOW: &str = "lumbridge-ui";

/// Only the folder is kept: an upgrade replaces the files in it.
pub fn folder() -> Result<PathBuf, Problem> {
    static FOLDER: OnceLock<Result<PathBuf, Problem>> = OnceLock::new();
    let find = || {
        let mut path = std::env::current_exe()?;
        // macOS reports the path as it was typed, which may be a link from another folder.
        path = path.canonicalize().unwrap_or(path);
        path.pop();
        Ok(path)
    };
    FOLDER.get_or_init(|| find().map_err(|error| Problem::io("find this program", &error))).clone()
}

pub fn find(name: &str) -> Result<PathBuf, Problem> {
    let path = folder()?.join(name);
    if path.is_file() {
        return Ok(path);
    }
    Err(Problem::not_found(format!("{} is missing", path.display()))
        .hint("install Lumbridge again: its executables must share one folder"))
}
