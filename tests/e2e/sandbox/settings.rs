//! Who decides what a sandbox gets, and what happens where there is none.

use crate::support::TestHome;

#[test]
fn the_user_chooses_defaults_and_paths_and_the_repository_does_not() {
    let home = TestHome::with_shop(
        "SHOP; printf '[sandbox]\\ndefault = false\\nwritable = [\"~/theirs\"]\\n' > .lumbridge.toml
         git add .; git commit -qm Loosen; cd; mkdir theirs mine ours .aws notes; touch .aws/config notes/a",
    );
    home.ok(&["project", "add", "shop"]);
    assert!(home.refused(&["project", "set", "shop", "sandbox", "maybe"]).contains("on or off"));
    assert!(home.refused(&["project", "set", "shop", "sandbox.writable", "mine"]).contains("~/"));
    home.ok(&["project", "set", "shop", "sandbox", "on"]);
    home.ok(&["project", "set", "shop", "sandbox.writable", "~/ours", "~/missing"]);
    home.configure(
        "[sandbox]\nwritable = ['~/mine']\nreadable = ['~/.aws']\nhidden = ['~/notes']\n",
    );
    home.new_task(&["usual"]);
    home.new_task(&["free", "--no-sandbox"]);
    let is_sandboxed = |flags: &[&str]| {
        let run = [&["run", "--detach"], flags, &["--", "true"]].concat();
        !home.json(&run)["sandbox"].is_null()
    };
    assert!(is_sandboxed(&["--workspace", "usual"]));
    assert!(!is_sandboxed(&["--workspace", "usual", "--no-sandbox"]));
    assert!(!is_sandboxed(&["--workspace", "free"]) && !is_sandboxed(&["--cwd", "shop"]));
    let checks = "can 'touch ~/mine/a ~/ours/a; cat ~/.aws/config'
        cannot 'touch ~/theirs/a'; cannot 'touch ~/.aws/a'; cannot 'cat ~/notes/a'";
    assert_eq!(home.inside("usual", &[], checks), "");

    home.inside("usual", &[], "mkdir sub");
    let sub = home.task_path("usual").join("sub");
    home.ok(&[
        "run",
        "--wait",
        "--name",
        "swap",
        "--cwd",
        sub.to_str().unwrap(),
        "--",
        "sh",
        "-c",
        "cd ..; rmdir sub; ln -s ~/theirs sub",
    ]);
    assert!(home.refused(&["restart", "swap"]).contains("leads out of"));
}

#[test]
fn with_no_sandbox_to_be_had_nothing_starts() {
    let home = TestHome::with_shop("SHOP");
    home.write(".profile", "export PATH=$HOME/bin:$PATH\n");
    let said = "bwrap: No permissions to create a new namespace";
    let broken =
        home.write_program("bin/bwrap", &format!("#!/bin/sh\necho '{said}' >&2; exit 1\n"));
    let agent = env!("CARGO_BIN_EXE_scripted-chat-agent");
    let commands: [&[&str]; 3] = [
        &["run", "--sandbox", "--", "touch", "ran"],
        &["agent", "start", "--sandbox", "--chat", "--command", agent],
        &["task", "new", "own", "--sandbox"],
    ];
    for command in commands {
        let refusal = home.in_shop(command).refused();
        assert!(refusal.contains(said) && refusal.contains("user namespaces"), "{refusal}");
    }
    for list in [&["ls"][..], &["agent", "ls"], &["task", "ls"]] {
        assert!(home.rows(list).is_empty());
    }
    assert!(home.ran(&["doctor"]).text().contains(said) && !home.shop().join("ran").exists());

    std::fs::remove_file(broken).unwrap();
    home.in_shop(&["run", "--sandbox", "--wait", "--", "touch", "ran"]).ok();
}

/// No test machine can be counted on to run systemd, so a script takes `systemd-run`'s place.
#[test]
fn limits_go_to_a_systemd_scope_where_there_is_one() {
    let home = TestHome::with_shop("SHOP; mkdir -p ../runtime/systemd ../bare");
    home.write(".profile", "export PATH=$HOME/bin:$PATH\n");
    let stand_in = "#!/bin/sh\nwhile [ \"$1\" != -- ]; do printf '%s ' \"$1\"; shift; done > ~/asked; shift; exec \"$@\"\n";
    home.write_program("bin/systemd-run", stand_in);
    home.configure("[sandbox]\nmemory = '2 GiB'\nprocesses = 300\n");
    let run = |folder: &str| {
        let folder = home.user.join(folder);
        let run = ["--json", "run", "--sandbox", "--wait", "--cwd", "shop", "--", "true"];
        home.ran_with(&[("XDG_RUNTIME_DIR", folder.to_str().unwrap())], &run)
    };
    assert!(run("bare").stderr.contains("memory and processes are not limited"));
    assert!(run("runtime").ok().contains("2.0 GiB of memory, 300 processes"));
    let asked = std::fs::read_to_string(home.user.join("asked")).unwrap();
    assert!(
        asked.contains("--scope") && asked.contains("MemoryMax=2147483648 --property=TasksMax=300"),
        "{asked}"
    );
}
