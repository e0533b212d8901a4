//! Counts that are too high to reach one call at a time. One real row is copied in the database.

use super::{Capped, limit};
use crate::support::on_change;

/// For `FROM`: the numbers `i` from 1 to `count`.
fn series(count: usize) -> String {
    format!(
        "(WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
          SELECT i FROM n)"
    )
}

#[test]
fn the_last_comment_note_and_secret_fit_and_the_next_are_refused() {
    let mut home = Capped::new();
    let task = home.new_task(&["fix"]);
    home.sh(&task, "echo 61 >> list.txt");
    let comment = ["task", "comment", "add", "fix", "list.txt:61", "Why?"];
    home.ok(&comment);
    home.in_shop(&["note", "add", "Mind this"]).ok();
    home.set_secret("first", "a value");

    let comments = limit("daemon/src/review/comments.rs", "MAX_COMMENTS");
    let notes = limit("daemon/src/teams/notes.rs", "MAX_IN_PROJECT");
    let secrets = limit("daemon/src/secrets/values.rs", "MAX_SECRETS");
    let shared = "task_id, path, former_path, on_old_side, line, hash, quote, text";
    home.edit_database(format!(
        "INSERT INTO review_comments (id, {shared}) SELECT id || i, {shared} FROM review_comments, {};
         INSERT INTO notes SELECT id || i, project_id, 'j' || i, author, text, at FROM notes, {};
         INSERT INTO secrets SELECT name || i, store, lender, version, masked, changed_at FROM secrets, {}",
        series(comments - 2),
        series(notes - 2),
        series(secrets - 2),
    ));

    home.ok(&comment);
    home.refuses(&comment, &format!("at most {comments} comments"));
    assert_eq!(home.rows(&["task", "comment", "ls", "fix"]).len(), comments);

    let note = ["note", "add", "Mind that"];
    home.in_shop(&note).ok();
    home.refuses(&note, &format!("{notes} in all"));
    assert_eq!(home.ok(&["note", "ls", "--project", "shop"]).matches("Mind that").count(), 1);

    home.set_secret("last", "a value");
    let said = home.piped(&["secret", "set", "more"], "a value".into()).refused();
    assert!(said.contains(&format!("at most {secrets} secrets")), "{said}");
    assert_eq!(home.rows(&["secret", "ls"]).len(), secrets);
}

#[test]
fn a_full_queue_refuses_a_landing() {
    let mut home = Capped::new();
    for name in ["held", "last", "more"] {
        home.task_with(name, &format!("touch {name}"));
    }
    home.set_test_command("echo testing; exec sleep 600");
    home.ok(&["task", "land", "held", "--detach"]);
    home.held_test(None);
    let most = limit("daemon/src/landings/requests.rs", "MAX_QUEUED");
    home.edit_database(format!(
        "INSERT INTO landings (id, record)
         SELECT id || i, json_set(record, '$.id', id || i, '$.stage', 'queued', '$.round', NULL)
         FROM landings, {}",
        series(most - 2)
    ));
    home.ok(&["task", "land", "last", "--detach"]);
    home.refuses(&["task", "land", "more", "--detach"], &format!("at most {most} landings"));
    assert_eq!(home.rows(&["landing", "ls"]).len(), most);
}

#[test]
fn a_response_that_is_too_large_fails_only_its_call() {
    let mut home = Capped::new();
    home.in_shop(&["note", "add", "Mind this"]).ok();
    let most = limit("crates/client/src/services.rs", "MAX_RESPONSE_BYTES");
    home.edit_database(format!("UPDATE notes SET text = hex(zeroblob({}))", most / 2));
    home.refuses(&["note", "ls"], "answer is over 64 MiB");
    assert!(home.rows(&["job", "ls"]).is_empty());
}

#[test]
fn the_oldest_events_of_the_audit_go() {
    let mut home = Capped::new();
    home.set_secret("old", "a value");
    let kept = limit("daemon/src/secrets/audit.rs", "KEPT_EVENTS");
    let events = series(kept - 1);
    home.edit_database(format!(
        "INSERT INTO secret_events SELECT NULL, 0, 'other', 'set', '' FROM {events}"
    ));
    assert_eq!(home.rows(&["secret", "audit", "old"]).len(), 1);
    home.set_secret("new", "a value");
    assert!(home.rows(&["secret", "audit", "old"]).is_empty());
}

#[test]
fn the_waiting_list_has_room_for_so_many_blocked_jobs() {
    let (mut home, most) = (Capped::new(), limit("daemon/src/jobs/alerts.rs", "LISTED"));
    home.add_job("Cart", "", &[]);
    home.in_shop(&["job", "block", "Cart", "--reason", "Not now"]).ok();
    // An item's id is made from the start of its job's.
    let id = "printf('%03d%s', i, substr(id, 4))";
    let changes = format!("'$.id', {id}, '$.number', 1 + i, '$.is_alerting', json('true')");
    home.edit_database(format!(
        "INSERT INTO jobs SELECT {id}, json_set(record, {changes}) FROM jobs, {}",
        series(most + 1)
    ));
    let listed = on_change(&home.data, "the list", || {
        Some(home.rows(&["waiting"]).len()).filter(|it| *it > 0)
    });
    assert_eq!(listed, most);
}
