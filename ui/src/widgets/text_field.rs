//! A text input's state and keys, and its view for one line. Floem's own has no IME, and repaints twice a second for ever.

use floem::context::{EventCx, PaintCx};
use floem::event::{Event, EventPropagation};
use floem::keyboard::{Key, KeyEvent, NamedKey};
use floem::kurbo::{Point, Rect, Size};
use floem::reactive::{RwSignal, Scope, SignalGet, SignalTrack, SignalUpdate, SignalWith};
use floem::style::CursorStyle;
use floem::text::{Attrs, AttrsList, LineHeightValue, TextLayout, Wrap};
use floem::{IntoView, View, ViewId};
use floem_renderer::Renderer;

use super::line_editor::{LineEditor, Motion};
use super::text_area::Area;
use super::{Themed, interface_family};
use crate::clipboard::{self, Which};
use crate::{text, theme};

/// Stands for each byte of a hidden field's text.
const BULLET: &str = "•";

/// A field's state. Its owner hands it keys, since no view here relies on Floem's focus.
#[derive(Clone, Copy)]
pub struct TextField {
    pub(super) editor: RwSignal<LineEditor>,
    /// What an input method is composing.
    pub(super) preedit: RwSignal<String>,
    pub(super) active: RwSignal<bool>,
    /// Set if it takes several lines.
    pub(super) area: Option<Area>,
    is_hidden: bool,
}

impl TextField {
    pub fn new(scope: Scope) -> Self {
        Self {
            editor: scope.create_rw_signal(LineEditor::default()),
            preedit: scope.create_rw_signal(String::new()),
            active: scope.create_rw_signal(true),
            area: None,
            is_hidden: false,
        }
    }

    /// Its text is neither shown nor copied.
    pub fn hidden(scope: Scope) -> Self {
        Self { is_hidden: true, ..Self::new(scope) }
    }

    /// What may be shown or read aloud. Tracked.
    pub fn shown_text(&self) -> String {
        self.disguise(self.text())
    }

    fn disguise(&self, text: String) -> String {
        if self.is_hidden { BULLET.repeat(text.len()) } else { text }
    }

    /// Takes several lines, and is drawn by `text_area`.
    pub fn lines(scope: Scope) -> Self {
        let field = Self { area: Some(Area::new(scope)), ..Self::new(scope) };
        field.editor.set(LineEditor::with_lines());
        field
    }

    pub fn has_lines(&self) -> bool {
        self.editor.with_untracked(LineEditor::has_lines)
    }

    /// Tracked.
    pub fn is_empty(&self) -> bool {
        self.editor.with(|editor| editor.text().is_empty())
    }

    /// Tracked.
    pub fn cursor(&self) -> usize {
        self.editor.with(LineEditor::cursor)
    }

    pub fn has_selection(&self) -> bool {
        self.editor.with_untracked(|editor| !editor.selection().is_empty())
    }

    /// Returns whether there was a step to do again.
    pub fn redo(&self) -> bool {
        let before = self.editor.with_untracked(|editor| editor.text().to_owned());
        self.editor.update(|editor| editor.undo(true));
        self.editor.with_untracked(|editor| editor.text() != before)
    }

    pub fn insert(&self, text: &str) {
        self.editor.update(|editor| editor.insert(text));
    }

    pub fn replace(&self, range: std::ops::Range<usize>, text: &str) {
        self.editor.update(|editor| {
            editor.place(range.start, false);
            editor.place(range.end, true);
            editor.insert(text);
        });
    }

    /// Tracked, and also notifies when only the cursor has moved.
    pub fn text(&self) -> String {
        self.editor.with(|editor| editor.text().to_owned())
    }

    pub fn set_text(&self, text: &str) {
        self.preedit.set(String::new());
        self.editor.update(|editor| {
            editor.select_all();
            editor.insert(text);
        });
    }

    pub fn select_all(&self) {
        self.editor.update(LineEditor::select_all);
    }

