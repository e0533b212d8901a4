//! DEC private modes.

use alacritty_terminal::Term;
use alacritty_terminal::event::VoidListener;
use alacritty_terminal::vte::ansi::{Handler, NamedMode, NamedPrivateMode};
use lumbridge_screen::{ModeFlags, Modes};

use super::Emulator;

const APPLICATION_CURSOR: u16 = 1;
pub const ORIGIN: u16 = 6;
pub const AUTOWRAP: u16 = 7;
pub const BLINKING_CURSOR: u16 = 12;
pub const VISIBLE_CURSOR: u16 = 25;
const ALTERNATE_SCROLL: u16 = 1007;
const SAVED_CURSOR: u16 = 1048;
const ALTERNATE_SCREEN_WITH_CURSOR: u16 = 1049;
const ALTERNATE_SCREENS: [u16; 3] = [47, 1047, ALTERNATE_SCREEN_WITH_CURSOR];
pub const BRACKETED_PASTE: u16 = 2004;
const SYNCHRONIZED_OUTPUT: u16 = 2026;

/// At most one of each group is set.
const EXCLUSIVE: [&[u16]; 2] = [&[1000, 1002, 1003], &[1005, 1006]];

pub const DEFAULTS: [u16; 3] = [AUTOWRAP, VISIBLE_CURSOR, ALTERNATE_SCROLL];

/// The modes that only viewers act on.
const INPUT_MODES: [(u16, ModeFlags); 9] = [
    (APPLICATION_CURSOR, ModeFlags::APPLICATION_CURSOR),
    (1000, ModeFlags::MOUSE_CLICKS),
    (1002, ModeFlags::MOUSE_DRAGS),
    (1003, ModeFlags::MOUSE_MOTION),
    (1004, ModeFlags::FOCUS_EVENTS),
    (1005, ModeFlags::UTF8_MOUSE),
    (1006, ModeFlags::SGR_MOUSE),
    (ALTERNATE_SCROLL, ModeFlags::ALTERNATE_SCROLL),
    (BRACKETED_PASTE, ModeFlags::BRACKETED_PASTE),
];

fn is_stored(mode: u16) -> bool {
    [ORIGIN, AUTOWRAP, BLINKING_CURSOR, VISIBLE_CURSOR].contains(&mode)
        || INPUT_MODES.iter().any(|&(number, _)| number == mode)
}

pub(super) fn tell_autowrap(term: &mut Term<VoidListener>, on: bool) {
    if on {
        term.set_private_mode(NamedPrivateMode::LineWrap.into());
    } else {
        term.unset_private_mode(NamedPrivateMode::LineWrap.into());
    }
}

impl Emulator {
    pub fn has_mode(&self, mode: u16) -> bool {
        self.state.modes.contains(&mode)
    }

    /// Nothing for a mode that this terminal does not have.
    pub(super) fn mode_state(&self, mode: u16) -> Option<bool> {
        match mode {
            SYNCHRONIZED_OUTPUT => Some(self.state.synchronized_since.is_some()),
            _ if ALTERNATE_SCREENS.contains(&mode) => Some(self.hidden.is_some()),
            _ => is_stored(mode).then(|| self.has_mode(mode)),
        }
    }

    pub(super) fn switch_mode(&mut self, mode: u16, on: bool) {
        if is_stored(mode) {
            let rivals = EXCLUSIVE.iter().find(|group| on && group.contains(&mode));
            self.state.modes.retain(|other| {
                *other != mode && !rivals.is_some_and(|rivals| rivals.contains(other))
            });
            self.state.modes.extend(on.then_some(mode));
        }
        match mode {
            ORIGIN => self.goto(0, 0),
            AUTOWRAP => {
                self.autowrap = on;
                tell_autowrap(&mut self.term, on);
            }
            SYNCHRONIZED_OUTPUT => self.state.synchronized_since = on.then_some(self.sequence),
            SAVED_CURSOR if on => self.save_cursor_position(),
            SAVED_CURSOR => self.restore_cursor_position(),
            ALTERNATE_SCREEN_WITH_CURSOR if on != self.hidden.is_some() => {
                if on {
                    self.save_cursor_position();
                }
                self.show_alternate_screen(on);
                if !on {
                    self.restore_cursor_position();
                }
            }
            _ if ALTERNATE_SCREENS.contains(&mode) => self.show_alternate_screen(on),
            _ => {}
        }
    }

    /// DECSTR, which terminfo's `init` and `reset` strings send.
    pub(super) fn soft_reset(&mut self) {
        let point = self.grid().cursor.point;
        for (mode, on) in
            [(APPLICATION_CURSOR, false), (ORIGIN, false), (AUTOWRAP, true), (VISIBLE_CURSOR, true)]
        {
            self.switch_mode(mode, on);
        }
        self.unset_mode(NamedMode::Insert.into());
        self.set_scrolling_region(1, None);
        self.state.application_keypad = false;
        self.text("\x0f");
        let grid = self.term.grid_mut();
        (grid.cursor, grid.saved_cursor) = Default::default();
        grid.cursor.point = point;
    }

    pub fn input_modes(&self) -> Modes {
        let set = INPUT_MODES.iter().filter(|(mode, _)| self.has_mode(*mode));
        let mut flags: ModeFlags = set.map(|(_, flag)| *flag).collect();
        flags.set(ModeFlags::ALTERNATE_SCREEN, self.hidden.is_some());
        flags.set(ModeFlags::APPLICATION_KEYPAD, self.state.application_keypad);
        Modes {
            flags,
            kitty_keyboard: self.state.kitty_keyboard.last().copied().unwrap_or(0),
            modify_other_keys: self.state.modify_other_keys,
        }
    }
}
