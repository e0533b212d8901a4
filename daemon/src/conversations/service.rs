//! The Conversations service.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use lumbridge_api::{status, v1};
use lumbridge_conversation::{AgentState, Continuity, Conversation, Effects, Signal};
use lumbridge_core::Problem;
use lumbridge_core::access::Principal;
use prost::Message;
use tokio::time::timeout;
use tonic::{Request, Status};

use super::{Agent, Conversations, Record, describe, transcript};
use crate::rpc::{self, Replies, Reply, replies, reply};
use crate::watch::Changes;

/// How long a resume waits for the agent to be ready, and then to show its continuity.
const READY_PATIENCE: Duration = Duration::from_secs(20);
const CONTINUITY_PATIENCE: Duration = Duration::from_secs(1);

pub struct ConversationService(pub Conversations);

impl ConversationService {
    fn open<T>(
        &self,
        request: Request<T>,
        name: impl Fn(&T) -> &str,
    ) -> Result<(Arc<Agent>, T), Status> {
        let (caller, request) = rpc::open(request)?;
        Ok((self.0.find(&caller, name(&request)).map_err(status::from_problem)?, request))
    }

    async fn launch_again(
        &self,
        caller: &Principal,
        mut request: v1::ResumeAgentRequest,
    ) -> Result<(Arc<Agent>, v1::ResumeAgentResponse), Problem> {
        let (conversations, caller) = (self.0.clone(), caller.clone());
        let (caller_env, name) =
            (std::mem::take(&mut request.caller_env), request.conversation.clone());
        let work = async move |receipt| {
            let agent = conversations.find(&caller, &name)?;
            conversations.resume(agent, caller_env, receipt).await
        };
        let response = self.0.store.once(&request.request_id, &request, work).await?;
        Ok((self.0.find(&Principal::OWNER, &response.conversation_id)?, response))
    }

    /// For a request that only gives the agent orders.
    async fn order<T: prost::Name, Response: Message + Default + 'static>(
        &self,
        caller: Principal,
        (request_id, name, request): (&str, &str, &T),
        change: impl FnOnce(&mut Conversation, &mut Effects) -> Result<(), Problem> + Send + 'static,
    ) -> Reply<Response> {
        let (conversations, name) = (self.0.clone(), name.to_owned());
        let work = async move |receipt| {
            let mut edit = conversations.edit(&conversations.find(&caller, &name)?).await?;
            edit.apply(change)?;
            edit.answer(&receipt, Response::default()).await
        };
        reply(self.0.store.once(request_id, request, work).await)
    }
}

async fn until(agent: &Agent, holds: impl Fn(&Record) -> bool) {
    // The agent holds the sender, so the wait cannot fail.
    drop(agent.record.subscribe().wait_for(holds).await);
}

/// Fails if the agent ends before it is up.
async fn learn_continuity(agent: &Agent) -> Result<Continuity, Problem> {
    let is_up = |it: &Conversation| {
        it.ready || !matches!(it.state, AgentState::Starting | AgentState::Unknown)
    };
    let is_known = |it: &Conversation| it.continuity != Some(Continuity::Ambiguous);
    // One that is in trouble may be about to end.
    let is_sound = |it: &Conversation| it.trouble.is_none();
    let wait = |patience, holds: fn(&Conversation) -> bool| {
        timeout(patience, until(agent, move |it| !it.conversation.live || holds(&it.conversation)))
    };
    let _ = wait(READY_PATIENCE, is_up).await;
    let _ = wait(CONTINUITY_PATIENCE, is_known).await;
    let _ = wait(CONTINUITY_PATIENCE, is_sound).await;
    let continuity = agent.read(|it| it.conversation.continuity).unwrap_or(Continuity::Ambiguous);
    if agent.is_live() { Ok(continuity) } else { Err(ended(agent, "it had resumed")) }
}

