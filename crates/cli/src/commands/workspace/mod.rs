//! `lumbridge workspace`.

mod list;

use std::path::PathBuf;

use bytesize::ByteSize;
pub use list::{changes_cell, changes_json, list, notices_json, state_cell, warn_of};
use list::{print_list, to_json};
use lumbridge_api::v1;
use lumbridge_client::git_env;
use lumbridge_core::Problem;
use serde_json::{Value, json};

use super::elsewhere;
use super::places::{self, name_or_path, with_steps};
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Workspace {
    /// Register a repository, a worktree or a plain folder, and print its id
    Add {
        #[arg(value_hint = clap::ValueHint::DirPath)]
        path: PathBuf,
    },
    /// List workspaces
    #[command(alias = "list")]
    Ls {
        /// Scan them all first
        #[arg(long)]
        refresh: bool,
    },
    /// Give a workspace its ports, and start its scripts
    Activate {
        #[arg(value_name = "W")]
        workspace: String,
    },
    /// End a workspace's sessions, and run its teardown script
    Deactivate {
        #[arg(value_name = "W")]
        workspace: String,
    },
    /// Run one of a workspace's scripts again, and print its session's id
    Run {
        #[arg(value_name = "W")]
        workspace: String,
        #[arg(value_parser = ["prepare", "setup", "run", "teardown"])]
        script: String,
    },
    /// Remove ignored files that can be made again, such as dependencies and build output
    Clean {
        #[arg(value_name = "W")]
        workspace: String,
        /// Only show what would go
        #[arg(long)]
        dry_run: bool,
    },
    /// Vouch for what sandboxes have written in a workspace, so that its git hooks and scripts run as usual
    Trust {
        #[arg(value_name = "W")]
        workspace: String,
    },
    /// Deactivate a workspace and forget it; its files stay
    Rm {
        #[arg(value_name = "W")]
        workspace: String,
        /// Remove the worktree's files too
        #[arg(long)]
        delete_worktree: bool,
        /// Save the work that would be lost, and go on
        #[arg(long, requires = "delete_worktree")]
        discard: bool,
    },
    /// Bring back a deleted workspace, with the work that was discarded
    Restore { id: String },
}

fn print_cleaned(
    context: &Context,
    cleaned: &v1::CleanWorkspaceResponse,
    dry_run: bool,
) -> Outcome {
    if context.json {
        let artifacts: Value = cleaned
            .artifacts
            .iter()
            .map(|artifact| json!({ "path": artifact.path, "bytes": artifact.bytes }))
            .collect();
        return output::json(
            &json!({ "artifacts": artifacts, "bytes": cleaned.total_bytes, "spared": cleaned.spared, "removed": !dry_run }),
        );
    } else if cleaned.artifacts.is_empty() {
        return output::line("There is nothing to free.");
    }
    let row = |artifact: &v1::clean_workspace_response::Artifact| {
        vec![
            (ByteSize(artifact.bytes).to_string(), Tone::Quiet),
            (artifact.path.clone(), Tone::Plain),
        ]
    };
    output::table(&[], cleaned.artifacts.iter().map(row).collect())?;
    let spared = lumbridge_core::text::count(cleaned.spared.len(), "ignored path");
    output::line(&format!(
        "{} {}, and spared {spared}.",
        if dry_run { "Would have freed" } else { "Freed" },
        ByteSize(cleaned.total_bytes)
    ))
}

async fn remove(
    context: &Context,
    id: String,
    workspace: String,
    delete_worktree: bool,
    discard: bool,
) -> Outcome {
    let (client, request_id, caller_env) = (&context.client, id.clone(), git_env());
    let deletion = if delete_worktree {
        let request = v1::DeleteWorktreeRequest {
            request_id,
            workspace,
            discard,
            delete_branch: false,
            caller_env,
        };
        let call = client.call(request, async |api, it| api.workspaces().delete_worktree(it).await);
        with_steps(context, &id, call).await?
    } else {
        let request = v1::DeleteWorkspaceRequest { request_id, workspace, caller_env };
        let call = client.call(request, async |api, it| api.workspaces().delete(it).await);
        with_steps(context, &id, call).await?
    };
    let restore = format!("lumbridge workspace restore {}", deletion.workspace_id);
    match output::present(&deletion.waits_for_host) {
        _ if context.json => output::json(&places::deletion_json(&deletion)),
        Some(host) if !delete_worktree => output::line(&format!(
            "Host \"{host}\" is away. The workspace is forgotten when it is back, and its files stay.\n\
             Until then, `{restore}` calls that off."
        )),
        _ => places::report_deletion(&deletion, &restore),
    }
}

