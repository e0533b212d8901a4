//! Reads Markdown into blocks of bounded size. HTML stays text, and no image is fetched.

use std::sync::Arc;

use linkify::{LinkFinder, LinkKind};
use pulldown_cmark::{
    CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd, TextMergeStream,
};

use super::document::{Alignment, Block, Document, Format, Gap, Inline, Kind, Marker, Nest, Table};
use super::highlight::Highlighter;
use crate::text;

/// Longer text goes on in another block, so that no one layout takes long.
const MAX_BLOCK_BYTES: usize = 4096;
const MAX_BLOCKS: usize = 100_000;
/// Deeper lists and quotes are indented no further.
const MAX_NESTS: usize = 8;
/// Further cells join the last one.
const MAX_COLUMNS: usize = 24;
/// How much of a column is measured. More than this many bytes wraps at any width.
const SAMPLE_CELLS: usize = 4;
const SAMPLE_BYTES: usize = 200;

const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_FOOTNOTES)
    .union(Options::ENABLE_YAML_STYLE_METADATA_BLOCKS)
    .union(Options::ENABLE_GFM);

impl Document {
    /// Takes time in proportion to the text, so call it off the window's thread.
    pub fn parse(source: &str) -> Self {
        let source = text::safe(source.trim_start_matches('\u{feff}'));
        let mut builder = Builder::new();
        for event in TextMergeStream::new(Parser::new_ext(&source, OPTIONS)) {
            builder.take(event);
            if builder.blocks.len() + builder.rows.len() > MAX_BLOCKS {
                break;
            }
        }
        builder.finish()
    }
}

struct Builder {
    blocks: Vec<Block>,
    inline: Inline,
    /// The innermost is last.
    formats: Vec<Format>,
    nests: Vec<Nest>,
    /// The next number of each open list.
    numbers: Vec<Option<u64>>,
    marker: Option<Marker>,
    gap: Gap,
    /// The language of the open code block.
    language: Option<String>,
    alignments: Vec<Alignment>,
    rows: Vec<Vec<Inline>>,
    highlighter: Highlighter,
}

impl Builder {
    fn new() -> Self {
        Self {
            blocks: Vec::new(),
            inline: Inline::default(),
            formats: Vec::new(),
            nests: Vec::new(),
            numbers: Vec::new(),
            marker: None,
            gap: Gap::Normal,
            language: None,
            alignments: Vec::new(),
            rows: Vec::new(),
            highlighter: Highlighter::new(),
        }
    }

    fn finish(mut self) -> Document {
        self.end_table();
        if self.blocks.len() > MAX_BLOCKS {
            self.blocks.truncate(MAX_BLOCKS);
            (self.nests, self.marker, self.inline) = Default::default();
            let note = Format { italic: true, ..Format::default() };
            self.inline.push("The rest of this file is too long to show.", &note);
            self.flush(Kind::Paragraph);
        }
        Document { blocks: self.blocks }
    }

    fn format(&self) -> Format {
        self.formats.last().cloned().unwrap_or_default()
    }

    /// Character references can spell what `text::safe` removed from the source.
    fn push(&mut self, text: &str, format: &Format) {
        self.inline.push(&text::safe(text), format);
    }

