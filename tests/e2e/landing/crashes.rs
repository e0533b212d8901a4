//! `kill -9` at each stage of a landing.

use super::HELD;
use crate::support::{TestHome, finish};

/// Git calls it as a merge driver, a filter and a hook. The first time that it is called in each
/// place after `armed` appears, it kills the runtime that ran git.
const TRAP: &str = r#"#!/bin/sh
case $1:$PWD in filter:*/scratch/*) at=checkout;; filter:*) at=move;; *) at=$1;; esac
if [ -e "$HOME/armed" ] && [ -z "$GIT_OBJECT_DIRECTORY" ] && mkdir "$HOME/armed/$at" 2>/dev/null; then
    pid=$PPID
    until grep -q lumbridge-runti "/proc/$pid/comm"; do pid=$(cut -d' ' -f4 "/proc/$pid/stat"); done
    kill -9 "$pid"
fi
case $1 in filter) cat;; merge) git merge-file "$2" "$3" "$4";; esac
"#;

#[test]
fn a_task_lands_once_whichever_stage_the_runtime_dies_in() {
    let home = TestHome::with_shop(
        r#"SHOP; git init -q --bare ../origin; git remote add origin ../origin
           echo 'list.txt merge=trap filter=trap' > .git/info/attributes"#,
    );
    let (shop, trap) = (home.shop(), home.write_program("trap", TRAP));
    home.task_with("one", "sed -i 1s/.*/one/ list.txt");
    let trap = trap.display();
    home.sh(
        &shop,
        &format!(
            "sed -i 60s/.*/sixty/ list.txt; git commit -qam Moved
             git config merge.trap.driver '{trap} merge %A %O %B'
             git config filter.trap.smudge '{trap} filter'
             printf '#!/bin/sh\\nexec {trap} push\\n' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push
             mkdir ~/armed"
        ),
    );
    home.set_test_command(&format!("echo run >> runs; {HELD}; cat runs"));
    let land = ["task", "land", "one", "--strategy", "squash", "--push"];
    let landing = home.command(&land).spawn().unwrap();

    // A new runtime takes up the tests that are running.
    let test = home.held_test(None);
    home.crash_runtime();
    assert_eq!(home.held_test(None).pid, test.pid);
    // After a reboot there are none to take up.
    home.reboot();
    let waiting = home.command(&["landing", "wait", "one"]).spawn().unwrap();
    drop(finish(landing));
    home.let_pass(&home.held_test(Some(&test)));
    assert!(finish(waiting).ok().contains("pushed to origin"));

    assert_eq!(home.sh(&home.user, "echo $(ls armed)"), "checkout merge move push");
    assert_eq!(home.main_line(), "Work on one,Moved,Start");
    assert_eq!(
        home.sh(&shop, "git reflog main | grep -c land:; git status -s; head -1 list.txt"),
        "1\none"
    );
    assert_eq!(home.sh(&shop, "git rev-parse main origin/main | uniq | wc -l").trim(), "1");
    assert!(home.landing("one")["output"].as_str().unwrap().ends_with("runs\nrun\n"));
    assert_eq!(home.rows(&["landing", "ls"]).len(), 1);
}
