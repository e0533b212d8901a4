//! What is cut short, and not refused.

use futures_util::StreamExt;
use lumbridge_api::v1;
use lumbridge_client::Connection;
use lumbridge_core::{SessionId, environment};
use serde_json::{Value, json};

use super::{Capped, limit};
use crate::support::{block_on, finish};

#[test]
fn titles_repeats_matches_and_errors_are_cut() {
    let home = Capped::new();
    let title = limit("crates/terminal/src/emulator/commands.rs", "MAX_TITLE_CHARS");
    let repeats = limit("crates/terminal/src/emulator/commands.rs", "MAX_REPEAT");
    let shown = limit("crates/journal/src/pattern.rs", "MAX_REPORTED_BYTES");
    let (long, line) = ("t".repeat(title + 1), "y".repeat(shown));
    let output = format!("\x1b]2;{long}\x07%\x1b[{}b\n{line}needle{line}\nready\n", repeats + 1);
    home.write("output", output);
    home.script("loud", "cat output; exec cat");
    home.wait_for_text("loud", "ready");
    assert_eq!(home.ok(&["history", "loud"]).matches('%').count(), 1 + repeats);
    assert_eq!(home.ok(&["search", "needle"]).matches("yy").count(), (shown - "needle".len()) / 2);
    home.enter("loud", "\x04");
    home.wait_for_exit("loud");
    assert_eq!(home.session("loud")["title"], long[..title]);

    let most = limit("crates/api/src/status.rs", "MAX_MESSAGE_CHARS");
    let request = v1::WatchFileRequest { path: "x".repeat(most) };
    let watch = async |api: Connection, it| api.files().watch(it).await;
    assert_eq!(block_on(home.client().call(request, watch)).unwrap_err().message.len(), most);
}

#[test]
fn lists_of_folders_files_and_hosts_are_cut() {
    let home = Capped::new();
    let folders = limit("daemon/src/files/folders.rs", "MAX_FOLDERS");
    let files = limit("daemon/src/files/search.rs", "MAX_PATHS");
    let fill = format!("seq -f d%g 0 {folders} | xargs mkdir; seq 0 {files} | xargs touch");
    home.sh(&home.user, &format!("mkdir many; cd many; {fill}"));
    let hosts = limit("crates/remote/src/ssh_config.rs", "MAX_ALIASES");
    home.write(".ssh/config", (0..=hosts).map(|at| format!("Host h{at}\n")).collect::<String>());

    let (client, folder) = (home.client(), home.user.join("many").display().to_string());
    block_on(async {
        let request = v1::ListFoldersRequest { folder: folder.clone(), ..Default::default() };
        let list = async |api: Connection, it| api.files().list_folders(it).await;
        let listed = client.call(request, list).await.unwrap();
        assert_eq!((listed.folders.len(), listed.truncated), (folders, true));

        let request = v1::FindFilesRequest { folder, limit: u32::MAX, ..Default::default() };
        let find = async |api: Connection, it| api.files().find(it).await;
        let found = client.call(request, find).await.unwrap();
        assert_eq!((found.paths.len(), found.truncated), (files, true));

        let suggest = async |api: Connection, it| api.hosts().suggest(it).await;
        let suggested = client.call(v1::SuggestHostsRequest {}, suggest).await.unwrap();
        assert_eq!(suggested.suggestions.len(), hosts);
    });
}

