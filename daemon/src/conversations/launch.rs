//! Start, resume, adopt and remove.
//!
//! A launch is committed with its receipt before the program starts. If the program turns out not
//! to have started, even after a crash, both are withdrawn, and the request can be repeated.

use std::path::Path;
use std::sync::Arc;

use lumbridge_api::v1;
use lumbridge_conversation::{Continuity, Conversation, NewAttempt, Prompt};
use lumbridge_core::access::{Principal, Role};
use lumbridge_core::{AttemptId, ConversationId, Problem, SessionId, text};
use lumbridge_screen::Size;

use super::edit::Edit;
use super::record::{Record, Run, Unconfirmed};
use super::{Agent, AgentSpec, Conversations, LaunchPlan, Launching};
use crate::clock;
use crate::sessions::{Agents, CallerEnv, LaunchSpec, NewSession, OWNED_BY_AGENT};
use crate::store::Receipt;

/// A launch that nothing is known to stand in the way of.
struct Prepared {
    launching: Launching,
    plan: LaunchPlan,
    spec: LaunchSpec,
}

impl Conversations {
    pub(super) async fn start(
        self,
        request: v1::StartAgentRequest,
        commission: super::Commission,
        receipt: Receipt,
    ) -> Result<v1::StartAgentResponse, Problem> {
        let size = request.size.map_or(Ok(Size::DEFAULT), Size::try_from)?;
        let given_name =
            (!request.name.is_empty()).then(|| text::name(&request.name)).transpose()?;
        let first = Prompt { text: request.prompt.clone(), attachments: Vec::new() };
        let first = (!first.text.is_empty()).then(|| NewAttempt::new(AttemptId::generate(), first));
        let first = first.transpose()?;
        let task = self.task_for(&request.task, &request.cwd)?;
        let mut asked = agent_spec(&request, task.as_ref())?;
        if asked.profile.is_empty() && asked.command.is_none() {
            asked.profile = self.profiles.preferred(&asked.harness);
        }
        let (role, unattended) = (commission.role.unwrap_or(asked.role), commission.unattended);
        let launching = Launching {
            conversation: commission.id,
            session: SessionId::generate(),
            agent: AgentSpec { role, unattended, ..asked },
            resume: Some(request.resume).filter(|id| !id.is_empty()),
            has_transcript: false,
            has_queue: false,
            mode: None,
            model: None,
            effort: None,
            mcp_servers: Default::default(),
            caller_env: request.caller_env,
        };
        let mut prepared = self.prepare(launching, task.as_ref()).await?;
        prepared.spec.secrets.extend(request.secrets);
        let Launching { conversation: id, session, agent: spec, .. } = &prepared.launching;
        let mut record = new_record(id, spec.clone(), session, task.as_ref())?;
        record.project_id = self.project_of(task.as_ref(), spec)?;
        record.conversation.resends_after_limit = request
            .resend_after_limit
            .unwrap_or(self.settings.load().config.prompts.resend_after_limit);
        let number_name = given_name.is_none();
        record.name = given_name.unwrap_or(record.name);
        // Until it is committed, this keeps it out of sight.
        record.run.unconfirmed =
            Some(Unconfirmed { request_id: String::new(), runs: 0, previous: None });
        let response = v1::StartAgentResponse {
            conversation_id: id.to_string(),
            session_id: session.to_string(),
            attempt_id: first.as_ref().map(|first| first.id().to_string()).unwrap_or_default(),
        };
        let agent = self.insert(id.clone(), record, number_name);
        let committed = async {
            let mut edit = self.begin(&agent, &prepared, &receipt).await?;
            if let Some(first) = first {
                edit.apply(|conversation, effects| conversation.accept(first, effects))?;
            }
            edit.answer(&receipt, response).await
        };
        let response = committed.await.inspect_err(|_| self.forget(&agent))?;
        self.launch(&agent, prepared, size).await.map(|()| response)
    }

