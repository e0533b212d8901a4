//! The footer, the usage view, profiles and a parked queue.

use super::Desktop;
use crate::support::TestHome;
use crate::usage::now;

#[test]
fn the_footer_and_the_view_follow_usage_and_a_parked_queue_can_go_on() {
    let (home, desktop) = (TestHome::new(), Desktop::start());
    home.add_chatty("");
    home.ok(&["profile", "add", "work", "--harness", "chatty", "--prefer"]);
    let window = desktop.open(&home);
    let says = |name: &str, text: &str| {
        window.wait_for(text, |node| node.name == name && node.description.contains(text))
    };
    says("Usage", "Chatty usage unknown; Chatty (work) usage unknown");

    window.pick("start an agent", "Start an agent");
    says("Profile", "Usage unknown");
    window.enter(&format!("quota 42 {}", now() + 3600));
    says("Usage", "Chatty (work) 5h 42%, resets ");
    window.wait_for_absence("push button", "Start");
    assert_eq!(home.agent("chatty")["profile"], "work");

    window.pick("usage", "Show usage");
    says("Tokens", "");
    window.press("Right");
    says("Quota", "no rate yet");
    says("Tokens", "150 today, 150 in 30 days");
    window.press("Escape");

    home.send_prompt("chatty", "limit 3600");
    let next = home.send_prompt("chatty", "say next");
    says("Usage", "Chatty (work) limit reached, resets ");
    window.pick("go on before", "Go on before the limit resets");
    assert_eq!(home.wait_for_outcome("chatty", &next), "completed");
}
