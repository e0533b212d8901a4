//! Secrets in the palette, and the prompt for one that is missing.

use super::Desktop;
use super::desktop::Window;
use crate::secrets::{CANARY, SECOND, stars};
use crate::support::TestHome;

impl Window<'_> {
    #[track_caller]
    fn pick_for_secret(&self, entry: &str) {
        self.pick("@secrets tok", "token");
        self.wait_for_field("Grant");
        self.type_text(entry.split(' ').next().unwrap());
        self.wait_for_field(entry);
        self.press("Return");
    }

    #[track_caller]
    fn give_value(&self, value: &str) {
        self.wait_for_field("Value");
        self.type_text(value);
        self.wait_for("bullets", |node| node.text == "•".repeat(value.len()));
        self.press("Return");
    }
}

#[test]
fn a_secret_is_added_granted_and_revoked_and_is_asked_for_when_it_is_missing() {
    let (home, desktop) = (TestHome::new(), Desktop::start());
    home.keep_secrets_in_a_file();
    home.add_scripted_harness();
    home.ok(&["run", "--name", "work", "--", "sh", "-c", "echo value=$TOKEN"]);
    home.wait_for_exit("work");
    home.ok(&["layout", "open", "work"]);
    let window = desktop.open(&home);
    window.pick("add a secret", "Add a secret");
    window.wait_for_field("Name");
    window.type_text("token");
    window.press("Tab");
    window.give_value(CANARY);
    window.wait_for_notice("Stored “token”");

    window.pick_for_secret("Grant");
    window.wait_for_field("Agents");
    window.press("Right Tab Down Return");
    window.wait_for_notice("Granted “token”");
    home.ok(&["secret", "rm", "token"]);
    window.press("ctrl+shift+r");
    window.wait_for("the prompt", |node| node.name == "“token” is needed");
    window.give_value(SECOND);
    window.wait_for_text("work", &format!("value={}", stars(SECOND)));
    window.pick_for_secret("Revoke from session \"work\" as TOKEN");
    window.wait_for_notice("Revoked “token”");

    // A form that meets a missing secret keeps what was typed, and goes on afterwards.
    home.ok(&["secret", "grant", "token", "--profile", "scripted"]);
    std::fs::remove_file(home.data.join("secrets.enc")).unwrap();
    window.press("ctrl+shift+i");
    window.wait_for("the agent", |node| node.name == "Scripted");
    window.enter("show TOKEN");
    window.give_value(CANARY);
    window
        .wait_for("the answer", |node| node.text.contains(&format!("TOKEN is {}", stars(CANARY))));

    window.pick_for_secret("Show audit trail");
    window.wait_for("the trail", |node| node.text.contains("revoked from session \"work\""));
    [CANARY, SECOND].into_iter().for_each(|value| _ = home.assert_nowhere(value));
}
