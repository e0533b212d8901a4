//! Starting at login, and machines that lack something.

use crate::support::{TestHome, skip_loudly};

#[test]
fn the_file_for_login_starts_this_instance() {
    let home = TestHome::new();
    assert_eq!(home.json(&["runtime", "autostart"])["enabled"], false);
    let on = home.json(&["runtime", "autostart", "on"]);
    let path = on["path"].as_str().unwrap();
    assert!(on["enabled"] == true && path.starts_with(home.user.to_str().unwrap()), "{on}");
    assert!(home.ran(&["doctor"]).text().contains(path));

    home.ok(&["runtime", "stop"]);
    let command = r"sed -nE 's/^Environment=/export /p; s/^Exec(Start)?=//p'";
    home.sh(&home.user, &format!("{command} {path} | env -i HOME=$HOME sh"));
    assert!(home.runtime_pid().is_some());

    assert_eq!(home.json(&["runtime", "autostart", "off"])["enabled"], false);
    assert_eq!(home.sh(&home.user, "find .config ! -type d"), "");
}

#[test]
fn a_git_that_is_missing_or_old_is_named_with_the_remedy() {
    for (git, cause) in [(None, "git was not found"), (Some("2.30.2"), "is too old")] {
        let home = TestHome::with_shop("SHOP; echo PATH=$HOME/bin > ~/.profile");
        if let Some(version) = git {
            home.write_program("bin/git", &format!("#!/bin/sh\necho git version {version}\n"));
        }
        let bin = home.user.join("bin");
        let path = [("PATH", bin.to_str().unwrap())];
        let refusal = home.ran_with(&path, &["task", "new", "t", "--project", "./shop"]).refused();
        for said in [refusal, home.ran(&["doctor"]).text()] {
            assert!(said.contains(cause) && said.contains("install git 2.39"), "{said}");
        }
    }
}

#[test]
fn doctor_says_what_a_missing_helper_is_for() {
    let home = TestHome::new();
    home.write(".profile", "PATH=/nowhere\n");
    let said = home.ran(&["doctor"]).text();
    let mut rows = said.lines().skip_while(|row| !row.contains("other hosts need it"));
    assert!(rows.next().is_some_and(|row| row.starts_with("note  ssh")), "{said}");
    assert!(rows.next().is_some_and(|row| row.contains("hint: install OpenSSH")), "{said}");
    let path = [("PATH", "/nowhere")];
    let said = home.ran_with(&path, &["host", "add", "box", "--ssh", "box.invalid"]).stderr;
    assert!(said.contains("ssh is not installed") && said.contains("openssh-client"), "{said}");
}

#[test]
fn a_data_folder_that_cannot_be_written_is_explained() {
    let mut home = TestHome::new();
    let script = r#"mount -t tmpfs -o ro none "$LUMBRIDGE_HOME" && exec "$@""#;
    let words = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, "sh"];
    home.wrapper = words.map(Into::into).into();
    if home.ran(&["--version"]).status != 0 {
        return skip_loudly("a read-only data folder", "there are no user namespaces");
    }
    let said = home.refused(&["ls"]);
    assert!(said.contains("Read-only") && said.contains("hint: set LUMBRIDGE_HOME"), "{said}");
    assert_eq!(said.lines().count(), 2, "{said}");
}

#[test]
fn a_staged_server_runs_a_session_and_has_its_manual() {
    let mut home = TestHome::new();
    let stage = concat!(env!("CARGO_MANIFEST_DIR"), "/../../packaging/stage.sh");
    home.sh(&home.user, &format!("'{stage}' server '{}' prefix", home.bin.display()));
    home.bin = home.user.join("prefix/bin");
    assert_eq!(home.ok(&["run", "--wait", "--", "echo", "staged"]).trim(), "staged");
    let share = home.user.join("prefix/share");
    for file in ["man/man1/lumbridge.1", "doc/lumbridge/proto/lumbridge/v1/runtime.proto"] {
        assert!(share.join(file).exists(), "{file}");
    }
    assert!(!home.bin.join("lumbridge-ui").exists());
}

#[test]
fn a_data_folder_of_another_user_is_explained_once() {
    let home = TestHome::new();
    let mut theirs = home.user.join("theirs");
    if rustix::process::getuid().is_root() {
        home.sh(&home.user, "mkdir -p theirs/run && chown -R 65534 theirs");
    } else {
        theirs = "/usr/share".into();
    }
    let said = home.ran_with(&[("LUMBRIDGE_HOME", theirs.to_str().unwrap())], &["doctor"]).text();
    let fault = format!("{} belongs to another user", theirs.display());
    assert!(said.matches(&fault).count() == 1 && said.contains("chown"), "{said}");
}

#[test]
fn each_shell_completes_the_names_of_tasks() {
    let home = TestHome::with_shop("SHOP");
    home.new_task(&["Fix login"]);
    let scripts = [
        ("bash", "--norc", "source <(lumbridge completions bash)"),
        ("zsh", "-f", "autoload compinit; compinit -u; source <(lumbridge completions zsh)"),
        ("fish", "-N", "lumbridge completions fish | source"),
    ];
    for (shell, bare, script) in scripts {
        home.ok(&["run", "--detach", "--name", shell, "--", shell, bare]);
        home.enter(shell, &format!("{script}; expr 600 + 66"));
        home.wait_for_text(shell, "666");
        home.ok(&["send", shell, "lumbridge task --json path Fi", "--key", "tab"]);
        home.wait_for_text(shell, r"path Fix\\ login");
    }
    assert_eq!(home.ok(&["names", "--", "task", "new", "Fi"]), "");
    assert!(home.ok(&["names", "--", "task", "new", "--agent", ""]).contains("claude\n"));
    home.ok(&["runtime", "stop"]);
    assert_eq!((home.ok(&["names", "--", "attach", ""]), home.runtime_pid()), ("".into(), None));
}
