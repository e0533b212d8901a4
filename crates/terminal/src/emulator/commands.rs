//! The sequences and operating system commands that the emulator's parser drops or leaves unbounded.

use alacritty_terminal::term::cell::Hyperlink;
use base64::Engine;
use lumbridge_core::text::one_line;

use super::Emulator;
use super::state::Folder;
use crate::Event;
use crate::parser::Parser;

const MAX_TITLE_CHARS: usize = 512;
const MAX_LINK_BYTES: usize = 2048;

/// The widest row. A few bytes could otherwise ask for 65,535 characters.
const MAX_REPEAT: usize = 1000;

impl Emulator {
    pub fn sequence(&mut self, bytes: &[u8], parser: &mut Parser) {
        match &bytes[1..] {
            b"[!p" => self.soft_reset(),
            b"[>q" | b"[>0q" => {
                self.reply(format_args!("\x1bP>|Lumbridge {}\x1b\\", lumbridge_core::VERSION));
            }
            b"[?6n" => self.report_cursor("?"),
            b"[16t" => self.report_pixels(6, 1, 1),
            [b'[', digits @ .., b'b'] if digits.iter().all(u8::is_ascii_digit) => {
                let count = digits.iter().fold(0, |count, digit| {
                    (count * 10 + usize::from(digit - b'0')).min(MAX_REPEAT)
                });
                if let Some(character) = self.state.last_character {
                    (0..count.max(1)).for_each(|_| self.print(character));
                }
            }
            _ => parser.advance(self, bytes),
        }
    }

    pub fn command(&mut self, body: &[u8], ended_by_bell: bool, parser: &mut Parser) {
        let text = String::from_utf8_lossy(body);
        let (number, argument) = text.split_once(';').unwrap_or((&text, ""));
        let terminator = if ended_by_bell { "\x07" } else { "\x1b\\" };
        match number {
            "0" | "2" => {
                self.state.title =
                    one_line(argument).trim().chars().take(MAX_TITLE_CHARS).collect();
            }
            "4" | "10" | "11" | "12" | "104" | "110" | "111" | "112" => {
                parser.advance(self, &[b"\x1b]", body, terminator.as_bytes()].concat());
            }
            "7" => self.state.folder = folder(argument),
            "8" => {
                let target = one_line(argument.split_once(';').map_or("", |(_, target)| target));
                let usable = (1..=MAX_LINK_BYTES).contains(&target.len());
                // With no id the emulator would make one up, and a replay would differ.
                self.pen().set_hyperlink(usable.then(|| Hyperlink::new(Some(""), target)));
            }
            // "9;4;…" and its like are progress reports, not notifications.
            "9" if argument.split(';').next().is_some_and(|code| code.parse::<u8>().is_ok()) => {}
            "9" => self.state.bells += 1,
            "777" if argument.starts_with("notify;") => self.state.bells += 1,
            "52" => self.events.extend(clipboard_text(argument).map(Event::Clipboard)),
            "133" => {
                self.state.prompt_pending |= argument.starts_with('A') && !argument.contains("k=s")
            }
            "7501" if argument == "?" => self.reply(format_args!("\x1b]7501;?{terminator}")),
            "7501" => self.state.program_status = Some(one_line(argument)),
            _ => {}
        }
    }
}

fn folder(url: &str) -> Option<Folder> {
    let rest = url.strip_prefix("file://")?;
    let (host, path) = rest.split_at(rest.find('/')?);
    let path = percent_encoding::percent_decode_str(path).decode_utf8().ok()?;
    (!path.contains(char::is_control)).then(|| Folder { host: one_line(host), path: path.into() })
}

/// A request to read the clipboard is not base 64, so it is never answered.
fn clipboard_text(argument: &str) -> Option<String> {
    let (_, encoded) = argument.split_once(';')?;
    let bytes = base64::engine::general_purpose::STANDARD.decode(encoded).ok()?;
    String::from_utf8(bytes).ok().filter(|text| !text.is_empty())
}
