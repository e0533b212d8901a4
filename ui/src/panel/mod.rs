//! One panel: a band above that says what it is, the work, and a band below when something is
//! asked. Does not know where it stands in the row.

mod away;
mod lower_band;
mod modes;
mod upper_band;

pub use away::Away;
use floem::IntoView;
use floem::event::{Event, EventListener};
use floem::kurbo::Rect;
use floem::reactive::{Memo, SignalGet, SignalWith, create_memo};
use floem::views::{Decorators, Stack, empty};
pub use lower_band::NOT_STORED;
use lumbridge_layout::Panel;
pub use upper_band::{band_height, least_height};

use crate::actions::Action;
use crate::app::{App, Summary};
use crate::prompt;
use crate::widgets::{Themed, column};

/// A band takes at most one part in this many of its panel's height.
const BAND_PARTS: f64 = 5.0;

/// What a panel's bands are drawn from.
#[derive(Clone, Copy)]
struct Facts {
    app: App,
    summary: Memo<Summary>,
    is_selected: Memo<bool>,
    frame: Memo<Option<Rect>>,
}

impl Facts {
    fn perform(&self, action: Action) {
        self.app.perform_on(action, Some(self.summary.get_untracked().panel));
    }

    fn size(&self) -> floem::kurbo::Size {
        self.frame.get().unwrap_or_default().size()
    }
}

/// `grip` is called when the upper band is pressed, which may begin a drag.
pub fn view(app: App, panel: Panel, frame: Memo<Option<Rect>>, grip: impl Fn() + 'static) -> Stack {
    let work = app.surface(&panel).map_or_else(|| empty().into_any(), |surface| surface.view());
    let (described, compared) = (panel.clone(), panel.clone());
    let facts = Facts {
        app,
        summary: create_memo(move |_| {
            app.summary(&described).unwrap_or_else(|| Summary::bare(described.clone()))
        }),
        is_selected: create_memo(move |_| app.selected.with(|one| one.as_ref() == Some(&compared))),
        frame,
    };
    let work = column((
        work.style(|style| style.size_full()),
        prompt::suggestions_view(app, facts.summary),
        away::view(facts),
    ))
    .on_event_cont(EventListener::PointerDown, |_| prompt::give_keys_back())
    .style(|style| style.width_full().flex_grow(1.0).flex_basis(0));
    // An ending, with its Restart, shares the lower band.
    let room = move || {
        let theme = crate::theme::current();
        let ending = facts.summary.with(|summary| summary.status.has_ended());
        facts.size().height / BAND_PARTS
            - if ending { lower_band::full_height(&theme) } else { 0.0 }
    };
    let prompt = prompt::view(app, facts.summary, room);
    column((upper_band::view(facts, grip), work, prompt, lower_band::view(facts)))
        .on_event_cont(EventListener::DroppedFile, move |event| {
            let summary = facts.summary.get_untracked();
            if let (Event::DroppedFile(dropped), Panel::Chat(_)) = (event, &summary.panel) {
                prompt::composer(app, &summary)
                    .into_iter()
                    .for_each(|it| it.attach(dropped.path.clone()));
            }
        })
        .on_event_cont(EventListener::PointerDown, move |_| app.show(panel.clone()))
        .themed(|style, theme| style.background(theme.colors.surface))
}