    fn take(&mut self, event: Event<'_>) {
        let format = self.format();
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) if self.language.is_some() => {
                self.inline.text.push_str(&text);
            }
            Event::Text(text) if format.link.is_none() => self.push_with_links(&text, &format),
            Event::InlineHtml(html) if html.starts_with("<!--") => {}
            Event::InlineHtml(html) if matches!(&*html, "<br>" | "<br/>" | "<br />") => {
                self.push("\n", &format);
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.push(&text, &format)
            }
            Event::Code(code) | Event::InlineMath(code) | Event::DisplayMath(code) => {
                self.push(&code, &Format { code: true, ..format });
            }
            Event::FootnoteReference(name) => self.push(&format!("[{name}]"), &format),
            Event::SoftBreak => self.push(" ", &format),
            Event::HardBreak => self.push("\n", &format),
            Event::TaskListMarker(done) => self.marker = Some(Marker::Task(done)),
            Event::Rule => {
                self.flush(Kind::Paragraph);
                self.add(Kind::Rule, Vec::new());
            }
        }
    }

    fn push_with_links(&mut self, text: &str, format: &Format) {
        let mut finder = LinkFinder::new();
        for span in finder.kinds(&[LinkKind::Url]).spans(text) {
            let link = span.kind().map(|_| span.as_str().into());
            self.push(span.as_str(), &Format { link, ..format.clone() });
        }
    }

    fn start(&mut self, tag: Tag<'_>) {
        let format = self.format();
        match tag {
            Tag::Emphasis => self.formats.push(Format { italic: true, ..format }),
            Tag::Strong | Tag::TableHead => {
                self.rows.extend((tag == Tag::TableHead).then(Vec::new));
                self.formats.push(Format { bold: true, ..format });
            }
            Tag::Strikethrough => self.formats.push(Format { struck: true, ..format }),
            Tag::Link { link_type, dest_url, .. } => {
                let scheme = if link_type == LinkType::Email { "mailto:" } else { "" };
                self.formats
                    .push(Format { link: Some(format!("{scheme}{dest_url}").into()), ..format });
            }
            Tag::Image { dest_url, .. } => {
                let link = format.link.clone().or_else(|| Some((*dest_url).into()));
                self.formats.push(Format { link, ..format });
                self.push("[image: ", &self.format());
            }
            Tag::TableRow => self.rows.push(Vec::new()),
            // The text of a tight list item, or a footnote's name, goes on into its paragraph.
            Tag::TableCell | Tag::Paragraph => {}
            block => {
                self.flush(Kind::Paragraph);
                self.start_block(block);
            }
        }
    }

    fn start_block(&mut self, tag: Tag<'_>) {
        let bold = Format { bold: true, ..Format::default() };
        match tag {
            Tag::BlockQuote(alert) => {
                self.nests.push(alert.map_or(Nest::Quote, Nest::Alert));
                if let Some(alert) = alert {
                    self.push(&format!("{alert:?}"), &Format { alert: Some(alert), ..bold });
                    self.flush(Kind::Paragraph);
                    self.gap = Gap::Tight;
                }
            }
            Tag::List(first) => {
                if !self.numbers.is_empty() {
                    self.gap = Gap::Tight;
                }
                self.flush_marker();
                self.nests.push(Nest::List(first.map_or(0, |first| first.to_string().len() as u8)));
                self.numbers.push(first);
            }
            Tag::Item => {
                let number = self.numbers.last_mut().and_then(Option::as_mut);
                let next =
                    |number: &mut u64| Marker::Number(std::mem::replace(number, *number + 1));
                self.marker = Some(number.map_or(Marker::Bullet, next));
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                self.language = Some(info.split([' ', ',', '{']).next().unwrap_or_default().into());
            }
            Tag::CodeBlock(CodeBlockKind::Indented) => self.language = Some(String::new()),
            Tag::HtmlBlock => self.language = Some("html".into()),
            Tag::MetadataBlock(_) => self.language = Some("yaml".into()),
            Tag::FootnoteDefinition(name) => self.push(&format!("[{name}] "), &bold),
            Tag::Table(alignments) => self.alignments = alignments,
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Image => {
                self.push("]", &self.format());
                self.formats.pop();
            }
            TagEnd::Emphasis
            | TagEnd::Strong
            | TagEnd::Strikethrough
            | TagEnd::Link
            | TagEnd::TableHead => {
                self.formats.pop();
            }
            TagEnd::Heading(level) => self.flush(Kind::Heading(level as u8)),
            TagEnd::HtmlBlock if is_comment(&self.inline.text) => {
                (self.inline, self.language) = Default::default();
            }
            TagEnd::CodeBlock | TagEnd::HtmlBlock | TagEnd::MetadataBlock(_) => self.end_code(),
            TagEnd::Item => {
                self.flush(Kind::Paragraph);
                self.flush_marker();
                self.gap = Gap::Tight;
            }
            TagEnd::List(_) | TagEnd::BlockQuote(_) => {
                self.flush(Kind::Paragraph);
                self.numbers
                    .truncate(self.numbers.len() - usize::from(matches!(tag, TagEnd::List(_))));
                self.nests.pop();
                self.gap = Gap::Normal;
            }
            TagEnd::TableCell => self.end_cell(),
            TagEnd::TableRow => {}
            TagEnd::Table => self.end_table(),
            _ => self.flush(Kind::Paragraph),
        }
    }

    fn add(&mut self, kind: Kind, cells: Vec<Inline>) {
        let nests = self.nests[..self.nests.len().min(MAX_NESTS)].to_vec();
        let gap = std::mem::replace(&mut self.gap, Gap::Normal);
        self.blocks.push(Block { kind, cells, nests, marker: self.marker.take(), gap });
    }

    fn add_in_pieces(&mut self, inline: &Inline, kind: impl Fn(bool, bool) -> Kind) {
        let mut start = 0;
        loop {
            let mut end = inline.text.floor_char_boundary(start + MAX_BLOCK_BYTES);
            let is_last = end == inline.text.len();
            if let Some(space) = inline.text[start..end].rfind(' ').filter(|_| !is_last) {
                end = if space > MAX_BLOCK_BYTES / 2 { start + space + 1 } else { end };
            }
            self.add(kind(start == 0, is_last), vec![inline.slice(start..end)]);
            if is_last {
                return;
            }
            (start, self.gap) = (end, Gap::Continues);
        }
    }

    fn flush(&mut self, kind: Kind) {
        let inline = std::mem::take(&mut self.inline);
        if !inline.text.is_empty() {
            self.add_in_pieces(&inline, |_, _| kind.clone());
        }
    }

    /// An item with no text of its own still shows its marker.
    fn flush_marker(&mut self) {
        if self.marker.is_some() {
            self.add(Kind::Paragraph, vec![Inline::default()]);
        }
    }

    fn end_code(&mut self) {
        let (code, language) = (std::mem::take(&mut self.inline).text, self.language.take());
        let language = language.unwrap_or_default();
        let lines: Vec<_> = self.highlighter.lines(&code, &language).take(MAX_BLOCKS + 1).collect();
        for (index, line) in lines.iter().enumerate() {
            if index > 0 {
                self.gap = Gap::None;
            }
            let (first, last) = (index == 0, index + 1 == lines.len());
            self.add_in_pieces(line, |starts, ends| Kind::Code {
                first: first && starts,
                last: last && ends,
            });
        }
    }

    fn end_cell(&mut self) {
        let cell = std::mem::take(&mut self.inline);
        let Some(row) = self.rows.last_mut() else { return };
        let limit = MAX_BLOCK_BYTES / 2;
        match row.get_mut(MAX_COLUMNS - 1) {
            Some(last) if last.text.len() > limit => {}
            Some(last) => last.push(
                &format!(" | {}", &cell.text[..cell.text.floor_char_boundary(limit)]),
                &Format::default(),
            ),
            None if cell.text.len() > limit => {
                let mut cut = cell.slice(0..cell.text.floor_char_boundary(limit));
                cut.push("…", &Format::default());
                row.push(cut);
            }
            None => row.push(cell),
        }
    }

    fn end_table(&mut self) {
        let (rows, mut alignments) =
            (std::mem::take(&mut self.rows), std::mem::take(&mut self.alignments));
        alignments.truncate(MAX_COLUMNS);
        let samples_of = |column: usize| {
            let mut cells: Vec<_> = rows.iter().filter_map(|row| row.get(column)).collect();
            if let Some(body) = cells.get_mut(1..) {
                body.sort_by_key(|cell| std::cmp::Reverse(cell.text.len()));
            }
            cells
                .into_iter()
                .take(SAMPLE_CELLS)
                .map(|cell| cell.slice(0..cell.text.floor_char_boundary(SAMPLE_BYTES)))
                .collect()
        };
        let samples = (0..alignments.len()).map(samples_of).collect();
        let table = Arc::new(Table { alignments, samples });
        for (index, row) in rows.into_iter().enumerate() {
            if index > 0 {
                self.gap = Gap::None;
            }
            self.add(Kind::Row { table: table.clone(), header: index == 0 }, row);
        }
    }
}

