//! The real agents finish a task inside the sandbox, with a granted key. `make test-agents` runs these.

use crate::support::model::{self, ModelServer};
use crate::support::{TestHome, real_agents};

macro_rules! table {
    ($($agent:ident)*) => {$(
        mod $agent {
            #[test]
            #[ignore = "needs the real agent: make test-agents"]
            fn terminal() {
                super::finishes_a_task(stringify!($agent), &[]);
            }

            #[test]
            #[ignore = "needs the real agent: make test-agents"]
            fn chat() {
                super::finishes_a_task(stringify!($agent), &["--chat"]);
            }
        }
    )*};
}

table!(claude codex gemini opencode);

/// Moves the agent's key from the user's shell into a secret of its profile.
fn grant_key(home: &TestHome, agent: &str) {
    let profile = std::fs::read_to_string(home.user.join(".profile")).unwrap();
    let export = profile.split_whitespace().find(|word| word.ends_with(real_agents::KEY)).unwrap();
    home.write(".profile", profile.replace(export, ""));
    home.keep_secrets_in_a_file();
    home.set_secret("key", real_agents::KEY);
    let variable = export.split_once('=').unwrap().0;
    home.ok(&["secret", "grant", "key", "--profile", agent, "--as", variable]);
}

fn finishes_a_task(agent: &str, form: &[&str]) {
    let model = ModelServer::start();
    let home = TestHome::with_shop("SHOP");
    let settings = real_agents::set_up(&home, agent, &model, &home.shop());
    grant_key(&home, agent);
    let before = std::fs::read(&settings).unwrap();
    let folder = home.new_task(&[&["it", "--sandbox", "--agent", agent], form].concat());
    let attempt = home.send_prompt("it", "WRITE-one");
    home.wait_for_state("it", "blocked");
    home.answer_waiting("approval", &["--allow"]);
    assert_eq!(home.wait_for_outcome("it", &attempt), "completed");
    assert_eq!(std::fs::read_to_string(folder.join("one.txt")).unwrap(), model::WRITTEN);

    // Its memory is in the state that its manifest declares.
    home.ok(&["kill", "it"]);
    home.ok(&["agent", "resume", "it"]);
    let attempt = home.send_prompt("it", "SAY-two");
    let outcome = home.wait_for_outcome("it", &attempt);
    assert_eq!(
        outcome,
        "completed",
        "{}{}",
        home.attempt("it", &attempt),
        home.ok(&["screen", "it"])
    );
    assert!(model.wait_for("two").contains("WRITE-one"));
    assert_eq!(home.json(&["modes", "it"])["sandbox"]["worktree"], folder.to_str().unwrap());
    assert_eq!(std::fs::read(settings).unwrap(), before);
    assert!(!home.user.join("own-hook.log").exists(), "its own hook wrote in the home");
}
