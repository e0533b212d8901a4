//! Interface text: one line that ends in an ellipsis, or a paragraph that wraps.

use std::any::Any;
use std::ops::Range;
use std::rc::Rc;

use floem::context::{ComputeLayoutCx, PaintCx, UpdateCx};
use floem::kurbo::Rect;
use floem::peniko::Color;
use floem::reactive::{SignalGet, create_memo, create_updater};
use floem::style::Style;
use floem::text::{Attrs, AttrsList, FamilyOwned, LineHeightValue, TextLayout, Weight};
use floem::{View, ViewId};
use floem_renderer::Renderer;
use lumbridge_core::Problem;
use lumbridge_core::text::is_unsafe;
use unicode_segmentation::UnicodeSegmentation;

use crate::text;
use crate::theme::{self, Theme};

/// A colour, by its meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Tone {
    #[default]
    Plain,
    Muted,
    Accent,
    Success,
    Warning,
    Danger,
    OnAccent,
}

impl Tone {
    pub fn color(self, theme: &Theme) -> Color {
        match self {
            Self::Plain => theme.colors.text,
            Self::Muted => theme.colors.muted,
            Self::Accent => theme.colors.accent,
            Self::Success => theme.colors.success,
            Self::Warning => theme.colors.warning,
            Self::Danger => theme.colors.danger,
            Self::OnAccent => theme.colors.on_accent,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Scale {
    Small,
    #[default]
    Normal,
    Large,
}

/// What a label says, and how. Any text is safe here.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text {
    content: String,
    tone: Tone,
    scale: Scale,
    bold: bool,
    mono: bool,
    keeps_end: bool,
    highlights: Vec<Range<usize>>,
}

impl Text {
    pub fn new(content: impl AsRef<str>) -> Self {
        Self { content: text::line(content.as_ref()), ..Self::default() }
    }

    pub fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    pub fn muted(self) -> Self {
        self.tone(Tone::Muted)
    }

    pub fn small(self) -> Self {
        Self { scale: Scale::Small, ..self }
    }

    pub fn large(self) -> Self {
        Self { scale: Scale::Large, ..self }
    }

    pub fn bold(self) -> Self {
        Self { bold: true, ..self }
    }

    pub fn mono(self) -> Self {
        Self { mono: true, scale: Scale::Small, ..self }
    }

    /// One line of any length, with each character that could hide or reorder text spelled out.
    pub fn verbatim(line: &str) -> Self {
        let spell = |character: char| match character {
            '\t' => "    ".into(),
            _ if is_unsafe(character) => character.escape_unicode().to_string(),
            _ => character.to_string(),
        };
        Self { content: line.chars().map(spell).collect(), ..Self::default() }.mono()
    }

    /// The pieces of a monospaced line that each fit so many columns. Never empty.
    pub fn fold(&self, columns: usize) -> Vec<Self> {
        let (mut pieces, mut used) = (vec![String::new()], 0);
        for grapheme in self.content.graphemes(true) {
            // Other scripts come from other fonts, which may be wider.
            let width = if grapheme.is_ascii() { 1 } else { 2 };
            if used + width > columns {
                pieces.push(String::new());
                used = 0;
            }
            pieces.last_mut().into_iter().for_each(|piece| piece.push_str(grapheme));
            used += width;
        }
        let piece = |content| Self { content, highlights: Vec::new(), ..*self };
        pieces.into_iter().map(piece).collect()
    }

    /// As `fold`, but between words where it can be.
    pub fn wrap(&self, columns: usize) -> Vec<Self> {
        let mut lines = vec![String::new()];
        for word in self.content.split_inclusive(' ') {
            let used = lines.last().map_or(0, |line| line.chars().count());
            lines.extend((used > 0 && used + word.chars().count() > columns).then(String::new));
            lines.last_mut().into_iter().for_each(|line| line.push_str(word));
        }
        let line = |content| Self { content, highlights: Vec::new(), ..*self }.fold(columns);
        lines.into_iter().flat_map(line).collect()
    }

    pub fn as_str(&self) -> &str {
        &self.content
    }

    pub fn is_empty(&self) -> bool {
        self.content.is_empty()
    }

    /// Loses its start when it is too long, as a path should.
    pub fn keep_end(self) -> Self {
        Self { keeps_end: true, ..self }
    }

    /// Byte ranges to draw in the accent colour.
    pub fn highlight(self, highlights: Vec<Range<usize>>) -> Self {
        Self { highlights, ..self }
    }

    /// Lays out `content`, of which the first `kept` bytes are this text's own.
    fn shape(&self, content: &str, kept: usize, theme: &Theme) -> TextLayout {
        let size = match self.scale {
            Scale::Small => theme.typography.small_size(),
            Scale::Normal => theme.typography.interface_size,
            Scale::Large => theme.typography.large_size(),
        };
        let family = [if self.mono {
            FamilyOwned::Name(text::MONO.into())
        } else {
            interface_family(theme)
        }];
        let attributes = Attrs::new()
            .family(&family)
            .font_size(size)
            .line_height(LineHeightValue::Px(theme::line_height(size)))
            .weight(if self.bold { Weight::BOLD } else { Weight::NORMAL })
            .color(self.tone.color(theme));
        let mut spans = AttrsList::new(attributes);
        // The bundled sans draws a backtick as an accent on its neighbour.
        let mono = [FamilyOwned::Name(text::MONO.into())];
        for (at, _) in content.match_indices('`') {
            spans.add_span(at..at + 1, attributes.family(&mono));
        }
        for range in self.highlights.iter().filter(|range| range.start < kept) {
            spans.add_span(range.start..range.end.min(kept), attributes.color(theme.colors.accent));
        }
        let mut layout = TextLayout::new();
        layout.set_text(content, spans);
        layout
    }

    /// For a view that paints its own text: the whole if it fits in `width`.
    pub fn within(&self, width: f64, theme: &Theme) -> TextLayout {
        let whole = self.shape(&self.content, self.content.len(), theme);
        if whole.size().width <= width { whole } else { self.elide(width, theme) }
    }

    /// As much as fits in `width`, with an ellipsis for the rest.
    fn elide(&self, width: f64, theme: &Theme) -> TextLayout {
        let mut cuts: Vec<usize> = self.content.grapheme_indices(true).map(|(at, _)| at).collect();
        if self.keeps_end {
            cuts.reverse();
        }
        let shape = |cut: usize| {
            if self.keeps_end {
                self.shape(&format!("…{}", &self.content[cut..]), 0, theme)
            } else {
                let kept = self.content[..cut].trim_end();
                self.shape(&format!("{kept}…"), kept.len(), theme)
            }
        };
        let fitting = cuts.partition_point(|&cut| shape(cut).size().width <= width);
        cuts[..fitting].last().map_or_else(TextLayout::new, |&cut| shape(cut))
    }
}

/// A problem is worded to follow "error: ", and here it stands alone.
pub fn sentence(text: &str) -> String {
    let mut text = text.replace('`', "");
    let is_word = text.split(' ').next().is_some_and(|first| !first.contains(['.', '/']));
    if is_word
        && !text.starts_with("lumbridge")
        && let Some(first) = text.get_mut(..1)
    {
        first.make_ascii_uppercase();
    }
    text
}

/// What to do about a problem, here in the window.
pub fn next_step(problem: &Problem) -> Option<&str> {
    match problem.kind {
        lumbridge_core::ProblemKind::DeliveryUnknown => Some(
            "it may have been done: Waiting says when the host is back, so look there before repeating it",
        ),
        _ => problem.hint.as_deref(),
    }
}

/// A problem and its next step, as sentences.
pub fn explain(problem: &Problem) -> String {
    match next_step(problem) {
        Some(hint) => format!("{}. {}.", sentence(&problem.message), sentence(hint)),
        None => sentence(&problem.message),
    }
}

pub fn interface_family(theme: &Theme) -> FamilyOwned {
    let configured = theme.typography.interface_family.as_deref();
    FamilyOwned::Name(text::family_or(configured, text::SANS).into())
}

pub struct Label {
    id: ViewId,
    wraps: bool,
    text: Text,
    theme: Rc<Theme>,
    whole: TextLayout,
    /// The text as it fits a width that is less than the whole needs.
    fitted: Option<(f64, TextLayout)>,
}

pub fn label(text: impl Fn() -> Text + 'static) -> Label {
    Label::new(text, false)
}

pub fn paragraph(text: impl Fn() -> Text + 'static) -> Label {
    Label::new(text, true)
}

impl Label {
    fn new(text: impl Fn() -> Text + 'static, wraps: bool) -> Self {
        let id = ViewId::new();
        // Only a real change may cost a repaint.
        let wanted = create_memo(move |_| (text(), theme::current()));
        let (text, theme) = create_updater(move || wanted.get(), move |new| id.update_state(new));
        let whole = text.shape(&text.content, text.content.len(), &theme);
        Self { id, wraps, text, theme, whole, fitted: None }
    }

    fn shown(&self) -> &TextLayout {
        self.fitted.as_ref().map_or(&self.whole, |(_, layout)| layout)
    }

    fn height(&self) -> f64 {
        if self.wraps { self.shown() } else { &self.whole }.size().height
    }
}

impl View for Label {
    fn id(&self) -> ViewId {
        self.id
    }

    fn view_style(&self) -> Option<Style> {
        let style =
            Style::new().width(self.whole.size().width.ceil()).min_width(0).max_width_full();
        Some(style.height(self.height()).min_height(self.height()))
    }

    fn update(&mut self, _cx: &mut UpdateCx, state: Box<dyn Any>) {
        if let Ok(state) = state.downcast::<(Text, Rc<Theme>)>() {
            (self.text, self.theme) = *state;
            self.whole = self.text.shape(&self.text.content, self.text.content.len(), &self.theme);
            self.fitted = None;
            self.id.request_all();
        }
    }

    fn compute_layout(&mut self, _cx: &mut ComputeLayoutCx) -> Option<Rect> {
        let width = self.id.get_size()?.width;
        let height = self.height();
        if self.whole.size().width <= width {
            self.fitted = None;
        } else if self.fitted.as_ref().is_none_or(|(fitted, _)| *fitted != width) {
            let layout = if self.wraps {
                let mut layout = self.whole.clone();
                layout.set_size(width as f32, f32::MAX);
                layout
            } else {
                self.text.elide(width, &self.theme)
            };
            self.fitted = Some((width, layout));
        }
        if self.height() != height {
            self.id.request_style();
        }
        None
    }

    fn paint(&mut self, cx: &mut PaintCx) {
        cx.draw_text(self.shown(), (0.0, 0.0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn elided(text: Text, width: f64) -> String {
        text::load_fonts();
        let layout = text.elide(width, &Theme::default());
        assert!(layout.size().width <= width);
        layout.lines().first().map(|line| line.text().to_owned()).unwrap_or_default()
    }

    #[test]
    fn a_name_loses_its_end_and_a_path_its_start() {
        let name = elided(Text::new("a name that is far too long"), 80.0);
        assert!(name.starts_with("a name") && name.ends_with('…'), "{name}");
        let path = elided(Text::new("/home/someone/source/shop").keep_end(), 80.0);
        assert!(path.starts_with('…') && path.ends_with("/shop"), "{path}");
    }

    #[test]
    fn any_text_fits_any_width() {
        let hostile = format!("abc\u{2029}שלום\x1b[31m👩‍👩‍👧{}", "é".repeat(100_000));
        for width in [0.0, 3.0, 40.0, 500.0] {
            assert!(!elided(Text::new(&hostile), width).contains(['\u{2029}', '\x1b']));
        }
    }
}
