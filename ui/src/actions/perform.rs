//! What each action does, and when it has anything to do.

use floem::reactive::{SignalGet, SignalWith};
use lumbridge_layout::{Command, Panel, Plan};

use super::Action;
use crate::app::{Launch, Notice, Placement, State, Summary, Surface};
use crate::chat::Chat;
use crate::markdown::MarkdownAction;
use crate::palette::Mode;
use crate::row::Axis;
use crate::surface_action::SurfaceAction;
use crate::tasks::TaskAction;
use crate::widgets::Tone;

/// How much of the standard size one press of a key moves a divider.
const RESIZE_STEP: i32 = 100;

impl State {
    pub fn shortcut(&self, action: Action) -> String {
        match (self.bindings.with(|bindings| bindings.shortcut(action)), action) {
            (bound, Action::InReview(action)) if bound.is_empty() => action.shortcut(),
            (bound, Action::InPlan(action)) if bound.is_empty() => action.shortcut(),
            (bound, _) => bound,
        }
    }

    pub fn selected_summary(&self) -> Option<Summary> {
        self.summary(&self.selected.get()?)
    }

    /// What waits, then agents, then the rest. The jump keys count along this.
    pub fn overview(&self) -> Vec<Summary> {
        let (mut all, waiting) = (self.summaries.get(), self.waiting.get());
        let place = |one: &Summary| waiting.iter().position(|wait| wait.is_in(&one.panel));
        all.retain(|one| one.script.is_none() || !one.status.has_ended() || place(one).is_some());
        all.sort_by_key(|one| {
            (place(one).unwrap_or(usize::MAX), one.agent.is_none() || one.status.has_ended())
        });
        all
    }

    /// Whether the palette should offer the action for `target`.
    pub fn offers(&'static self, action: Action, target: Option<&Summary>) -> bool {
        let is = |test: fn(&Summary) -> bool| target.is_some_and(test);
        match action {
            Action::Palette => false,
            Action::LiftHalt => self.halt_sign().is_some(),
            Action::StartRuntime => {
                self.link.with(|link| link.away_since().is_some()) && !self.is_live()
            }
            Action::Jump(number) => number <= self.overview().len(),
            Action::RemoveEnded => !self.ended_sessions().is_empty(),
            Action::Reattach => is(|target| !target.attached),
            Action::Rename => is(|target| target.session.is_some()),
            Action::Task(action) => target
                .and_then(|target| target.task.as_ref())
                .is_some_and(|task| action.suits(task)),
            Action::Hosts | Action::NewLocalTerminal => {
                self.lists.hosts.all.with(|all| !all.is_empty())
            }
            Action::Unpark => is(|it| it.agent.as_ref().is_some_and(|agent| agent.limit.is_some())),
            Action::ResendAfterLimit(resend) => target
                .and_then(|target| target.agent.as_ref())
                .is_some_and(|agent| agent.resends_after_limit != resend),
            Action::Prune => self.lists.tasks.with(|all| !all.is_empty()),
            Action::ResumeAll => self.lost().count() > 0,
            Action::End => is(|target| target.status.is_running()),
            Action::Restart => is(|target| target.status.has_ended() && !target.is_unattended),
            Action::Remove => is(|target| target.status.has_ended()),
            Action::Surface(action) => {
                match target.and_then(|target| self.surface(&target.panel)) {
                    Some(Surface::Terminal(terminal)) => {
                        action != SurfaceAction::TakeOver || !terminal.holds_input()
                    }
                    Some(Surface::Markdown(_)) => for_markdown(action).is_some(),
                    Some(Surface::Chat(_)) => Chat::offers(action),
                    Some(Surface::Review(_)) => {
                        matches!(action, SurfaceAction::Copy | SurfaceAction::Paste)
                    }
                    Some(Surface::Plan(_)) | None => false,
                }
            }
            Action::InPrompt(action) => {
                target.is_some_and(|target| action.applies_to(self, target))
            }
            Action::InChat(action) => target.is_some_and(|target| action.applies_to(target)),
            Action::ShowPlan => self.lists.projects.with(|all| !all.is_empty()),
            Action::InPlan(action) => matches!(
                target.and_then(|target| self.surface(&target.panel)),
                Some(Surface::Plan(plan)) if plan.offer(action).is_some()
            ),
            Action::InReview(_) => is(|target| matches!(target.panel, Panel::Review { .. })),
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
            Action::OpenMarkdown => self.palette.open(self, Mode::Everything, "@markdown "),
            Action::RestoreTask => self.palette.open(self, Mode::Everything, "@restore "),
            Action::NewTask => self.ask_for_task(None),
            Action::ShowPlan => {
                let only =
                    self.lists.projects.with(|all| all.first().filter(|_| all.len() == 1).cloned());
                match self.project_in_view().or(only) {
                    Some(project) => self.show(Panel::Plan { project: project.id }),
                    None => self.palette.open(self, Mode::Everything, "@projects plan "),
                }
            }
            Action::AddProject => self.ask_for_project(self.on_selected().host_id),
            Action::Usage => self.show_usage(""),
            Action::AddProfile => self.ask_for_profile(&self.on_selected().host_id, ""),
            Action::Unpark | Action::ResendAfterLimit(_) => {
                let Some(agent) = target.and_then(|panel| self.summary(&panel)?.agent) else {
                    return;
                };
                match action {
                    Action::ResendAfterLimit(resend) => self.choose_resending(&agent.id, resend),
                    _ => self.unpark(&agent.id),
                }
            }
            Action::AddSecret => self.ask_for_secret(None),
            Action::Secrets => self.palette.open(self, Mode::Everything, "@secrets "),
            Action::AddHost => self.ask_for_host(),
            Action::Hosts => self.palette.open(self, Mode::Everything, "@hosts "),
            Action::NewLocalTerminal => {
                self.launch(Launch { host: Some(String::new()), ..Launch::default() })
            }
            Action::Prune => self.ask_to_prune(String::new()),
            Action::ResumeAll => self.bring_back_lost(),
            Action::StartAgent => {
                target.iter().for_each(|panel| self.show(panel.clone()));
                let task = target.and_then(|panel| self.summary(&panel)?.task);
                self.ask_for_agent(task.filter(|task| task.is_usable()));
            }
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
            Action::BackUp => self.ask_for_backup(),
            Action::Autostart => self.ask_about_autostart(),
            Action::Halt => self.set_halt(true),
            Action::LiftHalt => self.ask_to_lift_halt(),
            Action::Quit => floem::quit_app(),
            _ => {
                let target = target.and_then(|panel| self.summary(&panel));
                match target {
                    Some(target) if self.offers(action, Some(&target)) => {
                        self.perform_on_panel(action, target)
                    }
                    Some(_) if action == Action::Surface(SurfaceAction::Find) => {
                        self.remark("Only terminals can be searched")
                    }
                    _ if action == Action::Task(TaskAction::Review) => {
                        self.remark("Select a panel of a task first")
                    }
                    _ => {}
                }
            }
        }
    }

