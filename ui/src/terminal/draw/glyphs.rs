//! Shapes each cell's text alone, once for each colour, and fits it to its cells.
//!
//! A row shaped as a whole leaves the grid: fallback fonts have other widths, ligatures form, and
//! right-to-left text changes order.

use std::rc::Rc;

use floem::kurbo::Vec2;
use floem::peniko::Color;
use floem::text::{Attrs, AttrsList, FamilyOwned, Style, TextLayout, Weight, Wrap};
use lumbridge_core::text::is_unsafe;
use rustc_hash::FxHashMap;

use super::CellMetrics;
use super::sprites::{self, Patch};
use crate::text;
use crate::theme::Typography;

/// A true-colour gradient makes a glyph of every cell. Beyond this many, the cache starts again.
const MAX_GLYPHS: usize = 12_000;
/// How many glyphs are shaped between trims of the shaper's own cache.
const TRIM_EVERY: usize = 1000;
/// A cell may hold any number of combining marks; few can be seen.
const MAX_CLUSTER_CHARS: usize = 16;
/// How far a glyph may exceed its cells before it is shrunk.
const TOLERANCE: f64 = 1.08;

/// How a cell's text is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Look {
    pub color: Color,
    pub bold: bool,
    pub italic: bool,
    /// The cells that are its own.
    pub cells: u8,
    /// A blank cell follows, which a symbol that is too wide may use.
    pub room: bool,
}

impl Look {
    /// One number hashes several times faster than the fields, and this is done for each cell.
    fn key(self, character: char) -> u64 {
        let Color { r, g, b, .. } = self.color;
        let flags = u8::from(self.bold) | u8::from(self.italic) << 1 | u8::from(self.room) << 2;
        let look = u32::from_be_bytes([flags | self.cells << 3, r, g, b]);
        // The hash's low bits choose the bucket, and come from the key's low bits alone.
        let mixed = u32::from(character) ^ look ^ look >> 16;
        u64::from(look) << 32 | u64::from(mixed)
    }
}

pub struct Glyph {
    pub layout: TextLayout,
    /// From the corner of the cell, in logical pixels.
    pub offset: Vec2,
    /// Combining marks, each with its place from `offset`.
    pub marks: Vec<(Vec2, TextLayout)>,
}

/// One family at one size and scale. All terminals share it.
pub struct Typeface {
    typography: Typography,
    pub scale: f64,
    pub cell: CellMetrics,
    family: String,
    emoji_family: Option<&'static str>,
    /// The family's nearest face for regular, bold, italic and bold italic.
    faces: [(Weight, Style); 4],
    /// In logical pixels, and a whole number of device pixels.
    size: f64,
    characters: FxHashMap<u64, Rc<Glyph>>,
    clusters: FxHashMap<(String, Look), Rc<Glyph>>,
    sprites: FxHashMap<char, Option<Rc<[Patch]>>>,
}

impl Typeface {
    pub fn new(typography: &Typography, scale: f64) -> Self {
        let family = text::family_or(typography.terminal_family.as_deref(), text::MONO).to_owned();
        let pixels = (f64::from(typography.terminal_size) * scale).round().max(1.0);
        let regular = (Weight::NORMAL, Style::Normal);
        let sample = shape("M", &family, regular, pixels, Color::BLACK);
        let (advance, extent) = sample
            .layout_runs()
            .next()
            .map_or((1.0, (1.0, 0.0)), |run| (run.line_w, (run.max_ascent, run.max_descent)));
        let nearest = |weight, slanted: bool| {
            let styles = if slanted { &[Style::Italic, Style::Oblique][..] } else { &[] };
            let faces = styles.iter().chain([&Style::Normal]).map(|&style| (weight, style));
            faces
                .into_iter()
                .find(|face| text::has_face(&family, face.0, face.1))
                .unwrap_or(regular)
        };
        Self {
            typography: typography.clone(),
            scale,
            cell: CellMetrics::new(pixels as f32, advance, extent, typography.terminal_line_height),
            emoji_family: text::emoji_family(),
            faces: [
                regular,
                nearest(Weight::BOLD, false),
                nearest(Weight::NORMAL, true),
                nearest(Weight::BOLD, true),
            ],
            family,
            size: pixels / scale,
            characters: FxHashMap::default(),
            clusters: FxHashMap::default(),
            sprites: FxHashMap::default(),
        }
    }

