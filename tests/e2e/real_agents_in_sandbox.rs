//! The real agents finish a task inside the sandbox. `make test-agents` runs these.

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

fn finishes_a_task(agent: &str, form: &[&str]) {
    let model = ModelServer::start();
    let home = TestHome::with_shop("SHOP");
    let settings = real_agents::set_up(&home, agent, &model, &home.shop());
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
