//! One value that is too large, given to a command.

use lumbridge_api::v1;

use super::{Capped, figure, limit};
use crate::support::block_on;

/// A command whose `X` is text one byte past the constant, and the words of its refusal.
const TEXTS: &[(&str, &str, &str, &str)] = &[
    ("run --name X -- true", "crates/core/src/text.rs", "MAX_NAME_CHARS", "256 characters"),
    ("run --request-id X -- true", "crates/core/src/id.rs", "MAX_BYTES", "256 bytes"),
    ("task new X", "crates/core/src/text.rs", "MAX_NAME_CHARS", "256 characters"),
    ("search X", "crates/core/src/lib.rs", "MAX_PATTERN_BYTES", "8 KiB"),
    ("wait idle --text X", "crates/core/src/lib.rs", "MAX_PATTERN_BYTES", "8 KiB"),
    ("project set shop setup X", "crates/workspace/src/settings.rs", "MAX_VALUE_BYTES", "64 KiB"),
    (
        "project set shop preserve X",
        "crates/workspace/src/preserve.rs",
        "MAX_PATTERN_BYTES",
        "256 bytes",
    ),
    ("task commit fix -a -m X", "daemon/src/review/commit.rs", "MAX_MESSAGE_BYTES", "64 KiB"),
    ("task land fix -m X", "daemon/src/landings/requests.rs", "MAX_MESSAGE_BYTES", "64 KiB"),
    (
        "task comment add fix list.txt:61 X",
        "daemon/src/review/comments.rs",
        "MAX_TEXT_BYTES",
        "16 KiB",
    ),
    ("job add X", "crates/core/src/text.rs", "MAX_NAME_CHARS", "256 characters"),
    ("job add Other --prompt X", "crates/jobs/src/job.rs", "MAX_PROMPT_BYTES", "64 KiB"),
    ("job block Cart --reason X", "crates/jobs/src/job.rs", "MAX_NOTE_BYTES", "8 KiB"),
    ("gate add X true", "crates/gates/src/gate.rs", "MAX_NAME_BYTES", "up to 40"),
    ("gate add lint X", "crates/gates/src/gate.rs", "MAX_COMMAND_BYTES", "64 KiB"),
    ("note add X", "daemon/src/teams/mod.rs", "MAX_TEXT_BYTES", "16 KiB"),
    ("message send fix X", "daemon/src/teams/mod.rs", "MAX_TEXT_BYTES", "16 KiB"),
    (
        "host add X --via false --no-connect",
        "crates/remote/src/route.rs",
        "MAX_NAME_BYTES",
        "up to 64",
    ),
    (
        "host add box --via X --no-connect",
        "crates/remote/src/route.rs",
        "MAX_TEXT_BYTES",
        "4096 bytes",
    ),
    (
        "profile add work --harness chat --env A=X",
        "daemon/src/profiles/service.rs",
        "MAX_VALUE_BYTES",
        "4096 bytes",
    ),
    ("secret set X", "crates/secrets/src/names.rs", "MAX_BYTES", "1 to 128"),
    ("run --secret X=token -- true", "crates/secrets/src/names.rs", "MAX_BYTES", "128 bytes"),
    ("layout open /X.md", "daemon/src/layout/things.rs", "MAX_PATH_BYTES", "4096 bytes"),
];

/// A command, then an argument that is given once more than the constant allows, with `N` numbered.
const LISTS: &[(&str, &str, &str, &str, &str)] = &[
    ("run", "--env=VN=1", "daemon/src/sessions/launch.rs", "MAX_VARIABLES", "1000 variables"),
    (
        "project set shop preserve",
        "pN",
        "crates/workspace/src/preserve.rs",
        "MAX_PATTERNS",
        "256 patterns",
    ),
    ("project set shop packs", "pN", "crates/workspace/src/settings.rs", "MAX_PACKS", "32 packs"),
    (
        "prompt send fix Hello",
        "--file=list.txt",
        "crates/conversation/src/content.rs",
        "MAX_ATTACHMENTS",
        "16 files",
    ),
    (
        "host add box --ssh box --no-connect",
        "--ssh-arg=-v",
        "crates/remote/src/route.rs",
        "MAX_SSH_ARGS",
        "at most 64",
    ),
    (
        "profile add work --harness chat",
        "--env=VN=1",
        "daemon/src/profiles/service.rs",
        "MAX_VARIABLES",
        "32 variables",
    ),
];

/// A command whose `N` is one more than the constant.
const NUMBERS: &[(&str, &str, &str, &str)] = &[
    ("job run --lanes N", "crates/jobs/src/dispatch.rs", "MAX_LANES", "64 lanes"),
    (
        "gate add lint true --timeout N",
        "crates/gates/src/gate.rs",
        "MAX_TIMEOUT_SECONDS",
        "86400 seconds",
    ),
    ("usage --ledger N", "daemon/src/usage/service.rs", "MAX_OBSERVATIONS", "1 to 10000"),
];