    /// Only an active field shows its cursor.
    pub fn set_active(&self, active: bool) {
        if self.active.get_untracked() != active {
            self.active.set(active);
        }
    }

    pub fn copy(&self) {
        if self.is_hidden {
            return;
        }
        let selected = |editor: &LineEditor| editor.text()[editor.selection()].to_owned();
        clipboard::write(Which::Clipboard, self.editor.with_untracked(selected));
    }

    pub fn paste(&self) {
        let editor = self.editor;
        clipboard::read(Which::Clipboard, move |text| {
            editor.try_update(|editor| editor.insert(text.trim_end_matches(['\r', '\n'])));
        });
    }

    /// Returns whether the key was one that edits.
    pub fn key(&self, event: &KeyEvent) -> bool {
        if !event.key.state.is_pressed() {
            return false;
        }
        let modifiers = event.modifiers;
        let commanded = modifiers.control() || modifiers.meta();
        let (left, right) = if modifiers.control() || modifiers.alt() {
            (Motion::WordLeft, Motion::WordRight)
        } else {
            (Motion::Left, Motion::Right)
        };
        let go = |motion| self.editor.update(|editor| editor.go(motion, modifiers.shift()));
        let delete = |motion| self.editor.update(|editor| editor.delete(motion));
        if !matches!(event.key.logical_key, Key::Named(NamedKey::Shift | NamedKey::AltGraph)) {
            crate::signal::set_if_changed(self.preedit, String::new());
        }
        match &event.key.logical_key {
            Key::Dead(accent) => self.preedit.set(accent.iter().collect()),
            Key::Named(NamedKey::ArrowLeft) => go(left),
            Key::Named(NamedKey::ArrowRight) => go(right),
            Key::Named(NamedKey::ArrowUp) => return self.step_row(-1, modifiers.shift()),
            Key::Named(NamedKey::ArrowDown) => return self.step_row(1, modifiers.shift()),
            Key::Named(NamedKey::Enter) if self.has_lines() => self.insert("\n"),
            Key::Named(key @ (NamedKey::Home | NamedKey::End)) if commanded => {
                let offset = if *key == NamedKey::Home { 0 } else { usize::MAX };
                self.editor.update(|editor| editor.place(offset, modifiers.shift()));
            }
            Key::Named(NamedKey::Home) => go(Motion::Start),
            Key::Named(NamedKey::End) => go(Motion::End),
            Key::Named(NamedKey::Backspace) => delete(left),
            Key::Named(NamedKey::Delete) => delete(right),
            Key::Character(character) if commanded => match character.to_lowercase().as_str() {
                "a" => self.select_all(),
                "c" => self.copy(),
                "v" => self.paste(),
                "x" => {
                    self.copy();
                    self.editor.update(|editor| editor.insert(""));
                }
                "z" => self.editor.update(|editor| editor.undo(modifiers.shift())),
                "y" => self.editor.update(|editor| editor.undo(true)),
                "e" => go(Motion::End),
                "u" => delete(Motion::Start),
                "k" => delete(Motion::End),
                "w" => delete(Motion::WordLeft),
                _ => return false,
            },
            _ => match &event.key.text {
                Some(typed) if !commanded && !typed.contains(char::is_control) => {
                    self.editor.update(|editor| editor.insert(typed));
                }
                _ => return false,
            },
        }
        true
    }

    /// Returns whether the event came from an input method.
    pub fn ime(&self, event: &Event) -> bool {
        match event {
            Event::ImePreedit { text, .. } => self.preedit.set(text::line(text)),
            Event::ImeCommit(text) => {
                self.preedit.set(String::new());
                self.editor.update(|editor| editor.insert(text));
            }
            Event::ImeDisabled => self.preedit.set(String::new()),
            _ => return false,
        }
        true
    }
}

struct FieldView {
    id: ViewId,
    field: TextField,
    placeholder: Box<dyn Fn() -> String>,
    /// As last painted, for finding the character under a click.
    layout: TextLayout,
    scrolled: f64,
    caret: Option<Point>,
}

