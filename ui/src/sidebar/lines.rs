//! What the sidebar lists, for the eye and for a screen reader alike.

use floem::reactive::{SignalGet, SignalWith};
use lumbridge_api::v1::workspace_notice::Kind as NoticeKind;
use lumbridge_api::v1::{self, WorkspacePhase};
use lumbridge_core::SessionId;
use lumbridge_layout::Panel;

use crate::actions::Action;
use crate::app::{App, Link, Status, Summary, Wait};
use crate::hosts::short_path_on;
use crate::palette::Choice;
use crate::tasks::{Changes, ProjectAction, Task, TaskAction};
use crate::text::joined;
use crate::widgets::{Icon, Text, Tone, sentence};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// Only says something.
    #[default]
    Remark,
    Heading {
        is_open: bool,
    },
    Item,
    /// Belongs to the item above.
    Part,
    Button,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    pub key: String,
    pub kind: Kind,
    pub mark: (Icon, Tone),
    pub text: Text,
    pub changes: Option<Changes>,
    pub note: Text,
    /// All that is known, for a screen reader and the status bar.
    pub description: String,
    /// The line is highlighted while this is selected.
    pub panel: Option<Panel>,
    pub click: Choice,
    /// What a click on the note does instead.
    pub remedy: Choice,
    pub menu: Choice,
}

pub(super) fn note(text: impl AsRef<str>) -> Text {
    Text::new(text).small().muted()
}

pub(super) fn button(key: String, title: &str, click: Choice) -> Line {
    let (mark, text) = ((Icon::Plus, Tone::Muted), Text::new(title).muted());
    Line { key, kind: Kind::Button, mark, text, click, ..Line::default() }
}

fn remark(key: &str, text: Text) -> Line {
    Line { key: key.into(), description: text.as_str().into(), text, ..Line::default() }
}

struct Lister {
    app: App,
    lines: Vec<Line>,
}

pub fn lines(app: App) -> Vec<Line> {
    let mut lister = Lister { app, lines: Vec::new() };
    let (summaries, projects) = (app.summaries.get(), app.lists.projects.get());
    lister.waiting();
    projects.iter().for_each(|project| lister.project(project, &summaries));
    let add = Choice::Perform(Action::AddProject, None);
    match projects.is_empty() {
        true => {
            let new = button("new task".into(), "New task", Choice::Perform(Action::NewTask, None));
            let lines = vec![new, button("add".into(), "Add project", add)];
            lister.section(heading("Tasks", 0), lines);
        }
        false => lister.lines.push(button("add".into(), "Add project", add)),
    }
    let loose = |attached: bool| {
        let own = summaries.iter().filter(|one| one.attached == attached && !is_under_task(one));
        let own = own.filter(|one| one.status != Status::Plan);
        // A script that has ended is reached through its notice.
        let own = own.filter(|one| one.attached || one.script.is_none() || one.status.is_running());
        own.map(|summary| entry(app, summary, Kind::Item)).collect::<Vec<_>>()
    };
    let (mut panels, mut detached) = (loose(true), loose(false));
    let headings = [heading("Panels", panels.len()), heading("Detached", detached.len())];
    panels.push(button("new".into(), "New terminal", Choice::Perform(Action::NewTerminal, None)));
    if detached.is_empty() {
        detached.push(remark("nothing", note("Closed panels run on here")));
    }
    for (heading, lines) in headings.into_iter().zip([panels, detached]) {
        lister.section(heading, lines);
    }
    let hosts = app.lists.hosts.all.with(|all| all.len());
    lister.section(heading("Hosts", hosts), super::hosts::lines(app));
    let mut lines = lister.lines;
    if app.link.with(|link| *link != Link::Live) {
        for line in &mut lines {
            (line.mark.1, line.note) = (Tone::Muted, line.note.clone().muted());
        }
    }
    lines
}

/// A task keeps its panels, its agents and its running scripts. A shell that is closed is Detached.
fn is_under_task(summary: &Summary) -> bool {
    let is_kept =
        summary.agent.is_some() || summary.script.is_some() && summary.status.is_running();
    summary.task.as_ref().is_some_and(|task| !task.is_put_away()) && (summary.attached || is_kept)
}

fn heading(title: &str, count: usize) -> Line {
    let count = if count > 0 { count.to_string() } else { String::new() };
    Line { key: title.into(), text: note(title).bold(), note: note(count), ..Line::default() }
}

