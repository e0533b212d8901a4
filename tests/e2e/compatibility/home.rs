//! A release's data home opens, and holds all that it held.

use std::collections::BTreeMap;
use std::path::Path;

use lumbridge_api::v1;
use lumbridge_client::Start;
use serde_json::{Value, json};

use super::archive::{self, sql};
use super::{Release, assert_found, checkout, tour};
use crate::support::{TestHome, block_on};

const FILE: &str = "home-answers.json";

/// What depends on the moment or the machine, and wording that a release may improve.
const UNCOMPARED: &[&str] = &[
    "description",
    "detail",
    "error",
    "hint",
    "listening",
    "message",
    "observed_at",
    "reading",
    "reason",
    "revision",
    "summary",
];

/// The same, of one command.
const UNCOMPARED_OF: &[(&str, &str)] = &[
    ("--json host ls", "generation"),
    ("--json ls", "ended_at"),
    ("--json waiting", "label"),
    ("--json waiting", "title"),
];

/// By command.
type Answers = BTreeMap<String, Value>;

pub fn empty_tables(home: &TestHome) -> Vec<String> {
    let each = "SELECT format('SELECT %Q WHERE NOT EXISTS (SELECT 1 FROM %s)', name, name)
        FROM sqlite_schema WHERE type = 'table'";
    sql(home, &sql(home, each).join(" UNION "))
}

/// Text with each run of equal lines counted, as by `uniq -c`.
fn counted(text: &str) -> Value {
    let lines: Vec<&str> = text.lines().collect();
    let runs = lines.chunk_by(|one, next| one == next).map(|it| format!("{} {}", it.len(), it[0]));
    runs.collect::<Vec<_>>().join("\n").into()
}

/// What only the window reads.
fn drafts_and_picks(home: &TestHome) -> Value {
    block_on(async {
        let (api, mut drafts) = (home.client().connect(Start::Never).await.unwrap(), Vec::new());
        for agent in ["helper", "far-helper"] {
            let conversation = home.agent(agent)["id"].as_str().unwrap().to_owned();
            let draft = api.prompts().get_draft(v1::GetDraftRequest { conversation }).await;
            drafts.push(draft.unwrap().into_inner().draft.unwrap_or_default().text);
        }
        let picks = api.layouts().list_picks(v1::ListPicksRequest {}).await.unwrap().into_inner();
        let picks = picks.picks.into_iter().map(|it| json!([it.entry, it.count, it.query]));
        json!({ "drafts": drafts, "picks": picks.collect::<Value>() })
    })
}

/// A command's words are split at spaces. Both of the home's folders are called `/top`.
fn answers<'a>(home: &TestHome, origin: &str, commands: impl Iterator<Item = &'a str>) -> Answers {
    let answer = |command: &str| {
        let ran = home.in_shop(&command.split(' ').collect::<Vec<_>>());
        let text = ran.text().replace(archive::top(home).to_str().unwrap(), origin);
        let text = text.replace(origin, "/top");
        match ran.status {
            0 => text.parse().unwrap_or_else(|_| counted(&text)),
            _ => json!({ "failed": ran.stderr }),
        }
    };
    home.ok(&["runtime", "start"]);
    let of = |command: &str| match command {
        "(the window)" => drafts_and_picks(home),
        _ => answer(command),
    };
    commands.map(|command| (command.to_owned(), of(command))).collect()
}

fn leave_out_uncompared(command: &str, value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| leave_out_uncompared(command, it)),
        Value::Object(fields) => {
            fields.retain(|key, _| !UNCOMPARED.contains(&key.as_str()));
            fields.retain(|key, _| !UNCOMPARED_OF.contains(&(command, key)));
            fields.values_mut().for_each(|it| leave_out_uncompared(command, it));
        }
        _ => {}
    }
}

pub fn record(release: &Release) {
    let (home, origin) = archive::unpack(release);
    assert_eq!(empty_tables(&home), [""; 0]);
    let stored = home.sh(&home.data, "ls sessions/*");
    assert!(stored.contains(".journal") && stored.contains(".zst"), "{stored}");
    let mut answers = answers(&home, &origin, tour::READINGS.iter().copied());
    for (command, answer) in &mut answers {
        assert!(answer.get("failed").is_none() && *answer != json!([]), "{command}: {answer}");
        leave_out_uncompared(command, answer);
    }
    release.write_json(FILE, &answers);
    archive::assert_anonymous(FILE, &release.read(FILE));
}

