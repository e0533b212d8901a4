//! What the sessions print. All of it comes from fixed seeds or from a recording.

use std::io::Write;

use tempfile::NamedTempFile;

pub const FLOOD_BYTES: usize = 50_000_000;

const WORDS: [&str; 12] = [
    "request",
    "handled",
    "cache",
    "miss",
    "worker",
    "retrying",
    "connection",
    "closed",
    "src/auth.rs",
    "compiling",
    "user",
    "timeout",
];

/// Plain and coloured lines have the same text.
pub fn logs(colored: bool) -> impl Iterator<Item = String> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..).map(move |time: u64| {
        let (level, color) =
            rng.choice([("INFO", 32), ("INFO", 32), ("WARN", 33), ("DEBUG", 34)]).unwrap();
        let level = if colored { format!("\x1b[{color}m{level}\x1b[0m") } else { level.to_owned() };
        let words: Vec<_> = (0..rng.usize(2..9)).map(|_| rng.choice(WORDS).unwrap()).collect();
        let (id, took) = (rng.u32(..), rng.u16(..));
        format!("12:00:{time:09} {level} {} id={id:08x} took={took}us\n", words.join(" "))
    })
}

pub fn log_lines(colored: bool) -> String {
    fill(FLOOD_BYTES, logs(colored))
}

/// Lines in which every word has a colour of its own: indexed, direct, or with a background.
pub fn dense_color() -> impl Iterator<Item = String> {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut word = move || {
        let (word, [a, b, c]) = (rng.choice(WORDS).unwrap(), [(); 3].map(|()| rng.u8(..)));
        match rng.u8(..3) {
            0 => format!("\x1b[38;5;{a}m{word} "),
            1 => format!("\x1b[38;2;{a};{b};{c}m{word} "),
            _ => format!("\x1b[1;3{};4{}m{word}\x1b[0m ", a % 8, b % 8),
        }
    };
    std::iter::repeat_with(move || (0..10).map(|_| word()).collect::<String>() + "\x1b[0m\n")
}

/// Lines of ideographs, kana and Hangul, each two cells wide.
pub fn cjk() -> impl Iterator<Item = String> {
    const SCRIPTS: [std::ops::Range<char>; 3] = ['一'..'龥', 'ぁ'..'ん', '가'..'힣'];
    let mut rng = fastrand::Rng::with_seed(3);
    std::iter::repeat_with(move || {
        let script = &SCRIPTS[rng.usize(..SCRIPTS.len())];
        (0..rng.usize(10..55)).map(|_| rng.char(script.clone())).chain(['。', '\n']).collect()
    })
}

/// The redraws of a recorded turn of Claude Code, again and again. Its start is left out, since the
/// answers to its queries would be typed into the script.
pub fn agent_redraws() -> impl Iterator<Item = String> {
    const BEGIN: &str = "\x1b[?2026h";
    let frames = include_str!("../recordings/agent.raw").split(BEGIN).skip(1);
    frames.map(|frame| format!("{BEGIN}{frame}")).cycle()
}

/// Whole pieces, until there are this many bytes.
pub fn fill(bytes: usize, mut pieces: impl Iterator<Item = String>) -> String {
    let mut text = String::new();
    while text.len() < bytes {
        text += &pieces.next().unwrap();
    }
    text
}

pub fn file(text: &str) -> NamedTempFile {
    let mut file = NamedTempFile::with_prefix_in("bench-", crate::subjects::SCRATCH).unwrap();
    file.write_all(text.as_bytes()).unwrap();
    // Or the system would write it out in the middle of a run.
    file.as_file().sync_all().unwrap();
    file
}

pub fn file_of_lines(lines: usize, pieces: impl Iterator<Item = String>) -> NamedTempFile {
    file(&pieces.take(lines).collect::<String>())
}
