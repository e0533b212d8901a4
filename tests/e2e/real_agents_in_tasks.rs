//! A task that starts with a real agent and a prompt. `make test-agents` runs this.

mod claude {
    use crate::support::model::{self, ModelServer};
    use crate::support::{TestHome, real_agents};

    #[test]
    #[ignore = "needs the real agent: make test-agents"]
    fn keeps_its_turn_its_approval_and_its_queue_through_a_crash() {
        let model = ModelServer::start();
        let home = TestHome::with_shop("SHOP");
        real_agents::set_up(&home, "claude", &model, &home.shop());
        let folder = home.new_task(&["Fix login", "--agent", "claude", "--prompt", "WRITE-one"]);
        let queued = home.send_prompt("Fix login", "SAY-two");
        home.wait_for_state("Fix login", "blocked");
        let asked = home.json(&["waiting"]);
        assert!(asked[0]["title"].as_str().unwrap().contains("one.txt"), "{asked}");

        home.crash_runtime();
        home.ok(&["answer", asked[0]["id"].as_str().unwrap(), "--allow"]);
        assert_eq!(home.wait_for_outcome("Fix login", &queued), "completed");
        assert_eq!(std::fs::read_to_string(folder.join("one.txt")).unwrap(), model::WRITTEN);
        assert_eq!(model.turns(), ["one", "two"]);
    }

    #[test]
    #[ignore = "needs the real agent: make test-agents"]
    fn is_told_to_trust_a_new_repository_from_the_waiting_list() {
        let model = ModelServer::start();
        let home = TestHome::with_shop("SHOP");
        real_agents::set_up(&home, "claude", &model, &home.user.join("another"));
        home.new_task(&["Greet", "--agent", "claude", "--prompt", "SAY-one"]);
        home.wait_for_state("Greet", "blocked");
        let asked = home.json(&["waiting"]);
        home.ok(&["answer", asked[0]["id"].as_str().unwrap(), "--allow"]);
        model.wait_for("one");
    }
}
