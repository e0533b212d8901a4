//! An agent that does not behave.

use lumbridge_conversation::Answer;

use super::*;
use crate::MAX_MESSAGE_BYTES;

#[test]
fn lines_that_are_not_the_protocol_are_skipped_and_the_first_are_shown() {
    let mut peer = Peer::working();
    peer.writes(b"Hello \x1b[31m\xff\n\r\n[1]\n{}\n{\"a\":\nmore\n");
    assert_eq!(peer.events.len(), 3);
    peer.assert_reported(&["not ACP: Hello", "(no more are shown): {}"]);
    peer.writes(format!("{}\r\n", chunk("agent_message", "Still here")));
    assert_eq!(peer.said(), ["Still here"]);
}

#[test]
fn half_of_a_character_does_not_cost_its_message() {
    let mut peer = Peer::working();
    peer.writes(
        format!("{}\n", chunk("agent_message", "X")).replace('X', r"\ud83d\ude00 \\ud83d \ud83d"),
    );
    assert_eq!(peer.said(), ["😀 \\ud83d \u{fffd}"]);
}

#[test]
fn unknown_requests_are_refused_and_all_else_that_is_unknown_is_ignored() {
    let mut peer = Peer::working();
    let mut foreign = chunk("agent_message", "Not ours");
    foreign["params"]["sessionId"] = "other".into();
    peer.says([
        json!({ "id": "x", "method": "fs/write_text_file" }),
        json!({ "method": "_auth/status_update" }),
        json!({ "method": "session/update", "params": 5 }),
        update(json!({ "sessionUpdate": "from_the_future" })),
        update(json!("text")),
        answer("nobody asked", json!({})),
        answer("new", json!({ "sessionId": "again" })),
        foreign,
    ]);
    assert_eq!((peer.sent.len(), &peer.sent[0]["error"]["code"]), (1, &json!(-32601)));
    assert_eq!(peer.events, []);
}

#[test]
fn a_request_that_is_too_long_is_refused_so_that_the_agent_goes_on() {
    let mut peer = Peer::working();
    peer.writes(r#"{"id":7,"method":"session/request_permission","params":{"x":""#);
    (0..=MAX_MESSAGE_BYTES >> 20).for_each(|_| peer.writes(vec![b'x'; 1 << 20]));
    peer.writes(format!("\"}}}}\n{}\n", chunk("agent_message", "Next")));
    assert_eq!((&peer.sent[0]["id"], &peer.sent[0]["error"]["code"]), (&json!(7), &json!(-32602)));
    peer.assert_reported(&["over 32 MiB", "Next"]);
}

#[test]
fn open_requests_are_bounded() {
    let mut peer = Peer::working();
    peer.says((0..40).map(permission));
    assert_eq!(peer.sent.len(), 8);
}

#[test]
fn another_version_or_a_refusal_ends_the_handshake() {
    for (message, words) in [
        (answer("initialize", json!({ "protocolVersion": 2 })), "speaks version 2"),
        (answer("initialize", json!([])), "speaks version null"),
        (error("initialize", -32601), "refused initialize"),
    ] {
        let mut peer = Peer::new(Setup::default());
        peer.says([message]);
        peer.assert_reported(&[words]);
        assert!(peer.client.has_failed() && peer.sent.is_empty());
    }
}

#[test]
fn a_gap_makes_the_outcome_unknown_until_there_is_proof() {
    let mut peer = Peer::working();
    peer.writes("{\"method\":");
    let (before, effects) = (peer.client.position(), peer.client.gap(100));
    peer.take(effects);
    assert_eq!(peer.client.position(), before + 100);
    peer.assert_reported(&["outcome: Unknown", "could not be stored", "State(Unknown"]);
    peer.writes(format!(
        "the rest\"}}\n{}\n",
        answer("prompt:a", json!({ "stopReason": "end_turn" }))
    ));
    assert_eq!(peer.events.len(), 2);
    peer.assert_reported(&["outcome: Completed", "State(Done"]);
}

fn decide(choice: &str) -> Action {
    Action::Answer { key: "doubt".into(), answer: Answer::Choice(choice.into()) }
}

#[test]
fn no_prompt_runs_in_a_mode_that_was_not_wanted() {
    for (offered, refusal) in
        [("other", None), ("safe", None), ("safe", Some(error("mode:0:safe", -32602)))]
    {
        let mut peer = Peer::new(Setup { mode: Some("safe".into()), ..Setup::default() });
        let modes = json!({ "currentModeId": "lax", "availableModes": [{ "id": offered }] });
        peer.says([
            initialized(json!({})),
            answer("new", json!({ "sessionId": "s", "modes": modes })),
        ]);
        peer.assert_reported(&["WantedMode(Some(\"safe\"))"]);
        if refusal.is_some() {
            peer.says(refusal);
        } else if peer.client.is_owed_an_answer() {
            let effects = peer.client.stop_waiting();
            peer.take(effects);
        }
        peer.assert_reported(&["did not change to the mode safe", "State(Blocked"]);
        peer.order(decide("retry"));
        peer.says([error("mode:1:safe", -32602)]);
        assert!(peer.client.not_ready().is_some());
        peer.order(decide("go-on"));
        peer.assert_reported(&["WantedMode(None)", "Ready(true)"]);
    }
}

#[test]
fn a_load_that_may_yet_work_keeps_its_id_and_holds_an_earlier_queue() {
    for has_queue in [false, true] {
        let resume = Some("old".into());
        let mut peer =
            Peer::new(Setup { resume, has_transcript: true, has_queue, ..Setup::default() });
        peer.says([initialized(json!({ "loadSession": true })), error("load", -32603)]);
        if has_queue {
            peer.assert_reported(&["could not resume", "State(Blocked"]);
            peer.order(decide("retry"));
            assert_eq!(peer.sent[0]["params"]["sessionId"], "old");
            peer.says([answer("load", json!({}))]);
            peer.assert_reported(&["Continuity(Restored)", "Ready(true)"]);
        } else {
            peer.says([answer("new", json!({ "sessionId": "s" }))]);
            assert!(!peer.events.contains(&Event::ProviderSession("s".into())));
            peer.order(prompt("a"));
            peer.assert_reported(&["ProviderSession(\"s\")"]);
        }
    }
}
