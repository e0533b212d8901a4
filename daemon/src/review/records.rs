//! Stores which files have been viewed, and the pull request as it was last seen.

use std::collections::HashMap;

use lumbridge_api::v1;
use lumbridge_core::Problem;
use prost::Message;
use sqlx::SqlitePool;

use super::Reviews;
use super::changes::content_version;
use super::reviews::Checkout;
use crate::store::{Receipt, problem};

/// The version of each file that was marked as viewed.
pub async fn marks(pool: &SqlitePool, task: &str) -> Result<HashMap<Vec<u8>, String>, Problem> {
    let query = sqlx::query_as("SELECT path, version FROM review_marks WHERE task_id = ?");
    Ok(query.bind(task).fetch_all(pool).await.map_err(problem)?.into_iter().collect())
}

pub async fn pull_request(
    pool: &SqlitePool,
    task: &str,
) -> Result<Option<v1::PullRequest>, Problem> {
    let query = sqlx::query_scalar("SELECT last_seen FROM review_pull_requests WHERE task_id = ?");
    let stored: Option<Vec<u8>> = query.bind(task).fetch_optional(pool).await.map_err(problem)?;
    Ok(stored.and_then(|stored| v1::PullRequest::decode(&stored[..]).ok()))
}

impl Reviews {
    pub(super) async fn mark(
        self,
        checkout: Checkout,
        request: v1::MarkViewedRequest,
        receipt: Receipt,
    ) -> Result<v1::MarkViewedResponse, Problem> {
        let versions = checkout.run(move |checkout| {
            let version =
                |file: &v1::ReviewFile| (file.path.clone(), content_version(file).to_owned());
            // A mark with the version that was seen needs no reading: on another it does not show.
            let (seen, named): (Vec<_>, Vec<_>) =
                request.files.into_iter().partition(|one| !one.version.is_empty());
            let as_seen = |one: v1::ReviewSelection| {
                version(&v1::ReviewFile {
                    path: one.path,
                    version: one.version,
                    ..Default::default()
                })
            };
            let mut versions: Vec<_> = seen.into_iter().map(as_seen).collect();
            if versions.is_empty() || !named.is_empty() {
                let changes = checkout.changes_in(v1::ReviewScope::All, &named)?;
                for selection in &named {
                    versions.extend(changes.selected(selection)?.into_iter().map(version));
                }
            }
            Ok(versions)
        });
        let versions = versions.await?;
        let mut transaction = self.store.pool().begin().await.map_err(problem)?;
        for (path, version) in &versions {
            let query = match request.viewed {
                true => sqlx::query(
                    "INSERT OR REPLACE INTO review_marks (version, task_id, path) VALUES (?, ?, ?)",
                )
                .bind(version),
                false => sqlx::query("DELETE FROM review_marks WHERE task_id = ? AND path = ?"),
            };
            query
                .bind(&checkout.task.id)
                .bind(&path[..])
                .execute(&mut *transaction)
                .await
                .map_err(problem)?;
        }
        receipt.record(&mut transaction, &()).await?;
        transaction.commit().await.map_err(problem)?;
        self.announce(&checkout.task);
        Ok(v1::MarkViewedResponse {})
    }

    /// The answer is good even if it cannot be stored.
    pub(super) async fn remember(&self, task: &v1::Task, seen: Option<&v1::PullRequest>) {
        let query = match seen {
            Some(seen) => sqlx::query(
                "INSERT OR REPLACE INTO review_pull_requests (last_seen, task_id) VALUES (?, ?)",
            )
            .bind(seen.encode_to_vec()),
            None => sqlx::query("DELETE FROM review_pull_requests WHERE task_id = ?"),
        };
        match query.bind(&task.id).execute(self.store.pool()).await {
            Ok(done) if done.rows_affected() > 0 => self.announce(task),
            Ok(_) => {}
            Err(error) => tracing::warn!("a pull request was not stored: {}", problem(error)),
        }
    }
}
