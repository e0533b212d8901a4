//! Line comments, and their way to the agent.

use super::Work;

const CODE: &str = "printf 'fn login() {\\n    check(user, password);\\n    log(user);\\n    done();\\n}\\n' > auth.rs";

fn places(work: &Work) -> Vec<String> {
    let place = |one: &serde_json::Value| {
        format!("{} {}:{} {}", one["text"], one["path"], one["line"], one["place"]).replace('"', "")
    };
    work.json("comment ls fix").as_array().unwrap().iter().map(place).collect()
}

#[test]
fn comments_follow_their_lines_through_edits_renames_and_crashes() {
    let work = Work::new("SHOP");
    work.sh(&format!("{CODE}; sed -i /^7$/d list.txt"));
    work.ok("comment add fix auth.rs:2 Check");
    let log = work.ok("comment add fix auth.rs:3 Log");
    work.ok("comment add fix list.txt:7 Seven --old");
    assert!(work.refused("comment add fix auth.rs:6 Beyond").contains("has no line 6"));
    work.sh("sed -i '1i use crate::users;\\n' auth.rs; mv auth.rs login.rs; git mv list.txt numbers.txt");
    work.home.crash_runtime();
    assert_eq!(
        places(&work),
        ["Check login.rs:4 same", "Log login.rs:5 same", "Seven numbers.txt:7 same"]
    );
    work.sh("mv login.rs auth.rs; sed -i 's/password)/password)?/; /log(/d' auth.rs");
    assert_eq!(places(&work)[..2], ["Check auth.rs:4 edited", "Log auth.rs:5 gone"]);
    work.ok(&format!("comment edit fix {} Gone", log.trim()));
    assert_eq!(work.json("comment ls fix")[1]["quote"], "    log(user);");
    work.ok(&format!("comment rm fix {}", &log[..8]));
    assert_eq!(places(&work).len(), 2);
}

#[test]
fn comments_reach_the_agent_once_as_one_prompt_with_their_files_and_lines() {
    let work = Work::new("SHOP");
    work.sh(CODE);
    work.ok("comment add fix auth.rs:2 Hash");
    work.ok("comment add fix auth.rs:4 Why?");
    assert!(work.refused("comment send fix").contains("has no agent"));
    let (agent, log) =
        (env!("CARGO_BIN_EXE_scripted-chat-agent"), work.home.user.join("agent.log"));
    let start = ["agent", "start", "--task", "fix", "--chat", "--command", agent, "--", "--log"];
    work.home.ok(&[&start[..], &[log.to_str().unwrap()]].concat());
    work.sh("sed -i '1i // Logs in.' auth.rs");
    let attempt = work.ok("comment send fix --request-id once");
    assert_eq!(work.ok("comment send fix --request-id once"), attempt);
    assert_eq!(work.home.wait_for_outcome("fix", attempt.trim()), "completed");
    let received = std::fs::read_to_string(log).unwrap().replace("\\n", "\n");
    assert!(
        received
            .contains("auth.rs:3\n> check(user, password);\nHash\n\nauth.rs:5\n> done();\nWhy?"),
        "{received}"
    );
    assert!(work.refused("comment send fix").contains("no comments that have not been sent"));
    assert_eq!(work.home.json(&["prompt", "ls", "fix"]).as_array().unwrap().len(), 1);
}
