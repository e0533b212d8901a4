//! What can be asked of whichever surface has the keys. Each does those that it has a use for.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SurfaceAction {
    Copy,
    Paste,
    PastePrimary,
    SelectAll,
    Find,
    /// The next match back in time, as a search starts from the newest output.
    FindNext,
    FindPrevious,
    ScrollLineUp,
    ScrollLineDown,
    ScrollPageUp,
    ScrollPageDown,
    ScrollToTop,
    ScrollToBottom,
    PreviousPrompt,
    NextPrompt,
    TakeOver,
}
