//! Installing and upgrading over the link.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;

use super::{add_via, assert_fails, into};
use crate::support::{Far, Terminal, TestHome, processes, skip_loudly};

const NAMES: [&str; 3] = ["lumbridge", "lumbridge-runtime", "lumbridge-keeper"];

/// A small archive, each of whose executables holds `contents`.
fn archive(near: &TestHome, name: &str, contents: &[u8]) -> String {
    for executable in NAMES {
        near.write_program(&format!("{name}/bin/{executable}"), "");
        near.write(&format!("{name}/bin/{executable}"), contents);
    }
    let file = format!("{name}.tar.gz");
    assert!(
        Command::new("tar")
            .args(["czf", &file, name])
            .current_dir(&near.user)
            .status()
            .unwrap()
            .success()
    );
    file
}

fn leftovers(far: &TestHome) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(&far.data).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.to_str().unwrap().contains("/bin")).collect()
}

#[test]
fn it_is_offered_at_first_and_sessions_survive_an_upgrade() {
    let (far, near) = (Far::new(), TestHome::new());
    far.configure_sshd("/nowhere", "");
    // By its path, in case the machine that runs this test has Lumbridge installed.
    let adding = [far.adding("box"), vec!["--remote-bin=~/own/lumbridge".into()]].concat();
    let mut terminal = Terminal::run(&near, &adding.iter().map(String::as_str).collect::<Vec<_>>());
    terminal.wait_for("not installed there");
    terminal.wait_for("[Y/n]");
    terminal.press("\r");
    terminal.wait_for("installed: Lumbridge");
    assert_eq!(terminal.finish(), 0);
    assert_eq!(near.host("box")["state"], "ready");
    let installed = far.home.data.join("bin");
    near.ok(&["host", "forget", "box"]);
    far.add_to(&near, "box");

    near.ok(&["run", "--host", "box", "--name", "work", "--", "sh", "-c", "echo before; exec cat"]);
    far.home.wait_for_text("work", "^before$");
    let (pids, runtime) = (far.home.pids("work"), far.home.runtime_pid().unwrap());
    let running =
        || std::fs::metadata(format!("/proc/{}/exe", far.home.wait_for_runtime())).unwrap().ino();
    let before = running();
    let mut tar = Command::new("tar");
    tar.arg("cf").arg(near.user.join("new.tar")).args(NAMES).current_dir(&near.bin);
    assert!(tar.status().unwrap().success());
    assert_eq!(near.json(&["host", "install", "box", "--from", "new.tar"])["state"], "ready");
    let after = installed.join("lumbridge-runtime").metadata().unwrap().ino();
    processes::wait_for_end(runtime);
    assert!(before != after && running() == after);

    for link in ["own/lumbridge", ".local/bin/lumbridge"] {
        assert_eq!(far.home.user.join(link).read_link().unwrap(), installed.join("lumbridge"));
    }

    // With the link and its login gone, the old keeper revives the new runtime.
    near.ok(&["host", "disconnect", "box"]);
    far.down();
    far.home.crash_runtime();
    assert_eq!(running(), after);
    far.home.enter("work", "after");
    far.home.wait_for_text("work", "before\nafter\nafter");
    assert_eq!((far.home.pids("work"), leftovers(&far.home)), (pids, vec![installed]));
}

#[test]
fn a_bad_build_or_a_bad_copy_changes_nothing() {
    let (far, near) = (TestHome::new(), TestHome::new());
    add_via(&near, "box", &into(&far), &[]);
    near.wait_for_host("box", "ready");
    let refused = |from: &str, words: &str| {
        let error = near.refused(&["host", "install", "box", "--from", from]);
        assert!(error.contains(words), "{error}");
        error
    };
    refused("missing.tar", "No such file");
    refused(near.write("junk.tar", [7; 2000]).to_str().unwrap(), "damaged");
    refused(".", "has no lumbridge");
    let apple = archive(&near, "apple", &[0xcf, 0xfa, 0xed, 0xfe, 0x0c, 0, 0, 1]);
    assert!(refused(&apple, "are for macOS aarch64").contains("cargo build"));
    let whole = std::fs::read(near.user.join(&apple)).unwrap();
    near.write("cut.tar.gz", &whole[..whole.len() - 4]);
    refused("cut.tar.gz", "damaged");
    near.write(&format!("{apple}.sha256"), "0".repeat(64));
    refused(&apple, "does not match the hash");

    let unfit = archive(&near, "unfit", b"#!/bin/sh\necho 'GLIBC_9 not found' >&2; exit 1");
    refused(&unfit, "does not run there, so nothing was changed: GLIBC_9 not found");
    assert_eq!(leftovers(&far), [] as [PathBuf; 0]);
    far.write_program("bin/head", "#!/bin/sh\n/usr/bin/head \"$@\" | tr G g");
    refused(&unfit, "lumbridge arrived damaged");
    assert_eq!(leftovers(&far), [] as [PathBuf; 0]);
    assert_eq!(near.host("box")["state"], "ready");
}

#[test]
fn a_full_far_disk_is_named() {
    let (far, near) = (TestHome::new(), TestHome::new());
    let unshare = "unshare --user --map-root-user --mount";
    if !Command::new("sh").args(["-c", &format!("{unshare} true")]).status().unwrap().success() {
        return skip_loudly("the full far disk", "this system does not allow user namespaces");
    }
    let mount = format!("mount -t tmpfs -o size=16k none {} && {}", far.data.display(), into(&far));
    add_via(&near, "box", &format!("exec {unshare} sh -c '{mount}' - \"$@\""), &[]);
    assert_fails(&near, "box", ("recovering", "disk_full"), "free some space on box");
    let large = archive(&near, "large", &[b'\n'; 1 << 20]);
    let install = ["host", "install", "box", "--from", &large];
    assert!(near.refused(&install).contains("3.0 MiB is needed, and 16.0 KiB is free"));
    // It fills up during the copy.
    far.write_program("bin/df", "#!/bin/sh");
    assert!(near.refused(&install).contains("its disk is full: head:"));
}

#[test]
fn systemd_s_logout_is_warned_of_or_escaped() {
    let (far, near) = (TestHome::new(), TestHome::new());
    far.write_program(
        "bin/loginctl",
        "#!/bin/sh\n[ $# = 1 ] && echo KillUserProcesses=yes || cat ~/linger",
    );
    far.write_program("bin/systemd-run", "#!/bin/sh\necho \"$@\" >~/scope; shift 4; exec \"$@\"");
    far.write("linger", "Linger=no\n");
    add_via(&near, "box", &into(&far), &["--no-connect"]);
    assert!(near.ran(&["host", "connect", "box"]).stderr.contains("loginctl enable-linger"));

    far.write("linger", "Linger=yes\n");
    far.ok(&["runtime", "stop"]);
    near.wait_for_host("box", "recovering");
    assert_eq!(near.ran(&["host", "connect", "box"]).stderr, "");
    let scope = std::fs::read_to_string(far.user.join("scope")).unwrap();
    assert!(scope.starts_with("--user --scope") && scope.ends_with("runtime start\n"), "{scope}");
}
