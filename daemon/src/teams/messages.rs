//! Durable messages. Each waits in its recipient's mailbox until it is read.

use lumbridge_api::v1;
use lumbridge_core::access::Principal;
use lumbridge_core::{MessageId, Problem, ProblemKind, lookup};
use sqlx::SqliteConnection;

use super::{ALL, Caller, Mailbox, PLANNER, Teams, USER};
use crate::clock;
use crate::store::{Receipt, problem};

/// From one sender to one recipient. More are refused.
const MAX_UNREAD: u32 = 100;
/// A project's older messages are dropped, unless they are unread. Broadcasts count as read.
const KEPT: u32 = 5000;
/// One read ends with the message that takes it past this, so as not to swamp an agent's context.
const READ_BYTES: usize = 32 << 10;
const READ_MESSAGES: u32 = 50;
const LISTED: u32 = 200;

/// Takes the project as ?1 and the mailbox as ?2.
macro_rules! unread_messages {
    ($columns:literal, $rest:literal) => {
        concat!(
            "SELECT ",
            $columns,
            " FROM messages WHERE project_id = ?1 AND (
                (recipient = ?2 AND read = 0) OR (recipient = 'all' AND sender != ?2 AND ?2 != 'user'
                AND number > coalesce(
                    (SELECT number FROM broadcasts_read WHERE project_id = ?1 AND mailbox = ?2), 0))) ",
            $rest
        )
    };
}

#[derive(Clone, sqlx::FromRow)]
pub(super) struct Message {
    number: i64,
    pub id: String,
    pub project_id: String,
    pub sender: String,
    pub sender_name: String,
    recipient_name: String,
    pub text: String,
    pub at: i64,
    read: bool,
}

impl From<Message> for v1::TeamMessage {
    fn from(it: Message) -> Self {
        let Message { id, sender_name: from, recipient_name: to, text, at, read, .. } = it;
        Self { id, from, to, text, at, read }
    }
}

pub(super) async fn unread(
    connection: &mut SqliteConnection,
    caller: &Caller,
) -> Result<u32, Problem> {
    let query = sqlx::query_scalar(unread_messages!("count(*)", ""));
    let query = query.bind(&caller.project.id).bind(&caller.mailbox.key);
    query.fetch_one(connection).await.map_err(problem)
}

pub(super) async fn post(
    transaction: &mut SqliteConnection,
    caller: &Caller,
    to: &Mailbox,
    text: &str,
) -> Result<v1::TeamMessage, Problem> {
    let (project, from) = (&caller.project.id, &caller.mailbox);
    let waiting = sqlx::query_scalar(
        "SELECT count(*) FROM messages
         WHERE project_id = ? AND recipient = ? AND read = 0 AND sender = ? AND recipient != 'all'",
    );
    let waiting = waiting.bind(project).bind(&to.key).bind(&from.key);
    let waiting: u32 = waiting.fetch_one(&mut *transaction).await.map_err(problem)?;
    if waiting >= MAX_UNREAD {
        let message = format!("{} has {MAX_UNREAD} unread messages from you", to.name);
        return Err(Problem::new(ProblemKind::Exhausted, message).hint("wait until it reads them"));
    }
    sqlx::query(
        "DELETE FROM messages WHERE project_id = ?1 AND (read = 1 OR recipient = 'all') AND number <=
         (SELECT number FROM messages WHERE project_id = ?1 ORDER BY number DESC LIMIT 1 OFFSET ?2)",
    )
    .bind(project)
    .bind(KEPT)
    .execute(&mut *transaction)
    .await
    .map_err(problem)?;
    let posted: Message = sqlx::query_as(
        "INSERT INTO messages (id, project_id, sender, sender_name, recipient, recipient_name, text, at)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING *",
    )
    .bind(MessageId::generate().to_string())
    .bind(project)
    .bind(&from.key)
    .bind(&from.name)
    .bind(&to.key)
    .bind(&to.name)
    .bind(text)
    .bind(clock::now_millis())
    .fetch_one(transaction)
    .await
    .map_err(problem)?;
    Ok(posted.into())
}

