//! The list of panels and detached sessions at the window's left.

mod view;

use floem::kurbo::Size;
use floem::reactive::{Memo, RwSignal, SignalGet, SignalUpdate, create_memo};
pub use view::view;

use crate::actions::Action;
use crate::app::{App, Summary};

/// A narrower window starts without its sidebar.
const SHOWN_FROM: f64 = 700.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Section {
    Panels,
    Detached,
}

impl Section {
    pub fn title(self) -> &'static str {
        match self {
            Self::Panels => "Panels",
            Self::Detached => "Detached",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Line {
    #[default]
    Blank,
    Heading {
        section: Section,
        count: usize,
        is_open: bool,
    },
    Entry(Box<Summary>),
    NewTerminal,
    NothingDetached,
}

pub struct Sidebar {
    pub is_shown: RwSignal<bool>,
    /// Whether the window is wide enough to show it unasked.
    pub has_room: Memo<bool>,
    folded: RwSignal<Vec<Section>>,
}

impl Sidebar {
    pub fn new(window_size: RwSignal<Size>) -> Self {
        Self {
            is_shown: RwSignal::new(false),
            has_room: create_memo(move |_| window_size.get().width >= SHOWN_FROM),
            folded: RwSignal::new(Vec::new()),
        }
    }

    pub fn lines(&self, summaries: &[Summary]) -> Vec<Line> {
        let mut lines = Vec::new();
        for section in [Section::Panels, Section::Detached] {
            let belongs = |summary: &&Summary| summary.attached == (section == Section::Panels);
            let entries: Vec<_> =
                summaries.iter().filter(belongs).cloned().map(Box::new).map(Line::Entry).collect();
            let (count, is_open) = (entries.len(), !self.folded.get().contains(&section));
            lines.push(Line::Heading { section, count, is_open });
            if is_open {
                lines.extend(entries);
                match (section, count) {
                    (Section::Panels, _) => lines.push(Line::NewTerminal),
                    (Section::Detached, 0) => lines.push(Line::NothingDetached),
                    _ => {}
                }
            }
        }
        lines
    }
}

impl Line {
    /// What a click does.
    pub fn activate(self, app: App) {
        match self {
            Self::Heading { section, is_open: true, .. } => {
                app.sidebar.folded.update(|folded| folded.push(section));
            }
            Self::Heading { section, .. } => {
                app.sidebar.folded.update(|folded| folded.retain(|other| *other != section));
            }
            Self::Entry(summary) => app.show(summary.panel),
            Self::NewTerminal => app.perform(Action::NewTerminal),
            Self::Blank | Self::NothingDetached => {}
        }
    }
}
