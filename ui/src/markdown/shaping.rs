//! Sets one run of formatted text, and says where its parts landed.

use std::ops::Range;

use floem::kurbo::{Point, Rect};
use floem::peniko::Color;
use floem::text::{
    Attrs, AttrsList, FamilyOwned, LineHeightValue, Style, TextLayout, Weight, Wrap,
};
use pulldown_cmark::BlockQuoteKind;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::document::{Format, Inline, Token};
use crate::text;
use crate::theme::Theme;

/// Code's size as a part of the text's around it.
pub const CODE_SCALE: f32 = 0.9;
const TAB_COLUMNS: usize = 4;

pub struct Families {
    text: [FamilyOwned; 1],
    code: [FamilyOwned; 1],
    emoji: Option<[FamilyOwned; 1]>,
}

impl Families {
    pub fn new(theme: &Theme) -> Self {
        let named = |name: &str| [FamilyOwned::Name(name.to_owned())];
        let typography = &theme.typography;
        Self {
            text: named(text::family_or(typography.interface_family.as_deref(), text::SANS)),
            code: named(text::family_or(typography.terminal_family.as_deref(), text::MONO)),
            emoji: text::emoji_family().map(named),
        }
    }
}

/// How a block's plain text is set.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub size: f32,
    pub line_height: f32,
    pub color: Color,
    pub bold: bool,
    pub code: bool,
}

pub fn shape(
    inline: &Inline,
    setting: Setting,
    width: f64,
    families: &Families,
    theme: &Theme,
) -> TextLayout {
    let attrs = |format: &Format| {
        let code = format.code || setting.code;
        let color = match (&format.link, format.token) {
            (Some(_), _) => theme.colors.accent,
            (_, Some(token)) => token_color(token, theme),
            _ => format.alert.map_or(setting.color, |alert| alert_color(alert, theme)),
        };
        Attrs::new()
            .family(if code { &families.code } else { &families.text })
            .font_size((setting.size * if code { CODE_SCALE } else { 1.0 }).round())
            .line_height(LineHeightValue::Px(setting.line_height))
            .weight(if format.bold || setting.bold { Weight::BOLD } else { Weight::NORMAL })
            .style(if format.italic { Style::Italic } else { Style::Normal })
            .color(color)
    };
    // An empty line would take the shaper's own height.
    let text = if inline.text.is_empty() { " " } else { &inline.text };
    let upright = |at: usize| {
        let run = inline.runs.iter().find(|(range, _)| range.contains(&at));
        attrs(run.map_or(&Format::default(), |run| &run.1))
            .weight(Weight::NORMAL)
            .style(Style::Normal)
    };
    let mut list = AttrsList::new(attrs(&Format::default()));
    inline.runs.iter().for_each(|(range, format)| list.add_span(range.clone(), attrs(format)));
    // The wider space of the code's font leaves room for its background.
    for (range, _) in inline.runs.iter().filter(|(_, format)| format.code) {
        for at in spaces_around(text, range).into_iter().flatten() {
            list.add_span(at..at + 1, attrs(&Format { code: true, ..Format::default() }));
        }
    }
    // The bundled font sets a backtick as an accent on its neighbour.
    for (at, _) in text.match_indices('`') {
        list.add_span(at..at + 1, upright(at).family(&families.code));
    }
    if let Some(emoji) = families.emoji.as_ref().filter(|_| !text.is_ascii()) {
        for (at, grapheme) in text.grapheme_indices(true) {
            if text::is_emoji(grapheme, grapheme.width() > 1) {
                list.add_span(at..at + grapheme.len(), upright(at).family(emoji));
            }
        }
    }
    let mut layout = TextLayout::new();
    layout.set_wrap(Wrap::WordOrGlyph);
    layout.set_tab_width(TAB_COLUMNS);
    layout.set_size(width.max(1.0) as f32, f32::MAX);
    layout.set_text(text, list.clone());
    // Fallback fonts are tried only in the face asked for, and most have just one.
    let missing: Vec<_> = glyphs(&layout).filter(|glyph| glyph.missing).collect();
    if !missing.is_empty() {
        missing
            .into_iter()
            .for_each(|glyph| list.add_span(glyph.bytes.clone(), upright(glyph.bytes.start)));
        layout.set_text(text, list);
    }
    layout
}

/// Where there is a space just before some bytes, and just after them.
fn spaces_around(text: &str, bytes: &Range<usize>) -> [Option<usize>; 2] {
    [bytes.start.checked_sub(1), Some(bytes.end)]
        .map(|at| at.filter(|&at| text.as_bytes().get(at) == Some(&b' ')))
}

pub(super) fn alert_color(alert: BlockQuoteKind, theme: &Theme) -> Color {
    match alert {
        BlockQuoteKind::Note | BlockQuoteKind::Important => theme.colors.accent,
        BlockQuoteKind::Tip => theme.colors.success,
        BlockQuoteKind::Warning => theme.colors.warning,
        BlockQuoteKind::Caution => theme.colors.danger,
    }
}

pub fn token_color(token: Token, theme: &Theme) -> Color {
    let syntax = &theme.colors.syntax;
    match token {
        Token::Comment => syntax.comment,
        Token::Keyword => syntax.keyword,
        Token::String => syntax.string,
        Token::Constant => syntax.constant,
        Token::Function => syntax.function,
        Token::Type => syntax.type_name,
        Token::Inserted => syntax.inserted,
        Token::Deleted => syntax.deleted,
    }
}

struct Placed {
    bytes: Range<usize>,
    /// As high as its line.
    area: Rect,
    missing: bool,
}

fn glyphs(layout: &TextLayout) -> impl Iterator<Item = Placed> {
    layout.layout_runs().flat_map(|run| {
        let start = layout.lines_range()[run.line_i].start;
        run.glyphs.iter().map(move |glyph| Placed {
            bytes: start + glyph.start..start + glyph.end,
            area: Rect::from_origin_size(
                (f64::from(glyph.x), f64::from(run.line_top)),
                (f64::from(glyph.w), f64::from(run.line_height)),
            ),
            missing: glyph.glyph_id == 0,
        })
    })
}

/// The rectangles that hold some bytes of the text: more than one where it wraps or turns.
pub fn areas(layout: &TextLayout, bytes: &Range<usize>) -> Vec<Rect> {
    let mut areas: Vec<Rect> = Vec::new();
    for Placed { area, .. } in glyphs(layout).filter(|glyph| bytes.contains(&glyph.bytes.start)) {
        match areas.last_mut() {
            Some(last)
                if last.y0 == area.y0 && area.x0 <= last.x1 + 1.0 && last.x0 <= area.x1 + 1.0 =>
            {
                *last = last.union(area);
            }
            _ => areas.push(area),
        }
    }
    areas
}

/// The start of the character under a point.
pub fn byte_under(layout: &TextLayout, point: Point) -> Option<usize> {
    glyphs(layout).find(|glyph| glyph.area.contains(point)).map(|glyph| glyph.bytes.start)
}

/// The nearest place between characters.
pub fn byte_near(layout: &TextLayout, point: Point) -> usize {
    let cursor = layout.hit(point.x as f32, point.y as f32);
    cursor.map_or(0, |cursor| layout.lines_range()[cursor.line].start + cursor.index)
}
