//! Runs each mutation once, however often its request arrives.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use lumbridge_core::{Problem, ProblemKind, RequestId};
use prost::{Message, Name};
use ring::digest::{Context, SHA256};
use sqlx::SqliteConnection;

use super::{Store, problem};

const KEPT_SECONDS: i64 = 30 * 24 * 60 * 60;

/// A lock for each request id that is being served. A repeat waits for the first to finish.
#[derive(Clone, Default)]
pub(super) struct InFlight(Arc<Mutex<HashMap<RequestId, Weak<tokio::sync::Mutex<()>>>>>);

impl InFlight {
    fn lock_for(&self, id: &RequestId) -> Arc<tokio::sync::Mutex<()>> {
        let mut locks = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        locks.retain(|_, lock| lock.strong_count() > 0);
        let lock = locks.get(id).and_then(Weak::upgrade).unwrap_or_default();
        locks.insert(id.clone(), Arc::downgrade(&lock));
        lock
    }
}

/// The right to carry out one request. A request that fails records nothing, and can be repeated.
pub struct Receipt {
    id: RequestId,
    fingerprint: [u8; 32],
}

impl Receipt {
    pub fn request_id(&self) -> &RequestId {
        &self.id
    }

    /// The same for a repeat of the request, and for no other.
    pub fn fingerprint(&self) -> [u8; 32] {
        self.fingerprint
    }

    /// Call it in the transaction that makes the change.
    pub async fn record(
        &self,
        transaction: &mut SqliteConnection,
        response: &impl Message,
    ) -> Result<(), Problem> {
        sqlx::query("DELETE FROM receipts WHERE created_at < unixepoch() - ?")
            .bind(KEPT_SECONDS)
            .execute(&mut *transaction)
            .await
            .map_err(problem)?;
        sqlx::query(
            "INSERT OR REPLACE INTO receipts (request_id, fingerprint, response) VALUES (?, ?, ?)",
        )
        .bind(self.id.as_str())
        .bind(&self.fingerprint[..])
        .bind(response.encode_to_vec())
        .execute(transaction)
        .await
        .map(drop)
        .map_err(problem)
    }

    /// Withdraws the receipt of a request that turned out to have done nothing.
    pub async fn forget(
        transaction: &mut SqliteConnection,
        request_id: &str,
    ) -> Result<(), Problem> {
        let query = sqlx::query("DELETE FROM receipts WHERE request_id = ?").bind(request_id);
        query.execute(transaction).await.map(drop).map_err(problem)
    }
}

impl Store {
    /// Runs `work` unless this request id has a receipt, and otherwise returns the first result.
    /// The work goes on to its end even if the caller leaves.
    pub async fn once<Request: Name, Response, Work>(
        &self,
        request_id: &str,
        request: &Request,
        work: impl FnOnce(Receipt) -> Work + Send + 'static,
    ) -> Result<Response, Problem>
    where
        Response: Message + Default + 'static,
        Work: Future<Output = Result<Response, Problem>> + Send,
    {
        let id = RequestId::parse(request_id)?;
        let receipt = Receipt { fingerprint: fingerprint(request), id };
        let store = self.clone();
        let task = tokio::spawn(async move {
            let lock = store.in_flight.lock_for(&receipt.id);
            let _serving = lock.lock().await;
            match store.first_result(&receipt).await? {
                Some(response) => Response::decode(&response[..]).map_err(Problem::internal),
                None => work(receipt).await,
            }
        });
        task.await.map_err(Problem::internal)?
    }

    /// Whether a request took effect. If it is under way, that is known when it ends.
    pub async fn has_receipt(&self, request_id: &str) -> Result<bool, Problem> {
        let lock = self.in_flight.lock_for(&RequestId::parse(request_id)?);
        let _ended = lock.lock().await;
        let query = sqlx::query_scalar("SELECT count(*) FROM receipts WHERE request_id = ?");
        query.bind(request_id).fetch_one(&self.pool).await.map_err(problem)
    }

    /// Makes repeats of a request wait, while recovery finds out whether it took effect.
    pub fn hold(&self, request_id: &str) -> Option<tokio::sync::OwnedMutexGuard<()>> {
        self.in_flight.lock_for(&RequestId::stored(request_id)).try_lock_owned().ok()
    }

    /// For a change that is made outside the database and is harmless to make again. It has
    /// happened, so a failure to record it is not the caller's failure.
    pub async fn record_after<Response: Message>(
        &self,
        receipt: &Receipt,
        response: Response,
    ) -> Response {
        let write = async {
            let mut transaction = self.pool.begin().await.map_err(problem)?;
            receipt.record(&mut transaction, &response).await?;
            transaction.commit().await.map_err(problem)
        };
        if let Err(problem) = write.await {
            tracing::warn!("a receipt was not stored: {problem}");
        }
        response
    }

    async fn first_result(&self, receipt: &Receipt) -> Result<Option<Vec<u8>>, Problem> {
        let stored: Option<(Vec<u8>, Vec<u8>)> =
            sqlx::query_as("SELECT fingerprint, response FROM receipts WHERE request_id = ?")
                .bind(receipt.id.as_str())
                .fetch_optional(&self.pool)
                .await
                .map_err(problem)?;
        match stored {
            Some((fingerprint, _)) if fingerprint != receipt.fingerprint => {
                let message = format!(
                    "request id {:?} conflicts with an earlier, different request",
                    receipt.id.as_str()
                );
                Err(Problem::new(ProblemKind::Conflict, message).hint("use a new request id"))
            }
            stored => Ok(stored.map(|(_, response)| response)),
        }
    }
}

/// Requests for different methods can encode alike, so the message's name is hashed too.
fn fingerprint<Request: Name>(request: &Request) -> [u8; 32] {
    let name = Request::full_name();
    let mut context = Context::new(&SHA256);
    for part in [name.as_bytes(), b"\0", &request.encode_to_vec()] {
        context.update(part);
    }
    context.finish().as_ref().try_into().unwrap_or_default()
}
