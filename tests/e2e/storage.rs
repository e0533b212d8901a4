//! History on disks that fill up, tear writes and flip bits.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use futures_util::StreamExt;
use sqlx::{ConnectOptions, Connection};

use crate::support::{TestHome, block_on, on_change, processes, skip_loudly};

/// About a megabyte of lines that hardly compress.
const MEGABYTE: &str = "head -c 750000 /dev/urandom | base64";

fn files(home: &TestHome, id: &str, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(home.data.join("sessions").join(id)).unwrap();
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    paths
}

/// Waits until only the tail is unsealed and `enough` accepts the chunks' size.
fn settled(home: &TestHome, ids: &[&str], enough: impl Fn(u64) -> bool) {
    on_change(&home.data.join("sessions"), "sealing and retention", || {
        let chunks = ids.iter().flat_map(|id| files(home, id, "zst"));
        let sealed = ids.iter().all(|id| files(home, id, "journal").len() == 1);
        (sealed && enough(chunks.flat_map(|path| path.metadata()).map(|data| data.len()).sum()))
            .then_some(())
    });
}

#[test]
fn retention_removes_the_oldest_and_says_so() {
    let home = TestHome::new();
    home.configure("[history]\nsession_limit = \"2 MiB\"\ntotal_limit = \"3 MiB\"");
    let script = format!("echo first; for i in {{1..6}}; do {MEGABYTE}; done; echo last");
    let older = home.script("older", &script);
    home.wait_for_exit(&older);
    settled(&home, &[&older], |bytes| bytes <= 2 << 20);
    let history = home.ok(&["history", &older]);
    assert!(
        history.ends_with("\nlast\n") && !history.starts_with("first") && history.len() > 1 << 20
    );
    let ran = home.ran(&["output", &older]);
    let gap = home.session(&older)["sequence"].as_u64().unwrap() - ran.stdout.len() as u64;
    assert!(ran.stderr.contains(&format!("a gap of {gap} bytes at sequence 0")), "{}", ran.stderr);

    let newer = home.script("newer", &script);
    home.wait_for_exit(&newer);
    settled(&home, &[&older, &newer], |bytes| bytes <= 3 << 20);
    assert!(files(&home, &older, "zst").len() < files(&home, &newer, "zst").len());
}

#[test]
fn the_lost_end_of_a_journal_is_marked_before_and_after_a_restart() {
    let home = TestHome::new();
    let id = home.script("s", "read; echo last");
    home.enter("s", "first");
    home.wait_for_exit("s");
    home.ok(&["runtime", "stop"]);
    let tail = std::fs::File::options().write(true).open(&files(&home, &id, "journal")[0]).unwrap();
    tail.set_len(tail.metadata().unwrap().len() - 3).unwrap();
    assert!(home.ok(&["history", "s"]).ends_with("[history is missing here]\n"));
    home.ok(&["restart", "s"]);
    home.enter("s", "again");
    home.wait_for_exit("s");
    let history = home.ok(&["history", "s"]);
    assert!(
        history.contains("[history is missing here]\n") && history.ends_with("last\n"),
        "{history}"
    );
}

#[test]
fn a_damaged_chunk_does_not_cost_the_backup_that_has_it_whole() {
    let home = TestHome::new();
    let id = home.script("s", &format!("for i in {{1..4}}; do {MEGABYTE}; done"));
    home.wait_for_exit("s");
    settled(&home, &[&id], |_| true);
    assert_eq!(home.json(&["backup", "b"])["damaged"], 0);
    let (good, chunk) = (std::fs::read(home.user.join("b")).unwrap(), &files(&home, &id, "zst")[1]);
    std::fs::write(chunk, "not a chunk").unwrap();
    for _ in 0..2 {
        assert!(home.ran(&["backup", "b"]).stderr.contains("1 damaged history file"));
        assert!(std::fs::read(home.user.join("b.before-damage")).unwrap() == good);
    }
    std::fs::remove_file(chunk).unwrap();
    assert!(home.ran(&["doctor"]).text().contains("/00000001-* is missing"));
}

