//! Asking for a sandbox, and seeing a panel's modes.

use super::Desktop;
use super::tasks::home_in_shop;

#[test]
fn a_new_task_can_be_sandboxed_and_each_band_says_so() {
    let (home, desktop) = (home_in_shop(), Desktop::start());
    let window = desktop.open(&home);
    window.wait_for("the plain band", |node| {
        node.is_panel() && node.description.ends_with("no sandbox")
    });
    window.press("ctrl+shift+n");
    window.wait_for_field("Name");
    window.type_text("Boxed");
    window.press("shift+Tab");
    window.wait_for_field("Off");
    window.press("Right Return");
    window.wait_for("the sandboxed band", |node| {
        node.is_panel() && node.description.ends_with("guarded, sandboxed")
    });
    assert_eq!(home.rows(&["task", "ls"])[0]["sandbox"], true);

    home.ok(&["kill", "bash"]);
    home.wait_for_exit("bash");
    window.pick("trust what", "Trust what the sandbox wrote");
    window
        .wait_for("the question", |node| node.name.starts_with("Trust what the sandbox wrote in"));
    window.press("Return");
    window.wait_for_notice("Trusted");
    assert!(home.rows(&["workspace", "ls"]).iter().all(|one| one["trust"] != "guarded"));
}

#[test]
fn starting_an_agent_shows_its_projects_default_and_can_lift_it() {
    let (home, desktop) = (home_in_shop(), Desktop::start());
    home.add_scripted_harness();
    home.ok(&["project", "add", "shop"]);
    home.ok(&["project", "set", "shop", "sandbox", "on"]);
    let window = desktop.open(&home);
    window.wait_for_line("shop", "");
    window.press("ctrl+shift+i");
    window.wait_for("the agent", |node| node.name == "Scripted");
    window.wait_for_field("Prompt");
    window.press("Tab");
    window.wait_for_field("Scripted");
    window.press("Tab");
    window.wait_for_field("On");
    window.press("Left Return");
    window.wait_for_text("scripted", "Ask me");
    assert!(home.json(&["modes", "scripted"])["sandbox"].is_null());
}
