//! The same commands, for things on another host.

use lumbridge_api::v1;
use serde_json::json;

use super::{come_back, far_script, go_away, names, with_shop};
use crate::support::{Terminal, TestHome, block_on, on_change, processes};

#[test]
fn ids_and_names_find_their_host_and_lists_cover_both() {
    let (near, far) = with_shop();
    let here = near.script("web", "echo here; cat");
    let script = "pwd; env; echo ready; cat";
    let run = ["run", "--host", "box", "--name", "web", "--", "sh", "-c", script];
    let there = near.ran_with(&[("DISPLAY", ":77")], &run).ok().trim().to_owned();
    let hosts: Vec<_> = near.rows(&["ls"]).iter().map(|row| row["host"].clone()).collect();
    assert_eq!(hosts, ["local", "box"]);
    assert_eq!(near.rows(&["ls", "--host", "box"])[0]["id"], there);
    assert_eq!(near.rows(&["ls", "--host", "local"]).len(), 1);
    assert_eq!(far.home.session("web")["host"], "local");

    let ambiguous = near.refused(&["send", "web", "x"]);
    assert!(
        ambiguous.contains(&format!("{here} (web on local), {there} (web on box)")),
        "{ambiguous}"
    );
    near.wait_for_text(&there, "^ready$");
    near.ok(&["send", "web", "--host", "box", "typed", "--enter"]);
    near.wait_for_text(&there[..6], "^typed$");
    let history = near.ok(&["history", &there]);
    assert!(history.starts_with(far.home.user.to_str().unwrap()), "{history}");
    assert!(
        !history.contains(":77") && !history.contains(near.user.to_str().unwrap()),
        "{history}"
    );
    near.wait_for_text(&here, "here");
    let found = near.rows(&["search", "^(here|typed)$"]);
    assert_eq!([&found[0]["session"], &found[1]["session"]], [&here, &there]);

    assert_eq!(near.ran(&["run", "--host", "box", "--wait", "--", "sh", "-c", "exit 3"]).status, 3);
    near.ok(&["kill", &there]);
    assert_eq!(near.session(&there)["state"], "exited");
    for _ in 0..2 {
        near.ok(&["rm", "web", "--host", "box", "--request-id", "r"]);
    }
    assert_eq!(names(&near, &["ls"]), ["web", "sh"]);
    assert!(near.refused(&["ls", "--host", "nowhere"]).contains("no host is called"));

    // A repeat stays here, although its name has come to mean a session there.
    near.ok(&["kill", &here]);
    near.ok(&["rm", "web", "--request-id", "local"]);
    let heir = far_script(&near, "web", "cat");
    near.ok(&["kill", &heir]);
    near.ok(&["rm", "web", "--request-id", "local"]);
    assert_eq!(names(&far.home, &["ls"]), ["sh", "web"]);
    // Nor does an id there win over a name here.
    near.script(&heir, "cat");
    assert!(near.refused(&["send", &heir, "x"]).contains("ambiguous"));

    far.home.add_harness("mute", "version = 1\ncommand = 'cat'\n[terminal]");
    near.ok(&["agent", "start", "mute", "--name", "it", "--host", "box"]);
    on_change(&near.data, "the host's own doubt", || {
        near.ran(&["waiting"]).stderr.contains("Host box: The state of").then_some(())
    });
    assert_eq!(near.ran(&["waiting", "--host", "local"]).stderr, "");

    // A lesser token stays on this host.
    let token = near.ok(&["token", "new", "t", "--capability", "execute"]);
    let with_token = |arguments| near.ran_with(&[("LUMBRIDGE_TOKEN", token.trim())], arguments);
    assert!(!with_token(&["ls"]).ok().contains("box"));
    assert!(with_token(&["run", "--host", "box"]).refused().contains("never cross"));
    assert!(near.refused(&["token", "new", "u", "--host", "box"]).contains("never cross"));
}

#[test]
fn a_task_with_an_agent_works_there_and_its_queue_drains_while_the_link_is_down() {
    let (near, far) = with_shop();
    let manifest = include_str!("../../agents/terminal/scripted.toml");
    far.home.add_harness(
        "scripted",
        &manifest.replacen("[terminal]", "[terminal]\nargs = ['--status']", 1),
    );
    near.ok(&[
        "task",
        "new",
        "Fix login",
        "--project",
        "shop",
        "--agent",
        "scripted",
        "--prompt",
        "wait go",
    ]);
    near.wait_for_state("Fix login", "working");
    let path = near.task_path("Fix login");
    assert!(path.starts_with(&far.home.data));
    let queued = ["touch one", "touch two"].map(|text| near.send_prompt("Fix login", text));

    go_away(&near, &far);
    let refusal = near.refused(&["prompt", "send", "Fix login", "touch three"]);
    assert!(refusal.contains("box"), "{refusal}");
    std::fs::write(path.join("go"), "").unwrap();
    assert_eq!(far.home.wait_for_outcome("Fix login", &queued[1]), "completed");
    std::fs::remove_file(path.join("go")).unwrap();

    // The mirror outlasts the runtime, and says how old it is.
    near.ok(&["runtime", "restart"]);
    let listed = near.ran(&["task", "ls"]);
    assert!(listed.stderr.contains("old") && listed.text().contains("box (away)"), "{listed:?}");
    assert!(near.rows(&["agent", "ls"])[0]["as_of"].as_i64().unwrap() > 0);
    assert_eq!(near.task_path("Fix login"), path);
    assert!(near.json(&["task", "show", "Fix login"])["as_of"].as_i64().unwrap() > 0);

    come_back(&near, &far);
    assert_eq!(near.wait_for_outcome("Fix login", &queued[0]), "completed");
    assert_eq!(near.rows(&["prompt", "ls", "Fix login"]).len(), 3);
    assert_eq!(near.waiting_for("finished")["host"], "box");
    assert_eq!(near.json(&["waiting", "--host", "local"]), json!([]));
    assert!(near.ok(&["task", "diff", "Fix login"]).contains("two"));
    near.ok(&["task", "commit", "Fix login", "-m", "From afar"]);
    assert_eq!(far.home.sh(&path, "git log -1 --format=%s"), "From afar");
    near.ok(&["task", "land", "Fix login"]);
    assert!(far.home.shop().join("two").exists());
    near.ok(&["task", "rm", "Fix login"]);
    near.ok(&["task", "restore", "Fix login"]);
    assert!(path.join("two").exists());
}

