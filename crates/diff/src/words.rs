//! Finds the words in which two lines differ.

use std::ops::Range;

use crate::edits;

/// Longer lines are not compared.
const MAX_BYTES: usize = 2000;
/// Lines with less than this in common are different lines, and marks would only be noise.
const ALIKE: f64 = 0.4;
/// How many lines on each side of its own place a line's counterpart is looked for.
const REACH: usize = 12;

/// Byte ranges in the old line and in the new one.
type Marks = [Vec<Range<usize>>; 2];

/// Runs of letters and digits, runs of spaces, and every other character alone.
fn words(line: &str) -> Vec<&str> {
    let class = |character: char| match character {
        '_' => 1,
        // Scripts from here on put no spaces between words.
        _ if character.is_alphanumeric() && character < '\u{2e80}' => 1,
        _ if character.is_whitespace() => 2,
        _ => 0,
    };
    let (mut words, mut start, mut last) = (Vec::new(), 0, 0);
    for (at, character) in line.char_indices() {
        let class = class(character);
        if at > 0 && (class == 0 || class != last) {
            words.push(&line[start..at]);
            start = at;
        }
        last = class;
    }
    words.extend((start < line.len()).then(|| &line[start..]));
    words
}

/// How much the lines have in common, from 0 to 1, and where they differ.
fn compare(old: &str, new: &str) -> (f64, Marks) {
    let mut marks = Marks::default();
    if old.len().max(new.len()) > MAX_BYTES {
        return (0.0, marks);
    }
    let (lines, sides) = ([old, new], [words(old), words(new)]);
    let weight = |text: &str| text.bytes().filter(|byte| !byte.is_ascii_whitespace()).count();
    let mut changed = 0;
    for edit in edits(&sides[0], &sides[1]) {
        for (side, range) in [edit.old, edit.new].into_iter().enumerate() {
            let offset = |word: usize| sides[side][..word].iter().map(|word| word.len()).sum();
            let bytes: Range<usize> = offset(range.start)..offset(range.end);
            changed += weight(&lines[side][bytes.clone()]);
            match marks[side].last_mut() {
                _ if bytes.is_empty() => {}
                Some(last) if lines[side][last.end..bytes.start].trim().is_empty() => {
                    last.end = bytes.end;
                }
                _ => marks[side].push(bytes),
            }
        }
    }
    (1.0 - changed as f64 / (weight(old) + weight(new)).max(1) as f64, marks)
}

/// The bytes to mark in a line and in the line that replaces it. None if they are too unlike.
pub fn changed_words(old: &str, new: &str) -> Marks {
    let (likeness, marks) = compare(old, new);
    if likeness < ALIKE { Marks::default() } else { marks }
}

/// Of the lines that replace `own`, or that it replaces, the one that stands for `own[index]`: each
/// of the two is the one most like the other.
pub fn counterpart(
    own: &[impl AsRef<str>],
    index: usize,
    others: &[impl AsRef<str>],
) -> Option<usize> {
    fn most_alike(line: &str, level: usize, among: &[impl AsRef<str>]) -> Option<usize> {
        let level = level.min(among.len());
        let mut near: Vec<usize> =
            (level.saturating_sub(REACH)..among.len().min(level + REACH + 1)).collect();
        // The last of equals wins, and that should be the nearest.
        near.sort_by_key(|at| std::cmp::Reverse(at.abs_diff(level)));
        let scored = near.into_iter().map(|at| (compare(line, among[at].as_ref()).0, at));
        scored
            .filter(|(likeness, _)| *likeness >= ALIKE)
            .max_by(|one, other| one.0.total_cmp(&other.0))
            .map(|(_, at)| at)
    }
    if own.len() == 1 && others.len() == 1 {
        return Some(0);
    }
    let other = most_alike(own[index].as_ref(), index, others)?;
    (most_alike(others[other].as_ref(), index, own) == Some(index)).then_some(other)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked<'a>(old: &'a str, new: &'a str) -> Vec<&'a str> {
        let [in_old, in_new] = changed_words(old, new);
        let old = in_old.into_iter().map(|bytes| &old[bytes]);
        old.chain(in_new.into_iter().map(|bytes| &new[bytes])).collect()
    }

    #[test]
    fn whole_words_are_marked_and_neighbours_join() {
        assert_eq!(marked("let total = sum(a);", "let total = sum_all(a);"), ["sum", "sum_all"]);
        assert_eq!(marked("return one two;", "return uno dos;"), ["one two", "uno dos"]);
        assert_eq!(marked("名前は太郎です", "名前は次郎です"), ["太", "次"]);
    }

    #[test]
    fn a_line_is_matched_with_its_likeness_and_not_with_its_place() {
        let (old, new) =
            (["check(user, key);", "log(user);"], ["let a = 1;", "check(user, key)?;"]);
        assert_eq!([0, 1].map(|index| counterpart(&old, index, &new)), [Some(1), None]);
    }

    #[test]
    fn unrelated_lines_are_not_marked() {
        assert!(marked("    import os", "    while (ready) {").is_empty());
    }
}