    fn perform_on_panel(&'static self, action: Action, target: Summary) {
        match (action, target.session.clone()) {
            (Action::PanelMenu, _) => self.palette.open(self, Mode::Menu(target.panel), ""),
            (Action::Reattach, _) => self.show(target.panel),
            (Action::Rename, Some(session)) => self.ask_for_name(session, target.name, None),
            (Action::Restart, _) => self.restart(target),
            (Action::Task(action), _) => {
                target.task.iter().for_each(|task| self.perform_on_task(action, &task.record.id));
            }
            (Action::End, Some(session)) => self.confirm_end(session, &target.name),
            (Action::Remove, _) => self.confirm_remove(vec![target]),
            (Action::InPrompt(action), _) => action.perform(self, &target),
            (Action::InChat(action), _) => {
                if let Some(Surface::Chat(chat)) = self.surface(&target.panel) {
                    chat.perform(action);
                }
            }
            (Action::InPlan(action), _) => {
                if let Some(Surface::Plan(plan)) = self.surface(&target.panel) {
                    plan.perform(action);
                }
            }
            (Action::InReview(action), _) => {
                if let Some(Surface::Review(review)) = self.surface(&target.panel) {
                    review.perform(action);
                }
            }
            (Action::Surface(action), _) => {
                match (self.surface(&target.panel), for_markdown(action)) {
                    (Some(Surface::Terminal(terminal)), _) => terminal.perform(action),
                    (Some(Surface::Markdown(markdown)), Some(action)) => markdown.perform(action),
                    (Some(Surface::Chat(chat)), _) => chat.perform_common(action),
                    (Some(Surface::Review(review)), _) => review.edit_text(action),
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

    pub fn remark(&self, message: &str) {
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

fn for_markdown(action: SurfaceAction) -> Option<MarkdownAction> {
    match action {
        SurfaceAction::Copy => Some(MarkdownAction::Copy),
        SurfaceAction::SelectAll => Some(MarkdownAction::SelectAll),
        _ => None,
    }
}
