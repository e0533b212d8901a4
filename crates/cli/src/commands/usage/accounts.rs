//! Usage by account: tokens, and each window of its quota.

use lumbridge_api::LOCAL_HOST;
use lumbridge_usage::report::{Account, Clock, Window};
use lumbridge_usage::words::{NOT_REPORTED, count};
use serde_json::{Value, json};

use super::{limit_json, tokens_in_words, with_totals};
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone, present};

fn window_json(it: &Window) -> Value {
    json!({
        "name": it.name,
        "used_percent": it.used_percent,
        "resets_at": it.resets_at.map(|at| at / 1000),
        "provenance": it.provenance,
        "minutes": (it.minutes > 0).then_some(it.minutes),
        "observed_at": it.observed_at / 1000,
        "rolled_over": it.rolled_over,
        "estimated_percent_per_hour": it.percent_per_hour,
        "estimated_exhaustion_at": it.exhausted_at.map(|at| at / 1000),
    })
}

fn to_json(it: &Account, since: i64) -> Value {
    let mut row = with_totals(
        json!({ "profile": it.profile, "harness": it.harness }),
        &it.totals(since),
        it.reading,
    );
    row["windows"] = it.windows.iter().map(window_json).collect();
    row["estimated_tokens_per_hour"] = json!(it.tokens_per_hour.map(f64::round));
    row["limit"] = limit_json(it.limit.as_ref());
    row["provider"] = json!(present(&it.provider));
    row["hosts"] = json!(it.hosts);
    row
}

fn known(text: String) -> (String, Tone) {
    let tone = if text == NOT_REPORTED { Tone::Quiet } else { Tone::Plain };
    (text, tone)
}

fn window_row(account: &Account, window: &Window, clock: &Clock) -> Vec<(String, Tone)> {
    let tone = match window.used_percent {
        Some(100.0..) => Tone::Bad,
        Some(used) if used >= 80.0 || window.exhausted_at.is_some() => Tone::Doubtful,
        Some(_) => Tone::Plain,
        None => Tone::Quiet,
    };
    vec![
        known(account.profile.clone()),
        known(window.name.clone()),
        (window.share_in_words(), tone),
        known(window.reset_in_words(clock)),
        known(window.outlook(clock)),
        (
            format!("{}, {}", window.provenance.replace('_', " "), clock.time(window.observed_at)),
            Tone::Quiet,
        ),
    ]
}

pub fn show(context: &Context, accounts: &[Account], days: Option<u16>, clock: &Clock) -> Outcome {
    let since = clock.start_of_last(days);
    if context.json {
        return output::json(&accounts.iter().map(|it| to_json(it, since)).collect());
    } else if accounts.is_empty() {
        return output::line(
            "No usage: no agent is installed. `lumbridge agent harnesses` lists them.",
        );
    }
    let has_hosts = accounts.iter().flat_map(|it| &it.hosts).any(|host| host != LOCAL_HOST);
    let row = |it: &Account| {
        let totals = it.totals(since);
        let rate = it.tokens_per_hour.map(|rate| format!("{} an hour", count(rate as u64)));
        let mut row = vec![
            known(it.profile.clone()),
            known(it.harness.clone()),
            known(tokens_in_words(&it.totals(clock.start_of_last(Some(1))), it.reading)),
            known(tokens_in_words(&totals, it.reading)),
            known(totals.cost_in_words()),
            rate.map_or(("no rate yet".into(), Tone::Quiet), known),
        ];
        row.extend(has_hosts.then(|| known(it.hosts.join(", "))));
        row
    };
    let period = days.map_or("IN ALL".into(), |days| {
        format!("IN {}", lumbridge_core::text::count(days.into(), "day").to_uppercase())
    });
    let mut headings =
        vec!["PROFILE", "HARNESS", "TOKENS TODAY", &period, "ESTIMATED COST", "ESTIMATED RATE"];
    headings.extend(has_hosts.then_some("HOSTS"));
    output::table(&headings, accounts.iter().map(row).collect())?;

    let windows = |it: &Account| match it.windows.is_empty() {
        true => vec![vec![known(it.profile.clone()), known(NOT_REPORTED.into())]],
        false => it.windows.iter().map(|window| window_row(it, window, clock)).collect(),
    };
    output::line("")?;
    output::table(
        &["PROFILE", "WINDOW", "USED", "RESETS", "OUTLOOK", "SEEN"],
        accounts.iter().flat_map(windows).collect(),
    )?;
    for (account, limit) in accounts.iter().filter_map(|it| Some((it, it.limit.as_ref()?))) {
        output::remark("note", &format!("{} is parked {}", account.profile, clock.wait(limit)));
    }
    Ok(())
}
