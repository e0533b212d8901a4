//! What a sandbox can write, read and reach.

use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use crate::support::{TestHome, finish, skip_loudly};

#[test]
fn an_agent_has_only_its_own_login_and_cannot_add_settings() {
    let home = TestHome::with_shop("SHOP");
    for name in ["work", "spare"] {
        home.write(&format!("{name}/auth.json"), "made-up");
        let folder = home.user.join(name).display().to_string();
        home.ok(&["profile", "add", name, "--harness", "codex", "--folder", &folder]);
    }
    let checks = "can 'cat ~/work/auth.json && touch ~/work/notes'; cannot 'cat ~/spare/auth.json'
        cannot 'echo x > ~/work/config.toml'; cannot 'rm ~/work/hooks.json'; echo checked";
    let agent = home.write_program("bin/codex", &format!("#!/bin/bash{}{checks}", super::CHECKS));
    let folder = format!("CODEX_HOME={}", home.user.join("work").display());
    let run = ["run", "--sandbox", "--wait", "--env", &folder, "--", agent.to_str().unwrap()];
    assert_eq!(home.in_shop(&run).ok().trim_end(), "checked");
}

#[test]
fn it_writes_its_worktree_and_reads_no_keys() {
    let home = TestHome::with_shop("SHOP; git worktree add -q ../beside; mkdir ../.cache");
    let (own, other) = (home.new_task(&["own"]), home.new_task(&["other"]));
    let keys = [
        ".ssh/id_ed25519",
        ".aws/credentials",
        ".config/gcloud/key",
        ".netrc",
        ".git-credentials",
        ".codex/auth.json",
        "phrase",
    ];
    keys.iter().for_each(|name| drop(home.write(name, "made-up")));
    home.configure("[secrets]\npassphrase_file = '~/phrase'\n");
    let private = format!("/tmp/private-{}", lumbridge_client::request_id());
    let script = format!(
        r#"
        can 'echo one > made && mkdir -p a/b && rm list.txt'
        can 'echo one > {private} && mktemp && echo one > ~/.cache/thing'
        can 'cat ~/.gitconfig ~/shop/list.txt'
        for path in ~/new ~/.profile ~/.gitconfig ~/shop/new ~/shop/list.txt ~/beside/new {other}/new \
            $LUMBRIDGE_HOME/new $LUMBRIDGE_HOME/run/new /etc/new $LUMBRIDGE_BIN; do
            cannot "touch $path"
        done
        for key in {keys}; do cannot "cat ~/$key"; done
        for file in run/token state.db config.toml logs/runtime.log; do cannot "cat $LUMBRIDGE_HOME/$file"; done
        cannot 'ls $LUMBRIDGE_HOME/sessions'
        cannot 'ls $LUMBRIDGE_HOME/run/*.keeper'
        can '[ ! -e /proc/{runtime} ]'
        perl -e '$key = "x"; ioctl(STDIN, {typing}, $key); print "could type" unless $!{{EPERM}}'
        can 'grep -q "^CapEff:.0*$" /proc/self/status && grep -q "^Seccomp:.2" /proc/self/status'
        "#,
        other = other.display(),
        keys = keys.join(" "),
        typing = libc::TIOCSTI,
        runtime = home.wait_for_runtime(),
    );
    assert_eq!(home.inside("own", &[], &script), "");
    assert!(own.join("made").exists() && !own.join("list.txt").exists());
    assert!(!std::path::Path::new(&private).exists() && !home.user.join(".cache/thing").exists());

    // Git's credential store replaces its file at each use.
    home.sandboxed_shell("own");
    home.sh(&home.user, "echo made-up > new && mv new .git-credentials");
    home.check_in_shell("cannot 'cat ~/.git-credentials'");
}

#[test]
fn it_reaches_no_desktop_and_no_network_once_that_is_off() {
    let home = TestHome::with_shop("SHOP; mkdir ../runtime");
    home.new_task(&["own"]);
    let paths = ["agent.sock", "runtime/bus", "unnamed.sock"].map(|name| home.user.join(name));
    let _listeners = paths.each_ref().map(|path| UnixListener::bind(path).unwrap());
    let name = format!("lumbridge-test-{}", lumbridge_client::request_id());
    let _abstract =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let tcp = format!("socat -u /dev/null TCP:{}", server.local_addr().unwrap());
    let mut sockets = paths.each_ref().map(|it| format!("UNIX-CONNECT:{}", it.display())).to_vec();
    match lumbridge_sandbox::inside::can_scope_sockets() {
        true => sockets.push(format!("ABSTRACT-CONNECT:{name}")),
        false => skip_loudly("abstract sockets in a sandbox", "it needs Linux 6.12 with Landlock"),
    }
    let run = |flag: &str, check: &str| {
        let each = sockets.iter().map(|it| format!("{check} 'socat -u /dev/null {it}'\n"));
        let variables = "SSH_AUTH_SOCK DBUS_SESSION_BUS_ADDRESS DISPLAY XDG_RUNTIME_DIR";
        let script = format!(
            "{}{}can '{tcp}'; for name in {variables}; do {check} \"printenv $name\"; done",
            super::CHECKS,
            each.collect::<String>()
        );
        let mut command = home.command(&[
            "run",
            flag,
            "--wait",
            "--workspace",
            "own",
            "--",
            "bash",
            "-c",
            &script,
        ]);
        command.env("SSH_AUTH_SOCK", &paths[0]).env("XDG_RUNTIME_DIR", home.user.join("runtime"));
        command.env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}", paths[1].display()));
        finish(command.env("DISPLAY", "made-up").spawn().unwrap()).ok()
    };
    assert_eq!(run("--no-sandbox", "can"), "");
    assert_eq!(run("--sandbox", "cannot"), "");

    let offline = format!("cannot '{tcp}'; can 'lumbridge ls'");
    assert_eq!(home.inside("own", &["--offline"], &offline), "");
    home.ok(&["project", "set", "shop", "sandbox.network", "off"]);
    assert_eq!(home.inside("own", &[], &offline), "");
}

#[test]
fn a_main_checkout_keeps_its_git_folder_and_a_home_stays_read_only() {
    let home = TestHome::with_shop("SHOP");
    let checks = "can 'touch new; git status'; cannot 'touch .git/new'; cannot 'mv .git old'";
    let script = format!("{}{checks}", super::CHECKS);
    let ran = home.in_shop(&["run", "--sandbox", "--wait", "--", "bash", "-c", &script]);
    assert!(ran.stderr.contains("git can read here but not commit"), "{}", ran.stderr);
    assert_eq!(ran.ok(), "");
    assert!(home.shop().join("new").exists());

    let ran = home.ran(&["run", "--sandbox", "--wait", "--", "touch", "new"]);
    assert!(ran.status == 1 && ran.stderr.contains("too broad"), "{ran:?}");
    let run = home.data.join("run");
    assert!(home.refused(&["run", "--sandbox", "--cwd", run.to_str().unwrap()]).contains("hides"));
}
