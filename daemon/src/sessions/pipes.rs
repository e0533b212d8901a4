//! Sessions on pipes: their input belongs to one protocol's client, and their errors are kept apart.

use std::path::PathBuf;

use lumbridge_core::Problem;
use lumbridge_keeper::protocol::Input;

use super::driver::{Command, Delivery};
use super::session::Session;

impl Session {
    /// Keys would land in the middle of the protocol.
    pub(super) fn require_terminal(&self) -> Result<(), Problem> {
        if self.record.borrow().launch.pipes {
            return Err(Problem::refused(format!(
                "{} is a chat agent, which takes prompts and not keys",
                self.label()
            ))
            .hint("use `lumbridge prompt send`; `lumbridge agent ls` names its conversation"));
        }
        Ok(())
    }

    /// Returns once the keeper has the frame, or false if the session or the runtime ends first.
    pub async fn hand_over(&self, input: Input) -> bool {
        self.ask(|done| Command::Input(Delivery { input, done })).await.is_some()
    }

    /// Returns once the program can say no more, though it has not ended.
    pub async fn output_closed(&self) {
        let run = self.record.borrow().run;
        // This holds the sender, so the wait cannot fail.
        let _ = self.closed_run.subscribe().wait_for(|closed| *closed == run).await;
    }

    fn errors_file(&self) -> PathBuf {
        self.folder.join(format!("errors-{}", self.record.borrow().run))
    }

    pub(super) fn keep_errors(&self, tail: &[u8]) {
        if !tail.is_empty()
            && let Err(error) = std::fs::write(self.errors_file(), tail)
        {
            tracing::warn!(session = %self.id, "cannot keep its standard error: {error}");
        }
    }

    /// The end of the last run's standard error, once it has exited.
    pub fn errors(&self) -> Vec<u8> {
        std::fs::read(self.errors_file()).unwrap_or_default()
    }
}
