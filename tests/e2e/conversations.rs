//! Conversations across sessions, the names that stand for them, and the waiting list.

use std::io::{BufRead, BufReader};

use futures_util::StreamExt;
use lumbridge_api::v1;
use serde_json::{Value, json};

use crate::support::{TestHome, block_on, finish, on_change};

const AGENT: &str = env!("CARGO_BIN_EXE_scripted-chat-agent");

fn lines_of(home: &TestHome, file: &str, count: usize) -> Vec<String> {
    on_change(&home.user, file, || {
        let text = std::fs::read_to_string(home.user.join(file)).unwrap_or_default();
        Some(text.lines().map(str::to_owned).collect::<Vec<_>>()).filter(|it| it.len() >= count)
    })
}

/// A turn that ends in focus is marked as seen a moment later, and only if the focus lasts.
pub async fn until_seen(home: &TestHome, id: &str) {
    let is_seen = |it: &v1::Conversation| {
        it.id == id && it.state() == v1::AgentState::Done && it.current.is_none() && !it.unseen
    };
    let mut lists = std::pin::pin!(lumbridge_client::watch::conversations(home.client()));
    while !lists.next().await.unwrap().unwrap().iter().any(is_seen) {}
}

#[test]
fn a_start_happens_once_and_one_that_fails_leaves_nothing() {
    let home = TestHome::new();
    let start = |program, folder| {
        let flags =
            ["--cwd", folder, "--prompt", "hello", "--request-id", "r", "--", "--log", "log"];
        home.command(&[&["agent", "start", "--chat", "--command", program][..], &flags].concat())
    };
    for (program, folder) in [("/no/such/agent", "."), (AGENT, "/no/such/folder")] {
        finish(start(program, folder).spawn().unwrap()).refused();
    }
    assert_eq!((home.json(&["agent", "ls"]), home.json(&["ls"])), (json!([]), json!([])));

    let both = [(); 2].map(|()| start(AGENT, ".").spawn().unwrap());
    home.crash_runtime();
    let [one, other] = both.map(|child| finish(child).ok());
    assert_eq!(one, other);
    home.wait_for_state(one.trim(), "done");
    assert_eq!(home.json(&["ls"]).as_array().unwrap().len(), 1);
    assert_eq!(lines_of(&home, "log", 1), ["hello"]);
}

#[test]
fn a_conversation_outlives_its_sessions_and_stands_for_them() {
    let home = TestHome::new();
    let id = home.start_chat("a", &[]);
    home.ok(&["prompt", "send", "a", "think hm\nsay hello\nrun echo ran", "--wait"]);
    let session = home.agent("a")["session"].as_str().unwrap().to_owned();
    assert!(home.refused(&["agent", "resume", &session]).contains("still running"));
    assert!(home.refused(&["agent", "rm", "a"]).contains("still running"));
    let following = home.command(&["agent", "transcript", "a", "--follow"]).spawn().unwrap();
    home.ok(&["kill", &id[..9]]);
    let transcript = "[you] think hm\nsay hello\nrun echo ran\n[thought] hm\n[agent] hello\n\
                      [tool] echo ran (completed)\n    ran\n[completed]\n";
    assert!(finish(following).ok().starts_with(transcript));
    assert!(home.ok(&["export", &id, "-"]).starts_with(transcript));

    assert!(home.ok(&["restart", &session]).starts_with("restored"));
    assert_eq!(home.session(&session)["run"], 2);
    home.ok(&["kill", "a"]);
    home.ok(&["rm", &id]);
    assert_eq!(home.json(&["agent", "resume", "a"])["continuity"], "restored");
    assert_ne!(home.agent("a")["session"], session);
    assert_eq!(home.agent("a")["recent_steps"], json!(["echo ran"]));
    assert_eq!(lines_of(&home, "a.log", 3).len(), 3, "a prompt was replayed");

    home.ok(&["kill", "a"]);
    home.wait_for_state("a", "ended");
    home.send_prompt("a", "later");
    assert!(home.refused(&["agent", "rm", "a"]).contains("1 queued prompt"));
    home.ok(&["agent", "rm", "a", "--force"]);
    assert_eq!(home.json(&["ls"]), json!([]));
    assert_eq!((home.json(&["agent", "ls"]), home.json(&["waiting"])), (json!([]), json!([])));
}

