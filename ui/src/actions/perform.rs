//! What each action does, and when it has anything to do.

use floem::reactive::{SignalGet, SignalWith};
use lumbridge_layout::{Command, Panel, Plan};

use super::Action;
use crate::app::{Launch, Notice, Placement, State, Status, Summary, Surface};
use crate::markdown::MarkdownAction;
use crate::palette::Mode;
use crate::row::Axis;
use crate::terminal::TerminalAction;
use crate::widgets::Tone;

/// How much of the standard size one press of a key moves a divider.
const RESIZE_STEP: i32 = 100;

impl State {
    pub fn shortcut(&self, action: Action) -> String {
        self.bindings.with(|bindings| bindings.shortcut(action))
    }

    pub fn selected_summary(&self) -> Option<Summary> {
        self.summary(&self.selected.get()?)
    }

    /// Everything, with what has rung first. The jump keys count along this.
    pub fn overview(&self) -> Vec<Summary> {
        let mut all = self.summaries.get();
        all.sort_by_key(|summary| summary.status != Status::Bell);
        all
    }

    /// Whether the palette should offer the action for `target`.
    pub fn offers(&'static self, action: Action, target: Option<&Summary>) -> bool {
        let is = |test: fn(&Summary) -> bool| target.is_some_and(test);
        match action {
            Action::Palette => false,
            Action::StartRuntime => self.link.with(|link| link.away_since().is_some()),
            Action::Jump(number) => number <= self.summaries.with(Vec::len),
            Action::RemoveEnded => !self.ended_sessions().is_empty(),
            Action::Reattach => is(|target| !target.attached),
            Action::Rename => is(|target| target.panel.session().is_some()),
            Action::End => is(|target| target.status.is_running()),
            Action::Restart | Action::Remove => is(|target| target.status.has_ended()),
            Action::Surface(action) => {
                match target.and_then(|target| self.surface(&target.panel)) {
                    Some(Surface::Terminal(terminal)) => {
                        action != TerminalAction::TakeOver || !terminal.holds_input()
                    }
                    Some(Surface::Markdown(_)) => for_markdown(action).is_some(),
                    None => false,
                }
            }
            _ if action.needs_panel() => is(|target| target.attached),
            _ => true,
        }
    }

    /// Acts on the selected panel, if on any.
    pub fn perform(&'static self, action: Action) {
        self.perform_on(action, self.selected.get_untracked());
    }

    pub fn perform_on(&'static self, action: Action, target: Option<Panel>) {
        match action {
            Action::Palette => self.palette.open(self, Mode::Everything, ""),
            Action::Overview => self.palette.open(self, Mode::Overview, ""),
            Action::OpenMarkdown => self.palette.open(self, Mode::Everything, "@files "),
            Action::NewTerminal => self.launch(Launch::default()),
            Action::Split(side) => {
                target.into_iter().for_each(|panel| self.show(panel));
                self.launch(Launch { placement: Placement::Split(side), ..Launch::default() });
            }
            Action::Jump(number) => {
                let entry = self.overview().into_iter().nth(number - 1);
                entry.into_iter().for_each(|entry| self.show(entry.panel));
            }
            Action::NextWaiting => self.show_next_waiting(),
            Action::Balance => self.arrange(vec![Command::Balance]),
            Action::RemoveEnded if self.ended_sessions().is_empty() => {}
            Action::RemoveEnded => self.confirm_remove(self.ended_sessions()),
            Action::ZoomFont(step) => self.zoom_font(step),
            Action::Sidebar => self.toggle_sidebar(),
            Action::EditSettings => self.edit_config(),
            Action::StartRuntime if self.is_live() => {}
            Action::StartRuntime => self.start_runtime(),
            Action::Quit => floem::quit_app(),
            _ => {
                let target = target.and_then(|panel| self.summary(&panel));
                match target {
                    Some(target) if self.offers(action, Some(&target)) => {
                        self.perform_on_panel(action, target)
                    }
                    Some(_) if action == Action::Surface(TerminalAction::Find) => {
                        self.remark("Only terminals can be searched")
                    }
                    _ => {}
                }
            }
        }
    }

    fn perform_on_panel(&'static self, action: Action, target: Summary) {
        match (action, target.panel.session().cloned()) {
            (Action::PanelMenu, _) => self.palette.open(self, Mode::Menu(target.panel), ""),
            (Action::Reattach, _) => self.show(target.panel),
            (Action::Rename, Some(session)) => self.ask_for_name(session, target.name, None),
            (Action::Restart, Some(session)) => self.restart(&session),
            (Action::End, Some(session)) => self.confirm_end(session, &target.name),
            (Action::Remove, _) => self.confirm_remove(vec![target]),
            (Action::Surface(action), _) => {
                match (self.surface(&target.panel), for_markdown(action)) {
                    (Some(Surface::Terminal(terminal)), _) => terminal.perform(action),
                    (Some(Surface::Markdown(markdown)), Some(action)) => markdown.perform(action),
                    _ => {}
                }
            }
            _ => self.arrange(self.plan_for(action, target.panel)),
        }
    }

    fn plan_for(&self, action: Action, panel: Panel) -> Plan {
        let layout = self.layout.get_untracked();
        let grow = |axis, step| self.arrangement.get_untracked().grow(&layout, &panel, axis, step);
        match action {
            Action::Select(side) => {
                let neighbor = layout.neighbor(&panel, side).cloned();
                neighbor.map(|panel| Command::Select { panel }).into_iter().collect()
            }
            Action::Move(side) => vec![Command::Move { panel: Some(panel), beside: None, side }],
            Action::Zoom => {
                let zoomed = !layout.is_zoomed() || layout.selected() != Some(&panel);
                vec![Command::Zoom { panel: Some(panel), zoomed }]
            }
            Action::Detach => vec![Command::Detach { panel: Some(panel) }],
            Action::Wider => grow(Axis::Across, RESIZE_STEP),
            Action::Narrower => grow(Axis::Across, -RESIZE_STEP),
            Action::Taller => grow(Axis::Down, RESIZE_STEP),
            Action::Shorter => grow(Axis::Down, -RESIZE_STEP),
            _ => Plan::new(),
        }
    }

    fn show_next_waiting(&'static self) {
        let all = self.summaries.get_untracked();
        let first = |status| all.iter().find(|summary| summary.status == status);
        match first(Status::Bell).or(first(Status::Unseen)) {
            Some(waiting) => self.show(waiting.panel.clone()),
            None => self.remark("Nothing is waiting"),
        }
    }

    fn remark(&self, message: &str) {
        self.tell(Notice { message: message.into(), hint: String::new(), tone: Tone::Muted });
    }
}

impl Action {
    fn needs_panel(self) -> bool {
        use Action::*;
        matches!(self, Split(_) | Select(_) | Move(_) | Zoom | Detach)
            || matches!(self, Wider | Narrower | Taller | Shorter | Balance)
    }
}

fn for_markdown(action: TerminalAction) -> Option<MarkdownAction> {
    match action {
        TerminalAction::Copy => Some(MarkdownAction::Copy),
        TerminalAction::SelectAll => Some(MarkdownAction::SelectAll),
        _ => None,
    }
}
