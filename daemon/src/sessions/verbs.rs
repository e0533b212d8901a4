//! Rename, resize, kill, restart and remove.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use lumbridge_api::v1;
use lumbridge_core::access::Principal;
use lumbridge_core::{Problem, ProblemKind, text};
use lumbridge_home::private_folder;
use lumbridge_keeper::ending::{self, Ending};
use lumbridge_keeper::tree;
use tokio::sync::Semaphore;
use tokio::task::block_in_place;
use tokio::time::timeout;

use super::driver::Command;
use super::environment::{CallerEnv, ORIGIN};
use super::record::{self, LaunchSpec, Record};
use super::session::Session;
use super::{OWNED_BY_AGENT, Sessions, Variables, keeper_link};
use crate::rpc::blocking;
use crate::store::Receipt;

/// Longer than a keeper spends on ending a tree.
const KEEPER_PATIENCE: Duration = Duration::from_secs(10);

/// The rest wait their turn. Hundreds at once starve each other, and run out of that patience.
const ENDED_TOGETHER: usize = 32;

impl Sessions {
    pub(super) async fn restart(
        self,
        session: Arc<Session>,
        caller_env: CallerEnv,
        receipt: Receipt,
    ) -> Result<v1::RestartSessionResponse, Problem> {
        let owner = session.snapshot().launch.owner;
        match owner.strip_prefix(OWNED_BY_AGENT).zip(self.agents.get()) {
            Some((conversation, agents)) => {
                agents.restart(conversation, caller_env, receipt).await?;
                Ok(v1::RestartSessionResponse {})
            }
            None => self.run_again(&session, None, (&caller_env, Variables::new()), receipt).await,
        }
    }

    /// With no `spec`, as it ran last.
    pub(super) async fn run_again(
        &self,
        session: &Arc<Session>,
        spec: Option<LaunchSpec>,
        (caller_env, private_env): (&CallerEnv, Variables),
        receipt: Receipt,
    ) -> Result<v1::RestartSessionResponse, Problem> {
        let _verb = session.verb.lock().await;
        require_ended(session).await?;
        let Record { launch, state, cwd, .. } = session.snapshot();
        let mut spec = spec.unwrap_or(launch);
        // A shell comes back where the user left it. So does a session whose command was lost.
        // Not a sandboxed one: its folder decides what it may write.
        if (spec.login && spec.sandbox.is_none()) || spec.command.is_empty() {
            let usable = |folder: &String| block_in_place(|| Path::new(folder).is_dir());
            let cwd = [cwd, spec.cwd].into_iter().find(usable).unwrap_or_default();
            let caller_env = caller_env.clone();
            let request = v1::CreateSessionRequest { cwd, caller_env, ..Default::default() };
            let LaunchSpec { command, login, cwd, .. } =
                self.launch_spec(&Principal::OWNER, &request)?;
            spec = LaunchSpec { command, login, cwd, ..spec };
        }
        let (launch, given) = self.prepare(&session.id, &spec, caller_env, private_env).await?;
        spec.masked = !given.mask().is_empty();
        let launch = self.confine(&session.id, &mut spec, caller_env, launch).await?;
        if state == record::State::Lost {
            // The program may have outlived its keeper, and must not run twice.
            end_survivors(vec![self.marker(session)]).await?;
        }
        private_folder(&session.folder).map_err(|error| session.unreadable(&error))?;
        let mut recorder = session.recover().await?;
        if recorder.terminal().sequence() < *session.sequence.borrow() {
            recorder.skip_to(*session.sequence.borrow(), recorder.resizes());
        }
        recorder.start_over();
        keeper_link::clean_up(&self.home, &session.id);
        let response = v1::RestartSessionResponse {};
        let _launching = self.gate.read().await;
        self.commit_launch(session, &spec, &receipt, &response).await?;
        session.given.send_replace(Some(Arc::new(given)));
        self.launch(session.clone(), recorder, launch).await.map(|()| response)
    }

    pub(super) async fn rename(
        self,
        session: Arc<Session>,
        name: String,
        receipt: Receipt,
    ) -> Result<v1::RenameSessionResponse, Problem> {
        let (name, response) = (text::name(&name)?, v1::RenameSessionResponse {});
        self.commit(&session, |record| record.name.clone_from(&name), Some((&receipt, &response)))
            .await?;
        Ok(response)
    }

