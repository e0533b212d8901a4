//! Markdown: a renderer that any surface can use, and the panel that shows a file with it. Reads a
//! file only through the runtime.

mod block;
mod document;
mod framed;
mod highlight;
mod page;
mod panel;
mod parse;
mod reader;
mod shaping;
mod sheet;
mod view;

pub use document::{Block, Document, Format, Gap, Inline, Kind, Nest, Offset, Token};
pub use framed::{Caption, Change};
pub use highlight::Highlighter;
pub use page::{Anchor, Page};
pub use panel::{Markdown, MarkdownAction};
pub use reader::Splice;
pub use shaping::token_color;
pub use sheet::Sheet;

/// Of the files that open in a Markdown panel.
pub const EXTENSIONS: [&str; 2] = ["md", "markdown"];

pub fn is_markdown(path: &str) -> bool {
    let extension = std::path::Path::new(path).extension().unwrap_or_default();
    EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}
