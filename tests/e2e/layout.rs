//! The layout as the runtime's state, through `lumbridge layout`.

use futures_util::StreamExt;
use lumbridge_api::v1;
use lumbridge_client::{layout, request_id};
use lumbridge_layout::{Layout, Panel, Share};
use serde_json::json;

use crate::support::{DEADLINE, TestHome, block_on, finish};

/// Columns apart, stacks with `/`, the selection starred, and odd widths in whole percent.
fn picture(layout: &Layout, sessions: &serde_json::Value) -> String {
    let name = |panel: &Panel| {
        let name = match panel {
            Panel::Markdown { path, .. } => path.rsplit('/').next(),
            Panel::Plan { .. } => Some("plan"),
            Panel::Review { .. } => Some("review"),
            Panel::Chat(_) => Some("chat"),
            Panel::Terminal(id) => (sessions.as_array().unwrap().iter())
                .find(|session| session["id"] == id.as_str())
                .and_then(|session| session["name"].as_str()),
        };
        format!(
            "{}{}",
            name.unwrap_or("?"),
            if layout.selected() == Some(panel) { "*" } else { "" }
        )
    };
    let columns = layout.columns().iter().map(|column| {
        let stack = column.tiles.iter().map(|tile| name(&tile.panel)).collect::<Vec<_>>().join("/");
        match column.width {
            Share::STANDARD => stack,
            width => format!("{stack}:{}", (width.thousandths() + 5) / 10),
        }
    });
    columns.collect::<Vec<_>>().join(" ")
}

/// Follows the watch until the layout has this `picture`.
#[track_caller]
pub fn wait_for_layout(home: &TestHome, expected: &str) {
    let mut seen = None;
    let follow = async {
        let mut layouts = std::pin::pin!(layout::follow(home.client()));
        while seen.as_deref() != Some(expected) {
            if let Some(Ok(next)) = layouts.next().await {
                seen = Some(picture(&next.layout, &home.json(&["ls"])));
            }
        }
    };
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let _ = executor.block_on(async { tokio::time::timeout(DEADLINE, follow).await });
    assert_eq!(seen.as_deref(), Some(expected));
}

fn home_with(names: &[&str]) -> TestHome {
    let home = TestHome::new();
    names.iter().for_each(|name| drop(home.script(name, "exec cat")));
    home
}

fn words(line: &str) -> Vec<&str> {
    ["layout"].into_iter().chain(line.split(' ')).collect()
}

#[test]
fn every_command_works_and_the_result_survives_a_crash_and_a_reboot() {
    let home = home_with(&["web", "logs", "tests"]);
    assert!(home.ok(&["layout"]).starts_with("No panels."));
    for (command, expected) in [
        ("open web", "web*"),
        ("split logs --side below", "web/logs*"),
        ("split tests", "web/logs:50 tests*:50"),
        ("balance", "web/logs tests*"),
        ("open notes/../plan.md", "web/logs tests plan.md*"),
        ("move --side left", "web/logs plan.md* tests"),
        ("move tests --side above --beside web", "tests/web/logs plan.md*"),
        ("select web", "tests/web*/logs plan.md"),
        ("open ./plan.md", "tests/web/logs plan.md*"),
        ("resize logs --width 150 --height 62.5", "tests/web/logs:150 plan.md*"),
        ("zoom logs", "tests/web/logs*:150 plan.md"),
        ("detach web", "tests/logs*:150 plan.md"),
    ] {
        home.ok(&words(command));
        wait_for_layout(&home, expected);
    }
    let before = home.json(&["layout"]);
    assert_eq!(
        (&before["zoomed"], &before["detached"]),
        (&json!(true), &json!([home.session("web")["id"]]))
    );
    assert_eq!(before["columns"][0]["panels"][1]["height"], 62.5);
    assert_eq!(home.session("web")["state"], "running");

    home.crash_runtime();
    assert_eq!(home.json(&["layout"]), before);
    home.reboot();
    assert_eq!(home.json(&["layout"]), before);
    home.ok(&words("reattach web"));
    wait_for_layout(&home, "tests/web*/logs:150 plan.md");
    home.ok(&["rm", "web"]);
    assert!(!home.ok(&["layout"]).contains("web"));
    wait_for_layout(&home, "tests*/logs:150 plan.md");
}

