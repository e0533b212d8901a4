//! `reviewer` and `security-review`, with scripted agents whose script comes with the commit.

use serde_json::{Value, json};

use super::{Shop, release, states};

impl Shop {
    /// It plays the `review` file of the commit that it is given, and logs its prompt there.
    pub(super) fn add_reviewer(&self, name: &str, provider: &str) {
        let program = env!("CARGO_BIN_EXE_scripted-chat-agent");
        let chat = "chat.args = ['--script', 'review', '--log', 'prompt']";
        self.home.add_harness(
            name,
            &format!("version = 1\nprovider = '{provider}'\ncommand = '{program}'\n{chat}"),
        );
    }

    pub(super) fn script_review(&self, script: &str) {
        std::fs::write(self.task.join("review"), script).unwrap();
        self.commit("");
    }
}

/// Steps that pass the change only if this shell text succeeds. The prompt quotes them, in the diff.
pub(super) fn passing_if(test: &str) -> String {
    format!(
        "run if {test}; then echo true; else kill $PPID; fi\nsay {}",
        json!({ "verdict": "pass", "summary": "Sound." })
    )
}

#[test]
fn another_providers_agent_reviews_in_a_checkout_of_its_own() {
    let shop = Shop::new();
    let home = &shop.home;
    // These sort before any real agent that is installed.
    for (name, provider) in [("a-author", "one"), ("a-sibling", "one"), ("b-other", "two")] {
        shop.add_reviewer(name, provider);
    }
    let author = home.ok(&["agent", "start", "a-author", "--chat", "--task", "fix"]);
    home.ok(&["kill", author.trim()]);
    home.wait_for_state(author.trim(), "ended");
    shop.commit("echo 'let total = 0' > cart.js");

    let finding =
        json!({ "severity": "blocker", "file": "cart.js", "line": 1, "message": "Never summed." });
    let verdict =
        json!({ "verdict": "fail", "summary": "The total is wrong.", "findings": [finding] });
    shop.script_review(&format!("run rm cart.js\nsay I looked.\\n```json\\n{verdict}\\n```"));
    shop.expect(
        &["reviewer"],
        "failed",
        &["b-other: The total is wrong.", "- cart.js:1: Never summed."],
    );
    assert_eq!(shop.evidence("reviewer/verdict.json").parse::<Value>().unwrap(), verdict);
    assert!(shop.evidence("reviewer/transcript.txt").contains("[rm cart.js]"));
    assert!(shop.task.join("cart.js").exists());

    shop.script_review("say Looks good, pass.");
    shop.expect(&["reviewer"], "failed", &["holds no verdict"]);
    shop.script_review(r#"say {"verdict": "approved"}"#);
    shop.expect(&["reviewer"], "failed", &["malformed"]);

    // One that cannot work is passed over, unless it is the user's choice.
    let program = env!("CARGO_BIN_EXE_scripted-chat-agent");
    home.add_harness(
        "a-stranger",
        &format!("version = 1\ncommand = '{program}'\nchat.args = ['--fault', 'logged-out']"),
    );
    shop.expect(&["reviewer"], "failed", &["b-other reviewed it"]);
    shop.set("reviewer", "a-stranger");
    shop.expect(&["reviewer"], "setup", &["a-stranger could not review it", "not logged in"]);
    shop.set("reviewer", "b-other");
    shop.script_review("fail");
    shop.expect(&["reviewer"], "setup", &["b-other could not review it", "overloaded"]);
    shop.script_review("die");
    shop.expect(&["reviewer"], "setup", &["without a result"]);

    // At standard rigour, only a change to a sensitive file is reviewed for security.
    shop.set("security-rigour", "standard");
    shop.set("reviewer", "a-sibling");
    shop.script_review(&passing_if(
        "grep -q '^Decide.*less safe' prompt && grep -q '^> +let total' prompt && git log -1 main",
    ));
    shop.verify(&[], "unverified");
    shop.commit("touch login.js");
    let passed = shop.verify(&[], "passed");
    assert_eq!(states(&passed), "security-review passed");
    assert_eq!(passed["gates"][0]["summary"], "a-sibling: Sound.");
    shop.set("reviewer", "nobody");
    shop.expect(&[], "setup", &["no harness is called"]);
    home.ok(&["agent", "rm", author.trim()]);
    home.rows(&["ls"]).iter().for_each(|it| _ = home.ok(&["rm", it["id"].as_str().unwrap()]));
    shop.assert_nothing_is_left();
}

#[test]
fn a_review_outlives_a_crash_stops_at_a_halt_and_has_a_time_limit() {
    let shop = Shop::new();
    let home = &shop.home;
    shop.add_reviewer("judge", "one");
    shop.set("reviewer", "judge");
    shop.set("security-rigour", "high");
    shop.script_review(&format!(
        "say holding\nwait go\n{}",
        passing_if("test $(grep -c '^You are reviewing' prompt) = 1")
    ));
    shop.begin();
    let halted = shop.holding(&Value::Null);
    home.ok(&["stop"]);
    assert_eq!(home.rows(&["agent", "ls"]), Vec::<Value>::new());
    home.ok(&["stop", "--clear"]);
    let reviewing = shop.holding(&halted);
    home.crash_runtime();
    release(&reviewing);
    assert_eq!(states(&shop.verdict()), "security-review passed");

    std::fs::create_dir(home.data.join("packs")).unwrap();
    std::fs::write(home.data.join("packs/hasty.toml"), "gates.security-review.timeout = 1")
        .unwrap();
    shop.set("packs", "hasty");
    shop.expect(&[], "failed", &["judge gave no verdict within 1 s"]);
    shop.assert_nothing_is_left();
}
