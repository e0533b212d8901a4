//! A live view of one session that takes input exactly once, across restarts of the runtime.

use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use lumbridge_api::frames;
use lumbridge_api::v1::attach_request::Request;
use lumbridge_api::v1::{self, InputClaim};
use lumbridge_core::{Problem, ProblemKind};
use lumbridge_screen::{Rgb, Screen, Size};
use tokio::sync::{Notify, mpsc, watch};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::Status;

use crate::input_log::InputLog;
use crate::{Client, Connection};

const RETRY_PAUSE: Duration = Duration::from_millis(20);

const SILENCE_PATIENCE: Duration = Duration::from_millis(1500);

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Link {
    #[default]
    Connecting,
    Live,
    /// The runtime is away. The attachment comes back by itself.
    Away(Problem),
    /// The session was removed or the caller may not see it. Nothing more will come.
    Closed(Problem),
}

/// All that a viewer draws. The last screen stays while the link is down.
#[derive(Clone, Debug, Default)]
pub struct View {
    pub link: Link,
    pub screen: Option<Arc<Screen>>,
    pub session: Option<Arc<v1::Session>>,
    pub holds_input: bool,
    /// The latest text that the program put on the clipboard. A new `Arc` is a new request.
    pub clipboard: Option<Arc<str>>,
    /// Rises by the input that was taken but may not have arrived, because the hold was lost first.
    pub abandoned_bytes: usize,
}

/// Why input was not taken. It is never queued for later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refused {
    Disconnected,
    HostAway,
    Ended,
    NotHolder,
    /// The program has not read the 32 MiB before it.
    Full,
}

impl std::fmt::Display for Refused {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Disconnected => "Not sent: the runtime is away",
            Self::HostAway => "Not sent: the host is away",
            Self::Ended => "Not sent: the session has ended",
            Self::NotHolder => "Not sent: this viewer does not hold the input",
            Self::Full => "Not sent: that is more than the program will read",
        })
    }
}

/// What this viewer wants, kept so that it can be said again on a new connection.
struct Intent {
    claim: InputClaim,
    size: Option<Size>,
    colors: Option<v1::DefaultColors>,
    hidden: bool,
    /// The size has changed, and the session has not been seen to follow.
    resized: bool,
    input: InputLog,
    /// Bounded by the input log, apart from small control messages.
    outgoing: Option<mpsc::UnboundedSender<v1::AttachRequest>>,
}

impl Intent {
    fn send(&self, request: Request) {
        if let Some(outgoing) = &self.outgoing {
            // If the stream has broken, the next one says it again.
            let _ = outgoing.send(v1::AttachRequest { request: Some(request) });
        }
    }
}

struct Shared {
    intent: Mutex<Intent>,
    view: watch::Sender<View>,
    received: Notify,
    typed: Notify,
}

impl Shared {
    fn intent(&self) -> MutexGuard<'_, Intent> {
        self.intent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set_link(&self, link: Link) {
        self.view.send_if_modified(|view| std::mem::replace(&mut view.link, link) != view.link);
    }
}

/// Detaches when dropped. Its methods never block, and work from any thread.
pub struct Attachment {
    shared: Arc<Shared>,
    task: tokio::task::AbortHandle,
}

impl Attachment {
    /// Must be called within a tokio runtime. With no size, the session keeps its own.
    pub fn open(client: Client, session: String, claim: InputClaim, size: Option<Size>) -> Self {
        let intent = Intent {
            claim,
            size,
            colors: None,
            hidden: false,
            resized: false,
            input: InputLog::default(),
            outgoing: None,
        };
        let shared = Arc::new(Shared {
            intent: Mutex::new(intent),
            view: watch::Sender::default(),
            received: Notify::new(),
            typed: Notify::new(),
        });
        let task = tokio::spawn(run(client, session, shared.clone())).abort_handle();
        Self { shared, task }
    }

