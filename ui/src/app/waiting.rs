//! What waits on the user, and telling the runtime what the user is looking at.

use std::path::Path;

use floem::reactive::{Scope, SignalGet, SignalWith, create_effect, create_memo, untrack};
use lumbridge_api::v1::{self, WaitingKind};
use lumbridge_client::watch;
use lumbridge_core::SessionId;
use lumbridge_layout::Panel;

use super::{State, Status, Summary};
use crate::hosts::HostAction;
use crate::palette::Choice;
use crate::tasks::TaskAction;
use crate::widgets::{Icon, Tone};

/// An item of the runtime's waiting list, or a bell that this window heard.
#[derive(Clone, Debug, PartialEq)]
pub struct Wait {
    pub id: String,
    pub mark: (Icon, Tone),
    /// Who is waiting.
    pub source: String,
    /// For what, in a word or two.
    pub word: &'static str,
    pub title: String,
    /// Goes to where it is answered.
    pub choice: Choice,
}

impl Wait {
    fn of_item(item: &v1::WaitingItem, summaries: &[Summary]) -> Self {
        let (mark, word) = match item.kind() {
            WaitingKind::Approval => ((Icon::Alert, Tone::Warning), "Approval"),
            WaitingKind::Question => ((Icon::Question, Tone::Warning), "Question"),
            WaitingKind::Finished => ((Icon::Dot, Tone::Accent), "Finished"),
            WaitingKind::ScriptFailed => ((Icon::Failure, Tone::Danger), "Script failed"),
            WaitingKind::DeletionFailed => ((Icon::Failure, Tone::Danger), "Not deleted"),
            WaitingKind::Delivery => ((Icon::Question, Tone::Warning), "Delivery"),
            WaitingKind::JobBlocked => ((Icon::Alert, Tone::Warning), "Job blocked"),
            WaitingKind::LandingFailed => ((Icon::Failure, Tone::Danger), "Not landed"),
            WaitingKind::Proposal => ((Icon::Question, Tone::Warning), "Proposal"),
            WaitingKind::Message => ((Icon::Question, Tone::Warning), "Message"),
            WaitingKind::Warning => ((Icon::Alert, Tone::Warning), "Warning"),
            _ => ((Icon::Dashes, Tone::Warning), "Queue held"),
        };
        let is_source = |summary: &&Summary| match &summary.agent {
            Some(agent) => agent.id == item.conversation_id,
            None => summary.session.as_ref().map(SessionId::as_str) == Some(&item.session_id),
        };
        let summary = summaries.iter().find(is_source);
        // A job goes by its own title, since its lane has moved on.
        let agent =
            summary.filter(|it| it.agent.is_some() && item.kind() != WaitingKind::JobBlocked);
        let source = agent.map_or(&item.source, |agent| &agent.name).clone();
        use WaitingKind::{
            Approval, Finished, OutcomeUnknown, PayloadUnavailable, Question, ScriptFailed,
        };
        let is_answered_in_place = matches!(
            item.kind(),
            Approval | Question | Finished | OutcomeUnknown | PayloadUnavailable | ScriptFailed
        );
        let choice = match summary {
            _ if !is_answered_in_place => Choice::Answer(item.id.clone()),
            Some(summary) => Choice::Show(summary.panel.clone()),
            None if !item.conversation_id.is_empty() => {
                Choice::Resume(item.conversation_id.clone())
            }
            None => Choice::OnTask(TaskAction::Menu, item.task_id.clone()),
        };
        let host =
            Some(&item.host).filter(|&host| host != lumbridge_api::LOCAL_HOST && *host != source);
        let source = crate::text::joined([&source].into_iter().chain(host), " · ");
        Self { id: item.id.clone(), mark, source, word, title: item.title.clone(), choice }
    }

    fn of_bell(summary: &Summary) -> Self {
        Self {
            id: summary.panel.to_string(),
            mark: summary.status.mark(),
            source: summary.name.clone(),
            word: "Bell",
            title: summary.step.clone(),
            choice: Choice::Show(summary.panel.clone()),
        }
    }

