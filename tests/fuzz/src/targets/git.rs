//! What git prints. Each reader is given any bytes, and also a listing whose names are those bytes,
//! which must come back as they were.
//!
//! The first byte chooses: `d` a diff, `b` branches, `w` worktrees, `m` merges, `e` an error, and
//! any other a status.

use std::os::unix::ffi::OsStrExt;

use lumbridge_diff::{Sign, pairs, parse_patches, quote_path};
use lumbridge_git::refs::Branches;
use lumbridge_git::{explain, status, worktrees};
use lumbridge_landing::{Merged, parse_merges};

use super::assert_harmless;

pub fn check(input: &[u8]) {
    let Some((kind, output)) = input.split_first() else { return };
    let text = String::from_utf8_lossy(output);
    match kind {
        b'd' => diff(output),
        b'b' => branches(&text),
        b'w' => checkouts(&text),
        b'm' => merges(output),
        b'e' => {
            let problem = explain::failure("git", &text, Some(1));
            assert_harmless(&problem.message);
            assert!(problem.hint.is_some());
        }
        _ => changes(output),
    }
}

fn changes(output: &[u8]) {
    let read = status::parse(output);
    assert!(read.conflicted <= read.changed.len());
    let names: Vec<&[u8]> = status::entries(output).filter(|name| !name.ends_with(b"/")).collect();
    let listing: Vec<u8> =
        names.iter().flat_map(|&name| [&b" M "[..], name, b"\0"].concat()).collect();
    let read = status::parse(&listing);
    assert!(read.changed.iter().map(|path| path.as_os_str().as_bytes()).eq(names));
    assert_eq!((read.conflicted, read.untracked.len(), read.ignored.len()), (0, 0, 0));
}

fn branches(text: &str) {
    let branches = Branches::parse(text);
    assert_eq!(branches.0.len(), text.lines().count());
    let current = branches.0.last().map(|branch| &branch.full_ref[..]);
    assert!(branches.default(None, current).is_none_or(|branch| branches.0.contains(branch)));
    for name in branches.0.iter().take(20).filter_map(|it| it.full_ref.strip_prefix("refs/heads/"))
    {
        assert!(branches.local(name).is_some() && branches.in_the_way_of(name).is_some());
    }
}

fn checkouts(text: &str) {
    worktrees::parse_list(text);
    let folders: Vec<&str> = text.split('\0').collect();
    let record = |folder: &&str| format!("worktree {folder}\0HEAD 1\0branch refs/heads/a\0\0");
    let read = worktrees::parse_list(&folders.iter().map(record).collect::<String>());
    assert!(read.iter().map(|(_, folder)| &folder[..]).eq(folders));
}

fn merges(output: &[u8]) {
    for merged in parse_merges(output, &[("a", "b"); 2]).into_iter().flatten() {
        if let Merged::Conflicts(paths) = merged {
            paths.iter().for_each(|path| assert_harmless(path));
        }
    }
    // No name can spill into the next result.
    for name in status::entries(output).filter(|name| !name.contains(&b'~')).take(20) {
        let listing = [&b"0\0tree\0"[..], name, b"\0\x001\0clean\0\0"].concat();
        let expected =
            vec![Merged::Conflicts(vec![quote_path(name)]), Merged::Clean("clean".into())];
        assert_eq!(parse_merges(&listing, &[("a", "b"); 2]), Some(expected));
    }
}

fn diff(output: &[u8]) {
    for patch in parse_patches(output) {
        let (mut added, mut removed) = (0, 0);
        for hunk in &patch.hunks {
            let signs: Vec<Sign> = hunk.lines().map(|line| line.sign).collect();
            let sides = pairs(&signs);
            let count = |other: Sign| signs.iter().filter(|sign| **sign != other).count();
            assert_eq!(sides.iter().filter_map(|pair| pair.0).count(), count(Sign::Added));
            assert_eq!(sides.iter().filter_map(|pair| pair.1).count(), count(Sign::Removed));
            for edit in hunk.edits() {
                (added, removed) = (added + edit.new.len(), removed + edit.old.len());
            }
            let written =
                [&b"diff --git \n"[..], hunk.header().as_bytes(), b"\n", hunk.body].concat();
            let again = parse_patches(&written);
            let again = again[0].hunks.first().map(|again| (again.extent(), again.body));
            assert_eq!(again, Some((hunk.extent(), hunk.body)));
        }
        assert_eq!((added, removed), (patch.added as usize, patch.removed as usize));
    }
}
