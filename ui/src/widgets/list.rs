//! A list of equal rows that builds only those in sight.
//!
//! It scrolls by whole rows and so needs no clip, which the software renderer pays for once for
//! every view inside it.

use floem::IntoView;
use floem::event::{Event, EventListener};
use floem::reactive::{
    Memo, RwSignal, SignalGet, SignalUpdate, SignalWith, create_effect, create_memo,
};
use floem::views::{Decorators, Stack, dyn_stack, empty};

use super::{Themed, column, shown_if};
use crate::theme::{self, Theme};

/// The first row to show so that `wanted` is among `fitting` rows, moving as little as possible.
fn reveal(first: usize, fitting: usize, wanted: usize) -> usize {
    first.clamp((wanted + 1).saturating_sub(fitting.max(1)), wanted)
}

/// The row at the index `current` is kept in sight. Each view is given its row's index and item.
///
/// Hide a list; never remove one. Floem still builds the rows that a removed one had asked for.
pub fn list<T: Clone + Default + PartialEq + 'static, V: IntoView + 'static>(
    items: Memo<Vec<T>>,
    current: impl Fn() -> Option<usize> + 'static,
    view: impl Fn(Memo<(usize, T)>) -> V + 'static,
) -> Stack {
    list_spaced(Theme::row_height, items, current, view)
}

/// As `list`, with rows of another height.
pub fn list_spaced<T: Clone + Default + PartialEq + 'static, V: IntoView + 'static>(
    row_height: fn(&Theme) -> f64,
    items: Memo<Vec<T>>,
    current: impl Fn() -> Option<usize> + 'static,
    view: impl Fn(Memo<(usize, T)>) -> V + 'static,
) -> Stack {
    let height = RwSignal::new(0.0);
    // In rows, with the fraction that a touchpad has moved.
    let scrolled = RwSignal::new(0.0_f64);
    let count = create_memo(move |_| items.with(Vec::len));
    let fitting = create_memo(move |_| (height.get() / row_height(&theme::current())) as usize);
    let last_first = move || count.get().saturating_sub(fitting.get());
    let first = create_memo(move |_| (scrolled.get() as usize).min(last_first()));
    let current = create_memo(move |_| current());
    create_effect(move |_| {
        if let (Some(wanted), fitting @ 1..) = (current.get(), fitting.get()) {
            scrolled.set(reveal(first.get_untracked(), fitting, wanted) as f64);
        }
    });
    let slot = move |slot: usize| {
        let entry = create_memo(move |_| {
            let index = first.get() + slot;
            (index, items.with(|items| items.get(index).cloned().unwrap_or_default()))
        });
        view(entry).themed(move |style, theme| style.height(row_height(theme)).flex_shrink(0.0))
    };
    let shown = create_memo(move |_| fitting.get().min(count.get()));
    let rows = dyn_stack(move || 0..shown.get(), |slot| *slot, slot)
        .style(|style| style.absolute().flex_col().width_full());
    let thumb = empty().pointer_events(|| false).themed(move |style, theme| {
        let per_row = height.get() / count.get().max(1) as f64;
        // Among thousands of rows it would be too short to see.
        let length = (shown.get() as f64 * per_row).max(theme.spacing.large);
        shown_if(style, last_first() > 0)
            .absolute()
            .inset_right(0.0)
            .inset_top((first.get() as f64 * per_row).min(height.get() - length))
            .size(theme.spacing.scrollbar_width / 2.0, length)
            .background(theme.colors.scrollbar)
    });
    column((rows, thumb)).on_resize(move |rect| height.set(rect.height())).on_event_stop(
        EventListener::PointerWheel,
        move |event| {
            if let Event::PointerWheel(wheel) = event {
                let rows = wheel.delta.y / row_height(&theme::untracked());
                scrolled.set((scrolled.get_untracked() + rows).clamp(0.0, last_first() as f64));
            }
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_moves_only_as_far_as_it_must() {
        assert_eq!(reveal(10, 5, 12), 10);
        assert_eq!(reveal(10, 5, 15), 11);
        assert_eq!(reveal(10, 5, 3), 3);
    }
}
