//! One description of each panel and detached session, for every place that lists them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use lumbridge_api::v1;
use lumbridge_core::SessionId;
use lumbridge_layout::{Layout, Panel};

use super::marks::Marks;
use crate::widgets::{Icon, Tone};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// In the layout, and not yet in the list of sessions.
    Starting,
    Running,
    Unseen,
    Bell,
    Exited(i32),
    Signalled(i32),
    Lost,
    Document,
}

impl Status {
    pub fn is_running(self) -> bool {
        matches!(self, Self::Running | Self::Unseen | Self::Bell)
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Exited(_) | Self::Signalled(_) | Self::Lost)
    }

    /// States differ in shape, not only in colour.
    pub fn mark(self) -> (Icon, Tone) {
        match self {
            Self::Starting => (Icon::Ring, Tone::Muted),
            Self::Running => (Icon::Ring, Tone::Success),
            Self::Unseen => (Icon::Dot, Tone::Accent),
            Self::Bell => (Icon::Alert, Tone::Warning),
            Self::Exited(0) => (Icon::Check, Tone::Muted),
            Self::Exited(_) => (Icon::Failure, Tone::Danger),
            Self::Signalled(_) => (Icon::Stop, Tone::Muted),
            Self::Lost => (Icon::Dashes, Tone::Warning),
            Self::Document => (Icon::Document, Tone::Muted),
        }
    }

    pub fn word(self) -> String {
        match self {
            Self::Starting => "Starting".into(),
            Self::Running => "Running".into(),
            Self::Unseen => "New output".into(),
            Self::Bell => "Bell".into(),
            Self::Exited(0) => "Exited".into(),
            Self::Exited(code) => format!("Exited {code}"),
            Self::Signalled(_) => "Ended".into(),
            Self::Lost => "Lost".into(),
            Self::Document => "Markdown".into(),
        }
    }

    /// Whether a list should spend room on the word.
    pub fn is_notable(self) -> bool {
        !matches!(self, Self::Starting | Self::Running | Self::Document)
    }

    /// How the session ended, in full.
    pub fn ending(self) -> Option<String> {
        match self {
            Self::Exited(code) => Some(format!("Exited with status {code}")),
            Self::Signalled(signal) => Some(match signal_name(signal) {
                Some(name) => format!("Ended by signal {signal} ({name})"),
                None => format!("Ended by signal {signal}"),
            }),
            Self::Lost => Some("Lost: its keeper died or the machine restarted".into()),
            _ => None,
        }
    }
}

/// Only those that have one number on every system, since the session may be on another.
fn signal_name(signal: i32) -> Option<&'static str> {
    Some(match signal {
        1 => "SIGHUP",
        2 => "SIGINT",
        3 => "SIGQUIT",
        6 => "SIGABRT",
        9 => "SIGKILL",
        11 => "SIGSEGV",
        13 => "SIGPIPE",
        15 => "SIGTERM",
        _ => return None,
    })
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    pub panel: Panel,
    pub name: String,
    /// The title that the program set, unless that only repeats the folder; or else `program`.
    pub step: String,
    /// What runs in the foreground, unless that is what the session started or is named for.
    pub program: String,
    pub folder: String,
    pub host: String,
    pub status: Status,
    pub attached: bool,
    /// When it started or ended, in seconds since the Unix epoch.
    pub since: Option<i64>,
    /// Why its output is not being stored.
    pub storage_error: String,
}

impl Summary {
    /// All that the layout alone says.
    pub fn bare(panel: Panel) -> Self {
        let (name, folder, status) = match &panel {
            Panel::Terminal(_) => ("", "", Status::Starting),
            Panel::Markdown { path, .. } => {
                let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
                (name, if folder.is_empty() { "/" } else { folder }, Status::Document)
            }
        };
        Self {
            name: name.into(),
            folder: folder.into(),
            status,
            panel,
            step: String::new(),
            program: String::new(),
            host: String::new(),
            attached: true,
            since: None,
            storage_error: String::new(),
        }
    }

