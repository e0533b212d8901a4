//! Matches of a search among the loaded rows. The runtime finds those that are further away.

use std::ops::Range;

use regex::Regex;

use super::passage::Passage;
use super::{Position, Transcript};

/// The pattern for what the user typed. It ignores case unless there is a capital letter.
pub fn pattern(query: &str, is_regex: bool) -> String {
    let escaped = |at: usize| is_regex && query[..at].ends_with('\\');
    let cased = query.char_indices().any(|(at, letter)| letter.is_uppercase() && !escaped(at));
    let body = if is_regex { query.to_owned() } else { regex::escape(query) };
    if cased { body } else { format!("(?i){body}") }
}

/// The matches that touch these rows, in order.
pub fn matches(transcript: &Transcript, regex: &Regex, rows: Range<u64>) -> Vec<Range<Position>> {
    let mut found: Vec<Range<Position>> = Vec::new();
    let mut row = rows.start;
    while row < rows.end {
        let passage = Passage::around(transcript, row);
        // Passages of one very long line overlap.
        let after = found.last().map_or(Position::default(), |last| last.end);
        let cells = regex.find_iter(&passage.text).filter_map(|at| passage.cells_of(at.range()));
        found.extend(
            cells.filter(|at| at.start >= after && at.end.row >= row && at.start.row < rows.end),
        );
        row = passage.rows.end;
    }
    found
}

/// The matches that start in a row.
pub fn matches_in(transcript: &Transcript, regex: &Regex, row: u64) -> Vec<Range<Position>> {
    let mut found = matches(transcript, regex, row..row + 1);
    found.retain(|at| at.start.row == row);
    found
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::viewport;
    use super::*;

    fn found(query: &str, is_regex: bool) -> Vec<(u64, usize, u64, usize)> {
        let viewport = viewport(6, &["日 err\\"], &["or a.c", "Error", "abc"]);
        let regex = Regex::new(&pattern(query, is_regex)).unwrap();
        let ranges = matches(viewport.transcript(), &regex, viewport.rows()).into_iter();
        ranges.map(|at| (at.start.row, at.start.column, at.end.row, at.end.column)).collect()
    }

    #[test]
    fn a_match_may_cross_from_history_into_the_screen() {
        assert_eq!(found("error", false), [(0, 3, 1, 2), (2, 0, 2, 5)]);
    }

    #[test]
    fn a_capital_makes_case_matter() {
        assert_eq!(found("Error", false), [(2, 0, 2, 5)]);
        assert_eq!(found(r"^e\Sr", true), [(2, 0, 2, 3)]);
    }

    #[test]
    fn text_is_literal_unless_it_is_a_regex() {
        assert_eq!(found("a.c", false).len(), 1);
        assert_eq!(found("a.c", true).len(), 2);
        assert_eq!(found("x*", true), [], "an empty match marks nothing");
    }
}
