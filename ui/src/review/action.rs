//! What the Review panel can be told to do, and the plain keys that tell it.

use lumbridge_screen::keys::Chord;

use crate::actions::letters;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReviewAction {
    NextHunk,
    PreviousHunk,
    NextFile,
    PreviousFile,
    Fold,
    Viewed,
    Stage,
    StageAll,
    Discard,
    UndoDiscard,
    Comment,
    SendComments,
    Edit,
    Commit,
    Update,
    Push,
    PullRequest,
    Land,
    Resolve,
    Refresh,
    Scope,
    SideBySide,
    FileList,
}

const KEYS: [(ReviewAction, char); 23] = {
    use ReviewAction::*;
    [
        (NextHunk, 'n'),
        (PreviousHunk, 'p'),
        (NextFile, ']'),
        (PreviousFile, '['),
        (Fold, 'o'),
        (Viewed, 'v'),
        (Stage, 's'),
        (StageAll, 'S'),
        (Discard, 'x'),
        (UndoDiscard, 'z'),
        (Comment, 'c'),
        (SendComments, 'A'),
        (Edit, 'e'),
        (Commit, 'C'),
        (Update, 'U'),
        (Push, 'P'),
        (PullRequest, 'R'),
        (Land, 'L'),
        (Resolve, 'M'),
        (Refresh, 'r'),
        (Scope, 'a'),
        (SideBySide, 'd'),
        (FileList, 'f'),
    ]
};

impl ReviewAction {
    pub(super) fn for_key(chord: Chord) -> Option<Self> {
        letters::action(&KEYS, chord)
    }

    pub fn shortcut(self) -> String {
        letters::shortcut(&KEYS, self)
    }
}
