//! Other hosts' waiting items, as a source of this machine's list.

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use lumbridge_api::v1;
use lumbridge_core::{Problem, ProblemKind};

use super::Mirror;
use crate::store::Receipt;
use crate::waiting::{Answer, Source};

pub struct FarWaiting(pub Mirror);

#[tonic::async_trait]
impl Source for FarWaiting {
    fn items(&self) -> Vec<v1::WaitingItem> {
        self.0.waiting.items()
    }

    fn unreadable(&self) -> Vec<String> {
        let is_unheard = |host: &&v1::Host| {
            let states = [v1::HostState::Recovering, v1::HostState::Blocked];
            !host.host_id.is_empty() && states.contains(&host.state())
        };
        let sentence = |host: &v1::Host| format!("Host {} is away, so it may need you.", host.name);
        let hosts = self.0.shared.hosts.watch().items();
        let mut sentences: Vec<String> = hosts.iter().filter(is_unheard).map(sentence).collect();
        sentences.extend(self.0.conversations.read(|agents| {
            let silent = agents.filter(|agent| agent.state() == v1::AgentState::Unknown);
            let sentence = |agent: &v1::Conversation| {
                let (name, host) = (&agent.name, &agent.host);
                format!("The state of {name} on {host} is unknown, so it may need you.")
            };
            silent.map(sentence).collect::<Vec<_>>()
        }));
        sentences
    }

    fn changes(&self) -> BoxStream<'static, ()> {
        futures_util::stream::select_all([
            self.0.waiting.subscribe().map(drop).boxed(),
            self.0.conversations.subscribe().map(drop).boxed(),
            self.0.shared.hosts.watch().subscribe().map(drop).boxed(),
        ])
        .boxed()
    }

    /// The owner's answer is routed to the item's host, and never comes here.
    async fn answer(
        &self,
        item: &v1::WaitingItem,
        _: Answer,
        _: &Receipt,
    ) -> Result<bool, Problem> {
        let message = format!("this item is on host \"{}\"", item.host);
        Err(Problem::new(ProblemKind::Denied, message)
            .hint("answer it with the owner's token, and name no other host"))
    }
}
