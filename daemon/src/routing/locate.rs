//! Finds the host of what a call names.

use std::num::NonZeroUsize;
use std::sync::PoisonError;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_core::text::one_line;
use lumbridge_core::{Problem, lookup};

use super::Router;
use super::layer::{Among, Call};
use crate::hosts::Link;
use crate::mirror::{Match, Rule};

pub const REMEMBERED: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

/// For a host to say whether it has something that is in no list.
const ASKING_PATIENCE: Duration = Duration::from_secs(2);
const LISTED_CANDIDATES: usize = 10;

pub enum Place {
    Here,
    Far(Far),
    /// The call names something that no list has.
    Unknown,
}

pub struct Far {
    /// The host's name or id.
    pub host: String,
    /// The mirror's row for what the call names, and the field of its list.
    pub row: Option<(&'static str, Match)>,
}

/// The lists that a reference may be in. A task or conversation stands for its agent.
fn fields(kind: &str) -> Vec<&str> {
    match kind {
        "session" => vec!["session", "conversation", "task"],
        "conversation" => vec!["conversation", "task", "session"],
        "attempt" => vec!["conversation"],
        kind => vec![kind],
    }
}

impl Router {
    /// False where no other host's rows could change where the call goes.
    pub(super) fn may_need_mirror(&self, call: &Call) -> bool {
        match call.asked.references().first() {
            Some((_, query)) => !self.mirror.lists().iter().any(|list| list.is_own(query)),
            None => self.covers_hosts(call),
        }
    }

    pub(super) async fn locate(&self, call: &Call) -> Result<Place, Problem> {
        let (references, request_id) = (call.asked.references(), call.asked.text("request_id"));
        // A repeat goes where the first went, whatever its names have come to mean. A deletion that
        // became a tombstone has its receipt here too.
        if let Some(id) = request_id.as_ref().filter(|_| !references.is_empty())
            && self.store.has_receipt(id).await.unwrap_or(false)
        {
            return Ok(Place::Here);
        }
        let only = match &call.among {
            Among::One(host) => Some(host),
            _ => None,
        };
        let mut found = None;
        for (kind, query) in &references {
            found = self.look_up(kind, query, only.map(|host| host.host_id.as_str()))?;
            if found.is_some() {
                break;
            }
        }
        if let Some(item) = call.asked.text("item") {
            // This machine has items of its own about a host, and finds what is ambiguous.
            let mut hosts = self.waiting.hosts_of(&item);
            hosts.retain(|id| only.is_none_or(|host| host.host_id == *id));
            if hosts.len() > usize::from(found.is_some()) {
                return Ok(Place::Here);
            }
        }
        if let Some(host) = only {
            return Ok(Place::Far(Far { host: host.id.clone(), row: found }));
        }
        let sent_to = match request_id {
            Some(id) => self.deliveries.host_of(&id).await.filter(|it| self.hosts.find(it).is_ok()),
            None => None,
        };
        let listed_on = found.as_ref().map(|(_, row)| row.host_id.clone());
        Ok(match (sent_to, listed_on) {
            (Some(host), listed_on) => {
                let row = found.filter(|_| listed_on.flatten().as_ref() == Some(&host));
                Place::Far(Far { host, row })
            }
            (None, Some(Some(host))) => {
                self.remember(call, &host);
                Place::Far(Far { host, row: found })
            }
            (None, None) if !references.is_empty() => Place::Unknown,
            (None, _) => Place::Here,
        })
    }

    fn look_up(
        &self,
        kind: &str,
        query: &str,
        only: Option<&str>,
    ) -> Result<Option<(&'static str, Match)>, Problem> {
        let rules: &[Rule] = if kind == "attempt" {
            &[Rule::Attempt]
        } else {
            &[Rule::Id, Rule::Name, Rule::Prefix]
        };
        let lists = self.mirror.lists();
        let search = |rule| {
            let mut rows = Vec::new();
            for field in fields(kind) {
                let Some(list) = lists.iter().find(|list| list.field() == field) else { continue };
                rows.extend(list.matches(rule, query).into_iter().map(|row| (list.field(), row)));
            }
            rows.retain(|(_, row)| only.is_none() || row.host_id.as_deref() == only);
            rows
        };
        let is_here = |(_, row): &(&str, Match)| row.host_id.is_none();
        for &rule in rules {
            let mut rows = search(rule);
            if rule == Rule::Id && rows.iter().any(is_here) {
                rows.retain(is_here);
            } else if rule == Rule::Id && !rows.is_empty() {
                // A host chooses its ids, and must not take over a name on this machine with one.
                rows.extend(search(Rule::Name).into_iter().filter(is_here));
            }
            let Some((field, row)) = rows.first().cloned() else { continue };
            if rows.iter().any(|(_, other)| other.host_id != row.host_id) {
                return Err(self.ambiguous(kind, query, &rows));
            }
            // Among several on one host, its service has its own rules, such as for archived tasks.
            let is_single = rows.iter().filter(|(other, _)| *other == field).count() == 1;
            return Ok(Some((if is_single { field } else { "" }, row)));
        }
        Ok(None)
    }

