//! Create, rename, resize, kill, restart and remove.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use lumbridge_api::v1;
use lumbridge_core::access::Principal;
use lumbridge_core::{Problem, ProblemKind, SessionId, environment, text};
use lumbridge_home::private_folder;
use lumbridge_journal::Recorder;
use lumbridge_keeper::ending::{self, Ending};
use lumbridge_keeper::protocol::Launch;
use lumbridge_keeper::tree;
use lumbridge_screen::Size;
use tokio::task::block_in_place;
use tokio::time::timeout;

use super::driver::Command;
use super::environment::{CallerEnv, home_folder};
use super::record::{self, LaunchSpec, Record};
use super::session::Session;
use super::{Sessions, keeper_link, launch};
use crate::rpc::blocking;
use crate::store::Receipt;

/// Longer than a keeper spends on ending a tree.
const KEEPER_PATIENCE: Duration = Duration::from_secs(10);

const DEFAULT_UMASK: u32 = 0o022;

impl Sessions {
    pub(super) async fn create(
        self,
        caller: Principal,
        request: v1::CreateSessionRequest,
        receipt: Receipt,
    ) -> Result<v1::CreateSessionResponse, Problem> {
        let size = request.size.map_or(Ok(Size::DEFAULT), Size::try_from)?;
        let name = (!request.name.is_empty()).then(|| text::name(&request.name)).transpose()?;
        let spec = block_in_place(|| self.launch_spec(&caller, &request))?;
        let id = SessionId::generate();
        let launch = self.prepare(&id, &spec, &request.caller_env).await?;

        let session = self.insert(|others| {
            let is_taken =
                |name: &str| others.iter().any(|other| other.record.borrow().name == name);
            let program =
                Path::new(&spec.command[0]).file_name().unwrap_or_default().to_string_lossy();
            let default =
                || text::free_name(&text::name(&program).unwrap_or("session".into()), is_taken);
            let (columns, rows) = size.into();
            Record {
                id: id.to_string(),
                host_id: self.store.host_id().to_string(),
                name: name.unwrap_or_else(default),
                cwd: spec.cwd.clone(),
                launch: spec.clone(),
                columns,
                rows,
                created_at: record::now(),
                ..Record::default()
            }
        });
        let response = v1::CreateSessionResponse { session_id: id.to_string() };
        let prepared = async {
            let recorder = create_journal(&session.folder, size)?;
            self.commit_launch(&session, &spec, &receipt, &response).await.map(|()| recorder)
        };
        match prepared.await {
            Ok(recorder) => self.launch(session, recorder, launch).await.map(|()| response),
            Err(problem) => {
                let _ = self.erase(&session).await;
                Err(problem)
            }
        }
    }

    fn launch_spec(
        &self,
        caller: &Principal,
        request: &v1::CreateSessionRequest,
    ) -> Result<LaunchSpec, Problem> {
        let beside = (request.cwd.is_empty() && !request.beside.is_empty())
            .then(|| self.find(caller, &request.beside).map(|session| session.describe().cwd))
            .transpose()?;
        let cwd = match beside.filter(|folder| Path::new(folder).is_dir()) {
            Some(folder) => folder,
            None if request.cwd.is_empty() => {
                home_folder(&request.caller_env)?.to_string_lossy().into_owned()
            }
            None => request.cwd.clone(),
        };
        let login = request.command.is_empty();
        let shell = login.then(|| self.usable_shell(&request.caller_env)).transpose()?;
        let command = shell
            .map_or(request.command.clone(), |shell| vec![shell.to_string_lossy().into_owned()]);
        Ok(LaunchSpec { command, login, cwd, env: request.env.clone() })
    }

