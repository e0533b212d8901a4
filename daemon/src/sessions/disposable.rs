//! For sessions that another capability runs for their result, and then throws away.

use std::sync::Arc;

use futures_util::TryStreamExt;
use lumbridge_api::v1::output::Piece;
use lumbridge_core::Problem;
use lumbridge_terminal::PlainText;

use super::{Session, Sessions, output};

impl Sessions {
    /// The end of its output so far, as plain text of at most `bytes`.
    pub async fn last_words(
        &self,
        session: &Arc<Session>,
        bytes: usize,
    ) -> Result<String, Problem> {
        // Colours can take more room than the words.
        let from = session.sequence.borrow().saturating_sub(4 * bytes as u64);
        let (mut plain, mut text) = (PlainText::default(), String::new());
        let mut pieces = std::pin::pin!(output::read(session.clone(), from, false));
        while let Some(output) = pieces.try_next().await? {
            if let Some(Piece::Data(data)) = output.piece {
                plain.push(&data, &mut text);
            }
        }
        Ok(text.split_off(text.ceil_char_boundary(text.len().saturating_sub(bytes))))
    }

    /// Ends its process tree, and forgets it and its history.
    pub async fn dispose_of(&self, session: Arc<Session>) -> Result<(), Problem> {
        self.end(&session).await?;
        let id = format!("remove session {}", session.id);
        let identity = lumbridge_api::v1::GetSessionRequest { session: session.id.to_string() };
        let sessions = self.clone();
        let remove = async move |receipt| sessions.remove(session, receipt).await;
        self.store.once(&id, &identity, remove).await.map(drop)
    }
}
