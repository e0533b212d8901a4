//! Follows one headless agent: hands over its prompt, and reads its lines from the journal.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use lumbridge_conversation::{Action, AgentState, Event, Evidence, Order, Outcome, Signal, Source};
use lumbridge_core::Problem;
use lumbridge_harness::headless::Reader;
use lumbridge_home::private_file;
use lumbridge_journal::{OutputReader, Piece};
use lumbridge_keeper::protocol::Input;
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;
use tokio::time::sleep;

use crate::chat_agents::with_last_words;
use crate::conversations::Link;
use crate::sessions::{Session, Sessions};

/// A longer line is skipped.
const MAX_LINE_BYTES: usize = 16 << 20;
/// After a failed read of the journal, which usually means that descriptors have run out.
const READ_PAUSE: Duration = Duration::from_secs(1);
/// A shell and a sandbox give a program that a signal ended a status from here up.
const SIGNALLED: i32 = 128;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    pub reader: Reader,
    /// The end of the last whole line, counted from the start of this generation's output.
    pub position: u64,
    pub was_prompted: bool,
    pub is_cancelled: bool,
}

impl Cursor {
    pub fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }
}

pub struct Follower {
    sessions: Sessions,
    session: Arc<Session>,
    link: Link,
    prompt_file: PathBuf,
    cursor: Cursor,
    output: OutputReader,
    /// The start of a line.
    partial: Vec<u8>,
}

impl Follower {
    pub fn new(
        sessions: Sessions,
        session: Arc<Session>,
        link: Link,
        prompt_file: PathBuf,
    ) -> Self {
        let cursor: Cursor = serde_json::from_slice(&link.cursor).unwrap_or_default();
        let output =
            OutputReader::new(session.folder.clone(), link.first_sequence + cursor.position);
        Self { sessions, session, link, prompt_file, cursor, output, partial: Vec::new() }
    }

    /// Returns once the agent has gone and all that it wrote has been read.
    pub async fn run(mut self) -> Option<Problem> {
        for order in std::mem::take(&mut self.link.unfinished) {
            self.carry_out(order).await?;
        }
        if self.cursor.is_cancelled {
            self.end().await;
        }
        self.commit(Vec::new()).await?;
        let mut sequence = self.session.sequence.subscribe();
        loop {
            // In this order: once a session has ended, its sequence is final.
            let is_running = self.session.record.borrow().is_running();
            let end = *sequence.borrow_and_update();
            let is_behind = self.output.position() < end;
            if !is_running && !is_behind {
                return self.conclude().await;
            }
            tokio::select! {
                biased;
                Some(order) = self.link.orders.recv(), if is_running => self.carry_out(order).await?,
                () = async {}, if is_behind => self.read(end).await?,
                _ = sequence.changed() => {}
                () = self.session.ended() => {}
            }
        }
    }

    async fn carry_out(&mut self, Order { number, action }: Order) -> Option<()> {
        let mut events = vec![Event::Handed(number)];
        match action {
            Action::Prompt(attempt, prompt) => {
                (self.cursor.reader.attempt, self.cursor.was_prompted) = (Some(attempt), true);
                let files = prompt.attachments.iter().map(|file| format!("\n{}", file.path));
                let text = prompt.text.clone() + &files.collect::<String>();
                if let Err(error) = block_in_place(|| self.write_prompt(&text)) {
                    let evidence =
                        Evidence::new(Source::None, format!("cannot write its prompt: {error}"));
                    events.extend(self.cursor.reader.end(Outcome::Failed, evidence));
                    self.commit(events).await?;
                    self.end().await;
                    return Some(());
                }
                let input = Input {
                    writer: self.link.reporter.writer(number),
                    number: 1,
                    data: "\n".into(),
                };
                if !self.session.hand_over(input).await {
                    // Unless the agent has ended, the runtime is stopping, and the next one takes this step.
                    self.session.ended().await;
                }
            }
            Action::Cancel => {
                self.cursor.is_cancelled = true;
                self.end().await;
            }
            _ => {}
        }
        self.commit(events).await
    }

