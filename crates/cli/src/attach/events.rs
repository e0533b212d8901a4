//! Everything that can happen to an attached terminal, apart from the session's own changes.

use std::io;
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};

use super::keyboard::Keyboard;
use super::tty::Tty;

/// The rest of a sequence comes within this time, even over a slow link.
const SEQUENCE_PATIENCE: Duration = Duration::from_millis(50);

pub enum Event {
    /// The keyboard may have new inputs.
    Typed,
    Resized,
    /// The terminal has gone, or a signal says to leave. The number is the exit status.
    Quit(u8),
}

pub struct Events {
    pub keyboard: Keyboard,
    buffer: Vec<u8>,
    resized: Signal,
    quits: Vec<(u8, Signal)>,
}

impl Events {
    /// Call it before the terminal goes raw, so that no signal can leave it that way.
    pub fn listen() -> io::Result<Self> {
        let kinds = [
            SignalKind::hangup(),
            SignalKind::interrupt(),
            SignalKind::quit(),
            SignalKind::terminate(),
        ];
        let quits =
            kinds.into_iter().map(|kind| Ok((128 + kind.as_raw_value() as u8, signal(kind)?)));
        Ok(Self {
            keyboard: Keyboard::default(),
            buffer: vec![0; 16 * 1024],
            resized: signal(SignalKind::window_change())?,
            quits: quits.collect::<io::Result<_>>()?,
        })
    }

    /// Safe to cancel.
    pub async fn next(&mut self, tty: &Tty) -> Event {
        let quit = std::future::poll_fn(|task| {
            let mut received = self.quits.iter_mut().filter_map(|(status, signal)| {
                signal.poll_recv(task).is_ready().then_some(*status)
            });
            received.next().map_or(std::task::Poll::Pending, std::task::Poll::Ready)
        });
        tokio::select! {
            read = tty.read(&mut self.buffer) => match read {
                Ok(length) => self.keyboard.push(&self.buffer[..length]),
                Err(_) => return Event::Quit(1),
            },
            () = tokio::time::sleep(SEQUENCE_PATIENCE), if self.keyboard.is_waiting() => self.keyboard.give_up(),
            _ = self.resized.recv() => return Event::Resized,
            status = quit => return Event::Quit(status),
        }
        Event::Typed
    }
}
