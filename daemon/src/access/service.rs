//! The Tokens service.

use lumbridge_api::v1;
use lumbridge_core::access::Principal;
use lumbridge_core::{Problem, text};
use tonic::Request;

use super::tokens::{Token, Tokens};
use crate::rpc::{Reply, reply};
use crate::sessions::Sessions;
use crate::store::{Receipt, Store, problem};

/// Those that the user has made. An agent's launch token ends with its session.
const MAX_TOKENS: usize = 256;

#[derive(Clone)]
pub struct TokenService {
    pub tokens: Tokens,
    pub store: Store,
    pub sessions: Sessions,
}

impl From<Token> for v1::Token {
    fn from(token: Token) -> Self {
        Self {
            capability: v1::Capability::from(token.capability()).into(),
            id: token.id,
            name: token.name,
            session_id: token.session_id.unwrap_or_default(),
        }
    }
}

impl TokenService {
    async fn mint(
        self,
        request: v1::CreateTokenRequest,
        receipt: Receipt,
    ) -> Result<v1::Token, Problem> {
        let capability = request.capability().known().ok_or_else(|| {
            Problem::invalid("a token needs a capability")
                .hint("choose observe, configure or execute")
        })?;
        if self.tokens.list().iter().filter(|it| it.launch_run.is_none()).count() >= MAX_TOKENS {
            return Err(Problem::refused(format!("there are already {MAX_TOKENS} tokens"))
                .hint("revoke one; `lumbridge token ls` lists them"));
        }
        let session = (!request.session.is_empty())
            .then(|| self.sessions.find(&Principal::OWNER, &request.session));
        let session_id = session.transpose()?.map(|session| session.id.to_string());
        let token = self.tokens.mint(text::name(&request.name)?, capability, session_id);
        let response = v1::Token::from(token.clone());
        let mut transaction = self.store.pool().begin().await.map_err(problem)?;
        token.insert(&mut transaction).await?;
        receipt.record(&mut transaction, &response).await?;
        transaction.commit().await.map_err(problem)?;
        self.tokens.admit(token);
        Ok(response)
    }

    async fn withdraw(
        self,
        query: String,
        receipt: Receipt,
    ) -> Result<v1::RevokeTokenResponse, Problem> {
        let token = self.tokens.find(&query)?;
        let write = || async {
            let mut transaction = self.store.pool().begin().await.map_err(problem)?;
            token.delete(&mut transaction).await?;
            receipt.record(&mut transaction, &v1::RevokeTokenResponse {}).await?;
            transaction.commit().await.map_err(problem)
        };
        self.store.essential(write).await?;
        self.tokens.revoke(&token);
        Ok(v1::RevokeTokenResponse {})
    }
}

#[tonic::async_trait]
impl v1::tokens_server::Tokens for TokenService {
    async fn create(
        &self,
        request: Request<v1::CreateTokenRequest>,
    ) -> Reply<v1::CreateTokenResponse> {
        let (request, service) = (request.into_inner(), self.clone());
        let asked = request.clone();
        let token = self
            .store
            .once(&request.request_id, &request, |receipt| service.mint(asked, receipt))
            .await;
        reply(token.map(|token| v1::CreateTokenResponse {
            secret: self.tokens.secret_of(&token.id),
            token: Some(token),
        }))
    }

    async fn list(&self, _: Request<v1::ListTokensRequest>) -> Reply<v1::ListTokensResponse> {
        reply(Ok(v1::ListTokensResponse {
            tokens: self.tokens.list().into_iter().map(Into::into).collect(),
        }))
    }

    async fn revoke(
        &self,
        request: Request<v1::RevokeTokenRequest>,
    ) -> Reply<v1::RevokeTokenResponse> {
        let (request, service) = (request.into_inner(), self.clone());
        let query = request.token.clone();
        reply(
            self.store
                .once(&request.request_id, &request, |receipt| service.withdraw(query, receipt))
                .await,
        )
    }
}
