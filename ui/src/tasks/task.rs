//! A task with what its workspace adds: counts, progress and notices.

use floem::IntoView;
use floem::reactive::{SignalGet, SignalWith, create_memo};
use lumbridge_api::v1::{self, WorkspacePhase};
use lumbridge_core::text::count;

use crate::app::Lists;
use crate::text::joined;
use crate::widgets::{Icon, Text, Themed, Tone, label, row, shown_if};

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub record: v1::Task,
    /// Empty until its watch has caught up.
    pub workspace: v1::Workspace,
    /// When its host last answered, while that is away.
    pub away_since: Option<i64>,
    /// Its agent takes only jobs, so nothing can be asked of it.
    pub is_unattended: bool,
}

/// Lines since the merge base, committed or not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Changes {
    pub added: u64,
    pub removed: u64,
    pub is_stale: bool,
}

fn short(lines: u64) -> String {
    match lines {
        ..10_000 => lines.to_string(),
        10_000..10_000_000 => format!("{}k", lines / 1000),
        _ => format!("{}M", lines / 1_000_000),
    }
}

impl std::fmt::Display for Changes {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "+{} −{}", short(self.added), short(self.removed))
    }
}

impl Task {
    pub fn new(record: &v1::Task, workspaces: &[v1::Workspace]) -> Self {
        let workspace = workspaces.iter().find(|one| one.id == record.workspace_id);
        let workspace = workspace.cloned().unwrap_or_default();
        // A scan that found nothing new must not redraw anything.
        let observed_at = workspace.observed_at.filter(|_| !workspace.stale.is_empty());
        Self {
            record: record.clone(),
            away_since: None,
            is_unattended: false,
            workspace: v1::Workspace { scans: 0, observed_at, ..workspace },
        }
    }

    pub fn is_stale(&self) -> bool {
        !self.workspace.stale.is_empty() && !self.workspace.missing && self.away_since.is_none()
    }

    /// It is deleted when its host is back.
    pub fn awaits_deletion(&self) -> bool {
        self.record.deleting && self.away_since.is_some()
    }

    pub fn is_put_away(&self) -> bool {
        self.record.archived || self.record.deleted
    }

    /// Whether sessions can start in it.
    pub fn is_usable(&self) -> bool {
        use WorkspacePhase::{Creating, Deleting};
        let is_changing = matches!(self.workspace.phase(), Creating | Deleting);
        !(self.is_put_away() || self.record.deleting || self.workspace.missing || is_changing)
    }

    pub fn branch(&self) -> String {
        match (&self.record.branch[..], &self.workspace.observation) {
            ("", Some(seen)) => format!("detached at {}", seen.head.get(..7).unwrap_or("HEAD")),
            (branch, _) => branch.into(),
        }
    }

    /// `None` when nothing has changed.
    pub fn changes(&self) -> Option<Changes> {
        let seen = self.workspace.observation.as_ref().filter(|seen| seen.changed_files > 0)?;
        let (added, removed) = (seen.added_lines, seen.removed_lines);
        let is_stale = self.is_stale() || self.away_since.is_some();
        self.is_usable().then_some(Changes { added, removed, is_stale })
    }

    /// Such as "2 files changed, 1 commit".
    pub fn progress_so_far(&self) -> String {
        let Some(seen) = &self.workspace.observation else { return String::new() };
        let part = |number: u32, noun, rest: &str| match number {
            0 => String::new(),
            _ => count(number as usize, noun) + rest,
        };
        let parts = [
            part(seen.changed_files, "file", " changed"),
            part(seen.ahead_of_base, "commit", ""),
            part(seen.behind_base, "commit", " behind"),
        ];
        joined(parts, ", ")
    }

    /// Such as "Stale 5m". Empty while its counts are live.
    pub fn staleness(&self, lists: &Lists) -> String {
        match (self.is_stale(), self.workspace.observed_at) {
            (false, _) => String::new(),
            (true, None) => "Not scanned".into(),
            (true, Some(at)) => format!("Stale {}", lists.age(at)),
        }
    }

    /// Its mark, with a word unless it is simply there.
    pub fn standing(&self, lists: &Lists) -> ((Icon, Tone), String) {
        let workspace = &self.workspace;
        let conflicts = workspace.observation.as_ref().map_or(0, |seen| seen.conflicted_files);
        let (icon, tone, word) = match workspace.phase() {
            _ if self.record.deleted => (Icon::Bin, Tone::Muted, "Deleted"),
            WorkspacePhase::Deleting => (Icon::Bin, Tone::Muted, "Deleting"),
            _ if self.record.deleting => (Icon::Bin, Tone::Muted, "Deleting"),
            _ if self.away_since.is_some() && !self.record.archived => {
                return ((Icon::Branch, Tone::Muted), lists.stale(self.away_since.unwrap_or(0)));
            }
            WorkspacePhase::Creating => (Icon::Dashes, Tone::Muted, "Creating"),
            WorkspacePhase::Interrupted => (Icon::Dashes, Tone::Warning, "Unfinished"),
            _ if self.record.archived => (Icon::Box, Tone::Muted, "Archived"),
            _ if workspace.missing => (Icon::Failure, Tone::Danger, "Missing"),
            WorkspacePhase::Preparing => (Icon::Dashes, Tone::Muted, "Preparing"),
            _ if self.is_stale() => {
                return ((Icon::Branch, Tone::Warning), self.staleness(lists));
            }
            _ if conflicts > 0 => (Icon::Alert, Tone::Danger, "Conflicts"),
            _ => (Icon::Branch, Tone::Muted, ""),
        };
        ((icon, tone), word.into())
    }
}

/// Added and removed lines, each in its colour. Takes no room when there are none.
pub fn changes_view(changes: impl Fn() -> Option<Changes> + 'static) -> impl IntoView {
    let changes = create_memo(move |_| changes());
    let count = move |sign: char, pick: fn(Changes) -> u64, tone: Tone| {
        label(move || {
            let changes = changes.get().unwrap_or_default();
            let tone = if changes.is_stale || pick(changes) == 0 { Tone::Muted } else { tone };
            Text::new(format!("{sign}{}", short(pick(changes)))).small().tone(tone)
        })
    };
    row((count('+', |all| all.added, Tone::Success), count('−', |all| all.removed, Tone::Danger)))
        .themed(move |style, theme| {
            let style = shown_if(style, changes.with(Option::is_some));
            style.flex_shrink(0.0).gap(theme.spacing.tiny * 2.0)
        })
}
