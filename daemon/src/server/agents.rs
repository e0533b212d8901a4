//! Agents, what they spend, what they wait for, and the review of their work.

use std::sync::Arc;

use lumbridge_api::v1;
use lumbridge_core::Problem;
use tonic::service::Routes;

use super::basics::Basics;
use crate::chat_agents::ChatAgents;
use crate::conversations::{AgentDrivers, ConversationService, Conversations, PromptService};
use crate::headless_agents::HeadlessAgents;
use crate::profiles::Profiles;
use crate::review::Reviews;
use crate::terminal_agents::TerminalAgents;
use crate::usage::Usage;
use crate::waiting::Waiting;

#[derive(Clone)]
pub struct Agents {
    pub profiles: Profiles,
    pub conversations: Conversations,
    pub usage: Usage,
    pub waiting: Waiting,
}

impl Agents {
    pub async fn load(basics: &Basics) -> Result<Self, Problem> {
        let Basics { home, settings, store, sessions, workspaces, tasks, harnesses, .. } = basics;
        let profiles = Profiles::load(store.clone(), harnesses.clone()).await?;
        basics.secrets.know_profiles(profiles.clone());
        basics.sandboxes.know_profiles(profiles.clone());
        let conversations = Conversations::load(
            (home.clone(), store.clone(), settings.clone()),
            sessions.clone(),
            Arc::new(workspaces.clone()),
            tasks.clone(),
            profiles.clone(),
        )
        .await?;
        let usage =
            Usage::start(store.clone(), profiles.clone(), conversations.clone(), tasks.clone());
        let waiting =
            Waiting::start(store.clone(), conversations.clone(), workspaces.watch().clone())
                .await?;
        waiting.add_source(Arc::new(basics.notices.clone()));
        let terminal = TerminalAgents::new(home.clone(), sessions.clone(), harnesses.clone());
        let drivers = AgentDrivers {
            terminal: Arc::new(terminal.clone()),
            chat: Arc::new(ChatAgents {
                sessions: sessions.clone(),
                harnesses: harnesses.clone(),
                settings: settings.clone(),
            }),
            headless: Arc::new(HeadlessAgents {
                home: home.clone(),
                sessions: sessions.clone(),
                harnesses: harnesses.clone(),
            }),
        };
        conversations.drive_with(drivers).await;
        tokio::spawn(terminal.recognise(conversations.clone()));
        Ok(Self { profiles, conversations, usage, waiting })
    }

    pub fn offer(&self, basics: &Basics, routes: Routes) -> Routes {
        let Self { profiles, conversations, usage, waiting } = self.clone();
        let Basics { store, tasks, workspaces, .. } = basics.clone();
        let reviews = Reviews::new(store, tasks, workspaces, conversations.clone());
        let prompts = v1::prompts_server::PromptsServer::new(PromptService(conversations.clone()));
        routes
            .add_service(v1::conversations_server::ConversationsServer::new(ConversationService(
                conversations,
            )))
            .add_service(v1::profiles_server::ProfilesServer::new(profiles))
            .add_service(prompts.max_decoding_message_size(crate::messages::PROMPT_REQUEST_BYTES))
            .add_service(v1::reviews_server::ReviewsServer::new(reviews))
            .add_service(v1::usage_server::UsageServer::new(usage))
            .add_service(v1::waiting_server::WaitingServer::new(waiting))
    }
}
