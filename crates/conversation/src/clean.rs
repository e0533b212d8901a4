//! Bounds an agent's text, and keeps it from acting as anything but text.

use lumbridge_core::text::{is_unsafe, one_line};

const SUMMARY_CHARS: usize = 120;

/// Keeps newlines and tabs. A carriage return ends a line, alone or before a newline.
pub fn lines(text: &str) -> String {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    text.chars().filter(|&c| matches!(c, '\n' | '\t') || !is_unsafe(c)).collect()
}

/// As `lines`, and says how much was cut.
pub fn block(text: &str, max_bytes: usize) -> String {
    let end = text.floor_char_boundary(max_bytes);
    let kept = lines(&text[..end]);
    if end == text.len() { kept } else { format!("{kept}\n[{} more bytes]", text.len() - end) }
}

/// The start of the text, on one line.
pub fn summary(text: &str) -> String {
    let text = text.trim_start();
    let start = one_line(&text[..text.floor_char_boundary(SUMMARY_CHARS * 8)]);
    let words = start.split_whitespace().collect::<Vec<_>>().join(" ");
    match words.char_indices().nth(SUMMARY_CHARS) {
        Some((end, _)) => format!("{}…", &words[..end]),
        None => words,
    }
}
