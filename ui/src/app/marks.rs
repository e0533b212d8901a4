//! Which sessions have rung or written since the user last saw them, in this window.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use floem::reactive::{SignalGet, SignalWith, create_effect};
use lumbridge_api::v1;
use lumbridge_core::SessionId;
use lumbridge_layout::Panel;

use super::{State, Surface};
use crate::signal::set_if_changed;

/// Time for a program to redraw, and for the list of sessions, half a second behind, to say so.
const REDRAW_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Seen {
    sequence: u64,
    bells: u64,
    in_view: bool,
    /// Until then, its output is taken for a redraw that the window caused.
    redraws_until: Option<Instant>,
}

/// How much of the user's attention a session has.
#[derive(Clone, Copy, Debug, Default)]
struct Attention {
    in_view: bool,
    /// Selected, in a window that has the focus.
    has_keys: bool,
    /// The output that its panel has drawn. The list of sessions lags behind that.
    drawn: u64,
    /// When the window last gave the program a reason to redraw.
    prompted: Option<Instant>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Marks(HashMap<String, Seen>);

impl Marks {
    pub fn has_bell(&self, session: &v1::Session) -> bool {
        self.0.get(&session.id).is_some_and(|seen| session.bells > seen.bells)
    }

    pub fn has_unseen(&self, session: &v1::Session) -> bool {
        self.0
            .get(&session.id)
            .is_some_and(|seen| !seen.in_view && session.sequence > seen.sequence)
    }

    /// What a session did before the window knew of it is not news.
    fn after(
        &self,
        sessions: &[v1::Session],
        now: Instant,
        attention: impl Fn(&str) -> Attention,
    ) -> Self {
        let observe = |session: &v1::Session| {
            let Attention { in_view, has_keys, drawn, prompted } = attention(&session.id);
            let v1::Session { sequence, bells, .. } = *session;
            let first = Seen { sequence, bells, in_view, redraws_until: None };
            let mut seen = self.0.get(&session.id).copied().unwrap_or(first);
            if seen.in_view && !in_view {
                seen.redraws_until = prompted.map(|prompted| prompted + REDRAW_TIME);
            }
            if in_view || seen.in_view || seen.redraws_until.is_some_and(|until| now < until) {
                seen.sequence = seen.sequence.max(session.sequence).max(drawn);
            }
            if has_keys {
                seen.bells = session.bells;
            }
            (session.id.clone(), Seen { in_view, ..seen })
        };
        Self(sessions.iter().map(observe).collect())
    }
}

impl State {
    pub(super) fn keep_marks(&'static self) {
        create_effect(move |_| {
            let (sessions, arrangement) = (self.sessions.get(), self.arrangement.get());
            let (selected, focused) = (self.selected.get(), self.window_focused.get());
            let attention = |id: &str| {
                let panel = Panel::Terminal(SessionId::stored(id));
                let (drawn, prompted) = match self.surfaces.borrow().existing(&panel) {
                    Some(Surface::Terminal(terminal)) => {
                        (terminal.sequence(), terminal.prompted_at())
                    }
                    _ => (0, None),
                };
                let has_keys = focused && selected.as_ref() == Some(&panel);
                Attention {
                    in_view: arrangement.frame(&panel).is_some(),
                    has_keys,
                    drawn,
                    prompted,
                }
            };
            let marks = self
                .marks
                .with_untracked(|marks| marks.after(&sessions, Instant::now(), attention));
            set_if_changed(self.marks, marks);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HIDDEN: Attention =
        Attention { in_view: false, has_keys: false, drawn: 0, prompted: None };
    const IN_VIEW: Attention = Attention { in_view: true, ..HIDDEN };

    /// The bell and unseen marks after each step of (sequence, bells, attention), 400 ms apart.
    fn marks(steps: &[(u64, u64, Attention)]) -> Vec<(bool, bool)> {
        let (mut marks, mut now) = (Marks::default(), Instant::now());
        let step = |&(sequence, bells, attention): &(u64, u64, Attention)| {
            let session = [v1::Session { sequence, bells, ..Default::default() }];
            marks = marks.after(&session, now, |_| attention);
            now += Duration::from_millis(400);
            (marks.has_bell(&session[0]), marks.has_unseen(&session[0]))
        };
        steps.iter().map(step).collect()
    }

    #[test]
    fn seeing_clears_output_and_selecting_clears_the_bell() {
        let selected = Attention { has_keys: true, ..IN_VIEW };
        assert_eq!(
            marks(&[(5, 1, HIDDEN), (9, 2, HIDDEN), (9, 2, IN_VIEW), (9, 2, selected)]),
            [(false, false), (true, true), (true, false), (false, false)]
        );
    }

    #[test]
    fn output_that_was_drawn_is_not_news_when_the_list_catches_up() {
        let left = Attention { drawn: 20, ..HIDDEN };
        let steps = marks(&[(5, 0, IN_VIEW), (5, 0, left), (20, 0, HIDDEN), (21, 0, HIDDEN)]);
        assert_eq!(
            steps.iter().map(|step| step.1).collect::<Vec<_>>(),
            [false, false, false, true]
        );
    }

    #[test]
    fn a_redraw_that_the_window_caused_is_not_news_but_later_output_is() {
        let resized = Attention { prompted: Some(Instant::now()), ..HIDDEN };
        let steps = marks(&[(5, 0, IN_VIEW), (5, 0, resized), (90, 0, HIDDEN), (91, 0, HIDDEN)]);
        assert_eq!(steps[2..], [(false, false), (false, true)]);
    }
}
