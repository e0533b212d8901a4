//! What strace saw done to files, and when each change would have survived a power cut.

use std::path::{Path, PathBuf};

/// Seconds since the Unix epoch.
pub type Time = f64;

pub const CALLS: &str = "trace=write,pwrite64,writev,fsync,fdatasync,syncfs,openat,?mkdir,mkdirat,\
                         ?rename,renameat,renameat2,?link,linkat,?unlink,unlinkat";

#[derive(Clone, Debug, PartialEq)]
pub enum Act {
    /// With the bytes, as strace quotes them.
    Write(String),
    Sync,
    SyncAll,
    /// It made the name, or opened it so that it would have.
    Create,
    /// By a rename or a link, from this name.
    Name(PathBuf),
    Remove,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub act: Act,
    pub path: PathBuf,
    pub began: Time,
    pub ended: Time,
}

#[derive(Clone)]
pub struct Trace(pub Vec<Call>);

/// `1.5 fsync(3</a/b>) = 0 (DELAYED) <0.01>`. Only git gives relative paths, within `repository`.
fn parse(line: &str, repository: &Path) -> Option<Call> {
    let (began, rest) = line.split_once(' ')?;
    let (name, rest) = rest.split_once('(')?;
    let (arguments, result) = rest.rsplit_once(" = ").filter(|it| !it.1.starts_with('-'))?;
    let took: Time = result.rsplit_once('<')?.1.strip_suffix('>')?.parse().ok()?;
    let described = |text: &str| Some(PathBuf::from(text.split(['<', '>']).nth(1)?));
    let quoted = |index: usize| {
        let path = repository.join(arguments.split('"').nth(2 * index + 1)?);
        Some(lumbridge_core::path::plain(&path))
    };
    let (act, path) = match name {
        "write" | "pwrite64" | "writev" => (Act::Write(arguments.into()), described(arguments)?),
        "fsync" | "fdatasync" => (Act::Sync, described(arguments)?),
        "syncfs" => (Act::SyncAll, PathBuf::new()),
        "openat" if arguments.contains("O_CREAT") => (Act::Create, described(result)?),
        "mkdir" | "mkdirat" => (Act::Create, quoted(0)?),
        "rename" | "renameat" | "renameat2" | "link" | "linkat" => {
            (Act::Name(quoted(0)?), quoted(1)?)
        }
        "unlink" | "unlinkat" => (Act::Remove, quoted(0)?),
        _ => return None,
    };
    let began: Time = began.parse().ok()?;
    let is_on_disk = path.is_absolute() || act == Act::SyncAll;
    is_on_disk.then_some(Call { act, path, began, ended: began + took })
}

impl Trace {
    /// From a file for each thread.
    pub fn read(folder: &Path, repository: &Path) -> Self {
        let mut calls = Vec::new();
        for file in folder.read_dir().unwrap().flatten() {
            let text = std::fs::read_to_string(file.path()).unwrap();
            calls.extend(text.lines().filter_map(|line| parse(line, repository)));
        }
        calls.sort_by(|one, other| one.began.total_cmp(&other.began));
        Self(calls)
    }

    /// The first sync of `path` that began after `after`.
    pub fn sync(&self, path: &Path, after: Time) -> Option<&Call> {
        let later = &self.0[self.0.partition_point(|call| call.began < after)..];
        later.iter().find(|it| it.act == Act::SyncAll || (it.act == Act::Sync && it.path == path))
    }

    fn synced(&self, path: &Path, after: Time) -> Time {
        self.sync(path, after).map_or(Time::INFINITY, |sync| sync.ended)
    }

    /// When a write is on the disk, or a name is in its folder with all that was written under it.
    pub fn durable(&self, call: &Call) -> Time {
        let entry = || self.synced(call.path.parent().unwrap(), call.ended);
        match &call.act {
            Act::Write(_) => self.synced(&call.path, call.ended),
            Act::Name(source) => {
                let is_its = |it: &&Call| {
                    matches!(it.act, Act::Write(_)) && it.path == *source && it.began < call.began
                };
                let contents = self.0.iter().rfind(is_its).map_or(0.0, |last| {
                    let before = self.synced(source, last.ended);
                    if before <= call.began { before } else { self.synced(&call.path, call.ended) }
                });
                entry().max(contents)
            }
            _ => entry(),
        }
    }
}
