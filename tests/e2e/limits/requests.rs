//! What is too large for one call, of the kinds that the command line never sends.

use lumbridge_api::v1::{self, file_state::State};
use lumbridge_client::{Connection, Start};

use super::{Capped, figure, limit};
use crate::support::block_on;

/// Makes the call, whose refusal must have these words and a next step.
macro_rules! refused {
    ($home:expr, $service:ident.$method:ident, $request:expr, $words:expr) => {{
        let (call, words) = (async |api: Connection, it| api.$service().$method(it).await, $words);
        let refusal = block_on($home.client().call($request, call)).map(drop).unwrap_err();
        let said = format!("{} {}", refusal.message, refusal.hint.expect("a next step"));
        assert!(said.contains(&words[..]), "no {words:?} in {said:.600}");
    }};
}

#[test]
fn a_session_refuses_too_much_input_history_and_arguments() {
    let home = Capped::new();
    home.script("deaf", "stty raw -echo; echo ready; exec sleep 600");
    home.wait_for_text("deaf", "ready");
    let (session, request_id) = (|| "deaf".to_owned(), lumbridge_client::request_id);

    let most = limit("crates/api/src/lib.rs", "MAX_INPUT_BYTES");
    let part = Some(v1::input_part::Part::Raw(vec![b'x'; most + 1].into()));
    let parts = vec![v1::InputPart { part }];
    let request = v1::SendRequest { request_id: request_id(), session: session(), parts };
    refused!(home, sessions.send, request, format!("at most {most}"));

    let most = limit("crates/api/src/lib.rs", "MAX_ROWS_PER_READ") as u32;
    let request = v1::ReadRowsRequest { session: session(), first_row: 0, count: most + 1 };
    refused!(home, sessions.read_rows, request, format!("at most {most}"));

    let request = v1::CreateSessionRequest {
        request_id: request_id(),
        command: vec!["true".into(), "x".repeat(3 << 20)],
        cwd: home.user.display().to_string(),
        ..Default::default()
    };
    refused!(home, sessions.create, request, "too long");
    assert_eq!(home.rows(&["ls"]).len(), 1);

    let most = limit("crates/keeper/src/input.rs", "TERMINAL_INPUT_BYTES");
    let said = home.piped(&["send", "deaf"], vec![b'x'; 2 * most]).refused();
    assert!(said.contains("is not reading its input (after "), "{said}");
}

#[test]
fn a_prompt_refuses_a_large_file_and_a_long_draft() {
    let home = Capped::new();
    home.start_chat("chat", &[]);
    let conversation = || "chat".to_owned();

    let most = limit("crates/conversation/src/content.rs", "MAX_ATTACHMENT_BYTES");
    home.write("shop/large", vec![b'x'; most + 1]);
    home.refuses(&["prompt", "send", "chat", "See", "--file", "large"], "limit of 10 MiB");
    let (name, data) = ("larger".into(), vec![0; 2 * most].into());
    let request = v1::UploadAttachmentRequest { conversation: conversation(), name, data };
    refused!(home, prompts.upload, request, "the request is over 20 MiB");
    assert!(home.rows(&["prompt", "ls", "chat"]).is_empty());

    let draft = Some(v1::PromptContent { text: "x".repeat((1 << 20) + 1), ..Default::default() });
    let request = v1::SaveDraftRequest { conversation: conversation(), draft };
    refused!(home, prompts.save_draft, request, "1 MiB");
}

#[test]
fn a_long_path_a_large_document_and_a_long_answer_are_refused() {
    let home = Capped::new();
    let most = limit("daemon/src/files/mod.rs", "MAX_PATH_BYTES");
    let request = v1::WatchFileRequest { path: "/".repeat(most + 1) };
    refused!(home, files.watch, request, format!("{most} bytes"));

    let most = limit("daemon/src/files/watch.rs", "MAX_FILE_BYTES");
    let path = home.write("large.md", "x".repeat(most + 1)).display().to_string();
    let shown = block_on(async {
        let api = home.client().connection(Start::Never).await.unwrap();
        let states = api.files().watch(v1::WatchFileRequest { path }).await;
        states.unwrap().into_inner().message().await.unwrap().unwrap().state
    });
    let Some(State::Unreadable(why)) = shown else { panic!("it was shown") };
    let words = figure("daemon/src/files/watch.rs", "MAX_FILE_BYTES");
    assert!(why.message.contains(&words) && !why.hint.is_empty(), "{why:?}");

    home.ok(&["host", "add", "box", "--via", "false", "--no-connect"]);
    let most = limit("crates/remote/src/question.rs", "MAX_ANSWER_BYTES");
    let (host, text) = ("box".into(), "x".repeat(most + 1));
    let request = v1::AnswerHostRequest { host, text, ..Default::default() };
    refused!(home, hosts.answer, request, format!("{most} bytes"));
}
