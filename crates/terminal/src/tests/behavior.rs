//! What particular sequences do.

use lumbridge_screen::{Attributes, Color, ModeFlags, Rgb, Row, Size};

use super::FAULT;
use crate::{Event, Terminal};

fn played(size: &str, output: &str) -> Terminal {
    let mut terminal = Terminal::new(size.parse().unwrap());
    terminal.capture_history();
    terminal.feed(output.as_bytes());
    terminal
}

fn shown(terminal: &mut Terminal) -> String {
    terminal.screen().text().trim_end_matches('\n').replace('\n', "|")
}

fn history(terminal: &mut Terminal) -> String {
    [terminal.take_history(), terminal.overflow_rows()]
        .concat()
        .iter()
        .map(Row::text)
        .collect::<Vec<_>>()
        .join("|")
}

fn replies(terminal: &mut Terminal) -> String {
    let text = |event| match event {
        Event::Reply(reply) => reply.text.replace('\x1b', "^"),
        _ => String::new(),
    };
    terminal.take_events().into_iter().map(text).collect()
}

#[test]
fn sequences_edit_the_screen_as_in_xterm() {
    for (output, expected) in [
        ("a\tb\x1b[Zc", "a       c"),
        ("\x1b[3g\x1b[3C\x1bH\ra\tb", "a  b"),
        ("x\x1b[3b", "xxxx"),
        ("\x1b(0lqk\x1b(Bq", "┌─┐q"),
        ("abc\r\x1b[4hX", "Xabc"),
        ("abcdef\x1b[3G\x1b[99P", "ab"),
        ("aa\r\nbb\x1b[1G\x1b[1J", "| b"),
        ("\x1b[?7l0123456789abc", "012345678c"),
        ("012345678日", "012345678|日"),
        ("日本\x1b[2Gx", " x本"),
        ("1\r\n2\r\n3\r\n4\x1b[2;3r\x1b[3;1H\nx", "1|3|x|4"),
        ("\x1b[2;3r\x1b[?6h\x1b[2Ga\x1b[9Bb", "| a|  b"),
        ("main\x1b[?1049h\x1b[Halt\x1b[?1049l!", "main!"),
        ("main\x1b[?47halt\x1b[?47l", "main"),
        ("a\x1b_Gi=31;AAAA\x1b\\\x1bPzz\x1b\\b", "ab"),
    ] {
        assert_eq!(shown(&mut played("10x4", output)), expected, "{output:?}");
    }
}

#[test]
fn styles_links_and_marks_reach_the_rows() {
    let output = "\x1b]133;A\x07\x1b[1;4:3;38;2;1;2;3;58;5;9m\x1b]8;id=1;http://a;b\x07e\u{301}";
    let screen = played("10x2", output).screen();
    let span = &screen.rows[0].spans[0];
    assert!(screen.rows[0].prompt && span.cluster);
    assert_eq!(span.style.attributes, Attributes::BOLD | Attributes::CURLY_UNDERLINE);
    assert_eq!(span.style.foreground, Color::Rgb(Rgb(1, 2, 3)));
    assert_eq!(span.style.underline_color, Color::Indexed(9));
    assert_eq!(span.style.link.as_deref(), Some("http://a;b"));
}

#[test]
fn only_the_primary_screens_top_feeds_history() {
    assert_eq!(history(&mut played("10x2", "1\r\n2\r\n3\r\n4")), "1|2");
    assert_eq!(history(&mut played("10x3", "\x1b[1;2r1\r\n2\r\n3")), "1");
    assert_eq!(history(&mut played("10x3", "\x1b[2;3r1\r\n2\r\n3\r\n4")), "");
    assert_eq!(history(&mut played("10x2", "\x1b[?1049h1\r\n2\r\n3\x1b[2J")), "");
    assert_eq!(history(&mut played("10x4", "1\r\n2\x1b[H\x1b[2J\x1b[3J3\x1bc")), "1|2|3");
}

#[test]
fn narrowing_and_widening_brings_a_line_back() {
    let mut terminal = played("20x5", "0123456789日本語\r\n$ ");
    terminal.resize(Size::nearest(11, 5));
    assert_eq!(shown(&mut terminal), "0123456789|日本語|$");
    terminal.resize(Size::nearest(20, 5));
    terminal.feed(b"x");
    assert_eq!(shown(&mut terminal), "0123456789日本語|$ x");
    terminal.resize(Size::nearest(10, 2));
    assert_eq!(
        (history(&mut terminal), shown(&mut terminal)),
        ("0123456789".into(), "日本語|$ x".into())
    );
}

#[test]
fn rows_that_a_resize_pushed_off_come_back_until_a_clear() {
    let mut terminal = played("10x5", "1\r\n2 is long\r\n3\r\n4");
    terminal.resize(Size::nearest(5, 2));
    terminal.feed(b"\r\n5");
    assert_eq!((history(&mut terminal), terminal.screen().top_row), ("1|2 is |long|3".into(), 4));
    terminal.resize(Size::nearest(10, 4));
    assert_eq!(
        (history(&mut terminal), shown(&mut terminal)),
        ("1".into(), "2 is long|3|4|5".into())
    );
    terminal.feed(b"\x1b[H\x1b[2J$");
    terminal.resize(Size::nearest(10, 9));
    assert_eq!(
        (history(&mut terminal), shown(&mut terminal)),
        ("1|2 is long|3|4|5".into(), "$".into())
    );
}

