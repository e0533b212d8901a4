//! The observations behind the figures.

use lumbridge_api::v1;
use lumbridge_usage::Tokens;
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone, present};

fn to_json(it: &v1::UsageObservation) -> Value {
    json!({
        "at": it.at / 1000,
        "profile": it.profile,
        "provider": present(&it.provider),
        "harness": it.harness,
        "model": present(&it.model),
        "thread": present(&it.thread),
        "unit": it.unit,
        "amount": it.amount,
        "token_counts": it.tokens.map(Tokens::from),
        "window": present(&it.window),
        "resets_at": it.resets_at.map(|at| at / 1000),
        "provenance": it.provenance,
        "confidence": it.confidence,
        "observations": it.observations,
    })
}

pub async fn run(context: &Context, last: u32) -> Outcome {
    let call = context
        .client
        .call(v1::ReadLedgerRequest { last }, async |api, it| api.usage().read_ledger(it).await);
    let (observations, clock) = (call.await?.observations, super::clock());
    if context.json {
        return output::json(&observations.iter().map(to_json).collect());
    } else if observations.is_empty() {
        return output::line("Nothing has been observed.");
    }
    let row = |it: v1::UsageObservation| {
        let amount = it.amount.map_or("unknown".into(), |amount| {
            format!("{} {}", (amount * 1e6).round() / 1e6, it.unit)
        });
        let about = it.resets_at.map_or(it.model + &it.window, |at| {
            format!("{}, resets {}", it.window, clock.time(at))
        });
        [clock.time(it.at), it.profile, amount, about, it.provenance, it.confidence]
            .map(|cell| (cell, Tone::Plain))
            .into()
    };
    output::table(
        &["TIME", "PROFILE", "AMOUNT", "OF", "FROM", "CONFIDENCE"],
        observations.into_iter().map(row).collect(),
    )
}
