//! A workspace as clients see it.

use lumbridge_api::v1::workspace_notice::Kind as NoticeKind;
use lumbridge_api::v1::workspace_script_run::State as RunState;
use lumbridge_api::v1::{WorkspaceKind, WorkspacePhase};
use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_core::Problem;
use lumbridge_workspace::activation::{Run, Script, State};
use lumbridge_workspace::observe::Observation;

use super::entry::Live;
use super::record::{Kind, Record};

pub fn workspace(record: &Record, live: &Live) -> v1::Workspace {
    let kind = match record.kind {
        Kind::Repository => WorkspaceKind::Repository,
        Kind::Worktree => WorkspaceKind::Worktree,
        Kind::Directory => WorkspaceKind::Directory,
    };
    let failure = live.scan_failure.as_ref().map(|problem| problem.message.clone());
    v1::Workspace {
        id: record.id.clone(),
        host_id: record.host_id.clone(),
        host: LOCAL_HOST.into(),
        name: record.name(),
        path: record.path_text(),
        kind: kind.into(),
        missing: record.missing,
        adopted: record.adopted,
        repository_id: record.repository_id.clone(),
        phase: phase(record, live).into(),
        progress: live.progress.clone(),
        progress_request_id: live.progress_request_id.clone(),
        observation: record.observation.as_ref().map(|seen| observation(record, seen)),
        observed_at: record.observed_at,
        scans: live.scans,
        stale: failure.or(live.unwatched.clone()).filter(|_| !record.missing).unwrap_or_default(),
        port: record.port.map(Into::into),
        scripts: record.activation.runs.iter().map(script_run).collect(),
        notices: notices(record, live),
        created_at: record.created_at,
        owned: record.origin.is_some(),
        trust: live.trust.into(),
        guarded: record.sandbox.guarded,
    }
}

fn phase(record: &Record, live: &Live) -> WorkspacePhase {
    match &record.activation {
        _ if record.tombstone.is_some() => WorkspacePhase::Deleting,
        _ if record.is_unfinished() && live.progress.is_empty() => WorkspacePhase::Interrupted,
        _ if record.is_unfinished() => WorkspacePhase::Creating,
        activation if activation.holds_sessions() => WorkspacePhase::Preparing,
        activation if activation.active => WorkspacePhase::Active,
        _ => WorkspacePhase::Inactive,
    }
}

fn observation(record: &Record, seen: &Observation) -> v1::WorkspaceObservation {
    v1::WorkspaceObservation {
        branch: record.branch().into(),
        full_ref: seen.full_ref.clone(),
        head: seen.head.clone(),
        upstream: seen.upstream.as_ref().map(|upstream| {
            let (ahead, behind) = upstream.divergence.unwrap_or_default();
            let (full_ref, remote) = (upstream.full_ref.clone(), upstream.remote.clone());
            v1::WorkspaceUpstream {
                full_ref,
                remote,
                resolved: upstream.divergence.is_some(),
                ahead,
                behind,
            }
        }),
        base_ref: record.base.clone().unwrap_or_default(),
        ahead_of_base: seen.ahead_of_base,
        behind_base: seen.behind_base,
        changed_files: seen.changed_files,
        added_lines: seen.added_lines,
        removed_lines: seen.removed_lines,
        uncommitted_files: seen.uncommitted_files,
        conflicted_files: seen.conflicted_files,
        bare: record.is_bare(),
    }
}

fn script_run((script, run): (&Script, &Run)) -> v1::WorkspaceScriptRun {
    let state = match run.state {
        State::Starting { .. } | State::Running => RunState::Running,
        State::Succeeded => RunState::Succeeded,
        State::Failed(_) | State::NotStarted(_) => RunState::Failed,
        State::Stopped => RunState::Stopped,
        State::Lost => RunState::Lost,
    };
    v1::WorkspaceScriptRun {
        script: script.name().into(),
        session_id: session_of(run),
        state: state.into(),
    }
}

fn session_of(run: &Run) -> String {
    if matches!(run.state, State::NotStarted(_)) { String::new() } else { run.session.to_string() }
}

