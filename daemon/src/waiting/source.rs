//! How another capability puts its items in the list.

use futures_util::stream::BoxStream;
use lumbridge_api::v1;
use lumbridge_conversation::{Choice, ChoiceKind, Reply};
use lumbridge_core::Problem;

use crate::store::Receipt;

#[tonic::async_trait]
pub trait Source: Send + Sync {
    /// From memory. An item's id is globally unique, and new for each occasion: it is announced once.
    fn items(&self) -> Vec<v1::WaitingItem>;

    /// A sentence for each part of the source that cannot be read.
    fn unreadable(&self) -> Vec<String> {
        Vec::new()
    }

    /// Yields whenever `items` or `unreadable` may have changed.
    fn changes(&self) -> BoxStream<'static, ()>;

    /// Carries out an answer, and records the receipt with an `AnswerWaitingResponse`. Returns false
    /// if the item is gone.
    async fn answer(
        &self,
        item: &v1::WaitingItem,
        answer: Answer,
        receipt: &Receipt,
    ) -> Result<bool, Problem>;
}

pub enum Answer {
    /// The id of one of the item's options.
    Option(String),
    /// Only for an item that takes text.
    Text(String),
}

impl Answer {
    pub(super) fn to(item: &v1::WaitingItem, reply: &Reply) -> Result<Self, Problem> {
        if let (Reply::Text(text), true) = (reply, item.takes_text) {
            return Ok(Self::Text(text.clone()));
        }
        let choice = |option: &v1::AgentChoice| Choice {
            id: option.id.clone(),
            label: option.label.clone(),
            kind: match option.kind() {
                v1::AgentChoiceKind::Allow => ChoiceKind::Allow,
                v1::AgentChoiceKind::Deny => ChoiceKind::Deny,
                _ => ChoiceKind::Other,
            },
        };
        let choices: Vec<Choice> = item.options.iter().map(choice).collect();
        Ok(Self::Option(reply.choose(&choices)?.id.clone()))
    }
}

/// An item's options, from their ids and labels.
pub fn options(options: &[(&str, &str)]) -> Vec<v1::AgentChoice> {
    let option = |&(id, label): &(&str, &str)| v1::AgentChoice {
        id: id.into(),
        label: label.into(),
        ..Default::default()
    };
    options.iter().map(option).collect()
}

/// An item's id: the same for the same occasion, in any runtime.
pub fn id_for(prefix: char, occasion: &str) -> String {
    let hash = ring::digest::digest(&ring::digest::SHA256, occasion.as_bytes());
    format!("{prefix}{}", &hex::encode(hash)[..15])
}
