//! The Plan panel, and conflicts and landing in the window.

mod pictures;

use super::Desktop;
use super::desktop::Window;
use crate::landing::HELD;
use crate::support::TestHome;

const PANEL: &str = "Plan: shop";

/// Waits for a row of the panel or the sidebar whose description starts with `state`.
#[track_caller]
fn wait_for_row(window: &Window<'_>, title: &str, state: &str) {
    window.wait_for(title, |node| node.name == title && node.description.starts_with(state));
}

#[track_caller]
fn wait_for_focus(window: &Window<'_>, name: &str) {
    window.wait_for(name, |node| node.is_focused && node.name == name);
}

/// A scripted agent in a task of its own, which claims a job and does `then`.
#[track_caller]
fn claim(home: &TestHome, lane: &str, job: &str, then: &str) {
    if home.ran(&["task", "path", lane]).status != 0 {
        home.new_task(&[lane]);
        home.start_member(lane, &["--task", lane]);
    }
    home.play(lane, &format!("mcp claim_job {{\"job\":\"{job}\"}}\n{then}"));
}

/// Landing is not offered until a scan has seen the task's commit.
#[track_caller]
fn wait_for_scanned_commit(home: &TestHome, task: &str) {
    home.until_workspace(task, |it| {
        it.observation.as_ref().is_some_and(|seen| seen.ahead_of_base > 0)
    });
}

fn finish(script: &str) -> String {
    format!(
        "run {script}; git add -A; git commit -qm Work\nmcp complete_job {{\"summary\":\"It is in.\"}}"
    )
}

#[test]
fn a_plan_is_made_followed_and_landed_by_keys_alone() {
    let (home, desktop) = (TestHome::with_shop("SHOP"), Desktop::start());
    home.ok(&["project", "add", "shop"]);
    home.set_test_command("echo all is well");
    home.ok(&["run", "--name", "main", "--cwd", "shop"]);
    let window = desktop.open(&home);
    window.wait_for_text("main", "$");
    window.pick("show the plan", "Show the plan");
    window.wait_for_text(PANEL, "No jobs yet");

    for (title, after) in [("Schema", ""), ("Api", "Schema")] {
        window.press("a");
        wait_for_focus(&window, "Title");
        window.enter(&format!("{title}\tDo it well\t{after}"));
        wait_for_focus(&window, title);
    }
    window.wait_for_text(PANEL, "Waiting · after Schema");
    window.press("k l");
    wait_for_focus(&window, "After");
    window.enter("Api");
    window.wait_for_notice("cycle");
    window.press("Escape");
    home.in_shop(&["job", "add", "Docs", "--propose"]).ok();
    wait_for_row(&window, "Docs", "Proposed");
    window.press("n l");
    wait_for_focus(&window, "After");
    window.enter("Api");
    window.wait_for_text(PANEL, "Proposed · after Api");
    // A form keeps the keys until its answer comes, which may be after the change is shown.
    wait_for_focus(&window, "Docs");
    window.press("y");
    wait_for_row(&window, "Docs", "Waiting");

    claim(&home, "lane", "Schema", "mcp block_job {\"reason\":\"Which database?\"}");
    wait_for_row(&window, "Schema", "Blocked");
    wait_for_row(&window, "Schema", "Job blocked");
    window.press("n");
    window.wait_for_text(PANEL, "Which database?");
    window.press("r");
    wait_for_focus(&window, "Note");
    window.enter("SQLite");
    wait_for_row(&window, "Schema", "Ready");
    window.wait_for_absence("dialog", "Requeue “Schema”");
    claim(&home, "lane", "Schema", "");
    wait_for_row(&window, "Schema", "Running, lane");
    home.play("lane", &finish("echo table > schema.sql"));
    wait_for_row(&window, "Api", "Ready");

    window.press("d");
    window.wait_for_text(PANEL, "+table");
    window.press("e");
    window.wait_for_text(PANEL, "tests passed");
    window.press("j j Return");
    window.wait_for_text(PANEL, "all is well");
    window.press("Escape Escape shift+l");
    wait_for_focus(&window, "Land");
    window.press("Return");
    wait_for_row(&window, "Schema", "Landed");
    assert_eq!(home.main_line(), "Merge Schema,Start");
    assert!(home.ok(&["landing", "ls"]).contains("lane: Schema"));
    assert_eq!(home.json(&["landing", "show", "Schema"])["state"], "landed");
    assert!(home.ok(&["job", "diff", "Schema"]).ends_with("\n+table\n"));
    window.press("3");
    window.wait_for_text(PANEL, "Landed on main as");

    // Thousands of jobs, from a file, across a crash.
    let items: String = (1..=3000).map(|number| format!("- [ ] Part {number}\n")).collect();
    home.write("shop/plan.md", items);
    home.crash_runtime();
    window.press("1");
    wait_for_focus(&window, "Schema");
    // Until the window shows something from after the crash, "Connected" may be from before it.
    home.shell("later");
    window.wait_for_line("later", "");
    window.wait_for("the link", |node| node.name == "Connected");
    window.press("i");
    wait_for_focus(&window, "File");
    window.enter("plan.md");
    window.wait_for("the jobs", |node| node.name == "Jobs 3003");
    window.wait_for_absence("dialog", "Import a plan");
    window.press("End");
    wait_for_focus(&window, "Part 3000");
    window.press("f");
    wait_for_focus(&window, "Job");
    window.enter("schema");
    wait_for_focus(&window, "Schema");
    window.press("c");
    window
        .wait_for("the conversation", |node| node.is_panel() && node.text.contains("complete_job"));
}