fn is_comment(html: &str) -> bool {
    html.trim_start().starts_with("<!--") && html.trim_end().ends_with("-->")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(source: &str) -> Vec<String> {
        let describe = |block: &Block| {
            let cells: Vec<_> = block.cells.iter().map(|cell| cell.text.as_str()).collect();
            let marker = block.marker.map(|marker| format!("{marker:?} ")).unwrap_or_default();
            format!("{}{marker}{}", ">".repeat(block.nests.len()), cells.join("|"))
        };
        Document::parse(source).blocks.iter().map(describe).collect()
    }

    #[test]
    fn lists_and_quotes_nest() {
        let source = "3. a\n   - b\n   -\n4. c\n\n> [!NOTE]\n> d\n> - [ ] e\n\nf";
        let expected = [
            ">Number(3) a",
            ">>Bullet b",
            ">>Bullet ",
            ">Number(4) c",
            ">Note",
            ">d",
            ">>Task(false) e",
            "f",
        ];
        assert_eq!(outline(source), expected);
    }

    #[test]
    fn inline_formats_combine_and_bare_urls_are_links() {
        let document = Document::parse("**a [*b*](c.md)** https://example.org/x_y.");
        let inline = &document.blocks[0].cells[0];
        let link = Some("c.md".into());
        assert_eq!(
            inline.runs[1],
            (2..3, Format { bold: true, italic: true, link, ..Format::default() })
        );
        assert_eq!(inline.link_at(6).map(|link| &**link), Some("https://example.org/x_y"));
    }

    #[test]
    fn html_stays_text_and_controls_cannot_be_spelled() {
        let source = "<!-- hidden -->\n\nVec<T><br>![alt](a.png) a&#x1c;ש&#x2029;";
        assert_eq!(outline(source), ["Vec<T>\n[image: alt] a\u{fffd}ש\n"]);
    }

    #[test]
    fn hostile_documents_make_small_blocks() {
        let wide = format!("{}\n{}\n", "|a".repeat(2000), "|-".repeat(2000));
        for source in [
            "é".repeat(500_000),
            format!("```\n{}", "x".repeat(1_000_000)),
            format!("{}a", "> - ".repeat(5000)),
            format!("{}a{}", "*".repeat(20_000), "*".repeat(20_000)),
            format!("|a|\n|-|\n|{}|", "é".repeat(100_000)),
            format!("```\n{}", "\n".repeat(300_000)),
            wide,
        ] {
            let blocks = Document::parse(&source).blocks;
            assert!((1..=MAX_BLOCKS + 1).contains(&blocks.len()));
            for block in blocks {
                assert!(block.nests.len() <= MAX_NESTS && block.cells.len() <= MAX_COLUMNS);
                assert!(block.cells.iter().all(|cell| cell.text.len() <= MAX_BLOCK_BYTES + 8));
            }
        }
    }

    #[test]
    fn a_line_cut_into_blocks_is_copied_whole() {
        let source = "word ".repeat(5000) + "end";
        let document = Document::parse(&source);
        assert!(document.blocks.len() > 1 && document.text(&document.whole()) == source);
    }
}
