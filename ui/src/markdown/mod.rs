//! Markdown: a renderer that any surface can use, and the panel that shows a file with it.

mod block;
mod document;
mod highlight;
mod page;
mod panel;
mod parse;
mod reader;
mod shaping;
mod view;

pub use document::{Document, Offset};
pub use page::{Anchor, Page};
pub use panel::{Markdown, MarkdownAction};

/// Of the files that open in a Markdown panel.
pub const EXTENSIONS: [&str; 2] = ["md", "markdown"];