    pub(super) async fn resize(
        self,
        session: Arc<Session>,
        size: Option<v1::Size>,
        receipt: Receipt,
    ) -> Result<v1::ResizeSessionResponse, Problem> {
        let size = size.unwrap_or_default().try_into()?;
        let resized =
            timeout(KEEPER_PATIENCE, session.ask(|done| Command::Resize(size, done))).await;
        resized.map_err(|_| session.keeper_silent())?.ok_or_else(|| self.interrupted(&session))?;
        Ok(self.store.record_after(&receipt, v1::ResizeSessionResponse {}).await)
    }

    pub(super) async fn kill(
        self,
        session: Arc<Session>,
        receipt: Receipt,
    ) -> Result<v1::KillSessionResponse, Problem> {
        self.end(&session).await?;
        Ok(self.store.record_after(&receipt, v1::KillSessionResponse {}).await)
    }

    /// Returns once its whole process tree is gone.
    pub async fn end(&self, session: &Session) -> Result<(), Problem> {
        let _verb = session.verb.lock().await;
        if !end_tree(session).await? {
            end_survivors(vec![self.marker(session)]).await?;
        }
        Ok(())
    }

    /// The variable that a session's processes inherit.
    fn marker(&self, session: &Session) -> String {
        format!("{ORIGIN}={}", self.origin(&session.id))
    }

    pub async fn kill_all(&self) -> Result<(), Problem> {
        let sessions = self.all();
        let turns = Semaphore::new(ENDED_TOGETHER);
        let ends = sessions.iter().map(|session| end_in_turn(session, &turns));
        join_all(ends).await.into_iter().collect::<Result<Vec<_>, _>>()?;
        end_survivors(sessions.iter().map(|session| self.marker(session)).collect()).await
    }

    pub(super) async fn remove(
        self,
        session: Arc<Session>,
        receipt: Receipt,
    ) -> Result<v1::RemoveSessionResponse, Problem> {
        let _verb = session.verb.lock().await;
        if session.record.borrow().is_running() {
            return Err(still_running(&session));
        }
        let survivors = block_in_place(|| tree::marked(&[self.marker(&session)]));
        let response = v1::RemoveSessionResponse {
            survivors: survivors.iter().map(|process| process.pid as u32).collect(),
        };
        let mark =
            || self.commit(&session, |record| record.removing = true, Some((&receipt, &response)));
        match self.store.essential(mark).await {
            // Deleting the files is what makes room.
            Err(problem) if problem.kind != ProblemKind::Exhausted => return Err(problem),
            _ => session.update(|record| record.removing = true),
        }
        let _ = timeout(KEEPER_PATIENCE, session.keeper_gone()).await;
        self.erase(&session).await.map(|()| response)
    }
}

fn still_running(session: &Session) -> Problem {
    Problem::refused(format!("{} is still running", session.label()))
        .hint(format!("end it first with `lumbridge kill {}`", session.id))
}

async fn require_ended(session: &Session) -> Result<(), Problem> {
    let record = session.snapshot();
    if record.removing {
        return Err(session.removed());
    } else if record.is_running() {
        return Err(still_running(session));
    }
    timeout(KEEPER_PATIENCE, session.keeper_gone()).await.map_err(|_| session.keeper_silent())
}

async fn end_in_turn(session: &Session, turns: &Semaphore) -> Result<bool, Problem> {
    let _turn = turns.acquire().await;
    end_tree(session).await
}

/// Returns whether a keeper had the whole tree to end.
async fn end_tree(session: &Session) -> Result<bool, Problem> {
    session.update_quietly(Record::observe_process);
    let was_running = session.record.borrow().is_running();
    let ended = async {
        session.tell(Command::Kill).await;
        session.ended().await;
    };
    timeout(KEEPER_PATIENCE, ended).await.map_err(|_| {
        Problem::refused(format!("{} has not ended after 10 s", session.label()))
            .hint("its keeper may be stopped, or its program another user's; `lumbridge ls --json` gives their pids")
    })?;
    // It stays while the exit cannot be stored, but the tree is gone all the same.
    let _ = timeout(tree::GRACE, session.keeper_gone()).await;
    let exited = session.record.borrow().state == record::State::Exited;
    Ok(cfg!(target_os = "linux") && was_running && exited)
}

/// Ends the processes whose environment has one of these `NAME=value`: what has outlived its keeper.
pub async fn end_survivors(markers: Vec<String>) -> Result<(), Problem> {
    blocking(move || {
        let mut ending = Ending::new(Instant::now());
        while !ending.step(&tree::marked(&markers), Instant::now()) {
            std::thread::sleep(ending::CHECK_INTERVAL);
        }
    })
    .await
}
