//! Agents in the window's frame: New task, the band, the sidebar, the overview and what waits.

use super::Desktop;
use super::tasks::home_in_shop;
use crate::layout::wait_for_layout;
use crate::support::TestHome;

/// Installs the scripted chat agent under this name.
fn install(home: &TestHome, name: &str, label: &str) {
    install_as(home, name, label, env!("CARGO_BIN_EXE_scripted-chat-agent"));
}

fn install_as(home: &TestHome, name: &str, label: &str, program: &str) {
    let folder = home.data.join("harnesses");
    let manifest = format!("version = 1\nlabel = {label:?}\ncommand = {program:?}\n[chat]\n");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join(format!("{name}.toml")), manifest).unwrap();
}

#[test]
fn three_actions_lead_from_the_first_window_to_a_working_agent() {
    let (home, desktop) = (home_in_shop(), Desktop::start());
    install(&home, "ada", "First agent");
    let window = desktop.open(&home);
    window.wait_for_panels("work*");
    window.press_button("New task");
    window.wait_for_field("Prompt");
    window.enter("wait go");
    window.wait_for("the band", |node| {
        node.is_panel() && node.name == "wait go" && node.description.starts_with("Working")
    });
    let line = window.wait_for_line("First agent", "Working");
    assert!(line.description.contains("wait go, wait-go"), "{line:?}");

    // A turn that ends in view is seen, and does not wait.
    let path = home.ok(&["task", "path", "wait go"]);
    std::fs::write(format!("{}/go", path.trim()), "").unwrap();
    window.wait_for_line("First agent", "Done");
    assert_eq!(home.ok(&["waiting", "--count"]).trim(), "0");

    drop(window);
    home.reboot();
    let window = desktop.open(&home);
    window.wait_for_line("First agent", "Lost");
    window.wait_for_notice("2 sessions were lost");
    window.pick("Resume all", "Resume all that was lost");
    window.wait_for_notice("Brought back 2 sessions");
    assert!(home.rows(&["ls"]).iter().all(|session| session["state"] == "running"));
    assert_eq!(home.json(&["prompt", "ls", "wait go"]).as_array().unwrap().len(), 1);
}

#[test]
fn one_prompt_runs_on_two_agents_and_one_key_goes_through_what_waits() {
    let (home, desktop) = (home_in_shop(), Desktop::start());
    install(&home, "ada", "First agent");
    install(&home, "bea", "Second agent");
    let window = desktop.open(&home);
    window.wait_for_panels("work*");
    window.press("ctrl+shift+n");
    window.wait_for_field("Prompt");
    window.type_text("write a.txt hello\tTry");
    window.press("Tab Right space Return");
    window.wait_for_line("Waiting (2)", "");
    window
        .wait_for("the count", |node| node.role == "status bar" && node.description == "2 waiting");
    let tasks = home.json(&["task", "ls"]);
    assert_eq!([&tasks[0]["branch"], &tasks[1]["branch"]], ["try-ada", "try-bea"]);
    assert_ne!(tasks[0]["path"], tasks[1]["path"]);

    // An agent can ask before the window has given it a panel, which selects it.
    wait_for_layout(&home, "work chat chat*");
    home.ok(&["layout", "select", "work"]);
    window.wait_for_title("^work - ");
    let waiting = home.json(&["waiting"]);
    let first = usize::from(waiting[0]["conversation"] == home.agent("bea")["id"]);
    for step in [first, 1 - first] {
        window.press("ctrl+shift+j");
        window.wait_for_title(["^Try .ada. - ", "^Try .bea. - "][step]);
    }
    home.ok(&["answer", waiting[first]["id"].as_str().unwrap(), "--allow"]);
    window.wait_for_line("Try (ada)", "+1 −0");
    window.press("ctrl+shift+o");
    window.wait_for("the approval first", |node| {
        let described = |part| node.description.contains(part);
        node.name == "Try (bea)" && described("Needs approval") && described("Shift+1")
    });
    window.press("Escape");
    window.pick("@conv ada", "Try (ada)");
    window.wait_for_title("^Try .ada. - ");
    window.wait_for_line("Waiting (1)", "");
}

#[test]
fn an_agent_that_does_not_start_costs_neither_the_prompt_nor_a_second_task() {
    let (home, desktop) = (home_in_shop(), Desktop::start());
    // It lacks its interpreter. A program that was itself missing could drop out of the dialog.
    let (shell, agent) = (home.user.join("sh"), env!("CARGO_BIN_EXE_scripted-chat-agent"));
    let script = format!("#!{}\nexec {agent}\n", shell.display());
    let program = home.write_program("agent", &script);
    install_as(&home, "ada", "First agent", program.to_str().unwrap());
    let window = desktop.open(&home);
    window.wait_for_panels("work*");
    window.press("ctrl+shift+n");
    window.wait_for_field("Prompt");
    window.enter("hello");
    window.wait_for_notice("“hello” is ready, but");
    std::os::unix::fs::symlink("/bin/sh", &shell).unwrap();
    window.press("Return");
    window.wait_for_text("hello", "echo: hello");
    assert_eq!(home.rows(&["task", "ls"]).len(), 1);

    window.press("ctrl+shift+i");
    window.wait_for("the dialog", |node| node.name == "Start an agent in “hello”");
    window.enter("again");
    window.wait_for_text("hello", "echo: again");
    let agents = home.rows(&["agent", "ls"]);
    assert_eq!((agents.len(), &agents[0]["task"]), (2, &agents[1]["task"]));
}
