//! What the Review panel can be told to do, and the plain keys that tell it.

use lumbridge_screen::keys::{Chord, Key, Modifiers};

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
    Refresh,
    Scope,
    SideBySide,
    FileList,
}

/// No program is listening in this panel, so letters are free. A capital is typed with Shift.
const KEYS: [(ReviewAction, char); 21] = {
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
        (Refresh, 'r'),
        (Scope, 'a'),
        (SideBySide, 'd'),
        (FileList, 'f'),
    ]
};

impl ReviewAction {
    pub(super) fn for_key(chord: Chord) -> Option<Self> {
        let typed = match (chord.key, chord.modifiers) {
            (Key::Character(letter), Modifiers::SHIFT) => letter.to_ascii_uppercase(),
            (Key::Character(letter), held) if held.is_empty() => letter,
            _ => return None,
        };
        KEYS.iter().find(|(_, key)| *key == typed).map(|(action, _)| *action)
    }

    /// Its key as people write it.
    pub fn shortcut(self) -> String {
        match KEYS.iter().find(|(action, _)| *action == self) {
            Some((_, key)) if key.is_ascii_uppercase() => format!("Shift+{key}"),
            Some((_, key)) => key.to_ascii_uppercase().into(),
            None => String::new(),
        }
    }
}