fn ended(agent: &Agent, before: &str) -> Problem {
    let (evidence, trouble) =
        agent.read(|it| (it.conversation.evidence.detail.clone(), it.conversation.trouble.clone()));
    let (reason, hint) = trouble.map_or((evidence, None), |it| (it.message, it.hint));
    let history = || format!("`lumbridge history {}` shows what it last wrote", agent.id);
    Problem::refused(format!("{} ended before {before}: {reason}", agent.label()))
        .hint(hint.unwrap_or_else(history))
}

fn is_in(states: &[v1::AgentState], conversation: &Conversation) -> bool {
    let has_work = conversation.open_attempts().next().is_some() && conversation.holder().is_none();
    let rests = matches!(conversation.state, AgentState::Idle | AgentState::Done);
    states.contains(&describe::state(conversation.state)) && !(rests && has_work)
}

fn explain(agent: &Agent) -> v1::AgentExplanation {
    let conversation = agent.describe();
    let (mut signals, not_ready) = {
        let passing = agent.passing();
        (passing.signals.clone(), passing.not_ready.clone())
    };
    if signals.is_empty() {
        let Conversation { evidence, state, .. } = agent.read(|record| record.conversation.clone());
        signals.push(Signal { evidence, state: Some(state) });
    }
    let signals = signals.into_iter().map(|signal| v1::AgentSignal {
        evidence: describe::evidence(&signal.evidence),
        state: signal.state.map(|state| describe::state(state).into()),
    });
    let waits = match &conversation.current {
        // One that was dispatched just as the user began to type waits too.
        Some(current) if !current.confirmed && conversation.queue.is_empty() => {
            not_ready.unwrap_or_default()
        }
        _ if conversation.queue.is_empty() => String::new(),
        Some(current) => format!("prompt {} is running", current.id),
        None => not_ready.unwrap_or("the agent is not ready".to_owned()),
    };
    let held = agent.held().unwrap_or(waits);
    v1::AgentExplanation { conversation: Some(conversation), signals: signals.collect(), held }
}

#[tonic::async_trait]
impl v1::conversations_server::Conversations for ConversationService {
    type WatchStream = Replies<v1::ConversationChanges>;
    type ReadTranscriptStream = Replies<v1::TranscriptPage>;

    async fn start(
        &self,
        request: Request<v1::StartAgentRequest>,
    ) -> Reply<v1::StartAgentResponse> {
        let ((_, request), conversations) = (rpc::open(request)?, self.0.clone());
        // Neither the caller's variables nor its terminal need be the same at a repeat.
        let identity =
            v1::StartAgentRequest { caller_env: Default::default(), size: None, ..request.clone() };
        let work =
            |receipt| conversations.start(request, super::Commission::for_a_person(), receipt);
        reply(self.0.store.once(&identity.request_id, &identity, work).await)
    }

    async fn resume(
        &self,
        request: Request<v1::ResumeAgentRequest>,
    ) -> Reply<v1::ResumeAgentResponse> {
        let (caller, request) = rpc::open(request)?;
        let resume = async {
            let (agent, mut response) = self.launch_again(&caller, request.clone()).await?;
            let continuity = match learn_continuity(&agent).await {
                // A terminal agent quits when it does not know the id. That is now forgotten.
                Err(_)
                    if agent.read(|it| {
                        it.run.resume.is_some() && it.conversation.provider_session.is_none()
                    }) =>
                {
                    let (conversation, generation) =
                        (agent.id.to_string(), agent.read(|it| it.conversation.generation));
                    let request_id =
                        format!("start {conversation} anew after generation {generation}");
                    let anew = v1::ResumeAgentRequest { request_id, conversation, ..request };
                    response = self.launch_again(&caller, anew).await?.1;
                    learn_continuity(&agent).await?
                }
                learned => learned?,
            };
            let continuity = describe::continuity(continuity).to_owned();
            Ok(v1::ResumeAgentResponse { continuity, ..response })
        };
        reply(resume.await)
    }

    async fn get(&self, request: Request<v1::GetConversationRequest>) -> Reply<v1::Conversation> {
        reply(Ok(self.open(request, |request| &request.conversation)?.0.describe()))
    }

