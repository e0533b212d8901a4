//! `lumbridge mcp`, as agents are given it: its tools, and what it refuses.

use serde_json::{Value, json};

use crate::support::{TestHome, on_change};

/// The lanes `ann`, in a sandbox, and `bob`, in the tasks `cart` and `login`, and the planner `pat`.
fn team() -> TestHome {
    let home = TestHome::with_shop("SHOP");
    home.new_task(&["cart"]);
    home.new_task(&["login"]);
    home.start_member("ann", &["--task", "cart", "--sandbox"]);
    home.start_member("bob", &["--task", "login"]);
    home.start_member("pat", &["--planner", "--cwd", "shop"]);
    home
}

fn job(home: &TestHome, title: &str) -> Value {
    home.rows(&["job", "ls"]).into_iter().find(|job| job["title"] == title).unwrap()
}

fn texts(list: &Value) -> Vec<String> {
    let text =
        |it: &Value| format!("{}: {}", it["from"].as_str().unwrap(), it["text"].as_str().unwrap());
    list["messages"].as_array().unwrap().iter().map(text).collect()
}

#[test]
fn the_launch_token_alone_decides_what_an_agent_may_do_with_jobs() {
    let home = team();
    home.ok(&["project", "set", "shop", "test-command", "test -e cart.txt"]);
    let (lanes, planners) = (home.tool("ann", "tools"), home.tool("pat", "tools"));
    assert!(lanes.contains("complete_job") && !lanes.contains("create_job"), "{lanes}");
    assert!(planners.contains("create_job") && planners.contains("broadcast"), "{planners}");

    let made = home.tool_json("pat", r#"create_job {"title": "Cart", "prompt": "Add cart.txt"}"#);
    assert_eq!((&made["state"], &made["awaits_user"]), (&"proposed".into(), &true.into()));
    home.tool_json("pat", r#"create_job {"title": "Pay"}"#);
    home.tool_json("pat", r#"link_jobs {"job": "Pay", "after": ["Cart"]}"#);
    home.tool_refuses("pat", r#"link_jobs {"job": "Cart", "after": ["Pay"]}"#, "cycle");
    home.tool_refuses(
        "pat",
        r#"create_job {"title": "Ship", "gates": ["none"]}"#,
        "no gate is called",
    );
    for call in [
        r#"create_job {"title": "Mine"}"#,
        r#"link_jobs {"job": "Pay", "after": ["Cart"]}"#,
        r#"assign_job {"job": "Cart"}"#,
        r#"requeue_job {"job": "Cart"}"#,
        r#"broadcast {"text": "All mine"}"#,
        r#"send_message {"to": "all", "text": "All mine"}"#,
        "list_lanes",
    ] {
        home.tool_refuses("ann", call, "only a planner may");
    }
    home.tool_refuses("ann", r#"claim_job {"job": "Cart"}"#, "Cart");
    home.in_shop(&["job", "accept", "Cart"]).ok();

    let claimed = home.tool_json("ann", "claim_job");
    assert!(claimed["briefing"].as_str().unwrap().contains("Add cart.txt"), "{claimed}");
    home.tool_refuses("bob", r#"complete_job {"job": "Cart"}"#, "Cart");
    home.tool_refuses("bob", r#"block_job {"job": "Cart", "reason": "Mine"}"#, "Cart");
    assert_eq!(job(&home, "Cart")["state"], "running");
    let lanes = home.tool_json("pat", "list_lanes");
    assert_eq!(lanes["lanes"][0]["job"], claimed["id"]);

    // Another project's agent sees none of it.
    home.sh(&home.user, "git init -q other && git -C other commit -qm Start --allow-empty");
    home.ok(&["task", "new", "apart", "--project", "./other"]);
    home.start_member("eve", &["--task", "apart"]);
    assert_eq!(home.tool_json("eve", "list_jobs")["total"], 0);
    home.tool_refuses("eve", &format!("get_job {}", json!({ "job": claimed["id"] })), "no job");
    home.tool_refuses("eve", r#"send_message {"to": "ann", "text": "Hello"}"#, "no task");

    // The server that was started before the crash goes on working, inside the sandbox.
    home.crash_runtime();
    home.tool_json("ann", r#"add_note {"text": "Prices are in pence."}"#);
    home.play("ann", "run touch cart.txt && git add . && git commit -qm Cart\nmcp complete_job {\"summary\": \"Added\"}");
    on_change(&home.data, "the gates", || (job(&home, "Cart")["state"] == "done").then_some(()));
    assert_eq!(job(&home, "Cart")["verified"], true);
    assert!(home.ok(&["gate", "show", "Cart"]).contains("`test -e cart.txt` passed"));
    let notes = home.tool_json("bob", r#"read_notes {"job": "Cart"}"#);
    assert_eq!(
        (&notes["notes"][0]["author"], &notes["notes"][0]["text"]),
        (&"cart".into(), &"Prices are in pence.".into())
    );

    home.in_shop(&["job", "accept", "Pay"]).ok();
    home.tool_json("bob", r#"claim_job {"job": "Pay"}"#);
    assert_eq!(home.tool_json("bob", r#"block_job {"reason": "No key"}"#)["state"], "blocked");
    assert_eq!(home.tool_json("bob", r#"list_jobs {"state": "blocked"}"#)["total"], 1);
    assert_eq!(home.tool_json("pat", r#"requeue_job {"job": "Pay"}"#)["title"], "Pay");
    home.tool_json("pat", r#"assign_job {"job": "Pay", "lane": "login"}"#);
    home.tool_refuses("ann", r#"claim_job {"job": "Pay"}"#, "Pay");
}

#[test]
fn without_a_launch_token_it_serves_and_refuses() {
    let home = TestHome::with_shop("SHOP");
    home.new_task(&["cart"]);
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
    let input = [
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": { "name": "list_jobs", "arguments": {} } }),
    ];
    home.write("input", input.map(|message| format!("{message}\n")).concat());
    let person = home.ok(&["token", "new", "person", "--capability", "execute"]);
    for (token, words) in
        [("", "no launch token"), (person.trim(), "needs an agent's launch token")]
    {
        let token =
            if token.is_empty() { String::new() } else { format!("LUMBRIDGE_TOKEN={token}") };
        let said =
            home.sh(&home.user, &format!("{token} '{}/lumbridge' mcp < input", home.bin.display()));
        let answer: Value = said.lines().last().unwrap().parse().unwrap();
        assert!(
            answer["result"]["isError"] == true && answer.to_string().contains(words),
            "{said}"
        );
    }
}

#[test]
fn messages_wait_until_they_are_read_whatever_restarts() {
    let home = team();
    home.tool_json("ann", r#"send_message {"to": "bob", "text": "I moved\u001b[2J the router."}"#);
    home.tool_json("pat", r#"broadcast {"text": "No new dependencies."}"#);
    home.in_shop(&["message", "send", "login", "--", "-- use OAuth"]).ok();
    home.ok(&["kill", "bob"]);
    home.crash_runtime();

    // The mailbox is the lane's, so its next agent has it. This one runs in a terminal.
    home.add_scripted_harness();
    home.ok(&["agent", "start", "scripted", "--task", "login", "--name", "tim", "--", "--hooks"]);
    assert!(
        home.tool("tim", "read_notes").ends_with("You have 3 unread messages: call read_messages.")
    );
    let expected =
        ["cart: I moved[2J the router.", "planner: No new dependencies.", "user: -- use OAuth"];
    assert_eq!(texts(&home.tool_json("tim", "read_messages")), expected);
    assert_eq!(texts(&home.tool_json("tim", "read_messages")), [""; 0]);
    assert_eq!(texts(&home.tool_json("tim", r#"read_messages {"history": true}"#)), expected);
    assert_eq!(texts(&home.tool_json("ann", "read_messages")), expected[1..2]);

    // A call that is made while there is no runtime waits for one, and starts none.
    home.send_prompt("pat", "say waiting\nwait go\nrun touch calling\nmcp send_message {\"to\": \"user\", \"text\": \"Which bank?\"}");
    home.wait_for_text("pat", "waiting");
    home.ok(&["runtime", "stop"]);
    home.write("shop/go", "");
    on_change(&home.shop(), "the call", || home.shop().join("calling").exists().then_some(()));
    assert_eq!(home.runtime_pid(), None);
    home.ok(&["runtime", "start"]);
    home.answer_waiting("message", &["The usual one"]);
    assert_eq!(texts(&home.tool_json("pat", "read_messages")), ["user: The usual one"]);
    assert_eq!(home.rows(&["message", "ls", "--project", "shop"]).len(), 5);

    let long = json!({ "to": "planner", "text": "x".repeat((16 << 10) + 1) });
    home.tool_refuses("ann", &format!("send_message {long}"), "at most 16 KiB");
    home.tool_refuses(
        "ann",
        r#"send_message {"to": "nobody", "text": "Hello"}"#,
        "no task is called",
    );
    home.tool_refuses("ann", r#"add_note {"text": " "}"#, "empty");
    let flood = "mcp send_message {\"to\": \"planner\", \"text\": \"Again\"}\n".repeat(101);
    assert!(home.play("ann", &flood).contains("planner has 100 unread messages from you"));

    let note = home.in_shop(&["note", "add", "Deploys are on Fridays."]).ok();
    assert_eq!(home.tool_json("ann", "read_notes")["notes"][0]["author"], "user");
    home.in_shop(&["note", "rm", &note[..6]]).ok();
    assert_eq!(home.tool_json("ann", "read_notes")["notes"], json!([]));
}

#[test]
fn an_agent_sees_a_redacted_project_and_only_proposes_layouts() {
    let home = team();
    home.script("private", "sleep 600");
    home.ok(&["layout", "open", "private"]);
    let view = home.tool_json("ann", "view_project");
    assert_eq!((&view["you"]["name"], &view["columns"]), (&"cart".into(), &json!([["other"]])));
    assert_eq!(
        (&view["tasks"][1]["agents"][0]["name"], &view["agents"][0]["role"]),
        (&"bob".into(), &"planner".into())
    );
    assert!(!["/tmp", "private"].iter().any(|word| view.to_string().contains(word)), "{view}");

    let propose =
        |plan: Value| format!("propose_layout {}", json!({ "plan": plan, "reason": "To compare" }));
    let (own, review) = (&view["tasks"][0]["agents"][0]["panel"], "review:cart");
    for (plan, words) in [
        (json!([{ "command": "detach", "panel": "private" }]), "not one of this project's"),
        (json!([{ "command": "open", "panel": "/etc/notes.md" }]), "not one of this project's"),
        (json!([{ "command": "detach" }]), "must name the panel"),
        (
            json!([{ "command": "open", "panel": own }, { "command": "select", "panel": review }]),
            "2 of 2",
        ),
        (json!([{ "command": "run", "panel": "sh" }]), "not valid"),
    ] {
        home.tool_refuses("ann", &propose(plan), words);
    }
    let before = home.json(&["layout"]);
    let plan = json!([{ "command": "open", "panel": own }, { "command": "split", "panel": review, "side": "below", "beside": own }]);
    home.tool_json("ann", &propose(plan.clone()));
    home.answer_waiting("proposal", &["--deny"]);
    home.tool_json("ann", &propose(plan));
    home.crash_runtime();
    assert_eq!(home.json(&["layout"]), before);
    assert_eq!(home.waiting_for("proposal")["title"], "Rearrange the panels? To compare");
    home.answer_waiting("proposal", &["--allow"]);
    let column = &home.json(&["layout"])["columns"][1]["panels"];
    assert_eq!((&column[0]["kind"], &column[1]["kind"]), (&"chat".into(), &"review".into()));
}