    fn of_session(session: &v1::Session, marks: &Marks, attached: bool) -> Self {
        let status = match (session.state(), session.signal) {
            (v1::SessionState::Running, _) if marks.has_bell(session) => Status::Bell,
            (v1::SessionState::Running, _) if marks.has_unseen(session) => Status::Unseen,
            (v1::SessionState::Running, _) => Status::Running,
            (v1::SessionState::Exited, Some(signal)) => Status::Signalled(signal),
            (v1::SessionState::Exited, None) => Status::Exited(session.exit_code()),
            (v1::SessionState::Lost | v1::SessionState::Unspecified, _) => Status::Lost,
        };
        let title = session.title.trim();
        let repeats = title == session.name
            || title.ends_with(&session.cwd)
            || title.ends_with(&short_path(&session.cwd));
        let started = session.command.first().and_then(|path| path.rsplit('/').next());
        let is_news = session.is_running()
            && started != Some(&session.program)
            && session.name != session.program;
        let program = if is_news { session.program.clone() } else { String::new() };
        Self {
            panel: Panel::Terminal(SessionId::stored(&session.id)),
            name: session.name.clone(),
            step: if repeats || title.is_empty() { program.clone() } else { title.into() },
            program,
            folder: session.cwd.clone(),
            host: session.host.clone(),
            status,
            attached,
            since: Some(session.ended_at.unwrap_or(session.created_at)),
            storage_error: session.storage_error.clone(),
        }
    }
}

pub fn summarize(layout: &Layout, sessions: &[v1::Session], marks: &Marks) -> Vec<Summary> {
    let mut detached: Vec<&v1::Session> = sessions.iter().rev().collect();
    let mut summarize_panel = |panel: &Panel| {
        let is_shown =
            |session: &&v1::Session| panel.session().is_some_and(|id| id.as_str() == session.id);
        match detached.iter().position(is_shown) {
            Some(index) => Summary::of_session(detached.remove(index), marks, true),
            None => Summary::bare(panel.clone()),
        }
    };
    let mut all: Vec<Summary> = layout.panels().map(&mut summarize_panel).collect();
    detached.sort_by_key(|session| !session.is_running());
    all.extend(detached.into_iter().map(|session| Summary::of_session(session, marks, false)));
    all
}

/// The path with `~` for the user's home.
pub fn short_path(path: &str) -> String {
    static HOME: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        lumbridge_home::user::home_folder().ok().filter(|home| home.parent().is_some())
    });
    match HOME.as_ref().and_then(|home| Path::new(path).strip_prefix(home).ok()) {
        Some(rest) if rest.as_os_str().is_empty() => "~".into(),
        Some(rest) => format!("~/{}", rest.display()),
        None => path.into(),
    }
}

/// A length of time in its largest unit.
pub fn age(seconds: u64) -> String {
    match seconds {
        ..60 => format!("{seconds}s"),
        60..3600 => format!("{}m", seconds / 60),
        3600..86_400 => format!("{}h", seconds / 3600),
        _ => format!("{}d", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use lumbridge_layout::Command;

    use super::*;

    fn session(name: &str, state: v1::SessionState, title: &str) -> v1::Session {
        v1::Session {
            id: name.into(),
            name: name.into(),
            state: state.into(),
            cwd: "/srv/shop".into(),
            title: title.into(),
            exit_code: Some(3),
            ..Default::default()
        }
    }

    #[test]
    fn panels_come_first_and_ended_sessions_last() {
        let sessions = [
            session("old", v1::SessionState::Running, "me@box: /srv/shop"),
            session("shown", v1::SessionState::Running, "Editing auth.rs"),
            session("failed", v1::SessionState::Exited, ""),
        ];
        let open = Command::Open { panel: Panel::Terminal(SessionId::stored("shown")) };
        let layout = Layout::default().after(&[open]).unwrap();
        let all = summarize(&layout, &sessions, &Marks::default());
        let seen: Vec<_> = all
            .iter()
            .map(|one| (&one.name[..], &one.step[..], one.status, one.attached))
            .collect();
        assert_eq!(
            seen,
            [
                ("shown", "Editing auth.rs", Status::Running, true),
                ("old", "", Status::Running, false),
                ("failed", "", Status::Exited(3), false),
            ]
        );
    }

    #[test]
    fn a_shell_names_the_program_that_it_is_running() {
        let step = |program: &str| {
            let shell = session("work", v1::SessionState::Running, "me@box: /srv/shop");
            let shell =
                v1::Session { command: vec!["/bin/bash".into()], program: program.into(), ..shell };
            Summary::of_session(&shell, &Marks::default(), true).step
        };
        assert_eq!([step("bash"), step("htop")], ["", "htop"]);
    }
}