    fn ambiguous(&self, kind: &str, query: &str, rows: &[(&str, Match)]) -> Problem {
        let candidate = |(_, row): &(&str, Match)| {
            let host = row.host_id.as_ref().and_then(|id| self.hosts.find(id).ok());
            let host = host.map_or(LOCAL_HOST.to_owned(), |host| host.name);
            one_line(&format!("{} ({} on {host})", row.id, row.name))
        };
        // An agent's session and its conversation have one name, and either will do.
        let rows = rows.iter().filter(|(field, row)| {
            let is_twin = |(other, its): &(&str, Match)| {
                other < field && (&its.name, &its.host_id) == (&row.name, &row.host_id)
            };
            !rows.iter().any(is_twin)
        });
        let list: Vec<String> = rows.take(LISTED_CANDIDATES).map(candidate).collect();
        let here = if kind == "project" { "; `.` is the one that you are in" } else { "" };
        Problem::invalid(format!("\"{}\" is ambiguous: {}", one_line(query), list.join(", ")))
            .hint(format!("name the {kind} by its id, or give --host{here}"))
    }

    /// Attempts and waiting items are asked about after they have left the mirror.
    fn remember(&self, call: &Call, host_id: &str) {
        if let Some(id) = call.asked.text("attempt").or_else(|| call.asked.text("item")) {
            self.located.lock().unwrap_or_else(PoisonError::into_inner).put(id, host_id.to_owned());
        }
    }

    /// For what this host does not have. Other hosts hear its name, and not the rest of the call.
    pub(super) async fn ask_around(&self, call: &Call, missing: Problem) -> Result<Far, Problem> {
        let Some((kind, query)) = call.asked.references().into_iter().next() else {
            return Err(missing);
        };
        let located =
            self.located.lock().unwrap_or_else(PoisonError::into_inner).get(&query).cloned();
        if let Some(host) = located {
            return Ok(Far { host, row: None });
        }
        let connected = async {
            // Just after a start, the mirror may lack what a crash kept it from storing.
            let mut hosts = std::pin::pin!(self.hosts.watch().subscribe());
            let is_due = |host: &v1::Host| {
                host.state() == v1::HostState::Connecting && !host.host_id.is_empty()
            };
            while hosts.next().await.is_some() && self.hosts.watch().items().iter().any(is_due) {}
            self.mirror.arrived().await;
        };
        let _ = tokio::time::timeout(ASKING_PATIENCE, connected).await;
        if let Place::Far(far) = self.locate(call).await? {
            return Ok(far);
        }
        if kind == "attempt" || matches!(&*call.method.name, "Tasks/Restore" | "Tasks/Purge") {
            let links = self.hosts.links().borrow().clone();
            let answers: FuturesUnordered<_> =
                links.into_iter().map(|link| has_unlisted(link, kind, &query)).collect();
            let mut owners = answers.filter_map(std::future::ready);
            if let Ok(Some(host)) = tokio::time::timeout(ASKING_PATIENCE, owners.next()).await {
                self.remember(call, &host);
                return Ok(Far { host, row: None });
            }
        }
        let hosts = self.hosts.watch().items();
        Err(match hosts.iter().find(|host| !host.is_ready() && !host.host_id.is_empty()) {
            Some(away) => {
                let listing = missing.hint.clone().unwrap_or_default();
                missing.hint(format!("host \"{}\" is away, and may have it; {listing}", away.name))
            }
            None => missing,
        })
    }
}

/// The host's id, if it has this ended attempt or deleted task.
async fn has_unlisted(link: Link, kind: &str, query: &str) -> Option<String> {
    if kind == "attempt" {
        let mut prompts = v1::prompts_client::PromptsClient::new(link.channel);
        prompts.get(v1::GetPromptRequest { attempt: query.to_owned() }).await.ok()?;
    } else {
        let mut tasks = v1::tasks_client::TasksClient::new(link.channel);
        let deleted = tasks.list(v1::ListTasksRequest { deleted: true }).await.ok()?.into_inner();
        deleted.tasks.iter().find(|task| lookup::find([*task].into_iter(), query).is_ok())?;
    }
    Some(link.host_id)
}