    pub fn is_for(&self, typography: &Typography, scale: f64) -> bool {
        self.scale == scale && self.typography == *typography
    }

    /// The shape of a character that we draw ourselves, so that it meets its neighbours.
    pub(super) fn sprite(&mut self, character: char) -> Option<Rc<[Patch]>> {
        let cell = self.cell;
        let make = || sprites::sprite(character, cell).map(Rc::from);
        sprites::may_be_drawn(character)
            .then(|| self.sprites.entry(character).or_insert_with(make).clone())?
    }

    pub(super) fn glyph(&mut self, text: &str, look: Look) -> Rc<Glyph> {
        let mut characters = text.chars();
        let single = characters.next().filter(|_| characters.next().is_none());
        let cached = match single {
            Some(character) => self.characters.get(&look.key(character)),
            None => self.clusters.get(&(text.to_owned(), look)),
        };
        if let Some(glyph) = cached {
            return glyph.clone();
        }
        let count = self.characters.len() + self.clusters.len();
        if count >= MAX_GLYPHS {
            (self.characters, self.clusters) = Default::default();
        }
        if (count + 1).is_multiple_of(TRIM_EVERY) {
            text::trim_cache();
        }
        let glyph = Rc::new(self.fit(text, look));
        match single {
            Some(character) => self.characters.insert(look.key(character), glyph.clone()),
            None => self.clusters.insert((text.to_owned(), look), glyph.clone()),
        };
        glyph
    }

    fn fit(&self, text: &str, look: Look) -> Glyph {
        let characters = text.chars().filter(|&character| !is_unsafe(character));
        let text: String = characters.take(MAX_CLUSTER_CHARS).map(as_text_symbol).collect();
        let emoji = self.emoji_family.filter(|_| text::is_emoji(&text, look.cells > 1));
        let face = self.faces[usize::from(look.bold) + 2 * usize::from(look.italic)];
        // Fallback fonts are tried only in the face asked for, and most have just one.
        let choices = emoji.map(|family| (family, self.faces[0])).into_iter();
        let mut choices = choices.chain([(self.family.as_str(), face)]);
        let complete = |&(family, face): &(&str, _)| {
            let layout = shape(&text, family, face, self.size, look.color);
            layout.layout_runs().flat_map(|run| run.glyphs).all(|glyph| glyph.glyph_id != 0)
        };
        let (family, face) = choices.find(complete).unwrap_or((&self.family, self.faces[0]));

        let cell_width = f64::from(self.cell.width) / self.scale;
        let own = f64::from(look.cells) * cell_width;
        let available = own + if look.room { cell_width } else { 0.0 };
        let mut layout = shape(&text, family, face, self.size, look.color);
        if layout.size().width > available * TOLERANCE {
            let pixels = (self.size * self.scale * available / layout.size().width).floor();
            layout = shape(&text, family, face, pixels.max(1.0) / self.scale, look.color);
        }
        let (layout, marks) =
            split_marks(&text, layout, |part, size| shape(part, family, face, size, look.color));
        let spare = (own - layout.size().width).max(0.0);

        let x = (spare / 2.0 * self.scale).floor() / self.scale;
        let y = f64::from(self.cell.baseline) / self.scale - baseline(&layout);
        Glyph { layout, offset: Vec2::new(x, y), marks }
    }
}

fn shape(text: &str, family: &str, face: (Weight, Style), size: f64, color: Color) -> TextLayout {
    let families = [FamilyOwned::Name(family.to_owned())];
    let attrs = Attrs::new().family(&families).weight(face.0).style(face.1);
    let mut layout = TextLayout::new();
    layout.set_wrap(Wrap::None);
    layout.set_text(text, AttrsList::new(attrs.font_size(size as f32).color(color)));
    layout
}

fn baseline(layout: &TextLayout) -> f64 {
    layout.layout_runs().next().map_or(0.0, |run| f64::from(run.line_y))
}

