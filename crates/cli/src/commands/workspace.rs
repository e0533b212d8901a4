//! `lumbridge workspace`.

use std::path::PathBuf;

use bytesize::ByteSize;
use lumbridge_api::v1::{self, WorkspacePhase};
use lumbridge_client::git_env;
use lumbridge_core::Problem;
use serde_json::{Value, json};

use super::elsewhere;
use super::places::{self, name_or_path, or_null, with_steps};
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

pub async fn list(context: &Context, refresh: bool) -> Result<Vec<v1::Workspace>, Problem> {
    let list = context.client.call(v1::ListWorkspacesRequest { refresh }, async |api, request| {
        api.workspaces().list(request).await
    });
    Ok(output::with_progress("Scanning", list).await?.workspaces)
}

pub fn changes_json(workspace: &v1::Workspace) -> Value {
    workspace.observation.as_ref().map_or(Value::Null, |seen| {
        json!({
            "files": seen.changed_files,
            "added": seen.added_lines,
            "removed": seen.removed_lines,
            "uncommitted": seen.uncommitted_files,
            "conflicted": seen.conflicted_files,
            "ahead_of_base": seen.ahead_of_base,
            "behind_base": seen.behind_base,
        })
    })
}

pub fn notices_json(workspace: &v1::Workspace) -> Value {
    let notice = |notice: &v1::WorkspaceNotice| json!({ "message": notice.message, "hint": notice.hint, "session": or_null(&notice.session_id) });
    workspace.notices.iter().map(notice).collect()
}

fn to_json(workspace: &v1::Workspace) -> Value {
    let seen = workspace.observation.clone().unwrap_or_default();
    let upstream = seen.upstream.map(|upstream| {
        let counted = |count| upstream.resolved.then_some(count);
        json!({
            "ref": upstream.full_ref,
            "remote": or_null(&upstream.remote),
            "resolved": upstream.resolved,
            "ahead": counted(upstream.ahead),
            "behind": counted(upstream.behind),
        })
    });
    let script = |run: &v1::WorkspaceScriptRun| json!({ "script": run.script, "session": or_null(&run.session_id), "state": run.state_name() });
    json!({
        "id": workspace.id,
        "name": workspace.name,
        "host": workspace.host,
        "path": workspace.path,
        "kind": workspace.kind_name(),
        "status": if workspace.missing { "missing" } else { "present" },
        "phase": workspace.phase_name(),
        "adopted": workspace.adopted,
        "repository": or_null(&workspace.repository_id),
        "branch": or_null(&seen.branch),
        "ref": or_null(&seen.full_ref),
        "head": or_null(&seen.head),
        "upstream": upstream,
        "changes": changes_json(workspace),
        "observed_at": workspace.observed_at,
        "stale": or_null(&workspace.stale),
        "port": workspace.port,
        "trust": workspace.trust_mode(),
        "scripts": workspace.scripts.iter().map(script).collect::<Value>(),
        "notices": notices_json(workspace),
    })
}

pub fn state_cell(workspace: &v1::Workspace) -> (String, Tone) {
    let tone = match workspace.phase() {
        _ if workspace.missing && workspace.phase() != WorkspacePhase::Deleting => {
            return ("missing".into(), Tone::Bad);
        }
        WorkspacePhase::Active => Tone::Good,
        WorkspacePhase::Inactive => Tone::Quiet,
        _ => Tone::Doubtful,
    };
    (workspace.phase_name(), tone)
}

pub fn changes_cell(workspace: &v1::Workspace) -> (String, Tone) {
    let Some(seen) = workspace.observation.as_ref().filter(|seen| !seen.bare && !workspace.missing)
    else {
        return ("-".into(), Tone::Quiet);
    };
    let stale = if workspace.stale.is_empty() { "" } else { " (stale)" };
    let lines = format!("+{} -{}", seen.added_lines, seen.removed_lines);
    match (seen.conflicted_files as usize, seen.changed_files) {
        (0, 0) => (format!("none{stale}"), Tone::Quiet),
        (0, _) => (format!("{lines}{stale}"), Tone::Plain),
        (conflicts, _) => (
            format!("{lines}, {}{stale}", lumbridge_core::text::count(conflicts, "conflict")),
            Tone::Bad,
        ),
    }
}

/// Below a table: what needs attention, once for each thing that is said.
pub fn warn_of(workspaces: &[&v1::Workspace]) {
    let mut said: Vec<(String, Vec<&str>)> = Vec::new();
    for workspace in workspaces {
        let notices =
            workspace.notices.iter().map(|notice| format!("{}; {}", notice.message, notice.hint));
        for text in notices.chain((!workspace.stale.is_empty()).then(|| workspace.stale.clone())) {
            match said.iter_mut().find(|(known, _)| *known == text) {
                Some((_, names)) => names.push(&workspace.name),
                None => said.push((text, vec![&workspace.name])),
            }
        }
    }
    said.iter().for_each(|(text, names)| {
        output::remark("warning", &format!("{}: {text}", names.join(", ")))
    });
}

async fn print_list(context: &Context, workspaces: &[v1::Workspace]) -> Outcome {
    if context.json {
        return elsewhere::json(context, workspaces.iter().map(to_json)).await;
    } else if workspaces.is_empty() {
        return output::line("No workspaces. `lumbridge workspace add PATH` registers one.");
    }
    let row = |workspace: &v1::Workspace| {
        let kind = format!(
            "{}{}",
            workspace.kind_name(),
            if workspace.adopted { " (adopted)" } else { "" }
        );
        let branch = workspace
            .observation
            .as_ref()
            .map_or("-", |seen| if seen.branch.is_empty() { "(detached)" } else { &seen.branch });
        let plain = |text: &str| (text.to_owned(), Tone::Plain);
        vec![
            (workspace.id.clone(), Tone::Quiet),
            plain(&workspace.name),
            plain(&kind),
            state_cell(workspace),
            plain(branch),
            changes_cell(workspace),
            plain(&workspace.path),
        ]
    };
    elsewhere::table(
        context,
        &["ID", "NAME", "KIND", "STATE", "BRANCH", "CHANGES", "PATH"],
        workspaces.iter().map(|it| (&it.host, row(it))),
    )
    .await?;
    warn_of(&workspaces.iter().collect::<Vec<_>>());
    Ok(())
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
                let workspace = named(workspace)?;
                let deletion = if delete_worktree {
                    let request = v1::DeleteWorktreeRequest {
                        request_id,
                        workspace,
                        discard,
                        delete_branch: false,
                        caller_env,
                    };
                    with_steps(
                        context,
                        &id,
                        client.call(request, async |api, request| {
                            api.workspaces().delete_worktree(request).await
                        }),
                    )
                    .await?
                } else {
                    let request = v1::DeleteWorkspaceRequest { request_id, workspace, caller_env };
                    with_steps(
                        context,
                        &id,
                        client.call(request, async |api, request| {
                            api.workspaces().delete(request).await
                        }),
                    )
                    .await?
                };
                match context.json {
                    true => output::json(&places::deletion_json(&deletion)),
                    false if !delete_worktree && !deletion.waits_for_host.is_empty() => {
                        let (host, id) = (&deletion.waits_for_host, &deletion.workspace_id);
                        output::line(&format!(
                            "Host \"{host}\" is away. The workspace is forgotten when it is back, \
                             and its files stay.\n\
                             Until then, `lumbridge workspace restore {id}` calls that off."
                        ))
                    }
                    false => places::report_deletion(
                        &deletion,
                        &format!("lumbridge workspace restore {}", deletion.workspace_id),
                    ),
                }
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
