//! `lumbridge usage`.

mod accounts;
mod groups;
mod ledger;

use std::time::Duration;

use futures_util::future::join_all;
use jiff::tz::TimeZone;
use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_core::Problem;
use lumbridge_usage::report::{self, Clock, Totals};
use serde_json::{Value, json};

use super::elsewhere;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output;

/// Another host that takes longer is shown as last heard, so that a hung one holds nothing up.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Usage {
    /// Sum tokens and cost this way, instead of by account
    #[arg(long, value_name = "WHAT")]
    by: Option<groups::By>,
    /// Count only the last so many days, today being one [default: all that is kept]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    days: Option<u16>,
    /// Only this profile
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Ask Codex for its limits, even if it was asked in the last five minutes
    #[arg(long)]
    refresh: bool,
    /// Print one host's last so many observations
    #[arg(long, value_name = "N", conflicts_with_all = ["by", "days", "profile", "refresh"])]
    ledger: Option<u32>,
}

pub fn clock() -> Clock {
    Clock { now: jiff::Timestamp::now().as_millisecond(), zone: TimeZone::system() }
}

pub fn limit_json(limit: Option<&v1::AgentLimit>) -> Value {
    json!(limit.map(|it| json!({
        "resets_at": it.resets_at.map(|at| at / 1000),
        "until": it.until / 1000,
        "detail": it.detail,
    })))
}

/// Adds the fields that every sum has. A part of a backlog is not given as the whole.
fn with_totals(mut row: Value, totals: &Totals, reading: bool) -> Value {
    let whole = totals.tokens.filter(|_| !reading);
    row["tokens"] = json!(whole.map(|it| it.total()));
    row["token_counts"] = json!(whole);
    row["estimated_cost"] = json!(Some(&totals.costs).filter(|costs| !costs.is_empty()));
    row["reading"] = reading.into();
    row
}

fn tokens_in_words(totals: &Totals, reading: bool) -> String {
    match (reading, totals.tokens) {
        (true, None) => "being read".into(),
        (true, Some(_)) => format!("at least {}", totals.tokens_in_words()),
        (false, _) => totals.tokens_in_words(),
    }
}

impl Usage {
    /// Fresh from each host that answers, and as last heard from the others.
    async fn records(&self, context: &Context) -> Result<Vec<v1::UsageRecord>, Problem> {
        let client = &context.client;
        let mut hosts = vec![client.host().unwrap_or(LOCAL_HOST).to_owned()];
        if client.host().is_none() {
            // A lesser token sees this host alone.
            let others = client
                .call(v1::ListHostsRequest {}, async |api, it| api.hosts().list(it).await)
                .await;
            hosts.extend(
                others
                    .unwrap_or_default()
                    .hosts
                    .into_iter()
                    .filter(v1::Host::is_ready)
                    .map(|it| it.name),
            );
        }
        let refresh = async |host: &String| {
            let request = v1::RefreshUsageRequest {
                force: self.refresh,
                caller_env: lumbridge_client::agent_env(),
            };
            let there = client.on(host);
            let call = there.call(request, async |api, it| api.usage().refresh(it).await);
            if self.refresh || *host == hosts[0] {
                return call.await;
            }
            let fresh = tokio::time::timeout(PATIENCE, call).await;
            fresh.unwrap_or_else(|_| Err(Problem::refused("it did not answer in time")))
        };
        let fresh = join_all(hosts.iter().map(refresh)).await;
        let mut records = client
            .call(v1::ListUsageRequest {}, async |api, it| api.usage().list(it).await)
            .await?
            .records;
        for (host, fresh) in hosts.iter().zip(fresh) {
            let mut fresh = match fresh {
                Ok(fresh) => fresh.records,
                Err(problem) if self.refresh => return Err(problem),
                Err(_) => continue,
            };
            let Some(id) = fresh.first().map(|it| it.host_id.clone()) else { continue };
            let name =
                records.iter().find(|it| it.host_id == id).map_or(host, |it| &it.host).clone();
            fresh.iter_mut().for_each(|record| record.host.clone_from(&name));
            records.retain(|record| record.host_id != id);
            records.extend(fresh);
        }
        records.sort_by_key(|record| record.host != LOCAL_HOST);
        Ok(records)
    }

    pub async fn run(self, context: &Context) -> Outcome {
        context.connect().await?;
        if let Some(last) = self.ledger {
            return ledger::run(context, last).await;
        }
        let records = output::with_progress("Reading usage", self.records(context)).await?;
        elsewhere::away(context, &records.iter().map(|it| it.host.as_str()).collect::<Vec<_>>())
            .await?;
        let clock = clock();
        let mut accounts = report::merge(&records, clock.now);
        if let Some(name) = &self.profile {
            accounts.retain(|account| account.profile == *name);
            if accounts.is_empty() {
                let problem =
                    Problem::not_found(format!("nothing is known of a profile called \"{name}\""));
                return Err(problem.hint("`lumbridge usage` lists those with usage").into());
            }
        }
        accounts
            .iter()
            .flat_map(|it| &it.troubles)
            .for_each(|trouble| output::remark("warning", trouble));
        let since = clock.start_of_last(self.days);
        match self.by {
            Some(by) => groups::show(context, by, &accounts, since, &clock)?,
            None => accounts::show(context, &accounts, self.days, &clock)?,
        }
        if accounts.iter().any(|account| account.reading) {
            output::remark("note", "transcripts are still being read; ask again in a moment");
        }
        Ok(())
    }
}
