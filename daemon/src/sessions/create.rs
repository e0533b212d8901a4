//! Starts a session, for a client or for another capability.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use lumbridge_api::v1;
use lumbridge_core::access::Principal;
use lumbridge_core::{Problem, SessionId, environment, text};
use lumbridge_home::private_folder;
use lumbridge_journal::Recorder;
use lumbridge_keeper::protocol::Launch;
use lumbridge_screen::Size;
use tokio::task::block_in_place;

use super::environment::{CallerEnv, home_folder};
use super::record::{LaunchSpec, Record};
use super::session::Session;
use super::{Given, Sessions, Variables, launch};
use crate::clock;
use crate::store::Receipt;

pub struct NewSession {
    pub id: SessionId,
    /// Gets a number if another session has it.
    pub name: String,
    pub spec: LaunchSpec,
    pub size: Size,
    pub caller_env: CallerEnv,
    /// More variables, for this run alone. They are never stored.
    pub private_env: Variables,
}

/// Knows the workspaces, which sessions do not.
#[tonic::async_trait]
pub trait Placement: Send + Sync {
    /// Gives a launch its workspace, variables and prelude, once that workspace takes sessions.
    /// `workspace` is as in CreateSessionRequest. With one, an empty `cwd` becomes its path.
    async fn place(
        &self,
        workspace: &str,
        spec: &mut LaunchSpec,
        caller_env: &CallerEnv,
    ) -> Result<(), Problem>;

    /// Whether a launch that has been placed, and that does not say, is to be sandboxed.
    fn sandboxes(&self, spec: &LaunchSpec) -> bool;
}

impl Sessions {
    pub(super) async fn create(
        self,
        caller: Principal,
        request: v1::CreateSessionRequest,
        placement: Arc<dyn Placement>,
        receipt: Receipt,
    ) -> Result<v1::CreateSessionResponse, Problem> {
        let size = request.size.map_or(Ok(Size::DEFAULT), Size::try_from)?;
        let given = (!request.name.is_empty()).then(|| text::name(&request.name)).transpose()?;
        let mut spec = block_in_place(|| self.launch_spec(&caller, &request))?;
        spec.secrets.clone_from(&request.secrets);
        placement.place(&request.workspace, &mut spec, &request.caller_env).await?;
        let offline = request.offline;
        if offline || request.sandbox.unwrap_or_else(|| placement.sandboxes(&spec)) {
            spec.sandbox = Some(super::Sandboxed { offline, ..Default::default() });
        }
        let program = Path::new(&spec.command[0]).file_name().unwrap_or_default();
        let name = text::name(&program.to_string_lossy()).unwrap_or("session".into());
        let (id, caller_env) = (SessionId::generate(), request.caller_env);
        let new = NewSession { id, name, spec, size, caller_env, private_env: Variables::new() };
        self.begin(new, given, receipt).await
    }

    /// Runs a session under an id that the caller has already stored. However often this is called,
    /// and across crashes, the program runs once. After an error it has not run.
    pub async fn start(&self, new: NewSession) -> Result<Arc<Session>, Problem> {
        let (id, sessions) = (new.id.clone(), self.clone());
        if let Some(session) = self.get(id.as_str()) {
            return Ok(session);
        }
        let identity = v1::GetSessionRequest { session: id.to_string() };
        let work = async move |receipt| sessions.begin(new, None, receipt).await;
        self.store.once(&format!("start session {id}"), &identity, work).await?;
        self.find(&Principal::OWNER, id.as_str())
    }

    async fn begin(
        &self,
        new: NewSession,
        exact_name: Option<String>,
        receipt: Receipt,
    ) -> Result<v1::CreateSessionResponse, Problem> {
        let NewSession { id, name, mut spec, size, caller_env, private_env } = new;
        let (launch, given) = self.prepare(&id, &spec, &caller_env, private_env).await?;
        spec.masked = !given.mask().is_empty();
        let launch = self.confine(&id, &mut spec, &caller_env, launch).await?;
        let _launching = self.gate.read().await;
        let session = self.insert(|others| {
            let free_name = || {
                let names = others.iter().map(|other| other.record.borrow().name.clone());
                let taken: HashSet<String> = names.filter(|it| it.starts_with(&name)).collect();
                text::free_name(&name, |name| taken.contains(name))
            };
            let (columns, rows) = size.into();
            Record {
                id: id.to_string(),
                host_id: self.store.host_id().to_string(),
                name: exact_name.unwrap_or_else(free_name),
                cwd: spec.cwd.clone(),
                launch: spec.clone(),
                columns,
                rows,
                created_at: clock::now(),
                ..Record::default()
            }
        });
        session.given.send_replace(Some(Arc::new(given)));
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

    pub(super) fn launch_spec(
        &self,
        caller: &Principal,
        request: &v1::CreateSessionRequest,
    ) -> Result<LaunchSpec, Problem> {
        let beside = (request.cwd.is_empty() && !request.beside.is_empty())
            .then(|| self.find(caller, &request.beside).map(|session| session.describe().cwd))
            .transpose()?;
        let cwd = match beside.filter(|folder| Path::new(folder).is_dir()) {
            Some(folder) => folder,
            None if request.cwd.is_empty() && request.workspace.is_empty() => {
                home_folder(&request.caller_env)?.to_string_lossy().into_owned()
            }
            None => request.cwd.clone(),
        };
        let login = request.command.is_empty();
        let shell = login.then(|| self.usable_shell(&request.caller_env)).transpose()?;
        let command = shell
            .map_or(request.command.clone(), |shell| vec![shell.to_string_lossy().into_owned()]);
        Ok(LaunchSpec { command, login, cwd, env: request.env.clone(), ..LaunchSpec::default() })
    }

    /// Refuses what cannot run, before anything is recorded.
    pub(super) async fn prepare(
        &self,
        id: &SessionId,
        spec: &LaunchSpec,
        caller: &CallerEnv,
        private_env: Variables,
    ) -> Result<(Launch, Given), Problem> {
        let mut variables = self.environment(id, spec, caller).await;
        variables.extend(private_env);
        self.remember_desktop(caller);
        // The folder's file system may have hung.
        block_in_place(|| launch::check(spec))?;
        let given = self.giver.wait().await.give(id, spec, caller, &mut variables).await?;
        block_in_place(|| {
            let launch = launch::prepare(spec, variables)?;
            self.store.require_space()?;
            Ok((Launch { umask: environment::umask(caller), ..launch }, given))
        })
    }

    pub(super) async fn commit_launch(
        &self,
        session: &Session,
        spec: &LaunchSpec,
        receipt: &Receipt,
        response: &impl prost::Message,
    ) -> Result<(), Problem> {
        let change = |record: &mut Record| {
            // Those are grants by now, and a restart must not bring back one that is revoked.
            record.launch = LaunchSpec { secrets: Default::default(), ..spec.clone() };
            record.launch_request = Some(receipt.request_id().to_string());
        };
        self.commit(session, change, Some((receipt, response))).await
    }
}

fn create_journal(folder: &Path, size: Size) -> Result<Recorder, Problem> {
    let create = || {
        private_folder(folder)?;
        lumbridge_home::durable::sync_entry(folder)?;
        Recorder::create(folder.to_owned(), size)
    };
    block_in_place(create)
        .map_err(|error| Problem::io(format!("write in {}", folder.display()), &error))
}
