//! Finds the lines that comments are on, as the files are now. Every call blocks.

use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;

use bytes::Bytes;
use lumbridge_api::v1::{self, ReviewChange, ReviewCommentPlace};
use lumbridge_core::Problem;
use lumbridge_diff::{Fate, Follower, without_ending};
use lumbridge_git::status::path;

use super::changes::Changes;
use super::comments::{Stored, Texts};
use super::objects::{MAX_FILE_BYTES, read_blob};
use super::recovery::obstacle;
use super::sides::is_within;

const MAX_QUOTE_CHARS: usize = 300;

/// One side of a file. `None` unless it is text of a size that is compared.
pub fn content(changes: &Changes, name: &[u8], on_old_side: bool) -> Option<Vec<u8>> {
    let (git, file) = (&changes.scratch.git, changes.file(name));
    if let Some(file) = file.filter(|_| on_old_side) {
        let old = changes.sides.get(file.former_path())?.old.as_ref().filter(|old| old.is_file());
        return read_blob(git, Some(old.filter(|_| file.size <= MAX_FILE_BYTES)?)).ok();
    }
    if obstacle(git.folder(), path(name)).is_some() {
        return None;
    }
    let mut options = std::fs::File::options();
    options.read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    let (opened, mut text) = (options.open(git.folder().join(path(name))).ok()?, Vec::new());
    opened.take(MAX_FILE_BYTES + 1).read_to_end(&mut text).ok()?;
    Some(text).filter(|text| text.len() as u64 <= MAX_FILE_BYTES && !text.contains(&0))
}

/// The file that has taken the place of a comment's, if its own is gone.
fn path_now(changes: &Changes, comment: &Stored) -> Bytes {
    let own = Bytes::from(comment.path.clone());
    if changes.scratch.git.folder().join(path(&own)).symlink_metadata().is_ok() {
        return own;
    }
    let renamed = changes.files.iter().find(|file| {
        file.new_mode != 0
            && [&comment.path, &comment.former_path].iter().any(|name| *name == file.former_path())
    });
    // Git cannot see the rename of a file that the base never had.
    let mut holders = changes.files.iter().filter(|file| {
        let mut lines = file.hunks.iter().flat_map(|hunk| hunk.parsed().lines());
        file.change() == ReviewChange::Added && lines.any(|one| quote(one.text) == comment.quote)
    });
    let is_telling = !comment.on_old_side && comment.quote.contains(char::is_alphanumeric);
    let holder = || holders.next().filter(|_| is_telling && holders.next().is_none());
    renamed.or_else(holder).map_or(own, |file| file.path.clone())
}

pub fn hash(content: &[u8]) -> Vec<u8> {
    ring::digest::digest(&ring::digest::SHA256, content).as_ref().to_vec()
}

pub fn quote(line: &[u8]) -> String {
    String::from_utf8_lossy(without_ending(line)).chars().take(MAX_QUOTE_CHARS).collect()
}

/// The comment where it was made.
pub fn unmoved(comment: &Stored) -> v1::ReviewComment {
    let Stored { id, path, line, on_old_side, quote, text, created_at, sent_at, .. } =
        comment.clone();
    let (path, place) = (path.into(), ReviewCommentPlace::Same.into());
    v1::ReviewComment { id, path, line, on_old_side, place, quote, text, created_at, sent_at }
}

/// By path and line. Only those within `wanted`, unless that is empty.
pub fn place(
    changes: &Changes,
    stored: &[Stored],
    wanted: &[Bytes],
    texts: &Texts,
) -> Result<Vec<v1::ReviewComment>, Problem> {
    let mut placed = Vec::new();
    let is_alike = |one: &Stored, other: &Stored| {
        (&one.path, one.on_old_side, &one.hash) == (&other.path, other.on_old_side, &other.hash)
    };
    for alike in stored.chunk_by(is_alike) {
        let (first, path) = (&alike[0], path_now(changes, &alike[0]));
        if !wanted.is_empty() && !wanted.iter().any(|folder| is_within(&path, folder)) {
            continue;
        }
        let now = content(changes, &path, first.on_old_side).unwrap_or_default();
        let then = if hash(&now) == first.hash { None } else { texts.read(&first.hash)? };
        let follower = then.as_ref().map(|then| Follower::new(then, &now));
        for comment in alike {
            let was = comment.line as usize - 1;
            let (place, at) = match follower.as_ref().map_or(Fate::Same(was), |it| it.follow(was)) {
                Fate::Same(at) => (ReviewCommentPlace::Same, at),
                Fate::Edited(at) => (ReviewCommentPlace::Edited, at),
                Fate::Gone(at) => (ReviewCommentPlace::Gone, at),
            };
            let (path, line, place) = (path.clone(), at as u32 + 1, place.into());
            placed.push(v1::ReviewComment { path, line, place, ..unmoved(comment) });
        }
    }
    placed.sort_by(|one, other| (&one.path, one.line).cmp(&(&other.path, other.line)));
    Ok(placed)
}
