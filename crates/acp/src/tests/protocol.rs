//! An agent that behaves.

use lumbridge_conversation::{Answer, Attachment};

use super::*;

fn resuming(has_transcript: bool) -> Peer {
    Peer::new(Setup { resume: Some("s".into()), has_transcript, ..Setup::default() })
}

#[test]
fn only_what_is_implemented_is_advertised() {
    let peer = Peer::new(Setup::default());
    assert_eq!(
        peer.sent[0]["params"]["clientCapabilities"],
        json!({ "session": { "notices": {} } })
    );
    let mut peer = Peer::working();
    peer.says([update(json!({ "sessionUpdate": "notice", "severity": "info", "title": "Hi" }))]);
    assert_eq!(peer.events, [Event::Notice("Hi".into())]);
}

#[test]
fn a_turn_is_confirmed_streamed_and_ended_by_the_agent() {
    let mut peer = Peer::working();
    peer.assert_reported(&["Handed(1)", "State(Working", "Ready(false)"]);
    let plan = json!([{ "content": "Test", "priority": "low", "status": "in_progress" }]);
    peer.says([
        chunk("user_message", "Go"),
        chunk("agent_thought", "Hm"),
        chunk("agent_message", "Done"),
        update(json!({ "sessionUpdate": "plan", "entries": plan })),
        update(json!({ "sessionUpdate": "usage_update", "used": 5, "size": 9 })),
        answer("prompt:a", json!({ "stopReason": "end_turn", "usage": { "inputTokens": 7 } })),
    ]);
    assert_eq!(peer.said(), ["Hm", "Done"]);
    peer.assert_reported(&[
        "Submitted",
        "\"Test\", progress: Running",
        "context_used: Some(5)",
        "input_tokens: 7",
        "outcome: Completed",
        "State(Done",
        "Ready(true)",
    ]);
}

#[test]
fn each_way_of_stopping_has_its_outcome() {
    let stop = |reason: &str| answer("prompt:a", json!({ "stopReason": reason }));
    for (message, outcome) in [
        (stop("cancelled"), "Cancelled"),
        (stop("refusal"), "Failed"),
        (stop("max_tokens"), "Failed"),
        (stop("bored"), "Unknown"),
        (error("prompt:a", -32800), "Cancelled"),
        (
            error("prompt:a", -32603),
            "Failed, evidence: Evidence { source: Protocol, detail: \"No: never\"",
        ),
    ] {
        let mut peer = Peer::working();
        peer.says([message]);
        peer.assert_reported(&[&format!("outcome: {outcome}"), "Ready(true)"]);
    }
}

#[test]
fn a_request_for_permission_is_described_from_its_call_and_answered_once() {
    let mut peer = Peer::working();
    let call = json!({ "sessionUpdate": "tool_call", "toolCallId": "t", "title": "Test", "kind": "execute",
                       "rawInput": { "command": ["sh", "-c", "cargo test"] } });
    peer.says([update(call), permission(0)]);
    peer.assert_reported(&["title: \"Test\", detail: \"sh -c 'cargo test'\"", "State(Blocked"]);
    let allow = Action::Answer { key: "0".into(), answer: Answer::Choice("y".into()) };
    peer.order(allow.clone());
    assert_eq!(
        (&peer.sent[0]["id"], &peer.sent[0]["result"]["outcome"]["optionId"]),
        (&json!(0), &json!("y"))
    );
    peer.assert_reported(&["State(Working"]);
    peer.order(allow);
    assert_eq!((peer.sent.len(), &peer.events[..]), (0, &[Event::Handed(3)][..]));
}

#[test]
fn an_edit_is_asked_about_by_its_paths_from_the_agents_folder() {
    let mut peer = Peer::working();
    let call = json!({ "sessionUpdate": "tool_call", "toolCallId": "t", "title": "Edit", "kind": "edit",
                       "locations": [{ "path": "/work/a.rs" }, { "path": "/works/b.rs" }] });
    peer.says([update(call), permission(0)]);
    peer.assert_reported(&["detail: \"a.rs, /works/b.rs\""]);
}

