//! Projects and tasks in the sidebar, the palette and their dialogs.

use super::Desktop;
use super::desktop::Window;
use crate::support::TestHome;

/// A home with a repository, and a shell in it in the panel `work`.
pub fn home_in_shop() -> TestHome {
    let home =
        TestHome::with_shop("SHOP; echo build >.gitignore; git add .; git commit -qm Ignore");
    home.in_shop(&["run", "--detach", "--name", "work"]).ok();
    home.ok(&["layout", "open", "work"]);
    home
}

impl Window<'_> {
    /// Waits for a line of the sidebar whose description holds `detail`.
    #[track_caller]
    pub fn wait_for_line(&self, name: &str, detail: &str) -> super::reader::Node {
        self.wait_for(&format!("{name}: {detail}"), |node| {
            node.role == "tree item" && node.name == name && node.description.contains(detail)
        })
    }

    #[track_caller]
    pub fn wait_for_absence(&self, role: &str, name: &str) {
        self.desktop.reader.wait(&format!("{name} to go"), |nodes| {
            let is_it = |node: &super::reader::Node| node.role == role && node.name == name;
            (!nodes.is_empty() && !nodes.iter().any(is_it)).then_some(())
        });
    }

    #[track_caller]
    pub fn wait_for_field(&self, label: &str) {
        self.wait_for(label, |node| node.is_focused && node.name == label);
    }

    #[track_caller]
    pub fn press_button(&self, name: &str) {
        let button = self.wait_for(name, |node| node.role == "push button" && node.name == name);
        self.desktop.reader.click(&button);
    }

    /// Picks from a task's menu, which it reaches through the palette.
    #[track_caller]
    pub fn pick_for_task(&self, task: &str, entry: &str) {
        self.press("ctrl+shift+p");
        self.type_text(&format!("@tasks {task}"));
        self.wait_for_field(task);
        self.press("Tab");
        self.type_text(entry);
        self.wait_for_field(entry);
        self.press("Return");
    }
}

#[test]
fn a_new_task_opens_a_terminal_and_its_counts_follow_the_files() {
    let (home, desktop) = (home_in_shop(), Desktop::start());
    let window = desktop.open(&home);
    window.wait_for_panels("work*");
    window.press("ctrl+shift+n");
    window.wait_for_field("Name");
    window.press("Return");
    window.wait_for_notice("The task has no name");
    window.enter("Fix login");
    window.wait_for_panels("work bash*");
    window.wait_for_line("shop", "~/shop");
    window.enter("printf 'a\\nb\\n' >new.rs; seq 59 >list.txt");
    window.wait_for_line("Fix login", "fix-login, +2 −1");
    window.wait_for("the band", |node| {
        node.is_panel() && node.description.contains("fix-login, +2 −1")
    });

    window.pick("@files list", "list.txt");
    window.wait_for("the editor", |node| node.is_panel() && node.name.starts_with("vi"));
    window.pick("Rename task", "Rename task");
    window.wait_for_field("Name");
    window.enter("Sign in");
    window.wait_for_line("Sign in", "fix-login");
}

#[test]
fn the_dialog_says_that_the_base_is_behind_and_keeps_what_was_refused() {
    let (home, desktop) = (home_in_shop(), Desktop::start());
    let script = "git clone -q . ../hub; git -C ../hub commit -qm Later --allow-empty
        git remote add origin ../hub; git fetch -q; git branch -qu origin/main; git branch spike";
    home.sh(&home.shop(), script);
    let window = desktop.open(&home);
    window.wait_for_panels("work*");
    window.pick("Add project", "Add project");
    window.wait_for_field("Folder");
    window.press("Return");
    window.wait_for_line("shop", "");
    window.press_button("New task");
    window
        .wait_for("the warning", |node| node.description == "main is 1 commit behind origin/main.");
    window.press("Tab Tab Right Tab");
    window.wait_for_field("Check out");
    window.enter("main");
    window.wait_for_notice("checked out");
    window.wait_for("what was typed", |node| node.name == "Check out" && node.text == "main");
    window.press("ctrl+a s Down Return");
    window.wait_for_line("spike", "spike");
    assert_eq!(home.json(&["task", "ls"]).as_array().unwrap().len(), 1);
}

