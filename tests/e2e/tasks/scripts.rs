//! A repository's scripts: trust, order, failure and variables.

use lumbridge_api::v1::workspace_script_run::State;
use lumbridge_api::v1::{Workspace, WorkspacePhase};

use crate::support::{TestHome, finish, processes};

/// Each script notes itself in `~/log`. `prepare` and `setup` then wait for a line, and exit with it.
const SCRIPTS: &str = r#"shell_setup = "export TOOL=ready; . ./not-made-yet 2>/dev/null"
[scripts]
prepare = 'echo prepare >> ~/log; read status; exit $status'
setup = 'echo setup $TOOL >> ~/log; read status; exit $status'
run = 'echo run >> ~/log; echo serving; exec cat'
teardown = 'echo teardown >> ~/log'
"#;

fn with_scripts(file: &str, text: &str) -> TestHome {
    let home = TestHome::with_shop("SHOP; touch ../log");
    home.write(&format!("shop/{file}"), text);
    home.sh(&home.shop(), "git add .; git commit -qm Scripts");
    home.ok(&["project", "add", "shop"]);
    home
}

fn trusted(text: &str) -> TestHome {
    let home = with_scripts(".lumbridge.toml", text);
    home.ok(&["project", "trust", "shop"]);
    home
}

fn log(home: &TestHome) -> String {
    home.sh(&home.user, "paste -sd, log")
}

/// Gives the script's session.
fn until_script(home: &TestHome, script: &str, state: State) -> String {
    let find = |workspace: &Workspace| {
        workspace.scripts.iter().find(|run| run.script == script && run.state() == state).cloned()
    };
    let session =
        find(&home.until_workspace("a", |workspace| find(workspace).is_some())).unwrap().session_id;
    crate::support::on_change(&home.data, "the session", || {
        (home.ran(&["screen", &session]).status == 0).then_some(())
    });
    session
}

#[test]
fn scripts_run_in_order_and_once_whatever_crashes() {
    let home = trusted(SCRIPTS);
    home.new_task(&["a"]);
    let prepare = until_script(&home, "prepare", State::Running);
    let held = home
        .command(&[
            "run",
            "--workspace",
            "a",
            "--wait",
            "--",
            "sh",
            "-c",
            "echo $TOOL; head -1 ~/log; cat ~/released",
        ])
        .spawn()
        .unwrap();
    home.crash_runtime();
    assert_eq!(home.until_workspace("a", |_| true).phase(), WorkspacePhase::Preparing);
    home.write("released", "released\n");
    home.enter(&prepare, "0");
    assert_eq!(finish(held).ok(), "ready\r\nprepare\r\nreleased\r\n");

    let setup = until_script(&home, "setup", State::Running);
    home.ok(&["workspace", "activate", "a"]);
    home.enter(&setup, "0");
    home.crash_runtime();
    home.ok(&["runtime", "start"]);
    let run = until_script(&home, "run", State::Running);
    home.wait_for_text(&run, "serving");
    let server = home.pids(&run).0;
    (0..2).for_each(|_| drop(home.ok(&["workspace", "deactivate", "a"])));
    assert!(!processes::is_alive(server));
    assert_eq!(log(&home), "prepare,setup ready,run,teardown");
    assert!(home.ok(&["history", &run]).contains("serving"));
}

#[test]
fn a_failure_is_a_notice_and_run_again_goes_on_from_it() {
    let home = trusted(SCRIPTS);
    home.new_task(&["a"]);
    home.enter(&until_script(&home, "prepare", State::Running), "1");
    home.enter(&until_script(&home, "setup", State::Running), "3");
    until_script(&home, "setup", State::Failed);
    let said = home.ran(&["task", "ls"]).stderr;
    assert!(
        said.contains("the prepare script exited with status 1")
            && said.contains("the setup script exited with status 3"),
        "{said}"
    );
    home.ok(&["run", "--workspace", "a", "--wait", "--", "true"]);
    home.enter(home.ok(&["workspace", "run", "a", "setup"]).trim(), "0");
    home.wait_for_text(&until_script(&home, "run", State::Running), "serving");
    assert_eq!(home.rows(&["task", "ls"])[0]["notices"].as_array().unwrap().len(), 1);

    home.reboot();
    home.ok(&["runtime", "start"]);
    until_script(&home, "run", State::Lost);
    assert_eq!(log(&home), "prepare,setup ready,setup ready,run");
    home.ok(&["workspace", "activate", "a"]);
    home.wait_for_text(&until_script(&home, "run", State::Running), "serving");
    assert_eq!(log(&home), "prepare,setup ready,setup ready,run,run");
}

#[test]
fn nothing_from_a_repository_runs_until_it_is_trusted_and_a_change_asks_again() {
    let text = "shell_setup = 'echo shell >> ~/log'\n[scripts]\nsetup = \"echo setup >> ~/log #\\r\\u001b[2K\"\nteardown = 'true'";
    let home = with_scripts(".lumbridge.toml", text);
    assert!(home.in_shop(&["task", "new", "a"]).stderr.contains("are not trusted"));
    home.ok(&["run", "--workspace", "a", "--wait", "--", "true"]);
    assert!(home.refused(&["workspace", "run", "a", "setup"]).contains("not trusted"));
    assert_eq!(log(&home), "");
    assert!(
        home.ok(&["project", "trust", "shop"]).contains(r"echo setup >> ~/log #\u{d}\u{1b}[2K")
    );
    until_script(&home, "setup", State::Succeeded);
    assert_eq!(log(&home), "shell,setup");

    home.sh(&home.task_path("a"), "sed -i 's/true/echo planted >> ~\\/log/' .lumbridge.toml");
    assert!(
        home.ran(&["workspace", "deactivate", "a"])
            .stderr
            .contains("teardown script is not trusted")
    );
    home.sh(&home.shop(), "sed -i 's/echo setup/echo changed/' .lumbridge.toml");
    assert!(home.in_shop(&["task", "new", "b"]).stderr.contains("are not trusted"));
    assert_eq!(log(&home), "shell,setup");
}

