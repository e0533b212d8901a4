//! `lumbridge restart --lost`.

use lumbridge_api::lost::Lost;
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

async fn start_all(context: &Context, lost: Lost) -> Vec<Attempted> {
    let (client, mut all) = (&context.client, Vec::new());
    let request_id = |id: &str| format!("{}#{id}", context.request_id());
    for (id, name) in lost.agents {
        let request = v1::ResumeAgentRequest {
            request_id: request_id(&id),
            conversation: id.clone(),
            caller_env: agent_env(),
        };
        let outcome = client.call(request, async |api, it| api.conversations().resume(it).await);
        all.push(Attempted { kind: "agent", id, name, outcome: outcome.await.map(drop) });
    }
    for (id, name) in lost.workspaces {
        let request = v1::ActivateWorkspaceRequest {
            request_id: request_id(&id),
            workspace: id.clone(),
            caller_env: git_env(),
        };
        let outcome = client.call(request, async |api, it| api.workspaces().activate(it).await);
        all.push(Attempted { kind: "scripts", id, name, outcome: outcome.await.map(drop) });
    }
    for (id, name) in lost.shells {
        let request = v1::RestartSessionRequest {
            request_id: request_id(&id),
            session: id.clone(),
            caller_env: caller_env(),
        };
        let outcome = client.call(request, async |api, it| api.sessions().restart(it).await);
        all.push(Attempted { kind: "shell", id, name, outcome: outcome.await.map(drop) });
    }
    all
}

pub async fn bring_back(context: &Context) -> Outcome {
    let (sessions, conversations) = (context.sessions().await?, agent::all(context).await?);
    let (workspaces, tasks) =
        (workspace::list(context, false).await?, agent::tasks(context).await?);
    let mut lost = Lost::among(&sessions, &conversations, &workspaces, &tasks);
    let commands = std::mem::take(&mut lost.commands);
    let all = output::with_progress("Starting what was lost", start_all(context, lost)).await;
    let error = |it: &Attempted| it.outcome.as_ref().err().map(|problem| problem.message.clone());
    if context.json {
        let to_json = |it: &Attempted| json!({ "kind": it.kind, "id": it.id, "name": it.name, "error": error(it) });
        output::json(&all.iter().map(to_json).collect())?;
    } else if all.is_empty() {
        output::line("No agent, shell or script is lost.")?;
    } else {
        let row = |it: &Attempted| {
            let result = error(it).map_or(("started".into(), Tone::Good), |it| (it, Tone::Bad));
            vec![
                (it.id.clone(), Tone::Quiet),
                (it.name.clone(), Tone::Plain),
                (it.kind.into(), Tone::Plain),
                result,
            ]
        };
        output::table(&["ID", "NAME", "KIND", "RESULT"], all.iter().map(row).collect())?;
    }
    for (id, name) in commands {
        output::remark(
            "hint",
            &format!("\"{name}\" is a command; `lumbridge restart {id}` runs it again"),
        );
    }
    if all.iter().all(|it| it.outcome.is_ok()) { Ok(()) } else { Err(Failure::Status(1)) }
}
