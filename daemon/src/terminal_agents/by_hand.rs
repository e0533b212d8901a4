//! Recognises an agent that the user starts in a shell, and gives it a conversation.

use std::collections::HashMap;

use futures_util::StreamExt;
use lumbridge_api::v1;

use super::TerminalAgents;
use crate::conversations::{AgentSpec, Conversations};

/// How far back an agent's evidence is looked for, if it was there before this runtime.
const LOOK_BACK_BYTES: u64 = 256 * 1024;

/// A session when it was last looked at.
struct Seen {
    foreground: Vec<String>,
    sequence: u64,
    /// No manifest knows that program.
    is_other: bool,
}

impl TerminalAgents {
    /// Looks at a session when its output has settled, so a flood is looked at twice a second.
    pub async fn recognise(self, conversations: Conversations) {
        let mut changes = std::pin::pin!(self.sessions.watch().subscribe());
        let mut sessions: HashMap<String, Seen> = HashMap::new();
        while let Some(change) = changes.next().await {
            for id in &change.removed_ids {
                sessions.remove(id);
                self.before_agent().remove(id);
            }
            for listed in change.changed.iter().filter(|session| session.owner.is_empty()) {
                let seen = sessions.entry(listed.id.clone()).or_insert(Seen {
                    foreground: Vec::new(),
                    sequence: listed.sequence.saturating_sub(LOOK_BACK_BYTES),
                    is_other: false,
                });
                self.look_into(listed, seen, &conversations).await;
            }
        }
    }

    async fn look_into(
        &self,
        listed: &v1::Session,
        seen: &mut Seen,
        conversations: &Conversations,
    ) {
        let Some(session) = self.sessions.get(&listed.id) else { return };
        let foreground = session.foreground_arguments();
        if seen.foreground != foreground {
            self.before_agent().insert(listed.id.clone(), seen.sequence);
            // A login shell's name begins with a dash.
            seen.is_other = foreground.first().is_none_or(|name| name.starts_with('-'));
            seen.foreground = foreground;
        }
        seen.sequence = listed.sequence;
        // Only its interface takes pastes: `claude --version` and `codex exec` are no conversations.
        if seen.is_other
            || conversations.live_in(&session.id).is_some()
            || !session.takes_paste().await
        {
            return;
        }
        let manifests = self.harnesses.all().await;
        let matching = manifests.iter().filter(|manifest| manifest.recognises(&seen.foreground));
        // Of several for one program, the one that has its name.
        let Some(manifest) = matching.min_by_key(|it| !it.command.ends_with(&it.name)) else {
            return seen.is_other = true;
        };
        let (harness, cwd) = (manifest.name.clone(), listed.cwd.clone());
        // A resume stays in the sandbox, and in its worktree whatever folder the shell has reported.
        let sandbox = listed.sandbox.as_ref().map(|_| true);
        let worktree = listed.sandbox.as_ref().map(|it| it.worktree.clone());
        let cwd = worktree.filter(|it| !it.is_empty()).unwrap_or(cwd);
        let spec = AgentSpec { harness, cwd, sandbox, ..AgentSpec::default() };
        if let Err(problem) = conversations.adopt(&session.id, spec).await {
            tracing::warn!(session = %session.id, "cannot follow the agent in it: {problem}");
        }
    }
}
