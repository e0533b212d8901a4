//! Plans as people type them, and as they get them wrong.

use lumbridge_core::Problem;

use super::Given;
use crate::{Conditions, plan};

/// Each job on a line, or the error.
fn read(file: &str, text: &str) -> String {
    let given = Given::default();
    let existing = |name: &str| match name {
        "old" => Ok("old".to_owned()),
        _ => Err(Problem::not_found(format!("no job is called \"{name}\""))),
    };
    let jobs = match plan::read(file, text.as_bytes(), || given.new_id(), existing) {
        Ok(plan) => plan.jobs,
        Err(problem) => return problem.message,
    };
    let title = |id: &String| {
        jobs.iter().find(|it| it.1.id == *id).map_or(id.clone(), |it| it.1.title.clone())
    };
    let line = |(_, job): &(usize, crate::NewJob)| {
        let after: Vec<_> = job.after.iter().map(title).collect();
        format!("{} {after:?} {:?} {}{:?}\n", job.title, job.prompt, job.agent, job.gates)
    };
    jobs.iter().map(line).collect()
}

const EXPECTED: &str = r#"Schema [] "Add a table.\n\n  Keep it small." []
Read, then write (API) ["Schema", "old"] "" codex["reviewer"]
Docs ["Read, then write (API)"] "" []
"#;

#[test]
fn every_way_of_writing_a_plan_gives_the_same_jobs() {
    let clean = "- [ ] Schema (id: db)\n  Add a table.\n\n    Keep it small.\n\
                 - [ ] Read, then write (API) (after: db, old; agent: codex; gate: reviewer)\n\
                 - [ ] Docs (after: Read, then write (API))\n";
    let typed = "\u{feff}# The plan\r\n\r\nSome prose, [a link](x) and a list:\r\n- no box\r\n- [1] a note\r\n\r\n\
                 * [X] Kick-off\r\n1) [] Schema  \r\n\tAdd a table.\r\n\r\n\t  Keep it small.\r\n\r\n## Later\r\n\
                 ```\r\n- [ ] An example\r\n```\r\n<!--\r\n- [ ] Dropped\r\n-->\r\n\
                 •\u{a0}[ ]\u{a0}Read, then write (API) (Agent: codex)\r\n  - After: #1, kick-off, old\r\n  gates: reviewer\r\n\
                 Then:\r\n    -[ ] Docs\r\n      depends on: **read, then  write (api)**";
    let toml = "title = 'The plan'\n[[job]]\nid = 1\ntitle = 'Schema'\nprompt = '''\nAdd a table.\n\n  Keep it small.\n'''\n\
                [[job]]\ntitle = 'Read, then write (API)'\nafter = [1, 'old']\nagent = 'codex'\ngates = ['reviewer']\n\
                [[job]]\ntitle = 'Docs'\nafter = 'Read, then write (API)'\n";
    let saved_on_windows = format!("\u{feff}{}", toml.replace('\n', "\r\n"));
    for (file, text) in
        [("p.md", clean), ("p.txt", typed), ("p.toml", toml), ("-", &saved_on_windows)]
    {
        assert_eq!(read(file, text), EXPECTED, "{file}");
    }
}

#[test]
fn an_item_follows_those_inside_it() {
    let read = read("p.md", "- [ ] Whole\n  - [ ] Part\n  - [x] Old part\n  Join them.\n");
    assert_eq!(read, "Whole [\"Part\"] \"Join them.\" []\nPart [] \"\" []\n");
}

#[test]
fn a_malformed_plan_names_its_line() {
    for (file, text, expected) in [
        ("p.md", "- [ ] A\n- [ ]\n", "line 2: a job's title must be"),
        ("p.md", "- [ ] A\n- [?] B\n", "line 2: [?] is neither"),
        ("p.md", "- [ ] A\n\n- [ B\n", "line 3: this box has only one"),
        ("p.md", "- [ ] A (after: B\n", "line 1: a job's fields must"),
        ("p.md", "- [ ] A\n  after: Z\n", "line 2: no job is called \"Z\""),
        (
            "p.md",
            "- [ ] A\n- [ ] A\n- [ ] B (after: A)\n",
            "line 3: \"A\" names the jobs on lines 1, 2",
        ),
        ("p.md", "- [ ] A (id: a)\n- [ ] B (id: a)\n", "line 2: the id \"a\" is used on line 1"),
        ("p.md", "- [ ] A\n```\n- [ ] B\n", "line 2: this is never closed"),
        ("p.md", "- [ ] A\n\0", "line 2: this is not UTF-8"),
        (
            "p.md",
            "- [ ] S (after: A)\n- [ ] A (after: B)\n- [ ] B (after: A)\n",
            "line 2: that would make a cycle: \"A\" after \"B\" after \"A\"",
        ),
        ("p.md", "# Nothing\n", "p.md has no jobs"),
        ("p.toml", "[[job]]\ntitle = 'A'\naftr = 'B'\n", "line 3: unknown field `aftr`"),
        (
            "p.toml",
            "[[job]]\ntitle = 'A'\n\n[[job]]\nprompt = 'B'\n",
            "line 4: missing field `title`",
        ),
        ("p.toml", "[[job]]\ntitle = 'A\n", "line 2: "),
        ("p.toml", "[[job]]\ntitle = 'A'\nafter = true\n", "line 3: expected a name"),
    ] {
        let said = read(file, text);
        assert!(said.contains(expected), "{text:?}: {said}");
    }
}

#[test]
fn what_every_job_gets_a_copy_of_is_small() {
    let many = format!("gates = [{}]", "'g',".repeat(33));
    for shared in [many, format!("gate = '{:1025}g'", 'g'), format!("agent = '{:1025}'", 'a')] {
        let said = read("p.toml", &format!("\n{shared}\n[[job]]\ntitle = 'A'\n"));
        assert!(said.contains("line 2: every job can be given 32 names"), "{said}");
    }
    let small = "agent = 'a'\ngate = 'g'\n[[job]]\ntitle = 'A'\ngates = ['h']\n";
    assert_eq!(read("p.toml", small), "A [] \"\" a[\"g\", \"h\"]\n");
}

#[test]
fn controls_reach_neither_a_message_nor_a_prompt() {
    assert!(read("p.md", "- [\x07] A\n").ends_with("[] is neither an empty box nor a ticked one"));
    assert_eq!(read("p.md", "- [ ] A\n  Go. \x07\n"), "A [] \"Go.\" []\n");
}
