//! `lumbridge history`, `export` and `search`.

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use lumbridge_api::v1;
use lumbridge_client::{Client, Connection};
use lumbridge_core::Problem;
use serde_json::json;

use super::agent;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone};

#[derive(clap::Args)]
pub struct History {
    /// The session's id, name or id prefix
    #[arg(value_name = "S")]
    session: String,
}

#[derive(clap::Args)]
pub struct Export {
    /// A session, for its history; or a conversation or task, for its agent's transcript
    #[arg(value_name = "S|C")]
    session: String,
    /// Replaced if it exists; - is standard output
    file: PathBuf,
}

#[derive(clap::Args)]
pub struct Search {
    /// Matched against each line; start it with (?i) to ignore case
    #[arg(value_name = "REGEX")]
    pattern: String,
    /// [default: every session]
    #[arg(value_name = "S")]
    session: Option<String>,
}

/// After a restart of the runtime, reads again and skips what was already handed over.
async fn copy_text(client: &Client, id: &str, each: impl FnMut(&[u8]) -> Outcome) -> Outcome {
    let (copied, each) = (&Cell::new(0), &RefCell::new(each));
    let read = |api: Connection| async move {
        let request = v1::ReadHistoryRequest { session: id.to_owned() };
        let mut stream = api.sessions().read_history(request).await?.into_inner();
        let mut skip = copied.get();
        while let Some(piece) = stream.message().await? {
            let new = piece.text.as_bytes().get(skip..).unwrap_or_default();
            skip = skip.saturating_sub(piece.text.len());
            copied.update(|bytes| bytes + new.len());
            if let Err(failure) = each.borrow_mut()(new) {
                return Ok(Err(failure));
            }
        }
        Ok(Ok(()))
    };
    client.retrying(read).await?
}

impl History {
    pub async fn run(self, context: &Context) -> Outcome {
        let client = context.connect().await?;
        let id = context.session(&self.session).await?.id;
        if !context.json {
            return copy_text(client, &id, output::bytes).await;
        }
        let mut text = Vec::new();
        let collect = |piece: &[u8]| {
            text.extend_from_slice(piece);
            Ok(())
        };
        copy_text(client, &id, collect).await?;
        output::json(&String::from_utf8_lossy(&text).lines().collect())
    }
}

impl Export {
    pub async fn run(self, context: &Context) -> Outcome {
        let client = context.connect().await?;
        // First, so that a wrong name leaves the file alone.
        let (id, is_conversation) = match agent::meant(context, &self.session).await {
            Some(conversation) => (conversation.id, true),
            None => (context.session(&self.session).await?.id, false),
        };
        let copy = async |write: &mut dyn FnMut(&[u8]) -> Outcome| match is_conversation {
            true => agent::transcript::copy_text(context, &id, false, write).await,
            false => copy_text(client, &id, write).await,
        };
        if self.file.as_os_str() == "-" {
            return copy(&mut output::bytes).await;
        }
        let failed = |error| Problem::io(format!("write {}", self.file.display()), &error);
        let file = std::fs::OpenOptions::new()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&self.file);
        let mut file = file.map_err(failed)?;
        let mut write = |piece: &[u8]| Ok(file.write_all(piece).map_err(failed)?);
        output::with_progress("Exporting", copy(&mut write)).await?;
        context.done()
    }
}

impl Search {
    pub async fn run(self, context: &Context) -> Outcome {
        let client = context.connect().await?;
        let sessions = context.sessions().await?;
        if self.session.is_none() {
            super::elsewhere::warn_of_left_out(context).await;
        }
        let request =
            &v1::SearchRequest { pattern: self.pattern, session: self.session.unwrap_or_default() };
        let color = output::is_colored();
        let tint = |text: &str, tone| output::tinted(text, tone, color);
        let show = &|found: &v1::SearchMatch, name: &str, first: bool, out: &mut String| {
            if context.json {
                let value =
                    json!({ "session": found.session_id, "line": found.line, "text": found.text });
                return out.extend([if first { "[" } else { "," }, &value.to_string()]);
            }
            let line = tint(&found.line.to_string(), Tone::Quiet);
            out.extend([name, ":", &line, ": ", &found.text, "\n"]);
        };
        let name_of = &|id: &str| {
            let session = sessions.iter().find(|session| session.id == id);
            tint(session.map_or(id, |session| session.name.as_str()), Tone::Good)
        };
        // Matches are printed as they come, since there may be millions.
        let shown = &Cell::new(0);
        let search = |api: Connection| async move {
            let mut stream = api.sessions().search(request.clone()).await?.into_inner();
            let mut skip = shown.get();
            while let Some(v1::SearchResponse { matches }) = stream.message().await? {
                let (new, mut text) = (matches.get(skip..).unwrap_or_default(), String::new());
                for run in new.chunk_by(|one, next| one.session_id == next.session_id) {
                    let name = name_of(&run[0].session_id);
                    for found in run {
                        show(found, &name, shown.replace(shown.get() + 1) == 0, &mut text);
                    }
                }
                skip = skip.saturating_sub(matches.len());
                if let Err(failure) = output::bytes(text.as_bytes()) {
                    return Ok(Err(failure));
                }
            }
            Ok(Ok(()))
        };
        let mut search = std::pin::pin!(client.retrying(search));
        // The spinner would tangle with matches, so it stops at the first.
        let quiet = std::future::poll_fn(|task| match search.as_mut().poll(task) {
            std::task::Poll::Pending if shown.get() > 0 => std::task::Poll::Ready(None),
            other => other.map(Some),
        });
        match output::with_progress("Searching", quiet).await {
            Some(outcome) => outcome??,
            None => search.await??,
        }
        if context.json { output::line(if shown.get() == 0 { "[]" } else { "]" }) } else { Ok(()) }
    }
}