#[test]
fn a_hook_cuts_its_report_and_drops_it_when_too_many_are_unread() {
    let home = Capped::new();
    let folder = home.client().home().hook_reports(&SessionId::stored("s"));
    std::fs::create_dir_all(&folder).unwrap();
    let report = |input: Value| {
        let input = std::fs::File::open(home.write("input", input.to_string())).unwrap();
        let mut hook = home.command(&["hook"]);
        finish(hook.env(environment::SESSION, "s").stdin(input).spawn().unwrap()).ok();
        folder.read_dir().unwrap().map(|it| it.unwrap().path()).collect::<Vec<_>>()
    };
    let text = limit("crates/cli/src/commands/hook.rs", "MAX_TEXT_BYTES");
    let all = limit("crates/cli/src/commands/hook.rs", "MAX_REPORT_BYTES");
    let items = limit("crates/cli/src/commands/hook.rs", "MAX_LIST_ITEMS");
    let texts = vec!["x".repeat(text + 1); all / text + 1];
    let files = report(json!({ "list": vec![0; items + 1], "texts": texts }));
    let left: Value = std::fs::read_to_string(&files[0]).unwrap().parse().unwrap();
    assert_eq!(left["list"].as_array().unwrap().len(), items);
    let length = |at: usize| left["texts"][at].as_str().unwrap().len();
    assert!(length(0) == text && length(all / text) < 1000);

    let unread = limit("crates/cli/src/commands/hook.rs", "MAX_UNREAD");
    home.sh(&folder, &format!("seq {} | xargs touch", unread - 2));
    assert_eq!([report(json!({})).len(), report(json!({})).len()], [unread; 2]);
}

#[test]
fn an_agents_plan_steps_and_tool_output_are_cut() {
    let home = Capped::new();
    home.start_chat("chat", &[]);
    let entries = limit("crates/conversation/src/evidence.rs", "MAX_LISTED");
    let steps = limit("crates/conversation/src/evidence.rs", "RECENT_STEPS");
    let output = limit("crates/conversation/src/transcript.rs", "TOOL_TEXT_BYTES");
    let script = format!(
        "plan 0 {}last\n{}run printf %0{}d 0\nsay done",
        "entry, ".repeat(entries),
        (0..steps).map(|at| format!("run echo {at}\n")).collect::<String>(),
        output + 7
    );
    home.play("chat", &script);
    assert!(home.ok(&["agent", "transcript", "chat"]).contains("[7 more bytes]"));
    let list = async |api: Connection, it| api.conversations().list(it).await;
    let listed = block_on(home.client().call(v1::ListConversationsRequest::default(), list));
    let agent = &listed.unwrap().conversations[0];
    assert_eq!((agent.plan.len(), agent.recent_steps.len()), (entries, steps));
}

#[test]
fn only_the_end_of_a_gates_output_is_kept() {
    let home = Capped::new();
    home.task_with("fix", "touch done");
    let kept = limit("daemon/src/checks/mod.rs", "OUTPUT_BYTES");
    let told = limit("daemon/src/gates/record.rs", "MAX_FEEDBACK_BYTES");
    home.set_test_command(&format!("printf '%0{}d' 0; echo ending; false", 2 * kept));
    let verified: Value = home.ran(&["gate", "run", "fix", "--json"]).text().parse().unwrap();
    let feedback = verified["feedback"].as_str().unwrap();
    assert!(feedback.ends_with("ending") && (told..told + 400).contains(&feedback.len()));
    let log = home.ok(&["gate", "evidence", "fix", "tests/output.txt"]);
    assert!(log.contains("ending") && log.len() <= kept, "{} bytes", log.len());
}

#[test]
fn only_so_much_of_a_huge_folder_is_looked_at() {
    let home = Capped::new();
    let most = limit("daemon/src/files/folders.rs", "MAX_ENTRIES");
    let most = most.max(limit("daemon/src/files/search.rs", "MAX_ENTRIES"));
    home.sh(&home.user, &format!("mkdir many; cd many; seq 0 {most} | xargs touch"));
    let (client, folder) = (home.client(), home.user.join("many").display().to_string());
    block_on(async {
        let request = v1::ListFoldersRequest { folder: folder.clone(), ..Default::default() };
        let list = async |api: Connection, it| api.files().list_folders(it).await;
        assert!(client.call(request, list).await.unwrap().truncated);
        let request = v1::FindFilesRequest { folder, query: "?".into(), ..Default::default() };
        let find = async |api: Connection, it| api.files().find(it).await;
        assert!(client.call(request, find).await.unwrap().truncated);
    });
}

