//! What becomes of a session's record once its keeper is known to be gone.
//!
//! A launch is committed before the keeper starts, and the keeper marks its lock before it starts
//! the program. So a crash at any step leaves one of the cases here, and none of them runs anything.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Evidence {
    /// The record says that the session runs.
    pub running: bool,
    /// A launch was committed and never confirmed.
    pub launching: bool,
    /// The session has had an earlier run.
    pub ran_before: bool,
    /// The keeper marked its lock.
    pub launched: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The record is already right.
    Keep,
    /// The program ran, or may have, and how it ended is unknown.
    Lost,
    /// The program did not run again. Forget the request, so that repeating it does.
    UndoRestart,
    /// The program never ran. Forget the session and the request.
    UndoCreation,
}

pub fn without_keeper(evidence: Evidence) -> Verdict {
    match evidence {
        Evidence { running: true, .. } | Evidence { launching: true, launched: true, .. } => {
            Verdict::Lost
        }
        Evidence { launching: false, .. } => Verdict::Keep,
        Evidence { ran_before: true, .. } => Verdict::UndoRestart,
        Evidence { ran_before: false, .. } => Verdict::UndoCreation,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_forgotten_only_if_its_program_cannot_have_run() {
        for bits in 0..16 {
            let [running, launching, ran_before, launched] =
                [1, 2, 4, 8].map(|bit| bits & bit != 0);
            let verdict = without_keeper(Evidence { running, launching, ran_before, launched });
            let undone = matches!(verdict, Verdict::UndoRestart | Verdict::UndoCreation);
            assert_eq!(undone, launching && !launched && !running, "{bits}");
            assert!(verdict != Verdict::UndoCreation || !ran_before, "history must stay");
        }
    }
}
