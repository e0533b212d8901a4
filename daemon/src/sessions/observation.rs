//! What the follower of a terminal agent needs to know of its session.

use bytes::Bytes;
use lumbridge_screen::ModeFlags;

use super::driver::Command;
use super::session::Session;

/// A terminal sends these by itself, and they leave nothing in an input.
const REPORTS: [&[u8]; 4] = [b"\x1b[I", b"\x1b[O", b"\x1b[<", b"\x1b[M"];

impl Session {
    /// For input from a user, as opposed to a prompt.
    pub(super) fn note_typing(&self, data: &Bytes) {
        if self.typing.receiver_count() > 0
            && !REPORTS.iter().any(|report| data.starts_with(report))
        {
            self.typing.send_replace(data.clone());
        }
    }

    /// The number of the last frame that an earlier runtime gave the keeper for this writer.
    /// Nothing if the keeper has gone.
    pub async fn frames_handed(&self, writer: u64) -> Option<u64> {
        self.ask(|answer| Command::LastNumber(writer, answer)).await
    }

    /// Whether the program has asked for bracketed paste.
    pub async fn takes_paste(&self) -> bool {
        let modes = self.ask(Command::Modes).await.unwrap_or_default();
        modes.flags.contains(ModeFlags::BRACKETED_PASTE)
    }

    /// The arguments of each of its jobs that is suspended.
    pub fn suspended_arguments(&self) -> Vec<Vec<String>> {
        let pid = self.record.borrow().pid;
        tokio::task::block_in_place(|| {
            pid.map(lumbridge_keeper::tree::suspended_below).unwrap_or_default()
        })
    }

    /// The arguments of the process that has the terminal. Empty if the session has ended.
    pub fn foreground_arguments(&self) -> Vec<String> {
        let pid = self.record.borrow().pid;
        pid.and_then(lumbridge_keeper::tree::foreground_arguments).unwrap_or_default()
    }
}
