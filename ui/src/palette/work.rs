//! The palette's sessions, agents, tasks and projects, and the overview.

use std::path::Path;

use floem::reactive::SignalGet;
use lumbridge_api::v1;
use lumbridge_layout::Panel;

use super::rank::{IN_PROJECT, NEAR, SELDOM};
use super::{Choice, Entry, current_folder};
use crate::actions::Action;
use crate::app::{App, Summary};
use crate::hosts::short_path_on;
use crate::tasks::{ProjectAction, Task, TaskAction};
use crate::text::joined;
use crate::widgets::{Icon, Tone};

pub fn key_of(panel: &Panel) -> String {
    match panel {
        Panel::Terminal(session) => format!("session:{session}"),
        Panel::Chat(conversation) => format!("conversation:{conversation}"),
        Panel::Markdown { path, .. } => format!("file:{path}"),
        Panel::Plan { project } => format!("plan:{project}"),
        Panel::Review { task } => format!("review:{task}"),
    }
}

/// Gives a project's id the bias of the project in view, if it is that.
fn nearness(app: App) -> impl Fn(&str) -> i32 {
    let in_view = app.project_in_view().map(|project| project.id);
    move |project| if in_view.as_deref() == Some(project) { IN_PROJECT } else { 0 }
}

fn session(app: App, summary: Summary) -> Entry {
    let place = match &summary.task {
        Some(task) if summary.name == task.record.name => task.record.project_name.clone(),
        Some(task) => format!("{} / {}", task.record.project_name, task.record.name),
        None => summary.short_folder(),
    };
    let harness = summary.agent.as_ref().map(|agent| app.lists.harness_title(&agent.harness));
    let (icon, tone) = summary.status.mark();
    let state = match summary.attached {
        _ if summary.stale_since.is_some() => app.lists.stale(summary.stale_since.unwrap_or(0)),
        false if !summary.status.is_notable() => "Detached".into(),
        _ => summary.status.word(),
    };
    Entry {
        key: key_of(&summary.panel),
        mark: (icon, if summary.stale_since.is_some() { Tone::Muted } else { tone }),
        title: summary.name,
        detail: joined([summary.step, harness.unwrap_or_default(), place], " · "),
        note: state,
        choice: Choice::Show(summary.panel),
        ..Entry::default()
    }
}

pub fn sessions(app: App, only_agents: bool) -> impl Iterator<Item = Entry> {
    let (here, nearness) = (current_folder(app), nearness(app));
    let all =
        app.summaries.get().into_iter().filter(move |one| one.agent.is_some() || !only_agents);
    all.map(move |summary| {
        let folder = Path::new(&summary.folder);
        let is_near = folder.starts_with(&here) || Path::new(&here).starts_with(folder);
        let project = summary.task.as_ref().map(|task| &task.record.project_id);
        let project = project.or(summary.agent.as_ref().map(|agent| &agent.project_id));
        let bias = match project.map_or(0, |project| nearness(project)) {
            _ if summary.script.is_some() => SELDOM,
            bias => bias + if is_near { NEAR } else { 0 },
        };
        let (host, entry) = (app.lists.hosts.name(&summary.host_id), session(app, summary));
        Entry { bias, detail: joined([&entry.detail, &host], " · "), ..entry }
    })
}

/// Conversations that no session carries any longer.
pub fn past_conversations(app: App) -> Vec<Entry> {
    let (summaries, nearness) = (app.summaries.get(), nearness(app));
    let is_past = |agent: &&v1::Conversation| {
        agent.state() == v1::AgentState::Ended
            && summaries.iter().filter_map(|one| one.agent.as_ref()).all(|one| one.id != agent.id)
    };
    let entry = |agent: &v1::Conversation| Entry {
        key: format!("conversation:{}", agent.id),
        mark: (Icon::Play, Tone::Muted),
        title: agent.name.clone(),
        detail: joined(
            [
                app.lists.harness_title(&agent.harness),
                short_path_on(&agent.host_id, &agent.cwd),
                app.lists.hosts.name(&agent.host_id),
            ],
            " · ",
        ),
        note: "Resume".into(),
        bias: SELDOM + nearness(&agent.project_id),
        choice: Choice::Resume(agent.id.clone()),
        ..Entry::default()
    };
    app.lists.conversations.get().iter().rev().filter(is_past).map(entry).collect()
}

fn task(app: App, task: &Task, action: TaskAction, bias: i32) -> Entry {
    let (mark, word) = task.standing(&app.lists);
    let saved = if task.record.has_saved_work { "work saved" } else { "" };
    Entry {
        key: format!("task:{}", task.record.id),
        mark,
        title: task.record.name.clone(),
        detail: joined(
            [
                &task.record.project_name[..],
                &task.branch(),
                &app.lists.hosts.name(&task.record.host_id),
                saved,
            ],
            " · ",
        ),
        changes: task.changes(),
        note: word,
        bias,
        choice: Choice::OnTask(action, task.record.id.clone()),
        ..Entry::default()
    }
}

pub fn tasks(app: App) -> impl Iterator<Item = Entry> {
    let (all, nearness) = (app.lists.work.get(), nearness(app));
    let open = all.into_iter().rev().filter(|task| !task.is_put_away());
    open.map(move |one| task(app, &one, TaskAction::Open, NEAR + nearness(&one.record.project_id)))
}

/// Archived tasks and then deleted ones, the newest first.
pub fn restorable_tasks(app: App) -> Vec<Entry> {
    let archived = app.lists.work.get().into_iter().rev().filter(|task| task.is_put_away());
    let deleted = app.lists.deleted_tasks.get();
    let deleted = deleted.iter().rev().map(|one| Task::new(one, &[]).into());
    archived.chain(deleted).map(|one| task(app, &one, TaskAction::Restore, 0)).collect()
}

pub fn projects(app: App) -> Vec<Entry> {
    let nearness = nearness(app);
    let entry = |project: &v1::Project| Entry {
        key: format!("project:{}", project.id),
        mark: (Icon::Folder, Tone::Muted),
        title: project.name.clone(),
        detail: joined(
            [
                short_path_on(&project.host_id, &project.path),
                app.lists.hosts.name(&project.host_id),
            ],
            " · ",
        ),
        note: if project.missing { "Missing" } else { "Project" }.into(),
        bias: nearness(&project.id),
        choice: Choice::OnProject(ProjectAction::Menu, project.id.clone()),
        ..Entry::default()
    };
    let plan = |project: &v1::Project| {
        let panel = Panel::Plan { project: project.id.clone() };
        let entry = Entry {
            key: key_of(&panel),
            mark: (Icon::Graph, Tone::Muted),
            title: format!("Plan: {}", project.name),
            synonyms: "jobs lanes landing queue",
            note: "Plan".into(),
            choice: Choice::Show(panel),
            ..entry(project)
        };
        Entry { bias: entry.bias - 1, ..entry }
    };
    let all = app.lists.projects.get();
    all.iter().map(&entry).chain(all.iter().map(plan)).collect()
}

pub fn overview(app: App) -> Vec<Entry> {
    let entry = |(summary, number): (Summary, usize)| {
        let age = summary
            .since
            .filter(|_| summary.stale_since.is_none())
            .map(|since| app.lists.age(since))
            .unwrap_or_default();
        let host = summary.host.clone();
        let changes = summary.task.as_ref().and_then(|task| task.changes());
        let entry = session(app, summary);
        let note = joined([entry.note.clone(), host, age], " · ");
        Entry { note, changes, shortcut: app.shortcut(Action::Jump(number)), ..entry }
    };
    app.overview().into_iter().zip(1..).map(entry).collect()
}
