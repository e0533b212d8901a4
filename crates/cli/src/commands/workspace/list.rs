//! `lumbridge workspace ls`, and how a workspace is shown.

use lumbridge_api::v1::{self, WorkspacePhase};
use lumbridge_core::Problem;
use serde_json::{Value, json};

use crate::commands::elsewhere;
use crate::commands::places::or_null;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone};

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

pub fn to_json(workspace: &v1::Workspace) -> Value {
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

pub async fn print_list(context: &Context, workspaces: &[v1::Workspace]) -> Outcome {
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
