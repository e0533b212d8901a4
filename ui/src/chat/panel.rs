//! A chat panel's state: the part of the transcript that it has, and what the user has folded.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use floem::IntoView;
use floem::event::Event;
use floem::reactive::{Memo, RwSignal, Scope, SignalGet, SignalUpdate, untrack};
use lumbridge_api::v1;
use lumbridge_core::{ConversationId, Problem, ProblemKind};
use lumbridge_layout::Panel;
use tokio::sync::watch;

use super::entries::Fold;
use super::feed::{Feed, Inbox, News, Wishes};
use super::outline::{FOOT, Outline};
use super::standing::{self, Note};
use super::{AgentSetting, lines, view};
use crate::app::{App, Summary};
use crate::markdown::{Block, Kind, Sheet};
use crate::open::{self, Target};
use crate::pace;
use crate::palette::Mode;
use crate::signal::set_if_changed;
use crate::surface_action::SurfaceAction;
use crate::text::VisibleText;
use crate::widgets::{Icon, Tone, sentence};

/// Older entries are fetched when no more than this many blocks are above the view.
const NEAR_TOP: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChatAction {
    Choose(AgentSetting),
    /// Opens every tool call and thought, or folds them again.
    Details,
    Plan,
}

impl ChatAction {
    pub fn applies_to(self, target: &Summary) -> bool {
        let agent = target.agent.as_ref().filter(|_| matches!(target.panel, Panel::Chat(_)));
        agent.is_some_and(|agent| match self {
            Self::Choose(setting) => setting.can_change(agent),
            Self::Details => target.attached,
            Self::Plan => target.attached && !agent.plan.is_empty(),
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Condition {
    Loading,
    Empty,
    OnlyNotices,
    Shown,
    Failed(Problem),
}

/// A handle on one panel's conversation. Disposing of its scope ends the watch.
#[derive(Clone)]
pub struct Chat(pub(super) Rc<Shared>);

pub(super) struct Shared {
    scope: Scope,
    pub app: App,
    pub panel: Panel,
    pub agent: Memo<Option<Rc<v1::Conversation>>>,
    pub sheet: Sheet,
    pub plan_is_open: RwSignal<bool>,
    condition: RwSignal<Condition>,
    wishes: watch::Sender<Wishes>,
    outline: RefCell<Outline>,
    /// The user asked for the top, which has not all arrived yet.
    wants_top: Cell<bool>,
}

impl Chat {
    pub fn new(scope: Scope, app: App, conversation: ConversationId) -> Self {
        let (panel, (wishes, wished)) =
            (Panel::Chat(conversation.clone()), watch::channel(Wishes::default()));
        let described = panel.clone();
        let chat = Self(Rc::new(Shared {
            scope,
            app,
            panel,
            agent: scope.create_memo(move |_| app.summary(&described)?.agent),
            sheet: Sheet::new(scope),
            plan_is_open: scope.create_rw_signal(false),
            condition: scope.create_rw_signal(Condition::Loading),
            wishes,
            outline: RefCell::default(),
            wants_top: Cell::new(false),
        }));
        chat.0.sheet.change(|reader| reader.keeps_end = true);
        let inbox = Inbox::default();
        let feed =
            Feed::start(app.bridge.client(), conversation.to_string(), wished, inbox.clone());
        let [told, stood, scrolled] = [(); 3].map(|()| chat.clone());
        app.bridge.follow(scope, feed, move |()| {
            let (chat, inbox) = (told.clone(), inbox.clone());
            pace::when_due(false, move || chat.take(inbox.take()));
        });
        scope.create_effect(move |_| stood.follow_agent());
        scope.create_effect(move |_| scrolled.fetch_older_if_near());
        chat
    }

    pub fn view(&self) -> impl IntoView + use<> {
        view::view(self)
    }

    /// A hidden panel does not follow its transcript.
    pub fn set_visible(&self, visible: bool) {
        self.wish(|wishes| wishes.visible = visible);
    }

    fn wish(&self, change: impl FnOnce(&mut Wishes)) {
        self.0.wishes.send_if_modified(|wishes| {
            let before = wishes.clone();
            change(wishes);
            *wishes != before
        });
    }

    fn take(&self, news: News) {
        if self.0.condition.try_get_untracked().is_none() {
            return;
        }
        self.show(news.entries, news.keep_place);
        let extent = self.0.outline.borrow().extent();
        if self.0.wants_top.get() && extent.is_none_or(|(first, _)| first == 1) {
            self.0.wants_top.set(false);
            self.0.sheet.change(|reader| reader.scroll_to(0));
        }
        let condition = match news.outcome {
            Some(Ok(_)) if extent.is_none() => Condition::Empty,
            Some(Ok(false)) => Condition::OnlyNotices,
            Some(Ok(true)) => Condition::Shown,
            Some(Err(problem)) => Condition::Failed(problem),
            None => return,
        };
        set_if_changed(self.0.condition, condition);
    }

    fn show(&self, entries: BTreeMap<u64, Vec<Block>>, keep_place: bool) {
        let outline = &self.0.outline;
        let splices = self
            .0
            .sheet
            .look(|reader| outline.borrow_mut().update(entries, &reader.document.blocks));
        if !splices.is_empty() {
            self.0.sheet.change(|reader| reader.splice(splices, keep_place));
        }
    }

    fn follow_agent(&self) {
        let (agent, condition) = (self.0.agent.get(), self.0.condition.get());
        let standing = agent
            .as_deref()
            .filter(|_| matches!(condition, Condition::Shown | Condition::OnlyNotices));
        let foot = standing.and_then(standing::after_transcript);
        let foot = foot.map(|(mark, words)| lines::marked(mark, Tone::Muted, words));
        agent.iter().for_each(|agent| self.wish(|wishes| wishes.folder.clone_from(&agent.cwd)));
        untrack(|| self.show([(FOOT, foot.into_iter().collect())].into(), false));
    }

    /// Each fetch doubles what the panel has.
    fn fetch_older_if_near(&self) {
        let is_near = self.0.sheet.look(|reader| reader.anchor.block <= NEAR_TOP);
        let extent = self.0.outline.borrow().extent().filter(|&(first, _)| is_near && first > 1);
        if let Some((first, count)) = extent {
            self.wish(|wishes| {
                if wishes.first.is_none_or(|wished| wished >= first) {
                    wishes.first = Some(first.saturating_sub(count).max(1));
                }
            });
        }
    }

    /// Takes the keys that the prompt's editor has no use for.
    pub fn input(&self, event: &Event) {
        if let Event::KeyDown(key) = event {
            self.0.sheet.key(key);
        }
    }

    pub fn perform(&self, action: ChatAction) {
        let app = self.0.app;
        match action {
            ChatAction::Choose(setting) => {
                app.palette.open(app, Mode::Offers(self.0.panel.clone(), setting), "");
                let in_use = app
                    .palette
                    .results
                    .get_untracked()
                    .iter()
                    .position(|it| it.mark.0 == Icon::Check);
                app.palette.current.set(in_use.unwrap_or(0));
            }
            ChatAction::Plan => self.0.plan_is_open.update(|is_open| *is_open = !*is_open),
            ChatAction::Details => self.wish(|wishes| {
                wishes.fold = if wishes.fold == Fold::Open { Fold::Usual } else { Fold::Open };
                wishes.folds.clear();
            }),
        }
    }

    /// Of the actions that it shares with a terminal.
    pub fn offers(action: SurfaceAction) -> bool {
        use SurfaceAction::*;
        matches!(
            action,
            Copy | SelectAll | PreviousPrompt | NextPrompt | ScrollToTop | ScrollToBottom
        ) || matches!(action, ScrollLineUp | ScrollLineDown | ScrollPageUp | ScrollPageDown)
    }

    pub fn perform_common(&self, action: SurfaceAction) {
        let sheet = &self.0.sheet;
        self.0.wants_top.set(false);
        match action {
            SurfaceAction::Copy => _ = sheet.copy(),
            SurfaceAction::SelectAll => sheet.select_all(),
            SurfaceAction::ScrollLineUp => sheet.scroll_lines(-1.0),
            SurfaceAction::ScrollLineDown => sheet.scroll_lines(1.0),
            SurfaceAction::ScrollPageUp => sheet.scroll_pages(-1.0),
            SurfaceAction::ScrollPageDown => sheet.scroll_pages(1.0),
            SurfaceAction::ScrollToBottom => sheet.scroll_to_end(),
            SurfaceAction::ScrollToTop => {
                self.0
                    .wants_top
                    .set(self.0.outline.borrow().extent().is_some_and(|(first, _)| first > 1));
                self.wish(|wishes| wishes.first = Some(1));
                sheet.change(|reader| reader.scroll_to(0));
            }
            SurfaceAction::PreviousPrompt => self.go_to_prompt(false),
            SurfaceAction::NextPrompt => self.go_to_prompt(true),
            _ => {}
        }
    }

    fn go_to_prompt(&self, is_next: bool) {
        self.0.sheet.change(|reader| {
            let (blocks, at) = (&reader.document.blocks, reader.anchor);
            let is_prompt =
                |&block: &usize| matches!(blocks[block].kind, Kind::Bubble { first: true, .. });
            let above = (at.block + usize::from(at.depth > 0.0)).min(blocks.len());
            reader.scroll_to(match is_next {
                true => (at.block + 1..blocks.len()).find(is_prompt).unwrap_or(blocks.len()),
                false => (0..above).rfind(is_prompt).unwrap_or(0),
            });
        });
    }

    pub(super) fn follow_link(&self, link: &str) {
        if let Some((index, fold)) = Fold::from_link(link) {
            return self.wish(|wishes| _ = wishes.folds.insert(index, fold));
        }
        let (app, folder) = (self.0.app, self.0.wishes.borrow().folder.clone());
        let refuse = move |why: String| app.report(&Problem::refused(why));
        let host = app.on_host_of(&self.0.panel);
        match Target::from_link(link) {
            Target::Url(url) => host.open_url(&url).unwrap_or_else(refuse),
            Target::Unsafe(_) => refuse(open::UNSAFE_LINK.into()),
            Target::File(place) => {
                let (client, from) = (host.bridge.client(), folder.clone());
                let located = async move { open::locate(&client, &from, place).await };
                app.bridge.run(self.0.scope, located, move |found| match found {
                    Ok(place) => host.edit(&place, folder).unwrap_or_else(refuse),
                    Err(problem) => app.report(&problem),
                });
            }
        }
    }

    pub(super) fn is_stale(&self) -> bool {
        matches!(self.0.condition.try_get(), Some(Condition::Failed(_)))
    }

    /// What stands in place of the transcript.
    pub(super) fn note(&self) -> Option<Note> {
        match self.0.condition.try_get()? {
            Condition::Loading | Condition::Shown => None,
            Condition::Empty => Some(standing::when_empty(&*self.0.agent.try_get()??)),
            Condition::OnlyNotices => {
                let agent = self.0.agent.try_get()??;
                (!agent.trouble.is_empty()).then(|| standing::when_empty(&agent))
            }
            // The window says so.
            Condition::Failed(problem)
                if matches!(problem.kind, ProblemKind::Unreachable | ProblemKind::HostAway) =>
            {
                None
            }
            Condition::Failed(problem) => {
                let hint = sentence(&problem.hint.unwrap_or_default());
                Some(Note::new((Icon::Failure, Tone::Danger), sentence(&problem.message), hint))
            }
        }
    }

    pub fn visible_text(&self) -> VisibleText {
        let mut lines = self.0.sheet.look(|reader| reader.visible_lines());
        if let Some(note) = self.note() {
            lines = vec![note.title, note.detail];
        }
        if let Some(agent) = self.0.agent.try_get().flatten() {
            if !agent.plan.is_empty() {
                let (count, next) = standing::progress(&agent.plan);
                lines.push(format!("Plan, {count} done. {next}"));
            }
            let plan = agent.plan.iter().filter(|_| self.0.plan_is_open.try_get() == Some(true));
            lines.extend(plan.map(|item| item.text.clone()));
            let settings = AgentSetting::ALL.map(|setting| standing::chosen(setting.of(&agent)));
            lines.extend(
                settings
                    .into_iter()
                    .chain(agent.usage.as_ref().map(standing::usage))
                    .filter(|it| !it.is_empty()),
            );
        }
        VisibleText { lines, cursor: None }
    }
}
