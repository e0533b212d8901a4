//! A lack of descriptors delays things, and is never taken for a fact about them.

use std::time::Duration;

use lumbridge_api::v1;
use lumbridge_client::Start;
use rustix::process::{Pid, Resource, Rlimit};

use crate::support::{TestHome, assert_same_bytes, block_on, finish, on_change, processes};

/// Not a wait: the process gives no sign of having tried, and a test passes whether or not it has.
const CHANCE: Duration = Duration::from_millis(400);

/// Until it is dropped, the process can open nothing.
struct Starved(Option<Pid>, Rlimit);

fn starve(pid: u32) -> Starved {
    // A keeper polls up to six descriptors, which a lower limit would forbid. These are all taken.
    let limit = Rlimit { current: Some(6), ..rustix::process::getrlimit(Resource::Nofile) };
    let pid = Pid::from_raw(pid as i32);
    Starved(pid, rustix::process::prlimit(pid, Resource::Nofile, limit).unwrap())
}

impl Drop for Starved {
    fn drop(&mut self) {
        let _ = rustix::process::prlimit(self.0, Resource::Nofile, self.1);
    }
}

#[test]
fn output_waits_for_its_next_segment_and_leaves_no_gap() {
    let home = TestHome::new();
    home.script("s", "mkfifo go; echo ready; read <go; seq 250000; touch written; exec cat");
    home.wait_for_text("s", "ready");
    let starved = starve(home.wait_for_runtime());
    std::fs::write(home.user.join("go"), "\n").unwrap();
    on_change(&home.user, "the output", || home.user.join("written").exists().then_some(()));
    let log = || std::fs::read_to_string(home.data.join("logs/runtime.log")).unwrap();
    on_change(&home.data, "a failed write", || log().contains("not being stored").then_some(()));
    drop(starved);
    home.wait_for_text("s", "^250000$");
    let expected: String = (1..=250_000).map(|line| format!("{line}\r\n")).collect();
    let stored = home.ran(&["output", "s", "--from", "7"]).stdout;
    assert_same_bytes(stored.trim_ascii_end(), expected.trim_end().as_bytes(), "output");
}

#[test]
fn a_keeper_that_cannot_list_processes_ends_them_once_it_can() {
    let home = TestHome::new();
    home.script("s", "setsid sleep 1000 & echo $! >pid; echo ready; exec cat");
    home.wait_for_text("s", "ready");
    let sleeper = std::fs::read_to_string(home.user.join("pid")).unwrap().trim().parse().unwrap();
    let starved = starve(home.pids("s").1);
    let kill = home.command(&["kill", "s"]).spawn().unwrap();
    std::thread::sleep(CHANCE);
    drop(starved);
    finish(kill).ok();
    assert!(!processes::is_alive(sleeper));
}

#[test]
fn a_worktree_is_not_taken_for_gone() {
    let home = TestHome::with_shop("SHOP; git worktree add -q ../side");
    home.ok(&["workspace", "add", "shop"]);
    let side = || home.until_workspace("side", |_| true).id;
    let before = side();
    let starved = starve(home.wait_for_runtime());
    home.sh(&home.shop(), "git branch other");
    std::thread::sleep(CHANCE * 2);
    drop(starved);
    home.ok(&["workspace", "ls", "--refresh"]);
    assert_eq!(side(), before);
}

#[test]
fn settings_that_could_not_be_read_are_read_again() {
    let home = TestHome::new();
    let shell = home.write_program("shell", "#!/bin/sh\necho the chosen shell\nexec sh \"$@\"\n");
    home.ok(&["runtime", "start"]);
    let runtime = home.wait_for_runtime();
    block_on(async {
        let api = home.client().connection(Start::Never).await.unwrap();
        let _starved = starve(runtime);
        home.configure(&format!("[sessions]\nshell = {shell:?}\n"));
        let cwd = home.user.display().to_string();
        let request =
            v1::CreateSessionRequest { request_id: "first".into(), cwd, ..Default::default() };
        let _ = tokio::time::timeout(CHANCE, api.sessions().create(request)).await;
    });
    home.ok(&["run", "--name", "s"]);
    home.wait_for_text("s", "the chosen shell");
}

#[test]
fn a_deletion_that_cannot_start_git_deletes_the_branch_once_it_can() {
    let home = TestHome::with_shop("SHOP; echo PATH=$HOME/bin:$PATH > ~/.profile");
    // The first call after the folder has gone starves its caller.
    let git = r#"#!/bin/sh
        [ -e ~/folder ] && [ ! -e "$(cat ~/folder)" ] && [ ! -e ~/starved ] &&
            case "$*" in *refs/heads/t*) prlimit --pid $PPID --nofile=6: && touch ~/starved;; esac
        exec /usr/bin/git "$@""#;
    home.write_program("bin/git", git);
    home.write("folder", home.new_task(&["t"]).to_str().unwrap());
    let limit = rustix::process::getrlimit(Resource::Nofile);
    let starved = Starved(Pid::from_raw(home.wait_for_runtime() as i32), limit);
    let mut removal = home.command(&["task", "rm", "t", "--delete-branch"]);
    let path = format!("{}/bin:/usr/bin:/bin", home.user.display());
    let removal = removal.env("PATH", path).spawn().unwrap();
    on_change(&home.user, "the shortage", || home.user.join("starved").exists().then_some(()));
    std::thread::sleep(CHANCE);
    drop(starved);
    finish(removal).ok();
    assert_eq!(home.sh(&home.shop(), "git branch --list t"), "");
}
