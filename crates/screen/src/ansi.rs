//! Writes rows as escape sequences, for another terminal to show.

use std::fmt::Write;

use crate::{Attributes, Color, Row, Style};

const ATTRIBUTES: [(Attributes, &str); 11] = [
    (Attributes::BOLD, "1"),
    (Attributes::DIM, "2"),
    (Attributes::ITALIC, "3"),
    (Attributes::UNDERLINE, "4"),
    (Attributes::DOUBLE_UNDERLINE, "4:2"),
    (Attributes::CURLY_UNDERLINE, "4:3"),
    (Attributes::DOTTED_UNDERLINE, "4:4"),
    (Attributes::DASHED_UNDERLINE, "4:5"),
    (Attributes::INVERSE, "7"),
    (Attributes::HIDDEN, "8"),
    (Attributes::STRIKETHROUGH, "9"),
];

/// Writes what turns the pen from one style into another.
pub fn change_style(out: &mut String, from: &Style, to: &Style) {
    if from.link != to.link {
        let _ = write!(out, "\x1b]8;;{}\x1b\\", to.link.as_deref().unwrap_or_default());
    }
    let look = |style: &Style| {
        (style.foreground, style.background, style.underline_color, style.attributes)
    };
    if look(from) == look(to) {
        return;
    }
    // A frame of dense colour comes here for every cell, so nothing is allocated or formatted.
    out.push_str("\x1b[");
    if look(from) != look(&Style::default()) {
        out.push_str("0;");
    }
    for (_, code) in ATTRIBUTES.iter().filter(|(attribute, _)| to.attributes.contains(*attribute)) {
        out.extend([*code, ";"]);
    }
    for (color, base) in [(to.foreground, 30), (to.background, 40)] {
        match color {
            Color::Default => {}
            Color::Indexed(index @ 0..8) => push_numbers(out, &[base + index]),
            Color::Indexed(index @ 8..16) => push_numbers(out, &[base + 52 + index]),
            Color::Indexed(index) => push_numbers(out, &[base + 8, 5, index]),
            Color::Rgb(rgb) => push_numbers(out, &[base + 8, 2, rgb.0, rgb.1, rgb.2]),
        }
    }
    // With colons, a terminal that has no underline colour skips the whole parameter.
    let _ = match to.underline_color {
        Color::Default => Ok(()),
        Color::Indexed(index) => write!(out, "58:5:{index};"),
        Color::Rgb(rgb) => write!(out, "58:2::{}:{}:{};", rgb.0, rgb.1, rgb.2),
    };
    // One of the two looks is not the default, so there is a parameter, with a `;` after it.
    out.pop();
    out.push('m');
}

/// Writes each number with a `;` after it.
fn push_numbers(out: &mut String, numbers: &[u8]) {
    for &number in numbers {
        if number >= 100 {
            out.push(char::from(b'0' + number / 100));
        }
        if number >= 10 {
            out.push(char::from(b'0' + number / 10 % 10));
        }
        out.push(char::from(b'0' + number % 10));
        out.push(';');
    }
}

/// Writes a row with its styles, starting and ending with the default pen.
pub fn write_row(out: &mut String, row: &Row) {
    let plain = Style::default();
    let mut pen = &plain;
    for span in &row.spans {
        change_style(out, pen, &span.style);
        out.push_str(&span.text);
        pen = &span.style;
    }
    change_style(out, pen, &plain);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rgb;

    #[test]
    fn another_emulator_reads_the_styles_back() {
        let loud = Style {
            foreground: Color::Indexed(9),
            background: Color::Rgb(Rgb(1, 2, 3)),
            attributes: Attributes::BOLD,
            ..Style::default()
        };
        let mut row = Row::styled("a", &loud);
        row.push("b", false, false, &Style { foreground: Color::Indexed(200), ..Style::default() });
        let mut text = String::new();
        write_row(&mut text, &row);
        let mut parser = vt100::Parser::default();
        parser.process(format!("{text}c").as_bytes());
        let cell = |column| {
            let cell = parser.screen().cell(0, column).unwrap();
            (cell.fgcolor(), cell.bgcolor(), cell.bold())
        };
        use vt100::Color::{Default, Idx, Rgb as True};
        assert_eq!(cell(0), (Idx(9), True(1, 2, 3), true));
        assert_eq!(cell(1), (Idx(200), Default, false));
        assert_eq!(cell(2), (Default, Default, false));
    }
}
