//! The mouse: selecting, scrolling and links, or reports to a program that asked for it.

use std::path::Path;
use std::time::Duration;

use floem::kurbo::Vec2;
use floem::pointer::{PointerButton, PointerInputEvent};
use lumbridge_screen::ModeFlags;
use lumbridge_screen::keys::{self, Chord, Key, Modifiers};
use lumbridge_screen::mouse::{self, Button, MouseAction, MouseEvent};

use super::Terminal;
use super::model::links::{self, Link};
use super::model::{Selection, Spot, Unit};
use super::state::State;
use crate::clipboard::Which;
use crate::scrollbar::Thumb;
use crate::{keyboard, settings};

/// What Floem makes of one notch of a wheel.
const NOTCH_PIXELS: f64 = 60.0;
const LINES_PER_NOTCH: f64 = 3.0;
const AUTOSCROLL_PAUSE: Duration = Duration::from_millis(40);

const LINK_MODIFIER: Modifiers =
    if cfg!(target_os = "macos") { Modifiers::SUPER } else { Modifiers::CTRL };

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PointerShape {
    #[default]
    Text,
    Arrow,
    Hand,
}

/// Where the pointer is, in cells from the grid's corner. It may be outside the grid.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Hit {
    pub column: f64,
    pub line: f64,
    /// In pixels, as the scrollbar's thumb is.
    pub y: f64,
    pub thumb: Option<Thumb>,
    pub over_scrollbar: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Drag {
    Selecting,
    /// With how far down the thumb it was taken.
    Scrollbar(f64),
    Reported(Button),
}

#[derive(Debug, Default)]
pub struct Pointer {
    pub link: Option<Link>,
    pub shape: PointerShape,
    pub on_scrollbar: bool,
    at: Option<Hit>,
    drag: Option<Drag>,
    reported_cell: Option<(usize, usize)>,
    /// Wheel travel that has not yet made a whole step.
    wheel: Vec2,
    autoscrolling: bool,
}

impl State {
    fn spot(&self, hit: Hit) -> Option<Spot> {
        let lines = self.viewport.lines();
        let columns = self.viewport.transcript().columns() as f64;
        match lines.get(hit.line.max(0.0) as usize) {
            Some(line) => Some(Spot::new(line, hit.column.clamp(0.0, columns))),
            None => Some(Spot::new(lines.last()?, columns)),
        }
    }

    fn reports_mouse(&self, modifiers: Modifiers) -> bool {
        mouse::is_reported(self.modes())
            && self.takes_input()
            && self.viewport.is_following()
            && !modifiers.contains(Modifiers::SHIFT)
    }

    fn link_at(&self, hit: Hit, modifiers: Modifiers) -> Option<Link> {
        let spot = self.spot(hit).filter(|_| modifiers.contains(LINK_MODIFIER))?;
        links::link_at(self.viewport.transcript(), spot.cell)
    }

    fn extend_selection(&mut self, hit: Hit) {
        if let (Some(spot), Some(selection)) = (self.spot(hit), &mut self.selection) {
            selection.extend(spot, self.viewport.transcript());
        }
    }
}

impl Terminal {
    /// Returns whether a drag has begun.
    pub(super) fn pointer_down(&self, event: &PointerInputEvent, hit: Hit) -> bool {
        let modifiers = keyboard::modifiers(event.modifiers);
        let Some(button) = button_of(event.button) else { return false };
        let thumb = hit.thumb.filter(|_| hit.over_scrollbar && button == Button::Left);
        let link =
            self.read(|state| state.link_at(hit, modifiers)).filter(|_| button == Button::Left);
        let drag = if let Some(thumb) = thumb {
            let grip = thumb.grip(hit.y);
            if !thumb.contains(hit.y) {
                self.drag_scrollbar(hit, grip);
            }
            Some(Drag::Scrollbar(grip))
        } else if let Some(link) = link {
            self.open(link.target);
            None
        } else if self.read(|state| state.reports_mouse(modifiers)) {
            self.report_mouse(MouseAction::Press(button), hit, modifiers);
            Some(Drag::Reported(button))
        } else if button == Button::Middle {
            self.paste_from(Which::Primary);
            None
        } else {
            self.begin_selection(button, event.count, hit, modifiers)
        };
        self.note(|state| (state.pointer.drag, state.pointer.at) = (drag, Some(hit)));
        drag.is_some()
    }

