//! The owner's token, and the lesser ones that the owner makes.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lumbridge_core::access::{Capability, Principal, Scope};
use lumbridge_core::lookup::{self, Named};
use lumbridge_core::{Problem, SessionId, TokenId};
use lumbridge_home::{Home, private_file};
use ring::{digest, hmac, rand};
use sqlx::SqliteConnection;
use tokio_util::sync::CancellationToken;

use crate::store::{Store, problem};

const SECRET_BYTES: usize = 32;

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Token {
    pub id: String,
    pub name: String,
    hash: Vec<u8>,
    capability: String,
    pub session_id: Option<String>,
    /// For a launch token, the run of its session that it ends with.
    pub launch_run: Option<u32>,
}

impl Token {
    /// One that this release does not know allows the least.
    pub fn capability(&self) -> Capability {
        Capability::parse(&self.capability).unwrap_or(Capability::Observe)
    }

    pub async fn insert(&self, transaction: &mut SqliteConnection) -> Result<(), Problem> {
        sqlx::query(
            "INSERT INTO tokens (id, name, hash, capability, session_id, launch_run)
             VALUES (?, ?, ?, ?, ?, ?)",
        )
        .bind(&self.id)
        .bind(&self.name)
        .bind(&self.hash)
        .bind(&self.capability)
        .bind(&self.session_id)
        .bind(self.launch_run)
        .execute(transaction)
        .await
        .map(drop)
        .map_err(problem)
    }

    pub async fn delete(&self, transaction: &mut SqliteConnection) -> Result<(), Problem> {
        let query = sqlx::query("DELETE FROM tokens WHERE id = ?").bind(&self.id);
        query.execute(transaction).await.map(drop).map_err(problem)
    }
}

impl Named for Token {
    const KIND: &'static str = "token";
    const LIST_COMMAND: &'static str = "lumbridge token ls";

    fn id(&self) -> &str {
        &self.id
    }

    fn name(&self) -> &str {
        &self.name
    }
}

pub struct Grant {
    pub principal: Principal,
    /// Nothing for the owner, whose token cannot be revoked.
    pub revoked: Option<CancellationToken>,
    /// For a launch token, the session and the run that it ends with.
    pub launch: Option<(String, u32)>,
}

type ByHash = HashMap<Vec<u8>, (Token, CancellationToken)>;

/// Secrets are compared by their hashes, so the time that a comparison takes tells nothing.
#[derive(Clone)]
pub struct Tokens {
    owner_hash: Arc<[u8]>,
    key: hmac::Key,
    lesser: Arc<Mutex<ByHash>>,
}

fn hash(secret: &str) -> Vec<u8> {
    digest::digest(&digest::SHA256, secret.as_bytes()).as_ref().to_vec()
}

impl Tokens {
    pub async fn load(home: &Home, store: &Store) -> Result<Self, Problem> {
        let owner = owner_secret(home)?;
        let tokens = Self {
            owner_hash: hash(&owner).into(),
            key: hmac::Key::new(hmac::HMAC_SHA256, owner.as_bytes()),
            lesser: Arc::default(),
        };
        let stored = sqlx::query_as("SELECT * FROM tokens").fetch_all(store.pool()).await;
        stored.map_err(problem)?.into_iter().for_each(|token| tokens.admit(token));
        Ok(tokens)
    }

    fn lesser(&self) -> MutexGuard<'_, ByHash> {
        self.lesser.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn grant(&self, secret: &str) -> Option<Grant> {
        let hash = hash(secret);
        if hash[..] == self.owner_hash[..] {
            return Some(Grant { principal: Principal::OWNER, revoked: None, launch: None });
        }
        let (token, revoked) = self.lesser().get(&hash)?.clone();
        let scope = token
            .session_id
            .as_ref()
            .map_or(Scope::Host, |id| Scope::Session(SessionId::stored(id)));
        Some(Grant {
            principal: Principal {
                capability: token.capability(),
                scope,
                launch: token.launch_run.is_some(),
            },
            revoked: Some(revoked),
            launch: token.session_id.zip(token.launch_run),
        })
    }

    /// Derived, so that a repeated request can be given the secret again though it is not stored.
    pub fn secret_of(&self, token_id: &str) -> String {
        hex::encode(hmac::sign(&self.key, token_id.as_bytes()))
    }

    /// A token that works once it is admitted.
    pub fn mint(&self, name: String, capability: Capability, session_id: Option<String>) -> Token {
        let id = TokenId::generate().to_string();
        Token {
            hash: hash(&self.secret_of(&id)),
            id,
            name,
            capability: capability.as_str().into(),
            session_id,
            launch_run: None,
        }
    }

    pub fn admit(&self, token: Token) {
        self.lesser().insert(token.hash.clone(), (token, CancellationToken::new()));
    }

    pub fn revoke(&self, token: &Token) {
        if let Some((_, revoked)) = self.lesser().remove(&token.hash) {
            revoked.cancel();
        }
    }

    pub fn list(&self) -> Vec<Token> {
        let mut tokens: Vec<Token> =
            self.lesser().values().map(|(token, _)| token.clone()).collect();
        tokens.sort_by(|one, other| (&one.name, &one.id).cmp(&(&other.name, &other.id)));
        tokens
    }

    pub fn find(&self, query: &str) -> Result<Token, Problem> {
        lookup::find(self.list().iter(), query).cloned()
    }
}

/// Made once, and again only if the file has been lost or damaged.
fn owner_secret(home: &Home) -> Result<String, Problem> {
    let path = home.owner_token();
    let stored = std::fs::read_to_string(&path).unwrap_or_default();
    if hex::decode(stored.trim()).is_ok_and(|bytes| bytes.len() == SECRET_BYTES) {
        return Ok(stored.trim().to_owned());
    }
    let random = rand::generate::<[u8; SECRET_BYTES]>(&rand::SystemRandom::new());
    let secret = hex::encode(
        random.map_err(|_| Problem::internal("the system gave no random bytes"))?.expose(),
    );
    let write = || {
        let mut file = private_file(&path)?;
        file.set_len(0)?;
        file.write_all(secret.as_bytes())?;
        file.sync_all()?;
        // Lesser tokens are derived from it.
        lumbridge_home::durable::sync_entry(&path)
    };
    write().map_err(|error| Problem::io(format!("write {}", path.display()), &error))?;
    Ok(secret)
}
