//! Other hosts in the window, over a real sshd.

use std::net::TcpListener;
use std::path::Path;

use rustix::process::Signal;

use super::desktop::Window;
use super::surface::{Copied, cells, open_with_openers, used_desktop, wait_for_opened};
use super::{Desktop, home_with};
use crate::forwards::near_and_far;
use crate::support::{Far, TestHome, on_change, processes};

impl Window<'_> {
    #[track_caller]
    fn wait_for_fact(&self, label: &str, text: &str) {
        self.wait_for(text, |node| node.name == label && node.description.contains(text));
    }

    /// With `LUMBRIDGE_PICTURES` set to a folder, photographs the window in both schemes.
    fn picture(&self, home: &TestHome, name: &str) {
        let Some(folder) = std::env::var_os("LUMBRIDGE_PICTURES") else { return };
        for scheme in ["light", "dark"] {
            home.configure(&format!("[appearance]\ncolor_scheme = \"{scheme}\"\n"));
            let path = Path::new(&folder).join(format!("host-{name}-{scheme}.png"));
            self.photograph(&path, (1280, 800), scheme == "dark");
        }
    }
}

#[test]
fn a_host_is_added_through_its_questions_and_browsed_for_a_project() {
    let (near, far, desktop) = (home_with(&["here"]), Far::new(), Desktop::start());
    far.home.sh(&far.home.user, "mkdir -p src/notes; git init -q src/shop");
    far.make_key("key", "open sesame ");
    std::fs::write(far.folder.join("authorized_keys"), far.read("key.pub")).unwrap();
    std::fs::write(far.folder.join("known_hosts"), "").unwrap();
    let config = near.write(".ssh/config", far.client_config("buildbox"));
    let window = desktop.open(&near);
    window.wait_for_panels("here*");
    window.press_button("Add host");
    window.wait_for_field("Destination");
    window.press("Return");
    window.wait_for_notice("No destination is given");
    window.wait_for("the suggestion", |node| node.name == "buildbox");
    window.press("Down");
    window.wait_for("the choice", |node| node.name == "Destination" && node.text == "buildbox");
    window.picture(&near, "add");
    // ssh looks for its configuration in the account's home, whatever HOME says.
    window.press("Tab Tab Tab");
    window.enter(&format!("-F {}", config.display()));

    window.wait_for_fact("It asks", "fingerprint");
    window.picture(&near, "key");
    window.press("Right Return");
    window.wait_for_fact("It asks", "passphrase");
    window.press("Escape");
    window.wait_for_line("buildbox", "Question");
    window.press("ctrl+shift+j");
    window.wait_for_field("Answer");
    window.type_text("open sesame ");
    window.wait_for("bullets", |node| node.name == "Answer" && node.text == "•".repeat(12));
    window.picture(&near, "passphrase");
    window.press("Return");
    window.wait_for_fact("State", "Ready");
    window.wait_for_fact("Memory", "GB free of");
    window.wait_for_fact("Latency", "ms");
    window.picture(&near, "details");

    window.press("Right space");
    window.wait_for("its folders", |node| node.name == "src");
    window.type_text("~/src/");
    window.wait_for_fact("shop", "Repository");
    window.picture(&near, "browse");
    window.type_text("sh");
    window.wait_for_absence("list item", "notes");
    window.press("Down Return");
    window.wait_for_fact("Folder", "in a git repository.");
    window.wait_for("the path", |node| node.name == "Folder" && node.text == "~/src/shop/");
    window.press("Return");
    window.wait_for_line("shop", "buildbox: ~/src/shop");
    window.wait_for_absence("dialog", "Add project");

    window.pick("Disconnect buildbox", "Disconnect buildbox");
    window.wait_for_line("buildbox", "Disconnected");
    window.pick("Forget buildbox", "Forget buildbox");
    window.press_button("Forget");
    window.wait_for_absence("tree item", "shop");
    assert_eq!(far.home.rows(&["project", "ls"]).len(), 1);
}