    fn of_host(host: &v1::Host) -> Option<Self> {
        let question = host.question.as_ref()?;
        Some(Self {
            id: question.id.clone(),
            mark: (Icon::Question, Tone::Warning),
            source: host.name.clone(),
            word: "Question",
            title: question.text.clone(),
            choice: Choice::OnHost(HostAction::Show, host.id.clone()),
        })
    }

    pub fn is_in(&self, panel: &Panel) -> bool {
        matches!(&self.choice, Choice::Show(own) if own == panel)
    }
}

pub fn gather(list: &v1::WaitingList, hosts: &[v1::Host], summaries: &[Summary]) -> Vec<Wait> {
    let bells = summaries.iter().filter(|summary| summary.status == Status::Bell);
    let items = list.items.iter().map(|item| Wait::of_item(item, summaries));
    hosts.iter().filter_map(Wait::of_host).chain(items).chain(bells.map(Wait::of_bell)).collect()
}

/// The item after the selected panel's, round to the first, so that one key goes through them all.
fn next<'a>(all: &'a [Wait], selected: Option<&Panel>) -> Option<&'a Wait> {
    let is_here = |wait: &Wait| selected.is_some_and(|panel| wait.is_in(panel));
    let is_first_of_its_panel =
        |&(index, wait): &(usize, &Wait)| all[..index].iter().all(|one| one.choice != wait.choice);
    let stops: Vec<_> = all.iter().enumerate().filter(is_first_of_its_panel).collect();
    let after = stops.iter().position(|(_, wait)| is_here(wait)).map_or(0, |index| index + 1);
    stops.get(after).or(stops.first()).map(|&(_, wait)| wait)
}

impl State {
    pub fn show_next_waiting(&'static self) {
        let (waiting, selected) = (self.waiting.get_untracked(), self.selected.get_untracked());
        let summaries = self.summaries.get_untracked();
        let unseen = summaries.iter().find(|summary| summary.status == Status::Unseen);
        match (next(&waiting, selected.as_ref()), unseen) {
            (Some(wait), _) => wait.choice.clone().take(self),
            (None, Some(unseen)) => self.show(unseen.panel.clone()),
            (None, None) => self.remark("Nothing is waiting"),
        }
    }

    /// The selected panel's task's project, or else the one whose folder the panel is in.
    pub fn project_in_view(&self) -> Option<v1::Project> {
        let selected = self.selected_summary()?;
        if let Some(task) = &selected.task {
            return self.lists.project(&task.record.project_id);
        }
        self.lists.projects.with(|all| {
            let holders = all.iter().filter(|one| {
                one.host_id == selected.host_id
                    && Path::new(&selected.folder).starts_with(&one.path)
            });
            holders.max_by_key(|project| project.path.len()).cloned()
        })
    }

    pub(super) fn report_view(&'static self) {
        let view = create_memo(move |_| v1::InView {
            project_id: self.project_in_view().map(|project| project.id).unwrap_or_default(),
            conversation_id: (self.selected_summary().and_then(|summary| summary.agent))
                .map(|agent| agent.id.clone())
                .unwrap_or_default(),
            focused: self.window_focused.get(),
        });
        create_effect(move |before: Option<Scope>| {
            let view = view.get();
            untrack(|| {
                // The report holds for as long as its stream is open.
                before.into_iter().for_each(|scope| scope.dispose());
                let scope = self.scope.create_child();
                let looks = watch::follow(self.bridge.client(), move |api| {
                    let view = view.clone();
                    async move { api.waiting().look(view).await }
                });
                self.bridge.follow(scope, looks, drop);
                scope
            })
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_goes_through_every_panel_that_waits() {
        let panel = |name: &str| Panel::Terminal(SessionId::stored(name));
        let all = ["a", "b", "a", "c"].map(|name| Wait::of_bell(&Summary::bare(panel(name))));
        for (from, to) in [("other", "a"), ("a", "b"), ("b", "c"), ("c", "a")] {
            assert!(next(&all, Some(&panel(from))).unwrap().is_in(&panel(to)), "from {from}");
        }
        assert_eq!(next(&[], None), None);
    }
}
