//! The palette's commands, and the menus of a panel, a task and a project.

use floem::reactive::SignalGet;
use lumbridge_layout::{Panel, Side};

use super::rank::{FIRST, NEAR, SELDOM};
use super::{Choice, Entry};
use crate::actions::{Action, DEFINITIONS, Definition};
use crate::app::{App, Summary};
use crate::surface_action::SurfaceAction;
use crate::tasks::{ProjectAction, TaskAction};
use crate::widgets::{Icon, Tone};

fn command_icon(action: Action) -> Icon {
    use SurfaceAction::{Find, FindNext, FindPrevious};
    match action {
        Action::NewTerminal | Action::NewTask => Icon::Plus,
        Action::AddProject => Icon::Folder,
        Action::AddHost | Action::Hosts => Icon::Server,
        Action::Usage | Action::AddProfile => Icon::Bars,
        Action::Unpark => Icon::Play,
        Action::ResendAfterLimit(_) => Icon::Refresh,
        Action::AddSecret | Action::Secrets => Icon::Key,
        Action::StartAgent => Icon::Spark,
        Action::Task(action) => action.icon(),
        Action::RestoreTask => Icon::Refresh,
        Action::Split(side) if side.is_vertical() => Icon::SplitDown,
        Action::Split(_) => Icon::SplitRight,
        Action::OpenMarkdown => Icon::Document,
        Action::ShowPlan | Action::InPlan(_) => Icon::Graph,
        Action::Select(side) | Action::Move(side) => match side {
            Side::Left => Icon::Left,
            Side::Right => Icon::Right,
            Side::Above => Icon::Up,
            Side::Below => Icon::Down,
        },
        Action::NextWaiting => Icon::Alert,
        Action::Zoom => Icon::Expand,
        Action::Detach | Action::Quit => Icon::Cross,
        Action::Rename => Icon::Pencil,
        Action::Restart | Action::StartRuntime | Action::ResumeAll => Icon::Play,
        Action::End | Action::Halt => Icon::Stop,
        Action::LiftHalt => Icon::Play,
        Action::Remove | Action::RemoveEnded | Action::Prune => Icon::Bin,
        Action::Surface(Find | FindNext | FindPrevious) => Icon::Search,
        Action::Sidebar | Action::Reattach => Icon::Sidebar,
        Action::EditSettings | Action::ZoomFont(_) => Icon::Sliders,
        Action::PanelMenu | Action::Overview => Icon::More,
        _ => Icon::Command,
    }
}

fn synonyms(action: Action) -> &'static str {
    match action {
        Action::NewTerminal => "tab shell open",
        Action::Split(_) => "pane vertical horizontal",
        Action::Detach => "close hide tab pane",
        Action::End => "kill stop terminate",
        Action::Remove | Action::RemoveEnded => "delete",
        Action::Zoom => "maximize maximise fullscreen",
        Action::Surface(SurfaceAction::Find) => "search",
        Action::ZoomFont(_) => "font size",
        Action::EditSettings => "preferences options keys shortcuts",
        Action::Quit => "quit exit",
        Action::BackUp => "backup archive export",
        Action::Autostart => "autostart boot systemd",
        Action::LiftHalt => "stop clear resume jobs",
        Action::ShowPlan => "jobs lanes graph landing queue",
        Action::Task(TaskAction::Land) => "merge squash rebase ship",
        Action::NewTask => "worktree branch create",
        Action::AddProject => "repository open folder",
        Action::AddHost | Action::Hosts => "remote ssh machine server connect",
        Action::Task(TaskAction::Forward) => "browser tunnel dev server",
        Action::Usage => "tokens quota cost spend",
        Action::AddProfile => "account login",
        Action::Unpark => "unpark quota",
        Action::AddSecret | Action::Secrets => "token password api key credential keyring",
        Action::StartAgent => "new run chat",
        Action::Restart => "resume run again",
        Action::RestoreTask => "undelete unarchive",
        Action::Task(TaskAction::Review) => "diff commit",
        Action::Task(TaskAction::Delete) => "remove discard worktree",
        _ => "",
    }
}

fn command(
    app: App,
    Definition(action, name, title, _): &Definition,
    target: Option<&Summary>,
) -> Entry {
    let is_zoomed = *action == Action::Zoom && app.layout.get().is_zoomed();
    Entry {
        key: format!("command:{name}"),
        mark: (command_icon(*action), Tone::Muted),
        title: match target {
            _ if is_zoomed => "Unzoom panel",
            Some(target) if *action == Action::Restart && target.agent.is_some() => "Resume agent",
            _ => title,
        }
        .into(),
        synonyms: synonyms(*action),
        shortcut: app.shortcut(*action),
        bias: match action {
            Action::StartRuntime | Action::ResumeAll => FIRST,
            Action::Jump(_) | Action::Quit | Action::Halt | Action::BackUp | Action::Autostart => {
                SELDOM
            }
            _ => NEAR,
        },
        choice: Choice::Perform(*action, target.map(|target| target.panel.clone())),
        ..Entry::default()
    }
}

pub fn commands(app: App) -> Vec<Entry> {
    let target = app.selected_summary();
    let offered = DEFINITIONS.iter().filter(|one| app.offers(one.0, target.as_ref()));
    offered.map(|definition| command(app, definition, target.as_ref())).collect()
}

pub fn panel_menu(app: App, panel: &Panel) -> Vec<Entry> {
    use Action::*;
    let target = app.summary(panel);
    let actions = [
        Reattach,
        Restart,
        Rename,
        Zoom,
        Split(Side::Right),
        Split(Side::Below),
        Task(TaskAction::Review),
        Task(TaskAction::Menu),
        Detach,
        End,
        Remove,
    ];
    (actions.into_iter())
        .filter(|action| app.offers(*action, target.as_ref()))
        .filter_map(|action| DEFINITIONS.iter().find(|definition| definition.0 == action))
        .map(|definition| command(app, definition, target.as_ref()))
        .collect()
}

pub fn task_menu(app: App, id: &str) -> Vec<Entry> {
    let Some(task) = app.lists.task(id) else { return Vec::new() };
    let entry = |action: TaskAction| {
        let command =
            if action == TaskAction::Agent { Action::StartAgent } else { Action::Task(action) };
        Entry {
            key: format!("{action:?}"),
            mark: (action.icon(), Tone::Muted),
            title: command.title().into(),
            shortcut: app.shortcut(command),
            choice: Choice::OnTask(action, id.into()),
            ..Entry::default()
        }
    };
    TaskAction::LISTED.into_iter().filter(|action| action.suits(&task)).map(entry).collect()
}

pub fn project_menu(id: &str) -> impl Iterator<Item = Entry> {
    ProjectAction::LISTED.into_iter().map(|(action, icon, title)| Entry {
        key: title.into(),
        mark: (icon, Tone::Muted),
        title: title.into(),
        choice: Choice::OnProject(action, id.into()),
        ..Entry::default()
    })
}
