//! The layout to show while the runtime has yet to confirm this window's changes.

use lumbridge_client::layout::Revised;
use lumbridge_core::Problem;
use lumbridge_layout::{Command, Layout, Plan};

/// A change shows at once, so that the next key goes to the panel that was just selected.
#[derive(Debug, Default)]
pub struct Replica {
    confirmed: Option<Revised>,
    /// Stands in for `confirmed` until that has caught up.
    predicted: Option<Layout>,
    unanswered: usize,
    /// The revision that holds the last plan that was accepted.
    awaited: u64,
    /// Where the user has looked since the runtime went away.
    browsed: Option<Layout>,
}

impl Replica {
    pub fn shown(&self) -> Layout {
        let confirmed = self.confirmed.as_ref().map(|confirmed| &confirmed.layout);
        self.browsed.as_ref().or(self.predicted.as_ref()).or(confirmed).cloned().unwrap_or_default()
    }

    /// `None` until the runtime has reported a layout.
    pub fn revision(&self) -> Option<u64> {
        self.confirmed.as_ref().map(|confirmed| confirmed.revision)
    }

    /// On success the caller sends the plan, and later calls `answer` for it.
    pub fn propose(&mut self, plan: &[Command]) -> Result<(), Problem> {
        self.predicted = Some(self.shown().after(plan)?);
        self.unanswered += 1;
        Ok(())
    }

    /// Applies a plan in this window alone, if it only selects and zooms. Returns whether it did.
    pub fn browse(&mut self, plan: &[Command]) -> bool {
        let shown = self.shown();
        let browsed = shown.after(plan).ok().filter(|after| after.columns() == shown.columns());
        browsed.map(|browsed| self.browsed = Some(browsed)).is_some()
    }

    /// The plan that keeps the panel that was browsed to selected, since keys are meant for it.
    pub fn end_browsing(&mut self) -> Plan {
        let Some(browsed) = self.browsed.take() else { return Plan::new() };
        match browsed.selected().filter(|panel| self.shown().contains(panel)) {
            Some(panel) => vec![
                Command::Select { panel: panel.clone() },
                Command::Zoom { panel: None, zoomed: browsed.is_zoomed() },
            ],
            None => Plan::new(),
        }
    }

    /// `revision` is `None` for a plan that was refused.
    pub fn answer(&mut self, revision: Option<u64>) {
        self.unanswered = self.unanswered.saturating_sub(1);
        self.awaited = revision.unwrap_or(self.awaited);
        self.settle();
    }

    pub fn confirm(&mut self, layout: Revised) {
        // Only a new database counts from the start again.
        if self.revision().is_some_and(|revision| layout.revision < revision) {
            self.awaited = 0;
        }
        self.confirmed = Some(layout);
        self.settle();
    }

    fn settle(&mut self) {
        if self.unanswered == 0 && self.revision().unwrap_or(0) >= self.awaited {
            self.predicted = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use lumbridge_core::SessionId;
    use lumbridge_layout::Panel;

    use super::*;

    fn open(name: &str) -> Command {
        Command::Open { panel: Panel::Terminal(SessionId::stored(name)) }
    }

    fn revised(revision: u64, names: &[&str]) -> Revised {
        let plan: Vec<_> = names.iter().map(|name| open(name)).collect();
        Revised { revision, layout: Layout::default().after(&plan).unwrap() }
    }

    #[test]
    fn the_layout_never_steps_back_while_plans_are_on_their_way() {
        let mut replica = Replica::default();
        replica.propose(&[open("a")]).unwrap();
        replica.propose(&[open("b")]).unwrap();
        let both = revised(2, &["a", "b"]);
        replica.confirm(revised(1, &["a"]));
        replica.answer(Some(1));
        replica.answer(Some(2));
        assert_eq!(replica.shown(), both.layout);

        let with_another_windows = revised(3, &["a", "b", "c"]);
        replica.confirm(with_another_windows.clone());
        assert_eq!(replica.shown(), with_another_windows.layout);
    }

    #[test]
    fn a_refused_plan_is_undone() {
        let mut replica = Replica::default();
        replica.confirm(revised(1, &["a"]));
        replica.propose(&[open("b")]).unwrap();
        replica.answer(None);
        assert_eq!(replica.shown(), revised(1, &["a"]).layout);
    }

    #[test]
    fn browsing_changes_only_the_selection_and_that_outlasts_it() {
        let mut replica = Replica::default();
        replica.confirm(revised(1, &["a", "b"]));
        assert!(
            !replica.browse(&[open("c")]) && !replica.browse(&[Command::Detach { panel: None }])
        );
        assert!(replica.browse(&[open("a")]));
        replica.confirm(revised(2, &["a", "b", "c"]));
        let plan = replica.end_browsing();
        replica.propose(&plan).unwrap();
        assert_eq!(replica.shown(), revised(3, &["a", "b", "c", "a"]).layout);

        assert!(replica.browse(&[open("b")]));
        replica.confirm(revised(4, &["a"]));
        replica.answer(Some(3));
        assert_eq!(replica.end_browsing(), []);
    }
}