/// Commands that read standard input, which here never ends.
const ENDLESS: &[(&str, &str, &str)] = &[
    ("prompt send fix", "crates/conversation/src/content.rs", "MAX_PROMPT_BYTES"),
    ("job import -", "crates/jobs/src/plan/mod.rs", "MAX_PLAN_BYTES"),
    ("layout apply", "crates/cli/src/commands/layout.rs", "MAX_PLAN_BYTES"),
    ("secret set token", "crates/secrets/src/secret.rs", "MAX_VALUE_BYTES"),
    ("task commit fix -a -m -", "daemon/src/review/commit.rs", "MAX_MESSAGE_BYTES"),
    ("task comment add fix list.txt:61 -", "daemon/src/review/comments.rs", "MAX_TEXT_BYTES"),
    ("note add", "daemon/src/teams/mod.rs", "MAX_TEXT_BYTES"),
];

#[test]
fn a_command_refuses_what_is_too_large_and_names_the_limit() {
    let home = Capped::new();
    let task = home.task_with("fix", "touch done");
    home.sh(&task, "echo 61 >> list.txt");
    home.start_member("helper", &["--task", "fix"]);
    home.script("idle", "cat");
    home.add_job("Cart", "", &[]);

    for (command, path, name, words) in TEXTS {
        let text = "x".repeat(limit(path, name) + 1);
        let arguments: Vec<String> = command.split(' ').map(|it| it.replace('X', &text)).collect();
        home.refuses(&arguments.iter().map(String::as_str).collect::<Vec<_>>(), words);
    }
    for (command, argument, path, name, words) in LISTS {
        let many: Vec<String> =
            (0..=limit(path, name)).map(|at| argument.replace('N', &at.to_string())).collect();
        let arguments = command.split(' ').chain(many.iter().map(String::as_str));
        home.refuses(&arguments.collect::<Vec<_>>(), words);
    }
    for (command, path, name, words) in NUMBERS {
        let command = command.replace('N', &(limit(path, name) + 1).to_string());
        home.refuses(&command.split(' ').collect::<Vec<_>>(), words);
    }
    // One character, however many marks it has.
    let marked = |bytes: usize| "a".to_owned() + &"\u{301}".repeat(bytes / 2);
    let name = marked(limit("crates/core/src/text.rs", "MAX_NAME_BYTES"));
    home.refuses(&["run", "--name", &name, "--", "true"], "a name must fit in 16 KiB");
    home.refuses(
        &["job", "add", &marked(limit("crates/jobs/src/job.rs", "MAX_TITLE_BYTES"))],
        "1 KiB",
    );
    for (command, words) in [
        ("run --size 1001x500 -- true", "1000 columns"),
        ("run --size 1000x501 -- true", "500 rows"),
        (r"search (\w{500}){500}", "over 10 MiB once compiled"),
    ] {
        home.refuses(&command.split(' ').collect::<Vec<_>>(), words);
    }
    let lumbridge = format!("{} '{}/lumbridge'", home.wrapper.join(" "), home.bin.display());
    for (command, path, name) in ENDLESS {
        let said = home.sh(&home.shop(), &format!("yes | {lumbridge} {command} 2>&1 || echo $?"));
        assert!(said.contains(&figure(path, name)) && said.ends_with("\n1"), "{command}: {said}");
    }
    let lengths = [&["ls"][..], &["job", "ls"], &["host", "ls"], &["secret", "ls"]];
    assert_eq!(lengths.map(|list| home.rows(list).len()), [2, 1, 0, 0]);

    // The costliest that are allowed.
    home.ran(&["search", &r"\w".repeat(4096)]).refused();
    home.ok(&["project", "set", "shop", "preserve", &("{a".repeat(85) + &"}".repeat(85))]);
}

#[test]
fn a_request_is_refused_by_its_size_and_by_what_it_would_decode_to() {
    let home = Capped::new();
    let bytes = limit("daemon/src/messages/mod.rs", "MAX_REQUEST_BYTES");
    let strings = limit("daemon/src/messages/mod.rs", "MAX_REQUEST_WEIGHT") / size_of::<String>();
    // With a host, each request is also read by the router.
    for has_host in [false, true] {
        if has_host {
            home.ok(&["host", "add", "box", "--via", "false", "--no-connect"]);
        }
        for (command, words) in [
            (vec!["x".repeat(bytes)], "the request is over 4 MiB"),
            (vec![String::new(); strings + 1], "the request would take over 32 MiB"),
        ] {
            let request = v1::CreateSessionRequest { command, ..Default::default() };
            let create =
                async |api: lumbridge_client::Connection, it| api.sessions().create(it).await;
            let refusal = block_on(home.client().call(request, create)).unwrap_err();
            assert!(refusal.message.contains(words) && refusal.hint.is_some(), "{refusal:?}");
        }
    }
}