#[test]
fn a_plan_applies_whole_and_once() {
    let home = home_with(&["a", "b", "c"]);
    let apply = |id: &str, plan: serde_json::Value| {
        home.piped(&["layout", "apply", "--json", "--request-id", id], plan.to_string().into())
    };
    let open = |name: &str| json!({ "command": "open", "panel": name });
    let failing = json!([open("a"), open("b"), { "command": "select", "panel": "c" }]);
    assert!(apply("first", failing).refused().contains("command 3 of 3"));
    assert_eq!(home.json(&["layout"])["revision"], 0);

    let plan = json!([open("a"), open("b"), open("c")]);
    let first = apply("first", plan.clone()).ok();
    home.ok(&words("detach a"));
    home.crash_runtime();
    assert_eq!(apply("first", plan).ok(), first);
    assert!(apply("first", json!([open("a")])).refused().contains("request id"));
    wait_for_layout(&home, "b c*");
}

#[test]
fn plans_from_many_callers_are_all_kept() {
    let home = home_with(&["a"]);
    let opening = (0..12)
        .map(|number| home.command(&["layout", "open", &format!("{number}.md")]).spawn().unwrap());
    opening.collect::<Vec<_>>().into_iter().for_each(|child| drop(finish(child).ok()));
    let layout = home.json(&["layout"]);
    assert_eq!(
        (&layout["revision"], layout["columns"].as_array().unwrap().len()),
        (&json!(12), 12)
    );
}

#[test]
fn arranging_needs_configure_and_can_start_nothing() {
    let home = home_with(&["a"]);
    let with = |capability: &str, arguments: &[&str]| {
        let token = home.ok(&["token", "new", &request_id(), "--capability", capability]);
        home.ran_with(&[("LUMBRIDGE_TOKEN", token.trim())], arguments)
    };
    assert!(with("observe", &words("open a")).refused().contains("configure"));
    with("configure", &words("open a")).ok();
    assert!(with("observe", &["layout"]).ok().contains("selected"));
    assert!(with("configure", &words("split vim")).refused().contains("no session is called"));
    assert!(with("configure", &["run"]).refused().contains("execute"));
    assert_eq!(home.json(&["ls"]).as_array().unwrap().len(), 1);
}

#[test]
fn a_bad_command_says_why_and_changes_nothing() {
    let home = home_with(&["a"]);
    assert!(home.refused(&words("zoom")).contains("no panels"));
    home.ok(&words("open a"));
    for (command, reason) in [
        ("split a", "already has a panel"),
        ("move a --side left --beside a", "beside itself"),
        ("resize --width 0", "10% to 900%"),
        ("resize --height nan", "10% to 900%"),
        ("apply missing.json", "missing.json"),
    ] {
        assert!(home.refused(&words(command)).contains(reason), "{command}");
    }
    for (plan, reason) in [
        ("[]", "1 to 1000 commands"),
        ("open a", "not valid"),
        (r#"[{"command": "resize"}]"#, "width or height"),
        (r#"[{"command": "open", "panel": "a", "program": "sh"}]"#, "unknown field `program`"),
    ] {
        assert!(home.piped(&words("apply"), plan.into()).refused().contains(reason), "{plan}");
    }
    assert_eq!(home.json(&["layout"])["revision"], 1);
}

#[test]
fn picks_are_counted_once_each_and_listed_latest_first() {
    let home = home_with(&["a"]);
    let picks = block_on(async {
        let api = home.client().connection(lumbridge_client::Start::Never).await.unwrap();
        for (id, entry) in [("1", "zoom"), ("2", "find"), ("3", "zoom"), ("3", "zoom")] {
            let (request_id, entry, query) = (id.into(), entry.into(), id.into());
            api.layouts()
                .record_pick(v1::RecordPickRequest { request_id, entry, query })
                .await
                .unwrap();
        }
        api.layouts().list_picks(v1::ListPicksRequest {}).await.unwrap().into_inner().picks
    });
    let picks: Vec<_> =
        picks.iter().map(|pick| (&pick.entry[..], pick.count, &pick.query[..])).collect();
    assert_eq!(picks, [("zoom", 2, "3"), ("find", 1, "2")]);
}
