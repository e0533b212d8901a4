//! Tables whose rows are an id and one JSON record.

use lumbridge_core::Problem;
use prost::Message;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::AssertSqlSafe;

use super::{Receipt, Store, problem};

pub trait Stored: Serialize + DeserializeOwned + Sync {
    const TABLE: &'static str;

    fn key(&self) -> &str;
}

/// For a write that no request is waiting on.
pub const NO_RECEIPT: Option<(&Receipt, &())> = None;

impl Store {
    /// Oldest first. A record that cannot be read stays where it is, and costs only itself.
    pub async fn load<T: Stored>(&self) -> Result<Vec<T>, Problem> {
        let sql = AssertSqlSafe(format!("SELECT id, record FROM {} ORDER BY rowid", T::TABLE));
        let rows: Vec<(String, String)> =
            sqlx::query_as(sql).fetch_all(&self.pool).await.map_err(problem)?;
        let read = |(id, record): (String, String)| {
            let unreadable = |error| tracing::error!("cannot read {id} in {}: {error}", T::TABLE);
            serde_json::from_str(&record).map_err(unreadable).ok()
        };
        Ok(rows.into_iter().filter_map(read).collect())
    }

    /// Whether or not it can be read.
    pub async fn has<T: Stored>(&self, id: &str) -> Result<bool, Problem> {
        let sql = AssertSqlSafe(format!("SELECT count(*) FROM {} WHERE id = ?", T::TABLE));
        sqlx::query_scalar(sql).bind(id).fetch_one(&self.pool).await.map_err(problem)
    }

    pub async fn put<T: Stored>(
        &self,
        record: &T,
        receipt: Option<(&Receipt, &impl Message)>,
    ) -> Result<(), Problem> {
        let sql = format!(
            "INSERT INTO {} VALUES (?1, ?2) ON CONFLICT DO UPDATE SET record = ?2",
            T::TABLE
        );
        let json = serde_json::to_string(record).map_err(Problem::internal)?;
        self.write(sqlx::query(AssertSqlSafe(sql)).bind(record.key()).bind(json), receipt).await
    }

    pub async fn delete<T: Stored>(
        &self,
        id: &str,
        receipt: Option<(&Receipt, &impl Message)>,
    ) -> Result<(), Problem> {
        let sql = AssertSqlSafe(format!("DELETE FROM {} WHERE id = ?", T::TABLE));
        self.write(sqlx::query(sql).bind(id), receipt).await
    }

    async fn write(
        &self,
        query: sqlx::query::Query<'_, sqlx::Sqlite, sqlx::sqlite::SqliteArguments>,
        receipt: Option<(&Receipt, &impl Message)>,
    ) -> Result<(), Problem> {
        let mut transaction = self.pool.begin().await.map_err(problem)?;
        query.execute(&mut *transaction).await.map_err(problem)?;
        if let Some((receipt, response)) = receipt {
            receipt.record(&mut transaction, response).await?;
        }
        transaction.commit().await.map_err(problem)
    }
}
