//! The landing queue and conflict warnings.

mod conflicts;
mod crashes;
mod queue;

use std::path::PathBuf;

use futures_util::StreamExt;
use lumbridge_api::v1;
use serde_json::Value;

use crate::support::{TestHome, block_on};

/// Says what it is testing, and passes once the test has put a file called `go` beside it.
pub const HELD: &str = "echo testing $(ls); until [ -e go ]; do sleep 0.05; done";

impl TestHome {
    /// A task with one commit of what `script` does.
    #[track_caller]
    pub fn task_with(&self, name: &str, script: &str) -> PathBuf {
        let task = self.new_task(&[name]);
        self.sh(&task, &format!("{script}; git add -A; git commit -qm 'Work on {name}'"));
        task
    }

    #[track_caller]
    pub fn set_test_command(&self, command: &str) {
        self.ok(&["project", "set", "shop", "test-command", command]);
    }

    /// The subjects along main's first parents, newest first.
    #[track_caller]
    pub fn main_line(&self) -> String {
        self.sh(&self.shop(), "git log --first-parent --format=%s main | paste -sd,")
    }

    /// Waits for a `HELD` command, other than `before`, to be running.
    #[track_caller]
    pub fn held_test(&self, before: Option<&v1::Session>) -> v1::Session {
        let is_it = |session: &v1::Session| {
            session.owner == "check"
                && session.is_running()
                && before.is_none_or(|before| before.id != session.id)
        };
        let session = block_on(async {
            let mut lists = std::pin::pin!(lumbridge_client::watch::sessions(self.client()));
            loop {
                let list = lists.next().await.unwrap().unwrap_or_default();
                if let Some(session) = list.into_iter().find(is_it) {
                    return session;
                }
            }
        });
        self.wait_for_text(&session.id, "testing");
        session
    }

    #[track_caller]
    pub fn let_pass(&self, test: &v1::Session) {
        let folder = self.data.join(format!("scratch/landing-{}", test.id));
        std::fs::write(folder.join("go"), "").unwrap();
    }

    /// The only one that the agent has been sent.
    #[track_caller]
    fn prompt_to(&self, agent: &str) -> String {
        let [attempt] = &self.rows(&["prompt", "ls", agent])[..] else { panic!("one prompt") };
        self.wait_for_outcome(agent, attempt["id"].as_str().unwrap());
        self.rows(&["agent", "transcript", agent])[0]["text"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn landing(&self, task: &str) -> Value {
        self.json(&["landing", "show", task])
    }
}
