//! Wait: for a session's end, or for text in its output or on its screen.

use std::sync::Arc;

use futures_util::StreamExt;
use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_journal::Pattern;
use lumbridge_screen::Screen;
use lumbridge_terminal::PlainText;

use super::session::Session;
use super::{history, output};

/// How much earlier text is kept, for a match that spans reads.
const CONTEXT_BYTES: usize = 16 * 1024;

pub async fn wait(
    session: Arc<Session>,
    request: v1::WaitRequest,
) -> Result<v1::WaitResponse, Problem> {
    let text = if request.pattern.is_empty() {
        session.ended().await;
        String::new()
    } else {
        for_text(&session, &history::pattern(&request.pattern).await?, &request).await?
    };
    Ok(v1::WaitResponse { session: Some(session.describe()), text })
}

async fn for_text(
    session: &Arc<Session>,
    pattern: &Pattern,
    request: &v1::WaitRequest,
) -> Result<String, Problem> {
    let on_screen = |screen: &Screen| {
        let texts = [Some(screen.joined_text()), prompt(screen)];
        texts.iter().flatten().find_map(|text| pattern.first_match(text).map(str::to_owned))
    };
    let mut screens = request.screen.then(|| session.screens.subscribe());
    if request.screen
        && let Some(found) = on_screen(&*session.screen().await?)
    {
        return Ok(found);
    }
    let mut pieces = std::pin::pin!(output::read(session.clone(), request.from, true));
    let (mut plain, mut text) = (PlainText::default(), String::new());
    loop {
        let found = tokio::select! {
            screen = super::attach::next_screen(&mut screens) => screen.and_then(|screen| on_screen(&screen)),
            piece = pieces.next() => match piece.transpose()?.map(|output| output.piece) {
                Some(Some(v1::output::Piece::Data(data))) => {
                    plain.push(&data, &mut text);
                    let found = pattern.first_match(&text).map(str::to_owned);
                    // Cut at a line's start, so that `^` cannot match in the middle of one.
                    let cut = text.floor_char_boundary(text.len().saturating_sub(CONTEXT_BYTES));
                    let line_start = text[cut..].find('\n').filter(|_| cut > 0).map(|at| cut + at + 1);
                    text.drain(..line_start.unwrap_or(cut));
                    found
                }
                Some(_) => None,
                None => break,
            },
        };
        if let Some(found) = found {
            return Ok(found);
        }
    }
    let last = if request.screen { on_screen(&*session.screen().await?) } else { None };
    last.ok_or_else(|| {
        Problem::refused(format!("{} ended without showing /{}/", session.label(), request.pattern))
            .hint(format!("`lumbridge history {}` shows what it printed", session.id))
    })
}

/// The cursor's row with the spaces before the cursor, which a screen's text leaves out.
fn prompt(screen: &Screen) -> Option<String> {
    let row = &screen.rows[screen.cursor.row];
    let spaces = screen.cursor.column.checked_sub(row.width()).filter(|&spaces| spaces > 0)?;
    Some(row.text() + &" ".repeat(spaces))
}
