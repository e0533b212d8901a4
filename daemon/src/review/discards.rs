//! The record of discards. A discard is saved and recorded first, and only then carried out.

use lumbridge_api::v1;
use lumbridge_core::{DiscardId, Problem, lookup};
use sqlx::SqlitePool;

use super::reviews::Checkout;
use super::{Reviews, discard, recovery, stage};
use crate::store::{Receipt, problem};

/// For each task. The refs of older ones are deleted.
const KEPT: usize = 100;

fn recovery_ref(task: &str, id: &str) -> String {
    format!("refs/lumbridge/discarded/{task}/{id}")
}

/// The latest first.
pub async fn list(pool: &SqlitePool, task: &str) -> Result<Vec<v1::ReviewDiscard>, Problem> {
    let query =
        "SELECT id, summary, created_at FROM review_discards WHERE task_id = ? ORDER BY rowid DESC";
    let rows: Vec<(String, String, i64)> =
        sqlx::query_as(query).bind(task).fetch_all(pool).await.map_err(problem)?;
    let describe = |(id, summary, created_at): (String, _, _)| v1::ReviewDiscard {
        recovery_ref: recovery_ref(task, &id),
        id,
        summary,
        created_at,
    };
    Ok(rows.into_iter().map(describe).collect())
}

impl Reviews {
    pub(super) async fn discard_changes(
        &self,
        checkout: &Checkout,
        request: v1::DiscardChangesRequest,
        receipt: Receipt,
    ) -> Result<v1::ReviewDiscard, Problem> {
        let (pool, fingerprint) = (self.store.pool(), receipt.fingerprint());
        // Hunks are numbered afresh once one is gone, so a repeat must not choose again.
        let begun = sqlx::query_scalar("SELECT id FROM review_discards WHERE unfinished = ?");
        let id = match begun.bind(&fingerprint[..]).fetch_optional(pool).await.map_err(problem)? {
            Some(id) => id,
            None => self.begin_discard(checkout, request, &fingerprint).await?,
        };
        let all = list(pool, &checkout.task.id).await?;
        let discard = lookup::find(all.iter(), &id)?.clone();
        let name = discard.recovery_ref.clone();
        checkout
            .run(move |Checkout { git, .. }| recovery::check(git, &name, false)?.carry_out(git))
            .await?;

        let mut transaction = pool.begin().await.map_err(problem)?;
        let finish = sqlx::query("UPDATE review_discards SET unfinished = NULL WHERE id = ?");
        finish.bind(&id).execute(&mut *transaction).await.map_err(problem)?;
        receipt.record(&mut transaction, &discard).await?;
        transaction.commit().await.map_err(problem)?;
        for old in all.iter().skip(KEPT) {
            if let Err(problem) = self.forget_discard(checkout, old).await {
                tracing::warn!("an old discard stays: {problem}");
            }
        }
        Ok(discard)
    }

    async fn begin_discard(
        &self,
        checkout: &Checkout,
        request: v1::DiscardChangesRequest,
        fingerprint: &[u8],
    ) -> Result<String, Problem> {
        self.store.require_space()?;
        let id = DiscardId::generate().to_string();
        let name = recovery_ref(&checkout.task.id, &id);
        let checkout = &checkout.durable();
        let saved = checkout.run(move |checkout| {
            stage::require_free_index(&checkout.git)?;
            let changes = checkout.changes_in(request.scope(), &request.changes)?;
            let (commit, summary) = discard::save(&changes, &request.changes)?;
            recovery::check(&checkout.git, &commit, false)?;
            checkout.git.quietly(["update-ref", &name, &commit]).run()?;
            checkout.git.sync().map(|()| summary)
        });
        let summary = saved.await?;
        sqlx::query("INSERT INTO review_discards (id, task_id, unfinished, summary, created_at) VALUES (?, ?, ?, ?, unixepoch())")
            .bind(&id)
            .bind(&checkout.task.id)
            .bind(fingerprint)
            .bind(summary)
            .execute(self.store.pool())
            .await
            .map_err(problem)?;
        Ok(id)
    }

    async fn forget_discard(
        &self,
        checkout: &Checkout,
        discard: &v1::ReviewDiscard,
    ) -> Result<(), Problem> {
        let forget = sqlx::query("DELETE FROM review_discards WHERE id = ?").bind(&discard.id);
        forget.execute(self.store.pool()).await.map_err(problem)?;
        delete_ref(checkout, discard).await
    }

    pub(super) async fn bring_back(
        &self,
        checkout: &Checkout,
        query: &str,
        receipt: Receipt,
    ) -> Result<v1::ReviewDiscard, Problem> {
        let all = list(self.store.pool(), &checkout.task.id).await?;
        let discard = match query {
            "" => all.first().ok_or_else(|| {
                Problem::not_found("nothing has been discarded in this task")
                    .hint("`lumbridge task restore` brings back a task that was removed")
            }),
            query => lookup::find(all.iter(), query),
        }?;
        let name = discard.recovery_ref.clone();
        checkout
            .run(move |Checkout { git, .. }| recovery::check(git, &name, true)?.carry_out(git))
            .await?;
        let mut transaction = self.store.pool().begin().await.map_err(problem)?;
        let forget = sqlx::query("DELETE FROM review_discards WHERE id = ?").bind(&discard.id);
        forget.execute(&mut *transaction).await.map_err(problem)?;
        receipt.record(&mut transaction, discard).await?;
        transaction.commit().await.map_err(problem)?;
        if let Err(problem) = delete_ref(checkout, discard).await {
            tracing::warn!("{} stays: {problem}", discard.recovery_ref);
        }
        Ok(discard.clone())
    }
}

async fn delete_ref(checkout: &Checkout, discard: &v1::ReviewDiscard) -> Result<(), Problem> {
    let name = discard.recovery_ref.clone();
    checkout
        .run(move |checkout| checkout.git.quietly(["update-ref", "-d", &name]).run().map(drop))
        .await
}
