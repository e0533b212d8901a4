//! `lumbridge agent harnesses`.

use lumbridge_api::v1;
use lumbridge_core::Problem;
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone};

fn to_json(harness: &v1::Harness) -> Value {
    let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    json!({
        "name": harness.name,
        "found": harness.found,
        "version": given(&harness.version),
        "terminal": harness.terminal,
        "chat": harness.chat,
        "label": harness.label,
        "host": harness.host,
        "path": given(&harness.path),
        "file": given(&harness.file),
        "error": given(&harness.error),
        "hint": given(&harness.hint),
    })
}

fn row(harness: &v1::Harness) -> Vec<(String, Tone)> {
    let mark = |yes| if yes { ("yes".into(), Tone::Good) } else { ("no".into(), Tone::Plain) };
    let version = match harness.version.as_str() {
        _ if !harness.error.is_empty() => ("bad manifest", Tone::Bad),
        _ if !harness.found => ("not found", Tone::Plain),
        "" => ("unknown", Tone::Plain),
        version => (version, Tone::Plain),
    };
    let note = if harness.error.is_empty() { &harness.hint } else { &harness.file };
    vec![
        (harness.name.clone(), Tone::Plain),
        (version.0.to_owned(), version.1),
        mark(harness.terminal),
        mark(harness.chat),
        (note.clone(), Tone::Plain),
    ]
}

pub async fn run(context: &Context) -> Outcome {
    let client = context.connect().await?;
    let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        Some((name.into_string().ok()?, value.into_string().ok()?))
    };
    let caller_env = std::env::vars_os().filter_map(text).collect();
    let request = v1::ListHarnessesRequest { caller_env, versions: true };
    let list = client.call(request, async |api, request| api.harnesses().list(request).await);
    let harnesses =
        output::with_progress("Asking agents for their versions", list).await?.harnesses;
    if context.json {
        output::json(&harnesses.iter().map(to_json).collect())?;
    } else {
        let heads = ["NAME", "VERSION", "TERMINAL", "CHAT", "NOTE"];
        output::table(&heads, harnesses.iter().map(row).collect())?;
    }
    for bad in harnesses.iter().filter(|harness| !harness.error.is_empty()) {
        eprint!("{}", Problem::invalid(&bad.error).hint(&bad.hint).report());
    }
    Ok(())
}
