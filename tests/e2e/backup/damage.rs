//! Damaged stores: what `doctor` says of them, and what a starting runtime does.

use std::os::unix::fs::FileExt;
use std::path::Path;

use serde_json::Value;
use sqlx::{ConnectOptions, Connection};

use super::entries;
use crate::support::{TestHome, block_on, on_change};

/// Its row in `doctor`.
#[track_caller]
fn finding(home: &TestHome, check: &str) -> Value {
    let findings: Value = serde_json::from_slice(&home.ran(&["doctor", "--json"]).stdout).unwrap();
    findings.as_array().unwrap().iter().find(|it| it["check"] == check).cloned().unwrap_or_default()
}

fn scribble(path: &Path, at: u64) {
    std::fs::File::options().write(true).open(path).unwrap().write_all_at(&[0xee; 64], at).unwrap();
}

/// Moves the log into the database, and gives where a table's first page is.
fn page_of(database: &Path, table: &str) -> u64 {
    block_on(async {
        let options = sqlx::sqlite::SqliteConnectOptions::new().filename(database);
        let mut connection = options.connect().await.unwrap();
        sqlx::query("PRAGMA wal_checkpoint(TRUNCATE)").execute(&mut connection).await.unwrap();
        let query = sqlx::query_scalar("SELECT rootpage FROM sqlite_schema WHERE name = ?");
        let page: u64 = query.bind(table).fetch_one(&mut connection).await.unwrap();
        connection.close().await.unwrap();
        (page - 1) * 4096
    })
}

#[test]
fn a_database_that_cannot_be_read_is_set_aside_and_sessions_go_on() {
    let home = TestHome::new();
    home.shell("live");
    let (pids, host_id, database) = (home.pids("live"), home.host_id(), home.data.join("state.db"));
    for (round, damaged) in ["x".repeat(5000), String::new()].into_iter().enumerate() {
        home.ok(&["runtime", "stop"]);
        page_of(&database, "host");
        std::fs::write(&database, &damaged).unwrap();
        let listed = home.ran(&["ls"]);
        assert!(listed.stderr.starts_with("warning: the database was damaged"), "{listed:?}");
        // The name comes from the keeper, and a new runtime does not wait long for that.
        on_change(&home.data, "the adoption", || {
            home.rows(&["ls"]).into_iter().find(|row| row["name"] == "live")
        });
        assert_eq!((home.pids("live"), &home.host_id()), (pids, &host_id));
        home.enter("live", &format!("echo round $(({round}))"));
        home.wait_for_text("live", &format!("^round {round}$"));
        let aside = entries(&home.data.join("set-aside")).pop().unwrap();
        assert_eq!(std::fs::read_to_string(aside.join("state.db")).unwrap(), damaged);

        home.ok(&["runtime", "restart"]);
        assert_eq!(finding(&home, "set aside")["ok"], false);
        home.answer_waiting("warning", &["--option", "dismiss"]);
        assert_eq!(
            (home.ran(&["ls"]).stderr, finding(&home, "set aside")),
            ("".into(), Value::Null)
        );
    }
}

#[test]
fn a_damaged_table_costs_only_itself() {
    let home = TestHome::with_shop("SHOP");
    let task = home.new_task(&["work"]);
    home.start_chat("chat", &[]);
    home.ok(&["prompt", "send", "chat", "before", "--wait"]);
    let (pids, database) = (home.pids("chat"), home.data.join("state.db"));
    scribble(&database, page_of(&database, "review_marks"));
    let said = finding(&home, "database");
    assert!(said["remedy"].as_str().unwrap().contains("runtime restart"), "{said}");

    home.ok(&["runtime", "restart"]);
    assert_eq!(finding(&home, "database")["ok"], true);
    let item = home.waiting_for("warning");
    assert!(item["detail"].as_str().unwrap().contains("tables but review_marks."), "{item}");
    assert_eq!((home.task_path("work"), home.pids("chat")), (task, pids));
    home.ok(&["prompt", "send", "chat", "after", "--wait"]);
    assert!(home.ok(&["agent", "transcript", "chat"]).contains("echo: before"));
}

#[test]
fn doctor_names_each_damaged_file_with_a_remedy() {
    let home = TestHome::with_token();
    let id = home.script("s", "head -c 900000 /dev/urandom | base64");
    home.wait_for_exit("s");
    let folder = home.data.join("sessions").join(id);
    let files = on_change(&folder, "a chunk", || {
        let files = entries(&folder);
        (files.len() == 2 && files[0].extension().unwrap() == "zst").then_some(files)
    });
    let secrets = home.data.join("secrets.enc");
    let stores =
        [("chunks", &files[0], 100), ("journals", &files[1], 100), ("secrets file", &secrets, 0)];
    let whole = home.ran(&["doctor"]).text();
    assert!(whole.contains("1 chunk verified") && whole.contains("1 journal verified"), "{whole}");
    stores.iter().for_each(|(_, path, at)| scribble(path, *at));
    for (check, path, _) in stores {
        let said = finding(&home, check);
        let names_it = said["detail"].as_str().unwrap().contains(path.to_str().unwrap());
        assert!(names_it && said["ok"] == false && said["remedy"].is_string(), "{said}");
    }
}

#[test]
fn a_young_database_that_has_lost_its_log_is_not_taken_for_a_new_one() {
    let home = TestHome::new();
    home.ok(&["runtime", "start"]);
    home.ok(&["runtime", "stop"]);
    home.sh(&home.data, "rm state.db*");
    block_on(async {
        let options = sqlx::sqlite::SqliteConnectOptions::new().create_if_missing(true);
        let mut blank = options.filename(home.data.join("state.db")).connect().await.unwrap();
        sqlx::query("PRAGMA journal_mode = WAL").execute(&mut blank).await.unwrap();
        blank.close().await.unwrap();
    });
    assert!(home.ran(&["ls"]).stderr.contains("the database was damaged"));
}

#[test]
fn a_missing_database_is_told_and_its_baselines_are_kept() {
    let home = TestHome::new();
    home.ok(&["runtime", "start"]);
    home.ok(&["runtime", "stop"]);
    home.sh(&home.data, "rm state.db*; mkdir -p baselines/shop; touch baselines/shop/390.png");
    assert!(home.ran(&["ls"]).stderr.contains("the database was damaged"));
    assert!(entries(&home.data.join("set-aside"))[0].join("baselines/shop/390.png").exists());
}