#[test]
fn a_first_connection_offers_to_install() {
    let (near, far, desktop) = (home_with(&["here"]), Far::new(), Desktop::start());
    far.configure_sshd("/usr/bin:/bin", "");
    far.offer_to(&near, "box", &[]);
    let window = desktop.open(&near);
    window.pick("@hosts box", "box");
    window.wait_for_fact("State", "Blocked");
    window.picture(&near, "blocked");
    window.press("Return");
    window.wait_for_field("From");
    window.press("Return");
    window.wait_for_fact("State", "Ready");
    window.press("Return");
    window.wait_for("its terminal", |node| node.is_panel() && node.description.contains("~, box"));
}

#[test]
fn work_on_a_host_goes_stale_and_comes_back_and_a_deletion_waits_for_it() {
    let ((near, far), desktop) = (near_and_far(), Desktop::start());
    let readme = far.home.task_path("web").join("README.md").display().to_string();
    near.ok(&["layout", "open", &readme, "--host", "box"]);
    let window = desktop.open(&near);
    window.wait_for_text("README.md", "Far shop");
    window.wait_for_line("shop", "box: ~/shop");
    window.press("ctrl+shift+n");
    window.wait_for_field("Name");
    window.picture(&near, "new-task");
    window.enter("Fix login");
    let shell = window.wait_for("its terminal", |node| {
        node.role == "terminal"
            && node.text.contains('$')
            && node.description.contains("fix-login, box")
    });
    window.enter("echo far side >new.txt; echo $((6 * 7))");
    window.wait_for_text(&shell.name, "42");
    window.press("ctrl+shift+e");
    window.wait_for_text("Review: Fix login", "far side");
    window.press("ctrl+shift+Left");
    window.picture(&near, "working");

    window.pick("Rename session", "Rename session");
    window.type_text("renamed");
    far.lose_replies();
    window.press("Return");
    on_change(&far.home.data, "the name", || {
        far.home.ok(&["ls"]).contains("renamed").then_some(())
    });
    far.down();
    window.wait_for("the doubt", |node| node.description.starts_with("Delivery"));
    window.wait_for_field("Rename session");
    window.picture(&near, "delivery");
    window.press("Escape");
    window.wait_for_notice("box: reconnecting");
    window.wait_for_line("web", "Stale <1m");
    window.wait_for_fact(&shell.name, "Stale <1m");
    window.type_text("x");
    window.wait_for_notice("Not sent: the host is away");
    window.wait_for_text(&shell.name, "42");
    window.wait_for_text("Review: Fix login", "far side");
    window.picture(&near, "away");
    for task in ["web", "Fix login"] {
        window.pick_for_task(task, "Delete task");
        window.wait_for("the dialog", |node| node.name == "Delete later");
        window.picture(&near, "delete");
        window.press("Return");
        window.wait_for_line(task, "Deleting");
        window.wait_for_absence("push button", "Delete later");
    }
    window.picture(&near, "deleting");

    far.up();
    near.ok(&["host", "connect", "box"]);
    window.wait_for_absence("tree item", "web");
    // The other has work that nobody said to discard.
    desktop
        .reader
        .click(&window.wait_for("the refusal", |node| node.description.starts_with("Not deleted")));
    window.wait_for("its choices", |node| node.name == "Untrack");
    window.picture(&near, "not-deleted");
    assert!(far.home.task_path("Fix login").join("new.txt").exists());
}

#[test]
fn a_form_whose_answer_was_lost_does_nothing_twice() {
    let ((near, far), desktop) = (near_and_far(), Desktop::start());
    let readme = far.home.task_path("web").join("README.md").display().to_string();
    near.ok(&["layout", "open", &readme, "--host", "box"]);
    let window = desktop.open(&near);
    window.wait_for_text("README.md", "Far shop");
    window.wait_for_line("shop", "box: ~/shop");
    far.home.add_scripted_harness();
    window.press("ctrl+shift+n");
    window.wait_for_field("Prompt");
    window.type_text("say once");
    far.lose_replies();
    window.press("Return");
    on_change(&far.home.data, "the task", || {
        far.home.ok(&["task", "ls"]).contains("say once").then_some(())
    });
    far.down();
    window.wait_for_notice("Delivery unknown");
    far.up();
    near.ok(&["host", "connect", "box"]);
    window.wait_for_line("say once", "");
    window.press("Return");
    window.wait_for("its agent", |node| node.role == "terminal" && node.text.contains("once"));
    assert_eq!(far.home.rows(&["task", "ls"]).len(), 2);

    // The prompt's field appears only once the host has listed its agents, and must get the keys.
    window.press("ctrl+shift+i");
    window.wait_for("the dialog", |node| node.name.starts_with("Start an agent in"));
    window.wait_for_field("Prompt");
    window.enter("say afar");
    window.wait_for("the next agent", |node| node.role == "terminal" && node.text.contains("afar"));
    assert_eq!(far.home.rows(&["agent", "ls"]).len(), 2);
}

