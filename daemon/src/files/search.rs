//! Finds files near a folder.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use lumbridge_api::v1;
use lumbridge_core::Problem;

const MAX_PATHS: usize = 1000;
/// So that a huge folder answers soon.
const MAX_ENTRIES: usize = 50_000;

/// The folder and those above it up to its repository's root, or the folder alone.
fn up_to_repository(folder: &Path) -> impl Iterator<Item = &Path> {
    let levels = folder.ancestors().position(|above| above.join(".git").exists()).unwrap_or(0);
    folder.ancestors().take(levels + 1)
}

pub fn find(
    folder: &Path,
    request: &v1::FindFilesRequest,
) -> Result<v1::FindFilesResponse, Problem> {
    let (extensions, limit, query) =
        (&request.extensions, request.limit, request.query.to_lowercase());
    folder.read_dir().map_err(|error| Problem::io(format!("read {}", folder.display()), &error))?;
    let root = up_to_repository(folder).last().filter(|root| root.join(".git").exists());
    let mut paths =
        root.and_then(|root| list_with_git(root, extensions)).unwrap_or_else(|| walk(folder));
    let mut truncated = paths.len() >= MAX_ENTRIES;
    paths.retain(|path| {
        let extension = path.extension().unwrap_or_default();
        extensions.is_empty()
            || extensions.iter().any(|wanted| extension.eq_ignore_ascii_case(wanted))
    });
    paths.retain(|path| answers(path.strip_prefix(root.unwrap_or(folder)).unwrap_or(path), &query));
    paths.sort_by_cached_key(|path| (distance(folder, path), path.clone()));
    paths.dedup();
    let files = paths.into_iter().filter(|path| path.is_file());
    let mut files = files.filter_map(|path| path.into_os_string().into_string().ok());
    let limit = if limit == 0 { MAX_PATHS } else { MAX_PATHS.min(limit as usize) };
    let paths = files.by_ref().take(limit).collect();
    truncated |= files.next().is_some();
    Ok(v1::FindFilesResponse { paths, truncated })
}

/// `query` is in lower case.
fn answers(path: &Path, query: &str) -> bool {
    query.split_whitespace().all(|word| {
        let path = path.to_string_lossy().to_lowercase();
        let mut name = path.rsplit('/').next().unwrap_or_default().chars();
        path.contains(word) || word.chars().all(|letter| name.any(|other| other == letter))
    })
}

/// What git tracks or would track. None if git is missing or refuses the repository.
fn list_with_git(root: &Path, extensions: &[String]) -> Option<Vec<PathBuf>> {
    let mut git = Command::new("git");
    // A repository's own configuration could name a program to run as its monitor.
    git.args(["-c", "core.fsmonitor=false", "ls-files", "-z", "-co", "--exclude-standard", "--"]);
    git.args(extensions.iter().map(|extension| format!(":(icase)*.{extension}")));
    // Or one that fetches what a partial clone lacks.
    git.env("GIT_ALLOW_PROTOCOL", "none");
    git.current_dir(root).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = git.spawn().ok()?;
    let names = BufReader::new(child.stdout.take()?).split(0).map_while(Result::ok);
    let names = names.filter_map(|name| String::from_utf8(name).ok());
    // Closing the pipe ends a listing that is too long.
    let paths: Vec<_> = names.map(|name| root.join(name)).take(MAX_ENTRIES).collect();
    (child.wait().ok()?.success() || !paths.is_empty()).then_some(paths)
}

/// Everything that is not hidden, shallowest first. Links to folders are not followed.
fn walk(folder: &Path) -> Vec<PathBuf> {
    let (mut paths, mut folders) = (Vec::new(), VecDeque::from([folder.to_owned()]));
    while let Some(folder) = folders.pop_front().filter(|_| paths.len() < MAX_ENTRIES) {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        for entry in shown.take(MAX_ENTRIES - paths.len()) {
            if entry.file_type().is_ok_and(|kind| kind.is_dir())
                && entry.file_name() != "node_modules"
            {
                folders.push_back(entry.path());
            }
            paths.push(entry.path());
        }
    }
    paths
}

/// Steps up and down from a folder to a file.
fn distance(folder: &Path, file: &Path) -> usize {
    let shared = folder.iter().zip(file).take_while(|(one, other)| one == other).count();
    folder.iter().count() + file.iter().count() - 2 * shared
}

pub fn locate(folder: &Path, path: &str) -> Result<String, Problem> {
    let in_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    // Build tools print paths from the project's root, and git puts a/ and b/ before them.
    let bare = path.strip_prefix("a/").or(path.strip_prefix("b/"));
    let forms = [path].into_iter().chain(bare);
    let near = forms.flat_map(|form| up_to_repository(folder).map(move |base| base.join(form)));
    let found = in_home.into_iter().chain(near).find(|candidate| candidate.is_file());
    // `..` is resolved as the system would, so that one file has one name.
    let tidy = |file: PathBuf| match file.iter().any(|part| part == "..") {
        true => file.canonicalize().ok(),
        false => Some(file.components().collect()),
    };
    found.and_then(tidy).and_then(|file| file.into_os_string().into_string().ok()).ok_or_else(
        || {
            Problem::not_found(format!("there is no file {path}"))
                .hint(format!("it was looked for from {}", folder.display()))
        },
    )
}
