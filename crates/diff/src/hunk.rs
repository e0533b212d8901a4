//! Reads unified diffs.

use std::ops::Range;

use crate::Edit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Context,
    Removed,
    Added,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    pub sign: Sign,
    /// From 1. On the side that lacks the line, the number of the next line there.
    pub old: u32,
    pub new: u32,
    /// Without its sign and its newline.
    pub text: &'a [u8],
    /// It ends a file that has no final newline.
    pub is_unended: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hunk<'a> {
    /// The number of the first line on each side, or of the next line where it has none.
    pub old_start: u32,
    pub new_start: u32,
    pub heading: &'a [u8],
    pub body: &'a [u8],
}

impl<'a> Hunk<'a> {
    pub fn lines(&self) -> impl Iterator<Item = Line<'a>> + use<'a> {
        let (mut old, mut new, mut rest) = (self.old_start, self.new_start, self.body);
        std::iter::from_fn(move || {
            let (&first, text) = take_line(&mut rest)?.split_first().unwrap_or((&b' ', &[]));
            let is_unended = rest.starts_with(b"\\") && take_line(&mut rest).is_some();
            let sign = match first {
                b'+' => Sign::Added,
                b'-' => Sign::Removed,
                _ => Sign::Context,
            };
            let line = Line { sign, old, new, text, is_unended };
            old += u32::from(sign != Sign::Added);
            new += u32::from(sign != Sign::Removed);
            Some(line)
        })
    }

    /// The lines that it covers on each side, context included.
    pub fn extent(&self) -> Edit {
        let mut extent = Edit::empty_at(self.old_start, self.new_start);
        self.lines().for_each(|line| extent.take_in(line.sign));
        extent
    }

    /// Each run of changed lines.
    pub fn edits(&self) -> Vec<Edit> {
        let (mut edits, mut is_open) = (Vec::<Edit>::new(), false);
        for line in self.lines() {
            let is_change = line.sign != Sign::Context;
            if is_change && !is_open {
                edits.push(Edit::empty_at(line.old, line.new));
            }
            if let Some(edit) = edits.last_mut().filter(|_| is_change) {
                edit.take_in(line.sign);
            }
            is_open = is_change;
        }
        edits
    }

    /// As in `@@ -1,3 +1,4 @@`.
    pub fn header(&self) -> String {
        let side = |lines: Range<usize>| match lines.len() {
            0 => format!("{},0", lines.start),
            1 => format!("{}", lines.start + 1),
            count => format!("{},{count}", lines.start + 1),
        };
        let Edit { old, new } = self.extent();
        format!("@@ -{} +{} @@", side(old), side(new))
    }
}

fn take_line<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let end = memchr::memchr(b'\n', rest).or((!rest.is_empty()).then_some(rest.len()))?;
    let line = &rest[..end];
    *rest = rest.get(end + 1..).unwrap_or_default();
    Some(line)
}

/// One file's part of a diff.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Patch<'a> {
    pub is_binary: bool,
    pub added: u32,
    pub removed: u32,
    pub hunks: Vec<Hunk<'a>>,
}

/// One patch for each `diff --git` line, in order. The names in them are not read.
pub fn parse_patches(output: &[u8]) -> Vec<Patch<'_>> {
    let (mut patches, mut rest) = (Vec::<Patch<'_>>::new(), output);
    while let Some(line) = take_line(&mut rest) {
        if line.starts_with(b"diff --git ") {
            patches.push(Patch::default());
        }
        let Some(patch) = patches.last_mut() else { continue };
        patch.is_binary |= line.starts_with(b"Binary files ");
        if let Some(hunk) = parse_header(line) {
            let body = rest;
            while let Some(sign @ (b' ' | b'+' | b'-' | b'\\' | b'\n')) = rest.first() {
                patch.added += u32::from(*sign == b'+');
                patch.removed += u32::from(*sign == b'-');
                take_line(&mut rest);
            }
            patch.hunks.push(Hunk { body: &body[..body.len() - rest.len()], ..hunk });
        }
    }
    patches
}