#[test]
fn a_torn_tail_and_a_corrupt_chunk_cost_only_themselves() {
    let home = TestHome::new();
    let id = home.script(
        "s",
        &format!("echo first; for i in {{1..4}}; do {MEGABYTE}; done; echo ready; exec cat"),
    );
    home.wait_for_text("s", "^ready$");
    settled(&home, &[&id], |_| true);
    home.ok(&["runtime", "stop"]);
    std::fs::write(&files(&home, &id, "zst")[1], "not a chunk").unwrap();
    let tail = std::fs::File::options().write(true).open(&files(&home, &id, "journal")[0]).unwrap();
    tail.set_len(tail.metadata().unwrap().len() - 3).unwrap();

    home.enter("s", "still here");
    home.wait_for_text("s", "still here\n.*still here");
    let history = home.ok(&["history", "s"]);
    assert!(history.starts_with("first\n") && history.contains("[history is missing here]"));
    assert_eq!(home.json(&["search", "^first$"]).as_array().unwrap().len(), 1);
    let pieces = home.json(&["output", "s"]);
    assert_eq!(pieces.as_array().unwrap().iter().filter(|piece| piece["gap"].is_u64()).count(), 2);
}

#[test]
fn a_newer_database_is_refused_untouched() {
    let home = TestHome::new();
    home.ok(&["runtime", "start"]);
    home.ok(&["runtime", "stop"]);
    let path = home.data.join("state.db");
    block_on(async {
        let mut database =
            sqlx::sqlite::SqliteConnectOptions::new().filename(&path).connect().await.unwrap();
        let insert =
            "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                      VALUES (9999, 'later', 1, x'00', 0)";
        sqlx::query(insert).execute(&mut database).await.unwrap();
        database.close().await.unwrap();
    });
    let before = std::fs::read(&path).unwrap();
    assert!(home.refused(&["ls"]).contains("newer release"));
    assert!(std::fs::read(&path).unwrap() == before);
}

/// Puts the data on a small file system in a mount namespace, which lasts as long as the input of
/// the process that is returned.
fn small_disk(home: &mut TestHome) -> Option<Child> {
    let mount = "mount -t tmpfs -o size=12m none \"$0\" && echo mounted && exec cat";
    let mut holder = Command::new("unshare");
    holder.args(["--user", "--map-root-user", "--mount", "sh", "-c", mount]).arg(&home.data);
    let mut holder = holder.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    if BufReader::new(holder.stdout.take().unwrap()).lines().next().is_none() {
        holder.wait().unwrap();
        skip_loudly("the full disk", "this system does not allow user namespaces");
        return None;
    }
    let target = holder.id().to_string();
    home.wrapper = ["nsenter", "--target", &target, "--user", "--mount", "--preserve-credentials"]
        .map(String::from)
        .into();
    home.wrapper.push(format!("--wd={}", home.user.display()));
    Some(holder)
}

/// Waits until `wanted` accepts some session's storage error.
fn wait_for_storage(data: &Path, wanted: fn(&str) -> bool) {
    block_on(async {
        let options = lumbridge_client::Options::new(lumbridge_home::Home::at(data.to_owned()));
        let client = lumbridge_client::Client::new(options);
        let mut lists = std::pin::pin!(lumbridge_client::watch::sessions(client));
        while !lists.next().await.unwrap().unwrap().iter().any(|it| wanted(&it.storage_error)) {}
    });
}

#[test]
fn a_chat_agent_can_be_stopped_on_a_full_disk() {
    let mut home = TestHome::new();
    let Some(mut holder) = small_disk(&mut home) else { return };
    home.start_chat("it", &[]);
    let fill = format!("run cat /dev/zero >{}/filler", home.data.display());
    home.send_prompt("it", &format!("{fill}\nmessages 2000\nrun touch full\nwait for ever"));
    on_change(&home.user, "a full disk", || home.user.join("full").exists().then_some(()));
    home.ok(&["agent", "interrupt", "it"]);
    on_change(&home.user, "the cancellation", || {
        home.user.join("cancelled").exists().then_some(())
    });
    drop(holder.stdin.take());
    holder.wait().unwrap();
}

#[test]
fn what_a_chat_agent_asks_on_a_full_disk_waits_for_room() {
    let mut home = TestHome::new();
    let Some(mut holder) = small_disk(&mut home) else { return };
    home.start_chat("it", &[]);
    let filler = format!("{}/filler", home.data.display());
    let steps = format!("run cat /dev/zero >{filler}\nmessages 200\nwrite note.txt kept");
    let attempt = home.send_prompt("it", &steps);
    let inside = PathBuf::from(format!("/proc/{}/root{}", holder.id(), home.data.display()));
    wait_for_storage(&inside, |error| !error.is_empty());
    std::fs::remove_file(inside.join("filler")).unwrap();
    home.wait_for_state("it", "blocked");
    home.answer_waiting("approval", &["--allow"]);
    assert_eq!(home.wait_for_outcome("it", &attempt), "completed");
    assert_eq!(home.ok(&["agent", "transcript", "it"]).matches("of many.").count(), 200);
    drop(holder.stdin.take());
    holder.wait().unwrap();
}

