//! Checkpoints that are well-formed JSON, and that no output could have led to.

use lumbridge_screen::Size;
use serde_json::{Value, json};

use crate::{BadCheckpoint, Terminal};

#[test]
fn an_impossible_checkpoint_is_refused() {
    let scanner = |state: &str, pending: &[u8]| json!({ "state": state, "pending": pending });
    let cases = [
        ("/sequence", json!(u64::MAX)),
        ("/state/top_row", json!(u64::MAX)),
        ("/state/bells", json!(u64::MAX)),
        ("/state/scroll_region/end", json!(4)),
        ("/state/title", json!("\x1b[2J")),
        ("/state/title_stack", json!(["a\nb"])),
        ("/state/program_status", json!("\x07")),
        ("/state/folder", json!({ "host": "", "path": "/\x1b" })),
        ("/shown/rows/0", json!([{ "text": "\x1b" }])),
        ("/shown/rows/0", json!([{ "text": "a", "marks": "\r" }])),
        ("/shown/rows/0", json!([{ "text": "a", "link": "\x1b\\" }])),
        ("/shown/cursor/pen", json!({ "marks": "\u{301}" })),
        ("/shown/saved_cursor/pen", json!({ "flags": 1 << 17 })),
        ("/overflow", json!([[{ "text": "\n" }]])),
        ("/overflow", json!(vec![json!([]); 201])),
        ("/scanner", scanner("ground", b"\x1b")),
        ("/scanner", scanner("character", b"\x1b[2J")),
        ("/scanner", scanner("escape", b"")),
        // The parser would be left in mid-sequence, and other sessions share it.
        ("/scanner", scanner("csi", b"\x1b]0;")),
        ("/scanner", scanner("command", b"4;\x1b")),
        ("/scanner", scanner("device_control", &[b'q'; 5000])),
    ];
    let sound: Value =
        serde_json::from_slice(&Terminal::new(Size::nearest(6, 3)).checkpoint()).unwrap();
    assert!(Terminal::restore(sound.to_string().as_bytes()).is_ok());
    for (place, value) in cases {
        let mut checkpoint = sound.clone();
        *checkpoint.pointer_mut(place).unwrap() = value.clone();
        let refusal = Terminal::restore(checkpoint.to_string().as_bytes()).err();
        assert!(matches!(refusal, Some(BadCheckpoint::Impossible(_))), "{place}: {value}");
    }
}

#[test]
fn the_longest_unfinished_sequences_are_restored() {
    for (start, filler, length) in [
        ("\x1b", " ", 300),
        ("\x1b[", ";", 300),
        ("\x1b]", "é", 2048),
        ("\x1b]52;", "a", 256 * 1024 - 3),
        ("\x1bP", "q", 4096),
        ("\x1bP", "q", 4097),
    ] {
        let mut terminal = Terminal::new(Size::DEFAULT);
        terminal.feed(format!("{start}{}", filler.repeat(length)).as_bytes());
        assert!(Terminal::restore(&terminal.checkpoint()).is_ok(), "{start:?} and {length}");
    }
}
