//! The real agents against a scripted model, each in both forms. `make test-agents` runs these.

use std::path::PathBuf;

use serde_json::Value;

use crate::support::model::{self, ModelServer};
use crate::support::{TestHome, real_agents};

macro_rules! table {
    ($($agent:ident)*) => {$(
        mod $agent {
            #[test]
            #[ignore = "needs the real agent: make test-agents"]
            fn terminal() {
                super::Row::start(stringify!($agent), false).run();
            }

            #[test]
            #[ignore = "needs the real agent: make test-agents"]
            fn chat() {
                super::Row::start(stringify!($agent), true).run();
            }
        }
    )*};
}

table!(claude codex gemini opencode);

type Cell = fn(&Row);

/// One agent in one form.
struct Row {
    // First, so that the agent has gone before its model does.
    home: TestHome,
    model: ModelServer,
    agent: &'static str,
    chat: bool,
    folder: PathBuf,
    settings: (PathBuf, Vec<u8>),
}

impl Row {
    fn start(agent: &'static str, chat: bool) -> Self {
        let (home, model) = (TestHome::new(), ModelServer::start());
        let folder = home.write("project/README", "").parent().unwrap().to_owned();
        let file = real_agents::set_up(&home, agent, &model, &folder);
        let settings = (file.clone(), std::fs::read(file).unwrap());
        let start = ["agent", "start", agent, "--name", "it", "--cwd", folder.to_str().unwrap()];
        home.ok(&[&start[..], if chat { &["--chat"] } else { &[] }].concat());
        Self { home, model, agent, chat, folder, settings }
    }

    fn run(self) {
        let cells: [(&str, Cell); 8] = [
            ("prompt", Self::prompt),
            ("approval and file", Self::approval),
            ("refusal", Self::refusal),
            ("queued prompt", Self::queue),
            ("interrupt", Self::interrupt),
            ("kill -9", Self::crash),
            ("resume", Self::resume),
            ("the user's settings", Self::settings),
        ];
        for (name, cell) in cells {
            cell(&self);
            println!(
                "{} {}: {name}: passed",
                self.agent,
                if self.chat { "chat" } else { "terminal" }
            );
        }
        let once =
            ["one", "two", "no", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
        assert_eq!(self.model.turns(), once);
    }

    fn send(&self, text: &str) -> String {
        self.home.send_prompt("it", text)
    }

    fn completes(&self, attempt: &str, word: &str) {
        assert_eq!(self.home.wait_for_outcome("it", attempt), "completed");
        let transcript = self.home.ok(&["agent", "transcript", "it"]);
        assert!(transcript.contains(&model::answer(word)), "{transcript}");
    }

    fn approval_asked(&self) -> Value {
        self.home.wait_for_state("it", "blocked");
        self.home.waiting_for("approval")
    }

    fn prompt(&self) {
        self.completes(&self.send("SAY-one\nand a second line, about 日本"), "one");
        assert!(self.model.wait_for("one").contains("and a second line, about 日本"));
        self.home.wait_for_state("it", "done");
    }

    fn approval(&self) {
        let (attempt, file) = (self.send("WRITE-two"), self.folder.join("two.txt"));
        let asked = self.approval_asked();
        assert!(!file.exists());
        self.home.ok(&["answer", asked["id"].as_str().unwrap(), "--allow"]);
        self.completes(&attempt, "two");
        assert_eq!(std::fs::read_to_string(file).unwrap(), model::WRITTEN);
    }

    fn refusal(&self) {
        let attempt = self.send("WRITE-no");
        self.home.ok(&["answer", self.approval_asked()["id"].as_str().unwrap(), "--deny"]);
        // Some agents end the turn there, and others tell the model.
        let outcome = self.home.wait_for_outcome("it", &attempt);
        assert!(["cancelled", "completed"].contains(&outcome.as_str()), "{outcome}");
        assert!(!self.folder.join("no.txt").exists());
    }

    fn queue(&self) {
        let (first, second) = (self.send("HOLD-three"), self.send("SAY-four"));
        self.model.wait_for("three");
        self.home.wait_for_state("it", "working");
        assert_eq!(self.home.attempt("it", &second)["state"], "queued");
        self.model.release("three");
        self.completes(&first, "three");
        self.completes(&second, "four");
    }

    fn interrupt(&self) {
        let attempt = self.send("HOLD-five");
        self.model.wait_for("five");
        self.home.ok(&["prompt", "cancel", &attempt]);
        assert_eq!(self.home.wait_for_outcome("it", &attempt), "cancelled");
        self.completes(&self.send("SAY-six"), "six");
    }

    /// Once in mid-turn with a prompt queued, and again while that prompt waits for approval.
    fn crash(&self) {
        let (first, second) = (self.send("HOLD-seven"), self.send("WRITE-eight"));
        self.model.wait_for("seven");
        self.home.crash_runtime();
        self.model.release("seven");
        self.completes(&first, "seven");
        let asked = self.approval_asked();
        self.home.crash_runtime();
        self.home.ok(&["answer", asked["id"].as_str().unwrap(), "--allow"]);
        self.completes(&second, "eight");
        assert!(self.folder.join("eight.txt").exists());
    }

    fn resume(&self) {
        self.completes(&self.send("SAY-nine"), "nine");
        self.home.ok(&["kill", "it"]);
        self.home.wait_for_state("it", "ended");
        self.home.ok(&["agent", "resume", "it"]);
        self.completes(&self.send("SAY-ten"), "ten");
        assert!(self.model.wait_for("ten").contains(&model::answer("eight")));
        assert_eq!(self.home.agent("it")["continuity"], "restored");
        let transcript = self.home.ok(&["agent", "transcript", "it"]);
        for once in ["SAY-one", &model::answer("one"), "SAY-ten"] {
            assert_eq!(transcript.matches(once).count(), 1, "{transcript}");
        }
    }

    fn settings(&self) {
        let (file, before) = &self.settings;
        let text = String::from_utf8_lossy(before);
        // Codex adds a table of its own.
        let after = std::fs::read_to_string(file).unwrap();
        assert_eq!(after.split("\n[tui]").next().unwrap().trim_end(), text.trim_end());
        if text.contains("own-hook.log") && !self.chat {
            assert!(self.home.user.join("own-hook.log").exists());
        }
    }
}