#[test]
fn cancelling_answers_open_and_late_requests_and_proves_nothing() {
    let mut peer = Peer::working();
    peer.says([permission(0)]);
    peer.order(Action::Cancel);
    assert_eq!(peer.sent[0]["method"], "session/cancel");
    assert_eq!(peer.sent[1]["result"]["outcome"]["outcome"], "cancelled");
    peer.says([permission(1)]);
    assert_eq!(peer.sent[0]["result"]["outcome"]["outcome"], "cancelled");
    assert!(peer.events.is_empty() && peer.client.is_in_turn());
}

#[test]
fn a_request_that_is_withdrawn_is_settled() {
    let mut peer = Peer::working();
    peer.says([
        permission(4),
        json!({ "method": "$/cancel_request", "params": { "requestId": 4 } }),
    ]);
    assert_eq!(peer.sent[0]["error"]["code"], -32800);
    peer.assert_reported(&["Settled(\"4\")"]);
}

#[test]
fn a_diff_outlasts_the_line_that_replaces_it() {
    let mut peer = Peer::working();
    let with = |content: Value| {
        update(
            json!({ "sessionUpdate": "tool_call_update", "toolCallId": "t", "content": [content] }),
        )
    };
    peer.says([with(json!({ "type": "diff", "path": "/a", "oldText": "1", "newText": "2" }))]);
    peer.assert_reported(&["path: \"/a\", old_text: Some(\"1\"), new_text: \"2\""]);
    peer.says([with(
        json!({ "type": "content", "content": { "type": "text", "text": "```sh\nok\n```" } }),
    )]);
    peer.assert_reported(&["output: Some(\"ok\"), diffs: None"]);
}

#[test]
fn a_replay_is_kept_only_where_the_transcript_lacks_it() {
    for (has_transcript, kept) in [(true, &[][..]), (false, &["Old", "Older", "Late"][..])] {
        let mut peer = resuming(has_transcript);
        peer.says([
            initialized(json!({ "loadSession": true })),
            chunk("user_message", "Old"),
            chunk("agent_message", "Older"),
            answer("load", Value::Null),
            chunk("agent_message", "Late"),
        ]);
        assert_eq!((peer.said(), &peer.sent[0]["method"]), (kept.to_vec(), &json!("session/load")));
        peer.assert_reported(&["Continuity(Restored)", "Ready(true)"]);
        peer.order(prompt("a"));
        peer.says([chunk("agent_message", "New")]);
        assert_eq!(peer.said(), ["New"]);
    }
}

#[test]
fn a_session_that_cannot_be_resumed_is_replaced() {
    let resumes = initialized(json!({ "sessionCapabilities": { "resume": {} } }));
    for messages in [vec![initialized(json!({}))], vec![resumes, error("load", -32002)]] {
        let mut peer = resuming(true);
        peer.says(messages);
        assert_eq!(peer.sent.last().unwrap()["method"], "session/new");
        peer.assert_reported(&["Continuity(Unavailable)", "could not resume s"]);
    }
}

#[test]
fn being_logged_out_ends_the_agent_and_keeps_the_session() {
    let mut peer = resuming(true);
    peer.says([initialized(json!({ "loadSession": true })), error("load", -32000)]);
    peer.assert_reported(&["not logged in"]);
    assert!(peer.client.has_failed() && peer.sent.len() == 1);
    let mut peer = Peer::working();
    peer.says([error("prompt:a", -32000)]);
    peer.assert_reported(&["outcome: Failed", "not logged in"]);
    assert!(peer.client.has_failed() && !peer.events.contains(&Event::Ready(true)));
}

