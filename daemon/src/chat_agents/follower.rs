//! Runs one agent's client: output from the journal and orders go in, and writes and events come out.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use lumbridge_acp::{Client, Effects, Write};
use lumbridge_conversation::{Event, Order, Signal};
use lumbridge_core::Problem;
use lumbridge_journal::{OutputReader, Piece};
use lumbridge_keeper::protocol::{Input, REPLY_WRITER};
use tokio::task::block_in_place;
use tokio::time::{Instant, sleep, sleep_until};

use super::ending;
use crate::conversations::Link;
use crate::sessions::{Session, Sessions};
use crate::settings::Settings;

/// Streamed text is gathered for this long, since each commit costs a sync.
const GATHERING: Duration = Duration::from_millis(30);

/// After a failed read of the journal, which usually means that descriptors have run out.
const READ_PAUSE: Duration = Duration::from_secs(1);

/// A commit that takes longer is waiting out a full disk, and must not keep a turn from being stopped.
const STALLED: Duration = Duration::from_millis(500);

/// A program closes its output a moment before it exits.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);

pub struct Follower {
    sessions: Sessions,
    session: Arc<Session>,
    link: Link,
    client: Client,
    reader: OutputReader,
    read_at: Instant,
}

impl Follower {
    pub fn new(sessions: Sessions, session: Arc<Session>, link: Link, client: Client) -> Self {
        let from = link.first_sequence + client.position();
        let reader = OutputReader::new(session.folder.clone(), from);
        Self { sessions, session, link, client, reader, read_at: Instant::now() }
    }

    /// Returns once the agent has gone and all that it wrote has been read, with why it went.
    pub async fn run(mut self, settings: Settings) -> Option<Problem> {
        let effects = self.client.attach();
        self.commit(effects).await?;
        for order in std::mem::take(&mut self.link.unfinished) {
            self.carry_out(&order).await?;
        }
        let (mut owed, mut silence) = (None, None);
        let mut sequence = self.session.sequence.subscribe();
        loop {
            if self.client.has_failed() {
                if let Err(problem) = self.sessions.end(&self.session).await {
                    tracing::warn!(session = %self.session.id, "cannot end the agent: {problem}");
                }
                self.session.ended().await;
                return silence.map(|problem| ending::with_last_words(problem, &self.session));
            }
            // In this order: once a session has ended, its sequence is final.
            let is_running = self.session.record.borrow().is_running();
            let end = *sequence.borrow_and_update();
            let is_behind = self.reader.position() < end;
            if !is_running && !is_behind {
                return ending::explain(&self.session, &self.client);
            }
            let from_now = || (Instant::now(), settings.load().config.agents.start_timeout());
            owed = self.client.is_owed_an_answer().then(|| owed.unwrap_or_else(from_now));
            let (since, patience) = owed.unwrap_or((self.read_at, Duration::ZERO));
            tokio::select! {
                biased;
                Some(order) = self.link.orders.recv(), if is_running => self.carry_out(&order).await?,
                () = sleep_until(since + patience), if is_running && owed.is_some() => {
                    let effects = if self.client.is_starting() {
                        self.client.give_up(silence.insert(ending::silent(&self.client, patience)).clone())
                    } else {
                        self.client.stop_waiting()
                    };
                    self.commit(effects).await?;
                }
                () = sleep_until(self.read_at), if is_behind => self.read(end).await?,
                _ = sequence.changed(), if !is_behind => {}
                () = self.session.ended(), if is_running => {}
                () = self.session.output_closed().then(|()| sleep(EXIT_PATIENCE)), if !is_behind => {
                    let effects = self.client.give_up(silence.insert(ending::mute()).clone());
                    self.commit(effects).await?;
                }
            }
        }
    }

    async fn carry_out(&mut self, order: &Order) -> Option<()> {
        let effects = self.take(order);
        self.commit(effects).await
    }

    fn take(&mut self, order: &Order) -> Effects {
        block_in_place(|| {
            self.client.order(order, |file| lumbridge_home::shortage::read(&file.path).ok())
        })
    }

    async fn read(&mut self, end: u64) -> Option<()> {
        let effects = block_in_place(|| match self.reader.next(end) {
            Ok(Some(Piece::Data(bytes))) => self.client.output(&bytes),
            Ok(Some(Piece::Gap(length))) => self.client.gap(length),
            Ok(None) => Effects::default(),
            Err(error) if lumbridge_journal::is_passing(&error) => {
                self.read_at = Instant::now() + READ_PAUSE;
                Effects::default()
            }
            Err(error) => {
                tracing::error!(session = %self.session.id, "cannot read the journal: {error}");
                let lost = end - self.reader.position();
                self.reader = OutputReader::new(self.session.folder.clone(), end);
                self.client.gap(lost)
            }
        });
        if matches!(effects.events.last(), Some(Event::Chunk(..))) && self.reader.position() == end
        {
            self.read_at = Instant::now() + GATHERING;
        }
        self.link.reporter.active();
        self.commit(effects).await
    }

    /// Writes, and only then commits, so that a crash between the two repeats the same writes.
    /// Gives nothing once the generation is over.
    async fn commit(&mut self, Effects { writes, mut events }: Effects) -> Option<()> {
        let mut is_news = !writes.is_empty() || !events.is_empty();
        self.write(writes).await;
        let (state, evidence) = self.client.state();
        let (reporter, signals) =
            (self.link.reporter.clone(), vec![Signal { evidence, state: Some(state) }]);
        reporter.explain(signals, self.client.not_ready().map(Into::into));
        while std::mem::take(&mut is_news) {
            let report =
                reporter.report(std::mem::take(&mut events), Some(self.client.checkpoint()));
            let (mut report, stalled_at) = (std::pin::pin!(report), Instant::now() + STALLED);
            loop {
                let order = async {
                    sleep_until(stalled_at).await;
                    self.link.orders.recv().await
                };
                tokio::select! {
                    is_current = &mut report => break is_current.then_some(())?,
                    Some(order) = order => {
                        let effects = self.take(&order);
                        self.write(effects.writes).await;
                        events.extend(effects.events);
                        is_news = true;
                    }
                }
            }
        }
        Some(())
    }

    async fn write(&self, writes: Vec<Write>) {
        for write in writes {
            let writer = write.order.map_or(REPLY_WRITER, |order| self.link.reporter.writer(order));
            let input = Input { writer, number: write.number, data: write.data.into() };
            if !self.session.hand_over(input).await {
                // Unless the agent has ended, the runtime is stopping, and the next one takes this step.
                self.session.ended().await;
            }
        }
    }
}
