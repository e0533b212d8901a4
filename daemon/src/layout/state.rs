//! Keeps the layout: runs plans through the reducer, stores the result, and tells the watchers.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use lumbridge_api::v1;
use lumbridge_core::{Problem, ProblemKind};
use lumbridge_layout::{Command, Layout};
use sqlx::SqliteConnection;
use tokio::sync::{Mutex, watch};
use tokio_stream::wrappers::WatchStream;

use super::Things;
use crate::store::{Receipt, Store, problem};

const MAX_COMMANDS: usize = 1000;
const MIRROR_PATIENCE: Duration = Duration::from_secs(2);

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
    things: Things,
    /// Held from reading the layout until its successor is published.
    current: Arc<Mutex<Revised>>,
    published: watch::Sender<v1::Layout>,
}

impl Layouts {
    pub async fn load(store: Store, things: Things) -> Result<Self, Problem> {
        let current = Revised::load(&store).await?;
        let published = watch::Sender::new(current.describe());
        let layouts = Self { store, things, current: Arc::new(Mutex::new(current)), published };
        tokio::spawn(layouts.clone().follow_removals());
        Ok(layouts)
    }

    async fn follow_removals(self) {
        let mut changes = self.things.changes();
        while let Some(has_removals) = changes.next().await {
            if has_removals {
                self.get().await;
            }
        }
    }

    /// Never shows a session, conversation or task that has been removed, however lately.
    pub async fn get(&self) -> v1::Layout {
        let mut current = self.current.lock().await;
        if let Some(next) = current.followed_by(self.things.existing(&current.layout)) {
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
        self.await_newcomers(&commands).await;
        let mut current = self.current.lock().await;
        let read = |(index, command): (usize, v1::LayoutCommand)| {
            (command.read(|shows| self.things.resolve(shows)))
                .map_err(|problem| Command::blame(problem, index, count))
        };
        let plan: Vec<Command> =
            commands.into_iter().enumerate().map(read).collect::<Result<_, _>>()?;
        let next = current.followed_by(self.things.existing(&current.layout).after(&plan)?);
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

    /// A session that was started on another host a moment ago may not have reached the mirror.
    async fn await_newcomers(&self, commands: &[v1::LayoutCommand]) {
        let is_unknown = |command: &v1::LayoutCommand| {
            let read = command.clone().read(|shows| self.things.resolve(shows));
            read.is_err_and(|problem| problem.kind == ProblemKind::NotFound)
        };
        if self.things.hosts.links().borrow().is_empty() {
            return;
        }
        let mut changes = self.things.changes();
        let known =
            async { while commands.iter().any(is_unknown) && changes.next().await.is_some() {} };
        // What is still unknown then is refused as such.
        let _ = tokio::time::timeout(MIRROR_PATIENCE, known).await;
    }
}
