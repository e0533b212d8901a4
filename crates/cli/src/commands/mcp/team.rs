//! The tools with which any agent writes to the others, and sees and arranges the project.

use lumbridge_api::v1;
use lumbridge_client::request_id;
use lumbridge_core::ProblemKind;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::schemars::{self, JsonSchema};
use rmcp::{tool, tool_router};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::lane::Which;
use super::{Answer, Server};
use crate::commands::{layout, message, note};

/// More would crowd the agent's context.
const LISTED_BYTES: usize = 32 << 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Text {
    /// At most 16 KiB.
    pub text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Note {
    /// At most 16 KiB.
    text: String,
    /// The job that it is about. Default: the one that you have, or else the project.
    #[serde(default)]
    job: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Letter {
    /// "planner", "user", or a task's name from view_project.
    to: String,
    /// At most 16 KiB.
    text: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Read {
    /// Give the latest messages to and from you, read or not.
    #[serde(default)]
    history: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Propose {
    /// Such as {"command": "split", "panel": "review:TASK", "side": "right", "beside": PANEL}. The
    /// commands are open, split, move, resize (width and height, in percent), balance, select, zoom,
    /// detach and reattach. A side is left, right, above or below. A panel is an agent's `panel` from
    /// view_project, or review:TASK for a task's changes, or the path of a Markdown file in your folder.
    plan: Vec<Map<String, Value>>,
    /// One line that tells the user why.
    #[serde(default)]
    reason: String,
}

impl Server {
    pub(super) async fn send(&self, to: String, text: String) -> Answer {
        let request =
            v1::SendMessageRequest { request_id: request_id(), project: String::new(), to, text };
        let sent =
            self.runtime.call(request, async |api, it| api.teams().send_message(it).await).await?;
        Ok(json!({ "id": sent.id, "to": sent.to }).to_string())
    }
}

/// The end of a list, oldest first: it begins with the entry that takes it past the limit.
fn latest(entries: impl DoubleEndedIterator<Item = Value>) -> Vec<Value> {
    let mut bytes = 0;
    let has_room = |entry: &Value| {
        let before = bytes;
        bytes += entry.to_string().len();
        before < LISTED_BYTES
    };
    let mut kept: Vec<Value> = entries.rev().take_while(has_room).collect();
    kept.reverse();
    kept
}

fn agents_json(agents: &[v1::project_view::Agent]) -> Value {
    let agent = |it: &v1::project_view::Agent| json!({ "name": it.name, "harness": it.harness, "role": it.role, "state": it.state, "panel": it.panel });
    agents.iter().map(agent).collect()
}

#[tool_router(router = team_tools, vis = "pub(super)")]
impl Server {
    #[tool(
        description = "Leave a lasting note for the user and for the agents that come after you."
    )]
    async fn add_note(&self, Parameters(Note { text, job }): Parameters<Note>) -> Answer {
        let is_named = !job.is_empty();
        let job = match self.job(job).await {
            Ok(job) => job.id,
            Err(problem) if is_named || problem.kind == ProblemKind::Unreachable => {
                return Err(problem.into());
            }
            Err(_) => String::new(),
        };
        let request =
            v1::AddNoteRequest { request_id: request_id(), project: String::new(), job, text };
        let added =
            self.runtime.call(request, async |api, it| api.teams().add_note(it).await).await?;
        Ok(json!({ "id": added.id }).to_string())
    }

    #[tool(
        description = "Read the notes on one job, or by default the project's latest.",
        annotations(read_only_hint = true)
    )]
    async fn read_notes(&self, Parameters(Which { job }): Parameters<Which>) -> Answer {
        let job = if job.is_empty() { job } else { self.job(job).await?.id };
        let request = v1::ListNotesRequest { project: String::new(), job };
        let list =
            self.runtime.call(request, async |api, it| api.teams().list_notes(it).await).await?;
        Ok(json!({ "notes": latest(list.notes.iter().map(note::to_json)) }).to_string())
    }

    #[tool(
        description = "Send a message to another lane, the planner or the user. It is kept until \
                          it is read, and interrupts nobody."
    )]
    async fn send_message(&self, Parameters(Letter { to, text }): Parameters<Letter>) -> Answer {
        self.send(to, text).await
    }

    #[tool(description = "Read your unread messages, oldest first.")]
    async fn read_messages(&self, Parameters(Read { history }): Parameters<Read>) -> Answer {
        let list = if history {
            let request = v1::ListMessagesRequest::default();
            self.runtime.call(request, async |api, it| api.teams().list_messages(it).await).await?
        } else {
            let request =
                v1::ReadMessagesRequest { request_id: request_id(), project: String::new() };
            self.runtime.call(request, async |api, it| api.teams().read_messages(it).await).await?
        };
        let messages = list.messages.iter().map(message::to_json);
        let messages = if history { latest(messages) } else { messages.collect() };
        Ok(json!({ "messages": messages, "unread": list.unread }).to_string())
    }

    #[tool(
        description = "See the project's tasks, agents and gates, and the panels in the user's window.",
        annotations(read_only_hint = true)
    )]
    async fn view_project(&self) -> Answer {
        let you = self.runtime.identify().await?;
        let request = v1::ViewProjectRequest::default();
        let view = self.runtime.call(request, async |api, it| api.teams().view(it).await).await?;
        let task = |it: &v1::project_view::Task| json!({ "name": it.name, "id": it.id, "branch": it.branch, "agents": agents_json(&it.agents) });
        let view = json!({
            "project": view.name,
            "you": { "name": you.name, "role": you.role },
            "tasks": view.tasks.iter().map(task).collect::<Value>(),
            "agents": agents_json(&view.agents),
            "gates": view.gates,
            "columns": view.columns.iter().map(|column| json!(column.panels)).collect::<Value>(),
        });
        Ok(view.to_string())
    }

    #[tool(
        description = "Propose an arrangement of the project's panels in the user's window. It is \
                          checked now, and applied whole if the user allows it."
    )]
    async fn propose_layout(
        &self,
        Parameters(Propose { plan, reason }): Parameters<Propose>,
    ) -> Answer {
        let plan = layout::parse_plan(&json!(plan).to_string(), "")?;
        let commands = plan.into_iter().map(Into::into).collect();
        let request = v1::ProposeLayoutRequest { request_id: request_id(), commands, reason };
        let proposed =
            self.runtime.call(request, async |api, it| api.teams().propose_layout(it).await);
        Ok(json!({ "id": proposed.await?.item_id, "state": "proposed" }).to_string())
    }
}
