//! The keeper's one loop, over the PTY or pipes, the runtime and the child's end.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::{Duration, Instant};

use bytes::Bytes;
use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::process::{WaitOptions, getpid};

use crate::backlog::Backlog;
use crate::child::Child;
use crate::ending::{self, Ending};
use crate::error_tail::ErrorTail;
use crate::input::InputQueue;
use crate::link::Link;
use crate::pacing::Pacing;
use crate::protocol::{
    Errors, Exited, InputProgress, Launch, OutputClosed, Revival, Status, exited, from_keeper,
    to_keeper,
};
use crate::{revival, tree};

const READ_BYTES: usize = 16 * 1024;

/// More than a PTY or a pipe holds. It bounds the last read when a background process is still writing.
const FINAL_READ_BYTES: usize = 256 * 1024;

/// A keystroke's acknowledgement waits this long for its echo, so that both cost one wake-up.
const PROGRESS_DELAY: Duration = Duration::from_millis(2);

pub struct Keeper {
    listener: UnixListener,
    link: Option<Link>,
    child: Child,
    child_signals: UnixStream,
    record: Bytes,
    backlog: Backlog,
    pacing: Pacing,
    input: InputQueue,
    revival: Revival,
    exit: Option<Exited>,
    /// The child has ended and its last output has been read.
    finished: bool,
    hung_up: bool,
    released: bool,
    ending: Option<Ending>,
    check_tree_at: Option<Instant>,
    revive_at: Option<Instant>,
    report_progress_at: Option<Instant>,
}

impl Keeper {
    pub fn new(
        listener: UnixListener,
        launch: Launch,
        child: Child,
        child_signals: UnixStream,
    ) -> Self {
        Self {
            listener,
            link: None,
            child,
            child_signals,
            backlog: Backlog::new(launch.start.unwrap_or_default()),
            record: Bytes::copy_from_slice(&launch.record),
            pacing: Pacing::new(Instant::now()),
            input: InputQueue::new(launch.pipes),
            revival: Revival::default(),
            exit: None,
            finished: false,
            hung_up: false,
            released: false,
            ending: None,
            check_tree_at: None,
            revive_at: None,
            report_progress_at: None,
        }
    }

    /// Returns once the runtime has stored the exit.
    pub fn run(mut self, first: Link) {
        self.link = Some(first);
        self.on_link(Self::handle_messages);
        while !self.released {
            let [connection, message, output, _, errors, signal] = self.wait();
            if message {
                self.on_link(|keeper, link| {
                    link.fill().and_then(|()| keeper.handle_messages(link))
                });
            }
            if connection
                && let Ok(link) = self.listener.accept().and_then(|(stream, _)| Link::new(stream))
            {
                self.link = Some(link);
            }
            self.write_input();
            if output {
                self.read_output();
            }
            if errors {
                self.child.read_errors();
            }
            if signal {
                self.reap();
            }
            self.run_timers(Instant::now());
            self.on_link(Self::send);
        }
    }

