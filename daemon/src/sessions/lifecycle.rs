//! A session from its keeper's start or adoption to its end. Each change of state is committed
//! before anyone is told.

use std::sync::Arc;
use std::time::Duration;

use lumbridge_core::recovery::{self, Evidence, Verdict};
use lumbridge_core::{Problem, ProblemKind};
use lumbridge_journal::Recorder;
use lumbridge_keeper::protocol::{self, Exited, Launch, Status, exited, to_keeper};
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::driver::{Command, Driver, Milestone};
use super::keeper_link::{self, KeeperLink, Presence};
use super::record::{Record, State};
use super::session::Session;
use super::{Sessions, launch};
use crate::store::{Receipt, problem};

/// Callers wait for room, which bounds what a session holds for them.
const WAITING_COMMANDS: usize = 64;
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const MAX_PAUSE: Duration = Duration::from_secs(1);

/// Told when the session is as clients should first see it, or why it did not start.
type Ready = Option<oneshot::Sender<Result<(), Problem>>>;

fn tell(ready: &mut Ready) {
    ready.take().into_iter().for_each(|ready| _ = ready.send(Ok(())));
}

impl Sessions {
    /// Starts the keeper of a launch that has been committed, and waits for the program to run.
    pub(super) async fn launch(
        &self,
        session: Arc<Session>,
        recorder: Recorder,
        launch: Launch,
    ) -> Result<(), Problem> {
        self.supervise(session, Some((recorder, launch))).await.map_err(Problem::internal)?
    }

    /// Takes up a session that an earlier runtime left.
    pub(super) fn adopt(&self, session: Arc<Session>) -> impl Future<Output = ()> + use<> {
        let record = session.snapshot();
        let settled = !(record.is_running() || record.launch_request.is_some() || record.removing);
        let has_keeper = self.home.keeper_lock(&session.id).exists();
        let adoption = (!settled || has_keeper).then(|| {
            let unconfirmed = record.launch_request.and_then(|request| self.store.hold(&request));
            let ready = self.supervise(session, None);
            // Its own task, because the caller does not wait for a slow adoption.
            tokio::spawn(async move { drop((ready.await, unconfirmed)) })
        });
        async move {
            if let Some(adoption) = adoption {
                let _ = adoption.await;
            }
        }
    }

    fn supervise(
        &self,
        session: Arc<Session>,
        launch: Option<(Recorder, Launch)>,
    ) -> oneshot::Receiver<Result<(), Problem>> {
        let (commands, received) = mpsc::channel(WAITING_COMMANDS);
        let (ready, is_ready) = oneshot::channel();
        session.driver.send_replace(Some(commands));
        let sessions = self.clone();
        self.drivers.spawn(async move {
            let mut ready = Some(ready);
            let outcome = sessions.drive(&session, received, launch, &mut ready).await;
            if session.record.borrow().removing
                && let Err(problem) = sessions.erase(&session).await
            {
                tracing::warn!(session = %session.id, "cannot finish removing it: {problem}");
            }
            session.driver.send_replace(None);
            ready.into_iter().for_each(|ready| _ = ready.send(outcome.clone()));
        });
        is_ready
    }

