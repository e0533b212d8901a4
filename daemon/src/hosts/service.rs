//! The Hosts service.

use futures_util::StreamExt;
use lumbridge_api::v1;
use lumbridge_core::access::Scope;
use tonic::Request;

use super::{Hosts, suggest};
use crate::rpc::{self, Replies, Reply, blocking, replies, reply};

/// Runs a verb once. With `caller_env`, that is no part of what makes a request the same one.
macro_rules! once {
    ($hosts:ident.$verb:ident($request:ident) $(, $apart:ident)?) => {{
        let (request, hosts) = ($request.into_inner(), $hosts.clone());
        let identity = request.clone();
        $(let identity = { let mut identity = identity; identity.$apart.clear(); identity };)?
        let work = move |receipt| hosts.$verb(request, receipt);
        reply($hosts.store.once(&identity.request_id, &identity, work).await)
    }};
}

#[tonic::async_trait]
impl v1::hosts_server::Hosts for Hosts {
    type WatchStream = Replies<v1::HostChanges>;

    async fn get(&self, request: Request<v1::GetHostRequest>) -> Reply<v1::Host> {
        reply(self.find(&request.get_ref().host))
    }

    async fn list(&self, _: Request<v1::ListHostsRequest>) -> Reply<v1::ListHostsResponse> {
        reply(Ok(v1::ListHostsResponse { hosts: self.watch.items() }))
    }

    async fn watch(&self, request: Request<v1::WatchHostsRequest>) -> Reply<Self::WatchStream> {
        let (caller, request) = rpc::open(request)?;
        let answers = request.answers_questions && caller.scope == Scope::Owner;
        let attendance = answers.then(|| self.attend(&request.answers_only_for));
        replies(Ok(self.watch.subscribe().map(move |changes| {
            let _for_as_long_as_it_watches = &attendance;
            Ok(v1::HostChanges {
                revision: changes.revision,
                snapshot: changes.snapshot,
                changed: changes.changed,
                removed_ids: changes.removed_ids,
            })
        })))
    }

    async fn suggest(
        &self,
        _: Request<v1::SuggestHostsRequest>,
    ) -> Reply<v1::SuggestHostsResponse> {
        let added = self.watch.items();
        let read = move || {
            let suggestions = suggest::suggestions(&lumbridge_home::user::home_folder()?, &added);
            Ok(v1::SuggestHostsResponse { suggestions })
        };
        reply(blocking(read).await.flatten())
    }

    async fn add(&self, request: Request<v1::AddHostRequest>) -> Reply<v1::Host> {
        once!(self.add_host(request), caller_env)
    }

    async fn connect(&self, request: Request<v1::ConnectHostRequest>) -> Reply<v1::Host> {
        once!(self.connect_host(request), caller_env)
    }

    async fn disconnect(&self, request: Request<v1::DisconnectHostRequest>) -> Reply<v1::Host> {
        once!(self.disconnect_host(request))
    }

    async fn forget(
        &self,
        request: Request<v1::ForgetHostRequest>,
    ) -> Reply<v1::ForgetHostResponse> {
        once!(self.forget_host(request))
    }

    async fn install(
        &self,
        request: Request<v1::InstallHostRequest>,
    ) -> Reply<v1::InstallHostResponse> {
        once!(self.install_host(request), caller_env)
    }

    async fn answer(
        &self,
        request: Request<v1::AnswerHostRequest>,
    ) -> Reply<v1::AnswerHostResponse> {
        reply(self.answer_question(request.into_inner()).map(|()| v1::AnswerHostResponse {}))
    }
}
