//! The attached terminal's loop: pictures out, keys in.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use lumbridge_api::v1::{InputClaim, Session};
use lumbridge_client::attachment::{Attachment, Link, Refused, View};
use lumbridge_core::Problem;
use lumbridge_screen::keys::{Chord, Key, Modifiers};
use lumbridge_screen::{Rgb, Size};
use tokio::sync::watch;
use tokio::time::Instant;

use super::agents::Presence;
use super::events::{Event, Events};
use super::keyboard::Meaning;
use super::overlay;
use super::painter::Picture;
use super::scroller::Scroller;
use super::tty::{self, Tty};
use crate::context::Context;

const NOTICE_TIME: Duration = Duration::from_secs(3);

/// How long leaving a session waits for the last keys to reach it.
const FLUSH_PATIENCE: Duration = Duration::from_secs(3);

/// Why the loop ends.
pub enum Leave {
    Detached,
    Ended,
    Quit(u8),
    Failed(Problem),
}

pub enum Mode {
    Live,
    /// The prefix has been pressed.
    Command,
    Help,
    Picker {
        sessions: Vec<Session>,
        selected: usize,
    },
    Scroll(Box<Scroller>),
}

pub struct Viewer<'a> {
    pub context: &'a Context,
    pub mode: Mode,
    pub attachment: Attachment,
    pub view: View,
    pub claim: InputClaim,
    /// Keys for the session, gathered so that one read goes as one frame.
    pub typed: Vec<u8>,
    pub colors: (Option<Rgb>, Option<Rgb>),
    pub tty: Tty,
    /// The sessions shown before this one, the latest last.
    pub visited: Vec<String>,
    /// Input that had not arrived when its session was left.
    pub abandoned_bytes: usize,
    events: Events,
    presence: Presence,
    views: watch::Receiver<View>,
    notice: Option<(String, Instant)>,
    resized: bool,
    /// Nothing but keys has come since the last paint.
    only_typed: bool,
}

impl<'a> Viewer<'a> {
    /// With a size, the session keeps it until the terminal's own changes.
    pub fn new(
        context: &'a Context,
        session: String,
        claim: InputClaim,
        size: Option<Size>,
    ) -> std::io::Result<Self> {
        let (events, tty) = (Events::listen()?, Tty::take()?);
        let presence = Presence::start(context.client.clone(), &session);
        let attachment =
            Attachment::open(context.client.clone(), session, claim, size.or(Some(tty.size())));
        Ok(Self {
            context,
            mode: Mode::Live,
            views: attachment.views(),
            attachment,
            view: View::default(),
            claim,
            typed: Vec::new(),
            colors: (None, None),
            visited: Vec::new(),
            abandoned_bytes: 0,
            tty,
            events,
            presence,
            notice: None,
            resized: false,
            only_typed: false,
        })
    }

    pub async fn run(&mut self) -> Leave {
        loop {
            if let Err(leave) = self.step().await {
                if matches!(leave, Leave::Detached) {
                    self.flush().await;
                }
                return leave;
            }
        }
    }

    /// Whether the session's screen is all that there is to show.
    fn is_plain(&self) -> bool {
        matches!(self.mode, Mode::Live) && self.notice.is_none() && !self.resized
    }

    async fn step(&mut self) -> Result<(), Leave> {
        let was_plain = std::mem::take(&mut self.only_typed) && self.is_plain();
        // Keys typed ahead of the first frame wait for it.
        while self.view.link != Link::Connecting
            && let Some(input) = self.events.keyboard.inputs.pop_front()
        {
            self.handle(input).await?;
        }
        self.send_typed();
        let is_unchanged = was_plain && self.is_plain();
        if std::mem::take(&mut self.resized) {
            self.tty.resized();
            self.attachment.resize(self.tty.size());
            self.refit_scroller().await?;
        }
        // Someone who is reading the history is not thrown out by the session's end.
        if let (Mode::Live, Some(ended)) =
            (&self.mode, self.view.session.clone().filter(|session| !session.is_running()))
        {
            return self.fall_back(&ended).await;
        }
        // A key leaves once this waits, so it is not held up by painting the same picture.
        if !is_unchanged {
            self.paint()?;
        }
        let expiry = self.notice.as_ref().map(|(_, until)| *until);
        tokio::select! {
            event = self.events.next(&self.tty) => {
                self.only_typed = matches!(event, Event::Typed);
                self.on_event(event)?;
            }
            _ = self.views.changed() => self.on_view()?,
            () = tokio::time::sleep_until(expiry.unwrap_or_else(Instant::now)), if expiry.is_some() => self.notice = None,
        }
        Ok(())
    }

    fn on_event(&mut self, event: Event) -> Result<(), Leave> {
        match event {
            Event::Typed => self.presence.still_here(),
            Event::Resized => self.resized = true,
            Event::Quit(status) => return Err(Leave::Quit(status)),
        }
        Ok(())
    }