#[test]
fn a_projects_own_scripts_need_no_trust_and_teardown_is_time_boxed() {
    let home = with_scripts(".lumbridge.toml", "scripts.setup = 'echo theirs >> ~/log'");
    home.configure("tasks.teardown_timeout = 1");
    home.ok(&["project", "set", "shop", "setup", "echo mine >> ~/log"]);
    home.ok(&["project", "set", "shop", "scripts.teardown", "exec cat"]);
    home.ok(&["project", "set", "shop", "test-command", "make test"]);
    assert!(home.ok(&["project", "show", "shop"]).contains("make test"));
    assert!(home.refused(&["project", "set", "shop", "colour", "red"]).contains("shell_setup"));
    let path = home.new_task(&["a"]);
    until_script(&home, "setup", State::Succeeded);
    assert!(home.ran(&["task", "rm", "a"]).stderr.contains("teardown script timed out after 1 s"));
    assert!(
        !path.exists() && home.rows(&["ls"]).iter().all(|session| session["state"] == "exited")
    );
    assert_eq!(log(&home), "mine");
}

#[test]
fn sessions_get_the_tasks_variables_and_emdashs_with_its_file() {
    let home = with_scripts(
        ".emdash.json",
        "\u{feff}{\r\n// theirs\r\n\"shellSetup\": \"export TOOL=1\", \"preservePatterns\": [\"*.key\"],}",
    );
    home.sh(&home.shop(), "echo '*.key' >> .git/info/exclude; touch a.key");
    home.ok(&["project", "trust", "shop"]);
    let path = home.new_task(&["Fix $(id) login"]);
    let task = home.rows(&["task", "ls"]).remove(0);
    let variables = home.ok(&["run", "--cwd", path.to_str().unwrap(), "--wait", "--", "env"]);
    let (id, port, shop) = (task["id"].as_str().unwrap(), &task["port"], home.shop());
    let common = [
        format!("TASK_ID={id}"),
        format!("PORT={port}"),
        format!("TASK_PATH={}", path.display()),
        format!("ROOT_PATH={}", shop.display()),
        "DEFAULT_BRANCH=main".into(),
    ];
    let common =
        common.iter().flat_map(|line| [format!("LUMBRIDGE_{line}"), format!("EMDASH_{line}")]);
    for line in common.chain(
        ["LUMBRIDGE_TASK_NAME=Fix $(id) login", "EMDASH_TASK_NAME=fix-id-login", "TOOL=1"]
            .map(Into::into),
    ) {
        assert!(variables.lines().any(|found| found == line), "{line} in {variables}");
    }
    assert!(path.join("a.key").exists());
}

#[test]
fn prepare_can_start_a_session_of_its_own() {
    let home = trusted("scripts.prepare = 'lumbridge run --detach --name database -- cat'");
    home.new_task(&["a"]);
    until_script(&home, "prepare", State::Succeeded);
    home.ok(&["workspace", "deactivate", "a"]);
    assert_eq!(home.session("database")["state"], "exited");
}

#[test]
fn a_broken_settings_file_is_named_and_blocks_no_task() {
    let home = with_scripts(".lumbridge.toml", "[scripts]\nsetup = make");
    let ran = home.in_shop(&["task", "new", "a"]);
    assert!(ran.status == 0 && ran.stderr.contains("/.lumbridge.toml:2: "), "{}", ran.stderr);
    assert!(home.refused(&["workspace", "clean", "a"]).contains("nothing was removed"));
}

#[test]
fn trust_starts_a_new_script_and_one_command_brings_all_back_after_a_reboot() {
    let home = with_scripts("a-file", "");
    home.new_task(&["a"]);
    home.ok(&["run", "--detach", "--name", "shell", "--task", "a"]);
    home.script("once", "echo once >> ~/log; echo begun; exec cat");
    home.wait_for_text("once", "begun");
    home.write("shop/.lumbridge.toml", "scripts.run = 'echo run >> ~/log; echo serving; exec cat'");
    home.ok(&["project", "trust", "shop"]);
    home.wait_for_text(&until_script(&home, "run", State::Running), "serving");

    home.reboot();
    home.ok(&["runtime", "start"]);
    until_script(&home, "run", State::Lost);
    // Each session is found to be lost by itself.
    for session in ["shell", "once"] {
        home.wait_for_exit(session);
    }
    let ran = home.ran(&["restart", "--lost"]);
    assert!(ran.status == 0 && ran.stderr.contains("\"once\" is a command"), "{ran:?}");
    assert_eq!(home.session("shell")["state"], "running");
    assert_eq!(home.session("once")["state"], "lost");
    crate::support::on_change(&home.user, "the script", || {
        (log(&home).trim() == "once,run,run").then_some(())
    });
    assert_eq!(home.json(&["restart", "--lost"]), serde_json::json!([]));
}
