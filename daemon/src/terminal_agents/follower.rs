//! The task that follows one terminal agent: evidence to its tracker, and the tracker's decisions
//! to the keeper and the conversation.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lumbridge_conversation::{Continuity, Event};
use lumbridge_core::{Problem, text};
use lumbridge_harness::{Frame, Keystrokes, Manifest, Tracker};
use lumbridge_keeper::protocol::Input;
use lumbridge_screen::keys::{self, Chord};
use lumbridge_screen::{Modes, Screen, paste};
use lumbridge_terminal::Sign;
use tokio::time::sleep_until;

use super::reader::Reader;
use super::suspension::Standing;
use super::{Cursor, MANIFEST_FILE, TerminalAgents};
use crate::conversations::Link;
use crate::rpc::blocking;
use crate::sessions::Session;

/// An agent that draws without pause is looked at this often.
const ROUND: Duration = Duration::from_millis(15);
/// The place is committed at least this often, so that recovery has little to read again.
const COMMIT_BYTES: u64 = 4 * 1024 * 1024;
const LAST_LINES: usize = 3;

struct Follower {
    link: Link,
    session: Arc<Session>,
    manifest: Arc<Manifest>,
    tracker: Tracker,
    /// Away while it reads on another thread.
    reader: Option<Reader>,
    modes: Modes,
    /// Evidence has been taken that only a commit accounts for.
    unsaved: bool,
    committed_at: u64,
    standing: Standing,
}

/// Returns why the agent went, if there is more to say than its exit status.
pub async fn follow(agents: &TerminalAgents, link: Link) -> Result<Option<Problem>, Problem> {
    let Some(session) = agents.sessions.get(link.session.as_str()) else { return Ok(None) };
    let manifest = manifest(agents, &link).await?;
    let Cursor { memory, place } = serde_json::from_slice(&link.cursor).unwrap_or_default();
    let before = agents.before_agent().get(link.session.as_str()).copied().filter(|_| link.by_hand);
    let first = before.unwrap_or(link.first_sequence);
    let (reports, doorbell) = (agents.home.hook_reports(&link.session), agents.doorbell.clone());
    let reader = Reader::new(place, first, session.folder.clone(), reports.clone());
    let bell = blocking(move || {
        let _ = lumbridge_home::private_folder(&reports);
        doorbell.listen(&reports)
    })
    .await?;
    let (mut screens, mut typing) = (session.screens.subscribe(), session.typing.subscribe());
    let (mut sequence, mut record) = (session.sequence.subscribe(), session.record.subscribe());
    let mut follower = Follower {
        tracker: Tracker::new(manifest.clone(), memory, Instant::now()),
        reader: Some(reader),
        modes: Modes::default(),
        unsaved: link.cursor.is_empty(),
        committed_at: first,
        standing: Standing::default(),
        session: session.clone(),
        manifest,
        link,
    };
    follower.take_unfinished_orders().await;
    let mut screen = session.screen().await.ok();
    loop {
        let began = Instant::now();
        // In this order: once a session has ended, its sequence is final.
        let gone = !follower.is_there();
        let end = *sequence.borrow_and_update();
        if follower.gather(end).await? {
            continue;
        }
        if gone && follower.standing.wait_out(&follower.link, &session, &follower.manifest).await {
            // What was typed meanwhile went to the shell.
            typing.mark_unchanged();
            screen = session.screen().await.ok();
            continue;
        }
        if gone {
            return Ok(follower.finish().await);
        }
        if let Some(screen) = screen.take() {
            follower.look_at(&screen);
        }
        let Some(wake_at) = follower.step().await.filter(|_| !agents.sessions.is_stopping()) else {
            return Ok(None);
        };
        tokio::select! {
            _ = sequence.changed() => follower.link.reporter.active(),
            Ok(()) = screens.changed() => screens.mark_changed(),
            Ok(()) = typing.changed() => typing.mark_changed(),
            _ = record.changed() => {}
            () = bell.rung.notified() => {}
            Some(order) = follower.link.orders.recv() => follower.tracker.on_order(order, 0, Instant::now()),
            () = sleep_until(wake_at.unwrap_or(began).into()), if wake_at.is_some() => {}
        }
        sleep_until((began + ROUND).into()).await;
        if screens.has_changed().unwrap_or(false) {
            screen = screens.borrow_and_update().clone();
        }
        if typing.has_changed().unwrap_or(false) {
            follower.unsaved |=
                follower.tracker.on_typing(&typing.borrow_and_update(), Instant::now());
        }
    }
}

async fn manifest(agents: &TerminalAgents, link: &Link) -> Result<Arc<Manifest>, Problem> {
    let (file, name) =
        (agents.folder(&link.session).join(MANIFEST_FILE), link.agent.harness.clone());
    let kept = blocking(move || {
        lumbridge_harness::parse(&name, "", &lumbridge_home::shortage::read_to_string(file).ok()?)
            .ok()
    });
    Ok(match kept.await? {
        Some(manifest) => Arc::new(manifest),
        // With no rules it is still followed, by its status and hooks.
        None => (agents.harnesses.get(&link.agent.harness).await)
            .unwrap_or_else(|_| Arc::new(Manifest::bare(&link.agent.harness))),
    })
}

impl Follower {
    async fn take_unfinished_orders(&mut self) {
        for order in std::mem::take(&mut self.link.unfinished) {
            let sent = self.session.frames_handed(self.link.reporter.writer(order.number)).await;
            // With no keeper, all that was to be typed may have been.
            let sent = sent.map_or(usize::MAX, |sent| sent as usize);
            self.tracker.on_order(order, sent, Instant::now());
        }
    }

