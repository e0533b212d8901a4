//! Keeps a session's secrets out of its conversation: out of prompts, and out of streamed messages.

use lumbridge_conversation::Event;
use lumbridge_core::Problem;
use lumbridge_secrets::Mask;

use super::{Agent, Conversations, transcript};

const LEFT_OUT: &str =
    "The agent's last words are left out, since its secrets could no longer be masked in them.";

impl Conversations {
    /// Nothing if its secrets are no longer known.
    pub(super) async fn mask_for(&self, agent: &Agent) -> Option<Mask> {
        match self.sessions.get(agent.read(|it| it.run.session.clone()).as_str()) {
            Some(session) => session.mask_once_known().await,
            None => Some(Mask::default()),
        }
    }

    /// The queue would store the value, and the agent would be sent stars.
    pub(super) fn refuse_secrets(&self, agent: &Agent, text: &str) -> Result<(), Problem> {
        let mask = self.sessions.mask_of(agent.read(|it| it.run.session.clone()).as_str());
        if !mask.is_empty() && mask.text(text) != text {
            return Err(Problem::invalid(
                "the prompt holds the value of one of the agent's secrets",
            )
            .hint("name its variable instead; `lumbridge secret ls` lists them"));
        }
        Ok(())
    }

    /// Each piece is a message of its own in the session's output, so the mask there never sees the
    /// whole.
    pub(super) async fn mask_chunks(
        &self,
        agent: &Agent,
        mut events: Vec<Event>,
    ) -> Result<Vec<Event>, Problem> {
        let is_chunk = |event: &Event| matches!(event, Event::Chunk(..));
        let Some(first) = events.iter().position(is_chunk) else { return Ok(events) };
        let Some(mask) = self.mask_for(agent).await else {
            events[first] = Event::Notice(LEFT_OUT.into());
            events.retain(|event| !is_chunk(event));
            return Ok(events);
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