    /// Returns once the keeper has gone, with the reason if its program never started.
    async fn drive(
        &self,
        session: &Arc<Session>,
        commands: mpsc::Receiver<Command>,
        launch: Option<(Recorder, Launch)>,
        ready: &mut Ready,
    ) -> Result<(), Problem> {
        let (recorder, launch) = match launch {
            Some((recorder, launch)) => (recorder, Some(launch)),
            None => (self.recover_journal(session).await, None),
        };
        let mut driver = Driver::new(self.clone(), session.clone(), recorder, commands);
        let program = launch.as_ref().map(|launch| launch.program.clone()).unwrap_or_default();
        let mut outcome = match launch {
            Some(launch) => self.start_keeper(session, &mut driver, launch).await,
            None => Ok(()),
        };
        let mut retry_at = (!driver.is_connected()).then(Instant::now);
        let (mut pause, mut unstored_exit) = (FIRST_PAUSE, None);
        let launched = loop {
            match driver.run(retry_at).await {
                Milestone::Adopted(status) => self.confirm(session, &status).await,
                Milestone::CaughtUp => tell(ready),
                Milestone::LaunchFailed(failure) => {
                    outcome = Err(launch::explain(&program, &failure))
                }
                Milestone::Exited(exited) => {
                    driver.finish().await;
                    unstored_exit = Some(exited);
                    retry_at = Some(Instant::now());
                }
                Milestone::Stopping => {
                    driver.finish().await;
                    return Err(Problem::new(ProblemKind::Unreachable, "the runtime is stopping"));
                }
                Milestone::Disconnected => retry_at = Some(Instant::now() + pause),
                Milestone::TimeUp => {
                    retry_at = None;
                    if let Some(exited) = unstored_exit.take() {
                        // The keeper holds the status until it is stored, however long that takes.
                        if self.store_exit(session, exited).await
                            || session.record.borrow().removing
                        {
                            driver.send(to_keeper::Message::Release(protocol::Release {}));
                        } else {
                            (unstored_exit, retry_at) =
                                (Some(exited), Some(Instant::now() + MAX_PAUSE));
                        }
                        tell(ready);
                    }
                    if driver.is_connected() {
                        continue;
                    }
                    pause = (pause * 2).min(MAX_PAUSE);
                    match keeper_link::presence(&self.home, &session.id) {
                        Ok(Presence::Gone { launched }) => break launched,
                        _ => match KeeperLink::connect(&self.home, &session.id).await {
                            Ok(link) => driver.connect(link),
                            Err(_) => retry_at = Some(Instant::now() + pause),
                        },
                    }
                }
            }
        };
        driver.finish().await;
        drop(driver);
        let started = self.settle_without_keeper(session, launched).await;
        let never_started = || Problem::internal("the keeper ended before starting the program");
        outcome.and(started.then_some(()).ok_or_else(never_started))
    }

    /// Waits out a lack of descriptors or memory. Otherwise the session goes on from a blank screen.
    async fn recover_journal(&self, session: &Session) -> Recorder {
        loop {
            let turn = self.replays.acquire().await;
            let recovered =
                tokio::task::block_in_place(|| Recorder::recover(session.folder.clone()));
            drop(turn);
            match recovered {
                Ok(recorder) => return recorder,
                Err(error) if lumbridge_journal::is_passing(&error) => {
                    tokio::time::sleep(MAX_PAUSE).await
                }
                Err(error) => {
                    tracing::error!(session = %session.id, "cannot read the journal: {error}");
                    return Recorder::blank(session.folder.clone(), session.snapshot().size());
                }
            }
        }
    }

    async fn start_keeper(
        &self,
        session: &Session,
        driver: &mut Driver,
        launch: Launch,
    ) -> Result<(), Problem> {
        let mut link = KeeperLink::spawn(&self.home, &session.id).await?;
        let (columns, rows) = driver.size().into();
        // In one write with the adoption, which tells the keeper how to revive the runtime.
        link.queue(to_keeper::Message::Launch(Launch {
            size: Some(protocol::Size { columns, rows }),
            start: Some(driver.position()),
            open_file_limit: self.open_file_limit,
            record: session.snapshot().for_keeper(&session.given()).into(),
            ..launch
        }));
        driver.connect(link);
        Ok(())
    }

    async fn confirm(&self, session: &Session, status: &Status) {
        let record = session.snapshot();
        if record.launch_request.is_none() && !(record.is_running() && record.pid.is_none()) {
            return;
        }
        tracing::info!(session = %session.id, pid = status.child_pid, keeper = status.keeper_pid, "started");
        let change = |record: &mut Record| {
            if record.launch.command.is_empty() {
                record.restore_from_keeper(&status.record);
            }
            record.begin_run();
            (record.pid, record.keeper_pid) = (Some(status.child_pid), Some(status.keeper_pid));
        };
        self.commit_fact(session, change).await;
    }

