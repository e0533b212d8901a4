//! The band below an agent: what it asks, its queue, and the prompt editor. Never types into an
//! agent itself.

mod ask;
mod ask_view;
mod composer;
mod files;
mod keys;
mod queue;
mod room;
mod suggest;
mod view;

use std::cell::RefCell;
use std::collections::HashMap;

pub use ask::Ask;
pub use composer::Composer;
use floem::reactive::{RwSignal, Scope, SignalGet, SignalWith, create_effect, untrack, with_scope};
pub use keys::{PromptAction, edits, takes};
pub use queue::standing;
pub use view::{suggestions_view, view};

use crate::app::{App, Summary};
use crate::signal::set_if_changed;

thread_local! {
    /// Each outlives its panel, so that a draft's undo history does too.
    static COMPOSERS: RefCell<HashMap<String, Composer>> = RefCell::default();
    /// The terminal agent whose editor has taken the keys from its terminal. A chat's always has them.
    static WRITING: RwSignal<Option<String>> = Scope::new().create_rw_signal(None);
}

/// Nothing for a panel with no agent, or with an unattended one that asks nothing.
pub fn composer(app: App, summary: &Summary) -> Option<Composer> {
    let agent = summary.agent.as_ref()?;
    if summary.is_unattended && agent.state() != lumbridge_api::v1::AgentState::Blocked {
        return None;
    }
    let id = &agent.id;
    let known = COMPOSERS.with_borrow(|all| all.get(id).copied());
    Some(known.unwrap_or_else(|| {
        let scope = app.scope.create_child();
        let composer = untrack(|| with_scope(scope, || Composer::new(app, scope, id.clone())));
        COMPOSERS.with_borrow_mut(|all| all.insert(id.clone(), composer));
        composer
    }))
}

fn selected(app: App) -> Option<Composer> {
    composer(app, &app.selected_summary()?)
}

/// Whether the selected terminal's keys go to its prompt editor. Tracked.
pub fn covers_terminal() -> bool {
    WRITING.with(|writing| writing.with(Option::is_some))
}

pub fn give_keys_back() {
    WRITING.with(|&writing| set_if_changed(writing, None));
}

/// A terminal has its keys again whenever the user comes back to it.
pub fn start(app: App) {
    create_effect(move |_| {
        let agent = app.selected_summary().and_then(|summary| summary.agent);
        if WRITING.with(SignalGet::get_untracked) != agent.map(|agent| agent.id.clone()) {
            give_keys_back();
        }
    });
}
