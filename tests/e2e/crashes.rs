//! Sessions while everything around them dies.

use std::io::{Read, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use fastrand::Rng;
use lumbridge_api::v1::InputClaim;
use lumbridge_client::attachment::{Attachment, Link, Refused};
use rustix::process::Signal;

use crate::support::{TestHome, assert_same_bytes, block_on, finish, on_change, processes};

/// Any byte but ESC, which could form a query whose reply would be typed too.
fn noise(rng: &mut Rng, length: usize) -> Vec<u8> {
    std::iter::repeat_with(|| rng.u8(..)).filter(|&byte| byte != 0x1b).take(length).collect()
}

#[test]
fn output_is_whole_after_crashes_at_seeded_moments() {
    let (home, mut rng) = (TestHome::new(), Rng::with_seed(1));
    let line = |number: usize| {
        format!("\x1b[3{}m{number}\x1b[m é日 {}\r\n", number % 8, "ab".repeat(number % 70))
    };
    let expected: Vec<u8> = (0..60_000).flat_map(|number| line(number).into_bytes()).collect();
    home.script("s", "stty raw -echo; mkfifo feed; echo ready; cat feed");
    home.wait_for_text("s", "ready");
    let mut follower = home.command(&["output", "s", "--from", "6", "--follow"]).spawn().unwrap();
    let mut output = follower.stdout.take().unwrap();
    let followed = std::thread::spawn(move || {
        let mut bytes = Vec::new();
        output.read_to_end(&mut bytes).map(|_| bytes).unwrap()
    });
    // Each crash falls while the bytes before it are still on their way.
    let mut feed = std::fs::File::create(home.user.join("feed")).unwrap();
    let mut rest = &expected[..];
    while !rest.is_empty() {
        let runtime = home.wait_for_runtime();
        let piece;
        (piece, rest) = rest.split_at(rng.usize(1..900_000).min(rest.len()));
        feed.write_all(piece).unwrap();
        processes::kill_9(runtime);
    }
    drop(feed);

    assert_eq!(finish(follower).status, 0);
    assert_same_bytes(&followed.join().unwrap(), &expected, "followed output");
    assert_same_bytes(
        &home.ran(&["output", "s", "--from", "6"]).stdout,
        &expected,
        "stored output",
    );
    home.write("expected", &expected);
    home.script("calm", "stty raw -echo; echo ready; cat expected");
    home.wait_for_exit("calm");
    for view in [&["screen", "--ansi"][..], &["history"]] {
        let [crashed, calm] = ["s", "calm"].map(|name| home.ok(&[view, &[name]].concat()));
        assert_same_bytes(crashed.as_bytes(), calm.as_bytes(), view[0]);
    }
}

#[test]
fn sent_input_arrives_once_through_crashes() {
    let (home, mut rng) = (TestHome::new(), Rng::with_seed(2));
    let input = noise(&mut rng, 1_500_000);
    // It outlasts the sender, whose repeat after the last crash an ended session would refuse.
    home.script("s", "stty raw -echo; echo ready; head -c 1500000 | tee received; head -c 1 >next");
    home.wait_for_text("s", "ready");
    let mut sender = home.command(&["send", "s"]).stdin(Stdio::piped()).spawn().unwrap();
    let (mut keyboard, mut rest) = (sender.stdin.take().unwrap(), &input[..]);
    while !rest.is_empty() {
        let runtime = home.wait_for_runtime();
        let piece;
        (piece, rest) = rest.split_at(rng.usize(70_000..250_000).min(rest.len()));
        keyboard.write_all(piece).unwrap();
        processes::kill_9(runtime);
    }
    drop(keyboard);
    finish(sender).ok();
    home.ok(&["send", "s", "!"]);
    assert_eq!(home.wait_for_exit("s"), Some(0));
    assert_eq!(std::fs::read(home.user.join("next")).unwrap(), b"!");
    assert_same_bytes(&std::fs::read(home.user.join("received")).unwrap(), &input, "input");
    assert_same_bytes(&home.ran(&["output", "s", "--from", "6"]).stdout, &input, "echo");
}

#[test]
fn typed_keys_arrive_once_or_are_refused() {
    let (home, mut rng) = (TestHome::new(), Rng::with_seed(3));
    home.script("s", "stty raw -echo; echo ready; exec tee received");
    home.wait_for_text("s", "ready");
    let accepted = block_on(async {
        let attachment = Attachment::open(home.client(), "s".into(), InputClaim::Request, None);
        let (mut views, mut accepted) = (attachment.views(), Vec::new());
        for _ in 0..10 {
            views.wait_for(|view| view.link == Link::Live).await.unwrap();
            let runtime = home.wait_for_runtime();
            let crash_at = rng.usize(0..200);
            for key in 0..200 {
                if key == crash_at {
                    processes::signal(runtime, Signal::KILL);
                }
                let length = rng.usize(1..5);
                let bytes = noise(&mut rng, length);
                match attachment.send(bytes.clone()) {
                    Ok(()) => accepted.extend(bytes),
                    Err(refused) => assert_eq!(refused, Refused::Disconnected),
                }
                tokio::task::yield_now().await;
            }
            processes::wait_for_end(runtime);
            // Once this is acknowledged, the attachment has met the next runtime.
            views.wait_for(|view| view.link == Link::Live).await.unwrap();
            accepted.extend(attachment.send("!").map(|()| b'!'));
            attachment.flush().await;
        }
        let end = 6 + accepted.len() as u64;
        views.wait_for(|view| view.screen.as_ref().unwrap().sequence >= end).await.unwrap();
        accepted
    });
    assert_same_bytes(&home.ran(&["output", "s", "--from", "6"]).stdout, &accepted, "echo");
    let read = || {
        std::fs::read(home.user.join("received")).ok().filter(|bytes| bytes.len() >= accepted.len())
    };
    assert_same_bytes(&on_change(&home.user, "the last keys", read), &accepted, "input");
}

#[test]
fn each_query_is_answered_once_through_crashes() {
    let (home, mut rng) = (TestHome::new(), Rng::with_seed(4));
    home.script("s", "stty raw -echo; mkfifo feed; cat feed & echo ready; exec cat >replies");
    home.wait_for_text("s", "ready");
    let (mut feed, mut expected) =
        (std::fs::File::create(home.user.join("feed")).unwrap(), String::new());
    for round in 0..6 {
        let runtime = home.wait_for_runtime();
        for _ in 0..rng.usize(1..400) {
            let (row, column) = (rng.usize(1..=40), rng.usize(1..=120));
            write!(feed, "{}\x1b[{row};{column}H\x1b[6n", "\r".repeat(rng.usize(0..3000))).unwrap();
            expected += &format!("\x1b[{row};{column}R");
        }
        if round % 2 == 0 {
            processes::kill_9(runtime);
        } else {
            home.ok(&["runtime", "restart"]);
        }
    }
    write!(feed, "\x1b[5n").unwrap();
    let read = || {
        std::fs::read_to_string(home.user.join("replies"))
            .ok()
            .filter(|text| text.ends_with("\x1b[0n"))
    };
    assert_same_bytes(
        on_change(&home.user, "the last reply", read).as_bytes(),
        (expected + "\x1b[0n").as_bytes(),
        "replies",
    );
}

#[test]
fn vim_and_less_keep_their_screens_and_go_on() {
    let home = TestHome::new();
    home.write("numbers", (1..=500).map(|line| format!("line {line}\n")).collect::<String>());
    home.shell("s");
    let crash = || {
        let (pids, screen) = (home.pids("s"), home.json(&["screen", "s", "--ansi"]));
        home.crash_runtime();
        home.wait_for_runtime();
        let after = home.json(&["screen", "s", "--ansi"]);
        assert_eq!(home.pids("s"), pids);
        // The program may have been drawing; otherwise nothing can have changed.
        assert!(after == screen || after["sequence"] != screen["sequence"], "{screen}\n{after}");
    };
    home.enter("s", "echo before; vim -u NONE -i NONE -N note");
    home.wait_for_text("s", "^~");
    home.ok(&["send", "s", "ihalf a "]);
    home.wait_for_text("s", "half a");
    crash();
    home.ok(&["send", "s", "line", "--key", "escape"]);
    home.enter("s", ":wq");
    home.wait_for_text("s", r"^before\n\$");
    assert_eq!(std::fs::read_to_string(home.user.join("note")).unwrap(), "half a line\n");

    home.enter("s", "less numbers");
    home.wait_for_text("s", "^line 23$");
    home.ok(&["send", "s", "--key", "space"]);
    home.wait_for_text("s", "^line 46$");
    crash();
    // Only works if the terminal still knows that less asked for application cursor keys.
    home.ok(&["send", "s", "--key", "down"]);
    home.wait_for_text("s", "^line 47$");
    home.ok(&["send", "s", "q"]);
    home.wait_for_text("s", r"^before\n\$ less numbers\n\$");
}

#[test]
fn stop_lasts_until_a_users_command_and_keeps_an_exit() {
    let home = TestHome::new();
    home.script("s", "mkfifo go; echo ready; read <go; seq 50000; echo last words; exit 42");
    home.wait_for_text("s", "ready");
    let (pid, keeper) = home.pids("s");
    home.ok(&["runtime", "stop"]);
    std::fs::write(home.user.join("go"), "\n").unwrap();
    processes::wait_for_end(pid);
    home.ok(&["runtime", "stop"]);
    let revival = std::process::Command::new(home.bin.join("lumbridge-runtime"))
        .arg("--revive")
        .envs(home.environment())
        .status();
    assert!(revival.unwrap().success());
    assert_eq!((home.runtime_pid(), home.processes()), (None, vec![keeper]));

    // A new runtime hears its keepers out before it answers, unless they take 1.2 s.
    let (asked, first) = (Instant::now(), home.session("s"));
    assert!(first["state"] == "exited" || asked.elapsed() > Duration::from_millis(1200), "{first}");
    home.wait_for_exit("s");
    let row = home.session("s");
    assert_eq!((&row["state"], &row["exit_code"]), (&"exited".into(), &42.into()));
    assert!(home.ok(&["history", "s"]).ends_with("49999\n50000\nlast words\n"));
    processes::wait_for_end(keeper);
}

#[test]
fn a_flood_waits_for_a_stopped_runtime_and_loses_nothing() {
    let home = TestHome::new();
    home.script(
        "s",
        "mkfifo go; echo ready; read <go; seq 520000; touch nearly-full; seq 520001 900000",
    );
    home.wait_for_text("s", "ready");
    home.ok(&["runtime", "stop"]);
    std::fs::write(home.user.join("go"), "\n").unwrap();
    on_change(&home.user, "the flood", || home.user.join("nearly-full").exists().then_some(()));
    let expected: String = (1..=900_000).map(|line| format!("{line}\r\n")).collect();
    assert_same_bytes(
        &home.ran(&["output", "s", "--from", "7", "--follow"]).stdout,
        expected.as_bytes(),
        "output",
    );
}

#[test]
fn stop_can_end_the_sessions_even_when_already_stopped() {
    let home = TestHome::new();
    home.shell("s");
    home.ok(&["runtime", "stop"]);
    let before = home.processes();
    home.ok(&["runtime", "stop", "--kill-sessions"]);
    before.into_iter().for_each(|pid| assert!(!processes::is_alive(pid)));
    assert_eq!(home.runtime_pid(), None);
    assert_eq!(home.session("s")["state"], "exited");
}

#[test]
fn sessions_survive_the_executables_being_replaced() {
    let mut home = TestHome::new();
    home.install();
    home.shell("old");
    let pids = home.pids("old");
    home.install();
    home.shell("new");
    home.crash_runtime();
    let revived = home.wait_for_runtime();
    assert_eq!(
        std::fs::read_link(format!("/proc/{revived}/exe")).unwrap(),
        home.bin.join("lumbridge-runtime")
    );
    home.install();
    home.ok(&["runtime", "restart"]);
    home.enter("old", "echo $((20+1))");
    home.wait_for_text("old", "^21$");
    assert_eq!(home.pids("old"), pids);
}

#[test]
fn a_dead_keeper_costs_only_its_own_session() {
    let home = TestHome::new();
    home.shell("other");
    home.script("s", "trap '' HUP; echo run $$; exec sleep 1000");
    home.wait_for_text("s", "run");
    let (pid, keeper) = home.pids("s");
    processes::kill_9(keeper);
    assert_eq!(home.wait_for_exit("s"), None);
    assert_eq!(home.session("s")["state"], "lost");
    home.enter("other", "echo $((1+1))");
    home.wait_for_text("other", "^2$");

    assert!(processes::is_alive(pid));
    home.ok(&["restart", "s"]);
    assert!(!processes::is_alive(pid), "the program must not run twice");
    home.wait_for_text("s", &format!("^run {pid}\nrun {}$", home.pids("s").0));
}

#[test]
fn a_frozen_keeper_holds_up_nothing_else() {
    let home = TestHome::new();
    home.shell("frozen");
    home.shell("other");
    let (_, keeper) = home.pids("frozen");
    processes::freeze(keeper);
    home.crash_runtime();
    home.enter("other", "echo $((1+1))");
    home.wait_for_text("other", "^2$");
    assert_eq!(
        (home.ok(&["screen", "frozen"]).trim(), &home.session("frozen")["state"]),
        ("$", &"running".into())
    );
    processes::signal(keeper, Signal::CONT);
    home.enter("frozen", "echo $((2+2))");
    home.wait_for_text("frozen", "^4$");
}

#[test]
fn after_a_reboot_sessions_are_lost_and_nothing_runs_again() {
    let home = TestHome::new();
    home.script("s", "echo . >>runs; echo history $(wc -l <runs); exec cat");
    // The line's end may come later than its text, and is counted below.
    home.ok(&["wait", "s", "--from", "0", "--text", r"history 1\n"]);
    home.reboot();
    let listed = home.ran(&["ls"]);
    assert!(
        listed.text().contains("lost") && listed.stderr.contains("lumbridge restart"),
        "{listed:?}"
    );
    let row = home.session("s");
    assert!(row["pid"].is_null() && row["exit_code"].is_null() && row["sequence"] == 11, "{row}");
    assert_eq!((home.ok(&["history", "s"]), home.processes().len()), ("history 1\n".into(), 1));
    home.ok(&["kill", "s"]);
    home.ok(&["restart", "s"]);
    home.wait_for_text("s", "history 1\nhistory 2");
}

#[test]
fn killing_the_session_that_revived_the_runtime_harms_nothing_else() {
    let home = TestHome::new();
    home.shell("reviver");
    let (_, keeper) = home.pids("reviver");
    home.crash_runtime();
    let first = home.wait_for_runtime();
    assert_eq!(processes::parent(first), Some(keeper));
    // This keeper's parent dies, so it too ends up below the first.
    home.shell("other");
    let other = home.pids("other");
    processes::kill_9(first);
    let runtime = home.wait_for_runtime();
    assert_eq!(processes::parent(other.1), Some(keeper));

    home.ok(&["kill", "reviver"]);
    home.enter("other", "echo $((1+1))");
    home.wait_for_text("other", "^2$");
    assert_eq!((home.runtime_pid(), home.pids("other")), (Some(runtime), other));
}

#[test]
fn a_runtime_started_inside_a_session_is_not_part_of_it() {
    let home = TestHome::new();
    home.shell("s");
    home.enter("s", &format!("{}/lumbridge runtime restart && touch done", home.bin.display()));
    // Any command of the test's own would start the runtime first.
    on_change(&home.user, "the restart", || home.user.join("done").exists().then_some(()));
    let runtime = home.wait_for_runtime();
    assert_eq!(processes::parent(runtime), Some(home.pids("s").1));
    home.ok(&["kill", "s"]);
    assert_eq!(home.runtime_pid(), Some(runtime));
}

#[test]
fn a_crash_during_a_launch_starts_the_program_once() {
    let (home, mut rng) = (TestHome::new(), Rng::with_seed(5));
    home.shell("reviver");
    for round in 0..12 {
        let runtime = home.wait_for_runtime();
        let script = format!("echo {round} >>started; echo ready; exec cat");
        let (mut launcher, mut steps) = (None, rng.usize(0..5));
        // The crash comes after a seeded number of the launch's writes.
        on_change(&home.data, "the launch", || {
            launcher.get_or_insert_with(|| {
                home.command(&["run", "--", "bash", "-c", &script]).spawn().unwrap()
            });
            let started = std::fs::read_to_string(home.user.join("started"))
                .unwrap_or_default()
                .lines()
                .count()
                > round;
            steps = steps.wrapping_sub(1);
            (started || steps == usize::MAX - 1).then_some(())
        });
        processes::kill_9(runtime);
        home.wait_for_text(finish(launcher.unwrap()).ok().trim(), "ready");
    }
    let expected: String = (0..12).map(|round| format!("{round}\n")).collect();
    assert_eq!(std::fs::read_to_string(home.user.join("started")).unwrap(), expected);
    assert_eq!(home.json(&["ls"]).as_array().unwrap().len(), 13);
}