    /// What is typed after an agent has left its shell would be run as a command.
    fn is_there(&self) -> bool {
        let running = self.session.record.borrow().is_running();
        running
            && (!self.link.by_hand
                || self.manifest.recognises(&self.session.foreground_arguments()))
    }

    /// Returns whether there is more to read.
    async fn gather(&mut self, end: u64) -> Result<bool, Problem> {
        let Some(mut reader) = self.reader.take() else { return Ok(false) };
        let (mut gathered, reader) = blocking(move || (reader.gather(end), reader)).await?;
        self.reader = Some(reader);
        let mask = self.session.mask_once_known().await;
        // A hook masks its own report, but the agent's log is as the agent wrote it.
        gathered.log.retain(|_| mask.is_some());
        let mask = mask.unwrap_or_default();
        gathered.hooks.iter_mut().chain(&mut gathered.log).for_each(|value| mask.json(value));
        let cwd = &self.link.agent.cwd;
        gathered.hooks.iter().for_each(|payload| self.tracker.on_hook(payload, cwd));
        gathered.log.iter().for_each(|line| self.tracker.on_log(line, cwd));
        let mut signs: Vec<_> = gathered.signs.into_iter().map(Some).collect();
        gathered.before_gap.into_iter().for_each(|index| signs.insert(index, None));
        for sign in signs {
            match sign {
                Some(Sign::Status(body)) => self.tracker.on_status(&body),
                Some(Sign::Title(title)) => self.tracker.on_title(&title),
                None => self.tracker.on_gap(),
            }
        }
        self.unsaved |= !gathered.hooks.is_empty() || end > self.committed_at + COMMIT_BYTES;
        Ok(gathered.behind)
    }

    fn look_at(&mut self, screen: &Screen) {
        self.modes = screen.modes;
        // Until a resumed agent writes, the screen is the last run's.
        if self.link.by_hand || screen.sequence > self.link.first_sequence {
            self.tracker.on_screen(screen, Instant::now());
        }
    }

    /// Returns when to step again, or nothing if the conversation is over.
    async fn step(&mut self) -> Option<Option<Instant>> {
        let mut step = self.tracker.step(Instant::now());
        if let Some(frame) = step.frame
            && !self.write(frame).await
        {
            // The agent or the runtime is going. A later runtime must not think it was typed.
            if self.session.record.borrow().is_running() && self.is_there() {
                return None;
            }
            step.events.retain(|event| !matches!(event, Event::Handed(_)));
        }
        self.link
            .reporter
            .explain(self.tracker.signals(), self.tracker.obstacle().map(str::to_owned));
        self.commit(step.events).await.then_some(step.wake_at)
    }

    async fn write(&self, Frame { order, number, input }: Frame) -> bool {
        let data = match input {
            Keystrokes::Paste(text) => paste::encode(&text, self.modes),
            Keystrokes::Key(name) => name
                .parse()
                .map(|chord: Chord| keys::encode(chord.into(), self.modes))
                .unwrap_or_default(),
        };
        let input = Input { writer: self.link.reporter.writer(order), number, data: data.into() };
        self.is_there() && self.session.hand_over(input).await
    }

    async fn commit(&mut self, events: Vec<Event>) -> bool {
        self.standing.note(&events);
        let Some(reader) = self.reader.take_if(|_| self.unsaved || !events.is_empty()) else {
            return true;
        };
        let cursor = Cursor { memory: self.tracker.memory().clone(), place: reader.place.clone() };
        (self.unsaved, self.committed_at) = (false, cursor.place.sequence.unwrap_or_default());
        if !self.link.reporter.report(events, Some(cursor.encode())).await {
            return false;
        }
        self.reader = if reader.place.taken.is_empty() {
            Some(reader)
        } else {
            blocking(move || (reader.delete_taken(), reader).1).await.ok()
        };
        self.reader.is_some()
    }

    async fn finish(mut self) -> Option<Problem> {
        let mut events = self.tracker.finish();
        let (label, memory) = (&self.manifest.label, self.tracker.memory());
        let (exit_code, signal) = {
            let record = self.session.record.borrow();
            (record.exit_code, record.signal)
        };
        let mut trouble = None;
        let never_began = memory.resuming || !memory.started;
        if never_began && signal.is_none() && exit_code.is_some() {
            let shown =
                self.session.screen().await.map(|screen| screen.joined_text()).unwrap_or_default();
            let refusal = self.tracker.terminal().resume_failure.as_ref();
            if let Some(id) = self
                .link
                .resume
                .as_ref()
                .filter(|_| refusal.is_some_and(|said| said.is_match(&shown)))
            {
                events.extend([
                    Event::Continuity(Continuity::Unavailable),
                    Event::ProviderSession(String::new()),
                ]);
                trouble = Some(
                    Problem::refused(format!("{label} does not know the conversation {id}")).hint(
                        format!(
                            "`lumbridge agent resume {}` starts it afresh",
                            self.link.conversation
                        ),
                    ),
                );
            } else if exit_code != Some(0) {
                let mut lines: Vec<_> =
                    shown.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
                let said = text::one_line(
                    &lines.split_off(lines.len().saturating_sub(LAST_LINES)).join(" "),
                );
                trouble =
                    Some(Problem::refused(format!("{label} exited as it started: {said}")).hint(
                        format!(
                            "`lumbridge history {}` shows all that it printed",
                            self.session.id
                        ),
                    ));
            }
        }
        self.commit(events).await;
        trouble
    }
}
