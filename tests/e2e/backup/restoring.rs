//! What a backup holds, and what a restore refuses.

use std::os::unix::fs::MetadataExt;

use super::entries;
use crate::secrets::CANARY;
use crate::support::{Far, TestHome, assert_same_bytes};

#[test]
fn a_backup_taken_in_a_flood_restores_a_prefix_of_it_as_another_host() {
    let home = TestHome::with_shop("SHOP");
    home.configure("[history]\nsession_limit = \"1 GiB\"\n");
    let task = home.new_task(&["work"]);
    home.start_chat("chat", &[]);
    let note = home.write("note.txt", "attached");
    home.ok(&["prompt", "send", "chat", "hello", "--file", note.to_str().unwrap(), "--wait"]);
    let flood = "head -c 1800000 /dev/urandom | base64; echo begun
                 while :; do head -c 30000 /dev/urandom | base64; sleep 0.01; done";
    home.script("flood", flood);
    home.ok(&["wait", "flood", "--text", "begun", "--from", "0"]);
    let before = home.session("flood")["sequence"].as_u64().unwrap();
    let file = home.back_up();
    home.ok(&["kill", "flood"]);
    assert_eq!(std::fs::metadata(&file).unwrap().mode() & 0o777, 0o600);

    let copy = TestHome::new();
    // On an older kernel every home starts with one, which a restore would keep.
    drop(std::fs::remove_file(copy.data.join("config.toml")));
    assert!(copy.ok(&["restore", &file, "--check"]).contains("is whole: 2 sessions"));
    assert!(entries(&copy.data).is_empty());
    let report = copy.json(&["restore", &file]);
    assert_eq!((&report["backup_host_id"], &report["host_id"]), (&home.host_id(), &copy.host_id()));
    assert_ne!(home.host_id(), copy.host_id());

    let (whole, part) = (home.ran(&["output", "flood"]), copy.ran(&["output", "flood"]));
    assert!(part.stdout.len() as u64 >= before && part.stderr.is_empty(), "{}", part.stderr);
    assert_same_bytes(&part.stdout, &whole.stdout[..part.stdout.len()], "the restored output");
    assert_eq!(copy.listed(&["ls"], "state"), ["lost", "lost"]);
    assert_eq!(copy.task_path("work"), task);
    assert!(copy.ok(&["agent", "transcript", "chat"]).contains("echo: hello"));
    assert!(std::fs::read_to_string(copy.data.join("config.toml")).unwrap().contains("1 GiB"));
    let checks = copy.ran(&["doctor"]).text();
    assert!(checks.contains("chunks verified") && !checks.contains("damaged"), "{checks}");

    // Its attachments are its own now.
    std::fs::remove_dir_all(home.data.join("attachments")).unwrap();
    copy.ok(&["agent", "resume", "chat"]);
    copy.ok(&["prompt", "resend", &copy.listed(&["prompt", "ls", "chat"], "id")[0]]);
    let resent = &copy.listed(&["prompt", "ls", "chat"], "id")[1];
    assert_eq!(copy.wait_for_outcome("chat", resent), "completed");

    let heir = TestHome::new();
    heir.ok(&["restore", &file, "--keep-host-id"]);
    assert_eq!(heir.host_id(), home.host_id());
}

#[test]
fn a_copy_beside_its_original_says_so_and_ends_none_of_its_sessions() {
    let (home, copy) = (TestHome::new(), TestHome::new());
    home.shell("live");
    let said = copy.ok(&["restore", &home.back_up()]);
    assert!(said.contains(&format!("still in {}", home.data.display())), "{said}");
    copy.ok(&["restart", "live"]);
    copy.ok(&["runtime", "stop", "--kill-sessions"]);
    home.enter("live", "echo $((6 * 7))");
    home.wait_for_text("live", "^42$");
}

#[test]
fn a_backup_has_no_value_or_token_and_ordinary_tools_can_check_it() {
    let home = TestHome::with_token();
    let run = ["run", "--name", "s", "--secret", "TOKEN=token", "--env", "URL=typed-in-a-variable"];
    home.ok(&[&run[..], &["--", "bash", "-c", "echo $TOKEN shown; exec cat"]].concat());
    home.wait_for_text("s", "shown");
    let variables = ["--env", "MY_API_KEY=typed-in-a-profile", "--env", "BASE=https://example.org"];
    let more = ["GH_PAT=typed-in-a-word", "AT=https://h/?k=typed-in-a-url", "GIT_AUTHOR_NAME=Kept"];
    let variables = [&variables[..], &more.map(|it| ["--env", it]).concat()].concat();
    home.ok(&[&["profile", "add", "work", "--harness", "claude"][..], &variables].concat());
    let lesser = home.ok(&["token", "new", "reader", "--capability", "execute"]);
    let owner = std::fs::read_to_string(home.data.join("run/token")).unwrap();
    let as_reader = [("LUMBRIDGE_TOKEN", lesser.trim())];
    home.ran_with(&as_reader, &["backup", "theirs"]).refused();

    let piped = home.ran(&["backup", "-"]).stdout;
    let archive = zstd::decode_all(&piped[..]).unwrap();
    let text = String::from_utf8_lossy(&archive);
    for hidden in
        [CANARY, "typed-in-a", lesser.trim(), &owner, "lumbridge secrets 1", "correct horse"]
    {
        assert!(!text.contains(hidden), "{hidden}");
    }
    assert!(text.contains("* shown") && text.contains("https://example.org"));
    assert!(text.contains("GIT_AUTHOR_NAME"));
    home.write("unpacked/plain.tar", &archive);
    let checked = home.sh(&home.user.join("unpacked"), "tar xf *.tar; sha256sum -c SHA256SUMS");
    assert!(checked.contains("state.db: OK"), "{checked}");

    // In place, the values are still where they were, and no token comes back.
    home.go_back_to(home.write("piped", piped).to_str().unwrap());
    assert!(home.rows(&["token", "ls"]).is_empty());
    assert!(home.ran(&["doctor"]).text().contains("1 in the file"));
}

