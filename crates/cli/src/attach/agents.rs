//! What `attach` knows of agents: which have no terminal, which waits next, and which is in view.

use std::time::Duration;

use lumbridge_api::v1::{self, Session};
use lumbridge_client::{Client, Start};
use lumbridge_core::Problem;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use super::viewer::{Leave, Viewer};
use crate::commands::{agent, waiting};
use crate::context::Context;

/// A terminal does not say whether anyone is looking at it, so it counts as in focus for this long
/// after a key.
const ATTENTION: Duration = Duration::from_secs(30);
const REMINDER_PAUSE: Duration = Duration::from_secs(1);

/// The chat agent that a session carries, whose output is its protocol and not a screen.
pub async fn chat_in(context: &Context, session: &Session) -> Option<v1::Conversation> {
    let id = session.owner.strip_prefix("conversation:")?;
    agent::find(context, id).await.ok().filter(|conversation| conversation.chat)
}

/// The sessions that have a terminal.
pub async fn terminals(context: &Context) -> Result<Vec<Session>, Problem> {
    let (mut sessions, agents) = (context.sessions().await?, agent::all(context).await?);
    sessions.retain(|session| !agents.iter().any(|it| it.chat && it.session_id == session.id));
    Ok(sessions)
}

/// Tells the runtime which session the user is at.
pub struct Presence {
    session: watch::Sender<String>,
    told_at: Instant,
}

impl Presence {
    pub fn start(client: Client, session: &str) -> Self {
        let (session, mut sessions) = watch::channel(session.to_owned());
        tokio::spawn(async move {
            let mut look = None;
            loop {
                let conversation_id = sessions.borrow_and_update().clone();
                let view = v1::InView { conversation_id, focused: true, ..Default::default() };
                // A token may not be allowed to say, and nothing else depends on it.
                let next = match client.connection(Start::Never).await {
                    Ok(connection) => connection.waiting().look(view).await.ok(),
                    Err(_) => None,
                };
                // Only now, or what arrived between the two would be announced.
                drop(std::mem::replace(&mut look, next));
                let changed = timeout(ATTENTION, sessions.changed()).await;
                if match changed {
                    Ok(changed) => changed.is_err(),
                    Err(_) => {
                        drop(look.take());
                        sessions.changed().await.is_err()
                    }
                } {
                    return;
                }
            }
        });
        Self { session, told_at: Instant::now() }
    }

    pub fn move_to(&mut self, session: &str) {
        self.session.send_replace(session.to_owned());
        self.told_at = Instant::now();
    }

    pub fn still_here(&mut self) {
        if self.told_at.elapsed() > REMINDER_PAUSE {
            self.session.send_modify(|_| {});
            self.told_at = Instant::now();
        }
    }
}

impl Viewer<'_> {
    /// Goes to the next session that has something waiting, in the list's order.
    pub async fn next_waiting(&mut self, current: &str) -> Result<(), Leave> {
        let context = self.context;
        let both = async { Ok((waiting::list(context).await?.items, terminals(context).await?)) };
        let Some((items, sessions)) = self.wait_for(both).await? else { return Ok(()) };
        let can_show = |item: &&v1::WaitingItem| {
            sessions.iter().any(|it| it.id == item.session_id && super::can_attach(it))
        };
        let after =
            items.iter().rposition(|item| item.session_id == current).map_or(0, |at| at + 1);
        let mut round = items[after..].iter().chain(&items[..after]).filter(can_show);
        match (round.next(), items.first()) {
            (Some(item), _) => {
                if item.session_id != current {
                    self.switch_to(&item.session_id).await;
                }
                self.notify(format!("{}: {}", item.source, item.title));
            }
            (None, Some(item)) => self.notify(format!(
                "{} has no terminal; `lumbridge answer {}`: {}",
                item.source, item.id, item.title
            )),
            (None, None) => self.notify("Nothing is waiting on you"),
        }
        Ok(())
    }
}
