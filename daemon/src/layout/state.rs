//! Keeps the layout: runs plans through the reducer, stores the result, and tells the watchers.

use std::path::Path;
use std::sync::Arc;

use futures_util::stream::select;
use futures_util::{Stream, StreamExt};
use lumbridge_api::v1;
use lumbridge_api::v1::panel::Shows;
use lumbridge_core::access::Principal;
use lumbridge_core::{Problem, SessionId};
use lumbridge_layout::{Command, Layout, Panel};
use sqlx::SqliteConnection;
use tokio::sync::{Mutex, watch};
use tokio_stream::wrappers::WatchStream;

use crate::conversations::Conversations;
use crate::sessions::{OWNED_BY_AGENT, Sessions};
use crate::store::{Receipt, Store, problem};
use crate::tasks::Tasks;

const MAX_COMMANDS: usize = 1000;
const MAX_PATH_BYTES: usize = 4096;

#[derive(Clone, Debug, Default)]
struct Revised {
    revision: u64,
    layout: Layout,
}

impl Revised {
    async fn load(store: &Store) -> Result<Self, Problem> {
        let query = sqlx::query_as("SELECT revision, arrangement FROM layout");
        let row: Option<(i64, String)> =
            query.fetch_optional(store.pool()).await.map_err(problem)?;
        let Some((revision, arrangement)) = row else { return Ok(Self::default()) };
        let layout = serde_json::from_str(&arrangement).ok().filter(Layout::is_sound);
        if layout.is_none() {
            tracing::warn!("the stored layout is damaged, so every session is detached");
        }
        Ok(Self { revision: revision as u64, layout: layout.unwrap_or_default() })
    }

    async fn save(&self, connection: &mut SqliteConnection) -> Result<(), Problem> {
        sqlx::query("INSERT OR REPLACE INTO layout (id, revision, arrangement) VALUES (1, ?, ?)")
            .bind(self.revision as i64)
            .bind(serde_json::to_string(&self.layout).map_err(Problem::internal)?)
            .execute(connection)
            .await
            .map(drop)
            .map_err(problem)
    }

    /// `None` if nothing would change.
    fn followed_by(&self, layout: Layout) -> Option<Self> {
        (layout != self.layout).then(|| Self { revision: self.revision + 1, layout })
    }

    fn describe(&self) -> v1::Layout {
        v1::Layout::new(self.revision, &self.layout)
    }
}

/// Clones share the layout.
#[derive(Clone)]
pub struct Layouts {
    store: Store,
    sessions: Sessions,
    conversations: Conversations,
    tasks: Tasks,
    /// Held from reading the layout until its successor is published.
    current: Arc<Mutex<Revised>>,
    published: watch::Sender<v1::Layout>,
}

impl Layouts {
    pub async fn load(
        store: Store,
        sessions: Sessions,
        conversations: Conversations,
        tasks: Tasks,
    ) -> Result<Self, Problem> {
        let current = Revised::load(&store).await?;
        let published = watch::Sender::new(current.describe());
        let layouts = Self {
            store,
            sessions,
            conversations,
            tasks,
            current: Arc::new(Mutex::new(current)),
            published,
        };
        tokio::spawn(layouts.clone().follow_removals());
        Ok(layouts)
    }

    async fn follow_removals(self) {
        let sessions = self.sessions.watch().subscribe().map(has_removals);
        let conversations = self.conversations.watch().subscribe().map(has_removals);
        let tasks = self.tasks.watch().subscribe().map(has_removals);
        let mut changes = std::pin::pin!(select(sessions, select(conversations, tasks)));
        while let Some(has_removals) = changes.next().await {
            if has_removals {
                self.get().await;
            }
        }
    }

    /// Never shows a session, conversation or task that has been removed, however lately.
    pub async fn get(&self) -> v1::Layout {
        let mut current = self.current.lock().await;
        if let Some(next) = current.followed_by(self.existing(&current.layout)) {
            let saved = async {
                next.save(&mut *self.store.pool().acquire().await.map_err(problem)?).await
            };
            // On a full disk the panel still goes. The next runtime would take it away again.
            if let Err(problem) = saved.await {
                tracing::warn!("the layout was not stored: {problem}");
            }
            self.publish(&mut current, next);
        }
        current.describe()
    }