#[test]
fn only_so_much_of_an_ssh_configuration_or_a_passphrase_is_read() {
    let home = Capped::new();
    let suggested = |config: &str| {
        home.write(".ssh/config", config);
        let suggest = async |api: Connection, it| api.hosts().suggest(it).await;
        block_on(home.client().call(v1::SuggestHostsRequest {}, suggest)).unwrap().suggestions.len()
    };
    let includes = limit("crates/remote/src/ssh_config.rs", "MAX_INCLUDES");
    let files = limit("daemon/src/hosts/suggest.rs", "MAX_FILES_PER_PATTERN");
    let depth = limit("crates/remote/src/ssh_config.rs", "MAX_INCLUDE_DEPTH");
    for at in 0..=includes.max(files) {
        home.write(&format!(".ssh/flat{at}"), format!("Host h{at}\n"));
        home.write(&format!(".ssh/deep{at}"), format!("Include deep{}\nHost h{at}\n", at + 1));
    }
    let each: String = (0..=includes).map(|at| format!("Include flat{at}\n")).collect();
    assert_eq!([&each, "Include flat*", "Include deep0"].map(suggested), [includes, files, depth]);
    let comment = "#".repeat(limit("daemon/src/hosts/suggest.rs", "MAX_FILE_BYTES"));
    assert_eq!(suggested(&format!("Host early\n{comment}\nHost late\n")), 1);

    let read = "x".repeat(limit("crates/secrets/src/file.rs", "MAX_PASSPHRASE_BYTES"));
    for name in ["one", "other"] {
        home.write("passphrase", format!("{read}{name}"));
        home.set_secret(name, "a long value");
    }
    assert_eq!(home.rows(&["secret", "ls"]).len(), 2);
}

#[test]
fn a_tasks_lines_conflicts_and_diff_are_cut() {
    let home = Capped::new();
    let named = limit("daemon/src/conflicts/mod.rs", "LISTED_FILES");
    let fill = |text: &str| format!("for name in $(seq 0 {named}); do echo {text} > $name; done");
    let task = home.task_with("one", &fill("one"));
    let bytes = limit("daemon/src/landings/patch.rs", "MAX_BYTES");
    let other = home.task_with("other", &format!("{}; printf %0{bytes}d 0 > long", fill("other")));
    let conflict = block_on(async {
        let mut lists = std::pin::pin!(lumbridge_client::watch::tasks(home.client()));
        loop {
            let tasks = lists.next().await.unwrap().unwrap_or_default();
            let mut conflicts = tasks.into_iter().flat_map(|task| task.conflicts);
            if let Some(conflict) = conflicts.find(|it| it.file_count as usize > named) {
                return conflict;
            }
        }
    });
    assert_eq!(conflict.files.len(), named);

    let to = home.sh(&other, "git rev-parse HEAD");
    let request = v1::ReadPatchRequest { project: "shop".into(), from: "main".into(), to };
    let read = async |api: Connection, it| api.landings().read_patch(it).await;
    let patch = block_on(home.client().call(request, read)).unwrap();
    assert_eq!((patch.patch.len(), patch.truncated), (bytes, true));

    let added = || {
        let rows = home.rows(&["workspace", "ls", "--refresh"]);
        rows.iter().find(|it| it["path"] == task.to_str().unwrap()).unwrap()["changes"]["added"]
            .as_u64()
            .unwrap()
    };
    let (before, counted) =
        (added(), limit("crates/workspace/src/observe.rs", "COUNTED_FILE_BYTES"));
    home.sh(&task, &format!("echo a > short; yes | head -c {} > long", counted + 1));
    assert_eq!(added(), before + 1);
}

#[test]
fn an_agent_reads_only_so_much_of_its_messages_and_notes_at_once() {
    let home = Capped::new();
    home.new_task(&["fix"]);
    home.start_member("helper", &["--task", "fix"]);
    let messages = limit("daemon/src/teams/messages.rs", "READ_BYTES");
    let notes = limit("crates/cli/src/commands/mcp/team.rs", "LISTED_BYTES");
    for _ in 0..3 {
        home.in_shop(&["message", "send", "fix", &"x".repeat(messages / 2)]).ok();
        home.in_shop(&["note", "add", &"x".repeat(notes / 2)]).ok();
    }
    let count = |tool, key: &str| home.tool_json("helper", tool)[key].as_array().unwrap().len();
    assert_eq!([(); 2].map(|()| count("read_messages", "messages")), [2, 1]);
    assert_eq!(count("read_notes", "notes"), 2);
}
