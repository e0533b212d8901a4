//! `lumbridge restart --lost`.

use lumbridge_api::v1;
use lumbridge_client::{agent_env, caller_env, git_env};
use lumbridge_core::Problem;
use serde_json::json;

use super::{agent, workspace};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::{self, Tone};

struct Attempted {
    kind: &'static str,
    id: String,
    name: String,
    outcome: Result<(), Problem>,
}

/// Agents come first, since one that was started by hand brings its shell with it.
async fn start_all(context: &Context) -> Result<Vec<Attempted>, Problem> {
    let (client, mut all) = (&context.client, Vec::new());
    let request_id = |id: &str| format!("{}#{id}", context.request_id());
    let is_lost = |it: &v1::Conversation| it.lost;
    for v1::Conversation { id, name, .. } in
        agent::cut_short(context).await?.into_iter().filter(is_lost)
    {
        let request = v1::ResumeAgentRequest {
            request_id: request_id(&id),
            conversation: id.clone(),
            caller_env: agent_env(),
        };
        let outcome = client.call(request, async |api, it| api.conversations().resume(it).await);
        all.push(Attempted { kind: "agent", id, name, outcome: outcome.await.map(drop) });
    }
    let workspaces = workspace::list(context, false).await?.into_iter();
    for v1::Workspace { id, name, .. } in workspaces.filter(v1::Workspace::has_lost_script) {
        let request = v1::ActivateWorkspaceRequest {
            request_id: request_id(&id),
            workspace: id.clone(),
            caller_env: git_env(),
        };
        let outcome = client.call(request, async |api, it| api.workspaces().activate(it).await);
        all.push(Attempted { kind: "scripts", id, name, outcome: outcome.await.map(drop) });
    }
    let sessions = context.sessions().await?.into_iter();
    for v1::Session { id, name, .. } in sessions.filter(v1::Session::is_lost_shell) {
        let request = v1::RestartSessionRequest {
            request_id: request_id(&id),
            session: id.clone(),
            caller_env: caller_env(),
        };
        let outcome = client.call(request, async |api, it| api.sessions().restart(it).await);
        all.push(Attempted { kind: "shell", id, name, outcome: outcome.await.map(drop) });
    }
    Ok(all)
}

pub async fn bring_back(context: &Context) -> Outcome {
    let all = output::with_progress("Starting what was lost", start_all(context)).await?;
    let error = |it: &Attempted| it.outcome.as_ref().err().map(|problem| problem.message.clone());
    if context.json {
        let to_json = |it: &Attempted| json!({ "kind": it.kind, "id": it.id, "name": it.name, "error": error(it) });
        output::json(&all.iter().map(to_json).collect())?;
    } else if all.is_empty() {
        output::line("No agent, shell or script is lost.")?;
    } else {
        let row = |it: &Attempted| {
            let result = error(it).map_or(("running".into(), Tone::Good), |it| (it, Tone::Bad));
            vec![
                (it.id.clone(), Tone::Quiet),
                (it.name.clone(), Tone::Plain),
                (it.kind.into(), Tone::Plain),
                result,
            ]
        };
        output::table(&["ID", "NAME", "KIND", "RESULT"], all.iter().map(row).collect())?;
    }
    let is_left = |it: &v1::Session| {
        it.state() == v1::SessionState::Lost && it.owner.is_empty() && !it.is_lost_shell()
    };
    for v1::Session { id, name, .. } in context.sessions().await?.into_iter().filter(is_left) {
        output::remark(
            "hint",
            &format!("\"{name}\" is a command; `lumbridge restart {id}` runs it again"),
        );
    }
    if all.iter().all(|it| it.outcome.is_ok()) { Ok(()) } else { Err(Failure::Status(1)) }
}
