//! `lumbridge output`.

use std::cell::{Cell, RefCell};

use base64::Engine;
use lumbridge_api::v1;
use lumbridge_api::v1::output::Piece;
use lumbridge_client::Client;
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output;

#[derive(clap::Args)]
pub struct Output {
    /// The session's id, name or id prefix
    #[arg(value_name = "S")]
    session: String,
    /// Start at this byte
    #[arg(long, value_name = "SEQ", default_value_t = 0)]
    from: u64,
    /// Go on until the session has ended
    #[arg(long, short)]
    follow: bool,
}

/// Hands over each piece once and in order, resuming after a restart of the runtime.
pub async fn copy(
    client: &Client,
    id: &str,
    from: u64,
    follow: bool,
    each: impl FnMut(u64, Piece) -> Outcome,
) -> Outcome {
    let (next, each) = (&Cell::new(from), &RefCell::new(each));
    let read = |api: lumbridge_client::Connection| async move {
        let request = v1::ReadOutputRequest { session: id.to_owned(), from: next.get(), follow };
        let mut stream = api.sessions().read_output(request).await?.into_inner();
        while let Some(v1::Output { sequence, piece }) = stream.message().await? {
            let Some(piece) = piece else { continue };
            next.set(
                sequence
                    + match &piece {
                        Piece::Data(data) => data.len() as u64,
                        Piece::Gap(length) => *length,
                    },
            );
            if let Err(failure) = each.borrow_mut()(sequence, piece) {
                return Ok(Err(failure));
            }
        }
        Ok(Ok(()))
    };
    if follow { client.enduring(read).await? } else { client.retrying(read).await? }
}

pub fn print_raw(sequence: u64, piece: Piece) -> Outcome {
    match piece {
        Piece::Data(data) => output::bytes(&data),
        Piece::Gap(length) => {
            let warning = format!(
                "a gap of {length} bytes at sequence {sequence}: past retention, damaged or never stored"
            );
            output::remark("warning", &warning);
            Ok(())
        }
    }
}

/// `text` is for reading, and `base64` is exact.
fn to_json(sequence: u64, piece: Piece) -> Value {
    match piece {
        Piece::Data(data) => json!({
            "sequence": sequence,
            "text": String::from_utf8_lossy(&data),
            "base64": base64::engine::general_purpose::STANDARD.encode(&data),
        }),
        Piece::Gap(length) => json!({ "sequence": sequence, "gap": length }),
    }
}

impl Output {
    pub async fn run(self, context: &Context) -> Outcome {
        let client = context.connect().await?;
        let id = context.session(&self.session).await?.id;
        let mut pieces = Vec::new();
        let each = |sequence, piece| match (context.json, self.follow) {
            (false, _) => print_raw(sequence, piece),
            (true, true) => output::json(&to_json(sequence, piece)),
            (true, false) => {
                pieces.push(to_json(sequence, piece));
                Ok(())
            }
        };
        copy(client, &id, self.from, self.follow, each).await?;
        if context.json && !self.follow { output::json(&pieces.into()) } else { Ok(()) }
    }
}
