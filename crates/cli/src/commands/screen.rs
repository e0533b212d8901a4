//! `lumbridge screen`.

use lumbridge_screen::{ModeFlags, Row, ansi};
use serde_json::json;

use crate::context::Context;
use crate::failure::Outcome;
use crate::output;

#[derive(clap::Args)]
pub struct Screen {
    /// The session's id, name or id prefix
    #[arg(value_name = "S")]
    session: String,
    /// Keep colours and styles, as escape sequences
    #[arg(long)]
    ansi: bool,
}

pub fn styled(row: &Row) -> String {
    let mut text = String::new();
    ansi::write_row(&mut text, row);
    text
}

impl Screen {
    pub async fn run(self, context: &Context) -> Outcome {
        context.connect().await?;
        let screen = context.screen(&self.session).await?;
        let text = if self.ansi {
            screen.rows.iter().map(|row| styled(row) + "\n").collect()
        } else {
            screen.text()
        };
        if !context.json {
            return output::bytes(text.as_bytes());
        }
        let cursor = screen.cursor;
        output::json(&json!({
            "sequence": screen.sequence,
            "columns": screen.size.columns(),
            "rows": screen.size.rows(),
            "cursor": { "row": cursor.row, "column": cursor.column, "visible": cursor.visible },
            "alternate": screen.modes.flags.contains(ModeFlags::ALTERNATE_SCREEN),
            "title": screen.title,
            "lines": text.lines().collect::<Vec<_>>(),
        }))
    }
}
