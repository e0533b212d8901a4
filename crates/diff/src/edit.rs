//! Runs of changed lines: finding them, and applying only some.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use crate::{Sign, split_lines};

/// After this the comparison settles for larger edits.
const PATIENCE: Duration = Duration::from_millis(500);

/// Old lines that new lines replace, counted from 0. Either may be none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Edit {
    /// Before the lines of these numbers, which count from 1.
    pub(crate) fn empty_at(old: u32, new: u32) -> Self {
        let [old, new] = [old, new].map(|number| (number as usize).saturating_sub(1));
        Self { old: old..old, new: new..new }
    }

    pub(crate) fn take_in(&mut self, sign: Sign) {
        self.old.end += usize::from(sign != Sign::Added);
        self.new.end += usize::from(sign != Sign::Removed);
    }

    /// The edit that undoes it.
    pub fn reversed(&self) -> Self {
        Self { old: self.new.clone(), new: self.old.clone() }
    }

    /// Whether it changes any of these new lines, or removes lines among them or at their ends.
    pub fn touches(&self, lines: &Range<usize>) -> bool {
        if self.new.is_empty() || lines.is_empty() {
            return self.new.start <= lines.end && lines.start <= self.new.end;
        }
        self.new.start < lines.end && lines.start < self.new.end
    }
}

/// The edits that turn one list of lines into another, in order.
pub fn edits<T: std::hash::Hash + Ord>(old: &[T], new: &[T]) -> Vec<Edit> {
    let deadline = Some(Instant::now() + PATIENCE);
    let (mut edits, mut at) = (Vec::<Edit>::new(), (0, 0));
    // Only the lengths are used: the position that `similar` gives an empty side can be stale.
    for operation in similar::capture_diff_slices_deadline(Algorithm::Patience, old, new, deadline)
    {
        let (tag, old, new) = operation.as_tag_tuple();
        let end = (at.0 + old.len(), at.1 + new.len());
        match edits.last_mut() {
            _ if tag == DiffTag::Equal => {}
            Some(last) if (last.old.end, last.new.end) == at => (last.old.end, last.new.end) = end,
            _ => edits.push(Edit { old: at.0..end.0, new: at.1..end.1 }),
        }
        at = end;
    }
    edits
}

/// `old` with only these of the edits that lead to `new`. `None` if they do not fit the texts.
pub fn splice(old: &[u8], new: &[u8], edits: impl IntoIterator<Item = Edit>) -> Option<Vec<u8>> {
    let (old, new) = (split_lines(old), split_lines(new));
    let (mut lines, mut kept) = (Vec::new(), 0);
    for edit in edits {
        lines.extend_from_slice(old.get(kept..edit.old.start)?);
        lines.extend_from_slice(new.get(edit.new)?);
        kept = edit.old.end;
    }
    lines.extend_from_slice(old.get(kept..)?);
    Some(lines.concat())
}

/// The old lines that some new lines stand for, with the whole of each edit that touches them.
pub fn old_range(edits: &[Edit], lines: &Range<usize>) -> Range<usize> {
    let shifted = |line: usize| {
        let before = edits.iter().rfind(|edit| edit.new.end <= line);
        before.map_or(line, |edit| edit.old.end + line - edit.new.end)
    };
    let mut touching = edits.iter().filter(|edit| edit.touches(lines));
    let start = touching.clone().next().filter(|edit| edit.new.start <= lines.start);
    let end = touching.next_back().filter(|edit| edit.new.end >= lines.end);
    start.map_or_else(|| shifted(lines.start), |edit| edit.old.start)
        ..end.map_or_else(|| shifted(lines.end), |edit| edit.old.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_text(random: &mut fastrand::Rng) -> Vec<u8> {
        (0..random.usize(..60)).map(|_| b"ab\r\n\n\n"[random.usize(..6)]).collect()
    }

    #[test]
    fn any_edits_applied_and_the_rest_undone_give_the_same_text() {
        for seed in 0..2000 {
            let random = &mut fastrand::Rng::with_seed(seed);
            let (old, new) = (random_text(random), random_text(random));
            let all = edits(&split_lines(&old), &split_lines(&new));
            assert_eq!(splice(&old, &new, all.clone()).unwrap(), new, "seed {seed}");
            let (some, rest): (Vec<_>, Vec<_>) = all.into_iter().partition(|_| random.bool());
            let undone = splice(&new, &old, rest.iter().map(Edit::reversed));
            assert_eq!(splice(&old, &new, some), undone, "seed {seed}");
        }
    }

    #[test]
    fn edits_for_another_text_are_refused() {
        assert_eq!(splice(b"a\n", b"b\n", [Edit { old: 3..4, new: 0..1 }]), None);
    }

    #[test]
    fn new_lines_are_found_among_the_old() {
        let edits = [Edit { old: 2..2, new: 2..12 }, Edit { old: 10..15, new: 20..20 }];
        assert_eq!(old_range(&edits, &(0..2)), 0..2);
        assert_eq!(old_range(&edits, &(5..14)), 2..4);
        assert_eq!(old_range(&edits, &(17..20)), 7..15);
        assert_eq!(old_range(&edits, &(25..30)), 20..25);
    }
}
