//! Ignored files that a new worktree needs, such as `.env`: which they are, copying them, and
//! telling later whether they were edited.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use lumbridge_core::Problem;
use lumbridge_core::path::plain;
use lumbridge_git::{Git, status};
use walkdir::WalkDir;

use crate::files;

const MAX_FILES: usize = 10_000;
const NAMED_EXPOSED: usize = 10;

/// The digest that each file had when it was copied, by its path.
pub type Copied = BTreeMap<String, String>;

/// They are compiled whenever settings are read. The rest are left out.
const MAX_PATTERNS: usize = 256;
/// The library panics on braces that are nested deeper than this has room for.
const MAX_PATTERN_BYTES: usize = 256;

#[derive(Clone, Debug)]
struct Pattern {
    /// Matches a path, if it had a slash, or else a name at any depth.
    glob: GlobMatcher,
    /// Its leading folders. Only these lead into an ignored folder.
    folders: Vec<GlobMatcher>,
    /// It began with `!`.
    excludes: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Patterns(Vec<Pattern>);

fn matcher(text: &str) -> Result<GlobMatcher, globset::Error> {
    Ok(GlobBuilder::new(text).literal_separator(true).build()?.compile_matcher())
}

impl Pattern {
    fn new(given: &str) -> Result<Self, Problem> {
        if given.len() > MAX_PATTERN_BYTES {
            let message = format!("a preserve pattern has at most {MAX_PATTERN_BYTES} bytes");
            return Err(Problem::invalid(message).hint("give several shorter ones"));
        }
        let bad = |reason: &dyn std::fmt::Display| {
            Problem::invalid(format!("the preserve pattern {given:?} {reason}"))
                .hint("give a pattern for paths inside the repository, such as \"config/*.local\"")
        };
        let text = given.trim().strip_prefix('!').unwrap_or(given.trim()).trim_end_matches('/');
        let anchored = text.contains('/');
        let text = text.strip_prefix("./").or(text.strip_prefix('/')).unwrap_or(text);
        if text.is_empty() || text.starts_with("~/") || !files::is_inside(text.as_ref()) {
            return Err(bad(&"leads outside the repository"));
        }
        let glob = matcher(&if anchored { text.to_owned() } else { format!("**/{text}") });
        let folders =
            Path::new(text).parent().into_iter().flatten().filter_map(|part| part.to_str());
        Ok(Self {
            glob: glob.map_err(|error| bad(&format!("is not valid: {}", error.kind())))?,
            folders: folders
                .take_while(|part| *part != "**")
                .map_while(|part| matcher(part).ok())
                .collect(),
            excludes: given.trim().starts_with('!'),
        })
    }

    fn leads_into(&self, folder: &Path) -> bool {
        !self.folders.is_empty()
            && self.folders.iter().zip(folder).all(|(glob, part)| glob.is_match(part))
    }
}

impl Patterns {
    /// The good ones, and what is wrong with the rest.
    pub fn new(texts: &[String]) -> (Self, Vec<Problem>) {
        let (mut patterns, mut faults) = (Vec::new(), Vec::new());
        if texts.len() > MAX_PATTERNS {
            let message = format!("preserve has at most {MAX_PATTERNS} patterns");
            faults.push(Problem::invalid(message).hint("name folders, or use *"));
        }
        for text in texts.iter().take(MAX_PATTERNS).filter(|text| !text.trim().is_empty()) {
            Pattern::new(text)
                .map_or_else(|fault| faults.push(fault), |pattern| patterns.push(pattern));
        }
        (Self(patterns), faults)
    }

    /// Whether it, or a folder that holds it, matches. The last pattern to match decides.
    pub fn matches(&self, path: &Path) -> bool {
        let is_match = |pattern: &&Pattern| {
            path.ancestors().any(|part| part != Path::new("") && pattern.glob.is_match(part))
        };
        self.0.iter().rfind(is_match).is_some_and(|pattern| !pattern.excludes)
    }