    fn begin_selection(
        &self,
        button: Button,
        clicks: u8,
        hit: Hit,
        modifiers: Modifiers,
    ) -> Option<Drag> {
        self.change(|state| {
            // Where the program has the mouse, Shift only takes it back.
            let shifted =
                modifiers.contains(Modifiers::SHIFT) && !mouse::is_reported(state.modes());
            let unit = match (button, clicks) {
                (Button::Right, _) => None,
                (Button::Left, 1) if shifted && state.selection.is_some() => None,
                (Button::Left, 1) if modifiers.contains(Modifiers::ALT) => Some(Unit::Block),
                (Button::Left, 1) => Some(Unit::Character),
                (Button::Left, 2) => Some(Unit::Word),
                (Button::Left, _) => Some(Unit::Line),
                _ => return None,
            };
            match unit {
                Some(unit) => {
                    let transcript = state.viewport.transcript();
                    state.selection = Some(Selection::begin(unit, state.spot(hit)?, transcript));
                }
                None => state.extend_selection(hit),
            }
            Some(Drag::Selecting)
        })
    }

    pub(super) fn pointer_move(&self, hit: Hit, modifiers: Modifiers) {
        let drag = self.note(|state| {
            state.pointer.at = Some(hit);
            state.pointer.drag
        });
        match drag {
            Some(Drag::Scrollbar(grip)) => self.drag_scrollbar(hit, grip),
            Some(Drag::Reported(button)) => {
                self.report_mouse(MouseAction::Move(Some(button)), hit, modifiers);
            }
            Some(Drag::Selecting) => {
                let before = self.read(|state| state.selection.clone());
                self.note(|state| state.extend_selection(hit));
                if self.read(|state| state.selection != before) {
                    self.redraw();
                }
                if !self.read(|state| state.pointer.autoscrolling) {
                    self.autoscroll();
                }
            }
            None => {
                if self.read(|state| state.reports_mouse(modifiers)) {
                    self.report_mouse(MouseAction::Move(None), hit, modifiers);
                }
                self.hover_again(modifiers);
            }
        }
    }

    pub(super) fn pointer_up(&self, hit: Hit, modifiers: Modifiers) {
        match self.note(|state| state.pointer.drag.take()) {
            Some(Drag::Reported(button)) => {
                self.report_mouse(MouseAction::Release(button), hit, modifiers)
            }
            Some(Drag::Selecting) => {
                self.copy(Which::Primary);
                let selected =
                    self.read(|state| state.selection.as_ref().is_some_and(|it| !it.is_empty()));
                if selected && settings::current().terminal.copy_on_select {
                    self.copy(Which::Clipboard);
                }
            }
            Some(Drag::Scrollbar(_)) | None => {}
        }
    }

    pub(super) fn pointer_leave(&self) {
        if self.read(|state| state.pointer.drag.is_none()) {
            self.note(|state| state.pointer.at = None);
            self.hover_again(Modifiers::empty());
        }
    }

    /// Works out what the pointer is over, as after a move or a change of modifiers.
    pub(super) fn hover_again(&self, modifiers: Modifiers) {
        let drawn_differently = self.note(|state| {
            let at = state.pointer.at;
            let link = at.and_then(|hit| state.link_at(hit, modifiers));
            let on_scrollbar = at.is_some_and(|hit| hit.over_scrollbar && hit.thumb.is_some());
            state.pointer.shape = match link {
                Some(_) => PointerShape::Hand,
                None if on_scrollbar || state.reports_mouse(modifiers) => PointerShape::Arrow,
                None => PointerShape::Text,
            };
            let before = (state.pointer.link.take(), state.pointer.on_scrollbar);
            (state.pointer.link, state.pointer.on_scrollbar) = (link.clone(), on_scrollbar);
            before != (link, on_scrollbar)
        });
        if drawn_differently { self.redraw() } else { self.publish() }
    }

