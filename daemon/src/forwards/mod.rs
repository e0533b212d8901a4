//! Ports of other hosts, listened for on this machine's loopback address and carried over the link.
//! Knows nothing of conversations.

mod listener;
mod service;
mod tunnel;

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::select;
use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_core::text::one_line;
use lumbridge_core::{ForwardId, Problem, ProblemKind, lookup};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
pub use tunnel::TunnelService;

use self::listener::Listener;
use crate::hosts::Hosts;
use crate::mirror::Mirror;
use crate::store::{NO_RECEIPT, Receipt, Store, Stored, problem};
use crate::tasks::Tasks;
use crate::watch::Watch;
use crate::workspaces::PORTS;

/// One more is refused.
const MAX_FORWARDS: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
struct Record {
    id: String,
    host_id: String,
    task_id: String,
    port: u16,
    local_port: u16,
}

impl Stored for Record {
    const TABLE: &'static str = "forwards";

    fn key(&self) -> &str {
        &self.id
    }
}

struct Entry {
    record: Record,
    listener: Result<Listener, Problem>,
    /// Why the last connection failed.
    failure: Option<Problem>,
}

/// Clones share the forwards.
#[derive(Clone)]
pub struct Forwards {
    store: Store,
    hosts: Hosts,
    mirror: Mirror,
    local_tasks: Tasks,
    /// Held through each change, until it is published.
    entries: Arc<Mutex<Vec<Entry>>>,
    published: Watch<v1::Forward>,
}

fn checked_port(port: u32) -> Result<u16, Problem> {
    u16::try_from(port).ok().filter(|&port| port != 0).ok_or_else(|| {
        Problem::invalid(format!("{port} is not a port")).hint("give a number from 1 to 65535")
    })
}

impl Forwards {
    /// Listens again for those that were stored.
    pub async fn load(
        store: Store,
        hosts: Hosts,
        mirror: Mirror,
        local_tasks: Tasks,
    ) -> Result<Self, Problem> {
        let records: Vec<Record> = store.load().await?;
        let (entries, published) = Default::default();
        let forwards = Self { store, hosts, mirror, local_tasks, entries, published };
        let restore =
            |record: Record| Entry { listener: forwards.listen(&record), record, failure: None };
        *forwards.entries.lock().await = records.into_iter().map(restore).collect();
        forwards.reconcile().await;
        tokio::spawn(forwards.clone().follow());
        Ok(forwards)
    }

    /// Frees the ports, so that the runtime that takes the lock next can listen on them.
    pub async fn let_go(&self) {
        for listener in self.entries.lock().await.iter().flat_map(|entry| &entry.listener) {
            listener.clone().close().await;
        }
    }

    async fn follow(self) {
        let hosts = self.hosts.watch().subscribe().map(drop);
        let mut changes = std::pin::pin!(select(hosts, self.mirror.tasks.subscribe().map(drop)));
        while changes.next().await.is_some() {
            self.reconcile().await;
        }
    }

    /// Drops those whose host or task has gone, and tries again for ports that were taken.
    async fn reconcile(&self) {
        let mut entries = self.entries.lock().await;
        let is_gone = |entry: &mut Entry| self.describe(entry).is_none();
        for gone in entries.extract_if(.., is_gone).collect::<Vec<_>>() {
            // The next runtime would drop it again.
            if let Err(problem) = self.store.delete::<Record>(&gone.record.id, NO_RECEIPT).await {
                tracing::warn!("a forward that has ended is still stored: {problem}");
            }
        }
        for entry in entries.iter_mut().filter(|entry| entry.listener.is_err()) {
            entry.listener = self.listen(&entry.record);
        }
        self.publish(&entries);
    }

    /// `None` once its host or its task has gone.
    fn describe(&self, entry: &Entry) -> Option<v1::Forward> {
        let Record { id, host_id, task_id, port, local_port } = entry.record.clone();
        let task_name = match &task_id[..] {
            "" => String::new(),
            id => self.mirror.tasks.items().into_iter().find(|task| task.id == id)?.name,
        };
        let fault = entry.listener.as_ref().err().or(entry.failure.as_ref());
        Some(v1::Forward {
            host: self.hosts.find(&host_id).ok()?.name,
            id,
            host_id,
            task_id,
            task_name,
            port: port.into(),
            local_port: local_port.into(),
            listening: entry.listener.is_ok(),
            error: fault.map(|fault| fault.message.clone()).unwrap_or_default(),
            hint: fault.and_then(|fault| fault.hint.clone()).unwrap_or_default(),
        })
    }

    fn publish(&self, entries: &[Entry]) {
        let keyed = |forward: v1::Forward| (forward.id.clone(), forward);
        let all = entries.iter().filter_map(|entry| self.describe(entry)).map(keyed).collect();
        self.published.replace(|| all);
    }

    async fn note_connection(&self, id: &str, failure: Option<Problem>) {
        let mut entries = self.entries.lock().await;
        let is_news = |entry: &&mut Entry| entry.record.id == id && entry.failure != failure;
        if let Some(entry) = entries.iter_mut().find(is_news) {
            entry.failure = failure;
            self.publish(&entries);
        }
    }