#[test]
fn a_far_chat_is_answered_and_far_paths_and_ports_open_from_here() {
    let ((near, far), desktop) = (near_and_far(), used_desktop());
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    far.home.write("only-there.txt", "");
    far.home.write_program("shop/edit", "#!/bin/sh\necho \"editing $1\"; read x\n");
    far.home.write(".profile", "export VISUAL=$HOME/shop/edit\n");
    far.home.ok(&["runtime", "restart"]);
    far.home
        .script("work", &format!("echo http://localhost:{port}/cart; echo shop/README.md:1; read"));
    near.ok(&["host", "connect", "box"]);
    near.ok(&["layout", "open", "work"]);
    let window = open_with_openers(&desktop, &near);
    window.wait_for_text("work", "README");
    let (cell, ctrl_click) = (cells(&window), ["keydown", "ctrl", "click", "1", "keyup", "ctrl"]);
    window.point_at(cell(5, 0), &ctrl_click);
    window.press_button("Forward and open");
    window.wait_for_line(&format!(":{port}"), "http://127.0.0.1:");
    let url = near.rows(&["forward", "ls"])[0]["url"].as_str().unwrap().to_owned();
    wait_for_opened(&near, &[&format!("{url}/cart")]);
    window.point_at(cell(7, 1), &ctrl_click);
    let edited = format!("editing {}", far.home.user.join("shop/README.md").display());
    window.wait_for("its editor", |node| {
        node.is_panel() && node.text.replace('\n', "").contains(&edited)
    });

    far.home.start_chat("talk", &[]);
    near.ok(&["layout", "open", "talk"]);
    window.wait_for_text("talk", "Ready for a prompt");
    window.type_text("@only");
    window.wait_for("its file", |node| node.name.contains("only-there.txt"));
    window.press("ctrl+a BackSpace");
    let attached = near.write("only-here.txt", "from this machine");
    let _copied = Copied::text(&desktop, &format!("file://{}", attached.display()));
    window.press("ctrl+shift+v");
    window.wait_for("the attachment", |node| node.name == "Remove only-here.txt");
    window.enter("write asked.txt yes");
    window.wait_for_line("talk · box", "Approval");
    window.picture(&near, "chat");
    window.press("ctrl+shift+o");
    window.wait_for_fact("talk", "Needs approval · box");
    window.picture(&near, "overview");
    window.press("Escape ctrl+alt+shift+y");
    on_change(&far.home.user, "its work", || {
        far.home.user.join("asked.txt").exists().then_some(())
    });
    far.home.sh(&far.home.data, "grep -rqx 'from this machine' .");
    window.wait_for_absence("tree item", "talk · box");
    window.press_button("Stop");
    window.wait_for_absence("tree item", &format!(":{port}"));
    window.pick_for_task("web", "Forward the task's port");
    window.wait_for_field("Port");
    window.enter(&port.to_string());
    window.wait_for_line(&format!(":{port} web"), "http://127.0.0.1:");
    let again = near.rows(&["forward", "ls"])[0]["url"].as_str().unwrap().to_owned();
    wait_for_opened(&near, &[&format!("{url}/cart"), &again]);
}

#[test]
fn a_frozen_runtime_is_not_called_connected() {
    let (home, desktop) = (home_with(&["here"]), Desktop::start());
    let window = desktop.open(&home);
    window.wait_for_text("here", "$");
    let runtime = home.runtime_pid().unwrap();
    processes::freeze(runtime);
    // Only a sign of the user makes the window ask. One is enough, however soon after the last.
    window.press("ctrl+shift+b");
    window.wait_for("the silence", |node| node.name == "Not answering");
    processes::signal(runtime, Signal::CONT);
    window.wait_for("the answer", |node| node.name == "Connected");
}
