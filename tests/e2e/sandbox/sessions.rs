//! A sandboxed session is a session like any other.

use crate::support::{TestHome, processes};

#[test]
fn job_control_signals_and_resizing_work_through_a_crash_and_a_restart() {
    let home = TestHome::with_shop("SHOP");
    home.new_task(&["own"]);
    home.sandboxed_shell("own");
    home.enter("box", "sh -c 'echo job-$((1+1)); exec cat'");
    home.wait_for_text("box", "job-2");
    home.ok(&["send", "box", "--key", "ctrl-z"]);
    home.wait_for_text("box", "Stopped");
    home.enter("box", "fg");
    // Bash names the job once it has left raw mode, in which a line would not be echoed.
    home.wait_for_text("box", "^sh -c");
    home.enter("box", "twice");
    home.wait_for_text("box", r"twice\s+(.*\s+)*twice");
    home.ok(&["send", "box", "--key", "ctrl-c"]);
    home.wait_for_text("box", r"\^C\s+\$");
    home.ok(&["resize", "box", "150x30"]);
    home.check_in_shell(r#"can '[ "$(stty size </dev/tty)" = "30 150" ]'"#);

    let pids = home.pids("box");
    home.crash_runtime();
    home.wait_for_runtime();
    home.check_in_shell("can '$LUMBRIDGE_BIN screen box'; cannot '$LUMBRIDGE_BIN run -- true'; cannot 'env -u LUMBRIDGE_TOKEN $LUMBRIDGE_BIN ls'");
    assert_eq!(home.pids("box"), pids);

    // It comes back where it may write, and not where it was left.
    home.enter("box", "cd ~/shop; trap '' HUP TERM; (setsid cat &) ; echo moved-$?");
    home.wait_for_text("box", "moved-0");
    home.ok(&["kill", "box"]);
    assert_eq!(
        processes::with_variable(&format!(
            "LUMBRIDGE_SESSION={}",
            home.session("box")["id"].as_str().unwrap()
        )),
        [0; 0]
    );
    home.ok(&["restart", "box"]);
    home.check_in_shell("can 'touch new && $LUMBRIDGE_BIN ls'; cannot 'touch ~/shop/new'");
}

#[test]
fn a_program_with_no_shell_hears_ctrl_c_ignores_ctrl_z_and_gives_its_status() {
    let home = TestHome::with_shop("SHOP");
    home.new_task(&["own", "--sandbox"]);
    let script = "trap 'echo caught' INT; echo ready; until read code; do :; done; exit $code";
    home.ok(&["run", "--name", "it", "--workspace", "own", "--", "sh", "-c", script]);
    home.wait_for_text("it", "ready");
    assert_eq!(home.session("it")["sandbox"]["network"], true);
    home.ok(&["send", "it", "--key", "ctrl-z", "--key", "ctrl-c"]);
    home.wait_for_text("it", "caught");
    home.enter("it", "7");
    assert_eq!(home.wait_for_exit("it"), Some(7));
}

#[test]
fn an_agent_reports_by_hook_keeps_its_state_and_resumes_in_the_sandbox() {
    let home = TestHome::with_shop("SHOP");
    let own = home.new_task(&["own"]);
    let declared = "\n[sandbox]\nstate = ['$UNSET | ~/.agent']\nprotected = ['settings']\ncopied = ['~/.agent.json']\n";
    let manifest = include_str!("../../agents/terminal/scripted.toml");
    home.add_harness("scripted", &format!("{manifest}{declared}"));
    let kept = [".agent/settings", ".agent.json"].map(|name| home.write(name, "mine"));
    let log = home.user.join(".agent/prompts");
    let start = ["agent", "start", "scripted", "--sandbox", "--task", "own", "--name", "it"];
    home.ok(&[&start[..], &["--", "--hooks", "--log", log.to_str().unwrap()]].concat());
    let attempt = home.send_prompt("it", "write one.txt one");
    home.wait_for_state("it", "blocked");
    home.crash_runtime();
    home.answer_waiting("approval", &["--allow"]);
    assert_eq!(home.wait_for_outcome("it", &attempt), "completed");
    assert_eq!(home.attempt("it", &attempt)["evidence"]["source"], "hook");
    assert!(own.join("one.txt").exists() && log.exists());

    home.ok(&["kill", "it"]);
    home.ok(&["agent", "resume", "it"]);
    assert_eq!(home.json(&["modes", "it"])["sandbox"]["worktree"], own.to_str().unwrap());

    let program = env!("CARGO_BIN_EXE_scripted-chat-agent");
    // It keeps its memory straight in its home, so it gets a private one.
    let spelled = |text: &str| text.replace('~', home.user.to_str().unwrap());
    let manifest = format!("version = 1\ncommand = '{program}'\nchat.set_env.HOME = '/tmp'");
    home.add_harness("chatty", &(manifest + &spelled(declared)));
    home.ok(&["agent", "start", "chatty", "--chat", "--sandbox", "--task", "own"]);
    let step = "run echo x > ~/.agent/settings; echo x > ~/.agent.json && cat ~/.agent.json > ~/.agent/seen";
    home.ok(&["prompt", "send", "chatty", &spelled(step), "--wait"]);
    assert_eq!(kept.map(|file| std::fs::read_to_string(file).unwrap()), ["mine", "mine"]);
    assert_eq!(std::fs::read_to_string(home.user.join(".agent/seen")).unwrap(), "x\n");
}