    /// Sleeps until there is something to do, with no time limit unless a timer is set.
    fn wait(&mut self) -> [bool; 6] {
        let now = Instant::now();
        let reading = !self.finished && !self.hung_up && self.backlog.room() > 0;
        // A child that has closed its standard output may still read.
        let open = !self.finished && (!self.hung_up || self.child.is_on_pipes());
        let errors = self.child.errors().and_then(ErrorTail::pipe).filter(|_| !self.finished);
        let mut link = PollFlags::IN;
        link.set(PollFlags::OUT, self.link.as_ref().is_some_and(Link::has_queued));
        let sources = [
            Some((self.listener.as_fd(), PollFlags::IN)),
            self.link.as_ref().map(|open| (open.stream.as_fd(), link)),
            reading.then_some((self.child.output.as_fd(), PollFlags::IN)),
            (open && self.input.queued() > 0).then_some((self.child.input(), PollFlags::OUT)),
            errors.map(|pipe| (pipe, PollFlags::IN)),
            Some((self.child_signals.as_fd(), PollFlags::IN)),
        ];
        let mut polled: Vec<PollFd<'_>> = sources
            .iter()
            .flatten()
            .map(|&(fd, flags)| PollFd::from_borrowed_fd(fd, flags))
            .collect();
        let held = self.pacing.hold_until(self.backlog.unsent_bytes(), now);
        // Output whose hold ended just now must not wait for the next event.
        let sendable = self.link.as_ref().is_some_and(|link| link.adopted && !link.has_queued());
        let send_at = (sendable && self.backlog.unsent_bytes() > 0).then(|| held.unwrap_or(now));
        let timers = [send_at, self.check_tree_at, self.revive_at, self.report_progress_at];
        let timeout =
            timers.into_iter().flatten().min().map(|at| at.saturating_duration_since(now));
        // An interrupted wait has no events, and the loop comes straight back.
        let _ = rustix::event::poll(
            &mut polled,
            timeout.and_then(|time| Timespec::try_from(time).ok()).as_ref(),
        );
        let mut ready = polled.iter().map(|fd| !(fd.revents() - PollFlags::OUT).is_empty());
        sources.map(|source| source.is_some() && ready.next().unwrap_or(false))
    }

    /// Works on the link if there is one, and drops it if that fails.
    fn on_link(&mut self, work: impl FnOnce(&mut Self, &mut Link) -> io::Result<()>) {
        let Some(mut link) = self.link.take() else {
            self.report_progress_at = None;
            return;
        };
        match work(self, &mut link) {
            Ok(()) => self.link = Some(link),
            Err(_) => self.revive_at = Some(Instant::now() + revival::FIRST_PAUSE),
        }
    }

    fn handle_messages(&mut self, link: &mut Link) -> io::Result<()> {
        use to_keeper::Message;
        while let Some(message) = link.next()? {
            match message {
                Message::Adopt(adopt) => {
                    (link.adopted, self.revive_at) = (true, None);
                    self.revival = adopt.revival.unwrap_or_default();
                    link.progress_sent.queued = self.input.queued() as u64;
                    link.queue(from_keeper::Message::Status(Status {
                        keeper_pid: std::process::id(),
                        child_pid: self.child.pid.as_raw_pid() as u32,
                        start: Some(self.backlog.rewind(adopt.stored.unwrap_or_default())),
                        writers: self.input.writers(),
                        input_queued: self.input.queued() as u64,
                        input_capacity: self.input.capacity as u64,
                        record: self.record.clone(),
                        end: Some(self.backlog.end_position()),
                        finished: self.finished,
                        size: Some(self.child.size),
                        pipes: self.child.is_on_pipes(),
                    }));
                    link.flush()?;
                }
                Message::Input(input) => {
                    link.inputs_received += 1;
                    if !self.input.accept(&input) {
                        return Err(io::Error::other("the runtime overran the input queue"));
                    }
                }
                Message::Resize(size) if !link.exit_sent => {
                    // What the child has already written was meant for the old size.
                    if self.backlog.room() > 0 {
                        self.read_output();
                    }
                    self.child.resize(size);
                    self.backlog.push_resize(size);
                }
                Message::Stored(stored) => self.backlog.forget(stored.position.unwrap_or_default()),
                Message::Kill(_) => self.begin_ending(Instant::now()),
                Message::Release(_) => self.released = self.finished,
                Message::Record(record) => self.record = Bytes::copy_from_slice(&record),
                Message::Resize(_) | Message::Launch(_) => {}
            }
        }
        Ok(())
    }

    fn begin_ending(&mut self, now: Instant) {
        if self.ending.is_some() {
            return;
        }
        // Until it has been collected, the pid is the child's.
        let child = self.exit.is_none().then(|| self.child.pid.as_raw_pid());
        let (ending, check_at) = match child.and_then(tree::first_to_end) {
            Some(child) => (Ending::starting_with(child, now), now + ending::CHECK_INTERVAL),
            None => (Ending::new(now), now),
        };
        (self.ending, self.check_tree_at) = (Some(ending), Some(check_at));
    }