    async fn list(
        &self,
        request: Request<v1::ListConversationsRequest>,
    ) -> Reply<v1::ListConversationsResponse> {
        let agents = self.0.visible(&rpc::open(request)?.0);
        let conversations = agents.iter().map(|agent| agent.describe()).collect();
        reply(Ok(v1::ListConversationsResponse { conversations }))
    }

    async fn watch(
        &self,
        request: Request<v1::WatchConversationsRequest>,
    ) -> Reply<Self::WatchStream> {
        let (caller, _) = rpc::open(request)?;
        let changes = self.0.watch().subscribe().filter_map(move |changes| {
            let Changes { revision, snapshot, mut changed, removed_ids } = changes;
            changed.retain(|conversation| caller.sees(&conversation.session_id));
            let seen = snapshot || !(changed.is_empty() && removed_ids.is_empty());
            let changes = v1::ConversationChanges { revision, snapshot, changed, removed_ids };
            std::future::ready(seen.then_some(Ok(changes)))
        });
        replies(Ok(changes))
    }

    async fn wait(&self, request: Request<v1::WaitForAgentRequest>) -> Reply<v1::Conversation> {
        let (agent, request) = self.open(request, |request| &request.conversation)?;
        let states: Vec<v1::AgentState> = request.states().collect();
        until(&agent, |it| !it.conversation.live || is_in(&states, &it.conversation)).await;
        let conversation = agent.describe();
        if conversation.state() == v1::AgentState::Ended && !states.contains(&v1::AgentState::Ended)
        {
            let names: Vec<&str> = states.iter().map(|state| state.word()).collect();
            return reply(Err(ended(&agent, &format!("it was {}", names.join(" or ")))));
        }
        reply(Ok(conversation))
    }

    async fn explain(
        &self,
        request: Request<v1::GetConversationRequest>,
    ) -> Reply<v1::AgentExplanation> {
        reply(Ok(explain(&self.open(request, |request| &request.conversation)?.0)))
    }

    async fn configure(
        &self,
        request: Request<v1::ConfigureAgentRequest>,
    ) -> Reply<v1::ConfigureAgentResponse> {
        let (caller, request) = rpc::open(request)?;
        let v1::ConfigureAgentRequest { mode, model, effort, .. } = request.clone();
        let change = move |conversation: &mut Conversation, effects: &mut Effects| {
            if !mode.is_empty() {
                conversation.set_mode(&mode, effects)?;
            }
            if !model.is_empty() {
                conversation.set_model(&model, effects)?;
            }
            if effort.is_empty() { Ok(()) } else { conversation.set_effort(&effort, effects) }
        };
        self.order(caller, (&request.request_id, &request.conversation, &request), change).await
    }

    async fn interrupt(
        &self,
        request: Request<v1::InterruptAgentRequest>,
    ) -> Reply<v1::InterruptAgentResponse> {
        let (caller, request) = rpc::open(request)?;
        let identity = (&*request.request_id, &*request.conversation, &request);
        self.order(caller, identity, Conversation::interrupt).await
    }

    async fn remove(
        &self,
        request: Request<v1::RemoveConversationRequest>,
    ) -> Reply<v1::RemoveConversationResponse> {
        let ((caller, request), conversations) = (rpc::open(request)?, self.0.clone());
        let name = request.conversation.clone();
        let work = async move |receipt| {
            if conversations.remove_unreadable(&name, &receipt).await? {
                return Ok(v1::RemoveConversationResponse {});
            }
            conversations.clone().remove(conversations.find(&caller, &name)?, receipt).await
        };
        reply(self.0.store.once(&request.request_id, &request, work).await)
    }

    async fn read_transcript(
        &self,
        request: Request<v1::ReadTranscriptRequest>,
    ) -> Reply<Self::ReadTranscriptStream> {
        let (agent, request) = self.open(request, |request| &request.conversation)?;
        replies(Ok(transcript::read(self.0.store.pool().clone(), agent, request)))
    }
}
