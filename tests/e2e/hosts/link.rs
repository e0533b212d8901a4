//! A link through a real sshd, under every shell, and through outages.

use std::os::unix::net::UnixListener;

use serde_json::json;

use super::{add_via, assert_fails, into};
use crate::support::{Far, TestHome, processes};

fn ssh_of(near: &TestHome) -> Vec<u32> {
    let mut pids = processes::with_variable(&format!("HOME={}", near.user.display()));
    pids.retain(|&pid| processes::status(pid, "Name").as_deref() == Some("ssh"));
    pids
}

#[test]
fn a_link_comes_back_after_anything_but_the_users_own_word() {
    let (far, near) = (Far::new(), TestHome::new());
    far.add_to(&near, "box");
    let shown = near.json(&["host", "show", "box"]);
    assert_eq!(shown["host_id"], far.home.json(&["runtime", "status"])["host_id"]);
    assert!(shown["error"].is_null() && shown["facts"]["cpus"].as_u64() > Some(0), "{shown}");
    let (_, keeper) = far.home.pids(&far.home.shell("work"));

    near.relink("box", || far.cut());
    near.relink("box", || far.home.crash_runtime());
    far.down();
    near.refused(&["host", "connect", "box"]);
    near.wait_until_host("box", |host| {
        host.error.as_ref().is_some_and(|error| error.cause == "unreachable")
    });
    assert_eq!(near.host("box")["state"], "recovering");
    far.up();
    near.wait_for_host("box", "ready");

    // Even an ssh that cannot learn that its input has closed goes with its runtime.
    let [ssh] = ssh_of(&near)[..] else { panic!("not one ssh") };
    far.freeze();
    near.crash_runtime();
    processes::wait_for_end(ssh);
    far.cut();
    near.ok(&["runtime", "start"]);
    near.wait_for_host("box", "ready");

    far.home.ok(&["runtime", "stop"]);
    near.wait_until_host("box", |host| {
        host.error.as_ref().is_some_and(|error| error.cause == "stopped")
    });
    assert_eq!(far.home.runtime_pid(), None);
    assert_eq!(near.json(&["runtime", "status", "--host", "box"])["running"], false);
    near.ok(&["runtime", "start", "--host", "box"]);
    let (here, there) = (near.runtime_pid(), far.home.runtime_pid().unwrap());
    assert_eq!(near.json(&["runtime", "restart", "--host", "box"])["running"], true);
    assert!(near.runtime_pid() == here && far.home.runtime_pid().unwrap() != there);

    let runtime = far.home.runtime_pid().unwrap();
    near.ok(&["host", "disconnect", "box"]);
    near.ok(&["runtime", "restart"]);
    assert_eq!(near.host("box")["state"], "disconnected");
    assert!(near.refused(&["run", "--host", "box"]).contains("host connect box"));
    assert!(near.ran(&["search", "x"]).stderr.contains("so it is left out"));
    near.ok(&["host", "connect", "box"]);
    let ssh = ssh_of(&near);
    near.ok(&["host", "forget", "box"]);
    ssh.into_iter().for_each(processes::wait_for_end);
    near.ok(&["runtime", "restart"]);
    assert_eq!(near.json(&["host", "ls"]), json!([]));
    assert!(processes::is_alive(runtime) && processes::is_alive(keeper));
}

#[test]
fn a_frozen_link_is_noticed_and_a_hung_host_holds_up_nothing() {
    let (far, other, near) = (Far::new(), TestHome::new(), TestHome::new());
    far.add_to(&near, "frozen");
    far.freeze();
    add_via(&near, "hung", "exec sleep 600", &["--no-connect"]);
    assert_eq!(near.host("hung")["state"], "idle");
    assert_eq!(near.ran(&["host", "connect", "hung", "--timeout", "2"]).status, 124);

    add_via(&near, "well", &into(&other), &[]);
    near.ok(&["run", "--host", "well", "--wait", "--", "true"]);
    near.ok(&["ls"]);
    for (name, words) in [("frozen", "the link has been silent"), ("hung", "not answered for 15 s")]
    {
        let error = near.wait_for_host(name, "recovering").error.unwrap();
        assert!(error.cause == "timeout" && error.message.contains(words), "{error:?}");
    }
    far.thaw();
    near.wait_for_host("frozen", "ready");
}

#[test]
fn every_shell_carries_it_past_banners_and_with_a_bare_path() {
    let (far, near) = (Far::new(), TestHome::new());
    let noise = r"printf 'Permission denied (noise) \033[2J\377 and no newline'";
    for file in [".bashrc", ".zshenv", ".tcshrc", ".config/fish/config.fish"] {
        far.home.write(
            file,
            format!("/usr/bin/{noise}\n/usr/bin/touch ~/read{}\n", file.replace('/', "")),
        );
    }
    let banner = far.home.write("banner", "Connection refused to strangers\n");
    std::fs::create_dir_all(far.home.user.join(".cargo/bin")).unwrap();
    std::os::unix::fs::symlink(
        far.home.bin.join("lumbridge"),
        far.home.user.join(".cargo/bin/lumbridge"),
    )
    .unwrap();
    let odd = "it's a \"$home\" !1 `x` \\ {é}*";
    std::os::unix::fs::symlink(&far.home.data, far.home.user.join(odd)).unwrap();
    far.home.ok(&["runtime", "start"]);
    let host_id = far.home.json(&["runtime", "status"])["host_id"].clone();

    for (shell, file) in [
        ("bash", ".bashrc"),
        ("zsh", ".zshenv"),
        ("tcsh", ".tcshrc"),
        ("fish", ".configfishconfig.fish"),
    ] {
        let force = format!("ForceCommand exec /usr/bin/{shell} -c \"$SSH_ORIGINAL_COMMAND\"");
        far.configure_sshd("/nowhere", &format!("Banner {}\n{force}", banner.display()));
        far.offer_to(&near, shell, &["--remote-home", &format!("~/{odd}")]);
        assert_eq!(host_id, near.wait_for_host(shell, "ready").host_id);
        assert!(far.home.user.join(format!("read{file}")).exists(), "{shell} did not run");
        near.ok(&["host", "forget", shell]);
    }

    // A key that may run nothing else.
    let force = format!("ForceCommand {}/lumbridge remote connect --stdio", far.home.bin.display());
    far.configure_sshd("/nowhere", &force);
    far.add_to(&near, "forced");
}

