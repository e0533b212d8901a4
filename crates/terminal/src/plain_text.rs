//! The words in raw output, for matching text that may never stay on a screen.

use crate::scanner::{Scanner, Token};

/// Removes escape sequences from a stream. Those that move the cursor leave a space or a line end.
#[derive(Debug, Default)]
pub struct PlainText {
    scanner: Scanner,
    /// A carriage return with no line feed yet: what follows is a line drawn over the last.
    returned: bool,
}

impl PlainText {
    pub fn push(&mut self, mut bytes: &[u8], out: &mut String) {
        while !bytes.is_empty() {
            let (used, token) = self.scanner.next(bytes);
            match token {
                Some(Token::Text(text)) => {
                    for character in text.chars() {
                        match character {
                            '\r' => self.returned = true,
                            '\n' => {
                                self.returned = false;
                                out.push('\n');
                            }
                            _ if character.is_control() && character != '\t' => {}
                            _ => {
                                if std::mem::take(&mut self.returned) && !out.ends_with('\n') {
                                    out.push('\n');
                                }
                                out.push(character);
                            }
                        }
                    }
                }
                Some(Token::Sequence([_, b'[', .., b'C' | b'G'])) if !self.returned => {
                    out.push(' ')
                }
                Some(Token::Sequence([_, b'[', .., b'A' | b'B' | b'E' | b'F' | b'H' | b'd'])) => {
                    self.returned = true;
                }
                _ => {}
            }
            bytes = &bytes[used..];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn styles_vanish_and_movements_separate() {
        let (mut plain, mut out) = (PlainText::default(), String::new());
        for byte in "a\x1b[31mé\x1b]0;title\x07\x1b[Cb\r\n10%\r20%\x1b[5;1Hc".bytes() {
            plain.push(&[byte], &mut out);
        }
        assert_eq!(out, "aé b\n10%\n20%\nc");
    }
}
