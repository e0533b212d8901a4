//! Usage by task, project, day or model, over all accounts.

use lumbridge_api::LOCAL_HOST;
use lumbridge_usage::report::{Account, Clock, Group};
use lumbridge_usage::words::count;
use serde_json::json;

use super::{tokens_in_words, with_totals};
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone, present};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum By {
    Task,
    Project,
    Day,
    Model,
}

pub fn show(context: &Context, by: By, accounts: &[Account], since: i64, clock: &Clock) -> Outcome {
    let (word, groups) = match by {
        By::Task => ("task", Group::tasks(accounts, since)),
        By::Project => ("project", Group::projects(accounts, since)),
        By::Day => ("day", Group::days(accounts, since, clock)),
        By::Model => ("model", Group::models(accounts, since)),
    };
    let reading = accounts.iter().any(|account| account.reading);
    if context.json {
        let row = |it: &Group| {
            let mut row = json!({ word: present(&it.id) });
            if matches!(by, By::Task | By::Project) {
                (row["name"], row["host"]) = (json!(present(&it.name)), json!(present(&it.host)));
            }
            with_totals(row, &it.totals, reading)
        };
        return output::json(&groups.iter().map(row).collect());
    } else if groups.is_empty() {
        return output::line("No usage was reported in that time.");
    }
    let has_hosts = groups.iter().any(|it| !it.host.is_empty() && it.host != LOCAL_HOST);
    let row = |it: &Group| {
        let plain = |text: &str| (text.to_owned(), Tone::Plain);
        let mut row = vec![present(&it.name).map_or((format!("(no {word})"), Tone::Quiet), plain)];
        row.extend((by == By::Task).then(|| plain(&it.project)));
        row.extend(has_hosts.then(|| plain(&it.host)));
        row.push((tokens_in_words(&it.totals, reading), Tone::Strong));
        let parts = it
            .totals
            .tokens
            .map(|it| [it.input, it.output, it.cache_read, it.cache_write].map(count));
        row.extend(parts.unwrap_or_default().map(|part| (part, Tone::Plain)));
        row.push(plain(&it.totals.cost_in_words()));
        row
    };
    let first = word.to_uppercase();
    let mut headings = vec![first.as_str()];
    headings.extend((by == By::Task).then_some("PROJECT"));
    headings.extend(has_hosts.then_some("HOST"));
    headings.extend(["TOKENS", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "ESTIMATED COST"]);
    output::table(&headings, groups.iter().map(row).collect())
}
