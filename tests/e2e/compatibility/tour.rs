//! Uses every capability with `--json`, and leaves something in each of the database's tables.

use lumbridge_api::v1;
use lumbridge_client::{Start, request_id};
use serde_json::{Value, json};

use super::shapes::Shapes;
use crate::support::{TestHome, block_on, finish};

pub const SECRET: &str = "not-a-real-secret!";

/// What is asked of the home when it is recorded, and by each later release.
pub const READINGS: &[&str] = &[
    "(the window)",
    "history log",
    "output log",
    "task diff fix",
    "--json ls",
    "--json search last log",
    "--json layout",
    "--json token ls",
    "--json project ls",
    "--json workspace ls",
    "--json task ls",
    "--json task ls --deleted",
    "--json task diff fix --stat",
    "--json task comment ls fix",
    "--json task undiscard fix --list",
    "--json agent ls",
    "--json agent transcript helper",
    "--json prompt ls helper",
    "--json waiting",
    "--json landing ls",
    "--json landing show done",
    "--json job ls",
    "--json job show first",
    "--json job lanes",
    "--json gate ls",
    "--json gate show first",
    "--json message ls",
    "--json note ls",
    "--json secret ls",
    "--json secret audit",
    "--json profile ls",
    "--json usage --ledger 100",
    "--json host ls",
    "--json forward ls",
];

/// The forge is not what is recorded, so this stands in for `gh pr view`.
const GH: &str = r#"#!/bin/sh
echo '{"number": 7, "url": "https://example.org/pull/7", "title": "Fix", "state": "OPEN", "reviewDecision": "APPROVED",
  "statusCheckRollup": [{"name": "ci", "conclusion": "SUCCESS", "detailsUrl": "https://example.org/ci"}]}'
"#;

struct Tour<'a> {
    home: &'a TestHome,
    shapes: Shapes,
}

/// Leaves no session running.
pub fn take(home: &TestHome) -> Shapes {
    let mut tour = Tour { home, shapes: Shapes::default() };
    tour.set_up();
    tour.sessions();
    tour.tasks();
    tour.agents();
    tour.jobs();
    tour.hosts();
    tour.lists();
    tour.shapes
}

fn id(row: &Value) -> String {
    row["id"].as_str().unwrap_or_else(|| panic!("no id in {row}")).to_owned()
}

