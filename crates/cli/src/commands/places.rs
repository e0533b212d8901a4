//! What the commands for projects, tasks and workspaces share: paths as names, live progress, and
//! asking before something is done.

use std::io::{BufRead, IsTerminal, Write};
use std::path::Path;

use futures_util::StreamExt;
use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_core::text::{count, one_line};
use serde_json::{Value, json};

use super::run::folder;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output;

/// `.`, `..` and what starts with `./` or `../` are paths, if they exist. So is the default.
pub fn name_or_path(given: Option<&str>) -> Result<String, Problem> {
    let given = given.unwrap_or(".");
    let is_relative =
        matches!(given.split('/').next(), Some("." | "..")) && Path::new(given).exists();
    if is_relative { folder(Some(given.as_ref())) } else { Ok(given.to_owned()) }
}

/// `.` is the task that the caller is in. Anything else may be a task's name, even `..`.
pub fn task_or_here(given: &str) -> Result<String, Problem> {
    if given == "." { folder(None) } else { Ok(given.to_owned()) }
}

/// Makes a call, and shows on a terminal the step that its request has reached.
pub async fn with_steps<T>(
    context: &Context,
    request_id: &str,
    call: impl Future<Output = T>,
) -> T {
    let lists = lumbridge_client::watch::workspaces(context.client.clone());
    let steps = lists.filter_map(|list| {
        let own = list
            .ok()
            .into_iter()
            .flatten()
            .find(|workspace| workspace.progress_request_id == request_id);
        std::future::ready(own.map(|workspace| workspace.progress))
    });
    output::with_steps("Working", steps, call).await
}

pub fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| output::remark("warning", warning));
}

/// Nothing if nobody is there to ask.
pub fn confirm(question: &str) -> Option<bool> {
    std::io::stdin().is_terminal().then(|| {
        let _ = write!(std::io::stderr(), "{question} [y/N] ");
        let answer =
            std::io::stdin().lock().lines().next().and_then(Result::ok).unwrap_or_default();
        matches!(&*answer.trim().to_lowercase(), "y" | "yes")
    })
}

pub fn or_null(text: &str) -> Value {
    if text.is_empty() { Value::Null } else { text.into() }
}

pub fn deletion_json(deletion: &v1::WorkspaceDeletion) -> Value {
    json!({
        "workspace": deletion.workspace_id,
        "path": deletion.path,
        "files_removed": deletion.files_removed,
        "branch": or_null(&deletion.branch),
        "branch_deleted": deletion.branch_deleted,
        "recovery_ref": or_null(&deletion.recovery_ref),
        "saved": deletion.saved_paths,
        "warnings": deletion.warnings,
        "waits_for_host": or_null(&deletion.waits_for_host),
    })
}

/// Says what went and what stays. `restore` is the command that brings it back.
pub fn report_deletion(deletion: &v1::WorkspaceDeletion, restore: &str) -> Outcome {
    let v1::WorkspaceDeletion { path, branch, recovery_ref, saved_paths, .. } = deletion;
    if !deletion.waits_for_host.is_empty() {
        let host = &deletion.waits_for_host;
        output::line(&one_line(&format!(
            "Host \"{host}\" is away. {path} is deleted when it is back."
        )))?;
        return output::line(&format!("Until then, `{restore}` calls that off."));
    }
    let mut lines = vec![match deletion.files_removed {
        true => format!("Deleted {path}."),
        false => format!("Forgotten. Its files stay in {path}."),
    }];
    if !branch.is_empty() {
        lines.push(format!(
            "Branch {branch} {}.",
            if deletion.branch_deleted { "is deleted" } else { "stays" }
        ));
    }
    if !recovery_ref.is_empty() {
        lines.push(format!("The discarded work is saved in {recovery_ref}."));
    }
    if !saved_paths.is_empty() {
        lines.push(format!(
            "Saved {} outside git: {}.",
            count(saved_paths.len(), "item"),
            saved_paths.join(", ")
        ));
    }
    if !(recovery_ref.is_empty() && saved_paths.is_empty()) {
        lines.push(format!("`{restore}` brings it back."));
    }
    warn(&deletion.warnings);
    lines.iter().try_for_each(|line| output::line(&one_line(line)))
}
