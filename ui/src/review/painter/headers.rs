//! The rows that head a file and a hunk.

use floem::kurbo::{Rect, Stroke};
use floem_renderer::Renderer;
use lumbridge_api::v1::{ReviewChange, ReviewProgress};

use super::{Painter, Zone};
use crate::review::ReviewAction;
use crate::review::document::name_and_folder;
use crate::review::reader::Row;
use crate::widgets::{Icon, Text, Tone, sentence};

/// Narrower than this, in ems, a file's header has no room for words.
const ROOMY: f64 = 40.0;

pub fn change_mark(change: ReviewChange) -> (&'static str, Tone) {
    match change {
        ReviewChange::None => ("·", Tone::Muted),
        ReviewChange::Added => ("A", Tone::Success),
        ReviewChange::Modified => ("M", Tone::Warning),
        ReviewChange::Deleted => ("D", Tone::Danger),
        ReviewChange::Renamed => ("R", Tone::Accent),
    }
}

/// States differ in shape, not only in colour.
pub fn progress_mark(progress: ReviewProgress) -> (Icon, Tone) {
    match progress {
        ReviewProgress::Committed => (Icon::Blank, Tone::Muted),
        ReviewProgress::Staged => (Icon::Dot, Tone::Success),
        ReviewProgress::PartlyStaged => (Icon::HalfDot, Tone::Success),
        ReviewProgress::Unstaged => (Icon::Ring, Tone::Muted),
        ReviewProgress::Conflicted => (Icon::Alert, Tone::Danger),
    }
}

fn stage_word(progress: ReviewProgress) -> Option<&'static str> {
    match progress {
        ReviewProgress::Committed => None,
        ReviewProgress::Staged => Some("Unstage"),
        _ => Some("Stage"),
    }
}

impl Painter<'_, '_> {
    pub(super) fn header(&mut self, index: usize, area: Rect, mut room: Rect) {
        let (reader, theme) = (self.reader, self.theme);
        let (file, hairline) = (reader.file(reader.rows[index].file), theme.spacing.hairline);
        let (is_viewed, is_roomy) = (reader.is_viewed(file), area.width() >= theme.ems(ROOMY));
        self.fill(Rect { y0: area.y0 - hairline, ..area }, theme.colors.border);
        self.fill(Rect { y1: area.y1 - hairline, ..area }, theme.colors.raised);
        self.zones.push(Zone { area, row: index, action: ReviewAction::Fold });
        self.icon(
            (if reader.is_folded(file) { Icon::Right } else { Icon::Down }, Tone::Muted),
            &mut room,
            false,
        );
        let (letter, tone) = change_mark(file.change());
        let mut cell = room;
        self.text(Text::new(letter).small().bold().tone(tone), &mut cell, false);
        room.x0 += theme.typography.icon_size() + theme.spacing.tiny;

        if !file.version.is_empty() {
            let right = room.x1;
            if is_roomy {
                self.text(Text::new("Viewed").small().muted(), &mut room, true);
            }
            let mark =
                if is_viewed { (Icon::Check, Tone::Accent) } else { (Icon::Blank, Tone::Muted) };
            let frame = self.icon(mark, &mut room, true);
            let zone =
                Rect { x0: frame.x0 - theme.spacing.tiny, x1: right + theme.spacing.tiny, ..area };
            let edge = if is_viewed || self.is_pointed_at(zone) {
                theme.colors.accent
            } else {
                theme.colors.muted
            };
            let outline = frame.inset(-hairline / 2.0).to_rounded_rect(theme.spacing.radius / 2.0);
            self.cx.stroke(&outline, edge, &Stroke::new(hairline));
            self.zones.push(Zone { area: zone, row: index, action: ReviewAction::Viewed });
            room.x1 -= theme.spacing.small;
        }
        if self.is_pointed_at(area) && !file.version.is_empty() {
            self.button("Discard", index, ReviewAction::Discard, &mut room);
            stage_word(file.progress())
                .into_iter()
                .for_each(|word| self.button(word, index, ReviewAction::Stage, &mut room));
        } else {
            for (count, sign, tone) in
                [(file.removed, '−', Tone::Danger), (file.added, '+', Tone::Success)]
            {
                if count > 0 {
                    self.text(
                        Text::new(format!("{sign}{count}")).small().tone(tone),
                        &mut room,
                        true,
                    );
                }
            }
            self.progress(file.progress(), is_roomy, &mut room);
        }
        let (name, folder) = name_and_folder(&file.path);
        self.text(
            Text::new(name).tone(if is_viewed { Tone::Muted } else { Tone::Plain }),
            &mut room,
            false,
        );
        let from = (!file.old_path.is_empty())
            .then(|| format!("from {}", String::from_utf8_lossy(&file.old_path)));
        let detail: Vec<String> =
            Some(folder).filter(|folder| !folder.is_empty()).into_iter().chain(from).collect();
        self.text(Text::new(detail.join(", ")).small().muted().keep_end(), &mut room, false);
    }

    fn progress(&mut self, progress: ReviewProgress, with_word: bool, room: &mut Rect) {
        if progress == ReviewProgress::Committed {
            return;
        }
        let mark = progress_mark(progress);
        if with_word {
            self.text(Text::new(sentence(progress.word())).small().tone(mark.1), room, true);
            room.x1 += self.theme.spacing.small - self.theme.spacing.tiny;
        }
        self.icon(mark, room, true);
    }

    pub(super) fn hunk(&mut self, index: usize, number: usize, area: Rect, mut room: Rect) {
        let reader = self.reader;
        let own = reader.rows[index].file;
        let hunk = &reader.file(own).hunks[number];
        self.fill(area, self.theme.colors.chrome);
        let pointed = self
            .pointer
            .and_then(|pointer| reader.rows.get(reader.row_at(pointer.y + reader.scroll)));
        let is_here = |row: &Row| (row.file, row.hunk()) == (own, Some(number));
        if pointed
            .copied()
            .or(reader.row().filter(|_| self.is_focused))
            .as_ref()
            .is_some_and(is_here)
        {
            self.button("Discard", index, ReviewAction::Discard, &mut room);
            stage_word(hunk.progress())
                .into_iter()
                .for_each(|word| self.button(word, index, ReviewAction::Stage, &mut room));
        }
        self.progress(hunk.progress(), true, &mut room);
        self.text(Text::new(format!("Line {}", hunk.new_start)).small().muted(), &mut room, false);
        room.x0 += self.theme.spacing.small;
        self.text(Text::new(&hunk.heading).small().muted(), &mut room, false);
    }
}
