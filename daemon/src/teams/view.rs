//! The project as an agent may see it. Each field is copied by name, so one that is added to a task
//! or a conversation stays out: no paths, commands, prompts or output, and nothing of other projects.

use lumbridge_api::v1::{self, project_view};
use lumbridge_core::access::Principal;
use lumbridge_core::{ConversationId, Problem, SessionId};
use lumbridge_gates::Runs;
use lumbridge_layout::{Layout, Panel};

use super::Teams;

/// One of the project's panels.
pub(super) struct Known {
    pub panel: Panel,
    /// As a plan names it.
    pub handle: String,
    /// As the user knows it.
    pub label: String,
}

pub(super) fn panel_of(agent: &v1::Conversation) -> Known {
    let (panel, handle) = match agent.chat {
        true => (Panel::Chat(ConversationId::stored(&agent.id)), format!("chat:{}", agent.id)),
        false => (Panel::Terminal(SessionId::stored(&agent.session_id)), agent.session_id.clone()),
    };
    Known { panel, handle, label: format!("agent {}", agent.name) }
}

pub(super) fn review_of(task: &v1::Task) -> Known {
    Known {
        panel: Panel::Review { task: task.id.clone() },
        handle: format!("review:{}", task.id),
        label: format!("the changes of {}", task.name),
    }
}

impl Teams {
    pub(super) fn tasks_of(&self, project: &v1::Project) -> Vec<v1::Task> {
        let mut tasks = self.tasks.list();
        tasks.retain(|task| task.project_id == project.id && !task.archived && !task.deleting);
        tasks
    }

    pub(super) fn agents_of(&self, project: &v1::Project) -> Vec<v1::Conversation> {
        let mut agents = self.conversations.watch().items();
        agents.retain(|agent| agent.project_id == project.id);
        agents
    }

    pub(super) async fn view(
        &self,
        principal: &Principal,
        project: &str,
    ) -> Result<v1::ProjectView, Problem> {
        let project = self.caller(principal, project)?.project;
        let (tasks, agents) = (self.tasks_of(&project), self.agents_of(&project));
        let agents_in = |task_id: &str| {
            let is_there = |agent: &&v1::Conversation| {
                agent.task_id == task_id && agent.state() != v1::AgentState::Ended
            };
            let shown = |agent: &v1::Conversation| project_view::Agent {
                id: agent.id.clone(),
                name: agent.name.clone(),
                harness: agent.harness.clone(),
                role: agent.role.clone(),
                state: agent.state().word().into(),
                panel: panel_of(agent).handle,
            };
            agents.iter().filter(is_there).map(shown).collect()
        };
        let task = |task: &v1::Task| project_view::Task {
            id: task.id.clone(),
            name: task.name.clone(),
            branch: task.branch.clone(),
            agents: agents_in(&task.id),
        };
        let known: Vec<Known> =
            agents.iter().map(panel_of).chain(tasks.iter().map(review_of)).collect();
        let handle = |panel: &Panel| {
            let found = known.iter().find(|known| known.panel == *panel);
            found.map_or("other".to_owned(), |known| known.handle.clone())
        };
        let layout = Layout::try_from(self.layouts.get().await)?;
        let columns = layout.columns().iter().map(|column| project_view::Column {
            panels: column.tiles.iter().map(|tile| handle(&tile.panel)).collect(),
        });
        // A fault in a pack is the user's to hear of, with its path.
        let gates = self.gates.catalog(&project.id).await.map(|it| it.0).unwrap_or_default();
        let gates = gates.into_iter().filter(|gate| gate.runs == Runs::Always);
        Ok(v1::ProjectView {
            name: project.name.clone(),
            tasks: tasks.iter().map(task).collect(),
            agents: agents_in(""),
            gates: gates.map(|gate| gate.name).collect(),
            columns: columns.collect(),
        })
    }
}