    pub(super) async fn resume(
        self,
        agent: Arc<Agent>,
        caller_env: CallerEnv,
        receipt: Receipt,
    ) -> Result<v1::ResumeAgentResponse, Problem> {
        agent.require_attended()?;
        self.relaunch(agent, caller_env, receipt).await
    }

    pub(super) async fn relaunch(
        self,
        agent: Arc<Agent>,
        caller_env: CallerEnv,
        receipt: Receipt,
    ) -> Result<v1::ResumeAgentResponse, Problem> {
        let _verb = agent.verb.lock().await;
        self.require_ended(&agent).await?;
        let mut record = agent.read(Record::clone);
        if record.agent.unattended {
            (record.conversation.provider_session, record.conversation.has_messages) =
                (None, false);
        }
        let task = (!record.task_id.is_empty()).then(|| self.usable_task(&record.task_id));
        let task = task.transpose()?;
        let own = self.sessions.get(record.run.session.as_str()).filter(|_| !record.run.by_hand);
        let launching = Launching {
            conversation: agent.id.clone(),
            session: own.map_or_else(SessionId::generate, |session| session.id.clone()),
            // A restored task may have come back in another folder.
            agent: AgentSpec { cwd: folder_in(task.as_ref(), &record.agent.cwd), ..record.agent },
            resume: record.conversation.provider_session,
            has_transcript: record.conversation.has_messages,
            has_queue: !record.conversation.queue.is_empty(),
            mode: record
                .conversation
                .wanted_mode
                .or(Some(record.conversation.modes.current).filter(|id| !id.is_empty())),
            effort: Some(record.conversation.efforts.current).filter(|id| !id.is_empty()),
            model: Some(record.conversation.models.current).filter(|id| !id.is_empty()),
            mcp_servers: Default::default(),
            caller_env,
        };
        let prepared = self.prepare(launching, task.as_ref()).await?;
        let response = v1::ResumeAgentResponse {
            conversation_id: agent.id.to_string(),
            session_id: prepared.launching.session.to_string(),
            continuity: String::new(),
        };
        let response =
            self.begin(&agent, &prepared, &receipt).await?.answer(&receipt, response).await?;
        self.launch(&agent, prepared, Size::DEFAULT).await.map(|()| response)
    }

    /// Makes a conversation of an agent that the user started in a shell, unless it has one.
    pub async fn adopt(
        &self,
        session: &SessionId,
        spec: AgentSpec,
    ) -> Result<ConversationId, Problem> {
        let _adopting = self.adopting.lock().await;
        if let Some(id) = self.live_in(session) {
            return Ok(id);
        }
        let first_sequence =
            self.sessions.find(&Principal::OWNER, session.as_str())?.describe().sequence;
        let (id, task) = (ConversationId::generate(), self.task_for("", &spec.cwd)?);
        let mut record = new_record(&id, spec, session, task.as_ref())?;
        record.run = Run { by_hand: true, first_sequence, ..record.run };
        let agent = self.insert(id.clone(), record, true);
        let mut edit = self.edit(&agent).await?;
        edit.apply(|conversation, effects| conversation.begin(Continuity::Fresh, effects));
        edit.commit().await.inspect_err(|_| self.forget(&agent))?;
        self.supervise(agent);
        Ok(id)
    }

    pub(super) async fn remove(
        self,
        agent: Arc<Agent>,
        receipt: Receipt,
    ) -> Result<v1::RemoveConversationResponse, Problem> {
        let _verb = agent.verb.lock().await;
        self.require_ended(&agent).await?;
        let mut edit = self.edit(&agent).await?;
        if let count @ 1.. = edit.record.conversation.queue.len() {
            let message = format!("{} has {}", agent.label(), text::count(count, "queued prompt"));
            return Err(Problem::refused(message).hint(format!(
                "resume it, or drop them with `lumbridge agent rm {} --force`",
                agent.id
            )));
        }
        (edit.record.removed, edit.clear_draft) = (true, true);
        let response = edit.answer(&receipt, v1::RemoveConversationResponse {}).await?;
        self.forget(&agent);
        self.delete_attachments(&agent.id).await;
        Ok(response)
    }

