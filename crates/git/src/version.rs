//! Refuses a git that lacks the commands that Lumbridge uses.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use lumbridge_core::Problem;

use crate::Git;

const OLDEST: (u32, u32) = (2, 39);

pub(crate) fn remedy() -> String {
    format!("install git {}.{} or later", OLDEST.0, OLDEST.1)
}

impl Git {
    /// What it calls itself, if it is new enough.
    pub fn version(&self) -> Result<String, Problem> {
        let said = self.call(["--version"]).text()?;
        let mut numbers = said.split([' ', '.']).filter_map(|word| word.parse().ok());
        if numbers.next().zip(numbers.next()).is_none_or(|version| version < OLDEST) {
            let program = self.executable().display();
            return Err(Problem::refused(format!("{program} is too old: {said}")).hint(remedy()));
        }
        Ok(said)
    }

    /// Asks a program only until it has passed.
    pub fn require_recent(&self) -> Result<(), Problem> {
        static PASSED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
        let passed = || PASSED.lock().unwrap_or_else(PoisonError::into_inner);
        if !passed().contains(self.executable()) {
            self.version()?;
            passed().insert(self.executable().to_owned());
        }
        Ok(())
    }
}
