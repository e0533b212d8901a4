//! `secret ls` and `secret audit`.

use lumbridge_api::v1;
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone, present};

fn local_time(seconds: i64) -> String {
    let time = jiff::Timestamp::from_second(seconds).unwrap_or_default();
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

fn to_json(secret: &v1::Secret) -> Value {
    let grant = |grant: &v1::SecretGrant| {
        let kind = grant.kind().as_str_name().rsplit('_').next().unwrap_or_default();
        json!({
            "kind": kind.to_lowercase(),
            "holder": grant.holder,
            "variable": present(&grant.variable),
            "description": grant.description,
        })
    };
    json!({
        "name": secret.name,
        "store": secret.store,
        "version": secret.version,
        "changed_at": secret.changed_at,
        "masked": secret.masked,
        "grants": secret.grants.iter().map(grant).collect::<Value>(),
    })
}

/// One for each grant.
fn rows(secret: &v1::Secret) -> Vec<Vec<(String, Tone)>> {
    let own = [
        (secret.name.clone(), Tone::Plain),
        match secret.masked {
            true => (secret.store.clone(), Tone::Plain),
            false => (format!("{}, too short to mask", secret.store), Tone::Doubtful),
        },
        (secret.version.to_string(), Tone::Plain),
        (local_time(secret.changed_at), Tone::Quiet),
    ];
    let mut grants = secret.grants.iter().map(|grant| (grant.description.clone(), Tone::Plain));
    let first = grants.next().unwrap_or(("-".into(), Tone::Quiet));
    let blank = vec![(String::new(), Tone::Plain); own.len()];
    let more = grants.map(|grant| [&blank[..], &[grant]].concat());
    std::iter::once([&own[..], &[first]].concat()).chain(more).collect()
}

pub async fn secrets(context: &Context) -> Outcome {
    let (client, request) = (context.connect().await?, v1::ListSecretsRequest {});
    let secrets = client.call(request, async |api, it| api.secrets().list(it).await).await?.secrets;
    if context.json {
        output::json(&secrets.iter().map(to_json).collect())
    } else if secrets.is_empty() {
        output::line("No secrets. `lumbridge secret set NAME` stores one.")
    } else {
        let headings = ["NAME", "STORE", "VERSION", "CHANGED", "GRANTED TO"];
        output::table(&headings, secrets.iter().flat_map(rows).collect())
    }
}

pub async fn audit(context: &Context, request: v1::AuditSecretsRequest) -> Outcome {
    let client = context.connect().await?;
    let events = client.call(request, async |api, it| api.secrets().audit(it).await).await?.events;
    if context.json {
        let to_json = |v1::SecretEvent { at, name, action, detail }| json!({ "at": at, "name": name, "action": action, "detail": detail });
        return output::json(&events.into_iter().map(to_json).collect());
    } else if events.is_empty() {
        return output::line("Nothing is recorded.");
    }
    let row = |v1::SecretEvent { at, name, action, detail }| {
        let tone = if action == "refused" { Tone::Doubtful } else { Tone::Plain };
        let plain = |text| (text, Tone::Plain);
        vec![(local_time(at), Tone::Quiet), plain(name), (action, tone), plain(detail)]
    };
    output::table(&["TIME", "SECRET", "ACTION", "DETAIL"], events.into_iter().map(row).collect())
}