/// Floem's renderers ignore where the shaper moves a mark to, so such marks are drawn separately.
fn split_marks(
    text: &str,
    whole: TextLayout,
    shape: impl Fn(&str, f64) -> TextLayout,
) -> (TextLayout, Vec<(Vec2, TextLayout)>) {
    let glyphs =
        whole.layout_runs().next().filter(|run| !run.rtl).map_or(&[][..], |run| run.glyphs);
    let pairs = glyphs
        .iter()
        .skip(1)
        .rev()
        .zip(text.char_indices().skip(1).collect::<Vec<_>>().into_iter().rev());
    let moved: Vec<_> = pairs
        .take_while(|(glyph, _)| glyph.w == 0.0 && (glyph.x_offset, glyph.y_offset) != (0.0, 0.0))
        .collect();
    let Some(&(first, (base_end, _))) = moved.last() else { return (whole, Vec::new()) };
    let size = f64::from(first.font_size);
    let base = shape(&text[..base_end], size);
    let marks = moved.into_iter().map(|(glyph, (at, mark))| {
        let layout = shape(&text[at..at + mark.len_utf8()], size);
        let x = f64::from(glyph.x) + f64::from(glyph.x_offset) * size;
        let y = baseline(&base) - baseline(&layout) - f64::from(glyph.y_offset) * size;
        (Vec2::new(x, y), layout)
    });
    let marks = marks.collect();
    (base, marks)
}

/// Agents mark their steps with these, which most systems have only as coloured buttons.
fn as_text_symbol(character: char) -> char {
    match character {
        '⏴' => '◂',
        '⏵' => '▸',
        '⏶' => '▴',
        '⏷' => '▾',
        '⏸' => '‖',
        '⏹' => '■',
        '⏺' => '●',
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: Look =
        Look { color: Color::WHITE, bold: false, italic: false, cells: 1, room: false };

    fn typeface(scale: f64) -> Typeface {
        text::load_fonts();
        Typeface::new(&Typography::default(), scale)
    }

    #[test]
    fn cells_are_whole_device_pixels_at_each_scale() {
        let cells = [1.0, 1.5, 2.0].map(|scale| typeface(scale).cell);
        assert_eq!(cells.map(|cell| (cell.width, cell.height)), [(8, 17), (12, 26), (16, 34)]);
    }

    #[test]
    fn a_wide_fallback_glyph_is_shrunk_unless_there_is_room() {
        let mut typeface = typeface(1.0);
        let width = |glyph: Rc<Glyph>| glyph.layout.size().width;
        assert!(width(typeface.glyph("⟹", PLAIN)) <= 8.0 * TOLERANCE);
        assert!(width(typeface.glyph("⟹", Look { room: true, ..PLAIN })) > 12.0);
    }

    #[test]
    fn a_combining_mark_is_drawn_over_its_letter() {
        let glyph = typeface(1.0).glyph("x\u{302}", PLAIN);
        assert_eq!(glyph.marks.len(), 1);
        assert!(glyph.marks[0].0.x.abs() < 1.0, "{:?}", glyph.marks[0].0);
    }

    #[test]
    fn text_with_no_italic_face_is_upright_and_not_a_box() {
        let glyph = typeface(1.0).glyph("ש", Look { italic: true, ..PLAIN });
        assert_ne!(glyph.layout.layout_runs().next().unwrap().glyphs[0].glyph_id, 0);
    }

    #[test]
    fn a_missing_family_falls_back_to_the_bundled_one() {
        let family = Some("No Such Family".to_owned());
        let expected = typeface(1.0).cell;
        let typography = Typography { terminal_family: family, ..Typography::default() };
        assert_eq!(Typeface::new(&typography, 1.0).cell, expected);
    }

    #[test]
    fn hostile_cells_are_shaped_and_the_cache_stays_bounded() {
        let mut typeface = typeface(1.0);
        for text in ["a\u{1c}ש", "\u{2029}", "", &format!("e{}", "\u{301}".repeat(100_000))] {
            assert!(typeface.glyph(text, PLAIN).layout.size().width <= 8.0 * TOLERANCE);
        }
        let glyph = typeface.glyph("a", PLAIN);
        typeface.characters.extend((0..MAX_GLYPHS as u64).map(|key| (key, glyph.clone())));
        typeface.glyph("b", PLAIN);
        assert_eq!(typeface.characters.len() + typeface.clusters.len(), 1);
    }
}
