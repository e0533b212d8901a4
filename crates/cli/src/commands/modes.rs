//! `lumbridge modes`, and the flags that ask for a sandbox.

use std::path::Path;

use lumbridge_api::v1;
use lumbridge_home::user::short_path;
use serde_json::{Value, json};

use super::{agent, workspace};
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone, present};

#[derive(clap::Args)]
pub struct SandboxFlags {
    /// Let it write only its worktree, and keep your keys from it [default: as the task or project says]
    #[arg(long)]
    sandbox: bool,
    /// Use no sandbox, whatever the task or project says
    #[arg(long, conflicts_with = "sandbox")]
    no_sandbox: bool,
}

impl SandboxFlags {
    pub fn choice(&self) -> Option<bool> {
        (self.sandbox || self.no_sandbox).then_some(self.sandbox)
    }
}

pub fn sandbox_json(session: &v1::Session) -> Value {
    session.sandbox.as_ref().map_or(Value::Null, |it| {
        json!({
            "network": it.network,
            "worktree": present(&it.worktree),
            "limits": present(&it.limits),
            "notes": it.notes,
        })
    })
}

/// Says where a new session's sandbox is not what the user may expect.
pub async fn print_notes(context: &Context, session: &str) {
    let sandbox = context.session(session).await.ok().and_then(|session| session.sandbox);
    sandbox.iter().flat_map(|it| &it.notes).for_each(|note| output::remark("note", note));
}

/// Before a commit, which the user expects their hooks to check.
pub async fn note_skipped_hooks(context: &Context, task: &str) {
    let request = v1::GetTaskRequest { task: task.to_owned() };
    let found = context.client.call(request, async |api, it| api.tasks().get(it).await).await;
    let Ok(v1::Task { workspace_id: id, .. }) = found else { return };
    let request = v1::GetWorkspaceRequest { workspace: id.clone(), ..Default::default() };
    let found = context.client.call(request, async |api, it| api.workspaces().get(it).await).await;
    if found.is_ok_and(|workspace| workspace.guarded) {
        let lift = format!("`lumbridge workspace trust {id}` lets them");
        output::remark(
            "note",
            &format!("a sandbox has written this task, so no git hook runs; {lift}"),
        );
    }
}

#[derive(clap::Args)]
pub struct Modes {
    /// [default: all that are running]
    #[arg(value_name = "S")]
    session: Option<String>,
}

struct Row<'a> {
    session: &'a v1::Session,
    trust: Option<&'static str>,
    /// Nothing if it is no agent.
    approval: Option<&'a str>,
}

impl Row<'_> {
    fn to_json(&self) -> Value {
        json!({
            "id": self.session.id,
            "name": self.session.name,
            "host": self.session.host,
            "trust": self.trust,
            "approval": self.approval,
            "sandbox": sandbox_json(self.session),
        })
    }

    fn cells(&self) -> Vec<(String, Tone)> {
        let sandbox = self.session.sandbox.clone().unwrap_or_default();
        let or_dash = |text: Option<&str>| (text.unwrap_or("-").to_owned(), Tone::Plain);
        let tone = if self.session.sandbox.is_some() { Tone::Good } else { Tone::Quiet };
        vec![
            (self.session.id.clone(), Tone::Quiet),
            (self.session.name.clone(), Tone::Plain),
            or_dash(self.trust),
            or_dash(self.approval),
            (self.session.sandbox_mode().to_owned(), tone),
            or_dash(present(&sandbox.limits)),
            or_dash(present(&short_path(&sandbox.worktree))),
        ]
    }
}

impl Modes {
    pub async fn run(self, context: &Context) -> Outcome {
        context.connect().await?;
        let sessions = match &self.session {
            Some(session) => vec![context.session(session).await?],
            None => context.sessions().await?.into_iter().filter(v1::Session::is_running).collect(),
        };
        let agents = agent::all(context).await?;
        // A token for one session cannot list them.
        let workspaces = workspace::list(context, false).await.unwrap_or_default();
        let rows = sessions.iter().map(|session| {
            let v1::Session { id, host_id, workspace_id, cwd, .. } = session;
            let holders = workspaces.iter().filter(|it| {
                it.id == *workspace_id
                    || (it.host_id == *host_id && Path::new(cwd).starts_with(&it.path))
            });
            let holder = holders.max_by_key(|it| (it.id == *workspace_id, it.path.len()));
            let agent = agents.iter().rfind(|it| it.session_id == *id);
            let agent = agent.filter(|it| !(it.by_hand && it.state() == v1::AgentState::Ended));
            Row {
                session,
                trust: holder.map(v1::Workspace::trust_mode),
                approval: agent.map(|it| present(it.approval_mode()).unwrap_or("not reported")),
            }
        });
        let rows: Vec<Row<'_>> = rows.collect();
        match &rows[..] {
            [row] if context.json && self.session.is_some() => return output::json(&row.to_json()),
            _ if context.json => return output::json(&rows.iter().map(Row::to_json).collect()),
            [] => return output::line("No session is running. `lumbridge run` starts one."),
            _ => {}
        }
        let headings = ["ID", "NAME", "TRUST", "APPROVAL", "SANDBOX", "LIMITS", "WRITES"];
        output::table(&headings, rows.iter().map(Row::cells).collect())?;
        for session in &sessions {
            for note in session.sandbox.iter().flat_map(|it| &it.notes) {
                output::remark("note", &format!("{}: {note}", session.name));
            }
        }
        Ok(())
    }
}