    /// The matching files and links among, and inside, `candidates`. An ignored folder is entered
    /// only if a pattern names it, so that `.env` is not looked for in every dependency.
    pub fn find(&self, top: &Path, candidates: &[PathBuf]) -> Vec<PathBuf> {
        let relative = |path: &Path| path.strip_prefix(top).unwrap_or(path).to_owned();
        let worth_entering = |entry: &walkdir::DirEntry| {
            let path = relative(entry.path());
            let named =
                self.matches(&path) || self.0.iter().any(|pattern| pattern.leads_into(&path));
            !entry.file_type().is_dir() || (named && !files::exists(&entry.path().join(".git")))
        };
        (candidates.iter())
            .flat_map(|path| {
                WalkDir::new(top.join(path))
                    .follow_root_links(false)
                    .into_iter()
                    .filter_entry(worth_entering)
            })
            .flatten()
            .filter(|entry| entry.file_type().is_file() || entry.file_type().is_symlink())
            .map(|entry| relative(entry.path()))
            .filter(|path| self.matches(path))
            .collect()
    }
}

/// Copies `paths` from one checkout to another, and overwrites nothing. Gives what it copied, and
/// why it left any out.
pub fn copy(from: &Path, paths: &[PathBuf], to: &Path) -> Result<(Copied, Vec<Problem>), Problem> {
    let (mut copied, mut left_out) = (Copied::new(), Vec::new());
    if paths.len() > MAX_FILES {
        let message = format!("{} files match preserve, and the limit is {MAX_FILES}", paths.len());
        return Err(Problem::refused(message)
            .hint("narrow the patterns, and copy the rest in a prepare script"));
    }
    for path in paths {
        let copy_one = || {
            let target = files::make_way(to, path)?;
            if !files::exists(&target) {
                files::copy(&source_of(from, path)?, &target)?;
                return files::digest(&target).map(Some);
            }
            Ok(None)
        };
        match copy_one() {
            Ok(digest) => {
                copied.extend(digest.map(|digest| (path.to_string_lossy().into(), digest)))
            }
            Err(error) if error.kind() == std::io::ErrorKind::StorageFull => {
                return Err(Problem::io(format!("copy {}", path.display()), &error));
            }
            Err(error) => left_out.push(
                Problem::refused(format!("{} was not copied: {error}", path.display()))
                    .hint("copy or link it in a prepare script"),
            ),
        }
    }
    Ok((copied, left_out))
}

/// Warns of each copy that the new worktree does not ignore, and so could commit. With `remove`,
/// takes those away again.
pub fn check_ignored(
    git: &Git,
    copied: &mut Copied,
    remove: bool,
) -> Result<Vec<Problem>, Problem> {
    if copied.is_empty() {
        return Ok(Vec::new());
    }
    let ignored = git
        .call(["check-ignore", "-z", "--stdin"])
        .stdin(status::list(copied.keys()))
        .answer()?
        .unwrap_or_default();
    let ignored: BTreeSet<&str> = ignored.split('\0').collect();
    let exposed: Vec<String> =
        copied.keys().filter(|path| !ignored.contains(path.as_str())).cloned().collect();
    for path in exposed.iter().filter(|_| remove) {
        files::remove(&git.folder().join(path))?;
        copied.remove(path);
    }
    let outcome = if remove { "was not copied, as" } else { "could be committed, as" };
    let warning = |path| {
        Problem::refused(format!("{path} {outcome} this branch does not ignore it"))
            .hint("add it to the branch's .gitignore")
    };
    Ok(exposed.iter().take(NAMED_EXPOSED).map(warning).collect())
}

/// A link to a file is copied as that file, so that an edit cannot reach the original. A relative
/// link to a folder stays a link. One that leaves the checkout is refused.
fn source_of(top: &Path, path: &Path) -> std::io::Result<PathBuf> {
    let source = top.join(path);
    let Ok(link) = source.read_link() else { return Ok(source) };
    let resolved = source.canonicalize().ok().filter(|resolved| resolved.starts_with(top));
    let lexical = plain(&Path::new("/top").join(path).with_file_name(link));
    match resolved {
        Some(file) if file.is_file() => Ok(file),
        Some(_) if lexical.starts_with("/top") => Ok(source),
        _ => Err(std::io::Error::other("it is a link that leads outside the repository")),
    }
}

/// Those of `paths` whose content is neither what was copied nor what `original` has now.
pub fn edited(top: &Path, paths: &[PathBuf], copied: &Copied, original: &Path) -> Vec<PathBuf> {
    let is_edited = |path: &&PathBuf| {
        files::digest(&top.join(path)).ok().is_none_or(|digest| {
            copied.get(&*path.to_string_lossy()) != Some(&digest)
                && files::digest(&original.join(path)).ok() != Some(digest)
        })
    };
    paths.iter().filter(is_edited).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patterns(texts: &[&str]) -> (Patterns, Vec<Problem>) {
        Patterns::new(&texts.iter().map(|text| text.to_string()).collect::<Vec<_>>())
    }

    #[test]
    fn an_ignored_folder_is_entered_only_when_a_pattern_names_it() {
        let top = tempfile::tempdir().unwrap();
        let all = [
            "web/.env",
            "deps/a/.env",
            "local/a/b.key",
            "local/c.txt",
            "certs/x",
            "certs/old",
            "log",
        ];
        for file in all {
            std::fs::write(files::make_way(top.path(), file.as_ref()).unwrap(), "").unwrap();
        }
        let (patterns, faults) = patterns(&[".env", "local/**/*.key", "certs/", "!certs/old"]);
        let ignored = ["web/.env", "deps", "local", "certs", "log"].map(PathBuf::from);
        assert_eq!(
            patterns.find(top.path(), &ignored),
            ["web/.env", "local/a/b.key", "certs/x"].map(PathBuf::from)
        );
        assert!(faults.is_empty());
    }

    #[test]
    fn patterns_that_leave_the_repository_are_refused() {
        let (patterns, faults) =
            patterns(&["../secret", "a/../../b", "~/.ssh/*", "//etc", "[", ".env"]);
        assert_eq!((patterns.0.len(), faults.len()), (1, 5));
    }
}