#[test]
fn a_resume_starts_anew_if_the_id_is_gone_and_fails_if_the_agent_cannot_work() {
    let home = TestHome::new();
    home.start_terminal("a", &["--status", "--hooks"]);
    home.ok(&["prompt", "send", "a", "hello", "--wait"]);
    home.ok(&["kill", "a"]);
    let manifest = include_str!("../agents/terminal/scripted.toml");
    home.add_harness("scripted", &manifest.replace("{{id}}", "not-{{id}}"));
    assert_eq!(home.json(&["agent", "resume", "a"])["continuity"], "unavailable");
    home.ok(&["prompt", "send", "a", "again", "--wait"]);

    home.start_chat("b", &["--fault", "logged-out"]);
    home.wait_for_state("b", "ended");
    assert!(home.refused(&["agent", "resume", "b"]).contains("log in"));
}

#[test]
fn of_two_answers_one_counts_and_the_other_is_told_that_it_came_late() {
    let home = TestHome::new();
    let id = home.start_chat("a", &[]);
    let mut following = home.command(&["waiting", "--follow", "--json"]).spawn().unwrap();
    let mut lists = BufReader::new(following.stdout.take().unwrap()).lines();
    let mut next = || serde_json::from_str::<Value>(&lists.next().unwrap().unwrap()).unwrap();
    assert_eq!(next(), json!([]));
    let attempt = home.send_prompt("a", "write out.txt hello");
    let item = next()[0].clone();
    assert_eq!((&item["kind"], &item["conversation"]), (&json!("approval"), &json!(id)));
    assert_eq!(item["answer"], "--allow | --option always | --deny");

    home.crash_runtime();
    assert_eq!(home.json(&["waiting"]), json!([item]));
    let item = item["id"].as_str().unwrap();
    home.refused(&["answer", "a", "--allow"]);
    assert!(home.refused(&["answer", item, "--option", "maybe"]).contains("yes, always, no"));
    let answers = ["--allow", "--deny"].map(|flag| home.command(&["answer", item, flag]).spawn());
    let [allow, deny] = answers.map(|child| finish(child.unwrap()));
    let allowed = allow.status == 0;
    let (first, late) = if allowed { (allow, deny) } else { (deny, allow) };
    first.ok();
    assert!(late.refused().contains("came too late"));
    assert_eq!(home.wait_for_outcome("a", &attempt), "completed");
    assert_eq!(home.user.join("out.txt").exists(), allowed);

    assert_eq!(home.ok(&["waiting", "--count"]), "1\n");
    home.answer_waiting("finished", &["--option", "dismiss"]);
    assert_eq!(home.ok(&["waiting", "--count"]), "0\n");
    following.kill().unwrap();
    following.wait().unwrap();
}

