//! What the Plan panel can be told to do, and the plain keys that tell it.

use lumbridge_screen::keys::Chord;

use super::Tab;
use crate::actions::letters;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanAction {
    Show(Tab),
    Add,
    Import,
    Link,
    Accept,
    AcceptAll,
    Requeue,
    Land,
    /// A job, or a landing from its queue.
    Remove,
    Conversation,
    Diff,
    Evidence,
    /// Pauses, if it is running.
    Run,
    Find,
    /// To the next job that is blocked, has failed or waits to be accepted.
    Next,
    HideDone,
    /// From a page to what it was opened from.
    Back,
}

const KEYS: [(PlanAction, char); 19] = {
    use PlanAction::*;
    [
        (Show(Tab::Jobs), '1'),
        (Show(Tab::Lanes), '2'),
        (Show(Tab::Landings), '3'),
        (Add, 'a'),
        (Import, 'i'),
        (Link, 'l'),
        (Accept, 'y'),
        (AcceptAll, 'Y'),
        (Requeue, 'r'),
        (Land, 'L'),
        (Remove, 'x'),
        (Conversation, 'c'),
        (Diff, 'd'),
        (Evidence, 'e'),
        (Run, 'R'),
        (Find, 'f'),
        (Next, 'n'),
        (HideDone, 'h'),
        (Back, 'q'),
    ]
};

impl PlanAction {
    pub(super) fn for_key(chord: Chord) -> Option<Self> {
        letters::action(&KEYS, chord)
    }

    pub fn shortcut(self) -> String {
        letters::shortcut(&KEYS, self)
    }
}
