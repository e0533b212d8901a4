//! Turns pasted text into input that cannot break out of its paste.

use crate::{ModeFlags, Modes};

pub const BEGIN: &[u8] = b"\x1b[200~";
pub const END: &[u8] = b"\x1b[201~";

/// A whole paste.
pub fn encode(text: &str, modes: Modes) -> Vec<u8> {
    encode_piece(text, modes, true, true)
}

/// Part of a paste that is too large to send at once.
pub fn encode_piece(text: &str, modes: Modes, first: bool, last: bool) -> Vec<u8> {
    let text = text.replace(|c: char| c.is_control() && !matches!(c, '\t' | '\n' | '\r'), "");
    if !modes.flags.contains(ModeFlags::BRACKETED_PASTE) {
        // The program sees typing, and Enter sends a carriage return.
        return text.replace("\r\n", "\r").replace('\n', "\r").into_bytes();
    }
    [if first { BEGIN } else { b"" }, text.as_bytes(), if last { END } else { b"" }].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paste_cannot_close_its_own_brackets() {
        let modes = Modes { flags: ModeFlags::BRACKETED_PASTE, ..Modes::default() };
        assert_eq!(encode("a\x1b[201~\x03\u{9b}\nb", modes), b"\x1b[200~a[201~\nb\x1b[201~");
    }

    #[test]
    fn without_brackets_line_ends_become_enter() {
        assert_eq!(encode("a\r\nb\n", Modes::default()), b"a\rb\r");
    }
}
