//! Masks a value that an agent streams in pieces. Each piece is a message of its own in the session's
//! output, so the mask there never sees the whole.

use lumbridge_conversation::Event;
use lumbridge_core::Problem;

use super::{Agent, Conversations, transcript};

impl Conversations {
    pub(super) async fn mask_chunks(
        &self,
        agent: &Agent,
        mut events: Vec<Event>,
    ) -> Result<Vec<Event>, Problem> {
        let session = self.sessions.get(agent.read(|it| it.run.session.clone()).as_str());
        let is_streaming = events.iter().any(|event| matches!(event, Event::Chunk(..)));
        let Some(session) = session.filter(|_| is_streaming) else { return Ok(events) };
        // A new runtime can read the journal before the keeper has said what to mask.
        let mask = tokio::select! {
            given = session.given_once_known() => given.mask(),
            () = session.ended() => session.given().mask(),
        };
        if mask.is_empty() {
            return Ok(events);
        }
        let last = agent.read(|record| record.conversation.entries);
        let last = transcript::sent(self.store.pool(), &agent.id, last).await?;
        let mut before = last.map(|message| message.text).unwrap_or_default();
        // Pieces that came together are joined, so that no part of a value among them shows.
        events.dedup_by(|next, earlier| match (earlier, next) {
            (Event::Chunk(voice, text), Event::Chunk(next, more)) if voice == next => {
                text.push_str(more);
                true
            }
            _ => false,
        });
        for event in &mut events {
            if let Event::Chunk(_, text) = event {
                *text = mask.continuation(&before, text);
                before.push_str(text);
            }
        }
        Ok(events)
    }
}
