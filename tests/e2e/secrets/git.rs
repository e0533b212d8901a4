//! Real git, in a project's sessions, against a forge that wants a password.

use std::cell::Cell;

use super::forge::Forge;
use super::{CANARY, SECOND, stars};
use crate::support::{TestHome, finish};

const OWN_LOGIN: &str = "me:my-own-password";

/// `shop`, whose origin is the forge, and a user who has a helper that stores what it is told.
fn shop_at_a_forge() -> (TestHome, Forge) {
    let home = TestHome::with_token();
    home.make_shop("SHOP; git clone -q --bare . ../forge/shop.git");
    let managed = [CANARY, SECOND].map(|value| format!("bot:{value}"));
    let forge = Forge::start(&home.user.join("forge"), &[OWN_LOGIN, &managed[0], &managed[1]]);
    let (url, certificate) = (&forge.url, home.write("forge.pem", &forge.certificate));
    home.write(".git-credentials", url.replace("//", &format!("//{OWN_LOGIN}@")) + "\n");
    let script = format!(
        "git remote add origin {url}/shop.git; git config --global credential.{url}.helper store
        git config --global http.sslCAInfo {certificate:?}"
    );
    home.sh(&home.shop(), &script);
    home.ok(&["project", "add", "shop"]);
    (home, forge)
}

#[test]
fn a_session_gets_the_projects_credential_for_one_authority_or_the_users_own_or_none() {
    let (home, forge) = shop_at_a_forge();
    let other = Forge::start(&home.user.join("forge"), &[]);
    home.write("other.pem", &other.certificate);
    let config = std::fs::read(home.user.join(".gitconfig")).unwrap();
    let fetch = || home.in_shop(&["run", "--wait", "--", "git", "ls-remote", "origin"]).status;
    assert_eq!((fetch(), forge.logins()), (0, vec![OWN_LOGIN.into()]));

    assert!(
        home.refused(&["project", "set", "shop", "git-credentials", "some"]).contains("managed")
    );
    home.ok(&["project", "set", "shop", "git-credentials", "none"]);
    assert_eq!((fetch(), forge.logins()), (128, vec![]));
    let task = home.new_task(&["fix"]);
    home.sh(&task, "git commit -q --allow-empty -m Fix");
    forge.logins();
    home.ok(&["task", "push", "fix"]);
    assert_eq!(forge.logins(), [OWN_LOGIN], "Lumbridge's own git is not a session's");

    home.ok(&["project", "set", "shop", "git-credentials", "managed"]);
    home.in_shop(&["secret", "grant", "token", "--git", &forge.url, "--username", "bot"]).ok();
    home.ok(&["run", "--name", "work", "--workspace", "fix"]);
    let count = Cell::new(0);
    let status = |command: &str| {
        let number = count.replace(count.get() + 1);
        home.enter("work", &format!("clear; {command}; echo status-{number}=$?"));
        home.wait_for_text("work", &format!("status-{number}=\\d"));
        home.ok(&["screen", "work"])
    };
    assert!(status("git push -q origin HEAD:pushed").contains("=0"));
    assert_eq!(forge.logins(), [format!("bot:{CANARY}")]);
    assert_eq!(home.sh(&home.user, "git -C forge/shop.git log -1 --format=%s pushed"), "Fix");
    let elsewhere =
        format!("git -c http.sslCAInfo=$HOME/other.pem ls-remote {}/shop.git", other.url);
    assert!(status(&elsewhere).contains(&format!("is only for {}", forge.url)));
    assert_eq!(other.logins(), [""; 0]);

    // The keeper remembers both the channel and the value that git has since been given.
    let fill = format!("echo url={} | git credential fill", forge.url);
    assert!(status(&format!("kept=$({fill})")).contains("=0"));
    home.crash_runtime();
    assert!(status("echo $kept").contains(&format!("password={}", stars(CANARY))));
    home.set_secret("token", SECOND);
    assert!(status("git fetch -q").contains("=0"));
    assert_eq!(forge.logins(), [format!("bot:{SECOND}")]);

    // Neither the owner's token nor the session's id stands in for the channel.
    let id = home.session("work")["id"].as_str().unwrap().to_owned();
    let mut helper = home.command(&["git-credential", "get"]);
    helper.env("LUMBRIDGE_GIT_CHANNEL", format!("{id}.guess"));
    assert!(finish(helper.spawn().unwrap()).refused().contains("not a running session"));

    home.in_shop(&["secret", "revoke", "token", "--git"]).ok();
    assert!(status("git fetch -q").contains("has no git credential"));
    assert_eq!(forge.logins(), [""; 0]);
    assert_eq!(home.audit("token"), "set granted given refused rotated given revoked");
    assert_eq!(std::fs::read(home.user.join(".gitconfig")).unwrap(), config);
    [CANARY, SECOND].into_iter().for_each(|value| _ = home.assert_nowhere(value));
}

#[test]
fn a_sandbox_has_its_git_credential_and_its_own_secrets_and_no_others() {
    let (home, forge) = shop_at_a_forge();
    home.set_secret("other", SECOND);
    home.ok(&["project", "set", "shop", "git-credentials", "managed"]);
    home.in_shop(&["secret", "grant", "token", "--git", &forge.url, "--username", "bot"]).ok();
    let task = home.new_task(&["fix"]);
    std::fs::write(task.join("forge.pem"), &forge.certificate).unwrap();
    forge.logins();
    let script = r#"git -c http.sslCAInfo=forge.pem ls-remote origin main || exit
        echo "mine $MINE"; lumbridge secret ls; lumbridge run --secret A=token -- true
        cat ~/passphrase "$LUMBRIDGE_HOME/secrets.enc"; echo end; read"#;
    let flags = ["--name", "boxed", "--sandbox", "--workspace", "fix", "--secret", "MINE=other"];
    home.ok(&[&["run"], &flags[..], &["--", "bash", "-c", script]].concat());
    home.wait_for_text("boxed", "^end");
    let screen = home.ok(&["screen", "boxed"]);
    assert_eq!(forge.logins(), [format!("bot:{CANARY}")]);
    assert!(screen.contains(&format!("mine {}", stars(SECOND))), "{screen}");
    assert_eq!(screen.matches("error: ").count(), 2, "{screen}");
    assert!(!screen.contains("horse") && !screen.contains("lumbridge secrets"), "{screen}");
    [CANARY, SECOND].into_iter().for_each(|value| _ = home.assert_nowhere(value));
}
