//! What the panel's keys and actions do.

use floem::event::Event;
use floem::keyboard::KeyEvent;
use floem::reactive::{SignalGet, SignalUpdate, untrack};
use lumbridge_api::v1::ReviewScope;
use lumbridge_screen::keys::{Chord, Key, Modifiers};

use super::reader::{Item, Reader};
use super::{Review, ReviewAction};
use crate::clipboard::{self, Which};
use crate::keyboard;
use crate::palette::Mode;
use crate::signal::set_if_changed;
use crate::surface_action::SurfaceAction;
use crate::tasks::TaskAction;

impl Review {
    /// Takes a key or an input method's event.
    pub fn input(&self, event: &Event) {
        match (event, untrack(|| self.composer.field())) {
            (Event::KeyDown(key), Some((_, field))) => match keyboard::chord(key) {
                Some(Chord { key: Key::Escape, .. }) => self.composer.turn_to(false, None),
                Some(Chord { key: Key::Enter, modifiers })
                    if !modifiers.contains(Modifiers::SHIFT) =>
                {
                    if !key.key.repeat {
                        self.submit();
                    }
                }
                _ => _ = field.key(key),
            },
            (Event::KeyDown(key), None) => self.key(key),
            (_, Some((_, field))) => _ = field.ime(event),
            _ => {}
        }
    }

    /// The window's own keys for copying and pasting.
    pub fn edit_text(&self, action: SurfaceAction) {
        match (action, untrack(|| self.composer.field())) {
            (SurfaceAction::Paste, Some((_, field))) => field.paste(),
            (SurfaceAction::Copy, Some((_, field))) => field.copy(),
            (SurfaceAction::Copy, None) => {
                clipboard::write(Which::Clipboard, self.reader.borrow().selected_text());
            }
            _ => {}
        }
    }

    fn key(&self, event: &KeyEvent) {
        let Some(chord) = keyboard::chord(event) else { return };
        let shift = chord.modifiers == Modifiers::SHIFT;
        let go = |to: fn(&Reader) -> usize| self.change(|reader| reader.go(to(reader), shift));
        let page = |sign: f64| {
            self.change(|reader| {
                let distance = sign
                    * (reader.geometry.size.height - 2.0 * reader.geometry.file_height).max(1.0);
                let level = reader.row().map_or(0.0, |row| row.top) + distance;
                reader.scroll_to(reader.scroll + distance);
                reader.go(reader.row_at(level), false);
            });
        };
        match chord.key {
            Key::Character('c') if chord.modifiers == Modifiers::CTRL => {
                self.edit_text(SurfaceAction::Copy)
            }
            Key::Up | Key::Character('k') => go(|reader| reader.cursor.saturating_sub(1)),
            Key::Down | Key::Character('j') => go(|reader| reader.cursor + 1),
            Key::Home => go(|_| 0),
            Key::End => go(|reader| reader.rows.len()),
            Key::PageUp => page(-1.0),
            Key::PageDown => page(1.0),
            Key::Character(' ') => page(if shift { -1.0 } else { 1.0 }),
            Key::Left | Key::Right => self.change(|reader| reader.on_left = chord.key == Key::Left),
            Key::Escape => {
                set_if_changed(self.outcome, None);
                self.change(|reader| reader.anchor = None);
            }
            Key::Character('/') => self.show_commands(),
            Key::Enter if !event.key.repeat => {
                let item = self.reader.borrow().row().map(|row| row.item);
                let is_line = matches!(item, Some(Item::Code { .. } | Item::Comment(_)));
                self.perform(if is_line { ReviewAction::Comment } else { ReviewAction::Fold });
            }
            _ => {
                use ReviewAction::{NextFile, NextHunk, PreviousFile, PreviousHunk};
                let repeats = |action: &_| {
                    matches!(action, NextHunk | PreviousHunk | NextFile | PreviousFile)
                };
                let action = ReviewAction::for_key(chord)
                    .filter(|action| !event.key.repeat || repeats(action));
                action.into_iter().for_each(|action| self.perform(action));
            }
        }
    }

    pub(super) fn show_commands(&self) {
        self.app.palette.open(self.app, Mode::Everything, ">review ");
    }

    pub fn perform(&self, action: ReviewAction) {
        use ReviewAction::*;
        let seek = |forward, is_wanted: fn(Item) -> bool| {
            self.change(|reader| reader.seek(forward, is_wanted))
        };
        untrack(|| match action {
            NextHunk | PreviousHunk => {
                seek(action == NextHunk, |item| matches!(item, Item::Hunk(_)))
            }
            NextFile | PreviousFile => seek(action == NextFile, |item| item == Item::File),
            Fold => self.change(|reader| {
                if let Some(row) = reader.row() {
                    reader.set_folded(row.file, !reader.is_folded(reader.file(row.file)));
                    reader.go(reader.header_of(row.file), false);
                }
            }),
            Scope => self.compare(match self.compared.get() {
                ReviewScope::All => ReviewScope::Uncommitted,
                ReviewScope::Uncommitted => ReviewScope::All,
            }),
            SideBySide => self.side_by_side.set(Some(!self.is_side_by_side())),
            FileList => self.lists_files.set(Some(!self.shows_files())),
            Refresh => {
                self.watch(true);
                self.look_at_pull_request(true);
            }
            Viewed => self.mark_viewed(),
            Stage => self.stage(false),
            StageAll => self.stage(true),
            Discard => self.discard(),
            UndoDiscard => self.undo_discard(),
            Comment => self.begin_comment(),
            SendComments => self.send_comments(),
            Edit => self.edit_file(),
            Commit => self.begin_commit(),
            Update => self.update(),
            Push => self.push(),
            PullRequest => self.pull_request(),
            Land if self.with(|review| review.ahead == 0) => {
                self.refuse("landing needs a commit first")
            }
            // By the review's own counts: the workspace's scan may not have seen the commit yet.
            Land => match self.app.lists.task(&self.task).filter(|task| task.is_usable()) {
                Some(task) => self.app.ask_to_land(task, self.with(|it| it.uncommitted_files)),
                None => self.refuse("the task cannot be landed now"),
            },
            Resolve if self.app.lists.task(&self.task).is_some_and(|task| task.is_unattended) => {
                self.refuse("its agent runs unattended, and takes only jobs")
            }
            Resolve => self.app.perform_on_task(TaskAction::Resolve, &self.task),
        });
    }

    pub(super) fn compare(&self, scope: ReviewScope) {
        self.compared.set(scope);
        self.watch(true);
    }

    pub(super) fn is_side_by_side(&self) -> bool {
        self.read(|reader| reader.geometry.side_by_side)
    }
}