impl Workspace {
    pub async fn run(self, context: &Context) -> Outcome {
        let (client, id, caller_env) = (context.connect().await?, context.request_id(), git_env());
        let (request_id, named) = (id.clone(), |workspace: String| name_or_path(Some(&workspace)));
        let print = |workspace: &v1::Workspace, text: Option<&str>| match text {
            _ if context.json => output::json(&to_json(workspace)),
            Some(text) => output::line(text),
            None => Ok(()),
        };
        match self {
            Self::Add { path } => {
                let request = v1::CreateWorkspaceRequest {
                    request_id,
                    path: elsewhere::folder(context, Some(&path)).await?,
                    caller_env,
                };
                let add = client
                    .call(request, async |api, request| api.workspaces().create(request).await);
                let workspace = output::with_progress("Scanning", add).await?;
                print(&workspace, Some(&workspace.id))
            }
            Self::Ls { refresh } => print_list(context, &list(context, refresh).await?).await,
            Self::Activate { workspace } => {
                let request = v1::ActivateWorkspaceRequest {
                    request_id,
                    workspace: named(workspace)?,
                    caller_env,
                };
                let activate = client
                    .call(request, async |api, request| api.workspaces().activate(request).await);
                let workspace = with_steps(context, &id, activate).await?;
                warn_of(&[&workspace]);
                print(&workspace, None)
            }
            Self::Trust { workspace } => {
                let request =
                    v1::TrustWorkspaceRequest { request_id, workspace: named(workspace)? };
                let trust = client.call(request, async |api, it| api.workspaces().trust(it).await);
                print(&trust.await?, None)
            }
            Self::Deactivate { workspace } => {
                let request = v1::DeactivateWorkspaceRequest {
                    request_id,
                    workspace: named(workspace)?,
                    caller_env,
                };
                let deactivate = client
                    .call(request, async |api, request| api.workspaces().deactivate(request).await);
                let response = with_steps(context, &id, deactivate).await?;
                places::warn(&response.warnings);
                print(&response.workspace.unwrap_or_default(), None)
            }
            Self::Run { workspace, script } => {
                let request = v1::RunWorkspaceScriptRequest {
                    request_id,
                    workspace: named(workspace)?,
                    script: script.clone(),
                    caller_env,
                };
                let workspace = client
                    .call(request, async |api, request| api.workspaces().run_script(request).await)
                    .await?;
                let run = workspace
                    .scripts
                    .iter()
                    .find(|run| run.script == script && !run.session_id.is_empty());
                let failure = workspace.notices.iter().find(|notice| notice.script == script);
                match (run, failure) {
                    (None, Some(notice)) => {
                        Err(Problem::refused(&notice.message).hint(&notice.hint).into())
                    }
                    _ => print(&workspace, run.map(|run| &*run.session_id)),
                }
            }
            Self::Clean { workspace, dry_run } => {
                let request =
                    v1::CleanWorkspaceRequest { request_id, workspace: named(workspace)?, dry_run };
                let clean = client
                    .call(request, async |api, request| api.workspaces().clean(request).await);
                print_cleaned(context, &with_steps(context, &id, clean).await?, dry_run)
            }
            Self::Rm { workspace, delete_worktree, discard } => {
                remove(context, id, named(workspace)?, delete_worktree, discard).await
            }
            Self::Restore { id: workspace_id } => {
                let request = v1::RestoreWorkspaceRequest { request_id, workspace_id, caller_env };
                let restore = client
                    .call(request, async |api, request| api.workspaces().restore(request).await);
                let workspace = with_steps(context, &id, restore).await?;
                print(&workspace, Some(&workspace.id))
            }
        }
    }
}