    fn on_view(&mut self) -> Result<(), Leave> {
        let view = self.views.borrow_and_update().clone();
        let before = std::mem::replace(&mut self.view, view.clone());
        if let Link::Closed(problem) = view.link {
            return Err(Leave::Failed(problem));
        }
        if view.link == Link::Live && self.claim != InputClaim::None {
            match (before.holds_input, view.holds_input, before.session.is_none()) {
                (true, false, _) | (_, false, true) => self.notify(self.not_holder()),
                (false, true, false) => self.notify("This terminal holds the input now"),
                _ => {}
            }
        }
        if view.abandoned_bytes > before.abandoned_bytes {
            let bytes = view.abandoned_bytes - before.abandoned_bytes;
            self.notify(format!(
                "Another viewer took the input; your last {bytes} bytes may not have arrived"
            ));
        } else if view.link == Link::Live
            && before.link != Link::Live
            && before.session.is_some()
            && self.notice.is_some()
        {
            self.notify("Connected again; what you typed meanwhile was not sent");
        }
        let mut effects = String::new();
        if before.screen.zip(view.screen).is_some_and(|(before, now)| now.bells > before.bells) {
            effects.push('\x07');
        }
        if let Some(text) = view
            .clipboard
            .filter(|text| !before.clipboard.is_some_and(|old| Arc::ptr_eq(&old, text)))
        {
            effects += &format!(
                "\x1b]52;c;{}\x07",
                base64::engine::general_purpose::STANDARD.encode(&*text)
            );
        }
        tty::write(&effects).map_err(|_| Leave::Quit(1))
    }

    fn paint(&mut self) -> Result<(), Leave> {
        let size = self.tty.size();
        let live = || {
            self.view.screen.as_ref().map(|screen| Picture::of(screen, size)).unwrap_or_default()
        };
        let mut picture = match &self.mode {
            Mode::Live | Mode::Command => live(),
            Mode::Help => overlay::help(self.context.config.attach.prefix, size),
            Mode::Picker { sessions, selected } => overlay::picker(sessions, *selected, size),
            Mode::Scroll(scroller) => scroller.picture(),
        };
        if !self.view.holds_input {
            // A watcher keeps its mouse for selecting text.
            picture.modes = Default::default();
        }
        match (&self.notice, &self.view.link) {
            (Some((text, _)), _) => overlay::notice(&mut picture, text, size),
            (None, Link::Away(problem)) => {
                overlay::notice(&mut picture, &format!("Reconnecting: {problem}"), size)
            }
            _ => {}
        }
        self.tty.paint(&picture).map_err(|_| Leave::Quit(1))
    }

    pub fn notify(&mut self, text: impl ToString) {
        self.notice = Some((text.to_string(), Instant::now() + NOTICE_TIME));
    }

    fn not_holder(&self) -> String {
        if self.claim == InputClaim::None {
            return "Not sent: this terminal is attached read-only".to_owned();
        }
        format!(
            "Another viewer holds the input; {} t takes it over",
            self.context.config.attach.prefix
        )
    }

    pub fn send_typed(&mut self) {
        if self.typed.is_empty() {
            return;
        }
        match self.attachment.send(std::mem::take(&mut self.typed)) {
            Ok(()) => self.notice = None,
            Err(Refused::NotHolder) => self.notify(self.not_holder()),
            Err(refused) => self.notify(refused),
        }
    }

    async fn flush(&mut self) {
        self.send_typed();
        let _ = tokio::time::timeout(FLUSH_PATIENCE, self.attachment.flush()).await;
        self.abandoned_bytes += self.attachment.pending_bytes();
    }

    pub async fn switch_to(&mut self, session: &str) {
        self.flush().await;
        self.presence.move_to(session);
        self.visited.retain(|visited| visited != session);
        self.visited.extend(self.view.session.iter().map(|session| session.id.clone()));
        let claim = self.claim.min(InputClaim::Request);
        self.attachment = Attachment::open(
            self.context.client.clone(),
            session.to_owned(),
            claim,
            Some(self.tty.size()),
        );
        (self.views, self.view, self.notice) = (self.attachment.views(), View::default(), None);
    }

    /// Waits for a call while still hearing signals and Ctrl-C. A failure becomes a notice.
    pub async fn wait_for<T>(
        &mut self,
        work: impl Future<Output = Result<T, Problem>>,
    ) -> Result<Option<T>, Leave> {
        let interrupt = Meaning::Key(Chord::new(Key::Character('c'), Modifiers::CTRL));
        let mut work = std::pin::pin!(work);
        let failure = loop {
            let typed_ahead = self.events.keyboard.inputs.len();
            tokio::select! {
                outcome = &mut work => match outcome {
                    Ok(value) => return Ok(Some(value)),
                    Err(problem) => break problem.message,
                },
                event = self.events.next(&self.tty) => self.on_event(event)?,
            }
            if self
                .events
                .keyboard
                .inputs
                .range(typed_ahead..)
                .any(|input| input.meaning == interrupt)
            {
                break "Cancelled".to_owned();
            }
        };
        // These keys were meant for what did not happen.
        self.events.keyboard.inputs.clear();
        self.notify(failure);
        Ok(None)
    }
}
