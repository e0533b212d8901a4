//! The Secrets service.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::StreamExt;
use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_secrets::{Secret, names};
use tonic::Request;

use super::{Secrets, audit};
use crate::rpc::{self, Replies, Reply, replies, reply};
use crate::watch::Changes;

impl Secrets {
    async fn set_once(
        &self,
        mut request: v1::SetSecretRequest,
    ) -> Result<v1::SecretChanged, Problem> {
        names::check_name(&request.name)?;
        let value = Secret::parse(&request.value.take().unwrap_or_default().text)?;
        let identity = v1::SetSecretRequest { caller_env: Default::default(), ..request.clone() };
        let is_repeat = Arc::new(AtomicBool::new(true));
        let work = {
            let (secrets, request) = (self.clone(), request.clone());
            let (value, is_repeat) = (value.clone(), is_repeat.clone());
            move |receipt| {
                is_repeat.store(false, Ordering::Relaxed);
                secrets.set(request, value, receipt)
            }
        };
        let changed: v1::SecretChanged =
            self.store.once(&identity.request_id, &identity, work).await?;
        if is_repeat.load(Ordering::Relaxed) {
            self.check_repeat(&request, &value, changed.version).await?;
        }
        Ok(changed)
    }
}

#[tonic::async_trait]
impl v1::secrets_server::Secrets for Secrets {
    type WatchStream = Replies<v1::SecretChanges>;

    async fn list(&self, _: Request<v1::ListSecretsRequest>) -> Reply<v1::ListSecretsResponse> {
        self.publish();
        reply(Ok(v1::ListSecretsResponse { secrets: self.list.items() }))
    }

    async fn watch(&self, _: Request<v1::WatchSecretsRequest>) -> Reply<Self::WatchStream> {
        let wire = |Changes { revision, snapshot, changed, removed_ids }| {
            Ok(v1::SecretChanges { revision, snapshot, changed, removed_ids })
        };
        replies(Ok(self.list.subscribe().map(wire)))
    }

    async fn set(&self, request: Request<v1::SetSecretRequest>) -> Reply<v1::SecretChanged> {
        reply(self.set_once(request.into_inner()).await)
    }

    async fn remove(&self, request: Request<v1::RemoveSecretRequest>) -> Reply<v1::SecretChanged> {
        let (request, secrets) = (request.into_inner(), self.clone());
        let identity =
            v1::RemoveSecretRequest { caller_env: Default::default(), ..request.clone() };
        let work = |receipt| secrets.remove(request, receipt);
        reply(self.store.once(&identity.request_id, &identity, work).await)
    }

    async fn grant(&self, request: Request<v1::GrantSecretRequest>) -> Reply<v1::SecretChanged> {
        let (request, secrets) = (request.into_inner(), self.clone());
        let identity = v1::GrantSecretRequest { caller_env: Default::default(), ..request.clone() };
        let work = |receipt| secrets.grant(request, receipt);
        reply(self.store.once(&identity.request_id, &identity, work).await)
    }

    async fn revoke(&self, request: Request<v1::RevokeSecretRequest>) -> Reply<v1::SecretChanged> {
        let (request, secrets) = (request.into_inner(), self.clone());
        let identity = request.clone();
        let work = |receipt| secrets.revoke(request, receipt);
        reply(self.store.once(&identity.request_id, &identity, work).await)
    }

    async fn audit(
        &self,
        request: Request<v1::AuditSecretsRequest>,
    ) -> Reply<v1::AuditSecretsResponse> {
        reply(audit::read(self.store.pool(), request.into_inner()).await)
    }

    async fn lend(
        &self,
        request: Request<v1::LendSecretsRequest>,
    ) -> Reply<v1::LendSecretsResponse> {
        // Its own task, so that a link that breaks cannot leave memory behind the database.
        let borrowed = tokio::spawn(self.clone().borrow(request.into_inner())).await;
        reply(borrowed.map_err(Problem::internal).flatten())
    }

    async fn get_git_credential(
        &self,
        request: Request<v1::GetGitCredentialRequest>,
    ) -> Reply<v1::GitCredential> {
        let (caller, request) = rpc::open(request)?;
        reply(self.git_credential(&caller, request).await)
    }
}