    /// A record whose local port is the one to try first, or 0 for any.
    fn resolve(&self, request: &v1::StartForwardRequest) -> Result<Record, Problem> {
        let is_here = |what: String| {
            Problem::refused(format!("{what} needs no forward"))
                .hint("its ports are on this machine already")
        };
        let host = match &request.on_host[..] {
            LOCAL_HOST => return Err(is_here(format!("`{LOCAL_HOST}`"))),
            "" => None,
            name => Some(self.hosts.find(name)?),
        };
        let mut tasks = self.mirror.tasks.items();
        tasks.retain(|task| host.as_ref().is_none_or(|host| host.host_id == task.host_id));
        let task = match (&request.for_task[..], lookup::find(tasks.iter(), &request.for_task)) {
            ("", _) => None,
            (_, Ok(task)) => Some(task),
            (name, Err(problem)) => {
                let local = self.local_tasks.find(name).ok();
                let local =
                    local.filter(|_| host.is_none() && problem.kind == ProblemKind::NotFound);
                return Err(local.map_or(problem, |task| {
                    let here = is_here(format!("\"{}\"", task.name));
                    match self.local_tasks.port_of(&task) {
                        Some(port) => here.hint(format!("it is at http://localhost:{port}")),
                        None => here,
                    }
                }));
            }
        };
        let host_id = match (task, host) {
            (Some(task), _) => task.host_id.clone(),
            (_, Some(host)) if host.host_id.is_empty() => return Err(crate::hosts::away(&host)),
            (_, Some(host)) => host.host_id,
            (None, None) => {
                return Err(Problem::invalid("a forward needs a task, or a host and a port")
                    .hint("`lumbridge task ls` lists the tasks"));
            }
        };
        let (port, usual) = match request.port {
            0 => {
                let port = self.port_of(task)?;
                // The host chose it, and must not choose to stand in for a service of this machine.
                (port, if PORTS.contains(&port) { port } else { 0 })
            }
            port => (checked_port(port)?, checked_port(port)?),
        };
        let local_port =
            if request.local_port == 0 { usual } else { checked_port(request.local_port)? };
        let task_id = task.map(|task| task.id.clone()).unwrap_or_default();
        Ok(Record { id: ForwardId::generate().to_string(), host_id, task_id, port, local_port })
    }

    fn port_of(&self, task: Option<&v1::Task>) -> Result<u16, Problem> {
        let task =
            task.ok_or_else(|| Problem::invalid("no port is given").hint("name one, or a task"))?;
        let workspaces = self.mirror.workspaces.items();
        let port =
            workspaces.iter().find(|one| one.id == task.workspace_id).and_then(|one| one.port);
        checked_port(port.ok_or_else(|| {
            Problem::refused(format!("\"{}\" has no port yet", task.name))
                .hint("it gets one with its first session; or name the port")
        })?)
    }

    async fn start(
        self,
        request: v1::StartForwardRequest,
        receipt: Receipt,
    ) -> Result<v1::Forward, Problem> {
        let mut record = self.resolve(&request)?;
        let is_named = request.local_port != 0;
        let mut entries = self.entries.lock().await;
        let known = entries.iter().position(|entry| {
            let own = &entry.record;
            (&own.host_id, own.port) == (&record.host_id, record.port)
                && (!is_named || own.local_port == record.local_port)
        });
        let listener = match known.map(|index| &entries[index]) {
            Some(entry) => {
                record = entry.record.clone();
                entry.listener.clone()
            }
            None if entries.len() >= MAX_FORWARDS => {
                let message = format!("{MAX_FORWARDS} ports are forwarded already");
                return Err(Problem::new(ProblemKind::Exhausted, message)
                    .hint("stop one with `lumbridge forward stop`"));
            }
            None => self.listen(&record),
        };
        let listener = match listener.or_else(|_| self.listen(&record)) {
            Err(_) if !is_named => self.listen(&Record { local_port: 0, ..record.clone() })?,
            listener => listener?,
        };
        record.local_port = listener.port;
        let entry = Entry { record, listener: Ok(listener), failure: None };
        let forward = self.describe(&entry).ok_or_else(|| {
            Problem::not_found("its task or its host has just gone")
                .hint("`lumbridge task ls` lists the tasks")
        })?;
        self.store.put(&entry.record, Some((&receipt, &forward))).await?;
        match known {
            Some(index) => entries[index] = entry,
            None => entries.push(entry),
        }
        self.publish(&entries);
        Ok(forward)
    }

    async fn stop(
        self,
        name: String,
        receipt: Receipt,
    ) -> Result<v1::StopForwardResponse, Problem> {
        let mut entries = self.entries.lock().await;
        let all = self.published.items();
        let is_named = |one: &&v1::Forward| {
            [&one.local_port.to_string(), &one.task_id, &one.task_name].contains(&&name)
        };
        let mut stopped: Vec<_> = all.iter().filter(is_named).cloned().collect();
        if stopped.is_empty() || name.is_empty() {
            stopped = vec![lookup::find(all.iter(), &one_line(&name))?.clone()];
        }
        let response = v1::StopForwardResponse { stopped };
        let mut transaction = self.store.pool().begin().await.map_err(problem)?;
        for forward in &response.stopped {
            let query = sqlx::query("DELETE FROM forwards WHERE id = ?").bind(&forward.id);
            query.execute(&mut *transaction).await.map_err(problem)?;
        }
        receipt.record(&mut transaction, &response).await?;
        transaction.commit().await.map_err(problem)?;
        let is_stopped =
            |entry: &mut Entry| response.stopped.iter().any(|one| one.id == entry.record.id);
        let ended: Vec<_> = entries.extract_if(.., is_stopped).collect();
        self.publish(&entries);
        drop(entries);
        for listener in ended.into_iter().flat_map(|entry| entry.listener) {
            listener.close().await;
        }
        Ok(response)
    }
}