impl Tour<'_> {
    /// `command` names the shape, and `rest` is not split.
    #[track_caller]
    fn run(&mut self, command: &str, rest: &[&str]) -> Value {
        let words: Vec<&str> = command.split(' ').collect();
        let mut lumbridge = self.home.command(&[&["--json"], &words[..], rest].concat());
        let path = format!("{}/bin:/usr/local/bin:/usr/bin:/bin", self.home.user.display());
        lumbridge.env("PATH", path).current_dir(self.home.shop());
        let text = finish(lumbridge.spawn().unwrap()).ok();
        if text.is_empty() {
            return Value::Null;
        }
        let output = text.parse().unwrap_or_else(|_| panic!("`{command}` printed {text}"));
        self.shapes.add(command, &output);
        output
    }

    fn agent_program(&self) -> String {
        self.home.bin.join("scripted-chat-agent").display().to_string()
    }

    fn set_up(&mut self) {
        let home = self.home;
        home.write_program("bin/gh", GH);
        home.make_shop(
            "SHOP; rm .git/hooks/*; git config user.name Test; git config user.email test@example.org
             git init -q --bare --template= ../origin; git remote add origin ~/origin",
        );
        let passphrase = home.write("passphrase", "correct horse\n");
        home.configure(&format!("[secrets]\nbackend = 'file'\npassphrase_file = {passphrase:?}\n"));
        let program = self.agent_program();
        home.add_harness("chat", &format!("version = 1\ncommand = '{program}'\n[chat]\n"));
        self.run("runtime start", &[]);
        let set = home.piped(&["--json", "secret", "set", "token"], SECRET.into()).ok();
        self.shapes.add("secret set", &set.parse().unwrap());
        self.run("secret grant", &["token", "--profile", "chat", "--as", "TOKEN"]);
        self.run("profile add", &["work", "--harness", "claude", "--folder", "../work"]);
        self.run("token new", &["reader", "--capability", "observe"]);
        self.run("project add", &["."]);
        self.run("project set", &["shop", "test-command", "echo tested"]);
    }

    fn sessions(&mut self) {
        // More rows than one segment takes, so that there is a chunk and a journal.
        let log =
            r"printf '\e[1;31mfirst\e[m 日本語\n'; yes line | head -n 60000; echo last; exit 3";
        self.run("run", &["--name", "log", "--", "bash", "-c", log]);
        self.run("wait --exit", &["log"]);
        self.run("search", &["last", "log"]);
        self.run("run", &["--name", "old", "--", "cat"]);
        self.run("rename", &["old", "cat"]);
        self.run("resize", &["cat", "90x20"]);
        self.run("send", &["cat", "hello", "--enter"]);
        self.run("wait --text", &["hello", "cat"]);
        for command in ["screen", "history", "modes", "layout open"] {
            self.run(command, &["cat"]);
        }
        self.run("ls", &[]);
        for command in ["kill", "restart", "kill"] {
            self.run(command, &["cat"]);
        }
        self.run("run --sandbox --wait", &["--name", "boxed", "--", "true"]);
        self.run("run --wait", &["--name", "gone", "--", "true"]);
        self.run("rm", &["gone"]);
    }

    fn tasks(&mut self) {
        let home = self.home;
        for name in ["fix", "done", "dropped"] {
            self.run("task new", &[name]);
        }
        home.sh(&home.task_path("done"), "echo done > done");
        self.run("task commit", &["done", "-m", "Done"]);
        self.run("task land", &["done"]);
        self.run("landing show", &["done"]);
        home.sh(&home.task_path("dropped"), "echo unsaved > draft");
        self.run("task rm", &["dropped", "--discard"]);

        home.sh(&home.task_path("fix"), "sed -i 's/^5$/five/' list.txt; echo no > stray");
        self.run("task discard", &["fix", "stray"]);
        self.run("task stage", &["fix", "list.txt"]);
        self.run("task commit", &["fix", "-m", "Spell five"]);
        self.run("task update", &["fix"]);
        self.run("task push", &["fix"]);
        self.run("task pr --show", &["fix"]);
        self.run("task viewed", &["fix", "list.txt"]);
        self.run("task comment add", &["fix", "list.txt:5", "And the rest?"]);
        let reads = ["show", "path", "diff", "diff --stat", "comment ls", "undiscard --list"];
        for command in reads {
            self.run(&format!("task {command}"), &["fix"]);
        }
        self.run("workspace add", &["../bin"]);
        self.run("workspace clean --dry-run", &["fix"]);
    }

    fn agents(&mut self) {
        let home = self.home;
        let line = crate::usage::response("one", "a", crate::usage::now(), &home.task_path("fix"));
        home.write(".claude/projects/shop/one.jsonl", line);
        home.usage("claude");

        self.run("agent start", &["chat", "--chat", "--task", "fix", "--name", "helper"]);
        self.run("message send", &["all", "No new dependencies"]);
        let plan =
            json!({ "plan": [{ "command": "open", "panel": "review:fix" }], "reason": "See" });
        let script = [
            "think Hm.\nplan 1 Read, Write\nrun true\nmcp read_messages {}",
            &format!("mcp propose_layout {plan}"),
            r#"mcp send_message {"to": "user", "text": "Look."}"#,
            &format!("quota 40 {}", crate::usage::now() + 3600),
            "write answer 42\nsay Done.",
        ];
        let attempt = id(&self.run("prompt send", &["helper", &script.join("\n")]));
        let approval = id(&home.waiting_for("approval"));
        self.run("waiting", &[]);
        self.run("waiting --count", &[]);
        self.run("answer", &[&approval, "--allow"]);
        self.run("prompt wait", &[&attempt]);
        self.run("prompt show", &[&attempt]);
        self.run("agent wait", &["helper", "--state", "idle,done"]);
        for command in ["agent transcript", "agent explain"] {
            self.run(command, &["helper"]);
        }
        self.run("agent ls", &[]);
        home.ok(&["kill", "helper"]);
        home.wait_for_state("helper", "ended");
        let queued = id(&self.run("prompt send", &["helper", "say Later."]));
        self.run("prompt edit", &[&queued, "say Much later."]);
        self.run("prompt ls", &["helper"]);
        self.use_the_window("helper");
    }

    /// Leaves a draft and a choice in the palette.
    fn use_the_window(&self, agent: &str) {
        let conversation = id(&self.home.agent(agent));
        let draft = Some(v1::PromptContent { text: format!("Dear {agent}"), ..Default::default() });
        let pick = v1::RecordPickRequest {
            request_id: request_id(),
            entry: "action:new_task".into(),
            query: "new".into(),
        };
        block_on(async {
            let api = self.home.client().connect(Start::Never).await.unwrap();
            api.prompts().save_draft(v1::SaveDraftRequest { conversation, draft }).await.unwrap();
            api.layouts().record_pick(pick).await.unwrap();
        })
    }

    fn jobs(&mut self) {
        self.run("gate add", &["lint", "echo linted"]);
        let prompt = format!("run touch made\n{}", crate::jobs::COMPLETE);
        self.run("job add", &["first", "--prompt", &prompt]);
        self.run("job add", &["second", "--prompt", "say Second.", "--propose"]);
        self.run("job link", &["second", "--after", "first"]);
        self.run("note add", &["Prices are in cents."]);
        self.run("job run", &["--agent", "chat", "--lanes", "1"]);
        self.home.until_job("first", "done");
        self.home.settle_jobs();
        self.run("job pause", &[]);
        self.run("job show", &["first"]);
        self.run("gate show", &["first"]);
        self.run("stop", &[]);
        self.run("stop --clear", &[]);
    }

    fn hosts(&mut self) {
        let (home, far) = (self.home, TestHome::with_shop("SHOP"));
        let (user, data, bin) = (far.user.display(), far.data.display(), home.bin.display());
        let via = format!("env HOME={user} LUMBRIDGE_HOME={data} PATH={bin}:/usr/bin:/bin");
        self.run("host add", &["box", "--via", &via]);
        // `host add` waits only 3 s, and `connect` gives a latency only for a link that was up.
        home.wait_for_host("box", "ready");
        self.run("host connect", &["box"]);
        self.run("host show", &["box"]);
        self.run("host ls", &[]);
        let shop = far.shop().display().to_string();
        home.ok(&["project", "add", &shop, "--name", "far-shop", "--host", "box"]);
        home.ok(&["task", "new", "far-fix", "--project", "far-shop"]);
        let agent = ["--chat", "--command", &self.agent_program(), "--name", "far-helper"];
        home.ok(&[&["agent", "start", "--host", "box"], &agent[..]].concat());
        home.wait_for_state("far-helper", "idle");
        self.use_the_window("far-helper");
        home.ok(&["kill", "far-helper"]);
        home.wait_for_state("far-helper", "ended");
        // Nothing connects to it.
        self.run("forward start", &["--host", "box", "--port", "47813"]);
        self.run("host disconnect", &["box"]);
        self.run("task rm", &["far-fix"]);
    }

    fn lists(&mut self) {
        let lists = "ls, layout, token ls, project ls, workspace ls --refresh, task ls, task ls --deleted,
            agent ls, agent harnesses, waiting, landing ls, job ls, job lanes, gate ls, pack ls, message ls,
            note ls, secret ls, secret audit, profile ls, usage, usage --by task, usage --by day,
            usage --ledger 100, host ls, forward ls, runtime status";
        lists.split(',').for_each(|command| _ = self.run(command.trim(), &[]));
        self.run("backup", &["../backup"]);
        std::fs::remove_file(self.home.user.join("backup")).unwrap();
        // It fails for what the tour has left undone.
        let mut checks: Value = self.home.ran(&["--json", "doctor"]).text().parse().unwrap();
        // Whether any has a remedy depends on the machine.
        checks.as_array_mut().unwrap().iter_mut().for_each(|it| it["remedy"] = Value::Null);
        self.shapes.add("doctor", &checks);
    }
}
