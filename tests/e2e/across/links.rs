//! Links and runtimes that die or freeze in mid-flood and in mid-mutation.

use std::io::Read;

use super::{come_back, far_script, names, with_shop};
use crate::support::{Far, Terminal, assert_same_bytes, finish, on_change};

#[test]
fn a_flood_arrives_byte_for_byte_through_every_fault() {
    const LINES: usize = 400_000;
    let (near, far) = with_shop();
    let id = far_script(&near, "flood", &format!("seq -f 'line %.0f' {LINES}"));
    let expected: String = (1..=LINES).map(|line| format!("line {line}\r\n")).collect();
    let mut reader = near.command(&["output", &id, "--follow"]).spawn().unwrap();
    let mut stdout = reader.stdout.take().unwrap();
    let faults: [&dyn Fn(); 4] =
        [&|| far.cut(), &|| far.home.crash_runtime(), &|| near.crash_runtime(), &|| {
            far.freeze();
            // A hung host slows neither a list nor this host.
            near.script("meanwhile", "true");
            assert_eq!(names(&near, &["ls"]), ["meanwhile", "flood", "keys"]);
            assert_eq!(near.json(&["host", "show", "box"]).get("name").unwrap(), "box");
            near.wait_for_host("box", "recovering");
            far.thaw();
        }];
    // The reader is held up by its pipe, so each fault finds the stream in mid-flow.
    let mut copied = Vec::new();
    stdout.by_ref().take(1).read_to_end(&mut copied).unwrap();
    far.home.wait_for_exit(&id);

    // Keys and their echoes pass the rest of the flood, which waits at its host, off the wire.
    far_script(&near, "keys", "echo ready; cat");
    let mut keys = Terminal::run(&near, &["attach", "keys"]);
    keys.wait_for("ready");
    keys.press("overtaking");
    keys.wait_for("overtaking");
    assert!(far.bytes_sent() < expected.len() as u64 / 2, "{} bytes", far.bytes_sent());
    drop(keys);

    for fault in faults {
        stdout.by_ref().take(900_000).read_to_end(&mut copied).unwrap();
        fault();
    }
    stdout.read_to_end(&mut copied).unwrap();
    assert_eq!(finish(reader).status, 0);
    assert_same_bytes(&copied, expected.as_bytes(), "the flood");
}

#[test]
fn a_change_just_before_a_stop_is_listed_while_its_host_is_away() {
    let (near, far) = with_shop();
    let id = far_script(&near, "before", "cat");
    // Unlike a new row, a changed one is not stored at once.
    near.ok(&["rename", &id, "after", "--host", "box"]);
    on_change(&near.data, "the new name", || (names(&near, &["ls"]) == ["after"]).then_some(()));
    near.ok(&["runtime", "stop"]);
    far.down();
    near.ok(&["runtime", "start"]);
    assert_eq!(names(&near, &["ls"]), ["after"]);
}

fn runs(far: &Far) -> usize {
    std::fs::read_to_string(far.home.user.join("runs")).unwrap_or_default().lines().count()
}

#[test]
fn a_mutation_whose_answer_is_lost_happens_once_and_is_settled_from_its_receipt() {
    let (near, far) = with_shop();
    let start = |name: &str| {
        let run = ["run", "--host", "box", "--name", name, "--request-id", name];
        near.command(
            &[
                &run[..],
                &["--cwd", far.home.user.to_str().unwrap(), "--", "sh", "-c", "echo >> runs"],
            ]
            .concat(),
        )
    };
    let until_run =
        |count| on_change(&far.home.user, "a run", || (runs(&far) == count).then_some(()));
    let until_settled = |words: &str| {
        let is_it = |item: &&serde_json::Value| item["title"].as_str().unwrap().starts_with(words);
        on_change(&near.data, words, || near.rows(&["waiting"]).iter().find(is_it).cloned())
    };

    // The link comes back at once, so the caller gets the first result.
    far.lose_replies();
    let quick = start("quick").spawn().unwrap();
    until_run(1);
    far.cut();
    let answered = finish(quick);
    near.wait_for_host("box", "ready");
    let again = finish(start("quick").spawn().unwrap()).ok();
    assert_eq!(again.trim(), far.home.session("quick")["id"]);
    assert!(
        answered.text() == again || answered.stderr.contains("delivery unknown"),
        "{answered:?}"
    );

    // It stays away, and the outcome is found out later, by another runtime.
    far.lose_replies();
    let slow = start("slow").spawn().unwrap();
    until_run(2);
    far.down();
    assert!(finish(slow).refused().contains("delivery unknown"));
    until_settled("Delivery unknown: create \"slow\"");
    near.crash_runtime();
    assert!(finish(start("slow").spawn().unwrap()).refused().contains("delivery unknown"));
    come_back(&near, &far);
    let item = until_settled("Carried out: create \"slow\"");
    near.ok(&["answer", item["id"].as_str().unwrap(), "--option", "dismiss"]);

    // A frozen link keeps the request from arriving at all.
    far.freeze();
    let frozen = start("frozen").spawn().unwrap();
    near.wait_for_host("box", "recovering");
    assert!(finish(frozen).refused().contains("delivery unknown"));
    far.down();
    come_back(&near, &far);
    until_settled("Not carried out: create \"frozen\"");
    assert_eq!(runs(&far), 2);
    finish(start("frozen").spawn().unwrap()).ok();
    until_run(3);
    assert!(near.rows(&["waiting"]).is_empty());
    assert_eq!(names(&far.home, &["ls"]), ["quick", "slow", "frozen"]);
}

#[test]
fn one_request_to_two_hosts_is_settled_on_each_and_a_crash_there_proves_nothing() {
    let ((near, steady), crashing) = (with_shop(), Far::new());
    crashing.add_to(&near, "other");
    let both = [&steady, &crashing];
    both.iter().for_each(|far| far.freeze());
    let stopped = near.ran(&["stop"]);
    assert!(stopped.stderr.contains("not reached: box, other"), "{stopped:?}");
    both.iter().for_each(|far| far.down());
    let until_items = |expected: [(&str, &str); 2]| {
        on_change(&near.data, "an item for each host", || {
            let items = near.rows(&["waiting"]);
            let item = |(host, words): (&str, &str)| {
                let is_it = |it: &&serde_json::Value| {
                    it["host"] == host && it["title"].as_str().unwrap().starts_with(words)
                };
                items.iter().find(is_it).map(|it| it["id"].as_str().unwrap().to_owned())
            };
            item(expected[0]).zip(item(expected[1]))
        })
    };
    until_items([("box", "Delivery unknown"), ("other", "Delivery unknown")]);

    crashing.home.crash_runtime();
    come_back(&near, &steady);
    crashing.up();
    near.ok(&["host", "connect", "other"]);
    let (item, _) = until_items([("box", "Not carried out"), ("other", "No receipt")]);
    near.ok(&["answer", &item, "--host", "box", "--option", "dismiss"]);
    assert!(near.rows(&["waiting", "--host", "box"]).is_empty());
}
