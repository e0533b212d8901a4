//! Who gets a secret, and for how long.

use lumbridge_api::v1;

use super::{CANARY, SECOND, reversed, reversing, stars};
use crate::support::{TestHome, block_on, on_change};

#[test]
fn a_session_keeps_its_grant_through_rotation_until_it_is_revoked() {
    let home = TestHome::with_token();
    home.with_secret("work", &format!("{}; read", reversing("TOKEN")));
    let again = || {
        home.ok(&["restart", "work"]);
        home.ok(&["send", "work", "--key", "ctrl-d"]);
        home.last_line("work")
    };
    assert!(home.set_secret("token", SECOND).contains("old value stays in 1 running session"));
    home.ok(&["send", "work", "--key", "ctrl-d"]);
    assert_eq!(home.last_line("work"), reversed(CANARY));
    home.crash_runtime();
    assert_eq!(again(), reversed(SECOND));
    assert_eq!(home.ok(&["run", "--wait", "--", "bash", "-c", &reversing("TOKEN")]).trim(), "[]");

    home.ok(&["secret", "rm", "token"]);
    let request = v1::RestartSessionRequest {
        request_id: "restart".into(),
        session: "work".into(),
        ..Default::default()
    };
    let client = home.client();
    let refused = block_on(client.call(request, async |api, it| api.sessions().restart(it).await));
    assert_eq!(refused.unwrap_err().missing.unwrap().name, "token");
    assert_eq!(home.refused(&["restart", "work"]), home.refused(&["run", "--secret", "A=token"]));

    home.set_secret("token", CANARY);
    home.ok(&["secret", "revoke", "token", "--session", "work"]);
    assert_eq!(again(), "[]");
    home.ok(&["secret", "grant", "token", "--session", "work"]);
    assert_eq!(again(), reversed(CANARY));
    assert_eq!(home.audit("token"), "set given rotated given removed set revoked granted given");
    home.ok(&["rm", "work"]);
    assert_eq!(home.rows(&["secret", "ls"])[0]["grants"], serde_json::json!([]));
}

#[test]
fn a_script_or_a_profile_gets_only_what_it_was_granted() {
    let home = TestHome::with_token();
    home.make_shop("SHOP");
    home.ok(&["project", "add", "shop"]);
    for script in ["setup", "run"] {
        home.ok(&["project", "set", "shop", script, &reversing("KEY")]);
    }
    home.in_shop(&["secret", "grant", "token", "--script", "setup", "--as", "KEY"]).ok();
    home.new_task(&["fix"]);
    on_change(&home.data, "the run script", || {
        home.rows(&["ls"]).into_iter().find(|row| row["name"] == "fix: run")
    });
    assert_eq!(
        [home.last_line("fix: setup"), home.last_line("fix: run")],
        [&*reversed(CANARY), "[]"]
    );

    home.add_scripted_harness();
    assert!(home.refused(&["secret", "grant", "token", "--profile", "nobody"]).contains("nobody"));
    home.ok(&["secret", "grant", "token", "--profile", "scripted"]);
    let agent = home.start_terminal("granted", &["--hooks"]);
    home.ok(&["prompt", "send", &agent, "show TOKEN", "--wait"]);
    // The hook that ends the turn can overtake the output.
    home.wait_for_text(&agent, &format!(r"TOKEN is \*{{{}}}", CANARY.len()));
    for shown in [home.ok(&["screen", &agent]), home.ok(&["agent", "transcript", &agent])] {
        assert!(shown.contains(&format!("TOKEN is {}", stars(CANARY))), "{shown}");
    }
    let revoked = home.ran(&["secret", "revoke", "token", "--profile", "scripted"]);
    assert!(revoked.stderr.contains("stays in 1 running session"), "{}", revoked.stderr);
    let agent = home.start_terminal("later", &["--hooks"]);
    home.ok(&["prompt", "send", &agent, "show TOKEN", "--wait"]);
    assert!(home.ok(&["agent", "transcript", &agent]).contains("TOKEN is unset"));
    home.assert_nowhere(CANARY);

    home.ok(&["profile", "add", "work", "--harness", "scripted"]);
    home.ok(&["secret", "grant", "token", "--profile", "work"]);
    home.ok(&["profile", "rm", "work"]);
    on_change(&home.data, "the grant's end", || {
        (!home.ok(&["secret", "ls"]).contains("work")).then_some(())
    });
}
