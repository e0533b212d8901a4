//! The Review panel.

use super::Desktop;
use super::desktop::Window;
use super::surface::wait_for_selection;
use crate::review::Work;
use crate::review::forge::Forge;
use crate::review::remotes::CLONES;
use crate::support::TestHome;

const PANEL: &str = "Review: fix";

#[track_caller]
fn confirm(window: &Window<'_>, keys: &str, button: &str) {
    window.press(keys);
    window.wait_for(button, |node| node.is_focused && node.name.contains(button));
    window.press("Return");
}

#[test]
fn from_new_task_to_a_commit() {
    let home = TestHome::with_shop("SHOP");
    home.ok(&["run", "--name", "main", "--cwd", "shop"]);
    home.ok(&["layout", "open", "main"]);
    let desktop = Desktop::start();
    let window = desktop.open(&home);
    window.wait_for_text("main", "$");
    window.press("ctrl+shift+n");
    window.wait_for("the name", |node| node.is_focused && node.name == "Name");
    window.enter("fix");
    window.wait_for("the task's shell", |node| {
        node.is_panel()
            && node.is_focused
            && node.description.contains("fix, fix")
            && node.text.contains('$')
    });
    window.enter("sed -i 's/^2$/two/; s/^50$/fifty/' list.txt");
    window.press("ctrl+shift+e");
    window.wait_for_text(PANEL, "+ fifty");

    window.press("n n s");
    window.wait_for_text(PANEL, "Hunk 2 at line 47, staged");
    window.press("shift+c");
    window.enter("Spell out fifty");
    window.wait_for_notice("Committed");
    window.wait_for_text(PANEL, "Hunk 2 at line 47, committed");
    let made = home.sh(&home.task_path("fix"), "git show --format=%s | grep -e ^S -e '^+[a-z]'");
    assert_eq!(made, "Spell out fifty\n+fifty");
}

#[test]
fn the_panel_follows_the_files_and_works_by_keys_alone() {
    let (work, desktop) = (Work::new("SHOP"), Desktop::start());
    work.home.ok(&["layout", "open", "review:fix"]);
    let window = desktop.open(&work.home);
    window.wait_for_text(PANEL, "No changes yet");
    work.sh(r"sed -i 's/^2$/two/' list.txt; printf '\0' > m.png; seq 5000 > n.txt
              printf 'a\xe2\x80\xa9\xd7\xa9\x1b[2J\tb\n' > $'o\xff.rs'");
    window.wait_for_text(PANEL, "- 2\n+ two");
    let shown = window.wait_for_text(PANEL, "o\u{fffd}.rs, added").text;
    assert!(
        shown.contains("Binary file, 1 byte") && shown.contains("5000 lines changed"),
        "{shown}"
    );

    // The cursor stays with whichever file was shown first.
    window.press("Home j j j j ctrl+c");
    wait_for_selection(&desktop, "clipboard", "two");
    window.press("c");
    window.enter("Why a word?");
    window.wait_for_text(PANEL, "+ two\nComment on line 2: Why a word?");
    work.sh("sed -i '1i zero' list.txt");
    window.wait_for_text(PANEL, "+ two\nComment on line 3: Why a word?");
    let agent = env!("CARGO_BIN_EXE_scripted-chat-agent");
    work.home.ok(&["agent", "start", "--task", "fix", "--chat", "--command", agent]);
    confirm(&window, "shift+a", "Send");
    window.wait_for_text(PANEL, "Comment on line 3, sent");
    window.pick("side by side", "Review: Show side by side or unified");
    window.wait_for_text(PANEL, "- 2 | + two");

    confirm(&window, "x", "Discard");
    window.wait_for_notice("Discarded list.txt");
    assert_eq!(work.sh("git status --porcelain list.txt"), "");
    window.wait_for("the change to go", |node| {
        node.name == PANEL && node.text.contains("Binary file") && !node.text.contains("+ two")
    });
    window.press("z");
    window.wait_for_text(PANEL, "- 2 | + two");

    window.press("Home v");
    window.wait_for_text(PANEL, "unstaged, viewed, folded");
    work.home.crash_runtime();
    work.sh("echo 61 >> list.txt");
    window.wait_for_text(PANEL, "+ 61");
    // The panel may be back before the link is, and a commit needs the link.
    window.wait_for("the link", |node| node.name == "Connected");

    work.hook("pre-commit", "rm \"$0\"; echo not yet; exit 1");
    window.press("shift+c");
    window.enter("Everything");
    window.wait_for_notice("The pre-commit hook failed with status 1: not yet");
    window.press("Return");
    window.wait_for_notice(": Everything");
    window.press("a");
    window.wait_for_text(PANEL, "Comment on line 3");
}

#[test]
fn a_pull_request_is_opened_and_its_checks_are_shown() {
    let (work, forge, desktop) = (Work::new(CLONES), Forge::start(), Desktop::start());
    work.sh("echo 61 >> list.txt; git commit -qam More; cd ~/shop; touch new; git add .; git commit -qm New");
    work.home.ok(&["layout", "open", "review:fix"]);
    let window = desktop.open_with(&work.home, desktop.command(&work.home).envs(forge.variables()));
    window.wait_for("Update", |node| node.name == "Update, 1 behind");
    window.wait_for("the focus", |node| node.role == "frame" && node.is_focused);
    confirm(&window, "shift+u", "Update");
    window.wait_for_notice("Merged 1 commit from main");
    window.wait_for("the merge", |node| node.name == "Push 3 commits");
    forge.adopt(&work);
    confirm(&window, "shift+r", "pull request");
    window.wait_for_notice("Pull request #7 open, review required, build passed, lint failed");
    assert_eq!(forge.created()[0]["title"], "fix");
}
