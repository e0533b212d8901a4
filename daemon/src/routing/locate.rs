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
    pub(super) async fn locate(&self, call: &Call) -> Result<Place, Problem> {
        let references = call.asked.references();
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
        if let Some(host) = only {
            return Ok(Place::Far(Far { host: host.id.clone(), row: found }));
        }
        // A repeat goes where the first went, whatever its names have come to mean.
        let sent_to = match call.asked.text("request_id") {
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
        for (&rule, field) in
            rules.iter().flat_map(|it| fields(kind).into_iter().map(move |f| (it, f)))
        {
            let Some(list) = lists.iter().find(|list| list.field() == field) else { continue };
            let mut rows = list.matches(rule, query);
            rows.retain(|row| only.is_none() || row.host_id.as_deref() == only);
            match &rows[..] {
                [] => {}
                [row] => return Ok(Some((list.field(), row.clone()))),
                // This host's own service has its own rules, such as for archived tasks.
                [row, ..] if rows.iter().all(|row| row.host_id.is_none()) => {
                    return Ok(Some((list.field(), row.clone())));
                }
                // So has another's, and no row is singled out.
                [row, ..] if rows.iter().all(|other| other.host_id == row.host_id) => {
                    return Ok(Some(("", row.clone())));
                }
                _ => return Err(self.ambiguous(field, query, &rows)),
            }
        }
        Ok(None)
    }

    fn ambiguous(&self, kind: &str, query: &str, rows: &[Match]) -> Problem {
        let candidate = |row: &Match| {
            let host = row.host_id.as_ref().and_then(|id| self.hosts.find(id).ok());
            let host = host.map_or(LOCAL_HOST.to_owned(), |host| host.name);
            format!("{} ({} on {host})", row.id, one_line(&row.name))
        };
        let list: Vec<String> = rows.iter().take(LISTED_CANDIDATES).map(candidate).collect();
        Problem::invalid(format!("\"{}\" is ambiguous: {}", one_line(query), list.join(", ")))
            .hint(format!("name the {kind} by its id, or give --host"))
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