#[test]
fn settings_are_changed_in_the_way_that_they_were_offered() {
    let mut peer = Peer::new(Setup { mode: Some("plan".into()), ..Setup::default() });
    let models = |current: &str| {
        let groups =
            json!([{ "group": "g", "name": "G", "options": [{ "value": "big", "name": "Big" }] }]);
        json!([{ "id": "llm", "category": "model", "type": "select", "currentValue": current, "options": groups }])
    };
    let modes =
        json!({ "currentModeId": "ask", "availableModes": [{ "id": "plan", "name": "Plan" }] });
    peer.says([initialized(json!({}))]);
    peer.says([answer(
        "new",
        json!({ "sessionId": "s", "modes": modes, "configOptions": models("x") }),
    )]);
    peer.assert_reported(&["Models(Selector { current: \"x\", offers: [Offer { id: \"big\""]);
    assert!(peer.sent[0]["params"]["modeId"] == "plan" && peer.client.not_ready().is_some());
    peer.says([answer("mode:0:plan", json!({}))]);
    assert_eq!(
        peer.events,
        [Event::WantedMode(None), Event::Mode("plan".into()), Event::Ready(true)]
    );
    peer.order(Action::SetModel("big".into()));
    assert_eq!(
        peer.sent[0]["params"],
        json!({ "configId": "llm", "value": "big", "sessionId": "s" })
    );
    peer.says([answer("model:1:big", json!({ "configOptions": models("big") }))]);
    peer.assert_reported(&["current: \"big\""]);
    peer.order(Action::SetMode("a:b".into()));
    peer.says([error("mode:2:a:b", -32602)]);
    peer.assert_reported(&["did not change its mode to a:b", "State(Blocked"]);
}

#[test]
fn an_effort_comes_and_goes_with_the_config_options() {
    let mut peer = Peer::working();
    let options = |options| {
        update(json!({ "sessionUpdate": "config_option_update", "configOptions": options }))
    };
    peer.says([options(
        json!([{ "id": "e", "category": "thought_level", "currentValue": "low" }]),
    )]);
    peer.assert_reported(&["Efforts(Selector { current: \"low\""]);
    peer.order(Action::SetEffort("high".into()));
    assert_eq!(peer.sent[0]["params"]["configId"], "e");
    peer.says([options(json!([]))]);
    assert_eq!(peer.events, [Event::Efforts(Default::default())]);
}

#[test]
fn a_turn_that_is_nothing_but_a_warning_has_failed() {
    for (said, outcome) in
        [(None, "outcome: Failed"), (Some(chunk("agent_message", "Done")), "outcome: Completed")]
    {
        let mut peer = Peer::working();
        let warning =
            update(json!({ "sessionUpdate": "notice", "severity": "warning", "title": "Blocked" }));
        peer.says(
            [warning]
                .into_iter()
                .chain(said)
                .chain([answer("prompt:a", json!({ "stopReason": "end_turn" }))]),
        );
        peer.assert_reported(&[outcome]);
    }
}

#[test]
fn codex_fails_a_turn_by_its_threads_status() {
    let mut peer = Peer::working();
    let meta = json!({ "codex": { "threadStatus": { "type": "systemError" } } });
    peer.says([
        update(json!({ "sessionUpdate": "session_info_update", "_meta": meta })),
        answer("prompt:a", json!({ "stopReason": "end_turn" })),
    ]);
    peer.assert_reported(&["outcome: Failed"]);
}

#[test]
fn attachments_go_inside_a_prompt_if_the_agent_and_the_frame_take_them() {
    let file = |(kind, bytes): (&str, u64)| Attachment {
        name: "a b".into(),
        media_type: kind.into(),
        path: "/a b".into(),
        bytes,
    };
    let files = [
        ("image/png", 9 << 20),
        ("image/png", 9 << 20),
        ("text/plain", 3),
        ("text/plain", 1 << 20),
    ];
    let link = "resource_link";
    for (images, text, kinds, last) in [
        (false, false, [link; 4], "file:///a%20b"),
        (false, true, [link, link, "resource", link], "file:///a%20b"),
        (true, true, ["image", "text", "text", "text"], "Attached: /a b"),
    ] {
        let mut peer = Peer::new(Setup::default());
        let able = json!({ "promptCapabilities": { "image": images, "embeddedContext": text } });
        peer.says([initialized(able), answer("new", json!({ "sessionId": "s" }))]);
        let prompt = Prompt { text: "See".into(), attachments: files.map(file).into() };
        peer.order(Action::Prompt(AttemptId::stored("a"), prompt));
        let blocks = peer.sent[0]["params"]["prompt"].as_array().unwrap();
        assert!(blocks[1..].iter().map(|block| &block["type"]).eq(&kinds.map(Value::from)));
        assert!(blocks[0]["text"] == "See" && blocks[4].to_string().contains(last));
    }
}
