//! Attach: one viewer's frames and input. Each direction has its own task, so that a viewer that
//! reads slowly can still type.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::Stream;
use lumbridge_api::v1::attach_request::Request;
use lumbridge_api::{frames, v1};
use lumbridge_core::Problem;
use lumbridge_core::access::{Capability, Principal, Reach};
use lumbridge_core::seats::{Claim, ViewerId};
use lumbridge_keeper::protocol::{Input, REPLY_WRITER};
use lumbridge_screen::{Rgb, Screen, Size};
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use tonic::Streaming;

use super::driver::{Command, Delivery};
use super::session::Session;
use super::thrift::Thrift;
use super::{Sessions, typing};

/// With more undelivered, the viewer's stream is not read until the program reads.
const WAITING_BYTES: usize = 1024 * 1024;
const WAITING_FRAMES: usize = 1024;

/// An acknowledgement waits this long for a frame to ride on.
const ACKNOWLEDGE_DELAY: Duration = Duration::from_millis(25);

/// What the input side tells the output side.
#[derive(Clone, Default)]
struct Progress {
    acknowledged: u64,
    hidden: bool,
    failure: Option<Problem>,
}

impl Sessions {
    /// `is_far` says that the viewer is at the other end of a link.
    pub(super) async fn attach(
        &self,
        caller: Principal,
        is_far: bool,
        mut requests: Streaming<v1::AttachRequest>,
    ) -> Result<impl Stream<Item = Result<v1::AttachResponse, Problem>> + use<>, Problem> {
        static NEXT_VIEWER: AtomicU64 = AtomicU64::new(0);
        let Ok(Some(v1::AttachRequest { request: Some(Request::Open(open)) })) =
            requests.message().await
        else {
            return Err(Problem::invalid("the first message of an attachment must open it"));
        };
        let session = self.find(&caller, &open.session)?;
        let number = NEXT_VIEWER.fetch_add(1, Ordering::Relaxed);
        let viewer = ViewerId { number, writer: open.writer };
        let (progress, progressed) = watch::channel(Progress::default());
        let mut keyboard = Keyboard {
            sessions: self.clone(),
            session: session.clone(),
            caller,
            viewer,
            writer: open.writer,
            size: open.size.map(Size::try_from).transpose()?,
            sized_run: open.size_applied.then(|| session.record.borrow().run),
            waiting: VecDeque::new(),
            waiting_bytes: 0,
            progress,
        };
        keyboard.claim(open.claim())?;
        // So that the first frame is already the viewer's size. A frozen keeper is not waited for.
        if let Some(resized) = keyboard.apply_size().await {
            let _ = tokio::time::timeout(Duration::from_millis(250), resized).await;
        }
        let left = CancellationToken::new();
        tokio::spawn(left.clone().run_until_cancelled_owned(keyboard.run(requests)));
        Ok(responses(session, viewer, is_far, progressed, left))
    }
}

struct Keyboard {
    sessions: Sessions,
    session: Arc<Session>,
    caller: Principal,
    viewer: ViewerId,
    writer: u64,
    size: Option<Size>,
    /// The run that has been given `size` during the present hold.
    sized_run: Option<u32>,
    /// Each frame's number and length, and word of its delivery.
    waiting: VecDeque<(u64, usize, oneshot::Receiver<()>)>,
    waiting_bytes: usize,
    progress: watch::Sender<Progress>,
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        self.session.seats.send_modify(|seats| seats.claim(self.viewer, Claim::None));
    }
}

impl Keyboard {
    fn holds_input(&self) -> bool {
        self.session.seats.borrow().holder() == Some(self.viewer)
    }

    async fn run(mut self, mut requests: Streaming<v1::AttachRequest>) {
        let (mut seats, mut record) =
            (self.session.seats.subscribe(), self.session.record.subscribe());
        let mut open = true;
        while open || !self.waiting.is_empty() {
            self.apply_size().await;
            let has_room =
                self.waiting_bytes < WAITING_BYTES && self.waiting.len() < WAITING_FRAMES;
            let is_waiting = !self.waiting.is_empty();
            let delivered = async { (&mut self.waiting.front_mut()?.2).await.ok() };
            tokio::select! {
                request = requests.message(), if open && has_room => match request {
                    Ok(Some(request)) => if let Err(problem) = self.handle(request.request).await {
                        return self.progress.send_modify(|progress| progress.failure = Some(problem));
                    },
                    _ => open = false,
                },
                delivered = delivered, if is_waiting => {
                    let Some((number, bytes, _)) = self.waiting.pop_front() else { continue };
                    self.waiting_bytes -= bytes;
                    if delivered.is_some() {
                        self.progress.send_modify(|progress| progress.acknowledged = number);
                    }
                }
                _ = seats.changed() => {}
                _ = record.changed() => {}
            }
        }
    }

    async fn handle(&mut self, request: Option<Request>) -> Result<(), Problem> {
        match request {
            Some(Request::Input(input)) if self.holds_input() => {
                typing::check_length(input.data.len())?;
                let (done, delivered) = oneshot::channel();
                self.waiting_bytes += input.data.len();
                self.waiting.push_back((input.number, input.data.len(), delivered));
                self.session.note_typing(&input.data);
                let input = Input { writer: self.writer, number: input.number, data: input.data };
                self.session.tell(Command::Input(Delivery { input, done })).await;
            }
            Some(Request::Resize(size)) => {
                (self.size, self.sized_run) = (Some(size.try_into()?), None)
            }
            Some(Request::Claim(claim)) => self.claim(claim.try_into().unwrap_or_default())?,
            Some(Request::Colors(colors)) if self.caller.capability >= Capability::Configure => {
                let colors = (Rgb::from_bits(colors.foreground), Rgb::from_bits(colors.background));
                self.sessions.colors.send_replace(Some(colors));
            }
            Some(Request::Hidden(hidden)) => {
                self.progress.send_modify(|progress| progress.hidden = hidden)
            }
            Some(Request::Open(_)) => {
                return Err(Problem::invalid("the attachment is already open"));
            }
            Some(Request::Input(_) | Request::Colors(_)) | None => {}
        }
        Ok(())
    }

