//! How a command ends when it does not simply succeed.

use std::process::ExitCode;

use lumbridge_core::Problem;

use crate::output;

pub type Outcome = Result<(), Failure>;

#[derive(Debug)]
pub enum Failure {
    Problem(Problem),
    TimedOut(Problem),
    /// Whoever read standard output has had enough, which is not an error.
    PipeClosed,
    /// Nothing more to say: a child's status, or a report that is already printed.
    Status(u8),
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

impl Failure {
    #[must_use]
    pub fn hint_at_timeout(self, hint: &str) -> Self {
        match self {
            Self::TimedOut(problem) => Self::TimedOut(problem.hint(hint)),
            other => other,
        }
    }

    pub fn report(self) -> ExitCode {
        let (problem, status) = match self {
            Self::Problem(problem) => (Some(problem), 1),
            Self::TimedOut(problem) => (Some(problem), 124),
            Self::PipeClosed => (None, 0),
            Self::Status(status) => (None, status),
        };
        if let Some(problem) = problem {
            output::remark("error", &problem.message);
            problem.hint.inspect(|hint| output::remark("hint", hint));
        }
        status.into()
    }
}
