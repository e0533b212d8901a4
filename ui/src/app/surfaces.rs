//! The state behind each panel's work area. It is made when first seen, and outlives its view.

use std::collections::BTreeMap;
use std::time::Duration;

use floem::action::exec_after;
use floem::event::Event;
use floem::reactive::{Scope, SignalGet, create_effect, untrack, with_scope};
use floem::{AnyView, IntoView};
use lumbridge_layout::Panel;

use super::{Link, State};
use crate::chat::Chat;
use crate::markdown::Markdown;
use crate::plan::Plan;
use crate::review::Review;
use crate::terminal::Terminal;
use crate::text::VisibleText;

#[derive(Clone)]
pub enum Surface {
    Terminal(Terminal),
    Markdown(Markdown),
    Review(Review),
    Plan(Plan),
    Chat(Chat),
}

impl Surface {
    pub fn view(&self) -> AnyView {
        match self {
            Self::Terminal(terminal) => terminal.view().into_any(),
            Self::Markdown(markdown) => markdown.view().into_any(),
            Self::Chat(chat) => chat.view().into_any(),
            Self::Plan(plan) => plan.view().into_any(),
            Self::Review(review) => review.view().into_any(),
        }
    }

    /// Takes a key or an input method's event.
    pub fn input(&self, event: &Event) {
        match (self, event) {
            (Self::Terminal(terminal), Event::KeyDown(key) | Event::KeyUp(key)) => {
                terminal.key(key);
            }
            (Self::Terminal(terminal), _) => {
                terminal.ime(event);
            }
            (Self::Markdown(markdown), Event::KeyDown(key)) => {
                markdown.key(key);
            }
            (Self::Markdown(_), _) => {}
            (Self::Chat(chat), _) => chat.input(event),
            (Self::Plan(plan), _) => plan.input(event),
            (Self::Review(review), _) => review.input(event),
        }
    }

    pub fn visible_text(&self) -> VisibleText {
        match self {
            Self::Terminal(terminal) => terminal.visible_text(),
            Self::Markdown(markdown) => markdown.visible_text(),
            Self::Chat(chat) => chat.visible_text(),
            Self::Plan(plan) => plan.visible_text(),
            Self::Review(review) => review.visible_text(),
        }
    }

    fn set_standing(&self, Standing { visible, selected, focused, connected }: Standing) {
        match self {
            Self::Terminal(terminal) => {
                terminal.set_visible(visible);
                terminal.set_selected(selected);
                terminal.set_focused(focused);
            }
            Self::Chat(chat) => chat.set_visible(visible),
            Self::Plan(plan) => plan.set_visible(visible),
            Self::Review(review) => review.set_standing(visible, focused),
            Self::Markdown(markdown) => {
                markdown.set_visible(visible);
                markdown.set_connected(connected);
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Standing {
    visible: bool,
    selected: bool,
    focused: bool,
    connected: bool,
}

struct Entry {
    scope: Scope,
    surface: Surface,
    standing: Option<Standing>,
}

#[derive(Default)]
pub struct Surfaces(BTreeMap<Panel, Entry>);

impl Surfaces {
    pub fn existing(&self, panel: &Panel) -> Option<Surface> {
        self.0.get(panel).map(|entry| entry.surface.clone())
    }
}

impl State {
    /// `None` for a panel that is not in the layout.
    pub fn surface(&'static self, panel: &Panel) -> Option<Surface> {
        if !self.layout.get_untracked().contains(panel) {
            return None;
        }
        let existing = self.surfaces.borrow().existing(panel);
        existing.or_else(|| {
            let scope = self.scope.create_child();
            let surface = untrack(|| with_scope(scope, || self.new_surface(scope, panel)));
            let entry = Entry { scope, surface: surface.clone(), standing: None };
            self.surfaces.borrow_mut().0.insert(panel.clone(), entry);
            Some(surface)
        })
    }

    pub fn selected_surface(&'static self) -> Option<Surface> {
        self.surface(&self.selected.get()?)
    }

    fn new_surface(&'static self, scope: Scope, panel: &Panel) -> Surface {
        let own = panel.clone();
        let host = move || self.on_host_of(&own);
        match panel.clone() {
            Panel::Terminal(session) => {
                Surface::Terminal(Terminal::new(scope, &self.bridge, session.to_string(), host))
            }
            Panel::Chat(conversation) => Surface::Chat(Chat::new(scope, self, conversation)),
            Panel::Plan { project } => Surface::Plan(Plan::new(scope, self, project)),
            Panel::Review { task } => Surface::Review(Review::new(scope, self, task)),
            Panel::Markdown { host: host_id, path } => {
                let markdown = Markdown::new(scope, &self.bridge.on(host_id.as_str()), path, host);
                markdown.on_open_file(move |path| {
                    self.show(Panel::Markdown { host: host_id.clone(), path });
                });
                Surface::Markdown(markdown)
            }
        }
    }

    pub(super) fn keep_surfaces(&'static self) {
        create_effect(move |_| {
            let (arrangement, selected) =
                (self.arrangement.get(), self.layout.get().selected().cloned());
            let is_covered = self.has_overlay() || crate::prompt::covers_terminal();
            let has_keys = self.window_focused.get() && !is_covered;
            let connected = self.link.get() == Link::Live;
            untrack(|| {
                for (panel, _) in &arrangement.frames {
                    self.surface(panel);
                }
                let mut changed = Vec::new();
                for (panel, entry) in &mut self.surfaces.borrow_mut().0 {
                    let selected = selected.as_ref() == Some(panel);
                    let visible = arrangement.frame(panel).is_some();
                    let standing =
                        Standing { visible, selected, focused: selected && has_keys, connected };
                    if entry.standing.replace(standing) != Some(standing) {
                        changed.push((entry.surface.clone(), standing));
                    }
                }
                for (surface, standing) in changed {
                    surface.set_standing(standing);
                }
            });
        });
        create_effect(move |_| {
            let layout = self.layout.get();
            if self.surfaces.borrow().0.keys().any(|panel| !layout.contains(panel)) {
                // Later, because a panel's view reads its surface until Floem has removed the view.
                exec_after(Duration::ZERO, move |_| self.drop_surfaces());
            }
        });
    }

    fn drop_surfaces(&self) {
        let layout = self.layout.get_untracked();
        let mut surfaces = self.surfaces.borrow_mut();
        let gone: Vec<_> = surfaces.0.extract_if(.., |panel, _| !layout.contains(panel)).collect();
        drop(surfaces);
        for (_, entry) in gone {
            if let Surface::Terminal(terminal) = &entry.surface {
                terminal.finish_sending();
            }
            entry.scope.dispose();
        }
    }
}
