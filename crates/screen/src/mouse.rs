//! The bytes that tell a program about the mouse and the focus, as xterm sends them.

use crate::keys::Modifiers;
use crate::{ModeFlags, Modes};

/// The values are the protocol's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Button {
    Left = 0,
    Middle = 1,
    Right = 2,
    WheelUp = 64,
    WheelDown = 65,
    WheelLeft = 66,
    WheelRight = 67,
    Back = 128,
    Forward = 129,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MouseAction {
    Press(Button),
    Release(Button),
    /// With the button that is held, if any.
    Move(Option<Button>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MouseEvent {
    pub action: MouseAction,
    /// From 0.
    pub column: usize,
    pub row: usize,
    pub modifiers: Modifiers,
}

const NO_BUTTON: usize = 3;
const MOTION: usize = 32;

/// Whether the program wants the mouse at all.
pub fn is_reported(modes: Modes) -> bool {
    modes
        .flags
        .intersects(ModeFlags::MOUSE_CLICKS | ModeFlags::MOUSE_DRAGS | ModeFlags::MOUSE_MOTION)
}

/// Empty when the program did not ask for this event, or its encoding cannot reach the cell.
pub fn encode(event: MouseEvent, modes: Modes) -> Vec<u8> {
    let flags = modes.flags;
    let sgr = flags.contains(ModeFlags::SGR_MOUSE);
    let drags = flags.intersects(ModeFlags::MOUSE_DRAGS | ModeFlags::MOUSE_MOTION);
    let button = match event.action {
        _ if !is_reported(modes) => return Vec::new(),
        MouseAction::Release(_) if !sgr => NO_BUTTON,
        MouseAction::Press(button) | MouseAction::Release(button) => button as usize,
        MouseAction::Move(Some(button)) if drags => button as usize + MOTION,
        MouseAction::Move(None) if flags.contains(ModeFlags::MOUSE_MOTION) => NO_BUTTON + MOTION,
        MouseAction::Move(_) => return Vec::new(),
    };
    let held = event.modifiers & (Modifiers::SHIFT | Modifiers::ALT | Modifiers::CTRL);
    let code = button + 4 * usize::from(held.bits());
    let (column, row) = (event.column + 1, event.row + 1);
    if sgr {
        let last = if matches!(event.action, MouseAction::Release(_)) { 'm' } else { 'M' };
        return format!("\x1b[<{code};{column};{row}{last}").into_bytes();
    }
    let values = [code, column, row].map(|value| value + 32).into_iter();
    let tail: Option<Vec<u8>> = if flags.contains(ModeFlags::UTF8_MOUSE) {
        let two_bytes = |value| char::from_u32(value as u32).filter(|_| value < 0x800);
        values.map(two_bytes).collect::<Option<String>>().map(String::into_bytes)
    } else {
        values.map(|value| u8::try_from(value).ok()).collect()
    };
    tail.map_or_else(Vec::new, |tail| [b"\x1b[M", &tail[..]].concat())
}

/// Empty unless the program asked to hear of the focus.
pub fn encode_focus(focused: bool, modes: Modes) -> &'static [u8] {
    match (modes.flags.contains(ModeFlags::FOCUS_EVENTS), focused) {
        (false, _) => b"",
        (true, true) => b"\x1b[I",
        (true, false) => b"\x1b[O",
    }
}

#[cfg(test)]
mod tests {
    use MouseAction::{Move, Press, Release};

    use super::*;

    fn sent(flags: ModeFlags, action: MouseAction, column: usize) -> Vec<u8> {
        let event = MouseEvent { action, column, row: 1, modifiers: Modifiers::empty() };
        encode(event, Modes { flags, ..Modes::default() })
    }

    #[test]
    fn each_mode_reports_more_than_the_one_before() {
        let actions = [Press(Button::Left), Move(Some(Button::Left)), Move(None)];
        for (flags, expected) in [
            (ModeFlags::empty(), [false, false, false]),
            (ModeFlags::MOUSE_CLICKS, [true, false, false]),
            (ModeFlags::MOUSE_DRAGS, [true, true, false]),
            (ModeFlags::MOUSE_MOTION, [true, true, true]),
        ] {
            assert_eq!(actions.map(|action| !sent(flags, action, 0).is_empty()), expected);
        }
    }

    #[test]
    fn sgr_names_the_released_button_and_the_modifiers() {
        let flags = ModeFlags::MOUSE_MOTION | ModeFlags::SGR_MOUSE;
        assert_eq!(sent(flags, Release(Button::Right), 499), b"\x1b[<2;500;2m");
        assert_eq!(sent(flags, Move(None), 0), b"\x1b[<35;1;2M");
        let modifiers = Modifiers::CTRL | Modifiers::ALT;
        let event = MouseEvent { action: Press(Button::WheelUp), column: 0, row: 0, modifiers };
        assert_eq!(encode(event, Modes { flags, ..Modes::default() }), b"\x1b[<88;1;1M");
    }

    #[test]
    fn a_column_beyond_one_byte_needs_utf8() {
        let clicks = ModeFlags::MOUSE_CLICKS;
        assert_eq!(sent(clicks, Release(Button::Left), 222), b"\x1b[M#\xff\"");
        assert_eq!(sent(clicks, Press(Button::Left), 223), b"");
        let utf8 = sent(clicks | ModeFlags::UTF8_MOUSE, Press(Button::Left), 223);
        assert_eq!(utf8, "\x1b[M \u{100}\"".as_bytes());
    }
}
