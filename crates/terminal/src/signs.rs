//! Each status and title in raw output, in order. A screen shows only the last.

use lumbridge_core::text::one_line;

use crate::scanner::{Scanner, Token};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sign {
    /// The body of an OSC 7501.
    Status(String),
    Title(String),
}

#[derive(Debug, Default)]
pub struct Signs {
    scanner: Scanner,
    unfinished: u64,
}

impl Signs {
    pub fn push(&mut self, mut bytes: &[u8], out: &mut Vec<Sign>) {
        while !bytes.is_empty() {
            let (used, token) = self.scanner.next(bytes);
            if let Some(Token::Command(body, _)) = token {
                match String::from_utf8_lossy(body).split_once(';') {
                    Some(("7501", status)) => out.push(Sign::Status(one_line(status))),
                    Some(("0" | "2", title)) => out.push(Sign::Title(one_line(title))),
                    _ => {}
                }
            }
            self.unfinished =
                if self.scanner.is_between_tokens() { 0 } else { self.unfinished + used as u64 };
            bytes = &bytes[used..];
        }
    }

    /// How far back a new reader must begin, to have the whole of what is half read.
    pub fn unfinished(&self) -> u64 {
        self.unfinished
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_can_be_replaced_at_any_byte() {
        let bytes = b"a\x1b]7501;state=working\x1b\\\x1b[1mb\x1b]0;t\x07\x1b]7501;state=done\x1b\\";
        let status = |state| Sign::Status(format!("state={state}"));
        for cut in 0..bytes.len() {
            let (mut first, mut out) = (Signs::default(), Vec::new());
            first.push(&bytes[..cut], &mut out);
            Signs::default().push(&bytes[cut - first.unfinished() as usize..], &mut out);
            out.dedup();
            assert_eq!(out, [status("working"), Sign::Title("t".into()), status("done")], "{cut}");
        }
    }
}
