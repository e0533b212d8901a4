//! The connection to the runtime, and the two watches that feed the window.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use floem::reactive::{SignalGet, SignalUpdate, SignalWith};
use lumbridge_api::v1;
use lumbridge_client::{Start, layout, watch};
use lumbridge_core::{HostId, Problem, ProblemKind};

use super::{Notice, State};
use crate::signal::set_if_changed;
use crate::widgets::Tone;

/// A runtime that has not answered for this long is said not to.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    Connecting,
    Live,
    /// The connection is open and nothing comes back. Calls are still made, and wait.
    Silent {
        since: Instant,
    },
    /// The runtime went away by accident, and is being brought back.
    Reconnecting {
        since: Instant,
    },
    /// `lumbridge runtime stop` was run, so only the user may start it again.
    Stopped {
        since: Instant,
    },
    /// The runtime cannot start, or will not serve this window.
    Failed {
        since: Instant,
        problem: Problem,
    },
}

impl Link {
    /// Since when the screens have been stale.
    pub fn away_since(&self) -> Option<Instant> {
        match *self {
            Self::Connecting | Self::Live => None,
            Self::Silent { since }
            | Self::Reconnecting { since }
            | Self::Stopped { since }
            | Self::Failed { since, .. } => Some(since),
        }
    }

    pub fn word(&self) -> &'static str {
        match self {
            Self::Connecting => "Connecting",
            Self::Live => "Connected",
            Self::Silent { .. } => "Not answering",
            Self::Reconnecting { .. } => "Reconnecting",
            Self::Stopped { .. } => "Stopped",
            Self::Failed { .. } => "Not connected",
        }
    }
}

impl State {
    /// Opening the window is a user's command, so it starts even a runtime that was stopped.
    pub fn connect(&'static self) {
        let client = self.bridge.client();
        let connected = async move { client.connection(Start::Always).await };
        self.bridge.run(self.scope, connected, |connected| {
            match connected {
                Ok(connection) => self.host.set(HostId::stored(&connection.hello().host_id)),
                Err(problem) => self.lose_link(problem),
            }
            self.watch();
            self.watch_lists();
            self.watch_hosts();
            self.watch_usage();
            self.report_view();
        });
    }

    /// For a click or a palette command, and nothing else.
    pub fn start_runtime(&'static self) {
        if let Link::Stopped { since } = self.link.get_untracked() {
            self.link.set(Link::Reconnecting { since });
        }
        let client = self.bridge.client();
        self.bridge.run(
            self.scope,
            async move { client.connect(Start::Always).await },
            |started| {
                if let Err(problem) = started {
                    self.lose_link(problem);
                }
            },
        );
    }

    /// Not tracked.
    pub fn is_live(&self) -> bool {
        self.link.with_untracked(|link| matches!(link, Link::Live | Link::Silent { .. }))
    }

    /// A frozen runtime closes nothing, so it is asked whether it is there: only while the user is
    /// at the window, so that an idle one wakes nothing.
    pub fn check_link(&'static self) {
        let (now, last) = (Instant::now(), self.checked_at.get());
        if last.is_some_and(|at| at > now) {
            return;
        }
        // Put off and not dropped, since this may be the last key before the user gives up.
        let due = last.map_or(now, |at| now.max(at + PATIENCE));
        self.checked_at.set(Some(due));
        let pause = async move { tokio::time::sleep_until(due.into()).await };
        self.bridge.run(self.scope, pause, move |()| self.ask_runtime(due));
    }

    fn ask_runtime(&'static self, since: Instant) {
        if self.link.get_untracked() != Link::Live {
            return;
        }
        let client = self.bridge.client();
        let answer = async move {
            let connection = client.connection(Start::Never).await.ok()?;
            connection.runtime().hello(v1::HelloRequest::default()).await.ok()
        };
        let asking = self.scope.create_child();
        self.bridge.run(asking, async { tokio::time::sleep(PATIENCE).await }, move |()| {
            if self.link.get_untracked() == Link::Live {
                self.link.set(Link::Silent { since });
            }
        });
        // A connection that has broken is the watches' to report.
        self.bridge.run(self.scope, answer, move |_| {
            asking.dispose();
            if matches!(self.link.get_untracked(), Link::Silent { .. }) {
                self.link.set(Link::Live);
            }
        });
    }

    /// Says so if the runtime is away. Nothing is kept to be done later.
    pub fn require_link(&self) -> bool {
        let is_live = self.is_live();
        if !is_live {
            let problem = Problem::refused("not done: the runtime is away");
            self.tell(Notice::new(&problem, Tone::Warning));
        }
        is_live
    }

    /// The link is live while both watches are.
    fn watch(&'static self) {
        let client = self.bridge.client();
        let sessions_live = Rc::new(Cell::new(false));
        let layout_live = Rc::new(Cell::new(false));
        let reporter = |own: &Rc<Cell<bool>>, other: &Rc<Cell<bool>>| {
            let (own, other) = (own.clone(), other.clone());
            move |outcome: Result<(), Problem>| {
                own.set(outcome.is_ok());
                match outcome {
                    Ok(()) if other.get() => self.gain_link(),
                    Ok(()) => {}
                    Err(problem) => self.lose_link(problem),
                }
            }
        };
        let report = reporter(&sessions_live, &layout_live);
        self.bridge.follow(self.scope, watch::sessions(client.clone()), move |sessions| {
            report(sessions.map(|sessions| self.sessions.set(Rc::new(sessions))));
        });
        let report = reporter(&layout_live, &sessions_live);
        self.bridge.follow(self.scope, layout::follow(client), move |layout| {
            report(layout.map(|layout| self.confirm_layout(layout)));
        });
    }

    fn gain_link(&'static self) {
        if self.is_live() {
            return;
        }
        self.link.set(Link::Live);
        self.end_browsing();
        if !self.loaded.get_untracked() {
            self.finish_loading();
        }
        let client = self.bridge.client();
        let connection = async move { client.connection(Start::Never).await };
        self.bridge.run(self.scope, connection, |connection| {
            if let Ok(connection) = connection {
                self.host.set(HostId::stored(&connection.hello().host_id));
            }
        });
        self.palette.load_picks(self);
        self.load_harnesses();
    }

    fn lose_link(&self, problem: Problem) {
        let since = self.link.get_untracked().away_since().unwrap_or_else(Instant::now);
        let link = match problem.kind {
            ProblemKind::Unreachable if self.bridge.client().home().stop_marker().exists() => {
                Link::Stopped { since }
            }
            ProblemKind::Unreachable => Link::Reconnecting { since },
            _ => Link::Failed { since, problem },
        };
        // Why it would not start says more than that it is still stopped.
        let known = self.link.get_untracked();
        if !matches!((known, &link), (Link::Failed { .. }, Link::Stopped { .. })) {
            set_if_changed(self.link, link);
        }
    }
}
