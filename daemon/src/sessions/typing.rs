//! Send: input from a script, delivered once however often the request is repeated.

use std::sync::Arc;
use std::time::Duration;

use lumbridge_api::v1::input_part::Part;
use lumbridge_api::{MAX_INPUT_BYTES, v1};
use lumbridge_core::{Problem, ProblemKind};
use lumbridge_keeper::protocol::Input;
use lumbridge_screen::keys::{self, BadKey, Chord};
use lumbridge_screen::{Modes, paste};

use super::Sessions;
use super::driver::{Command, Delivery};
use super::session::Session;
use crate::store::Receipt;

/// How long input waits for a program that has a full queue of it unread.
const PATIENCE: Duration = Duration::from_secs(10);

impl Sessions {
    pub(super) async fn send(
        self,
        session: Arc<Session>,
        parts: Vec<v1::InputPart>,
        receipt: Receipt,
    ) -> Result<v1::SendResponse, Problem> {
        session.require_terminal()?;
        let modes =
            session.ask(Command::Modes).await.filter(|_| session.record.borrow().is_running());
        let data = encode(parts, modes.ok_or_else(|| self.interrupted(&session))?)?.into();
        session.note_typing(&data);
        // Each request is its own writer, so the keeper knows a repeat even if the runtime crashed
        // before it stored the receipt.
        let writer = u64::from_le_bytes(receipt.fingerprint().as_chunks().0[0]).max(1);
        let delivery =
            |done| Command::Input(Delivery { input: Input { writer, number: 1, data }, done });
        match tokio::time::timeout(PATIENCE, session.ask(delivery)).await {
            Ok(Some(())) => Ok(self.store.record_after(&receipt, v1::SendResponse {}).await),
            Ok(None) => Err(self.interrupted(&session)),
            Err(_) => Err(undelivered(&session, writer).await),
        }
    }

    /// Why a driver went away in the middle of a request.
    pub(super) fn interrupted(&self, session: &Session) -> Problem {
        if self.stopping.is_cancelled() {
            return Problem::new(ProblemKind::Unreachable, "the runtime is stopping");
        }
        session.not_running()
    }
}

/// Input that has left cannot be called back, so its outcome is unknown.
async fn undelivered(session: &Session, writer: u64) -> Problem {
    let (label, settled) =
        (session.label(), session.ask(|answer| Command::IsSettled(writer, answer)).await);
    if settled == Some(true) {
        return Problem::new(ProblemKind::Exhausted, format!("{label} is not reading its input"))
            .hint(
                "what it had already accepted is still queued; send the rest once it reads again",
            );
    }
    Problem::refused(format!(
        "the keeper of {label} does not answer, and the input may still arrive"
    ))
    .hint("look at the screen before sending it again; a repeat with the same --request-id is safe")
}

pub fn check_length(bytes: usize) -> Result<(), Problem> {
    if bytes > MAX_INPUT_BYTES {
        return Err(Problem::invalid(format!(
            "{bytes} bytes of input are more than one request holds"
        ))
        .hint(format!("send at most {MAX_INPUT_BYTES} at a time")));
    }
    Ok(())
}

fn encode(parts: Vec<v1::InputPart>, modes: Modes) -> Result<Vec<u8>, Problem> {
    let mut data = Vec::new();
    for part in parts.into_iter().filter_map(|part| part.part) {
        match part {
            Part::Raw(bytes) => data.extend_from_slice(&bytes),
            Part::Key(name) => {
                let chord: Chord =
                    name.parse().map_err(|error| Problem::invalid(error).hint(BadKey::HINT))?;
                data.extend(keys::encode(chord.into(), modes));
            }
            Part::Paste(piece) => data.extend(paste::encode_piece(
                &piece.text,
                modes,
                !piece.continued,
                !piece.continues,
            )),
        }
    }
    check_length(data.len()).map(|()| data)
}
