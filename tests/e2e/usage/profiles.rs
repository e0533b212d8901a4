//! Accounts and keys for a harness.

use serde_json::json;

use super::{now, response};
use crate::support::TestHome;

const ACCOUNT: &str = "folder = '~/.chatty'\nfolder_variable = 'CHATTY_HOME'\nkeys = ['CHATTY_KEY']\n\
    transcripts = { format = 'claude', folder = 'logs' }";

#[test]
fn an_agent_gets_its_profiles_folder_variables_and_key_and_not_the_users_key() {
    let home = TestHome::with_shop("SHOP");
    home.add_chatty(ACCOUNT);
    let passphrase = home.write("passphrase", "a long passphrase");
    home.configure(&format!(
        "[secrets]\nbackend = 'file'\npassphrase_file = '{}'",
        passphrase.display()
    ));
    home.ok(&[
        "profile",
        "add",
        "work",
        "--harness",
        "chatty",
        "--folder",
        "~/work",
        "--env",
        "REGION=eu",
    ]);
    let seen = |name: &str| {
        home.ok(&[
            "prompt",
            "send",
            name,
            "run echo $CHATTY_HOME/$REGION/$CHATTY_KEY > ~/seen",
            "--wait",
        ]);
        std::fs::read_to_string(home.user.join("seen"))
            .unwrap()
            .trim()
            .replace(home.user.to_str().unwrap(), "~")
    };
    let start = |name: &str, flags: &[&str]| {
        let start = ["agent", "start", "chatty", "--chat", "--name", name];
        home.ran_with(&[("CHATTY_KEY", "ambient")], &[&start[..], flags].concat()).ok();
        seen(name)
    };
    assert_eq!(start("usual", &[]), "//ambient");
    assert_eq!(start("named", &["--profile", "work"]), "~/work/eu/");

    home.piped(&["secret", "set", "key"], b"the-work-key".into()).ok();
    home.ok(&["secret", "grant", "key", "--profile", "work", "--as", "CHATTY_KEY"]);
    home.ok(&["profile", "set", "work", "--prefer", "--env", "REGION="]);
    home.ok(&["runtime", "restart"]);
    assert_eq!(start("preferred", &[]), "~/work//the-work-key");
    // A resume keeps its profile.
    home.ok(&["kill", "usual"]);
    home.ok(&["agent", "resume", "usual"]);
    assert_eq!(seen("usual"), "//");

    home.write("work/logs/s.jsonl", response("s", "a", now(), &home.user));
    let tokens = |profile| home.usage(profile)["tokens"].clone();
    assert_eq!([tokens("chatty"), tokens("work")], [json!(300), json!(415)]);

    for (arguments, said) in [
        (&["profile", "add", "work", "--harness", "chatty"][..], "already called"),
        (&["profile", "add", "claude", "--harness", "chatty"], "already called"),
        (&["profile", "add", "new", "--harness", "nothing"], "no harness"),
        (
            &["profile", "add", "new", "--harness", "chatty", "--env", "CHATTY_KEY=k"],
            "secret grant",
        ),
        (
            &["profile", "add", "new", "--harness", "chatty", "--env", "LUMBRIDGE_TOKEN=k"],
            "Lumbridge sets",
        ),
        (&["profile", "add", "new", "--harness", "opencode", "--folder", "/tmp"], "another folder"),
        (&["profile", "set", "chatty", "--folder", "/tmp"], "without Lumbridge"),
        (&["profile", "rm", "chatty"], "own profile"),
        (&["agent", "start", "claude", "--profile", "work"], "is for chatty"),
        (&["task", "new", "t", "--agent", "chatty", "--chat", "--profile", "new"], "no profile"),
    ] {
        let error = home.in_shop(arguments).refused();
        assert!(error.contains(said) && error.contains("hint:"), "{arguments:?}: {error}");
    }
    assert_eq!(home.json(&["task", "ls"]), json!([]));

    home.ok(&["kill", "named"]);
    home.ok(&["profile", "rm", "work"]);
    assert!(home.refused(&["agent", "resume", "named"]).contains("no profile is called \"work\""));
    assert!(
        home.rows(&["profile", "ls"])
            .iter()
            .all(|it| it["built_in"] == true && it["preferred"] == true)
    );
    assert_eq!(tokens("work"), 415);
}