impl Teams {
    /// Only within the caller's project, so that a refusal names nothing of another.
    fn recipient(&self, caller: &Caller, name: &str) -> Result<Mailbox, Problem> {
        if let (ALL, Some(member)) = (name, &caller.member) {
            member.require_planner("broadcast")?;
        }
        if [USER, PLANNER, ALL].contains(&name) {
            return Ok(Mailbox::fixed(name));
        }
        let tasks = self.tasks_of(&caller.project);
        let by_agent = || {
            let agents = self.agents_of(&caller.project);
            let agent = agents.iter().find(|agent| agent.id == name || agent.name == name)?;
            let task = tasks.iter().find(|task| task.id == agent.task_id && agent.role != PLANNER);
            Some(task.map_or(Mailbox::fixed(PLANNER), Mailbox::of_task))
        };
        let by_name = tasks.iter().map(Mailbox::of_task).filter(|it| it.name == name);
        if let [mailbox] = &by_name.collect::<Vec<_>>()[..] {
            return Ok(mailbox.clone());
        }
        by_agent().map(Ok).unwrap_or_else(|| {
            lookup::find(tasks.iter(), name).map(Mailbox::of_task).map_err(|problem| {
                problem.hint("send to \"planner\", to \"user\", or to one of the project's tasks by name or id")
            })
        })
    }

    pub(super) async fn send(
        self,
        principal: Principal,
        request: v1::SendMessageRequest,
        receipt: Receipt,
    ) -> Result<v1::TeamMessage, Problem> {
        let caller = self.caller(&principal, &request.project)?;
        let to = self.recipient(&caller, &request.to)?;
        let text = self.clean(&caller, "message", &request.text)?;
        let mut transaction = self.store.pool().begin().await.map_err(problem)?;
        let message = post(&mut transaction, &caller, &to, &text).await?;
        receipt.record(&mut transaction, &message).await?;
        transaction.commit().await.map_err(problem)?;
        if to.key == USER {
            self.publish().await;
        }
        Ok(message)
    }

    /// The receipt holds the messages, so an answer that a crash cuts off is given again.
    pub(super) async fn read(
        self,
        principal: Principal,
        request: v1::ReadMessagesRequest,
        receipt: Receipt,
    ) -> Result<v1::TeamMessageList, Problem> {
        let caller = self.caller(&principal, &request.project)?;
        let (project, mailbox) = (&caller.project.id, &caller.mailbox.key);
        let mut transaction = self.store.pool().begin().await.map_err(problem)?;
        let query = sqlx::query_as(unread_messages!("*", "ORDER BY number LIMIT ?3"));
        let query = query.bind(project).bind(mailbox).bind(READ_MESSAGES);
        let mut messages: Vec<Message> =
            query.fetch_all(&mut *transaction).await.map_err(problem)?;
        let mut bytes = 0;
        messages.retain(|message| {
            bytes += message.text.len();
            bytes - message.text.len() < READ_BYTES
        });
        // An agent may ask often, and an answer with nothing in it needs no receipt.
        let Some(last) = messages.last().map(|message| message.number) else {
            return Ok(v1::TeamMessageList::default());
        };
        for sql in [
            "UPDATE messages SET read = 1 WHERE project_id = ?1 AND recipient = ?2 AND read = 0 AND number <= ?3",
            "INSERT INTO broadcasts_read VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET number = ?3",
        ] {
            let query = sqlx::query(sql).bind(project).bind(mailbox).bind(last);
            query.execute(&mut *transaction).await.map_err(problem)?;
        }
        let list = v1::TeamMessageList {
            messages: messages.into_iter().map(|it| Message { read: true, ..it }.into()).collect(),
            unread: unread(&mut transaction, &caller).await?,
        };
        receipt.record(&mut transaction, &list).await?;
        transaction.commit().await.map_err(problem)?;
        if mailbox == USER {
            self.publish().await;
        }
        Ok(list)
    }

    pub(super) async fn list_messages(
        &self,
        principal: &Principal,
        project: &str,
    ) -> Result<v1::TeamMessageList, Problem> {
        let caller = self.caller(principal, project)?;
        let mut connection = self.store.pool().acquire().await.map_err(problem)?;
        let query = sqlx::query_as(
            "SELECT * FROM messages WHERE project_id = ?1
             AND (?2 = 'user' OR sender = ?2 OR recipient IN (?2, 'all')) ORDER BY number DESC LIMIT ?3",
        );
        let query = query.bind(&caller.project.id).bind(&caller.mailbox.key).bind(LISTED);
        let latest: Vec<Message> = query.fetch_all(&mut *connection).await.map_err(problem)?;
        let messages = latest.into_iter().rev().map(Into::into).collect();
        Ok(v1::TeamMessageList { messages, unread: unread(&mut connection, &caller).await? })
    }
}