    /// The task that is named, or else the one that holds the folder.
    fn task_for(&self, name: &str, cwd: &str) -> Result<Option<v1::Task>, Problem> {
        if name.is_empty() {
            return Ok(self.tasks.find(cwd).ok().filter(|it| cwd.starts_with('/') && !it.archived));
        }
        self.tasks.find(name).and_then(|task| self.usable_task(&task.id)).map(Some)
    }

    fn usable_task(&self, id: &str) -> Result<v1::Task, Problem> {
        self.tasks.find(id).ok().filter(|task| !task.archived).ok_or_else(|| {
            Problem::refused("the agent's task is deleted or archived")
                .hint(format!("`lumbridge task restore {id}` brings it back"))
        })
    }

    async fn prepare(
        &self,
        mut launching: Launching,
        task: Option<&v1::Task>,
    ) -> Result<Prepared, Problem> {
        self.store.require_space()?;
        let project = self.project_of(task, &launching.agent)?;
        launching.mcp_servers = self.mcp_servers(&project, launching.agent.role).await?;
        let plan = self.plan_under_profile(&mut launching).await?;
        let mut spec = LaunchSpec {
            command: plan.command.clone(),
            cwd: launching.agent.cwd.clone(),
            pipes: plan.pipes,
            profile: launching.agent.profile().to_owned(),
            owner: format!("{OWNED_BY_AGENT}{}", launching.conversation),
            ..LaunchSpec::default()
        };
        let workspace = task.map_or("", |task| &task.workspace_id);
        self.placement.place(workspace, &mut spec, &launching.caller_env).await?;
        if launching.agent.sandbox.unwrap_or_else(|| self.placement.sandboxes(&spec)) {
            launching.agent.sandbox = Some(true);
            spec.sandbox = Some(self.sandbox_for(&launching)?);
        }
        Ok(Prepared { launching, plan, spec })
    }

    /// The edit that begins a generation.
    async fn begin(
        &self,
        agent: &Arc<Agent>,
        Prepared { launching, plan, .. }: &Prepared,
        receipt: &Receipt,
    ) -> Result<Edit, Problem> {
        let session = self.sessions.get(launching.session.as_str()).map(|it| it.describe());
        let (runs, first_sequence) = session.map(|it| (it.run, it.sequence)).unwrap_or_default();
        let continuity = plan.continuity.unwrap_or(match launching.resume {
            Some(_) => Continuity::Ambiguous,
            None if launching.has_transcript => Continuity::Unavailable,
            None => Continuity::Fresh,
        });
        let mut edit = self.edit(agent).await?;
        let previous = edit.record.is_visible().then(|| Box::new(edit.record.run.clone()));
        let request_id = receipt.request_id().to_string();
        edit.record.run = Run {
            resume: launching.resume.clone(),
            first_sequence,
            unconfirmed: Some(Unconfirmed { request_id, runs, previous }),
            ..Run::in_session(launching.session.clone())
        };
        edit.record.agent.cwd.clone_from(&launching.agent.cwd);
        edit.record.agent.account_folder.clone_from(&launching.agent.account_folder);
        edit.record.agent.sandbox = launching.agent.sandbox;
        edit.cursor = Some(plan.cursor.clone());
        edit.apply(|conversation, effects| {
            conversation.begin(continuity, effects);
            // A provider reports the cost of its own session, and this is a new one.
            conversation.usage.cost.take_if(|_| launching.agent.unattended);
            conversation.provider_session =
                plan.provider_session.clone().or(launching.resume.clone());
        });
        Ok(edit)
    }