/// The bare text and cursor. The caller draws any box around it.
pub fn text_field(field: TextField, placeholder: impl Fn() -> String + 'static) -> impl IntoView {
    let id = ViewId::new();
    Scope::current().create_updater(
        move || {
            field.editor.track();
            field.preedit.track();
            field.active.track();
        },
        move |()| id.request_paint(),
    );
    let placeholder = Box::new(placeholder);
    FieldView { id, field, placeholder, layout: TextLayout::new(), scrolled: 0.0, caret: None }
        .themed(|style, theme| {
            style
                .height(theme.typography.line())
                .min_width(0)
                .flex_grow(1.0)
                .cursor(CursorStyle::Text)
        })
}

impl View for FieldView {
    fn id(&self) -> ViewId {
        self.id
    }

    fn event_before_children(&mut self, _cx: &mut EventCx, event: &Event) -> EventPropagation {
        if let (Event::PointerDown(press), false) = (event, self.field.is_hidden) {
            let offset = self.layout.hit_point(Point::new(press.pos.x + self.scrolled, 0.0)).index;
            self.field.editor.update(|editor| match press.count {
                0 | 1 => editor.place(offset, press.modifiers.shift()),
                _ => editor.select_all(),
            });
        }
        EventPropagation::Continue
    }

    fn paint(&mut self, cx: &mut PaintCx) {
        let theme = theme::untracked();
        let size = self.id.get_size().unwrap_or_default();
        let editor = self.field.editor.get_untracked();
        let preedit = self.field.preedit.get_untracked();
        let mut shown = editor.text().to_owned();
        shown.insert_str(editor.cursor(), &preedit);
        let (shown, color) = if shown.is_empty() {
            ((self.placeholder)(), theme.colors.muted)
        } else {
            (self.field.disguise(shown), theme.colors.text)
        };
        let family = [interface_family(&theme)];
        let attributes = Attrs::new()
            .family(&family)
            .font_size(theme.typography.interface_size)
            .line_height(LineHeightValue::Px(size.height.max(1.0) as f32))
            .color(color);
        self.layout.set_wrap(Wrap::None);
        self.layout.set_text(&shown, AttrsList::new(attributes));

        let pen = theme.spacing.hairline;
        let stride = if self.field.is_hidden { BULLET.len() } else { 1 };
        let caret = (editor.cursor() + preedit.len()) * stride;
        let caret = self.layout.hit_position(caret).point.x.round();
        let overflow = (self.layout.size().width + 2.0 * pen - size.width).max(0.0);
        self.scrolled = self.scrolled.min(overflow).max(caret + 2.0 * pen - size.width).min(caret);
        let x = |offset: usize| self.layout.hit_position(offset * stride).point.x - self.scrolled;
        // The software renderer does not clip rectangles.
        let band = |from: f64, to: f64, top: f64| {
            Rect::new(from, top, to, size.height).abs().intersect(size.to_rect())
        };
        let selection = editor.selection();
        if !preedit.is_empty() {
            let underline = band(x(editor.cursor()), caret - self.scrolled, size.height - pen);
            cx.fill(&underline, theme.colors.text, 0.0);
        } else if !selection.is_empty() && self.field.active.get_untracked() {
            let selected = band(x(selection.start), x(selection.end), 0.0);
            cx.fill(&selected, theme.colors.terminal.selection, 0.0);
        }
        cx.save();
        cx.clip(&size.to_rect());
        let is_placeholder = editor.text().is_empty() && preedit.is_empty();
        cx.draw_text(&self.layout, (if is_placeholder { 3.0 * pen } else { -self.scrolled }, 0.0));
        cx.restore();
        if self.field.active.get_untracked() {
            let left = caret - self.scrolled;
            cx.fill(&band(left, left + 2.0 * pen, 0.0), theme.colors.accent, 0.0);
            let caret = self.id.layout_rect().origin() + (left, 0.0);
            if self.caret.replace(caret) != Some(caret) {
                crate::keyboard::ime::place(caret, Size::new(pen, size.height));
            }
        }
    }
}