#[test]
fn each_item_is_announced_once_and_not_while_it_is_in_focus() {
    let home = TestHome::new();
    home.write_program("bin/notify-send", "#!/bin/sh\necho \"$3: $4\" >> ~/desktop\n");
    home.write(".profile", "PATH=$HOME/bin:$PATH\n");
    let command = r#"echo "$LUMBRIDGE_WAITING_KIND $LUMBRIDGE_WAITING_TITLE" >> ~/own"#;
    home.configure(&format!("[waiting]\ncommand = '{command}'\n"));
    let bus = format!("unix:path={}/bus", home.user.display());
    let start = ["agent", "start", "--chat", "--command", AGENT, "--name", "a"];
    let id = home.ran_with(&[("DBUS_SESSION_BUS_ADDRESS", &bus)], &start).ok().trim().to_owned();

    home.send_prompt("a", "write <$(b)> x");
    assert_eq!(lines_of(&home, "own", 1), ["approval Write <$(b)>"]);
    assert_eq!(lines_of(&home, "desktop", 1), ["a: Write &lt;$(b)&gt;"]);
    home.crash_runtime();
    home.wait_for_state("a", "blocked");

    block_on(async {
        let api = home.client().connection(lumbridge_client::Start::Never).await.unwrap();
        let view = v1::InView { conversation_id: id.clone(), focused: true, ..Default::default() };
        let _looking = api.waiting().look(view.clone()).await.unwrap();
        let reported = api.waiting().get_in_view(v1::GetInViewRequest {}).await.unwrap();
        assert_eq!(reported.into_inner(), view);
        home.answer_waiting("approval", &["--deny"]);
        let attempt = home.send_prompt("a", "write seen x");
        home.answer_waiting("approval", &["--deny"]);
        home.wait_for_outcome("a", &attempt);
        assert_eq!(home.json(&["waiting"]), json!([]));
        until_seen(&home, &id).await;
    });
    home.crash_runtime();
    home.ok(&["prompt", "send", "a", "say all done", "--wait"]);
    assert_eq!(lines_of(&home, "own", 2)[1..], ["finished Finished: all done"]);
}

#[test]
fn a_draft_survives_a_crash_and_is_cleared_with_its_prompt() {
    let home = TestHome::new();
    let conversation = home.start_chat("a", &[]);
    let draft = Some(v1::PromptContent { text: "half a\nthought".into(), attachments: Vec::new() });
    block_on(async {
        let client = home.client();
        let read = || {
            let request = v1::GetDraftRequest { conversation: conversation.clone() };
            client.call(request, async |api, it| api.prompts().get_draft(it).await)
        };
        let save =
            v1::SaveDraftRequest { conversation: conversation.clone(), draft: draft.clone() };
        client.call(save, async |api, it| api.prompts().save_draft(it).await).await.unwrap();
        home.crash_runtime();
        home.wait_for_runtime();
        assert_eq!(read().await.unwrap().draft, draft);

        let send = |content| {
            let (request_id, conversation) = (lumbridge_client::request_id(), conversation.clone());
            let request =
                v1::SendPromptRequest { request_id, conversation, content, clear_draft: true };
            client.call(request, async |api, it| api.prompts().send(it).await)
        };
        let path = home.write("private", "x").display().to_string();
        let attachments =
            vec![v1::PromptAttachment { name: "private".into(), path, ..Default::default() }];
        let foreign = send(Some(v1::PromptContent { text: "x".into(), attachments })).await;
        assert!(foreign.unwrap_err().message.contains("was not uploaded"));
        assert_eq!(read().await.unwrap().draft, draft);
        home.wait_for_outcome("a", &send(draft.clone()).await.unwrap().attempt_id);
        let after = read().await.unwrap();
        assert_eq!(
            (after.draft.unwrap().text, after.history),
            (String::new(), vec!["half a\nthought".into()])
        );
    });
}

#[test]
fn a_token_for_one_session_reaches_only_its_agent_and_approves_nothing() {
    let home = TestHome::new();
    home.start_chat("a", &[]);
    home.start_chat("other", &[]);
    let hidden = home.send_prompt("other", "hello");
    home.send_prompt("a", "write out.txt x");
    let item = home.waiting_for("approval");
    let token = home.ok(&["token", "new", "t", "--capability", "execute", "--session", "a"]);
    let ran = |arguments: &[&str]| home.ran_with(&[("LUMBRIDGE_TOKEN", token.trim())], arguments);
    let listed: Value = serde_json::from_str(&ran(&["agent", "ls", "--json"]).ok()).unwrap();
    assert_eq!(listed.as_array().unwrap().len(), 1);
    ran(&["agent", "transcript", "other"]).refused();
    ran(&["prompt", "show", &hidden]).refused();
    ran(&["answer", item["id"].as_str().unwrap(), "--allow"]).refused();
    ran(&["agent", "set", "a", "--mode", "edit"]).refused();
}