#[test]
fn the_users_config_applies_and_lends_the_far_host_nothing() {
    let (jump, far, near) = (Far::new(), Far::new(), TestHome::new());
    let agent = near.user.join("agent");
    let listener = UnixListener::bind(&agent).unwrap();
    let config = format!(
        "Host far\nProxyJump jump\nRequestTTY force\nRemoteCommand tmux\nIdentityAgent {agent}\nForwardAgent yes\n\
         PreferredAuthentications publickey\nRemoteForward {forward} {agent}\n",
        agent = agent.display(),
        forward = far.home.user.join("forward").display(),
    );
    // The agent answers nothing, and must only seem to be there.
    std::thread::spawn(move || listener.incoming().for_each(drop));
    near.write(
        ".ssh/more/hosts",
        format!("{}{}", jump.client_config("jump"), far.client_config("far")),
    );
    near.write(".ssh/config", "Include more/*\nHost *\n");
    let config = near.write(
        "config",
        format!("{config}{}{}", jump.client_config("jump"), far.client_config("far")),
    );
    let path = format!("{}:/usr/bin:/bin", far.home.bin.display());
    far.configure_sshd(&path, "ForceCommand env >~/variables; exec /bin/sh");
    let suggested = || near.json(&["host", "suggest"]).as_array().unwrap().clone();
    assert_eq!(
        suggested()[1],
        json!({ "name": "far", "destination": "far", "detail": format!("127.0.0.1:{}", far.port) })
    );

    near.ok(&[
        "host",
        "add",
        "box",
        "--ssh",
        "far",
        "--ssh-arg",
        &format!("-F{}", config.display()),
    ]);
    near.wait_for_host("box", "ready");
    assert!(jump.bytes_sent() > 0 && jump.home.runtime_pid().is_none());
    let variables = std::fs::read_to_string(far.home.user.join("variables")).unwrap();
    assert!(
        !variables.contains("SSH_AUTH_SOCK") && !far.home.user.join("forward").exists(),
        "{variables}"
    );
    assert_eq!(suggested().len(), 1);

    near.ok(&["host", "forget", "box"]);
    let config = format!("-F{}", config.display());
    near.ok(&["host", "add", "box", "--ssh", "far", "--ssh-arg", &config, "--ssh-arg", "-A"]);
    near.wait_for_host("box", "ready");
    assert!(
        std::fs::read_to_string(far.home.user.join("variables")).unwrap().contains("SSH_AUTH_SOCK")
    );
}

#[test]
fn tailscale_gets_its_own_argv_and_no_token_crosses() {
    let (far, near) = (TestHome::new(), TestHome::new());
    let script = format!(
        "#!/bin/sh\nprintf '%s\\n' \"$@\" >~/argv; shift 2; tee ~/sent | {} | tee ~/received\n",
        into(&far)
    );
    let program = near.write_program("tools/tailscale", &script);
    let path = format!("{}:/usr/bin:/bin", program.parent().unwrap().display());
    near.ran_with(&[("PATH", &path)], &["host", "add", "box", "--tailscale", "ada@box"]).ok();
    near.wait_for_host("box", "ready");
    // The PATH that led to it is remembered.
    near.ok(&["runtime", "restart"]);
    near.ok(&["run", "--host", "box", "--wait", "--", "true"]);
    let read = |path: std::path::PathBuf| {
        String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned()
    };
    assert_eq!(
        read(near.user.join("argv")),
        "ssh\nada@box\n/bin/sh\n-s\nlumbridge\nremote\nconnect\n--stdio\n"
    );
    assert!(read(near.user.join("sent")).contains("PRI * HTTP/2.0"));

    // Headers are compressed on the wire, so the proof is that the far side's own token decides.
    let token = far.ok(&["token", "new", "look"]);
    let limited = format!("LUMBRIDGE_TOKEN={} {}", token.trim(), into(&far));
    near.ok(&["host", "forget", "box"]);
    add_via(&near, "box", &limited, &[]);
    near.wait_for_host("box", "ready");
    assert!(near.refused(&["run", "--host", "box", "--", "true"]).contains("capability"));
}

#[test]
fn a_host_is_known_by_its_identity() {
    let (first, second, near) = (TestHome::new(), TestHome::new(), TestHome::new());
    add_via(&near, "box", &into(&first), &[]);
    let old = near.wait_for_host("box", "ready").host_id;
    add_via(&near, "twin", &into(&first), &[]);
    assert_fails(&near, "twin", ("blocked", "duplicate"), "already added, as \"box\"");
    add_via(&near, "mirror", &into(&near), &[]);
    assert_fails(&near, "mirror", ("blocked", "duplicate"), "this machine's own");

    near.write("ways/box", into(&second));
    first.ok(&["runtime", "restart"]);
    assert_eq!(near.wait_for_host("box", "blocked").host_id, old);
    assert_fails(&near, "box", ("blocked", "identity_changed"), "--accept-new-identity");
    let accepted = near.json(&["host", "connect", "box", "--accept-new-identity"]);
    assert_eq!(accepted["host_id"], second.json(&["runtime", "status"])["host_id"]);
}
