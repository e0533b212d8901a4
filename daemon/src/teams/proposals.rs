//! Layout plans that agents propose. A proposal has no authority: once the user allows it, it is
//! applied as the user's own plan would be.

use std::cell::RefCell;
use std::path::Path;

use lumbridge_api::v1::{self, panel::Shows};
use lumbridge_core::access::Principal;
use lumbridge_core::{MessageId, Problem, text};
use lumbridge_gates::shorten;
use lumbridge_layout::{Command, Layout, Panel, Plan, Share};
use prost::Message;
use serde::{Deserialize, Serialize};

use super::view::{Known, panel_of, review_of};
use super::{Caller, Teams};
use crate::clock;
use crate::store::{Receipt, Stored};

/// The user has to read them.
const MAX_COMMANDS: usize = 50;

/// An agent has one at a time.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Proposal {
    pub conversation_id: String,
    pub item_id: String,
    pub project_id: String,
    pub task_id: String,
    pub author: String,
    pub reason: String,
    /// A line for each command.
    pub steps: String,
    /// An `ApplyLayoutRequest`, with every name resolved.
    request: Vec<u8>,
    pub at: i64,
}

impl Stored for Proposal {
    const TABLE: &'static str = "layout_proposals";

    fn key(&self) -> &str {
        &self.conversation_id
    }
}

impl Teams {
    pub(super) async fn propose(
        self,
        principal: Principal,
        request: v1::ProposeLayoutRequest,
        receipt: Receipt,
    ) -> Result<v1::ProposeLayoutResponse, Problem> {
        let caller = self.caller(&principal, "")?;
        let (member, count) = (caller.require_member()?, request.commands.len());
        if !(1..=MAX_COMMANDS).contains(&count) {
            return Err(Problem::invalid(format!("a proposal has 1 to {MAX_COMMANDS} commands"))
                .hint(format!("this one has {count}")));
        }
        let (mut plan, mut steps) = (Plan::new(), Vec::new());
        for (index, command) in request.commands.into_iter().enumerate() {
            let read = self.read_command(&caller, command);
            let (command, step) = read.map_err(|problem| Command::blame(problem, index, count))?;
            plan.push(command);
            steps.push(step);
        }
        Layout::try_from(self.layouts.get().await)?.after(&plan)?;
        let item_id = MessageId::generate().to_string();
        let apply = v1::ApplyLayoutRequest {
            request_id: format!("apply proposal {item_id}"),
            commands: plan.into_iter().map(Into::into).collect(),
        };
        let reason = self.conversations.sessions.mask_of(&caller.session).text(&request.reason);
        let proposal = Proposal {
            conversation_id: member.conversation.to_string(),
            item_id: item_id.clone(),
            project_id: member.project_id.clone(),
            task_id: member.task_id.clone(),
            author: caller.mailbox.name.clone(),
            reason: shorten(text::one_line(&reason).trim(), 200),
            steps: steps.join("\n"),
            request: apply.encode_to_vec(),
            at: clock::now_millis(),
        };
        let (response, _proposing) =
            (v1::ProposeLayoutResponse { item_id }, self.proposing.lock().await);
        self.store.put(&proposal, Some((&receipt, &response))).await?;
        self.publish().await;
        Ok(response)
    }

    /// Returns false if it is gone. One that no longer fits the layout stays, to be denied.
    pub(super) async fn settle(
        &self,
        item_id: &str,
        is_allowed: bool,
        receipt: &Receipt,
    ) -> Result<bool, Problem> {
        let _proposing = self.proposing.lock().await;
        let proposals: Vec<Proposal> = self.store.load().await?;
        let Some(proposal) = proposals.iter().find(|it| it.item_id == item_id) else {
            return Ok(false);
        };
        if is_allowed {
            let request = v1::ApplyLayoutRequest::decode(&proposal.request[..]);
            let (request, layouts) = (request.map_err(Problem::internal)?, self.layouts.clone());
            let commands = request.commands.clone();
            let work = |receipt| layouts.apply(commands, receipt);
            self.store.once(&request.request_id, &request, work).await?;
        }
        let response = v1::AnswerWaitingResponse {};
        self.store.delete::<Proposal>(proposal.key(), Some((receipt, &response))).await?;
        Ok(true)
    }