#[test]
fn a_chat_there_takes_attachments_and_answers_and_its_draft_stays_here() {
    let (near, far) = with_shop();
    let program = env!("CARGO_BIN_EXE_scripted-chat-agent");
    let chat = near.ok(&[
        "agent",
        "start",
        "--chat",
        "--command",
        program,
        "--host",
        "box",
        "--name",
        "c",
    ]);
    let note = near.write("note.txt", "only on this machine");
    near.ok(&["prompt", "send", "c", "write made.txt yes", "--file", note.to_str().unwrap()]);
    let item = near.waiting_for("approval")["id"].as_str().unwrap().to_owned();
    near.ok(&["answer", &item, "--allow"]);
    near.wait_for_state("c", "done");
    assert!(near.refused(&["answer", &item, "--deny"]).contains("too late"));
    assert!(far.home.user.join("made.txt").exists());
    assert!(near.ok(&["agent", "transcript", "c"]).contains("note.txt"));

    let conversation = chat.trim().to_owned();
    let draft_in = |home: &TestHome| {
        let (client, request) =
            (home.client(), v1::GetDraftRequest { conversation: conversation.clone() });
        let got = block_on(client.call(request, async |api, it| api.prompts().get_draft(it).await))
            .unwrap();
        (got.draft.unwrap_or_default().text, got.history.len())
    };
    // A draft comes without the earlier prompts if their host is slow to give them.
    let with_history =
        || on_change(&near.data, "earlier prompts", || Some(draft_in(&near)).filter(|it| it.1 > 0));
    go_away(&near, &far);
    let content = v1::PromptContent { text: "say later".into(), ..Default::default() };
    let save =
        v1::SaveDraftRequest { conversation: conversation.clone(), draft: Some(content.clone()) };
    block_on(near.client().call(save, async |api, it| api.prompts().save_draft(it).await)).unwrap();
    assert_eq!(draft_in(&near), ("say later".into(), 0));
    come_back(&near, &far);
    assert_eq!((with_history(), draft_in(&far.home).0), (("say later".into(), 1), String::new()));
    let send = v1::SendPromptRequest {
        request_id: "send".into(),
        conversation: conversation.clone(),
        content: Some(content),
        clear_draft: true,
    };
    block_on(near.client().call(send, async |api, it| api.prompts().send(it).await)).unwrap();
    assert_eq!(with_history(), (String::new(), 2));

    // Forgetting a host drops its rows, and none of them becomes local.
    near.ok(&["host", "forget", "box"]);
    on_change(&near.data, "no agents", || near.rows(&["agent", "ls"]).is_empty().then_some(()));
    assert!(near.refused(&["prompt", "send", &conversation, "x"]).contains("no agent"));
}

#[test]
fn two_installations_share_a_session_and_its_host_decides_who_types() {
    let (near, far) = with_shop();
    let id = far_script(&near, "shared", "echo ready; cat");
    let mut first = Terminal::run(&near, &["attach", "shared"]);
    first.wait_for("ready");
    first.press("one\r");
    far.home.wait_for_text(&id, "^one$");
    go_away(&near, &far);
    first.wait_for("Reconnecting");
    first.press("lost");
    first.wait_for("Not sent");

    // The host frees the input only when its own end of the link has gone.
    let is_link = |pid: &u32| processes::status(*pid, "Name").as_deref() == Some("lumbridge");
    far.home.processes().into_iter().filter(is_link).for_each(processes::wait_for_end);
    let mut second = Terminal::run(&far.home, &["attach", "shared"]);
    second.wait_for("one");
    second.press("two\r");
    far.home.wait_for_text(&id, "^two$");
    come_back(&near, &far);
    first.wait_for("two");
    first.press("x");
    first.wait_for("Another viewer holds the input");
    first.press("\x1ct");
    first.wait_for("holds the input now");
    second.wait_for("Another viewer holds the input");
    first.press("three\r");
    second.wait_for("three");
    let history = near.ok(&["history", &id]);
    assert!(!history.contains("lost") && !history.contains('x'), "{history}");
}
