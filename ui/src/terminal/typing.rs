//! Keys, composed text, pastes and the focus, on their way to the program.

use std::time::Instant;

use floem::event::Event;
use floem::keyboard::KeyEvent;
use lumbridge_screen::keys::{self, Key, KeyAction};
use lumbridge_screen::{ModeFlags, mouse, paste};

use super::Terminal;
use crate::clipboard::{self, Which};
use crate::dialog::{self, Confirmation, Preview};
use crate::keyboard::{self, Typed};
use crate::text;

/// The oldest are forgotten.
const MAX_ENTERED_ROWS: usize = 1000;

impl Terminal {
    /// Whether keys go here: the panel is selected, the window is focused and nothing covers it.
    pub fn set_focused(&self, focused: bool) {
        if self.read(|state| state.focused) == focused {
            return;
        }
        self.0.query.set_active(focused);
        self.change(|state| {
            state.focused = focused;
            state.preedit.clear();
            state.pressed.clear();
            state.pointer.link = None;
        });
        self.report_focus(focused);
    }

    pub(super) fn report_focus(&self, focused: bool) {
        let report = mouse::encode_focus(focused, self.read(|state| state.modes()));
        if !report.is_empty() {
            self.note(|state| state.prompted_at = Some(Instant::now()));
            self.report(report.to_vec());
        }
    }

    /// Takes releases as well as presses.
    pub fn key(&self, event: &KeyEvent) {
        let typed = keyboard::typed(event);
        if let Typed::Key(key) = &typed
            && matches!(key.chord.key, Key::Extra(extra) if extra.is_modifier())
        {
            self.hover_again(key.chord.modifiers);
        }
        if self.read(|state| state.find.is_some()) {
            return self.find_key(event);
        }
        match typed {
            Typed::Key(key) => self.type_key(key, event),
            Typed::Text(text) => self.type_text(&text),
            Typed::Dead(accent) => self.set_preedit(&accent.to_string()),
            Typed::Nothing if event.key.state.is_pressed() => self.set_preedit(""),
            Typed::Nothing => {}
        }
    }

    pub fn ime(&self, event: &Event) {
        if self.read(|state| state.find.is_some()) {
            self.0.query.ime(event);
            return;
        }
        match event {
            Event::ImePreedit { text, .. } => self.set_preedit(&text::line(text)),
            Event::ImeCommit(text) => self.type_text(text),
            Event::ImeDisabled => self.set_preedit(""),
            _ => {}
        }
    }

    fn set_preedit(&self, preedit: &str) {
        if self.read(|state| state.preedit != preedit) {
            self.change(|state| {
                preedit.clone_into(&mut state.preedit);
                if !preedit.is_empty() {
                    state.viewport.scroll_to(None);
                }
            });
        }
    }

    fn type_key(&self, key: keys::KeyEvent, event: &KeyEvent) {
        let place = event.key.physical_key;
        let was_pressed = self.note(|state| {
            let known = state.pressed.contains(&place);
            state.pressed.retain(|&other| other != place);
            state.pressed.extend((key.action != KeyAction::Release).then_some(place));
            known
        });
        let modes = self.read(|state| state.modes());
        let needs_locks = modes.kitty_keyboard != 0 || matches!(key.chord.key, Key::Keypad(_));
        let key = keys::KeyEvent { locks: keyboard::locks(&key, needs_locks), ..key };
        let bytes = keys::encode(key, modes);
        match (key.action, key.chord.key) {
            // The press was a shortcut's, or went to another panel.
            (KeyAction::Release, _) if !was_pressed => {}
            (KeyAction::Release, _) => self.report(bytes),
            (_, Key::Extra(extra)) if extra.is_modifier() => self.report(bytes),
            (_, Key::Enter | Key::Keypad(keys::Keypad::Enter)) => {
                self.remember_prompt();
                self.type_bytes(bytes);
            }
            _ => self.type_bytes(bytes),
        }
    }

    fn type_text(&self, text: &str) {
        self.type_bytes(keys::encode_text(text, self.read(|state| state.modes())));
    }

    fn type_bytes(&self, bytes: Vec<u8>) {
        self.set_preedit("");
        if bytes.is_empty() {
            return;
        }
        if let Err(refused) = self.try_send(bytes) {
            return self.warn(refused);
        }
        // Most keys change nothing until their echo comes, and a frame now would delay that.
        if self.read(|state| state.selection.is_some() || !state.viewport.is_following()) {
            self.change(|state| {
                state.selection = None;
                state.viewport.scroll_to(None);
            });
        }
    }

    fn remember_prompt(&self) {
        self.note(|state| {
            let screen = state.screen();
            let above = screen.rows[..screen.cursor.row].iter().rev();
            let start = screen.cursor.row - above.take_while(|row| row.wrapped).count();
            let row = screen.top_row + start as u64;
            if !state.viewport.transcript().is_alternate() {
                // Later rows were cleared, and are being written again.
                state.entered.retain(|&earlier| earlier < row);
                state.entered.push_back(row);
                state.entered.drain(..state.entered.len().saturating_sub(MAX_ENTERED_ROWS));
            }
        });
    }

    pub(super) fn paste_from(&self, which: Which) {
        let terminal = self.clone();
        clipboard::read(which, move |text| match text.is_empty() {
            true if which == Which::Clipboard => terminal.tell("The clipboard holds no text"),
            true => {}
            false => terminal.paste(text),
        });
    }

    pub(super) fn paste(&self, text: String) {
        let (modes, takes_input) = self.read(|state| (state.modes(), state.takes_input()));
        let bracketed = modes.flags.contains(ModeFlags::BRACKETED_PASTE);
        let question = paste_question(&text).filter(|_| takes_input && !bracketed);
        let terminal = self.clone();
        // The program may have changed its modes by the time that the user answers.
        let send = move || {
            terminal.type_bytes(paste::encode(&text, terminal.read(|state| state.modes())));
        };
        match question {
            Some(question) => {
                // An Enter typed ahead must not answer a question that nobody has seen.
                crate::input::drop_held_keys();
                dialog::confirm(question, send);
            }
            None => send(),
        }
    }
}

/// What to ask before pasting text that would press Enter.
fn paste_question(text: &str) -> Option<Confirmation> {
    let is_line_end = |character| matches!(character, '\n' | '\r');
    text.find(is_line_end)?;
    let lines = || text.lines().flat_map(|line| line.split('\r'));
    let count = lines().count();
    Some(Confirmation {
        title: match count {
            0 | 1 => "Paste a line and press Enter?".to_owned(),
            _ => format!("Paste {count} lines?"),
        },
        body: "This program takes a paste as typing, so each line may run as a command.".to_owned(),
        preview: Preview::of(lines()),
        accept: "Paste",
        dangerous: false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_paste_that_would_press_enter_is_questioned() {
        let title = |text: &str| paste_question(text).map(|question| question.title);
        assert_eq!(title("ls -l"), None);
        assert_eq!(title("ls\n").unwrap(), "Paste a line and press Enter?");
        assert_eq!(title("a\r\nb\rc").unwrap(), "Paste 3 lines?");
    }

    #[test]
    fn the_preview_of_a_huge_paste_is_small() {
        let text = format!("{}\x1b\n", "x".repeat(100_000)).repeat(100);
        let preview = paste_question(&text).unwrap().preview;
        assert_eq!((preview.lines.len(), preview.more), (3, 97));
        assert!(preview.lines.concat().len() < 4000);
    }
}
