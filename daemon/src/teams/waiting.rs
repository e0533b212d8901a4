//! What a team puts on the waiting list: layout proposals, and messages to the user.

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use lumbridge_api::v1::{self, AgentChoiceKind, WaitingKind};
use lumbridge_api::{LOCAL_HOST, agents};
use lumbridge_core::Problem;
use lumbridge_core::access::Principal;
use lumbridge_gates::shorten;
use tokio_stream::wrappers::WatchStream;

use super::messages::{self, Message};
use super::proposals::Proposal;
use super::{Mailbox, Teams};
use crate::store::{Receipt, problem};
use crate::waiting::{Answer, Source, options};

const ALLOW: &str = "allow";
/// The others follow as these are read.
const LISTED_MESSAGES: u32 = 50;

impl Teams {
    pub(super) async fn publish(&self) {
        let (reading, items) = &*self.items;
        let _reading = reading.lock().await;
        match self.gather().await {
            Ok(new) => _ = items.send_replace(new),
            Err(problem) => tracing::warn!("cannot list what agents ask of the user: {problem}"),
        }
    }

    async fn gather(&self) -> Result<Vec<v1::WaitingItem>, Problem> {
        let base = v1::WaitingItem {
            host_id: self.store.host_id().to_string(),
            host: LOCAL_HOST.into(),
            ..Default::default()
        };
        let choice = |id: &str, label: &str, kind: AgentChoiceKind| v1::AgentChoice {
            id: id.into(),
            label: label.into(),
            kind: kind.into(),
        };
        let proposal = |it: Proposal| v1::WaitingItem {
            id: it.item_id,
            kind: WaitingKind::Proposal.into(),
            title: match it.reason.as_str() {
                "" => "Rearrange the panels?".into(),
                reason => format!("Rearrange the panels? {reason}"),
            },
            detail: it.steps,
            source: it.author,
            task_id: it.task_id,
            project_id: it.project_id,
            at: it.at,
            options: vec![
                choice(ALLOW, "Apply", AgentChoiceKind::Allow),
                choice("deny", "Decline", AgentChoiceKind::Deny),
            ],
            ..base.clone()
        };
        let message = |it: Message| v1::WaitingItem {
            id: it.id,
            kind: WaitingKind::Message.into(),
            title: shorten(it.text.trim().lines().next().unwrap_or_default(), 160),
            detail: if it.text.len() > 160 || it.text.contains('\n') {
                it.text
            } else {
                String::new()
            },
            source: it.sender_name,
            task_id: self
                .tasks
                .find(&it.sender)
                .map(|task| task.id)
                .ok()
                .filter(|id| *id == it.sender)
                .unwrap_or_default(),
            project_id: it.project_id,
            at: it.at,
            options: options(&[(agents::DISMISS, "Dismiss")]),
            takes_text: true,
            ..base.clone()
        };
        let unread = sqlx::query_as(
            "SELECT * FROM messages WHERE recipient = 'user' AND read = 0 ORDER BY number LIMIT ?",
        );
        let unread: Vec<Message> =
            unread.bind(LISTED_MESSAGES).fetch_all(self.store.pool()).await.map_err(problem)?;
        let proposals = self.store.load().await?.into_iter().map(proposal);
        Ok(proposals.chain(unread.into_iter().map(message)).collect())
    }

    /// Marks a message to the user as read, and sends any text back.
    async fn reply(
        &self,
        item: &v1::WaitingItem,
        answer: Answer,
        receipt: &Receipt,
    ) -> Result<bool, Problem> {
        let user = self.caller(&Principal::OWNER, &item.project_id)?;
        let text = match answer {
            Answer::Text(text) => Some(self.clean(&user, "message", &text)?),
            Answer::Option(_) => None,
        };
        let mut transaction = self.store.pool().begin().await.map_err(problem)?;
        let read =
            sqlx::query_as("UPDATE messages SET read = 1 WHERE id = ? AND read = 0 RETURNING *");
        let read: Option<Message> =
            read.bind(&item.id).fetch_optional(&mut *transaction).await.map_err(problem)?;
        let Some(Message { sender: key, sender_name: name, .. }) = read else { return Ok(false) };
        if let Some(text) = text {
            messages::post(&mut transaction, &user, &Mailbox { key, name }, &text).await?;
        }
        receipt.record(&mut transaction, &v1::AnswerWaitingResponse {}).await?;
        transaction.commit().await.map_err(problem)?;
        Ok(true)
    }
}

#[tonic::async_trait]
impl Source for Teams {
    fn items(&self) -> Vec<v1::WaitingItem> {
        self.items.1.borrow().clone()
    }

    fn changes(&self) -> BoxStream<'static, ()> {
        WatchStream::new(self.items.1.subscribe()).map(drop).boxed()
    }

    async fn answer(
        &self,
        item: &v1::WaitingItem,
        answer: Answer,
        receipt: &Receipt,
    ) -> Result<bool, Problem> {
        let answered = match (item.kind(), answer) {
            (WaitingKind::Proposal, Answer::Option(option)) => {
                self.settle(&item.id, option == ALLOW, receipt).await?
            }
            (_, answer) => self.reply(item, answer, receipt).await?,
        };
        self.publish().await;
        Ok(answered)
    }
}