    /// Returns whether it was stored.
    async fn store_exit(&self, session: &Session, exited: Exited) -> bool {
        let (exit_code, signal) = match exited.status {
            Some(exited::Status::Code(code)) => (Some(code), None),
            Some(exited::Status::Signal(signal)) => (Some(128 + signal), Some(signal)),
            None => (None, None),
        };
        tracing::info!(session = %session.id, exit_code, "exited");
        let change = |record: &mut Record| {
            (record.exit_code, record.signal) = (exit_code, signal);
            record.end_run(State::Exited);
        };
        self.commit_fact(session, change).await
    }

    /// Returns false if a launch turned out not to have happened.
    async fn settle_without_keeper(&self, session: &Session, launched: bool) -> bool {
        let record = session.snapshot();
        let verdict = recovery::without_keeper(Evidence {
            running: record.is_running(),
            launching: record.launch_request.is_some(),
            ran_before: record.state != State::New,
            launched,
        });
        let stored = match verdict {
            Verdict::Keep => true,
            Verdict::Lost => {
                tracing::warn!(session = %session.id, "lost: its keeper is gone");
                let change = |record: &mut Record| {
                    record.begin_run();
                    record.end_run(State::Lost);
                };
                self.commit_fact(session, change).await
            }
            Verdict::UndoRestart | Verdict::UndoCreation => {
                self.undo_launch(session, verdict == Verdict::UndoCreation).await;
                true
            }
        };
        // The lock is the evidence, so it stays until the verdict is stored.
        if stored {
            keeper_link::clean_up(&self.home, &session.id);
        }
        matches!(verdict, Verdict::Keep | Verdict::Lost)
    }

    async fn undo_launch(&self, session: &Session, remove: bool) {
        let _committing = session.commit.lock().await;
        let request_id = session.snapshot().launch_request.unwrap_or_default();
        session.update(|record| (record.launch_request, record.removing) = (None, remove));
        let write = || async {
            let mut transaction = self.store.pool().begin().await.map_err(problem)?;
            session.snapshot().save(&mut transaction).await?;
            Receipt::forget(&mut transaction, &request_id).await?;
            transaction.commit().await.map_err(problem)
        };
        if let Err(problem) = self.store.essential(write).await {
            tracing::error!(session = %session.id, "cannot undo a launch: {problem}");
        }
    }

    /// For what has already happened: clients see it even if it cannot be stored. Returns whether it was.
    async fn commit_fact(&self, session: &Session, change: impl Fn(&mut Record)) -> bool {
        let stored = self.store.essential(|| self.commit(session, &change, None::<(_, &())>)).await;
        if let Err(problem) = &stored {
            tracing::error!(session = %session.id, "cannot store its state: {problem}");
            session.update(change);
        }
        stored.is_ok()
    }

    /// Stores a change with the receipt of the request that asked for it, and then publishes it.
    pub(super) async fn commit(
        &self,
        session: &Session,
        change: impl Fn(&mut Record),
        receipt: Option<(&Receipt, &impl prost::Message)>,
    ) -> Result<(), Problem> {
        let _committing = session.commit.lock().await;
        let mut record = session.snapshot();
        if record.removing {
            return Err(session.removed());
        }
        change(&mut record);
        let mut transaction = self.store.pool().begin().await.map_err(problem)?;
        record.save(&mut transaction).await?;
        if let Some((receipt, response)) = receipt {
            receipt.record(&mut transaction, response).await?;
        }
        transaction.commit().await.map_err(problem)?;
        session.update(change);
        Ok(())
    }

    /// Deletes the files and then the row of a session that is marked as being removed.
    pub(super) async fn erase(&self, session: &Session) -> Result<(), Problem> {
        self.forget(session);
        let deleted = self.archivist.delete(&session.folder).await;
        deleted
            .map_err(|error| Problem::io(format!("remove {}", session.folder.display()), &error))?;
        let write = || async {
            let mut connection = self.store.pool().acquire().await.map_err(problem)?;
            session.snapshot().delete(&mut connection).await
        };
        self.store.essential(write).await
    }
}