    async fn launch(
        &self,
        agent: &Arc<Agent>,
        prepared: Prepared,
        size: Size,
    ) -> Result<(), Problem> {
        let Prepared { launching, plan, spec } = prepared;
        let new = NewSession {
            id: launching.session,
            name: agent.read(|record| record.name.clone()),
            spec,
            size,
            caller_env: launching.caller_env,
            private_env: plan
                .env
                .into_iter()
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
        };
        let started = self.sessions.start_or_restart(new).await;
        self.settle_launch(agent).await;
        started
    }
}

#[tonic::async_trait]
impl Agents for Conversations {
    fn session_of(
        &self,
        caller: &Principal,
        query: &str,
        exact: bool,
    ) -> Option<Result<SessionId, Problem>> {
        Some(
            self.search(caller, query, exact)?.map(|agent| agent.read(|it| it.run.session.clone())),
        )
    }

    fn is_resting(&self, id: &str) -> bool {
        self.find(&Principal::OWNER, id).map(|agent| agent.describe()).is_ok_and(|it| {
            matches!(it.state(), v1::AgentState::Idle | v1::AgentState::Done)
                && it.current.is_none()
                && it.queue.is_empty()
                && !it.unattended
        })
    }

    async fn restart(
        &self,
        id: &str,
        caller_env: CallerEnv,
        receipt: Receipt,
    ) -> Result<(), Problem> {
        let agent = self.find(&Principal::OWNER, id).map_err(|_| {
            Problem::not_found("this session's conversation was removed")
                .hint("`lumbridge agent start` starts a new one")
        })?;
        self.clone().resume(agent, caller_env, receipt).await.map(drop)
    }
}

fn agent_spec(
    request: &v1::StartAgentRequest,
    task: Option<&v1::Task>,
) -> Result<AgentSpec, Problem> {
    let command = Some(request.command.clone()).filter(|command| !command.is_empty());
    let harness = match (&command, request.harness.as_str()) {
        (None, "") => {
            Err(Problem::invalid("no agent is named")
                .hint("`lumbridge agent harnesses` lists them"))
        }
        (None, name) => Ok(name.to_owned()),
        (Some(command), "") if request.chat => {
            Ok(Path::new(command).file_name().unwrap_or_default().to_string_lossy().into_owned())
        }
        (Some(_), _) => Err(Problem::invalid("a command stands in for a harness only in a chat")
            .hint("give a harness, or --chat with --command")),
    }?;
    let cwd = match task {
        Some(task) if request.cwd.is_empty() => task.path.clone(),
        _ if Path::new(&request.cwd).is_absolute() => request.cwd.clone(),
        _ => {
            return Err(Problem::invalid("an agent needs a task or a folder to work in")
                .hint("give --task, or an absolute path with --cwd"));
        }
    };
    Ok(AgentSpec {
        harness,
        chat: request.chat,
        unattended: false,
        command,
        arguments: request.arguments.clone(),
        profile: request.profile.clone(),
        account_folder: None,
        sandbox: request.sandbox,
        role: if request.planner { Role::Planner } else { Role::Lane },
        cwd,
    })
}

fn folder_in(task: Option<&v1::Task>, last: &str) -> String {
    task.filter(|task| !Path::new(last).starts_with(&task.path))
        .map_or(last, |task| &task.path)
        .to_owned()
}

fn new_record(
    id: &ConversationId,
    agent: AgentSpec,
    session: &SessionId,
    task: Option<&v1::Task>,
) -> Result<Record, Problem> {
    Ok(Record {
        name: text::name(&agent.harness)?,
        task_id: task.map(|task| task.id.clone()).unwrap_or_default(),
        project_id: task.map(|task| task.project_id.clone()).unwrap_or_default(),
        agent,
        created_at: clock::now_millis(),
        run: Run::in_session(session.clone()),
        revision: 0,
        conversation: Conversation::new(id),
        hushed: false,
        removed: false,
    })
}
