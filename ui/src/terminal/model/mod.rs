//! What a terminal panel shows, as plain data. Knows no window, font or connection.

mod history;
mod line;
pub mod links;
mod passage;
pub mod search;
mod selection;
mod transcript;
mod viewport;

pub use history::{Fetched, PAGE_ROWS};
pub use line::{Line, Position};
pub use selection::{Selection, Spot, Unit};
pub use transcript::Transcript;
pub use viewport::Viewport;

#[cfg(test)]
pub mod fixtures {
    use std::sync::Arc;

    use lumbridge_screen::{Row, Screen, Size, Style};

    use super::{Fetched, Viewport};

    /// A final `\` marks a wrapped row.
    pub fn row(text: &str) -> Row {
        let content = text.strip_suffix('\\');
        Row {
            wrapped: content.is_some(),
            ..Row::styled(content.unwrap_or(text), &Style::default())
        }
    }

    pub fn screen(top_row: u64, columns: u32, rows: &[&str]) -> Arc<Screen> {
        let blank = Screen::blank(Size::nearest(columns, rows.len() as u32));
        let rows = rows.iter().map(|text| Arc::new(row(text))).collect();
        Arc::new(Screen { top_row, rows, ..blank })
    }

    /// A viewport the size of its screen, with all of `history` loaded.
    pub fn viewport(columns: u32, history: &[&str], rows: &[&str]) -> Viewport {
        let mut viewport = Viewport::default();
        viewport.resize(Size::nearest(columns, rows.len() as u32));
        viewport.show(screen(history.len() as u64, columns, rows));
        viewport.load(Fetched {
            asked: 0..history.len() as u64,
            first_row: 0,
            rows: history.iter().map(|text| row(text)).collect(),
            oldest_row: 0,
        });
        viewport
    }

    pub fn shown(viewport: &Viewport) -> Vec<String> {
        viewport.lines().iter().map(|line| line.cells.text()).collect()
    }
}
