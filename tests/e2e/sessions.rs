//! Sessions on a good day.

use std::os::unix::net::UnixListener;

use crate::support::{TestHome, assert_same_bytes, finish, processes};

#[test]
fn a_shell_runs_commands_and_is_listed() {
    let home = TestHome::new();
    assert_eq!(home.ok(&["ls"]), "No sessions. `lumbridge run` starts one.\n");
    let id = home.shell("work");
    home.enter("work", "mkdir sub; cd sub; printf '\\e[1;31m%s\\e[m\\n' $((6*7))");
    home.wait_for_text(&id[..5], r"^42\n\$");
    assert_eq!(home.ok(&["screen", "work"]).lines().nth(1), Some("42"));
    assert_eq!(home.ok(&["screen", "work", "--ansi"]).lines().nth(1), Some("\x1b[1;31m42\x1b[0m"));
    insta::assert_snapshot!(home.ok(&["ls"]).replace(&id, &"x".repeat(16)), @r"
    ID                NAME  STATE    FOLDER  COMMAND
    xxxxxxxxxxxxxxxx  work  running  ~/sub   bash
    ");
    let row = home.session("work");
    assert_eq!(
        (&row["host"], &row["state"], &row["exit_code"]),
        (&"local".into(), &"running".into(), &().into())
    );
    assert_eq!(row["sequence"], home.ran(&["output", "work"]).stdout.len());
    let (pid, keeper) = home.pids("work");
    assert_eq!(processes::parent(pid), Some(keeper));
}

#[test]
fn run_wait_streams_the_output_and_passes_on_the_status() {
    let home = TestHome::new();
    let ran = home.ran(&[
        "run",
        "--wait",
        "--",
        "bash",
        "-c",
        "printf '%s\\n' \"$@\"; exit 7",
        "-",
        "a b",
        "$HOME;",
    ]);
    assert_eq!((ran.status, ran.text()), (7, "a b\r\n$HOME;\r\n".into()));
    assert_eq!(home.ran(&["run", "--wait", "--", "bash", "-c", "kill -9 $$"]).status, 137);
    assert_eq!(
        home.ran(&["run", "--wait", "--timeout", "0.1", "--name", "slow", "--", "cat"]).status,
        124
    );
    assert_eq!(home.session("slow")["state"], "running");
}

#[test]
fn wait_matches_the_screen_or_the_output_from_a_sequence() {
    let home = TestHome::new();
    home.script("s", "echo first; seq 100; echo shown; read; printf 'se\\e[1mcond\\n'; seq 100");
    home.wait_for_text("s", "^shown$");
    let status = |arguments: &[&str]| home.ran(&[&["wait", "s"], arguments].concat()).status;
    let sequence = home.session("s")["sequence"].to_string();
    assert_eq!(status(&["--text", "first", "--timeout", "0.1"]), 124);
    assert_eq!(status(&["--text", "shown", "--from", &sequence, "--timeout", "0.1"]), 124);
    assert_eq!(status(&["--text", "^first$", "--from", "0"]), 0);
    home.enter("s", "");
    assert_eq!(status(&["--text", "^second$", "--from", &sequence]), 0);
    assert!(home.refused(&["wait", "s", "--text", "never"]).contains("ended without showing"));
    assert_eq!(status(&["--exit"]), 0);
}

#[test]
fn history_search_and_export_agree() {
    let home = TestHome::new();
    let id = home.script("long", "seq 300000; printf 'x%.0s' {1..500}; echo END");
    home.script("other", "echo 299999 too");
    home.wait_for_exit("long");
    home.wait_for_exit("other");
    let expected: String = (1..=300_000).map(|line| format!("{line}\n")).collect();
    let expected = expected + &"x".repeat(500) + "END\n";
    assert_same_bytes(home.ok(&["history", "long"]).as_bytes(), expected.as_bytes(), "history");
    home.ok(&["export", "long", "out.txt"]);
    assert_same_bytes(
        &std::fs::read(home.user.join("out.txt")).unwrap(),
        expected.as_bytes(),
        "export",
    );
    assert_eq!(home.ok(&["search", "^299999"]), "long:299999: 299999\nother:1: 299999 too\n");
    assert_eq!(
        home.json(&["search", "^7$", "long"]),
        serde_json::json!([{"session": id, "line": 7, "text": "7"}])
    );
    assert_eq!(home.json(&["search", "x{500}END"])[0]["line"], 300_001);
    assert_eq!(home.json(&["search", "absent"]), serde_json::json!([]));

    let mut reader = home.command(&["history", "long"]).spawn().unwrap();
    drop(reader.stdout.take());
    let ran = finish(reader);
    assert_eq!((ran.status, &*ran.stderr), (0, ""), "a closed pipe is not an error");
}

#[test]
fn keys_and_pastes_follow_the_programs_modes() {
    let home = TestHome::new();
    let modes = r"printf '\e[?1h\e[?2004h\e[>1umodern\n'";
    home.script(
        "s",
        &format!("stty raw -echo; echo plain; head -c 9 >plain; {modes}; head -c 27 >modern"),
    );
    for ready in ["plain", "modern"] {
        home.wait_for_text("s", ready);
        home.ok(&[
            "send",
            "s",
            "a\n\x1bb",
            "--paste",
            "--key",
            "up",
            "--key",
            "shift-enter",
            "--key",
            "A",
            "--enter",
        ]);
    }
    home.wait_for_exit("s");
    let read = |name| std::fs::read_to_string(home.user.join(name)).unwrap();
    assert_eq!(read("plain"), "a\rb\x1b[A\rA\r");
    assert_eq!(read("modern"), "\x1b[200~a\nb\x1b[201~\x1b[A\x1b[13;2uA\r");
}

#[test]
fn standard_input_of_any_size_arrives_whole() {
    let home = TestHome::new();
    let mut input = vec![0; 5_000_000];
    fastrand::Rng::with_seed(1).fill(&mut input);
    home.script("s", "stty raw -echo; echo ready; head -c 5000000 >received");
    home.wait_for_text("s", "ready");
    home.piped(&["send", "s"], input.clone()).ok();
    home.wait_for_exit("s");
    assert_same_bytes(&std::fs::read(home.user.join("received")).unwrap(), &input, "input");
}

#[test]
fn a_resize_reaches_the_program_and_reflows_the_screen() {
    let home = TestHome::new();
    home.ok(&[
        "run",
        "--name",
        "s",
        "--size",
        "40x10",
        "--",
        "bash",
        "-c",
        "echo {10..29}; read; stty size; read",
    ]);
    home.wait_for_text("s", "29");
    home.ok(&["resize", "s", "100x5"]);
    home.enter("s", "");
    home.wait_for_text("s", "^5 100$");
    let screen = home.ok(&["screen", "s"]);
    assert!(
        screen.starts_with("10 11") && screen.lines().next().unwrap().ends_with("28 29"),
        "{screen}"
    );
    assert_eq!(screen.lines().count(), 5);
}

#[test]
fn a_wrapped_prompt_neither_eats_output_nor_doubles_at_a_resize() {
    let home = TestHome::new();
    home.shell("s");
    home.enter("s", "PS1='a prompt that is longer than the terminal is wide> '; clear; seq 3");
    home.wait_for_text("s", "^3\na prompt.*>");
    for size in ["30x3", "90x9", "20x4", "80x24"] {
        let sequence = home.session("s")["sequence"].to_string();
        home.ok(&["resize", "s", size]);
        home.ok(&["wait", "s", "--from", &sequence, "--text", "> $"]);
    }
    assert_eq!(
        home.ok(&["screen", "s"]).trim_end(),
        "1\n2\n3\na prompt that is longer than the terminal is wide>"
    );
    home.enter("s", "(echo $((1+1)); exec cat)");
    home.wait_for_text("s", "^2$");
    home.enter("s", "twice");
    home.wait_for_text("s", "twice\ntwice");
    assert_eq!(home.session("s")["program"], "cat");
}

#[test]
fn a_repeated_request_happens_once() {
    let home = TestHome::new();
    let run = [
        "run",
        "--request-id",
        "r1",
        "--name",
        "s",
        "--",
        "bash",
        "-c",
        "echo ready; head -n 2 >typed",
    ];
    let racing: Vec<_> = (0..5).map(|_| home.command(&run).spawn().unwrap()).collect();
    let ids: std::collections::HashSet<_> =
        racing.into_iter().map(|child| finish(child).ok()).collect();
    assert_eq!((ids.len(), home.json(&["ls"]).as_array().unwrap().len()), (1, 1));
    for _ in 0..2 {
        home.ok(&["send", "s", "once", "--enter", "--request-id", "r2"]);
        home.ok(&["runtime", "restart"]);
    }
    assert!(home.refused(&["send", "s", "other", "--request-id", "r2"]).contains("conflicts"));
    assert!(home.refused(&["kill", "s", "--request-id", "r1"]).contains("conflicts"));
    home.enter("s", "last");
    home.wait_for_exit("s");
    assert_eq!(std::fs::read_to_string(home.user.join("typed")).unwrap(), "once\nlast\n");
    for _ in 0..2 {
        home.ok(&["rm", "s", "--request-id", "r3"]);
    }
    assert!(ids.contains(&home.ok(&run)));
    assert_eq!(home.json(&["ls"]), serde_json::json!([]));
}

#[test]
fn restart_runs_below_the_old_history_and_rm_forgets_it() {
    let home = TestHome::new();
    let id = home.script("s", "echo . >>runs; echo run $(wc -l <runs); read; exit 3");
    assert!(home.refused(&["restart", "s"]).contains("still running"));
    assert!(home.refused(&["rm", "s"]).contains("lumbridge kill"));
    // A terminal may pass on a line's end later than its text.
    home.ok(&["wait", "s", "--from", "0", "--text", r"run 1\n"]);
    home.enter("s", "bye");
    assert_eq!(home.wait_for_exit("s"), Some(3));
    assert!(home.refused(&["send", "s", "x"]).contains("lumbridge restart"));
    home.ok(&["rename", "s", "again"]);
    home.ok(&["restart", "again"]);
    home.ok(&["wait", &id, "--from", "0", "--text", r"run 2\n"]);
    assert_eq!(home.ok(&["history", &id]), "run 1\nbye\nrun 2\n");
    assert_eq!(home.ok(&["output", &id]), "run 1\r\nbye\r\nrun 2\r\n");
    home.ok(&["kill", &id]);
    home.ok(&["kill", &id]);
    home.ok(&["rm", &id]);
    assert_eq!(std::fs::read_dir(home.data.join("sessions")).unwrap().count(), 0);
}

#[test]
fn kill_ends_the_whole_tree_and_leaves_nothing() {
    let home = TestHome::new();
    home.shell("bystander");
    let runtime = home.wait_for_runtime();
    let descriptors = || {
        let open = std::fs::read_dir(format!("/proc/{runtime}/fd")).unwrap().flatten();
        // Connections and syncs come and go. These are what a session holds for as long as it runs.
        let targets = open.filter_map(|entry| entry.path().read_link().ok());
        let held =
            |name: &String| [".journal", ".keeper", "pidfd"].iter().any(|kind| name.contains(kind));
        targets.map(|target| target.to_string_lossy().into_owned()).filter(held).count()
    };
    let before = descriptors();
    let stubborn = "trap '' HUP TERM; echo $$ >>pids; echo up; exec sleep 1000";
    let script = format!(
        "child() {{ \"$@\" bash -c \"$0\"; }}; set -m; child & (child setsid &) & (child setsid env -i &) & {stubborn}"
    );
    home.ok(&["run", "--name", "tree", "--", "bash", "-c", &script, stubborn]);
    home.wait_for_text("tree", r"(up\s+){4}");
    let (_, keeper) = home.pids("tree");
    home.ok(&["kill", "tree"]);

    let pids = std::fs::read_to_string(home.user.join("pids")).unwrap();
    for pid in pids.lines().map(|pid| pid.parse().unwrap()) {
        assert_eq!(processes::parent(pid), None, "{pid} is alive or a zombie");
    }
    assert!(!processes::is_alive(keeper));
    assert_eq!(home.session("tree")["signal"], 9);
    assert!(home.ok(&["history", "tree"]).contains("up"));
    assert_eq!(processes::parent(keeper), None);
    assert!((1..=before).contains(&descriptors()), "only the bystander's may be left");
    assert_eq!(home.session("bystander")["state"], "running");
}

#[test]
fn what_an_exited_session_left_running_is_killed_or_named() {
    let home = TestHome::new();
    home.script("s", "trap '' HUP; sleep 1000 & echo $!");
    home.wait_for_exit("s");
    let survivor = home.ok(&["history", "s"]).trim().parse().unwrap();
    assert!(processes::is_alive(survivor));
    home.ok(&["kill", "s"]);
    assert!(!processes::is_alive(survivor));

    home.ok(&["restart", "s"]);
    home.wait_for_exit("s");
    let survivor = home.ok(&["history", "s"]).lines().last().unwrap().to_owned();
    assert!(
        home.ran(&["rm", "--exited"]).stderr.ends_with(&format!("still running: {survivor}\n"))
    );
    assert_eq!(home.json(&["ls"]), serde_json::json!([]));
}

#[test]
fn a_shell_restarts_in_its_last_folder() {
    let home = TestHome::new();
    home.shell("s");
    home.enter("s", "mkdir sub; cd sub; echo $((1+1))");
    home.wait_for_text("s", "^2$");
    home.ok(&["kill", "s"]);
    home.ok(&["restart", "s"]);
    home.enter("s", "pwd");
    home.wait_for_text("s", "/user/sub$");
}

#[test]
fn the_environment_is_built_and_not_inherited() {
    let home = TestHome::new();
    home.write(".profile", "echo noise; export PATH=$HOME/from-profile:$PATH PROFILE_TOKEN=secret");
    home.write_program(
        "from-profile/show",
        "#!/bin/sh\nenv; echo mask=$(umask) cpu=$(ulimit -t); grep SigIgn /proc/$$/status; ls /proc/$$/fd\n",
    );
    let stray = [
        ("GITHUB_TOKEN", "secret"),
        ("TMUX", "1"),
        ("CLAUDECODE", "1"),
        ("LC_TERMINAL", "x"),
        ("TERM", "dumb"),
    ];
    let mut starter = std::process::Command::new("/bin/sh");
    starter
        .args([
            "-c",
            "trap '' INT HUP; umask 0; ulimit -St 500; exec \"$0\" runtime start 7</dev/null",
        ])
        .arg(home.bin.join("lumbridge"));
    starter
        .env_clear()
        .envs(home.environment())
        .envs(stray)
        .env("PATH", "/poison")
        .env("LANG", "poison");
    assert!(starter.status().unwrap().success());

    let shown = home
        .ran_with(&stray, &["run", "--wait", "--size", "500x50", "--env", "OWN=a=b", "--", "show"])
        .ok();
    let id = home.session("show")["id"].as_str().unwrap().to_owned();
    let path = format!("PATH={}/from-profile:", home.user.display());
    let wanted = ["TERM=xterm-256color", "COLORTERM=truecolor", "LANG=C.UTF-8", "OWN=a=b", &path];
    for line in wanted.into_iter().chain([&*format!("LUMBRIDGE_SESSION={id}")]) {
        assert!(shown.lines().any(|shown| shown.starts_with(line)), "no {line} in {shown}");
    }
    for word in ["mask=0000", "cpu=500", "secret", "poison", "TMUX", "CLAUDECODE", "LC_TERMINAL"] {
        assert!(!shown.contains(word), "{word} in {shown}");
    }
    // Signals from 32 up are the C library's own.
    let ignored = shown.lines().find_map(|line| line.strip_prefix("SigIgn:\t")).unwrap();
    assert_eq!(u64::from_str_radix(ignored, 16).unwrap() & 0x7fff_ffff, 0);
    // The shell keeps its script open as 10.
    assert_eq!(
        shown.lines().last().unwrap().split_whitespace().collect::<Vec<_>>(),
        ["0", "1", "10", "2"]
    );
}

#[test]
fn a_shell_finds_lumbridge_though_its_profile_sets_path_afresh() {
    let home = TestHome::new();
    home.write(".profile", "PS1='$ '; PATH=/usr/bin:/bin");
    home.ok(&["run", "--detach", "--name", "s"]);
    home.wait_for_text("s", r"\$");
    home.enter("s", "lumbridge --version");
    home.wait_for_text("s", r"lumbridge \d+\.\d+");
}

#[test]
fn the_ssh_agent_path_follows_the_latest_caller() {
    let home = TestHome::new();
    home.shell("s");
    for name in ["first.sock", "second.sock"] {
        let path = home.user.join(name);
        let _agent = UnixListener::bind(&path).unwrap();
        home.ran_with(&[("SSH_AUTH_SOCK", path.to_str().unwrap())], &["ls"]).ok();
        // A command inside the session offers the link itself, which must not make a loop.
        home.enter(
            "s",
            &format!(
                "{}/lumbridge ls >/dev/null; basename $(readlink -e $SSH_AUTH_SOCK)",
                home.bin.display()
            ),
        );
        home.wait_for_text("s", &format!("^{name}$"));
    }
}

#[test]
fn a_home_of_any_length_works() {
    let mut home = TestHome::new();
    home.data = home.data.join("a long name ".repeat(15)).join("é".repeat(100));
    home.shell("s");
    home.crash_runtime();
    home.wait_for_runtime();
    home.enter("s", "echo ${#SSH_AUTH_SOCK} $((1+1))");
    home.wait_for_text("s", r"^\d\d 2$");
    let socket =
        std::path::PathBuf::from(home.json(&["runtime", "status"])["socket"].as_str().unwrap());
    assert!(socket.canonicalize().unwrap().starts_with(&home.data));
    home.reboot();
    std::fs::remove_file(socket.parent().unwrap()).unwrap();
}

#[test]
fn doctor_and_completions_work() {
    let home = TestHome::new();
    let findings = home.json(&["doctor"]);
    assert!(
        findings.as_array().unwrap().iter().any(|finding| finding["check"] == "database"),
        "{findings}"
    );
    home.configure("[oops");
    let ran = home.ran(&["doctor"]);
    assert!(ran.status == 1 && ran.text().contains("FAIL  configuration"), "{}", ran.text());
    for shell in ["bash", "zsh", "fish"] {
        assert!(home.ok(&["completions", shell]).contains("take-over"));
    }
}

#[test]
fn a_prompt_that_ends_in_a_space_is_found_on_the_screen() {
    let home = TestHome::new();
    home.script("s", "printf 'Password: '; read");
    home.ok(&["wait", "s", "--text", "Password: ", "--from", "0", "--timeout", "55"]);
    home.ok(&["wait", "s", "--text", "Password: $", "--timeout", "55"]);
}