    pub async fn watch(&self) -> impl Stream<Item = v1::Layout> + use<> {
        self.get().await;
        WatchStream::new(self.published.subscribe())
    }

    pub async fn apply(
        self,
        commands: Vec<v1::LayoutCommand>,
        receipt: Receipt,
    ) -> Result<v1::ApplyLayoutResponse, Problem> {
        let count = commands.len();
        if !(1..=MAX_COMMANDS).contains(&count) {
            return Err(Problem::invalid(format!("a plan must have 1 to {MAX_COMMANDS} commands"))
                .hint(format!("this one has {count}")));
        }
        let mut current = self.current.lock().await;
        let read = |(index, command): (usize, v1::LayoutCommand)| {
            (command.read(|shows| self.resolve(shows)))
                .map_err(|problem| Command::blame(problem, index, count))
        };
        let plan: Vec<Command> =
            commands.into_iter().enumerate().map(read).collect::<Result<_, _>>()?;
        let next = current.followed_by(self.existing(&current.layout).after(&plan)?);
        let response =
            v1::ApplyLayoutResponse { revision: next.as_ref().unwrap_or(&current).revision };

        let mut transaction = self.store.pool().begin().await.map_err(problem)?;
        if let Some(next) = &next {
            next.save(&mut transaction).await?;
        }
        receipt.record(&mut transaction, &response).await?;
        transaction.commit().await.map_err(problem)?;
        if let Some(next) = next {
            self.publish(&mut current, next);
        }
        Ok(response)
    }

    fn publish(&self, current: &mut Revised, next: Revised) {
        self.published.send_replace(next.describe());
        *current = next;
    }

    fn existing(&self, layout: &Layout) -> Layout {
        let conversations = self.conversations.visible(&Principal::OWNER);
        layout.retaining(|panel| match panel {
            Panel::Terminal(id) => self.sessions.get(id.as_str()).is_some(),
            Panel::Chat(id) => conversations.iter().any(|agent| agent.id == *id),
            Panel::Review { task } => self.tasks.find(task).is_ok(),
            Panel::Markdown { .. } => true,
        })
    }

    fn resolve(&self, shows: Shows) -> Result<Panel, Problem> {
        match shows {
            Shows::Session(name) => {
                let session = self.sessions.find(&Principal::OWNER, &name)?.snapshot();
                Ok(match session.launch.owner.strip_prefix(OWNED_BY_AGENT) {
                    Some(id) if session.launch.pipes => {
                        return self.resolve(Shows::Chat(id.into()));
                    }
                    _ => Panel::Terminal(SessionId::stored(session.id)),
                })
            }
            Shows::Chat(name) => {
                Ok(Panel::Chat(self.conversations.find(&Principal::OWNER, &name)?.id.clone()))
            }
            Shows::Review(task) => Ok(Panel::Review { task: self.tasks.find(&task)?.id }),
            Shows::Markdown(file) => {
                let host = self.store.host_id().clone();
                if !file.host_id.is_empty() && file.host_id != host.as_str() {
                    return Err(Problem::not_found(format!(
                        "no host has the id {:?}",
                        file.host_id
                    ))
                    .hint("leave the host out for a file on this one"));
                }
                Ok(Panel::Markdown { host, path: plain_path(&file.path)? })
            }
        }
    }
}

fn has_removals<T>(changes: crate::watch::Changes<T>) -> bool {
    changes.snapshot || !changes.removed_ids.is_empty()
}

/// One spelling for each path, so that a file gets one panel. The disk is not asked.
fn plain_path(path: &str) -> Result<String, Problem> {
    if !path.starts_with('/') || path.len() > MAX_PATH_BYTES || path.contains('\0') {
        return Err(Problem::invalid("a Markdown panel needs the absolute path of a file")
            .hint(format!("start it with /, and keep it within {MAX_PATH_BYTES} bytes")));
    }
    Ok(lumbridge_core::path::plain(Path::new(path)).to_string_lossy().into_owned())
}
