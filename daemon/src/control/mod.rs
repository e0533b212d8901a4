//! The Runtime service: greeting, checking and stopping the runtime itself, and starting it at login.
//! Asks each capability for its findings, and knows nothing of their state.

mod autostart;
mod diagnosis;

use autostart::Autostart;
use lumbridge_api::{API_VERSION, OLDEST_API_VERSION, v1};
use lumbridge_core::access::Scope;
use lumbridge_core::{Problem, VERSION};
use lumbridge_home::Home;
use tokio_util::sync::CancellationToken;
use tonic::Request;

use crate::harnesses::Harnesses;
use crate::rpc::{self, Reply, reply};
use crate::sessions::Sessions;
use crate::store::{Receipt, Store};

#[derive(Clone)]
pub struct ControlService {
    pub gates: crate::gates::Gates,
    pub forwards: crate::forwards::Forwards,
    pub home: Home,
    pub store: Store,
    pub notices: crate::backup::Notices,
    pub sessions: Sessions,
    pub workspaces: crate::workspaces::Workspaces,
    pub harnesses: Harnesses,
    pub sandboxes: crate::sandbox::Sandboxes,
    pub secrets: crate::secrets::Secrets,
    pub hosts: crate::hosts::Hosts,
    pub usage: crate::usage::Usage,
    pub stopping: CancellationToken,
}

impl ControlService {
    async fn stop_now(
        self,
        kill_sessions: bool,
        receipt: Receipt,
    ) -> Result<v1::StopResponse, Problem> {
        let mut held = None;
        if kill_sessions {
            // Or the end of one job's agent would start the next job's.
            held = self.stopping.run_until_cancelled(self.sessions.hold_launches()).await;
            self.sessions.kill_all().await?;
        }
        let marker = self.home.stop_marker();
        let mark = || async {
            (lumbridge_home::private_file(&marker))
                .and_then(|_| lumbridge_home::durable::sync_entry(&marker))
                .map_err(|error| Problem::io(format!("write {}", marker.display()), &error))
        };
        self.store.essential(mark).await?;
        let response =
            self.store.record_after(&receipt, v1::StopResponse { pid: std::process::id() }).await;
        self.stopping.cancel();
        std::mem::forget(held);
        Ok(response)
    }
}

#[tonic::async_trait]
impl v1::runtime_server::Runtime for ControlService {
    async fn hello(&self, request: Request<v1::HelloRequest>) -> Reply<v1::HelloResponse> {
        let (caller, request) = rpc::open(request)?;
        let mut warnings = Vec::new();
        if caller.scope == Scope::Owner {
            warnings = self.notices.warnings();
            crate::sessions::offer_ssh_agent(&self.home, request.ssh_auth_sock.as_ref());
        }
        reply(Ok(v1::HelloResponse {
            version: VERSION.to_owned(),
            api_version: API_VERSION,
            oldest_api_version: OLDEST_API_VERSION,
            services: crate::access::services(),
            host_id: self.store.host_id().to_string(),
            pid: std::process::id(),
            socket: self.home.runtime_socket().unwrap_or_default().display().to_string(),
            capability: v1::Capability::from(caller.capability).into(),
            warnings,
        }))
    }

    async fn diagnose(&self, _: Request<v1::DiagnoseRequest>) -> Reply<v1::DiagnoseResponse> {
        reply(Ok(v1::DiagnoseResponse { findings: diagnosis::findings(self).await }))
    }

    async fn stop(&self, request: Request<v1::StopRequest>) -> Reply<v1::StopResponse> {
        let (request, service) = (request.into_inner(), self.clone());
        let kill_sessions = request.kill_sessions;
        reply(
            self.store
                .once(&request.request_id, &request, move |receipt| {
                    service.stop_now(kill_sessions, receipt)
                })
                .await,
        )
    }

    async fn get_autostart(&self, _: Request<v1::GetAutostartRequest>) -> Reply<v1::Autostart> {
        reply(Autostart::of(&self.home).map(|autostart| autostart.describe()))
    }

    async fn set_autostart(
        &self,
        request: Request<v1::SetAutostartRequest>,
    ) -> Reply<v1::Autostart> {
        let (request, home, store) = (request.into_inner(), self.home.clone(), self.store.clone());
        let enabled = request.enabled;
        let set = move |receipt: Receipt| async move {
            let response = rpc::blocking(move || Autostart::of(&home)?.set(enabled)).await??;
            Ok(store.record_after(&receipt, response).await)
        };
        reply(self.store.once(&request.request_id, &request, set).await)
    }
}