/// Such as "the setup script exited with status 1". Nothing if it needs no attention.
pub fn script_failure(script: Script, run: &Run) -> Option<String> {
    let how = match &run.state {
        State::Failed(how) => how.clone(),
        State::NotStarted(why) => format!("could not start: {why}"),
        State::Lost => "was lost before it ended".into(),
        // Stopping a server is how it ends.
        State::Stopped if script != Script::Run => "was stopped before it ended".into(),
        _ => return None,
    };
    Some(format!("the {} script {how}", script.name()))
}

fn notices(record: &Record, live: &Live) -> Vec<v1::WorkspaceNotice> {
    let id = &record.id;
    let notice = |kind: NoticeKind, problem: Problem, at| v1::WorkspaceNotice {
        kind: kind.into(),
        message: problem.message,
        hint: problem.hint.unwrap_or_default(),
        at,
        ..Default::default()
    };
    if let Some(tombstone) = &record.tombstone {
        let stuck = tombstone.problem.clone();
        return stuck
            .map(|problem| notice(NoticeKind::DeletionFailed, problem, tombstone.at))
            .into_iter()
            .collect();
    }
    let mut notices = Vec::new();
    let moved = record.sandbox.moved.clone();
    notices.extend(moved.map(|moved| notice(NoticeKind::BaseMoved, moved.problem, moved.at)));
    if phase(record, live) == WorkspacePhase::Interrupted {
        let problem = Problem::refused("its creation was cut short")
            .hint(format!("`lumbridge workspace activate {id}` finishes it"));
        notices.push(notice(NoticeKind::Interrupted, problem, record.created_at));
    }
    for (&script, run) in record.activation.runs.iter().filter(|_| !record.activation.closing) {
        let Some(failure) = script_failure(script, run) else { continue };
        let hint = format!("`lumbridge workspace run {id} {}` runs it again", script.name());
        let notice = notice(NoticeKind::ScriptFailed, Problem::refused(failure).hint(hint), run.at);
        notices.push(v1::WorkspaceNotice {
            script: script.name().into(),
            session_id: session_of(run),
            ..notice
        });
    }
    if let Some(base) = record
        .base
        .as_ref()
        .filter(|_| record.observation.as_ref().is_some_and(|seen| seen.base_is_gone))
    {
        let message = format!(
            "its base {} is gone, so only uncommitted changes are counted",
            lumbridge_git::refs::short_name(base)
        );
        notices.push(notice(
            NoticeKind::Other,
            Problem::refused(message).hint("make that branch again"),
            record.created_at,
        ));
    }
    if record.activation.active {
        let untrusted = live.untrusted.iter().map(|file| untrusted(file));
        notices.extend(
            untrusted.map(|problem| notice(NoticeKind::Untrusted, problem, record.created_at)),
        );
        let faults = live.settings_faults.iter().cloned();
        notices
            .extend(faults.map(|problem| notice(NoticeKind::Settings, problem, record.created_at)));
    }
    notices.extend(
        record.remarks.iter().map(|(problem, at)| notice(NoticeKind::Other, problem.clone(), *at)),
    );
    notices
}

pub fn untrusted(file: &str) -> Problem {
    Problem::refused(format!("the scripts in {file} are not trusted, so they do not run"))
        .hint("`lumbridge project trust` shows them and lets them run")
}

/// Of a workspace that has a tombstone.
pub fn deletion(record: &Record) -> v1::WorkspaceDeletion {
    let tombstone = record.tombstone.clone().unwrap_or_default();
    let saved = tombstone.saved.unwrap_or_default();
    let stashed = saved
        .stashed
        .then(|| "the changes that its rebase or merge had set aside are in `git stash`".into());
    v1::WorkspaceDeletion {
        workspace_id: record.id.clone(),
        path: record.path_text(),
        files_removed: tombstone.deletion.files,
        branch: tombstone.branch,
        branch_deleted: tombstone.branch_deleted,
        recovery_ref: saved.recovery_ref,
        saved_paths: saved.paths,
        warnings: tombstone.warnings.into_iter().chain(stashed).collect(),
        waits_for_host: String::new(),
    }
}