    /// A reader that falls behind sees only the latest view.
    pub fn views(&self) -> watch::Receiver<View> {
        self.shared.view.subscribe()
    }

    pub fn send(&self, data: impl Into<Bytes>) -> Result<(), Refused> {
        let mut intent = self.shared.intent();
        let view = self.shared.view.borrow();
        if matches!(&view.link, Link::Away(why) if why.kind == ProblemKind::HostAway) {
            return Err(Refused::HostAway);
        } else if view.link != Link::Live {
            return Err(Refused::Disconnected);
        } else if !view.session.as_ref().is_some_and(|session| session.is_running()) {
            return Err(Refused::Ended);
        } else if !view.holds_input {
            return Err(Refused::NotHolder);
        }
        for frame in intent.input.push(data.into()).ok_or(Refused::Full)? {
            intent.send(Request::Input(frame));
        }
        self.shared.typed.notify_one();
        Ok(())
    }

    /// The session follows this size whenever this viewer holds the input.
    pub fn resize(&self, size: Size) {
        let mut intent = self.shared.intent();
        if intent.size.replace(size) != Some(size) {
            intent.resized = true;
            intent.send(Request::Resize(size.into()));
        }
    }

    pub fn claim(&self, claim: InputClaim) {
        let mut intent = self.shared.intent();
        intent.claim = claim;
        intent.send(Request::Claim(claim.into()));
    }

    /// While hidden, the view's screen is not kept up to date.
    pub fn set_hidden(&self, hidden: bool) {
        let mut intent = self.shared.intent();
        if std::mem::replace(&mut intent.hidden, hidden) != hidden {
            intent.send(Request::Hidden(hidden));
        }
    }

    /// How much input has been taken and not yet acknowledged.
    pub fn pending_bytes(&self) -> usize {
        self.shared.intent().input.bytes()
    }

    /// Waits until the keeper has all the input that was sent, or it has been given up.
    pub async fn flush(&self) {
        loop {
            let received = self.shared.received.notified();
            if self.pending_bytes() == 0 {
                return;
            }
            received.await;
        }
    }

    /// Tells programs that ask what this viewer's default colours are.
    pub fn set_colors(&self, foreground: Rgb, background: Rgb) {
        let colors =
            v1::DefaultColors { foreground: foreground.bits(), background: background.bits() };
        let mut intent = self.shared.intent();
        intent.colors = Some(colors);
        intent.send(Request::Colors(colors));
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.task.abort();
        self.shared.intent().outgoing = None;
    }
}

