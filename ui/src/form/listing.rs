//! Draws a listing. Lines are cut to the width here, so that only those in sight are laid out.

use std::rc::Rc;

use floem::IntoView;
use floem::event::{Event, EventListener};
use floem::reactive::{RwSignal, SignalGet, SignalUpdate, SignalWith, create_effect, create_memo};
use floem::views::{Decorators, v_stack_from_iter};

use super::Listing;
use super::view::boxed;
use crate::app::App;
use crate::signal::set_if_changed;
use crate::theme;
use crate::widgets::{Text, Themed, Tone, column, label, row, shown_if};

const MOST_ROWS: usize = 14;
const LEAST_COLUMNS: usize = 20;
/// The height of the rest of a form, in ems.
const SURROUNDINGS: f64 = 17.0;
const WHEEL_ROWS: isize = 2;

pub fn view(app: App, listing: Listing) -> impl IntoView {
    let Listing { first, last_first, page, .. } = listing;
    let (width, lines) = (RwSignal::new(0.0), listing.lines.clone());
    let folded = create_memo(move |_| {
        let columns = ((width.get() / theme::current().mono_advance()) as usize).max(LEAST_COLUMNS);
        Rc::new(lines.iter().flat_map(|line| line.fold(columns)).collect::<Vec<_>>())
    });
    let fitting = create_memo(move |_| {
        let theme = theme::current();
        let room = app.window_size.get().height - theme.ems(SURROUNDINGS);
        ((room / theme.typography.line()) as usize).clamp(2, MOST_ROWS)
    });
    create_effect(move |_| {
        let (rows, fitting) = (folded.with(|all| all.len()), fitting.get());
        page.set(fitting);
        last_first.set(rows.saturating_sub(fitting));
    });
    let top = create_memo(move |_| first.get().min(last_first.get()));
    let slot = move |slot: usize| {
        let text = move || {
            folded.with(|all| all.get(top.get() + slot).cloned()).filter(|_| slot < fitting.get())
        };
        row((label(move || text().unwrap_or_default()),)).themed(move |style, theme| {
            shown_if(style, text().is_some()).height(theme.typography.line())
        })
    };
    let rows = v_stack_from_iter((0..MOST_ROWS).map(slot))
        .on_resize(move |rect| set_if_changed(width, rect.width()))
        .style(|style| style.width_full().min_width(0));
    let more = label(move || match last_first.get().saturating_sub(top.get()) {
        0 => Text::new("The end").small().muted(),
        below => Text::new(format!("{below} more below")).small().tone(Tone::Warning),
    })
    .style(move |style| shown_if(style, last_first.get() > 0));
    column((rows, more))
        .on_event_stop(EventListener::PointerWheel, move |event| {
            if let Event::PointerWheel(wheel) = event {
                listing.scroll_by(wheel.delta.y.signum() as isize * WHEEL_ROWS);
            }
        })
        .themed(|style, theme| {
            boxed(style, theme, false).padding(theme.spacing.small).gap(theme.spacing.tiny)
        })
}