    /// By a rename, since after a crash the program may be reading it already.
    fn write_prompt(&self, text: &str) -> std::io::Result<()> {
        let fresh = self.prompt_file.with_extension("new");
        private_file(&fresh)?.write_all(text.as_bytes())?;
        std::fs::rename(fresh, &self.prompt_file)
    }

    async fn end(&self) {
        if let Err(problem) = self.sessions.end(&self.session).await {
            tracing::warn!(session = %self.session.id, "cannot end the agent: {problem}");
        }
    }

    async fn read(&mut self, end: u64) -> Option<()> {
        let mut events = Vec::new();
        match block_in_place(|| self.output.next(end)) {
            Ok(Some(Piece::Data(bytes))) => {
                for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
                    self.partial.extend_from_slice(piece);
                    if piece.ends_with(b"\n") {
                        self.take_line(&mut events);
                    }
                }
            }
            Err(error) if lumbridge_journal::is_passing(&error) => sleep(READ_PAUSE).await,
            lost => {
                if !matches!(lost, Ok(Some(Piece::Gap(_)))) {
                    self.output = OutputReader::new(self.session.folder.clone(), end);
                }
                self.partial.clear();
                events.push(Event::Notice("some of the agent's output was lost".into()));
            }
        }
        if self.partial.len() > MAX_LINE_BYTES {
            self.partial = Vec::new();
            events.push(Event::Notice(format!(
                "a line of over {} MiB was skipped",
                MAX_LINE_BYTES >> 20
            )));
        }
        self.cursor.position =
            self.output.position() - self.link.first_sequence - self.partial.len() as u64;
        self.link.reporter.active();
        if events.is_empty() { Some(()) } else { self.commit(events).await }
    }

    fn take_line(&mut self, events: &mut Vec<Event>) {
        if let Some(limits) = self.cursor.reader.line(&std::mem::take(&mut self.partial), events) {
            events.extend(lumbridge_usage::claude::rate_limit_events(&limits));
        }
    }

    /// An agent that did not say how its turn ended is judged by its exit status, unless a signal
    /// ended it: that leaves the outcome unknown.
    async fn conclude(&mut self) -> Option<Problem> {
        let mut events = Vec::new();
        self.take_line(&mut events);
        self.cursor.position = self.output.position() - self.link.first_sequence;
        let code = self.session.snapshot().exit_code.filter(|code| *code < SIGNALLED);
        let exit = code.map(|code| {
            with_last_words(
                Problem::refused(format!("the agent exited with status {code}")),
                &self.session,
            )
        });
        let ending = match (&exit, code) {
            _ if self.cursor.is_cancelled => Some((Outcome::Cancelled, "it was ended")),
            (Some(exit), Some(0)) => Some((Outcome::Completed, &*exit.message)),
            (exit, _) => exit.as_ref().map(|exit| (Outcome::Failed, &*exit.message)),
        };
        if let Some((outcome, detail)) = ending {
            events.extend(self.cursor.reader.end(outcome, Evidence::new(Source::Process, detail)));
        }
        self.commit(events).await?;
        exit.filter(|_| !self.cursor.was_prompted)
    }

    /// Gives nothing once the generation is over.
    async fn commit(&self, mut events: Vec<Event>) -> Option<()> {
        let (state, detail) = match (self.cursor.was_prompted, &self.cursor.reader.attempt) {
            (false, _) => (AgentState::Idle, "it waits for its one prompt"),
            (true, Some(_)) => (AgentState::Working, "it is running its prompt"),
            (true, None) => (AgentState::Done, "it has run its one prompt"),
        };
        let (evidence, reporter) = (Evidence::new(Source::Process, detail), &self.link.reporter);
        let is_ready = !self.cursor.was_prompted && self.session.record.borrow().is_running();
        let signal = Signal { evidence: evidence.clone(), state: Some(state) };
        reporter.explain(vec![signal], (!is_ready).then(|| detail.to_owned()));
        events.extend([Event::State(state, evidence), Event::Ready(is_ready)]);
        reporter.report(events, Some(self.cursor.encode())).await.then_some(())
    }
}
