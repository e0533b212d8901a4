//! History by row, as text, and by regular expression. All of it is read from disk.

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use futures_util::Stream;
use lumbridge_api::{MAX_ROWS_PER_READ, v1};
use lumbridge_core::Problem;
use lumbridge_journal::{History, Pattern, Target};
use prost::Message;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;

use super::Sessions;
use super::history_memory::HistoryMemory;
use super::session::Session;
use crate::rpc::blocking;

/// Keeps each message well under the limit that gRPC clients have by default.
const MESSAGE_BYTES: usize = 1024 * 1024;

pub async fn pattern(text: &str) -> Result<Pattern, Problem> {
    if text.len() > lumbridge_core::MAX_PATTERN_BYTES {
        let limit = lumbridge_core::MAX_PATTERN_BYTES >> 10;
        return Err(Problem::invalid(format!("a regular expression has at most {limit} KiB"))
            .hint("look for a part of it"));
    }
    // A large one takes long enough to hold up an echo.
    let owned = text.to_owned();
    crate::rpc::blocking(move || Pattern::new(&owned)).await?.map_err(|error| {
        if matches!(error, lumbridge_journal::PatternError::CompiledTooBig(_)) {
            return Problem::invalid(format!("{text:?} is too large: over 10 MiB once compiled"))
                .hint("repeat less, or look for a part of it");
        }
        // The library draws the pattern with a caret under it, and gives the reason last.
        let report = error.to_string();
        let reason = report.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Problem::invalid(format!("{text:?} is not a regular expression: {reason}"))
            .hint(r"put \ before ( ) [ ] { } . * + ? | ^ $ to match the character itself")
    })
}

impl Sessions {
    async fn with_history<T: Send + 'static>(
        &self,
        session: &Session,
        read: impl FnOnce(History) -> io::Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        let (folder, memory) = (session.folder.clone(), self.history_memory.clone());
        let read = move || {
            let outcome = History::open(folder, Some(memory.cache.clone())).and_then(read);
            memory.used();
            outcome
        };
        blocking(read).await?.map_err(|error| session.unreadable(&error))
    }

    pub(super) async fn read_rows(
        &self,
        session: &Session,
        first_row: u64,
        count: u32,
    ) -> Result<v1::ReadRowsResponse, Problem> {
        if count > MAX_ROWS_PER_READ {
            return Err(Problem::invalid(format!("{count} rows are more than one call reads"))
                .hint(format!("ask for at most {MAX_ROWS_PER_READ}")));
        }
        let read = move |history: History| {
            let bounds = history.bounds();
            let first_row = first_row.max(bounds.start).min(bounds.end);
            let rows = history.rows(first_row..(first_row + u64::from(count)).min(bounds.end))?;
            let mut bytes = 0;
            let rows = rows.iter().map(v1::Row::from).take_while(|row| {
                bytes += row.encoded_len();
                bytes - row.encoded_len() < MESSAGE_BYTES
            });
            Ok(v1::ReadRowsResponse {
                first_row,
                rows: rows.collect(),
                oldest_row: bounds.start,
                end_row: bounds.end,
            })
        };
        self.with_history(session, read).await
    }

    pub(super) async fn find_row(
        &self,
        session: &Session,
        request: v1::FindRequest,
    ) -> Result<v1::FindResponse, Problem> {
        let target = match &request.target {
            Some(v1::find_request::Target::Pattern(text)) => Target::Text(pattern(text).await?),
            Some(v1::find_request::Target::Prompt(_)) => Target::Prompt,
            None => {
                return Err(Problem::invalid("there is nothing to find")
                    .hint("give a pattern, or ask for a prompt"));
            }
        };
        let abandoned = CancellationToken::new();
        let _caller = abandoned.clone().drop_guard();
        let find = move |history: History| {
            history.find(&target, request.from_row, request.backward, || !abandoned.is_cancelled())
        };
        Ok(v1::FindResponse { row: self.with_history(session, find).await? })
    }
}

/// Reads on a thread of its own, which waits for a slow client and stops when the client leaves.
fn streamed<T: Send + 'static>(
    memory: HistoryMemory,
    sessions: Vec<Arc<Session>>,
    read: impl Fn(&Session, History, &mpsc::Sender<Result<T, Problem>>) -> io::Result<()>
    + Send
    + 'static,
) -> impl Stream<Item = Result<T, Problem>> {
    let (client, messages) = mpsc::channel(2);
    // Not from the pool, which clients that stop reading could use up.
    let reader = std::thread::Builder::new().spawn({
        let client = client.clone();
        move || {
            for session in sessions.iter().take_while(|_| !client.is_closed()) {
                let history = History::open(session.folder.clone(), None);
                if let Err(error) = history.and_then(|history| read(session, history, &client)) {
                    let _ = client.blocking_send(Err(session.unreadable(&error)));
                }
            }
            memory.used();
        }
    });
    if let Err(error) = reader {
        let _ = client.try_send(Err(Problem::io("start a thread", &error)));
    }
    ReceiverStream::new(messages)
}

pub fn text(
    memory: HistoryMemory,
    session: Arc<Session>,
) -> impl Stream<Item = Result<v1::HistoryText, Problem>> {
    let printed = *session.sequence.borrow();
    streamed(memory, vec![session], move |_, history, client| {
        let is_cut_short = history.screen().sequence < printed;
        let note = is_cut_short.then(|| Ok(format!("{}\n", lumbridge_journal::MISSING)));
        for piece in history.text().chain(note) {
            let mut rest = &piece?[..];
            while !rest.is_empty() {
                let text;
                (text, rest) = rest.split_at(rest.floor_char_boundary(MESSAGE_BYTES));
                if client.blocking_send(Ok(v1::HistoryText { text: text.into() })).is_err() {
                    return Ok(());
                }
            }
        }
        Ok(())
    })
}

pub fn search(
    memory: HistoryMemory,
    sessions: Vec<Arc<Session>>,
    pattern: Pattern,
) -> impl Stream<Item = Result<v1::SearchResponse, Problem>> {
    streamed(memory, sessions, move |session, history, client| {
        let report = |found: Vec<lumbridge_journal::Match>| {
            let mut found = found.into_iter().peekable();
            while found.peek().is_some() {
                let (mut response, mut bytes) = (v1::SearchResponse::default(), 0);
                while let Some(found) = found.next_if(|_| bytes < MESSAGE_BYTES) {
                    let found = v1::SearchMatch {
                        session_id: session.id.to_string(),
                        line: found.line,
                        text: found.text,
                    };
                    bytes += found.encoded_len();
                    response.matches.push(found);
                }
                let _ = client.blocking_send(Ok(response));
            }
            if client.is_closed() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        history.search(&pattern, report).map(drop)
    })
}