#[test]
fn a_plan_is_unlinked_run_paused_and_cut() {
    let (home, desktop) = (crate::jobs::shop(), Desktop::start());
    let items: String =
        (2..=6).map(|number| format!("- [ ] Part {number} (after: One)\n")).collect();
    home.write("shop/plan.md", format!("- [ ] One\n{items}"));
    home.in_shop(&["job", "import", "plan.md", "--propose"]).ok();
    home.ok(&["layout", "open", "plan:shop"]);
    let window = desktop.open(&home);
    wait_for_focus(&window, "One");

    // The link to take away is below the suggestions, which close when they lose the keys.
    window.press("End l");
    wait_for_focus(&window, "After");
    window.photograph(&home.user.join("drawn.png"), (1280, 800), true);
    window.click((500, 358));
    window.press("Return");
    wait_for_focus(&window, "Part 6");
    assert_eq!(home.job("Part 6")["after"], serde_json::json!([]));

    window.press("shift+r");
    wait_for_focus(&window, "Lanes");
    window.enter("2\tchat");
    window.wait_for("the dispatcher", |node| node.name == "Pause");
    window.wait_for_absence("dialog", "Run the plan");
    window.press("shift+r");
    window.wait_for("the pause", |node| node.name == "Run");

    window.press("x");
    window.wait_for("the question", |node| node.name == "Remove “Part 6”?");
    window.press("Return");
    window.wait_for("the rest", |node| node.name == "Jobs 5");
}

#[test]
fn a_conflict_is_shown_and_a_task_lands_from_its_review() {
    let (home, desktop) = (TestHome::with_shop("SHOP"), Desktop::start());
    home.task_with("one", "sed -i 1s/.*/one/ list.txt");
    let two = home.new_task(&["two"]);
    home.start_member("helper", &["--task", "two"]);
    home.set_test_command(HELD);
    wait_for_scanned_commit(&home, "one");
    home.ok(&["layout", "open", "review:one"]);
    let window = desktop.open(&home);
    window.wait_for_text("Review: one", "+ one");
    window.wait_for_line("one", "+1 −1");
    home.sh(&two, "sed -i 1s/.*/two/ list.txt");
    wait_for_row(&window, "one: list.txt", "Conflicts with one in list.txt");
    window.wait_for_notice("Conflicts with two in list.txt");

    window.press("shift+l");
    window.wait_for("the form", |node| node.name == "Land “one”?");
    window.press("Right Return");
    window.wait_for_notice("Testing on main");
    home.let_pass(&home.held_test(None));
    window.wait_for_notice("“one”: landed on main");
    assert_eq!(home.main_line(), "Work on one,Start");

    let line = window.wait_for("the warning", |node| node.name == "main: list.txt");
    desktop.reader.click(&line);
    wait_for_focus(&window, "Ask the agent");
    window.press("Return");
    window.wait_for_notice("has been asked");
    // It has only been queued so far.
    let prompts = home.rows(&["prompt", "ls", "helper"]);
    home.wait_for_outcome("helper", prompts[0]["id"].as_str().unwrap());
    assert!(home.ok(&["agent", "transcript", "helper"]).contains("git merge main"));
}

#[test]
fn an_unattended_lane_is_not_offered_to_resolve_its_conflicts() {
    let (home, desktop) = (crate::jobs::shop(), Desktop::start());
    home.task_with("one", "sed -i 1s/.*/one/ list.txt");
    home.add_job("Edit", "run sed -i 1s/.*/lane/ list.txt\nwait go", &[]);
    home.ok(&["job", "run", "--agent", "chat"]);
    home.until_job("Edit", "running");
    home.ok(&["layout", "open", "review:lane-1"]);
    let window = desktop.open(&home);
    window.wait_for_notice("Conflicts with one in list.txt");
    window.wait_for_absence("push button", "Ask to resolve");
    window.press("shift+m");
    window.wait_for_notice("runs unattended");

    home.ok(&["layout", "open", "review:one"]);
    window.wait_for("the offer", |node| node.name == "Ask to resolve");
}

#[test]
fn the_first_landing_takes_a_test_command() {
    let (home, desktop) = (TestHome::with_shop("SHOP"), Desktop::start());
    home.task_with("one", "sed -i 1s/.*/one/ list.txt");
    wait_for_scanned_commit(&home, "one");
    home.ok(&["layout", "open", "review:one"]);
    let window = desktop.open(&home);
    window.wait_for_text("Review: one", "+ one");
    window.wait_for_line("one", "+1 −1");
    window.press("shift+l");
    window.wait_for("the form", |node| node.name == "Land “one”?");
    window.press("Tab Tab");
    wait_for_focus(&window, "Tests");
    window.enter("false");
    window.wait_for_notice("did not land");
    assert_eq!(home.main_line(), "Start");
}
