//! Takes out of a copy of the database whatever could let someone in. No table has a secret's value,
//! but a user can type one wherever a variable is set.

use lumbridge_api::v1;
use lumbridge_core::Problem;
use prost::Message;
use sqlx::SqliteConnection;

use crate::store::problem;

const STATEMENTS: [&str; 5] = [
    // They are only hashes, but a restore must not bring back a token that has been revoked since.
    "DELETE FROM tokens",
    // Nor lend a secret again to a host that has lost it.
    "DELETE FROM secret_grants
     WHERE CASE WHEN json_valid(record) THEN record -> '$.holder.host' IS NOT NULL ELSE 1 END",
    // A script's variables are Lumbridge's own.
    "UPDATE sessions SET launch = CASE
         WHEN NOT json_valid(launch) THEN '{}'
         WHEN launch ->> 'owner' LIKE 'script:%' THEN launch
         ELSE json_remove(launch, '$.env')
     END",
    "DELETE FROM profiles WHERE NOT json_valid(record)",
    // Other hosts' profiles, which their next links bring again.
    "DELETE FROM mirror_rows WHERE list = 'Profiles'",
];

/// A profile's other variables choose its provider, and without them it would quietly use another.
const CREDENTIAL_WORDS: [&str; 8] =
    ["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH", "COOKIE", "HEADER"];
/// These count only as a whole word of a name.
const CREDENTIAL_INITIALS: [&str; 3] = ["PAT", "PW", "PWD"];

fn is_credential_word(word: &str) -> bool {
    CREDENTIAL_INITIALS.contains(&word)
        || (word != "AUTHOR" && CREDENTIAL_WORDS.iter().any(|part| word.contains(part)))
}

fn looks_like_credential(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let address = value.split_once("://").map(|(_, rest)| rest);
    let authority = address.and_then(|address| address.split('/').next());
    let is_number = !value.is_empty() && value.len() < 8 && value.parse::<u32>().is_ok();
    (name.split('_').any(is_credential_word) && !is_number)
        || address.is_some_and(|address| address.contains('?'))
        || authority.is_some_and(|authority| authority.contains('@'))
}

pub async fn scrub(database: &mut SqliteConnection) -> Result<(), Problem> {
    for statement in STATEMENTS {
        sqlx::query(statement).execute(&mut *database).await.map_err(problem)?;
    }
    scrub_profiles(database).await?;
    scrub_receipts(database).await
}

async fn scrub_profiles(database: &mut SqliteConnection) -> Result<(), Problem> {
    let profiles = sqlx::query_as("SELECT id, record FROM profiles");
    let profiles: Vec<(String, String)> =
        profiles.fetch_all(&mut *database).await.map_err(problem)?;
    for (id, record) in profiles {
        let mut record: serde_json::Value =
            serde_json::from_str(&record).map_err(Problem::internal)?;
        if let Some(variables) = record.get_mut("env").and_then(|it| it.as_object_mut()) {
            variables.retain(|name, it| !looks_like_credential(name, it.as_str().unwrap_or("")));
        }
        let update = sqlx::query("UPDATE profiles SET record = ? WHERE id = ?");
        update.bind(record.to_string()).bind(id).execute(&mut *database).await.map_err(problem)?;
    }
    Ok(())
}

/// Setting a profile answers with its variables. Doing that again is harmless, so its receipt goes.
async fn scrub_receipts(database: &mut SqliteConnection) -> Result<(), Problem> {
    let receipts = sqlx::query_as("SELECT request_id, response FROM receipts");
    let receipts: Vec<(String, Vec<u8>)> =
        receipts.fetch_all(&mut *database).await.map_err(problem)?;
    for (id, response) in receipts {
        let variables = v1::Profile::decode(&response[..]).unwrap_or_default().env;
        if variables.iter().any(|(name, value)| looks_like_credential(name, value)) {
            let delete = sqlx::query("DELETE FROM receipts WHERE request_id = ?").bind(id);
            delete.execute(&mut *database).await.map_err(problem)?;
        }
    }
    Ok(())
}