#[test]
fn a_full_disk_leaves_a_gap_and_a_way_out() {
    let mut home = TestHome::new();
    let Some(mut holder) = small_disk(&mut home) else { return };
    let inside = PathBuf::from(format!("/proc/{}/root{}", holder.id(), home.data.display()));
    home.shell("s");
    home.script("hog", &format!("for i in {{1..20}}; do {MEGABYTE}; done; echo flooded; exec cat"));
    home.wait_for_text("hog", "^flooded$");
    home.enter("s", "cat /dev/zero >$LUMBRIDGE_HOME/filler; seq 3000; echo $((1+1)) typed");
    home.wait_for_text("s", "^2 typed$");
    wait_for_storage(&inside, |error| error.contains("No space"));
    assert!(home.session("s")["storage_error"].as_str().unwrap().contains("No space"));
    assert!(home.refused(&["run"]).contains("free some disk space"));
    home.ok(&["runtime", "restart"]);

    home.ok(&["kill", "hog"]);
    home.ok(&["rm", "hog"]);
    home.enter("s", "echo $((2+2)) stored");
    home.wait_for_text("s", "4 stored$");
    wait_for_storage(&inside, str::is_empty);
    assert!(home.session("s")["storage_error"].is_null());
    let ran = home.ran(&["output", "s"]);
    assert!(ran.stderr.contains("a gap of") && ran.text().contains("4 stored"), "{ran:?}");
    home.shell("new");
    drop(holder.stdin.take());
    holder.wait().unwrap();
}

#[test]
fn the_screen_of_a_gap_is_stored_once_there_is_room_and_else_asked_for_again() {
    let mut home = TestHome::new();
    let Some(mut holder) = small_disk(&mut home) else { return };
    let inside = PathBuf::from(format!("/proc/{}/root{}", holder.id(), home.data.display()));
    let script = "fill() { read; cat /dev/zero >$LUMBRIDGE_HOME/filler; seq 60000; echo $1; }
        trap 'echo redrawn' WINCH; fill first; fill second; while :; do sleep 1000 & wait; done";
    home.script("s", script);

    home.enter("s", "go");
    home.wait_for_text("s", "^first$");
    wait_for_storage(&inside, |error| !error.is_empty());
    std::fs::remove_file(inside.join("filler")).unwrap();
    wait_for_storage(&inside, str::is_empty);
    processes::kill_9(home.runtime_pid().unwrap());
    let screen = home.ok(&["screen", "s"]);
    assert!(screen.contains("60000\nfirst") && !screen.contains("redrawn"), "{screen}");

    home.enter("s", "go");
    home.wait_for_text("s", "^second$");
    processes::kill_9(home.runtime_pid().unwrap());
    home.wait_for_text("s", "^redrawn$");
    drop(holder.stdin.take());
    holder.wait().unwrap();
}

#[test]
fn sessions_are_found_again_when_the_database_is_lost() {
    let home = TestHome::new();
    let ended = home.script("ended", "echo old words");
    home.wait_for_exit("ended");
    home.shell("live");
    let pids = home.pids("live");
    home.ok(&["runtime", "stop"]);
    std::fs::remove_file(home.data.join("state.db")).unwrap();
    // The name comes from the keeper, and a new runtime does not wait long for that.
    on_change(&home.data, "the adoption", || {
        home.rows(&["ls"]).into_iter().find(|row| row["name"] == "live")
    });
    assert_eq!(home.pids("live"), pids);
    assert_eq!(
        (home.ok(&["history", &ended]), &home.session(&ended)["state"]),
        ("old words\n".into(), &"lost".into())
    );
    home.ok(&["restart", &ended]);
    home.wait_for_text(&ended, r"^old words\n\$");
}

#[test]
fn a_session_whose_journal_cannot_be_read_goes_on() {
    let home = TestHome::new();
    let [tail, folder] = ["tail", "folder"].map(|name| home.shell(name));
    home.ok(&["runtime", "stop"]);
    let (tail, folder) =
        (&files(&home, &tail, "journal")[0], home.data.join("sessions").join(folder));
    std::fs::remove_file(tail).and_then(|()| std::fs::create_dir(tail)).unwrap();
    std::fs::remove_dir_all(&folder).and_then(|()| std::fs::write(&folder, "")).unwrap();
    for name in ["tail", "folder"] {
        home.enter(name, "echo $((1+1)) typed");
        home.wait_for_text(name, "2 typed");
        assert_eq!(home.session(name)["columns"], 80);
    }
    home.ok(&["kill", "tail", "folder"]);
}