    /// Refuses what cannot run, before anything is recorded.
    async fn prepare(
        &self,
        id: &SessionId,
        spec: &LaunchSpec,
        caller: &CallerEnv,
    ) -> Result<Launch, Problem> {
        let variables = self.environment(id, spec, caller).await;
        let umask =
            caller.get(environment::UMASK).and_then(|mask| u32::from_str_radix(mask, 8).ok());
        // The folder's file system may have hung.
        block_in_place(|| {
            launch::check(spec)?;
            let launch = launch::prepare(spec, variables)?;
            self.store.require_space()?;
            Ok(Launch { umask: umask.unwrap_or(DEFAULT_UMASK) & 0o777, ..launch })
        })
    }

    async fn commit_launch(
        &self,
        session: &Session,
        spec: &LaunchSpec,
        receipt: &Receipt,
        response: &impl prost::Message,
    ) -> Result<(), Problem> {
        let change = |record: &mut Record| {
            record.launch.clone_from(spec);
            record.launch_request = Some(receipt.request_id().to_string());
        };
        self.commit(session, change, Some((receipt, response))).await
    }

    pub(super) async fn restart(
        self,
        session: Arc<Session>,
        caller_env: CallerEnv,
        receipt: Receipt,
    ) -> Result<v1::RestartSessionResponse, Problem> {
        let _verb = session.verb.lock().await;
        require_ended(&session).await?;
        let Record { launch: mut spec, state, cwd, .. } = session.snapshot();
        // A shell comes back where the user left it. So does a session whose command was lost.
        if spec.login || spec.command.is_empty() {
            let usable = |folder: &String| block_in_place(|| Path::new(folder).is_dir());
            let cwd = [cwd, spec.cwd].into_iter().find(usable).unwrap_or_default();
            let (env, caller_env) = (spec.env, caller_env.clone());
            let request = v1::CreateSessionRequest { cwd, env, caller_env, ..Default::default() };
            spec = self.launch_spec(&Principal::OWNER, &request)?;
        }
        let launch = self.prepare(&session.id, &spec, &caller_env).await?;
        if state == record::State::Lost {
            // The program may have outlived its keeper, and must not run twice.
            end_survivors(vec![marker(&session)]).await?;
        }
        private_folder(&session.folder).map_err(|error| session.unreadable(&error))?;
        let mut recorder = session.recover().await?;
        if recorder.terminal().sequence() < *session.sequence.borrow() {
            recorder.skip_to(*session.sequence.borrow(), recorder.resizes());
        }
        recorder.start_over();
        keeper_link::clean_up(&self.home, &session.id);
        let response = v1::RestartSessionResponse {};
        self.commit_launch(&session, &spec, &receipt, &response).await?;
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
        let _verb = session.verb.lock().await;
        if !end_tree(&session).await? {
            end_survivors(vec![marker(&session)]).await?;
        }
        Ok(self.store.record_after(&receipt, v1::KillSessionResponse {}).await)
    }

    pub async fn kill_all(&self) -> Result<(), Problem> {
        let sessions = self.all();
        try_join_all(sessions.iter().map(|session| end_tree(session))).await?;
        end_survivors(sessions.iter().map(|session| marker(session)).collect()).await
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
        let survivors = block_in_place(|| tree::marked(&[marker(&session)]));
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

fn create_journal(folder: &Path, size: Size) -> Result<Recorder, Problem> {
    let create = || {
        private_folder(folder)?;
        folder.parent().map_or(Ok(()), |parent| std::fs::File::open(parent)?.sync_all())?;
        Recorder::create(folder.to_owned(), size)
    };
    block_in_place(create)
        .map_err(|error| Problem::io(format!("write in {}", folder.display()), &error))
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

/// The variable that a session's processes inherit.
fn marker(session: &Session) -> String {
    format!("{}={}", environment::SESSION, session.id)
}

/// Ends what has outlived its keeper.
async fn end_survivors(markers: Vec<String>) -> Result<(), Problem> {
    blocking(move || {
        let mut ending = Ending::new(Instant::now());
        while !ending.step(&tree::marked(&markers), Instant::now()) {
            std::thread::sleep(ending::CHECK_INTERVAL);
        }
    })
    .await
}