#[test]
fn deleting_lists_what_would_be_lost_and_restoring_brings_it_back() {
    let (home, desktop) = (home_in_shop(), Desktop::start());
    let path = home.new_task(&["Retry"]);
    home.sh(&path, "echo draft >notes.txt; mkdir build; echo object >build/a.o");
    let window = desktop.open(&home);
    window.wait_for_line("Retry", "+1 −0");
    window.pick_for_task("Retry", "Free the task's ignored files");
    window.wait_for("the files", |node| node.name == "Files" && node.text.contains("build/"));
    window.press("Return");
    window.wait_for_notice("Freed");
    assert!(!path.join("build").exists());

    window.pick_for_task("Retry", "Delete task");
    window.wait_for("the list", |node| {
        node.name == "Would be lost" && node.text.contains("notes.txt")
    });
    window.press_button("Discard and delete");
    window.wait_for_notice("The branch retry stays");
    window.wait_for_absence("tree item", "Retry");
    assert!(!path.exists());

    window.pick("@restore ret", "Retry");
    window.wait_for_line("Retry", "+1 −0");
    assert_eq!(home.sh(&path, "cat notes.txt"), "draft");
    std::fs::remove_dir_all(&path).unwrap();
    window.wait_for_line("Retry", "Missing");
}

#[test]
fn an_archived_task_leaves_the_sidebar_and_a_merged_one_is_pruned() {
    let (home, desktop) = (home_in_shop(), Desktop::start());
    let path = home.new_task(&["Merged"]);
    home.sh(&path, "echo three >>list.txt; git commit -qam Three");
    home.sh(&home.shop(), "git merge -q merged");
    home.sh(&home.new_task(&["Later"]), "echo draft >notes.txt");
    let window = desktop.open(&home);
    window.wait_for_line("Later", "+1");
    window.pick_for_task("Later", "Archive task");
    window.press_button("Archive");
    window.wait_for_absence("tree item", "Later");
    window.pick("Prune", "Prune merged and finished tasks");
    window.wait_for("the offer", |node| node.name.starts_with("Merged: "));
    window.press("Return");
    window.wait_for_notice("Deleted 1 task");
    assert!(!path.exists());
    window.pick("@restore later", "Later");
    window.wait_for_line("Later", "+1");
}

#[test]
fn scripts_are_shown_before_they_run_and_a_failed_one_runs_again() {
    let (home, desktop) = (home_in_shop(), Desktop::start());
    let setup = "echo ran >>~/runs; test -e ~/mended";
    home.write(
        "shop/.lumbridge.toml",
        format!("[scripts]\nsetup = '''{}{setup}'''\n", "true\n".repeat(18)),
    );
    home.sh(&home.shop(), "git add .; git commit -qm Scripts");
    home.new_task(&["Retry"]);
    let window = desktop.open(&home);
    window.wait_for_line("Untrusted scripts", "");
    window.press_button("Review");
    window.wait_for("the script", |node| node.name == "Scripts" && node.text.contains(setup));
    window.press_button("Next page");
    window.wait_for("the end", |node| node.name == "Trust and run");
    assert!(!home.user.join("runs").exists());
    window.press("Return");
    window.wait_for_line("Setup failed", "");
    window.wait_for_line("Waiting (1)", "");

    home.write("mended", "");
    window.press_button("Run again");
    window.wait_for_absence("tree item", "Setup failed");
    let runs = home.user.join("runs");
    crate::support::on_change(&home.user, "the second run", || {
        (std::fs::read_to_string(&runs).unwrap() == "ran\nran\n").then_some(())
    });
}

#[test]
fn a_slow_creation_shows_in_the_sidebar_and_so_does_a_failed_scan() {
    let (home, desktop) = (home_in_shop(), Desktop::start());
    home.sh(&home.user, "mkfifo go");
    home.write_program("shop/.git/hooks/post-checkout", "#!/bin/sh\nread -r _ <~/go\n");
    let window = desktop.open(&home);
    window.wait_for_panels("work*");
    window.press("ctrl+shift+n");
    window.enter("Slow");
    window.wait_for_line("Slow", "Creating");
    window.press("Escape");
    window.wait_for_absence("dialog", "New task");
    home.sh(&home.user, "echo >go");
    window.wait_for_notice("The task is made");
    window.wait_for_panels("work*");

    let path = home.task_path("Slow");
    // Only counts that have been read once can go stale.
    home.until_workspace("Slow", |it| it.observed_at.is_some());
    let index = home.sh(&path, "git rev-parse --git-path index");
    home.sh(&path, &format!("mv {index} ~/index; echo garbage >{index}; seq 9 >new"));
    window.wait_for_line("Stale <1m", "index");
    window.press_button("Refresh");
    home.sh(&path, &format!("mv ~/index {index}"));
    window.wait_for_absence("tree item", "Stale <1m");
    window.wait_for_line("Slow", "+9 −0");
}