    fn claim(&mut self, claim: v1::InputClaim) -> Result<(), Problem> {
        let claim = match claim {
            _ if self.session.require_terminal().is_err() => Claim::None,
            v1::InputClaim::None => Claim::None,
            v1::InputClaim::Request => Claim::Request,
            v1::InputClaim::Take => Claim::Take,
        };
        if claim != Claim::None {
            self.caller.authorize(Capability::Execute, Reach::Sessions)?;
            if self.writer == REPLY_WRITER {
                return Err(Problem::invalid(
                    "a viewer that types needs a writer number other than 0",
                ));
            }
        }
        self.session.seats.send_modify(|seats| seats.claim(self.viewer, claim));
        Ok(())
    }

    /// Gives the session this viewer's size when the hold, the size or the run is new.
    async fn apply_size(&mut self) -> Option<oneshot::Receiver<()>> {
        let run = self.holds_input().then(|| self.session.record.borrow().run);
        let changed = std::mem::replace(&mut self.sized_run, run) != run;
        let size = self.size.filter(|_| changed && run.is_some())?;
        let (done, resized) = oneshot::channel();
        self.session.tell(Command::Resize(size, done)).await;
        Some(resized)
    }
}

/// Only ever has the latest screen to send, so a slow viewer skips frames.
fn responses(
    session: Arc<Session>,
    viewer: ViewerId,
    is_far: bool,
    mut progress: watch::Receiver<Progress>,
    left: CancellationToken,
) -> impl Stream<Item = Result<v1::AttachResponse, Problem>> {
    let leave = left.drop_guard();
    async_stream::try_stream! {
        let _leave = leave;
        let (mut seats, mut record) = (session.seats.subscribe(), session.record.subscribe());
        let mut clipboard = session.clipboard.subscribe();
        let mut screens: Option<watch::Receiver<Option<Arc<Screen>>>> = None;
        let (mut shown, mut next, mut copied): (Option<Arc<Screen>>, Option<Arc<Screen>>, _) = (None, None, None);
        let (mut told, mut acknowledged, mut acknowledge_at) = (None::<v1::AttachStatus>, 0, None::<Instant>);
        let (mut status_due, mut typing, mut thrift) = (true, true, Thrift::default());
        loop {
            let now = progress.borrow_and_update().clone();
            now.failure.map_or(Ok(()), Err)?;
            if now.hidden {
                screens = None;
            } else if screens.is_none() {
                screens = Some(session.screens.subscribe());
                next = Some(session.screen().await?);
            }
            let holds_input = seats.borrow_and_update().holder() == Some(viewer);
            let mut response = v1::AttachResponse { input_acknowledged: now.acknowledged, ..Default::default() };
            if std::mem::take(&mut status_due) {
                let current = record.borrow_and_update().clone();
                (!current.removing).then_some(()).ok_or_else(|| session.removed())?;
                // A session's last screen must not arrive after the news of its end.
                if let Some(screens) = screens.as_mut().filter(|screens| screens.has_changed().unwrap_or(false)) {
                    next = screens.borrow_and_update().clone().or(next);
                }
                let status = Some(v1::AttachStatus { session: Some((&current).into()), holds_input });
                response.status = status.clone().filter(|_| status != told);
                told = status;
            }
            if now.acknowledged != acknowledged {
                thrift.expect_echo();
            }
            let has_ended = told.as_ref().and_then(|told| told.session.as_ref()).is_some_and(|told| !told.is_running());
            let rest = thrift.rest(Instant::now()).filter(|_| is_far && !has_ended && next.is_some());
            if let Some(screen) = next.take_if(|_| rest.is_none()).filter(|screen| shown.as_ref() != Some(screen)) {
                thrift.sent(screen.sequence, Instant::now());
                response.frame = Some(frames::between(shown.as_deref(), &screen));
                shown = Some(screen);
            }
            response.clipboard = copied.take().filter(|_| holds_input);
            if now.acknowledged != acknowledged {
                acknowledge_at.get_or_insert_with(|| Instant::now() + ACKNOWLEDGE_DELAY);
            }
            let overdue = acknowledge_at.is_some_and(|at| at <= Instant::now());
            if response.status.is_some() || response.frame.is_some() || response.clipboard.is_some() || overdue {
                (acknowledged, acknowledge_at) = (now.acknowledged, None);
                yield response;
            }
            tokio::select! {
                screen = next_screen(&mut screens) => next = screen.or(next),
                () = sleep_until(rest.unwrap_or_else(Instant::now)), if rest.is_some() => {}
                changed = progress.changed(), if typing => typing = changed.is_ok(),
                _ = seats.changed() => status_due = true,
                _ = record.changed() => status_due = true,
                _ = clipboard.changed() => copied = Some(clipboard.borrow().to_string()),
                () = sleep_until(acknowledge_at.unwrap_or_else(Instant::now)), if acknowledge_at.is_some() => {}
            }
        }
    }
}

pub async fn next_screen(
    screens: &mut Option<watch::Receiver<Option<Arc<Screen>>>>,
) -> Option<Arc<Screen>> {
    let Some(screens) = screens else { return std::future::pending().await };
    screens.changed().await.ok()?;
    screens.borrow_and_update().clone()
}
