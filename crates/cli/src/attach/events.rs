//! Everything that can happen to an attached terminal, apart from the session's own changes.

use std::io;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use super::keyboard::Keyboard;
use super::tty::Tty;

/// The rest of a sequence comes within this time, even over a slow link.
const SEQUENCE_PATIENCE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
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
    signals: mpsc::Receiver<Event>,
}

impl Events {
    /// Call it before the terminal goes raw, so that no signal can leave it that way.
    pub fn listen() -> io::Result<Self> {
        // Each signal has its own task, so that a key does not pay for looking at them all.
        let (sender, signals) = mpsc::channel(1);
        let quit = |kind: SignalKind| (kind, Event::Quit(128 + kind.as_raw_value() as u8));
        let quits = [
            SignalKind::hangup(),
            SignalKind::interrupt(),
            SignalKind::quit(),
            SignalKind::terminate(),
        ];
        for (kind, event) in
            quits.map(quit).into_iter().chain([(SignalKind::window_change(), Event::Resized)])
        {
            let (mut received, sender) = (signal(kind)?, sender.clone());
            tokio::spawn(async move {
                while received.recv().await.is_some() && sender.send(event).await.is_ok() {}
            });
        }
        Ok(Self { keyboard: Keyboard::default(), buffer: vec![0; 16 * 1024], signals })
    }

    /// Safe to cancel.
    pub async fn next(&mut self, tty: &Tty) -> Event {
        tokio::select! {
            read = tty.read(&mut self.buffer) => match read {
                Ok(length) => self.keyboard.push(&self.buffer[..length]),
                Err(_) => return Event::Quit(1),
            },
            () = async { tokio::time::sleep(SEQUENCE_PATIENCE).await }, if self.keyboard.is_waiting() => self.keyboard.give_up(),
            Some(event) = self.signals.recv() => return event,
        }
        Event::Typed
    }
}
