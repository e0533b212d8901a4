//! `lumbridge send`.

use std::ffi::OsString;
use std::io::{Cursor, IsTerminal};
use std::os::unix::ffi::OsStringExt;

use lumbridge_api::v1::input_part::Part;
use lumbridge_api::{MAX_INPUT_BYTES, v1};
use lumbridge_core::Problem;
use lumbridge_screen::keys::{BadKey, Chord};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output;

/// A paste's invalid bytes grow threefold, and must still fit in a request.
const PIECE_BYTES: usize = MAX_INPUT_BYTES / 4;

#[derive(clap::Args)]
pub struct Send {
    /// The session's id, name or id prefix
    #[arg(value_name = "S")]
    session: String,
    /// [default: standard input, unless a key is given]
    #[arg(allow_negative_numbers = true)]
    text: Option<OsString>,
    /// Press Enter last
    #[arg(long)]
    enter: bool,
    /// Send the text as a paste: bracketed if the program asked, and without control characters
    #[arg(long)]
    paste: bool,
    /// Press a key after the text, such as ctrl-c, escape or shift-enter
    #[arg(long = "key", value_name = "KEY")]
    keys: Vec<String>,
}

impl Send {
    pub async fn run(self, context: &Context) -> Outcome {
        for key in &self.keys {
            key.parse::<Chord>().map_err(|error| Problem::invalid(error).hint(BadKey::HINT))?;
        }
        let only_keys = !self.keys.is_empty() || (self.enter && std::io::stdin().is_terminal());
        // A pipe that is slow to fill is passed on as it comes, unless a repeat must cut it alike.
        let streaming = self.text.is_none() && !context.is_repeatable();
        let mut source: Box<dyn AsyncRead + Unpin> = match self.text {
            Some(text) => Box::new(Cursor::new(text.into_vec())),
            None if only_keys => Box::new(tokio::io::empty()),
            None => Box::new(tokio::io::stdin()),
        };
        let keys: Vec<Part> = self
            .keys
            .into_iter()
            .chain(self.enter.then(|| "enter".into()))
            .map(Part::Key)
            .collect();
        let client = context.connect().await?;
        let session = context.session(&self.session).await?.id;

        let (mut pending, mut sent) = (Vec::new(), 0);
        for index in 0.. {
            let last = fill(&mut source, &mut pending, streaming).await?;
            let length = if self.paste && !last { whole_text(&pending) } else { pending.len() };
            let piece: Vec<u8> = pending.drain(..length).collect();
            let text = if self.paste && (index > 0 || !last || !piece.is_empty()) {
                let text = String::from_utf8_lossy(&piece).into_owned();
                Part::Paste(v1::Paste { text, continued: index > 0, continues: !last })
            } else {
                Part::Raw(piece.into())
            };
            let parts = std::iter::once(text).chain(keys.iter().filter(|_| last).cloned());
            let request = v1::SendRequest {
                request_id: context.nth_request_id(index),
                session: session.clone(),
                parts: parts.map(|part| v1::InputPart { part: Some(part) }).collect(),
            };
            let call =
                client.call(request, async |api, request| api.sessions().send(request).await);
            match output::with_progress("Waiting for the program to read", call).await {
                // The program read all that there was, and ended.
                Err(_) if index > 0 && last && length == 0 && keys.is_empty() && !self.paste => {}
                Err(mut problem) if sent > 0 => {
                    problem.message += &format!(" (after {sent} bytes)");
                    return Err(problem.into());
                }
                outcome => _ = outcome?,
            }
            sent += length;
            if last {
                break;
            }
        }
        context.done()
    }
}

/// Reads up to a piece, and returns whether the source has ended.
async fn fill(
    source: &mut (impl AsyncRead + Unpin),
    pending: &mut Vec<u8>,
    streaming: bool,
) -> Result<bool, Problem> {
    while pending.len() < PIECE_BYTES {
        let room = PIECE_BYTES - pending.len();
        pending.reserve(room);
        let read = (&mut *source).take(room as u64).read_buf(pending).await;
        if read.map_err(|error| Problem::io("read standard input", &error))? == 0 {
            return Ok(true);
        } else if streaming {
            break;
        }
    }
    Ok(false)
}

/// How much can go without splitting a character or a CR LF.
fn whole_text(bytes: &[u8]) -> usize {
    let broken = bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
    bytes.len() - broken.max(bytes.ends_with(b"\r").into())
}
