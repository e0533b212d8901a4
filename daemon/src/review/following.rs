//! Finds the lines that comments are on, as the files are now. Every call blocks.

use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;

use bytes::Bytes;
use lumbridge_api::v1::{self, ReviewChange, ReviewCommentPlace};
use lumbridge_diff::{Fate, Follower, split_lines, without_ending};
use lumbridge_git::status::path;

use super::changes::Changes;
use super::comments::Stored;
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
fn path_now(changes: &Changes, comment: &Stored, line: &[u8]) -> Bytes {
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
        file.change() == ReviewChange::Added && lines.any(|one| without_ending(one.text) == line)
    });
    let is_telling = !comment.on_old_side && line.iter().any(u8::is_ascii_alphanumeric);
    let holder = || holders.next().filter(|_| is_telling && holders.next().is_none());
    renamed.or_else(holder).map_or(own, |file| file.path.clone())
}

/// By path and line. Only those within `wanted`, unless that is empty.
pub fn place(changes: &Changes, stored: Vec<Stored>, wanted: &[Bytes]) -> Vec<v1::ReviewComment> {
    let mut placed = Vec::new();
    let is_alike = |one: &Stored, other: &Stored| {
        (&one.path, one.on_old_side, &one.content)
            == (&other.path, other.on_old_side, &other.content)
    };
    for alike in stored.chunk_by(is_alike) {
        let (first, lines) = (&alike[0], split_lines(&alike[0].content));
        let line = |comment: &Stored| {
            without_ending(lines.get(comment.line as usize - 1).unwrap_or(&&[][..]))
        };
        let path = path_now(changes, first, line(first));
        if !wanted.is_empty() && !wanted.iter().any(|folder| is_within(&path, folder)) {
            continue;
        }
        let now = content(changes, &path, first.on_old_side).unwrap_or_default();
        let follower = (now != first.content).then(|| Follower::new(&first.content, &now));
        for comment in alike {
            let was = comment.line as usize - 1;
            let (place, at) = match follower.as_ref().map_or(Fate::Same(was), |it| it.follow(was)) {
                Fate::Same(at) => (ReviewCommentPlace::Same, at),
                Fate::Edited(at) => (ReviewCommentPlace::Edited, at),
                Fate::Gone(at) => (ReviewCommentPlace::Gone, at),
            };
            placed.push(v1::ReviewComment {
                id: comment.id.clone(),
                path: path.clone(),
                line: at as u32 + 1,
                on_old_side: comment.on_old_side,
                place: place.into(),
                quote: String::from_utf8_lossy(line(comment))
                    .chars()
                    .take(MAX_QUOTE_CHARS)
                    .collect(),
                text: comment.text.clone(),
                created_at: comment.created_at,
                sent_at: comment.sent_at,
            });
        }
    }
    placed.sort_by(|one, other| (&one.path, one.line).cmp(&(&other.path, other.line)));
    placed
}
