//! The checks that "at most once" rests on. The simulation takes each away, to show that it would notice.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// An attempt leaves the queue when it is dispatched.
    Dequeue,
    /// Nothing is dispatched past an attempt with no outcome.
    OneAtATime,
    /// Events from another generation are ignored.
    Generation,
    /// Evidence settles only the attempt that it names.
    Correlation,
    /// An answer closes its question.
    OneAnswer,
    /// Nothing is dispatched between a provider's limit and its reset.
    Parking,
    /// An attempt that a limit ended is resent only if the user chose that.
    ResendByChoice,
}

#[cfg(test)]
thread_local! {
    pub static REMOVED: std::cell::Cell<Option<Guard>> = const { std::cell::Cell::new(None) };
}

impl Guard {
    /// Always false outside this crate's tests.
    pub fn is_removed(self) -> bool {
        #[cfg(test)]
        return REMOVED.get() == Some(self);
        #[cfg(not(test))]
        false
    }
}
