//! The graphs' rows.

use std::collections::BTreeMap;

use lumbridge_core::Problem;
use lumbridge_jobs::{Graph, Job, Lane, Settings, Unsaved};
use prost::Message;
use sqlx::{AssertSqlSafe, SqliteConnection};

use super::Graphs;
use crate::store::{Receipt, Store, Stored, problem};

macro_rules! stored {
    ($record:ty, $table:literal, $key:ident) => {
        impl Stored for $record {
            const TABLE: &'static str = $table;

            fn key(&self) -> &str {
                &self.$key
            }
        }
    };
}

stored!(Job, "jobs", id);
stored!(Lane, "lanes", id);
stored!(Settings, "dispatchers", project);

pub async fn load(store: &Store) -> Result<Graphs, Problem> {
    let mut rows: BTreeMap<String, (Settings, Vec<Job>, Vec<Lane>)> = BTreeMap::new();
    for settings in store.load::<Settings>().await? {
        rows.insert(settings.project.clone(), (settings, Vec::new(), Vec::new()));
    }
    for job in store.load::<Job>().await? {
        rows.entry(job.project.clone()).or_default().1.push(job);
    }
    for lane in store.load::<Lane>().await? {
        rows.entry(lane.project.clone()).or_default().2.push(lane);
    }
    let graphs = rows.into_iter().map(|(project, (settings, jobs, lanes))| {
        (project.clone(), Graph::load(Settings { project, ..settings }, jobs, lanes))
    });
    Ok(graphs.collect())
}

pub async fn save(
    store: &Store,
    unsaved: &Unsaved<'_>,
    receipt: Option<(&Receipt, &impl Message)>,
) -> Result<(), Problem> {
    let mut transaction = store.pool().begin().await.map_err(problem)?;
    if let Some(settings) = unsaved.settings {
        write(&mut transaction, settings.key(), Some(settings)).await?;
    }
    for &(id, job) in &unsaved.jobs {
        write(&mut transaction, id, job).await?;
    }
    for &(id, lane) in &unsaved.lanes {
        write(&mut transaction, id, lane).await?;
    }
    if let Some((receipt, response)) = receipt {
        receipt.record(&mut transaction, response).await?;
    }
    transaction.commit().await.map_err(problem)
}

/// With no record, deletes it.
async fn write<T: Stored>(
    transaction: &mut SqliteConnection,
    id: &str,
    record: Option<&T>,
) -> Result<(), Problem> {
    let query = match record {
        Some(record) => {
            let sql = format!(
                "INSERT INTO {} VALUES (?2, ?1) ON CONFLICT DO UPDATE SET record = ?1",
                T::TABLE
            );
            sqlx::query(AssertSqlSafe(sql))
                .bind(serde_json::to_string(record).map_err(Problem::internal)?)
        }
        None => sqlx::query(AssertSqlSafe(format!("DELETE FROM {} WHERE id = ?", T::TABLE))),
    };
    query.bind(id).execute(transaction).await.map(drop).map_err(problem)
}

/// For a project that was removed.
pub async fn forget(store: &Store, project: &str) -> Result<(), Problem> {
    for table in [Job::TABLE, Lane::TABLE, Settings::TABLE] {
        let sql =
            format!("DELETE FROM {table} WHERE json_valid(record) AND record ->> 'project' = ?");
        sqlx::query(AssertSqlSafe(sql))
            .bind(project)
            .execute(store.pool())
            .await
            .map_err(problem)?;
    }
    Ok(())
}