impl Lister {
    fn section(&mut self, heading: Line, lines: Vec<Line>) {
        let is_open = !self.app.sidebar.folded.with(|folded| folded.contains(&heading.key));
        self.lines.push(Line {
            kind: Kind::Heading { is_open },
            mark: (if is_open { Icon::Down } else { Icon::Right }, Tone::Muted),
            click: Choice::Fold(heading.key.clone()),
            ..heading
        });
        self.lines.extend(lines.into_iter().filter(|_| is_open));
    }

    /// It is there even when empty, so that the lines below do not jump when it fills.
    fn waiting(&mut self) {
        let item = |wait: Wait| Line {
            key: format!("waiting {}", wait.id),
            kind: Kind::Item,
            mark: wait.mark,
            text: Text::new(&wait.source),
            note: note(wait.word).tone(wait.mark.1),
            description: joined([wait.word, wait.title.trim_start_matches("Finished: ")], ": "),
            click: wait.choice,
            ..Line::default()
        };
        let mut lines: Vec<_> = self.app.waiting.get().into_iter().map(item).collect();
        let text = match lines.len() {
            0 => note("Waiting"),
            count => note(format!("Waiting ({count})")).tone(Tone::Warning),
        };
        for unreadable in &self.app.lists.waiting.get().unreadable {
            let line = remark(unreadable, note(sentence(unreadable)));
            lines.push(Line { mark: (Icon::Alert, Tone::Warning), ..line });
        }
        if lines.is_empty() {
            lines.push(remark("no waiting", note("Nothing needs you")));
        }
        self.section(Line { text: text.bold(), ..heading("Waiting", 0) }, lines);
    }

    fn project(&mut self, project: &v1::Project, summaries: &[Summary]) {
        let app = self.app;
        let mut tasks = app.lists.work.get();
        tasks.retain(|task| task.record.project_id == project.id && !task.is_put_away());
        // Trust is the project's, so it is asked for once.
        let untrusted = tasks.iter().find_map(|task| {
            Some(Line { kind: Kind::Item, ..notice(task, task.notice(NoticeKind::Untrusted)?) })
        });
        let mut lines = Vec::from_iter(untrusted);
        lines.extend(super::landing::plan(app, project));
        for task in &tasks {
            lines.push(task_line(app, task));
            lines.extend(notices(app, task).chain(super::landing::of_task(app, task)));
            let mut own: Vec<_> = summaries.iter().filter(|one| one.is_in(task)).collect();
            own.retain(|summary| is_under_task(summary));
            // Not the layout's order, so that a click does not move the line that was clicked.
            own.sort_by_key(|one| (one.agent.is_none(), &one.name));
            lines.extend(own.into_iter().map(|summary| entry(app, summary, Kind::Part)));
        }
        let is_coming = |workspace: &&v1::Workspace| {
            workspace.repository_id == project.workspace_id
                && workspace.phase() == WorkspacePhase::Creating
                && tasks.iter().all(|task| task.record.workspace_id != workspace.id)
        };
        for workspace in app.lists.workspaces.get().iter().filter(is_coming) {
            let line = remark(&workspace.id, Text::new(&workspace.name).muted());
            let (mark, description) = ((Icon::Dashes, Tone::Muted), "Creating".into());
            lines.push(Line { mark, description, note: note("Creating"), ..line });
            lines.extend(progress(workspace));
        }
        let on = |action| Choice::OnProject(action, project.id.clone());
        lines.push(button(
            format!("new in {}", project.id),
            "New task",
            on(ProjectAction::NewTask),
        ));
        let heading = heading(&project.name, tasks.len());
        let host = app.lists.hosts.name(&project.host_id);
        let heading = Line {
            key: project.id.clone(),
            note: match &host[..] {
                _ if project.missing => note("Missing").tone(Tone::Danger),
                "" => heading.note,
                host => note(host),
            },
            description: joined([&host, &short_path_on(&project.host_id, &project.path)], ": "),
            menu: on(ProjectAction::Menu),
            ..heading
        };
        self.section(heading, lines);
    }
}

fn task_line(app: App, task: &Task) -> Line {
    let ((mark, word), changes) = (task.standing(&app.lists), task.changes());
    let counts = changes.map(|changes| changes.to_string()).unwrap_or_default();
    let on = |action| Choice::OnTask(action, task.record.id.clone());
    // A stale task keeps its counts, and the line below gives their age.
    let said = if word == task.staleness(&app.lists) { "" } else { &word };
    Line {
        key: task.record.id.clone(),
        kind: Kind::Item,
        mark,
        text: Text::new(&task.record.name),
        changes: changes.filter(|_| said.is_empty()),
        note: note(said).tone(mark.1),
        description: joined([word.clone(), task.branch(), counts], ", "),
        click: on(TaskAction::Open),
        menu: on(TaskAction::Menu),
        ..Line::default()
    }
}