async fn run(client: Client, mut session: String, shared: Arc<Shared>) {
    let writer = fastrand::u64(1..);
    let mut host_was_away = false;
    loop {
        let connection = client.reconnect(|problem| shared.set_link(Link::Away(problem))).await;
        let connection = if host_was_away { connection.patient() } else { connection };
        let Err(status) = tokio::select! {
            ended = stream(&connection, &mut session, writer, &shared) => ended,
            never = notice_hangs(&connection, &shared) => Ok(never),
        };
        let problem = client.failure(&connection, status).await;
        host_was_away = problem.kind == ProblemKind::HostAway;
        if !(host_was_away || problem.kind == ProblemKind::Unreachable) {
            return shared.set_link(Link::Closed(problem));
        }
        shared.set_link(Link::Away(problem));
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}

/// A runtime that hangs closes nothing. It is asked whether it is there only when input goes
/// unacknowledged, so an idle viewer never wakes it.
async fn notice_hangs(connection: &Connection, shared: &Shared) -> Infallible {
    loop {
        shared.typed.notified().await;
        tokio::time::sleep(SILENCE_PATIENCE).await;
        if shared.intent().input.bytes() == 0 {
            continue;
        }
        let Some(session) = shared.view.borrow().session.clone() else { continue };
        let mut sessions = connection.sessions();
        let rows = v1::ReadRowsRequest { session: session.id.clone(), ..Default::default() };
        let mut answer = std::pin::pin!(sessions.read_rows(rows));
        if tokio::time::timeout(SILENCE_PATIENCE, &mut answer).await.is_err() {
            shared.set_link(Link::Away(silent(&session.host)));
            if answer.await.is_ok() {
                shared.set_link(Link::Live);
            }
        }
    }
}

fn silent(host: &str) -> Problem {
    if host == lumbridge_api::LOCAL_HOST {
        return Problem::new(ProblemKind::Unreachable, "the runtime is not answering")
            .hint("if it stays so, end lumbridge-runtime with `kill -9`; sessions go on");
    }
    Problem::new(ProblemKind::HostAway, format!("host \"{host}\" is not answering"))
        .hint("the session goes on there, and comes back with the link")
}

async fn stream(
    connection: &Connection,
    session: &mut String,
    writer: u64,
    shared: &Shared,
) -> Result<Infallible, Status> {
    let (outgoing, requests) = mpsc::unbounded_channel();
    {
        let mut intent = shared.intent();
        // Whoever held the input before a restart gets it back, whatever order viewers return in.
        // A host that was away has run all along, and someone else may have taken over.
        let (holds_input, link) = {
            let view = shared.view.borrow();
            (view.holds_input, view.link.clone())
        };
        let held = intent.claim != InputClaim::None && holds_input;
        let was_cut_off = matches!(link, Link::Away(why) if why.kind == ProblemKind::HostAway);
        let claim = if held && !was_cut_off { InputClaim::Take } else { intent.claim };
        let size = intent.size.map(Into::into);
        intent.outgoing = Some(outgoing);
        intent.send(Request::Open(v1::AttachOpen {
            session: session.clone(),
            writer,
            claim: claim.into(),
            size,
            size_applied: held && !intent.resized,
        }));
        if let Some(colors) = intent.colors {
            intent.send(Request::Colors(colors));
        }
        if intent.hidden {
            intent.send(Request::Hidden(true));
        }
    }
    let requests = UnboundedReceiverStream::new(requests);
    let mut responses = connection.sessions().attach(requests).await?.into_inner();
    while let Some(response) = responses.message().await? {
        if let Some(found) = response.status.as_ref().and_then(|status| status.session.as_ref()) {
            // A name may come to mean another session.
            session.clone_from(&found.id);
        }
        let mut intent = shared.intent();
        shared.view.send_if_modified(|view| receive(response, &mut intent, view));
        shared.received.notify_waiters();
    }
    Err(Status::unavailable("the attachment ended"))
}

/// Returns whether the view changed.
fn receive(response: v1::AttachResponse, intent: &mut Intent, view: &mut View) -> bool {
    let changed =
        response.status.is_some() || response.frame.is_some() || response.clipboard.is_some();
    intent.input.acknowledge(response.input_acknowledged);
    if let Some(v1::AttachStatus { session: Some(session), holds_input }) = response.status {
        let same_run = view.session.as_ref().is_some_and(|before| before.run == session.run);
        if same_run && !holds_input && session.is_running() {
            view.abandoned_bytes += intent.input.bytes();
        }
        intent.resized &= intent.size.map(Into::into) != session.size;
        if !(same_run && holds_input && session.is_running()) {
            intent.input.clear();
        }
        // Taking over happens once; it must not happen again at each reconnection.
        if holds_input && intent.claim == InputClaim::Take {
            intent.claim = InputClaim::Request;
        }
        (view.session, view.holds_input) = (Some(Arc::new(session)), holds_input);
    }
    if std::mem::replace(&mut view.link, Link::Live) != Link::Live {
        intent.input.pending().for_each(|frame| intent.send(Request::Input(frame)));
    }
    if let Some(frame) = response.frame {
        view.screen = Some(Arc::new(frames::apply(view.screen.as_deref(), frame)));
    }
    if let Some(text) = response.clipboard {
        view.clipboard = Some(text.into());
    }
    changed
}
