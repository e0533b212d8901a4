//! Refuses a checkpoint that no output could have led to. The emulator and the viewers trust what
//! they are given, since everything else reaches them through the scanner.

use lumbridge_core::text::is_unsafe;

use super::{BadCheckpoint, Checkpoint, Run, SavedGrid};
use crate::emulator::MAX_OVERFLOW_ROWS;

/// No session gets this far, and counting on from here cannot overflow.
pub const MAX_COUNT: u64 = 1 << 60;

impl Checkpoint {
    pub(super) fn check(&self) -> Result<(), BadCheckpoint> {
        let (state, region) = (&self.state, &self.state.scroll_region);
        let grids = || [Some(&self.shown), self.hidden.as_ref()].into_iter().flatten();
        let mut labels = (state.title_stack.iter().chain([&state.title]))
            .chain(&state.program_status)
            .chain(state.folder.as_ref().map(|folder| &folder.host));
        let wrong = if region.is_empty() || region.end > self.size.rows() {
            "scroll region"
        } else if self.sequence.max(state.top_row).max(state.bells) > MAX_COUNT {
            "count"
        } else if !self.scanner.is_sound() {
            "unfinished sequence"
        } else if labels.any(|label| label.contains(is_unsafe))
            || state.folder.as_ref().is_some_and(|folder| folder.path.contains(char::is_control))
        {
            "title, status or folder"
        } else if self.overflow.len() > MAX_OVERFLOW_ROWS
            || !self.overflow.iter().flatten().all(Run::is_sound)
            || !grids().all(SavedGrid::is_sound)
        {
            "screen"
        } else {
            return Ok(());
        };
        Err(BadCheckpoint::Impossible(wrong))
    }
}

impl SavedGrid {
    fn is_sound(&self) -> bool {
        // A pen has attributes, and nothing that belongs to one cell.
        let is_pen = |pen: &Run| pen.is_sound() && pen.flags < 1 << 16 && pen.marks.is_empty();
        is_pen(&self.cursor.pen)
            && is_pen(&self.saved_cursor.pen)
            && self.rows.iter().flatten().all(Run::is_sound)
    }
}

impl Run {
    /// A viewer writes its text to the user's own terminal.
    fn is_sound(&self) -> bool {
        !self.text.contains(char::is_control)
            && !self.marks.contains(is_unsafe)
            && !self.link.as_ref().is_some_and(|link| link.contains(is_unsafe))
    }
}