#[test]
fn the_hidden_screen_reflows_under_a_pager() {
    let mut terminal = played("10x4", "0123456789ab\r\n$ \x1b[?1049hpager");
    terminal.resize(Size::nearest(20, 4));
    terminal.feed(b"\x1b[?1049lx");
    assert_eq!(shown(&mut terminal), "0123456789ab|$ x");
}

#[test]
fn queries_are_answered_in_order() {
    let mut terminal =
        played("10x4", "ab\x1b[6n\x1b[c\x1b[=1u\x1b[?u\x1b[?2026$p\x1b[?9999$p\x1b[18t");
    assert_eq!(replies(&mut terminal), "^[1;3R^[?62;22c^[?1u^[?2026;2$y^[?9999;0$y^[8;4;10t");
    terminal.set_default_colors((Rgb(0, 0, 0), Rgb(0xff, 0xfe, 0x01)));
    terminal.feed(b"\x1b]11;?\x1b\\\x1b]7501;?\x1b\\\x1b[21t\x1b]52;c;?\x07");
    assert_eq!(replies(&mut terminal), "^]11;rgb:ffff/fefe/0101^\\^]7501;?^\\");
    terminal.feed(b"\x1b[>q");
    assert!(replies(&mut terminal).starts_with("^P>|Lumbridge "));
}

#[test]
fn commands_set_the_title_folder_and_status() {
    let output = "\x1b]2;a\u{202e};b\x07\x1b]7;file://box/a%20b\x07\x1b]7501;state=idle\x07\
                  \x1b]9;4;1;50\x07\x1b]9;done\x07\x1b]777;notify;a;b\x07\x1b]52;c;aGk=\x07";
    let mut terminal = played("10x2", output);
    assert_eq!(terminal.title(), "a;b");
    assert_eq!(terminal.folder().unwrap().path, "/a b");
    assert_eq!(terminal.program_status(), Some("state=idle"));
    assert_eq!(terminal.bells(), 2);
    assert_eq!(terminal.take_events(), [Event::Clipboard("hi".into())]);
}

#[test]
fn input_modes_are_tracked_and_a_restart_clears_them() {
    let mut terminal =
        played("10x3", "old\x1b[?1049h\x1b[?1000;1003;1006;2004;1004h\x1b[>5u\x1b[?2026h");
    let modes = terminal.modes();
    assert!(modes.flags.contains(ModeFlags::MOUSE_MOTION | ModeFlags::BRACKETED_PASTE));
    assert!(!modes.flags.contains(ModeFlags::MOUSE_CLICKS));
    assert_eq!(
        (modes.kitty_keyboard, terminal.synchronized_since()),
        (5, Some(terminal.sequence()))
    );
    terminal.feed(b"\x1b]0;torn");
    terminal.start_over();
    terminal.feed(b"new");
    assert_eq!(terminal.modes(), Terminal::new(Size::DEFAULT).modes());
    assert_eq!(shown(&mut terminal), "old|new");
}

#[test]
fn endless_input_leaves_the_state_small() {
    let endless = [
        format!("\x1b]0;{}", "x".repeat(1 << 20)),
        format!("\x1b]52;c;{}", "x".repeat(1 << 20)),
        format!("\x1bP{}", "x".repeat(1 << 20)),
        format!("\x1b[{}", "1;".repeat(1 << 16)),
        format!("a{}", "\u{301}".repeat(1 << 16)),
        "\x1b[>1u".repeat(5000),
        "\x1b]0;title\x07\x1b[22t".repeat(5000),
    ];
    for output in endless {
        let mut terminal = played("10x2", &output);
        assert!(terminal.checkpoint().len() < 3000, "{:?}", &output[..9]);
        terminal.feed(b"\x1b\\\rok");
        assert_eq!((shown(&mut terminal), terminal.take_events()), ("ok".into(), vec![]));
    }
}

#[test]
fn a_panic_costs_the_cells_and_nothing_else() {
    let output = format!("\x1b[?2004h\x1b]0;kept\x07lost{FAULT}\r\nafter");
    let mut terminal = played("10x3", &output);
    assert_eq!(terminal.take_events(), [Event::Panicked]);
    assert_eq!(shown(&mut terminal), "after");
    assert_eq!((terminal.title(), terminal.sequence()), ("kept", output.len() as u64));
    assert!(terminal.modes().flags.contains(ModeFlags::BRACKETED_PASTE));
}

#[test]
fn a_long_target_makes_no_link() {
    for (length, is_link) in [(2048, true), (2049, false)] {
        let screen = played("10x2", &format!("\x1b]8;;{}\x07a", "x".repeat(length))).screen();
        assert_eq!(screen.rows[0].spans[0].style.link.is_some(), is_link);
    }
}
