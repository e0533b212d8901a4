//! Lists the folders in a folder, for choosing one on a host that the user cannot see.

use std::path::{Path, PathBuf};

use lumbridge_api::v1;
use lumbridge_core::Problem;

const MAX_FOLDERS: usize = 1000;
/// So that a huge folder answers soon.
const MAX_ENTRIES: usize = 50_000;

fn resolve(folder: &str) -> Result<PathBuf, Problem> {
    match folder.strip_prefix("~/").or(matches!(folder, "" | "~").then_some("")) {
        Some(rest) => Ok(lumbridge_home::user::home_folder()?.join(rest.trim_start_matches('/'))),
        None => super::absolute(folder),
    }
}

fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists()
}

pub fn list(request: &v1::ListFoldersRequest) -> Result<v1::ListFoldersResponse, Problem> {
    let folder = lumbridge_core::path::plain(&resolve(&request.folder)?);
    let unreadable = |error| Problem::io(format!("read {}", folder.display()), &error);
    let mut entries = folder.read_dir().map_err(unreadable)?.flatten();
    let (query, with_hidden) = (request.query.to_lowercase(), request.query.starts_with('.'));
    let mut names: Vec<String> = (entries.by_ref().take(MAX_ENTRIES))
        .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_file()))
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| {
            (with_hidden || !name.starts_with('.')) && name.to_lowercase().contains(&query)
        })
        .collect();
    names
        .sort_by_cached_key(|name| (!name.to_lowercase().starts_with(&query), name.to_lowercase()));
    let mut found = names.into_iter().filter(|name| folder.join(name).is_dir());
    let describe =
        |name: String| v1::Folder { is_repository: is_repository(&folder.join(&name)), name };
    let folders = found.by_ref().take(MAX_FOLDERS).map(describe).collect();
    Ok(v1::ListFoldersResponse {
        folder: folder.to_string_lossy().into_owned(),
        in_repository: folder.ancestors().any(is_repository),
        folders,
        truncated: found.next().is_some() || entries.next().is_some(),
    })
}