#[test]
fn a_restore_replaces_nothing_unasked_and_deletes_nothing() {
    let home = TestHome::new();
    home.script("old", "echo old words");
    home.wait_for_exit("old");
    let (file, host_id) = (home.back_up(), home.host_id());
    let new = home.script("new", "echo new words; exec cat");
    home.wait_for_text("new", "new words");
    let runtime = home.runtime_pid();

    assert!(home.refused(&["restore", &file]).contains("--replace"));
    assert!(home.refused(&["restore", &file, "--replace"]).contains("1 running session"));
    home.ok(&["kill", "new"]);
    let whole = std::fs::read(&file).unwrap();
    let mut changed = whole.clone();
    changed[whole.len() - 2] ^= 1;
    let faults: [(&[u8], &str); 3] = [
        (&whole[..whole.len() - 9], "cut short"),
        (&changed, "is damaged"),
        (b"hello", "not a Lumbridge backup"),
    ];
    crate::support::on_change(&home.data, "the keeper's end", || {
        (!lumbridge_home::Home::at(home.data.clone()).has_keepers()).then_some(())
    });
    for (bytes, said) in faults {
        home.write("bad", bytes);
        let refusal = home.refused(&["restore", "bad", "--replace"]);
        assert!(refusal.contains(said), "{refusal}");
    }
    home.write("mine.zst", zstd::encode_all(&[b'x'; 2000][..], 1).unwrap());
    for (target, said) in [
        ("bad", "is not a backup"),
        ("mine.zst", "is not a backup"),
        (".", "is not a file"),
        ("no/such", "no/such"),
    ] {
        assert!(home.refused(&["backup", target]).contains(said), "{target}");
    }
    assert_eq!(std::fs::read(home.user.join("bad")).unwrap(), b"hello");
    assert_eq!(home.runtime_pid(), runtime);

    home.ok(&["stop"]);
    let said = home.ok(&["restore", &file, "--replace"]);
    let [aside] = &entries(&home.data.join("set-aside"))[..] else { panic!("{said}") };
    assert!(said.contains(aside.to_str().unwrap()) && home.runtime_pid().is_some(), "{said}");
    assert_eq!((home.listed(&["ls"], "name"), home.host_id()), (vec!["old".into()], host_id));
    assert!(home.data.join("halted").exists());

    // What was set aside is a home.
    let mut former = TestHome::new();
    former.data = aside.clone();
    assert_eq!(former.ok(&["history", &new]), "new words\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_restore_that_a_crash_cuts_short_is_finished_by_the_next_runtime() {
    let (home, other) = (TestHome::new(), TestHome::new());
    for (home, name) in [(&home, "replaced"), (&other, "restored")] {
        home.script(name, "echo words");
        home.wait_for_exit(name);
    }
    let file = other.back_up();
    home.ok(&["runtime", "stop", "--kill-sessions"]);
    // It is killed at each of its renames in turn, until it gets to the end.
    for rename in 1.. {
        let mut copy = TestHome::new();
        home.sh(&home.data, &format!("cp -a state.db* host-id sessions {}", copy.data.display()));
        let kill = format!("inject=?rename,renameat,renameat2:signal=KILL:when={rename}");
        let strace = [
            "strace",
            "-f",
            "-o",
            "/dev/null",
            "-e",
            "trace=?rename,renameat,renameat2",
            "-e",
            &kill,
        ];
        copy.wrapper = strace.map(String::from).into();
        let ended = copy.ran(&["restore", &file, "--replace"]).status == 0;
        copy.wrapper.clear();
        let [name] = &copy.listed(&["ls"], "name")[..] else { panic!("at rename {rename}") };
        assert_eq!(copy.ok(&["history", name]), "words\n", "{rename}");
        assert_eq!(name == "restored", copy.data.join("set-aside").exists(), "{rename}");
        if ended {
            assert!(rename > 5 && name == "restored");
            break;
        }
    }
}

#[test]
fn another_host_is_backed_up_to_this_one() {
    let (near, far) = (TestHome::new(), Far::new());
    far.add_to(&near, "box");
    far.home.script("there", "head -c 900000 /dev/urandom | base64; echo far words");
    far.home.wait_for_exit("there");
    let summary = near.json(&["backup", "box.tar.zst", "--host", "box"]);
    assert_eq!(summary["host_id"], far.home.host_id());
    let file = summary["file"].as_str().unwrap();
    assert!(near.refused(&["restore", file, "--host", "box"]).contains("there"));
    let copy = TestHome::new();
    copy.ok(&["restore", file]);
    assert!(copy.ok(&["history", "there"]).ends_with("far words\n"));
}
