//! `lumbridge ls`, and how a session is shown.

use lumbridge_api::v1::{Session, SessionState};
use lumbridge_home::user::short_path;
use serde_json::{Value, json};

use super::elsewhere;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone};

const MAX_COMMAND_CHARS: usize = 40;

pub fn to_json(session: &Session) -> Value {
    let size = session.size.unwrap_or_default();
    json!({
           "id": session.id,
           "name": session.name,
           "host": session.host,
           "state": session.state_name(),
           "pid": session.pid,
           "keeper_pid": session.keeper_pid,
           "exit_code": session.exit_code,
           "cwd": session.cwd,
           "sequence": session.sequence,
           "signal": session.signal,
           "command": session.command,
           "program": Some(&session.program).filter(|name| !name.is_empty()),
    "title": session.title,
           "columns": size.columns,
           "rows": size.rows,
           "run": session.run,
           "created_at": session.created_at,
           "ended_at": session.ended_at,
           "host_id": session.host_id,
           "sandbox": super::modes::sandbox_json(session),
           "storage_error": Some(&session.storage_error).filter(|error| !error.is_empty()),
       })
}

fn state(session: &Session) -> (String, Tone) {
    match (session.state(), session.exit_code) {
        (SessionState::Running, _) if session.sandbox.is_some() => {
            ("running, sandboxed".into(), Tone::Good)
        }
        (SessionState::Running, _) => ("running".into(), Tone::Good),
        (_, Some(code)) => {
            (format!("exited {code}"), if code == 0 { Tone::Quiet } else { Tone::Bad })
        }
        _ => (session.state_name().into(), Tone::Doubtful),
    }
}

fn short_command(session: &Session) -> String {
    let mut words = session.command.iter().map(String::as_str);
    let program = words.next().and_then(|path| path.rsplit('/').next());
    let command = program.into_iter().chain(words).collect::<Vec<_>>().join(" ");
    match command.char_indices().nth(MAX_COMMAND_CHARS) {
        Some((end, _)) => format!("{}…", &command[..end]),
        None => command,
    }
}

pub async fn run(context: &Context) -> Outcome {
    context.connect().await?;
    let sessions = context.sessions().await?;
    if context.json {
        return elsewhere::json(context, sessions.iter().map(to_json)).await;
    }
    if sessions.is_empty() {
        return output::line("No sessions. `lumbridge run` starts one.");
    }
    let row = |session: &Session| {
        vec![
            (session.id.clone(), Tone::Quiet),
            (session.name.clone(), Tone::Plain),
            state(session),
            (short_path(&session.cwd), Tone::Plain),
            (short_command(session), Tone::Plain),
        ]
    };
    elsewhere::table(
        context,
        &["ID", "NAME", "STATE", "FOLDER", "COMMAND"],
        sessions.iter().map(|it| (&it.host, row(it))),
    )
    .await?;
    for session in sessions.iter().filter(|session| !session.storage_error.is_empty()) {
        let warning = format!(
            "some output of \"{}\" was not stored: {}",
            session.name, session.storage_error
        );
        output::remark("warning", &warning);
    }
    if sessions.iter().any(|session| session.state() == SessionState::Lost) {
        output::remark(
            "hint",
            "`lumbridge restart --lost` brings back the agents, shells and scripts; `restart NAME` runs any one again",
        );
    }
    Ok(())
}