    fn write_input(&mut self) {
        while self.input.queued() > 0 {
            match rustix::io::write(self.child.input(), self.input.front()) {
                Ok(written @ 1..) if !self.finished => self.input.consume(written),
                Ok(0) | Err(Errno::AGAIN | Errno::INTR) if !self.finished => break,
                // Nothing will ever read it.
                _ => self.input.consume(self.input.queued()),
            }
        }
    }

    /// Reads once, and returns how much. Only `wait` minds the backlog's limit, so that the last
    /// output of a child that has ended is never left behind.
    fn read_output(&mut self) -> usize {
        if self.finished {
            return 0;
        }
        let mut bytes = Vec::with_capacity(READ_BYTES);
        match rustix::io::read(&self.child.output, spare_capacity(&mut bytes)) {
            Ok(1..) => {
                self.backlog.push(&bytes);
                self.pacing.read(bytes.len(), Instant::now());
            }
            Err(Errno::AGAIN | Errno::INTR) => {}
            Ok(0) | Err(_) => self.hung_up = true,
        }
        bytes.len()
    }

    /// Collects the child, and any orphan that came to this process.
    fn reap(&mut self) {
        let _ = self.child_signals.read(&mut [0; 64]);
        while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
            if pid == self.child.pid && self.exit.is_none() {
                let signal = status.terminating_signal().map(exited::Status::Signal);
                self.exit = Some(Exited {
                    status: signal.or(status.exit_status().map(exited::Status::Code)),
                });
            }
        }
        if self.ending.is_some() && tree::is_alone() {
            (self.ending, self.check_tree_at) = (None, None);
        }
    }

    fn run_timers(&mut self, now: Instant) {
        if self.revive_at.is_some_and(|at| now >= at) {
            self.revive_at = revival::attempt(&self.revival).map(|pause| now + pause);
        }
        if let Some(ending) = &mut self.ending
            && self.check_tree_at.is_some_and(|at| now >= at)
        {
            let done = ending.step(&tree::descendants(getpid().as_raw_pid()), now);
            self.check_tree_at = (!done).then_some(now + ending::CHECK_INTERVAL);
            self.ending.take_if(|_| done);
            self.reap();
        }
        if self.exit.is_some() && self.ending.is_none() && !self.finished {
            let mut total = 0;
            while total < FINAL_READ_BYTES
                && let read @ 1.. = self.read_output()
            {
                total += read;
            }
            self.child.read_errors();
            self.finished = true;
        }
    }

    fn has_closed_output(&self) -> bool {
        self.child.is_on_pipes()
            && self.hung_up
            && !self.finished
            && self.backlog.unsent_bytes() == 0
    }

    fn send(&mut self, link: &mut Link) -> io::Result<()> {
        let now = Instant::now();
        let waiting = self.report_progress_at.take();
        link.flush()?;
        while link.adopted && !link.has_queued() {
            let held = !self.finished
                && self.pacing.hold_until(self.backlog.unsent_bytes(), now).is_some();
            if let Some(message) = if held { None } else { self.backlog.next() } {
                link.queue(message);
            } else if self.finished && !std::mem::replace(&mut link.exit_sent, true) {
                if let Some(tail) = self.child.errors().map(ErrorTail::bytes) {
                    link.queue(from_keeper::Message::Errors(Errors { tail }));
                }
                link.queue(from_keeper::Message::Exited(self.exit.unwrap_or_default()));
            } else if self.has_closed_output() && !std::mem::replace(&mut link.close_sent, true) {
                link.queue(from_keeper::Message::OutputClosed(OutputClosed {}));
            }
            let progress = InputProgress {
                received: link.inputs_received,
                queued: self.input.queued() as u64,
            };
            if progress != link.progress_sent {
                if link.has_queued() || waiting.is_some_and(|at| now >= at) {
                    link.progress_sent = progress;
                    link.queue(from_keeper::Message::InputProgress(progress));
                } else {
                    self.report_progress_at = waiting.or(Some(now + PROGRESS_DELAY));
                }
            }
            if !link.has_queued() {
                break;
            }
            link.flush()?;
        }
        Ok(())
    }
}
