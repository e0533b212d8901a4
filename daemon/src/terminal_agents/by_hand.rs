//! Recognises an agent that the user starts in a shell, and gives it a conversation.

use std::collections::HashMap;

use futures_util::StreamExt;
use lumbridge_api::v1;
use lumbridge_screen::ModeFlags;

use super::TerminalAgents;
use crate::conversations::{AgentSpec, Conversations};

/// How far back an agent's evidence is looked for, if it was there before this runtime.
const LOOK_BACK_BYTES: u64 = 256 * 1024;

/// The foreground's arguments when they were last read, and the harness that they are.
type Seen = HashMap<String, (Vec<String>, Option<String>)>;

impl TerminalAgents {
    /// Looks at a session when its output has settled, so a flood is looked at twice a second.
    pub async fn recognise(self, conversations: Conversations) {
        let mut changes = std::pin::pin!(self.sessions.watch().subscribe());
        let mut seen = Seen::new();
        while let Some(change) = changes.next().await {
            let ended = change.changed.iter().filter(|session| !session.is_running());
            for id in ended.map(|session| &session.id).chain(&change.removed_ids) {
                seen.remove(id);
                self.before_agent().remove(id);
            }
            for session in change.changed.iter().filter(|it| it.is_running() && it.owner.is_empty())
            {
                self.look_into(session, &conversations, &mut seen).await;
            }
        }
    }

    async fn look_into(
        &self,
        listed: &v1::Session,
        conversations: &Conversations,
        seen: &mut Seen,
    ) {
        let Some(session) = self.sessions.get(&listed.id) else { return };
        let arguments = session.foreground_arguments();
        let (known, harness) = seen.entry(listed.id.clone()).or_default();
        if *known != arguments {
            let manifests = self.harnesses.all().await;
            let matching = manifests.iter().filter(|manifest| manifest.recognises(&arguments));
            // Of several for one program, the one that has its name.
            let best = matching.min_by_key(|manifest| !manifest.command.ends_with(&manifest.name));
            (*known, *harness) = (arguments, best.map(|manifest| manifest.name.clone()));
        }
        let Some(harness) = harness.clone() else {
            self.before_agent().insert(listed.id.clone(), listed.sequence);
            return;
        };
        if conversations.live_in(&session.id).is_some() {
            return;
        }
        let look_back = listed.sequence.saturating_sub(LOOK_BACK_BYTES);
        self.before_agent().entry(listed.id.clone()).or_insert(look_back);
        // Only its interface takes pastes: `claude --version` and `codex exec` are no conversations.
        let screen = session.screen().await;
        if screen.is_ok_and(|screen| screen.modes.flags.contains(ModeFlags::BRACKETED_PASTE)) {
            let spec = AgentSpec { harness, cwd: listed.cwd.clone(), ..AgentSpec::default() };
            if let Err(problem) = conversations.adopt(&session.id, spec).await {
                tracing::warn!(session = %session.id, "cannot follow the agent in it: {problem}");
            }
        }
    }
}