    /// With what it does, in the user's words.
    fn read_command(
        &self,
        caller: &Caller,
        command: v1::LayoutCommand,
    ) -> Result<(Command, String), Problem> {
        let named = RefCell::new(Vec::new());
        let command = command.read(|shows| {
            let known = self.own_panel(caller, shows)?;
            named.borrow_mut().push((known.panel.clone(), known.label));
            Ok(known.panel)
        })?;
        let named = named.into_inner();
        let label = |panel: &Panel| {
            named.iter().find(|(known, _)| known == panel).map_or("", |(_, label)| label)
        };
        let place = |side, beside: &Option<Panel>, otherwise: &str| {
            let side = format!("{side:?}").to_lowercase();
            format!(
                "{side}, {}",
                beside.as_ref().map_or(otherwise.into(), |it| format!("beside {}", label(it)))
            )
        };
        let size = |name: &str, share: &Option<Share>| {
            share.map(|it| format!(", {name} {}%", it.thousandths() / 10)).unwrap_or_default()
        };
        let step = match &command {
            Command::Open { panel } | Command::Reattach { panel } => {
                format!("Show {}", label(panel))
            }
            Command::Split { panel, beside, side } => {
                format!(
                    "Show {}: {}",
                    label(panel),
                    place(side, beside, "beside the selected panel")
                )
            }
            Command::Move { panel: Some(panel), beside, side } => {
                format!("Move {}: {}", label(panel), place(side, beside, "one step"))
            }
            Command::Resize { panel: Some(panel), width, height } => {
                format!("Resize {}{}{}", label(panel), size("width", width), size("height", height))
            }
            Command::Balance => "Return every panel to the standard size".into(),
            Command::Select { panel } => format!("Select {}", label(panel)),
            Command::Zoom { zoomed: false, .. } => "End the zoom".into(),
            Command::Zoom { panel: Some(panel), .. } => format!("Zoom {}", label(panel)),
            Command::Detach { panel: Some(panel) } => {
                format!("Close the panel of {}", label(panel))
            }
            _ => {
                return Err(Problem::invalid("a proposal must name the panel").hint(
                    "the user may select another before answering; view_project lists them",
                ));
            }
        };
        Ok((command, step))
    }

    /// Whatever is not the project's is refused alike, whether or not it exists.
    fn own_panel(&self, caller: &Caller, shows: Shows) -> Result<Known, Problem> {
        let tasks = self.tasks_of(&caller.project);
        let known = match &shows {
            Shows::Session(name) | Shows::Chat(name) => {
                let agents = self.agents_of(&caller.project);
                let is_it =
                    |it: &&v1::Conversation| [&it.id, &it.session_id, &it.name].contains(&name);
                agents.iter().rfind(is_it).map(panel_of)
            }
            Shows::Review(name) => {
                tasks.iter().find(|task| task.id == *name || task.name == *name).map(review_of)
            }
            _ => match lumbridge_api::layout::as_written(shows)? {
                Panel::Markdown { path, .. } => {
                    let path = lumbridge_core::path::plain(Path::new(&path));
                    let own = tasks.iter().find(|task| task.id == caller.mailbox.key);
                    let within =
                        path.strip_prefix(own.map_or(&caller.project.path, |task| &task.path));
                    within.ok().map(|within| Known {
                        label: text::one_line(&within.to_string_lossy()),
                        handle: String::new(),
                        panel: Panel::Markdown {
                            host: self.store.host_id().clone(),
                            path: path.to_string_lossy().into_owned(),
                        },
                    })
                }
                _ => None,
            },
        };
        known.ok_or_else(|| {
            Problem::not_found("that is not one of this project's panels").hint(
                "name an agent's panel from view_project, review:TASK, or a Markdown file in your folder",
            )
        })
    }
}
