//! Seeded output that works every part of the terminal.

use fastrand::Rng;
use lumbridge_screen::Size;

#[derive(Clone, Debug)]
pub enum Step {
    Output(Vec<u8>),
    Resize(Size),
    StartOver,
}

pub fn size(rng: &mut Rng) -> Size {
    if rng.bool() {
        Size::nearest(rng.u32(2..9), rng.u32(1..5))
    } else {
        Size::nearest(rng.u32(9..60), rng.u32(3..16))
    }
}

fn pick<'a>(rng: &mut Rng, words: &'a str) -> &'a str {
    rng.choice(words.split('|').collect::<Vec<_>>()).unwrap()
}

fn sgr(rng: &mut Rng) -> String {
    let parameters = "|0|0|0|1|2|3|4|4:3|7|8|9|22|24|31|42|49|49|95|38;5;1|48;2;9;8;7|58;5;3|59|00|27|39|104\
        |38;5;256|38;2;1;2|48;5|38:5:9|1;38;2;0;128;255;4|01;31|;1|99999|38;7;1|7;21;0;2";
    let count = if rng.u8(0..9) == 0 { rng.usize(2..24) } else { 1 };
    format!("\x1b[{}m", (0..count).map(|_| pick(rng, parameters)).collect::<Vec<_>>().join(";"))
}

fn log_lines(rng: &mut Rng) -> String {
    let colored = rng.bool();
    let mut text = String::new();
    for _ in 0..rng.usize(1..60) {
        for _ in 0..rng.usize(0..6) {
            text += pick(rng, "a|word |  |0123456789|~");
            if colored && rng.u8(0..5) == 0 {
                text += &sgr(rng);
            }
        }
        text += if colored && rng.u8(0..9) > 0 { "\x1b[m\r\n" } else { "\r\n" };
    }
    text
}

/// What fast-forward can skip, in every shape, with now and then something that it cannot.
fn flood(rng: &mut Rng) -> Vec<u8> {
    let (line_ends, oddities) = (rng.u8(0..8), rng.u8(0..3));
    let mut bytes = Vec::new();
    for _ in 0..rng.usize(1..400) {
        let text = match rng.u8(0..100) {
            roll if roll < oddities => {
                let marks = "\u{301}".repeat(rng.usize(14..19));
                let odd = pick(rng, "\r|\n|\x08|\x1b[1K|\x1b[2K|\u{202e}|\u{85}|\x7f|\r\n\u{301}");
                bytes.extend(if rng.bool() { odd.as_bytes() } else { marks.as_bytes() });
                continue;
            }
            roll if roll < 3 + 4 * line_ends => pick(rng, "\r\n|\r\n|\r\n|\r\r\n").into(),
            ..45 => pick(rng, "a|word |  | |0123456789|~").into(),
            45..65 => {
                pick(rng, "日|本語|é|e\u{301}|👩\u{200d}💻|─|\u{17d8}|\t|\t|\t\u{301}").into()
            }
            65..70 => pick(rng, "\x1b[K|\x1b[0K").into(),
            70..85 => sgr(rng),
            _ => "x".repeat(rng.usize(1..70)),
        };
        bytes.extend(text.bytes());
    }
    bytes
}

/// Floods that begin in every state.
pub fn floods(rng: &mut Rng) -> Vec<Step> {
    let mut steps = if rng.u8(0..4) == 0 { generate(rng) } else { Vec::new() };
    for _ in 0..rng.usize(1..5) {
        let mut bytes: Vec<u8> = (0..rng.usize(0..4)).flat_map(|_| piece(rng)).collect();
        bytes.extend(flood(rng));
        let rest = bytes.split_off(rng.usize(..=bytes.len()));
        steps.extend([Step::Output(bytes), Step::Output(rest)]);
    }
    steps
}

fn piece(rng: &mut Rng) -> Vec<u8> {
    let number = |rng: &mut Rng| pick(rng, "|0|1|2|3|5|9|17|70|65535").to_owned();
    let text = match rng.u8(0..20) {
        0..=3 => {
            pick(rng, "hello |x|lqqk|日本語|é|e\u{301}|👩\u{200d}💻|⚠\u{fe0f}|wide 字 mix").into()
        }
        4 | 5 => pick(rng, "\r\n|\r\n|\n|\r|\t|\x08|\x07|\x0e|\x0f|\x0f|\x18").into(),
        6 | 7 => sgr(rng),
        8..=10 => format!(
            "\x1b[{}{}",
            number(rng),
            pick(rng, "@|A|B|C|D|E|F|G|I|J|K|L|M|P|S|T|X|Z|b|d|g")
        ),
        11 => format!("\x1b[{};{}{}", number(rng), number(rng), pick(rng, "H|H|r")),
        12 => {
            let mode = pick(
                rng,
                "1|3|6|7|12|25|47|1000|1002|1003|1004|1005|1006|1007|1048|1049|1049|2004|2026",
            );
            format!("\x1b[?{mode}{}", pick(rng, "h|l|$p"))
        }
        13 => format!(
            "\x1b{}",
            pick(rng, "7|8|D|E|H|M|=|>|(0|(B|(B|)0|#8|c|[!p|[4h|[4l|[20h|[20l|[r|[?7h")
        ),
        14 => format!(
            "\x1b[{}",
            pick(rng, ">5u|<u|=3;2u|?u|>4;2m|?4m|3 q|0 q|22t|23t|18t|6n|c|>q|?5W")
        ),
        15 => {
            let body = "0;títle|2;other|7;file://h/a%20b|8;;http://x|8;;|133;A|4;1;#102030|104|11;?|10;#abcdef|9;hi|52;c;aGk=|7501;state=idle";
            format!("\x1b]{}{}", pick(rng, body), pick(rng, "\x07|\x1b\\"))
        }
        16 => pick(rng, "\x1bP+q544e\x1b\\|\x1b_Gi=1\x1b\\|\x1b[1\n;2H|\x1b[|\x1b]0;|\x1b").into(),
        17 => return (0..rng.usize(1..8)).map(|_| rng.u8(..)).collect(),
        _ => log_lines(rng),
    };
    text.into_bytes()
}

pub fn generate(rng: &mut Rng) -> Vec<Step> {
    let step = |rng: &mut Rng| match rng.u8(0..12) {
        0 | 1 => Step::Resize(size(rng)),
        2 if rng.bool() => Step::StartOver,
        _ => Step::Output((0..rng.usize(1..25)).flat_map(|_| piece(rng)).collect()),
    };
    (0..rng.usize(1..10)).map(|_| step(rng)).collect()
}
