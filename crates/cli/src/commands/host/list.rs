//! `lumbridge host ls`, `show` and `suggest`.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use lumbridge_api::{LOCAL_HOST, v1};
use serde_json::{Value, json};

use super::find;
use crate::commands::elsewhere::age;
use crate::commands::facts;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone, present};

/// Asking its agents for their versions takes a while. A host that hangs is shown without facts.
const FACTS_PATIENCE: Duration = Duration::from_secs(20);

pub fn to_json(host: &v1::Host) -> Value {
    let (error, route) = (host.error.as_ref(), host.route.clone().unwrap_or_default());
    let time = |time: i64| (time > 0).then_some(time);
    json!({
        "id": host.id,
        "name": host.name,
        "state": host.state_name(),
        "error": error.map(|error| &error.message),
        "cause": error.map(|error| &error.cause),
        "hint": error.map(|error| &error.hint),
        "said": error.and_then(|error| present(&error.said)),
        "host_id": present(&host.host_id),
        "way": host.way(),
        "ssh_args": route.ssh_args,
        "remote_bin": present(&route.remote_bin),
        "remote_home": present(&route.remote_home),
        "version": present(&host.version),
        "platform": present(&host.platform),
        "latency_ms": (host.latency_micros > 0).then(|| f64::from(host.latency_micros) / 1000.0),
        "reached_at": time(host.reached_at),
        "retry_at": time(host.retry_at),
        "generation": host.generation,
        "install_offered": host.install_offered,
        "warnings": host.warnings,
    })
}

fn state(host: &v1::Host) -> (String, Tone) {
    let tone = match host.state() {
        v1::HostState::Ready => Tone::Good,
        v1::HostState::Connecting | v1::HostState::Recovering => Tone::Doubtful,
        v1::HostState::Blocked => Tone::Bad,
        _ => Tone::Quiet,
    };
    (host.state_name().to_owned(), tone)
}

fn last_reached(host: &v1::Host) -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs());
    match host.reached_at {
        _ if host.is_ready() => "now".into(),
        0 => "never".into(),
        at => format!("{} ago", age(now.saturating_sub(at.unsigned_abs()))),
    }
}

/// What is going on, or what is wrong.
fn note(host: &v1::Host) -> String {
    match (&host.question, &host.error) {
        (Some(question), _) => format!("ssh asks: {}", question.text),
        _ if host.installing => format!("installing: {}", host.progress),
        (_, Some(error)) => error.message.clone(),
        _ => host.warnings.first().unwrap_or(&host.progress).clone(),
    }
}

pub async fn ls(context: &Context) -> Outcome {
    let client = context.connect().await?;
    let mut hosts = client
        .call(v1::ListHostsRequest {}, async |api, request| api.hosts().list(request).await)
        .await?
        .hosts;
    if let Some(only) = client.host() {
        let id = if only == LOCAL_HOST { String::new() } else { find(context, only).await?.id };
        hosts.retain(|host| host.id == id);
    }
    if context.json {
        return output::json(&hosts.iter().map(to_json).collect());
    }
    if hosts.is_empty() {
        return output::line(
            "No other hosts. `lumbridge host add NAME --ssh DEST` adds one, and `lumbridge host suggest` lists those in your ssh configuration.",
        );
    }
    let row = |host: &v1::Host| {
        let rest = [host.latency(), last_reached(host), host.version.clone(), note(host)];
        let first = [(host.name.clone(), Tone::Plain), state(host)];
        first.into_iter().chain(rest.map(|text| (text, Tone::Plain))).collect()
    };
    output::table(
        &["NAME", "STATE", "LATENCY", "REACHED", "VERSION", "NOTE"],
        hosts.iter().map(row).collect(),
    )
}

pub async fn show(context: &Context, name: &str) -> Outcome {
    let host = match name {
        LOCAL_HOST => {
            let hello = context
                .connect()
                .await?
                .connection(lumbridge_client::Start::Never)
                .await?
                .hello()
                .clone();
            let (name, state) = (LOCAL_HOST.into(), v1::HostState::Ready.into());
            v1::Host {
                name,
                state,
                host_id: hello.host_id,
                version: hello.version,
                ..Default::default()
            }
        }
        _ => find(context, name).await?,
    };
    let mut found = None;
    if host.is_ready() {
        let (client, request) =
            (context.client.on(&host.name), v1::GetHostFactsRequest { agent_versions: true });
        let call =
            client.call(request, async |api, request| api.machine().get_facts(request).await);
        match output::with_progress("Asking the host", tokio::time::timeout(FACTS_PATIENCE, call))
            .await
        {
            Ok(Ok(facts)) => found = Some(facts),
            Ok(Err(problem)) => output::remark("warning", &problem.message),
            Err(_) => output::remark("warning", "the host did not say how it is"),
        }
    }
    if context.json {
        let mut value = to_json(&host);
        value["facts"] = found.as_ref().map_or(Value::Null, facts::to_json);
        return output::json(&value);
    }
    let (route, error) =
        (host.route.clone().unwrap_or_default(), host.error.clone().unwrap_or_default());
    let mut lines = vec![
        ("Way", host.way()),
        ("Arguments", shell_words::join(&route.ssh_args)),
        ("Executable", route.remote_bin),
        ("Data", route.remote_home),
        ("Host id", host.host_id.clone()),
        ("Version", host.version.clone()),
        ("Latency", host.latency()),
        ("Reached", if host.is_ready() { String::new() } else { last_reached(&host) }),
        (if host.error.is_some() { "Error" } else { "Note" }, note(&host)),
        ("Hint", error.hint),
    ];
    lines.extend(
        error
            .said
            .lines()
            .enumerate()
            .map(|(index, line)| (if index == 0 { "It said" } else { "" }, line.into())),
    );
    lines.extend(found.iter().flat_map(v1::HostFacts::lines));
    let rest = lines.into_iter().map(|(label, text)| (label, (text, Tone::Plain)));
    let first = [("Name", (host.name.clone(), Tone::Plain)), ("State", state(&host))];
    output::facts(first.into_iter().chain(rest))
}

pub async fn suggest(context: &Context) -> Outcome {
    let call = context
        .connect()
        .await?
        .call(v1::SuggestHostsRequest {}, async |api, request| api.hosts().suggest(request).await);
    let suggestions = call.await?.suggestions.into_iter();
    if context.json {
        let to_json = |one: v1::HostSuggestion| json!({ "name": one.name, "destination": one.destination, "detail": present(&one.detail) });
        return output::json(&suggestions.map(to_json).collect());
    }
    if suggestions.len() == 0 {
        return output::line("~/.ssh/config names no host that is not added.");
    }
    let row = |one: v1::HostSuggestion| {
        let command = format!("lumbridge host add {} --ssh {}", one.name, one.destination);
        vec![
            (command, Tone::Plain),
            (
                present(&one.detail).map(|detail| format!("# {detail}")).unwrap_or_default(),
                Tone::Quiet,
            ),
        ]
    };
    output::table(&[], suggestions.map(row).collect())
}
