//! What a reboot ended, and can start again without repeating a prompt or a command.

use crate::v1::workspace_script_run::State;
use crate::v1::{self, SessionState};

const SHELLS: [&str; 9] = ["sh", "bash", "dash", "ksh", "zsh", "fish", "csh", "tcsh", "nu"];

/// Each by its id and name.
#[derive(Default)]
pub struct Lost {
    pub agents: Vec<(String, String)>,
    /// Those with a lost script.
    pub workspaces: Vec<(String, String)>,
    pub shells: Vec<(String, String)>,
    /// These could repeat their work, so each is the user's to restart.
    pub commands: Vec<(String, String)>,
}

fn is_shell(session: &v1::Session) -> bool {
    let is_known = |path: &str| path.rsplit('/').next().is_some_and(|it| SHELLS.contains(&it));
    matches!(&session.command[..], [program] if is_known(program))
}

impl Lost {
    /// Leaves out what the user has archived, deleted or removed since.
    pub fn among(
        sessions: &[v1::Session],
        conversations: &[v1::Conversation],
        workspaces: &[v1::Workspace],
        tasks: &[v1::Task],
    ) -> Self {
        let is_kept = |id: &str| {
            let mut own = tasks.iter().filter(|task| task.workspace_id == id).peekable();
            id.is_empty()
                || workspaces.iter().any(|workspace| workspace.id == id)
                    && (own.peek().is_none() || own.any(|task| !task.archived))
        };
        let lost: Vec<_> = (sessions.iter())
            .filter(|it| it.state() == SessionState::Lost && is_kept(&it.workspace_id))
            .collect();
        let agents = conversations.iter().filter(|agent| {
            // A runtime that has just started may not yet have seen that it ended.
            (agent.lost || agent.state() != v1::AgentState::Ended)
                && !agent.unattended
                && lost.iter().any(|session| session.id == agent.session_id)
                && (agent.task_id.is_empty()
                    || tasks.iter().any(|task| task.id == agent.task_id && !task.archived))
        });
        let has_lost_script = |workspace: &&v1::Workspace| {
            let mut runs = workspace.scripts.iter();
            runs.any(|run| run.state() == State::Lost && run.script != "teardown")
                && is_kept(&workspace.id)
        };
        let own = |shells: bool| {
            let all = lost.iter().filter(|it| it.owner.is_empty() && is_shell(it) == shells);
            all.map(|it| (it.id.clone(), it.name.clone())).collect()
        };
        Self {
            agents: agents.map(|it| (it.id.clone(), it.name.clone())).collect(),
            workspaces: (workspaces.iter().filter(has_lost_script))
                .map(|it| (it.id.clone(), it.name.clone()))
                .collect(),
            shells: own(true),
            commands: own(false),
        }
    }

    /// Of what can start again.
    pub fn count(&self) -> usize {
        self.agents.len() + self.workspaces.len() + self.shells.len()
    }
}