fn parse_header(line: &[u8]) -> Option<Hunk<'_>> {
    let mut words = line.strip_prefix(b"@@ ")?.splitn(4, |&byte| byte == b' ');
    let mut start = || {
        let range = str::from_utf8(words.next()?).ok()?.get(1..)?;
        let (start, count) = range.split_once(',').unwrap_or((range, "1"));
        // A side with no lines names the line before it.
        let start = start.parse::<u32>().ok()?.checked_add(u32::from(count == "0"))?;
        // Git compares no file that long, and the hunk's own lines are counted on from here.
        (start <= u32::MAX / 2).then_some(start)
    };
    let (old_start, new_start) = (start()?, start()?);
    Some(Hunk { old_start, new_start, heading: words.nth(1).unwrap_or_default(), body: &[] })
}

/// The indexes of the lines that stand side by side: the old on the left and the new on the right.
pub fn pairs(signs: &[Sign]) -> Vec<(Option<usize>, Option<usize>)> {
    let (mut pairs, mut at) = (Vec::new(), 0);
    while at < signs.len() {
        let run = |from: usize, sign| signs[from..].iter().take_while(|&&one| one == sign).count();
        let removed = run(at, Sign::Removed);
        let added = run(at + removed, Sign::Added);
        if removed + added == 0 {
            pairs.push((Some(at), Some(at)));
        }
        pairs.extend((0..removed.max(added)).map(|row| {
            ((row < removed).then_some(at + row), (row < added).then_some(at + removed + row))
        }));
        at += (removed + added).max(1);
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTPUT: &[u8] = b"diff --git a/a b/a\nindex 1..2 100644\n--- a/a\n+++ b/a\n\
        @@ -4,3 +4,4 @@ fn main() {\n one\n--- two\n+diff --git x\n+\xff\r\n three\n\
        @@ -20 +21 @@\n-end\n\\ No newline at end of file\n+end\n\
        diff --git a/b b/c\nsimilarity index 100%\nrename from b\nrename to c\n\
        diff --git a/d b/d\nBinary files a/d and b/d differ\n\
        diff --git a/e b/e\n--- /dev/null\n+++ b/e\n@@ -0,0 +1 @@\n+new\n";

    #[test]
    fn lines_that_look_like_headers_stay_in_their_hunk() {
        let patches = parse_patches(OUTPUT);
        let shape = |patch: &Patch<'_>| (patch.is_binary, patch.added, patch.removed);
        let shapes: Vec<_> = patches.iter().map(shape).collect();
        assert_eq!(shapes, [(false, 3, 2), (false, 0, 0), (true, 0, 0), (false, 1, 0)]);
        let first = patches[0].hunks[0];
        assert_eq!(first.heading, b"fn main() {");
        assert_eq!(first.edits(), [Edit { old: 4..5, new: 4..6 }]);
        let last = first.lines().last().unwrap();
        assert_eq!((last.old, last.new, last.text), (6, 7, &b"three"[..]));
    }

    #[test]
    fn headers_are_written_as_they_were_read() {
        let patches = parse_patches(OUTPUT);
        let headers: Vec<_> =
            patches.iter().flat_map(|patch| &patch.hunks).map(Hunk::header).collect();
        assert_eq!(headers, ["@@ -4,3 +4,4 @@", "@@ -20 +21 @@", "@@ -0,0 +1 @@"]);
        let unended: Vec<_> = patches[0].hunks[1].lines().map(|line| line.is_unended).collect();
        assert_eq!(unended, [true, false]);
    }

    #[test]
    fn removed_lines_face_the_lines_that_replace_them() {
        use Sign::*;
        let expected = [(Some(0), Some(0)), (Some(1), Some(3)), (Some(2), None)];
        assert_eq!(pairs(&[Context, Removed, Removed, Added]), expected);
    }

    #[test]
    fn a_hunk_whose_lines_could_not_be_numbered_is_left_out() {
        let patches = parse_patches(b"diff --git a b\n@@ -4294967295 +1 @@\n-a\n@@ -1 +1 @@\n b\n");
        let headers: Vec<_> = patches[0].hunks.iter().map(Hunk::header).collect();
        assert_eq!(headers, ["@@ -1 +1 @@"]);
    }
}
