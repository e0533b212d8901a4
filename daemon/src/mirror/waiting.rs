//! Other hosts' waiting items, as a source of this machine's list.

use std::collections::HashMap;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use lumbridge_api::v1;
use lumbridge_core::text::one_line;
use lumbridge_core::{Problem, ProblemKind};
use tokio_stream::wrappers::WatchStream;

use super::Mirror;
use crate::store::Receipt;
use crate::waiting::{Answer, Source};

/// Starts each sentence about another host. Those are not passed on, or two hosts that had added
/// each other would repeat them without end.
const OF_A_HOST: &str = "Host ";
const MAX_SENTENCES: usize = 20;
const MAX_SENTENCE_CHARS: usize = 400;

/// Whether a sentence in `unreadable` is about the host with this name. None is this one.
pub fn is_about(sentence: &str, host: Option<&str>) -> bool {
    let rest = sentence.strip_prefix(OF_A_HOST);
    rest.and_then(|rest| rest.split([' ', ':']).next()) == host
}

impl Mirror {
    pub(super) fn note_unreadable(&self, host_id: &str, sentences: &[String]) {
        let own = sentences.iter().filter(|it| is_about(it, None)).take(MAX_SENTENCES);
        let short = |it: &String| one_line(it).chars().take(MAX_SENTENCE_CHARS).collect();
        let own: Vec<String> = own.map(short).collect();
        let note =
            |all: &mut HashMap<_, _>| all.insert(host_id.to_owned(), own.clone()) != Some(own);
        self.shared.unreadable.send_if_modified(note);
    }
}

pub struct FarWaiting(pub Mirror);

#[tonic::async_trait]
impl Source for FarWaiting {
    fn items(&self) -> Vec<v1::WaitingItem> {
        self.0.waiting.items()
    }

    fn unreadable(&self) -> Vec<String> {
        let (hosts, said) =
            (self.0.shared.hosts.watch().items(), self.0.shared.unreadable.borrow());
        let mut sentences = Vec::new();
        for host in hosts.iter().filter(|host| !host.host_id.is_empty()) {
            let name = &host.name;
            match host.state() {
                v1::HostState::Recovering | v1::HostState::Blocked => {
                    sentences.push(format!("{OF_A_HOST}{name} is away, so it may need you."));
                }
                v1::HostState::Ready => {
                    let own = said.get(&host.host_id).into_iter().flatten();
                    sentences.extend(own.map(|sentence| format!("{OF_A_HOST}{name}: {sentence}")));
                }
                _ => {}
            }
        }
        sentences
    }

    fn changes(&self) -> BoxStream<'static, ()> {
        futures_util::stream::select_all([
            self.0.waiting.subscribe().map(drop).boxed(),
            WatchStream::new(self.0.shared.unreadable.subscribe()).map(drop).boxed(),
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