/// What `old` has and `new` lacks. A list may have gained items, and may be in another order.
fn lost(path: &str, old: &Value, new: &Value) -> Vec<String> {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => (old.iter())
            .flat_map(|(key, old)| {
                lost(&format!("{path}.{key}"), old, new.get(key).unwrap_or(&Value::Null))
            })
            .collect(),
        (Value::Array(old), Value::Array(new)) => {
            let mut unmatched: Vec<&Value> = new.iter().collect();
            let of_item = |old: &Value| {
                let each = unmatched.iter().map(|new| lost(&format!("{path}[]"), old, new));
                let closest = each.enumerate().min_by_key(|(_, lost)| lost.len());
                let (index, lost) = closest.unwrap_or((0, vec![format!("{path} lacks {old}")]));
                if lost.is_empty() {
                    unmatched.remove(index);
                }
                lost
            };
            old.iter().flat_map(of_item).collect()
        }
        _ if old == new => Vec::new(),
        _ => vec![format!("{path} is {new}, and was {old}")],
    }
}

fn breaks(home: &TestHome, origin: &str, old: &Answers) -> Vec<String> {
    let now = answers(home, origin, old.keys().map(String::as_str));
    let changes = old.iter().flat_map(|(it, old)| lost(&format!("`{it}` $"), old, &now[it]));
    let log = std::fs::read_to_string(home.data.join("logs/runtime.log")).unwrap();
    changes.chain(log.lines().filter(|line| line.contains(" ERROR ")).map(Into::into)).collect()
}

/// The migrations that made a home, and that `folder` no longer has as they were.
fn edited_migrations(home: &TestHome, folder: &Path) -> Vec<String> {
    let now = block_on(sqlx::migrate::Migrator::new(folder)).unwrap();
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02X}")).collect::<String>();
    let now: Vec<_> =
        now.iter().map(|it| format!("{} {}", it.version, hex(&it.checksum))).collect();
    let applied = sql(home, "SELECT version || ' ' || hex(checksum) FROM _sqlx_migrations");
    let gone = applied.iter().filter(|it| !now.contains(it)).filter_map(|it| it.split(' ').next());
    gone.map(|version| format!("migration {version} was edited or removed")).collect()
}

#[test]
fn no_released_migration_is_edited_and_a_planted_edit_is_seen() {
    let folder = checkout().join("migrations");
    Release::check_each(|release| edited_migrations(&archive::unpack(release).0, &folder));

    let (home, _) = archive::unpack(&Release::any());
    home.sh(&folder, "cp -r . ~/migrations");
    let copy = home.user.join("migrations");
    home.sh(&copy, "echo 'CREATE TABLE added (id TEXT);' > 9999_added.sql");
    assert_found(&edited_migrations(&home, &copy), &[]);
    home.sh(&copy, "echo '-- A remark.' >> 0002_layout.sql; rm 0009_*");
    assert_found(&edited_migrations(&home, &copy), &["migration 2 ", "migration 9 "]);
}

#[test]
fn a_released_home_gives_the_answers_that_it_gave_and_takes_new_work() {
    Release::check_each(|release| {
        let (home, origin) = archive::unpack(release);
        let breaks = breaks(&home, &origin, &release.read_json(FILE));
        if breaks.is_empty() {
            let is_kept = format!("test \"$TOKEN\" = {}", tour::SECRET);
            home.ok(&["run", "--wait", "--secret", "TOKEN=token", "--", "sh", "-c", &is_kept]);
            home.ok(&["task", "restore", "dropped"]);
            assert_eq!(home.sh(&home.task_path("dropped"), "cat draft"), "unsaved");
            home.ok(&["restart", "log"]);
            assert_eq!(home.wait_for_exit("log"), Some(3));
        }
        breaks
    });
}

/// Data that this build would not have written stands for a build that no longer reads the data.
#[test]
fn a_planted_change_of_format_is_seen() {
    let release = Release::any();
    let (home, origin) = archive::unpack(&release);
    sql(&home, r#"UPDATE profiles SET record = replace(record, '"name":', '"label":')"#);
    sql(&home, r#"UPDATE jobs SET record = replace(record, '"prompt":', '"text":')"#);
    home.sh(&home.data, "for chunk in sessions/*/*.zst; do gzip < /dev/null > $chunk; done");
    let mut old: Answers = release.read_json(FILE);
    let commands = ["--json profile ls", "--json job show first", "history log"];
    old.retain(|command, _| commands.contains(&command.as_str()));
    let breaks = breaks(&home, &origin, &old);
    for command in commands {
        assert!(breaks.iter().any(|it| it.starts_with(&format!("`{command}`"))), "{breaks:#?}");
    }
}