    fn drag_scrollbar(&self, hit: Hit, grip: f64) {
        if let Some(thumb) = hit.thumb {
            self.change(|state| state.viewport.scroll_to_fraction(thumb.progress_at(hit.y, grip)));
        }
    }

    /// Scrolls for as long as a selection is dragged beyond the top or the bottom.
    fn autoscroll(&self) {
        let beyond = self.note(|state| {
            let hit = state.pointer.at.filter(|_| state.pointer.drag == Some(Drag::Selecting));
            let height = state.viewport.height() as f64;
            let beyond = hit.filter(|hit| !(0.0..height).contains(&hit.line));
            let beyond = beyond.filter(|_| !state.viewport.transcript().is_alternate());
            state.pointer.autoscrolling = beyond.is_some();
            beyond.map(|hit| {
                (hit, if hit.line < 0.0 { hit.line.floor() } else { hit.line - height + 1.0 })
            })
        });
        if let Some((hit, lines)) = beyond {
            self.change(|state| {
                state.viewport.scroll_by(lines as isize);
                state.extend_selection(hit);
            });
            self.after(AUTOSCROLL_PAUSE, Self::autoscroll);
        }
    }

    /// Returns whether the terminal had a use for the movement.
    pub(super) fn wheel(&self, delta: Vec2, hit: Hit, modifiers: Modifiers) -> bool {
        let (reported, modes) = self.read(|state| (state.reports_mouse(modifiers), state.modes()));
        if !reported && delta.x.abs() > delta.y.abs() {
            return false;
        }
        let steps = self.note(|state| {
            let per_notch = if reported { 1.0 } else { LINES_PER_NOTCH };
            let travel = state.pointer.wheel + delta * per_notch / NOTCH_PIXELS;
            state.pointer.wheel = travel - travel.trunc();
            travel.trunc()
        });
        let as_arrows = self.read(|state| {
            state.viewport.transcript().is_alternate() && state.viewport.is_following()
        });
        if reported {
            let vertical = if steps.y < 0.0 { Button::WheelUp } else { Button::WheelDown };
            let sideways = if steps.x < 0.0 { Button::WheelLeft } else { Button::WheelRight };
            for (button, count) in [(vertical, steps.y), (sideways, steps.x)] {
                (0..count.abs() as usize)
                    .for_each(|_| self.report_mouse(MouseAction::Press(button), hit, modifiers));
            }
        } else if !as_arrows && steps.y != 0.0 {
            self.scroll_by(steps.y as isize);
        } else if as_arrows && modes.flags.contains(ModeFlags::ALTERNATE_SCROLL) {
            let arrow =
                Chord::new(if steps.y < 0.0 { Key::Up } else { Key::Down }, Modifiers::empty());
            self.report(keys::encode(arrow.into(), modes).repeat(steps.y.abs() as usize));
        }
        true
    }

    fn report_mouse(&self, action: MouseAction, hit: Hit, modifiers: Modifiers) {
        let bytes = self.note(|state| {
            let screen = state.screen().clone();
            let at = state.spot(hit)?.cell;
            let row = (at.row.saturating_sub(screen.top_row) as usize).min(screen.size.rows() - 1);
            let column = at.column.min(screen.size.columns() - 1);
            let moved = state.pointer.reported_cell.replace((column, row)) != Some((column, row));
            let event = MouseEvent { action, column, row, modifiers };
            (moved || !matches!(action, MouseAction::Move(_)))
                .then(|| mouse::encode(event, screen.modes))
        });
        self.report(bytes.unwrap_or_default());
    }

    /// Types a dropped file's path, quoted for a shell.
    pub(super) fn drop_file(&self, path: &Path) {
        self.paste(format!("'{}' ", path.to_string_lossy().replace('\'', r"'\''")));
    }
}

fn button_of(button: PointerButton) -> Option<Button> {
    Some(match button {
        PointerButton::Primary => Button::Left,
        PointerButton::Auxiliary => Button::Middle,
        PointerButton::Secondary => Button::Right,
        PointerButton::X1 => Button::Back,
        PointerButton::X2 => Button::Forward,
        PointerButton::None => return None,
    })
}