fn progress(workspace: &v1::Workspace) -> Option<Line> {
    let line = remark(&format!("{} progress", workspace.id), note(&workspace.progress));
    (!workspace.progress.is_empty()).then_some(line)
}

fn warning(
    task: &Task,
    text: &str,
    description: String,
    remedy: Option<(TaskAction, &str)>,
) -> Line {
    let choice = remedy.map(|remedy| Choice::OnTask(remedy.0, task.record.id.clone()));
    Line {
        key: format!("{} {description}", task.record.id),
        kind: Kind::Part,
        mark: (Icon::Alert, Tone::Warning),
        text: note(text),
        note: note(remedy.map_or("", |remedy| remedy.1)).tone(Tone::Accent),
        description,
        click: choice.clone().unwrap_or_default(),
        remedy: choice.unwrap_or_default(),
        ..Line::default()
    }
}

fn notice(task: &Task, notice: &v1::WorkspaceNotice) -> Line {
    let text = match notice.kind() {
        NoticeKind::ScriptFailed => format!("{} failed", sentence(&notice.script)),
        NoticeKind::Untrusted => "Untrusted scripts".into(),
        _ => sentence(&notice.message),
    };
    let description = joined([sentence(&notice.message), sentence(&notice.hint)], ". ");
    let line = warning(task, &text, description, TaskAction::remedy(notice.kind()));
    let click = match notice.kind() {
        NoticeKind::Untrusted => return line,
        NoticeKind::ScriptFailed if !notice.session_id.is_empty() => {
            Choice::Show(Panel::Terminal(SessionId::stored(&notice.session_id)))
        }
        kind => Choice::OnTask(TaskAction::Explain(kind), task.record.id.clone()),
    };
    Line { click, ..line }
}

fn notices(app: App, task: &Task) -> impl Iterator<Item = Line> {
    let own = task.workspace.notices.iter().filter(|one| one.kind() != NoticeKind::Untrusted);
    let stale = task.is_stale().then(|| {
        let (age, cause) = (task.staleness(&app.lists), sentence(&task.workspace.stale));
        warning(task, &age, cause, Some((TaskAction::Refresh, "Refresh")))
    });
    let stale = stale.or(task.awaits_deletion().then(|| {
        let text = format!("When {} is back", task.record.host);
        let description = format!("It is deleted when {} is back", task.record.host);
        let line = warning(task, &text, description, Some((TaskAction::Restore, "Undo")));
        Line { mark: (Icon::Dashes, Tone::Muted), click: Choice::Nothing, ..line }
    }));
    progress(&task.workspace).into_iter().chain(own.map(|one| notice(task, one))).chain(stale)
}

fn entry(app: App, summary: &Summary, kind: Kind) -> Line {
    let Summary { panel, status, program, .. } = summary;
    let in_view = app.arrangement.with(|arrangement| arrangement.frame(panel).is_some());
    let (folder, host) = (summary.short_folder(), app.lists.hosts.name(&summary.host_id));
    let stale = summary.stale_since.map(|since| app.lists.stale(since));
    let note = match folder.rsplit('/').find(|part| !part.is_empty()) {
        _ if stale.is_some() => note(stale.as_deref().unwrap_or_default()),
        _ if status.is_notable() => note(status.word()).tone(status.mark().1),
        _ if kind == Kind::Part => note(program),
        _ if !program.is_empty() => note(joined([&host, program], ":")),
        last => note(joined([&host, last.unwrap_or("/")], ":")),
    };
    // Under its task, the task's name need not be said again.
    let task = summary.task.as_ref().filter(|_| kind == Kind::Part);
    let name = match (task, &summary.agent, &summary.script) {
        (Some(task), Some(agent), _) if summary.name.starts_with(&task.record.name) => {
            app.lists.harness_title(&agent.harness)
        }
        (Some(_), _, Some((_, script))) => script.clone(),
        (Some(_), ..) if *status == Status::Review => "Review".into(),
        _ => summary.name.clone(),
    };
    Line {
        key: panel.to_string(),
        kind,
        mark: (status.mark().0, if stale.is_some() { Tone::Muted } else { status.mark().1 }),
        text: Text::new(name).tone(if in_view { Tone::Plain } else { Tone::Muted }),
        note,
        description: summary.describe(&app.lists),
        panel: Some(panel.clone()),
        click: Choice::Show(panel.clone()),
        menu: Choice::Perform(Action::PanelMenu, Some(panel.clone())),
        ..Line::default()
    }
}
