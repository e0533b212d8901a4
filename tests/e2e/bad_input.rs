//! Mistakes, and programs and clients that misbehave.

use rustix::process::Signal;

use crate::support::{TestHome, assert_same_bytes, finish, processes};

#[test]
fn a_launch_that_cannot_work_leaves_nothing_behind() {
    let home = TestHome::new();
    home.write_program("bad", "#!/no/such/shell\n");
    home.write_program("dos", "#!/bin/sh\r\necho\r\n");
    home.write("plain", "");
    let attempts: [&[&str]; 9] = [
        &["--", "no-such-program"],
        &["--", "ls -l"],
        &["--", "./bad"],
        &["--", "./dos"],
        &["--", "./plain"],
        &["--cwd", "missing"],
        &["--cwd", "plain"],
        &["--size", "1x99999"],
        &["--host", "moon"],
    ];
    let errors: String =
        attempts.iter().map(|arguments| home.refused(&[&["run"], *arguments].concat())).collect();
    insta::assert_snapshot!(errors.replace(home.user.to_str().unwrap(), "~"));
    assert_eq!(home.json(&["ls"]), serde_json::json!([]));
    assert_eq!(home.processes(), [home.runtime_pid().unwrap()]);
    assert_eq!(std::fs::read_dir(home.data.join("sessions")).unwrap().count(), 0);
}

#[test]
fn wrong_names_patterns_and_keys_are_explained() {
    let home = TestHome::new();
    let [one, two] = ["twin", "twin"].map(|name| home.script(name, "cat"));
    home.write("kept", "work");
    let attempts: [&[&str]; 9] = [
        &["screen", "nobody"],
        &["kill", "twin"],
        &["export", "nobody", "kept"],
        &["export", &one, "missing/file"],
        &["search", "a("],
        &["send", &one, "--key", "hyper-x"],
        &["resize", &one, "0x0"],
        &["attach", &one],
        &[],
    ];
    let errors: String = attempts.iter().map(|arguments| home.refused(arguments)).collect();
    insta::assert_snapshot!(errors.replace(&one, "ONE").replace(&two, "TWO"));
    assert!(home.refused(&["wait", &one, "--text", "["]).contains("not a regular expression"));
    assert_eq!(std::fs::read_to_string(home.user.join("kept")).unwrap(), "work");
    for usage in [
        &["wait", &one][..],
        &["run", "--env", "NOVALUE"],
        &["run", "--wait", "--detach"],
        &["frobnicate"],
    ] {
        assert_eq!(home.ran(usage).status, 2, "{usage:?}");
    }
}

#[test]
fn a_broken_config_starts_nothing_and_strands_nothing() {
    let home = TestHome::new();
    home.configure("[history]\nsession_limit = lots\n");
    for command in [&["run"][..], &["ls"]] {
        assert!(home.refused(command).contains("config.toml:2: "));
    }
    home.processes().into_iter().for_each(processes::wait_for_end);

    home.configure("\u{feff}[sessions]\r\nshell = \"/bin/sh\"\r\ncolour = 1\r\n");
    let started = home.ran(&["run", "--name", "s"]);
    assert!(
        started.stderr.starts_with("warning: ") && started.stderr.contains("`sessions.colour`"),
        "{started:?}"
    );
    assert_eq!(home.session("s")["command"][0], "/bin/sh");

    home.configure("[oops");
    home.crash_runtime();
    home.wait_for_runtime();
    home.enter("s", "echo $((1+1))");
    home.wait_for_text("s", "2$");
    assert!(home.refused(&["runtime", "restart"]).contains("config.toml:1: "));
    assert!(home.runtime_pid().is_some());
}

#[test]
fn twenty_clients_start_one_runtime_over_a_stale_socket() {
    let home = TestHome::new();
    home.ok(&["runtime", "start"]);
    home.crash_runtime();
    assert!(home.data.join("run/runtime.sock").exists() && home.runtime_pid().is_none());
    let clients: Vec<_> =
        (0..20).map(|_| home.command(&["run", "--", "cat"]).spawn().unwrap()).collect();
    clients.into_iter().for_each(|client| drop(finish(client).ok()));
    let sessions = home.json(&["ls"]);
    let names: std::collections::HashSet<_> =
        sessions.as_array().unwrap().iter().map(|row| &row["name"]).collect();
    assert_eq!(names.len(), 20);
    assert_eq!(home.ok(&["runtime", "logs"]).matches("revived=").count(), 2);
}

#[test]
fn binary_output_and_endless_strings_cost_nothing() {
    let home = TestHome::new();
    let mut garbage = vec![0; 2_000_000];
    fastrand::Rng::with_seed(1).fill(&mut garbage);
    home.write("garbage", &garbage);
    home.script("binary", r"stty raw -echo; cat garbage; printf '\e\\\ecdone'; sleep 1000");
    home.script(
        "endless",
        r"printf '\e]0;'; head -c 30000000 /dev/zero | tr '\0' x; printf '\adone'",
    );
    home.wait_for_text("binary", r"\Adone$");
    home.wait_for_exit("endless");
    assert_same_bytes(&home.ran(&["output", "binary"]).stdout[..garbage.len()], &garbage, "output");
    assert!(!home.ok(&["history", "binary"]).contains(|c: char| c.is_control() && c != '\n'));
    assert_eq!(
        (home.ok(&["history", "endless"]), &home.session("endless")["title"]),
        ("done\n".into(), &"".into())
    );
}

#[test]
fn a_client_that_stops_reading_slows_nobody() {
    let home = TestHome::new();
    home.script("s", "echo ready; read; seq 1500000");
    let mut viewer = crate::support::Terminal::run(&home, &["attach", "s"]);
    viewer.wait_for("ready");
    processes::freeze(viewer.pid());
    // Nothing reads this one's pipe until the session has ended.
    let follower = home.command(&["output", "s", "--follow"]).spawn().unwrap();
    home.enter("s", "");
    assert_eq!(home.wait_for_exit("s"), Some(0));

    assert_eq!(finish(follower).stdout.len(), home.session("s")["sequence"]);
    processes::signal(viewer.pid(), Signal::CONT);
    assert_eq!(viewer.finish(), 0);
    viewer.wait_for("1500000");
}

#[test]
fn a_child_that_stops_reading_blocks_only_its_own_input() {
    let home = TestHome::new();
    home.shell("other");
    home.script(
        "deaf",
        r"stty raw -echo; for i in {1..20000}; do printf '\e[6n'; done; echo ready; sleep 1000",
    );
    home.wait_for_text("deaf", "ready");
    std::thread::scope(|scope| {
        let sender = scope.spawn(|| home.piped(&["send", "deaf"], vec![b'x'; 5_000_000]));
        home.enter("other", "echo $((1+1))");
        home.wait_for_text("other", "^2$");
        home.ok(&["resize", "deaf", "50x10"]);
        assert!(sender.join().unwrap().refused().contains("is not reading its input (after "));
    });
    home.ok(&["kill", "deaf"]);
}

#[test]
fn a_login_shell_that_hangs_or_exits_still_gives_sessions() {
    let home = TestHome::new();
    home.write(".profile", "PATH=/from-profile:$PATH; case $- in *i*) exec sleep 1000;; esac");
    assert!(home.ok(&["run", "--wait", "--", "printenv", "PATH"]).starts_with("/from-profile:"));
    let ran =
        home.ran_with(&[("SHELL", "/bin/false")], &["run", "--wait", "--", "printenv", "PATH"]);
    assert!(ran.ok().contains("/usr/bin"));
}
