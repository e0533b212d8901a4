//! One more of a thing than there is room for. The room is filled through the API, which is quick.

use futures_util::{StreamExt, stream};
use lumbridge_api::v1;

use super::{Capped, limit};
use crate::support::block_on;

/// Makes `$count` calls, a few at a time. `$request` sees `$name`, which differs in each.
macro_rules! fill {
    ($home:expr, $count:expr, $service:ident.$method:ident, |$name:ident| $request:expr) => {{
        let client = $home.client();
        block_on(stream::iter(0..$count).for_each_concurrent(4, async |at: usize| {
            let $name = format!("n{at}");
            let mut request = $request;
            request.request_id = lumbridge_client::request_id();
            let call =
                async |api: lumbridge_client::Connection, it| api.$service().$method(it).await;
            client.call(request, call).await.unwrap();
        }));
    }};
}

#[test]
fn a_host_has_room_for_so_many_tokens_profiles_hosts_and_panels() {
    let home = Capped::new();
    fill!(home, limit("daemon/src/access/service.rs", "MAX_TOKENS"), tokens.create, |name| {
        let capability = v1::Capability::Observe.into();
        v1::CreateTokenRequest { name, capability, ..Default::default() }
    });
    home.refuses(&["token", "new", "more", "--capability", "observe"], "already 256 tokens");
    home.ok(&["token", "rm", "n0"]);
    home.ok(&["token", "new", "more", "--capability", "observe"]);

    fill!(home, limit("daemon/src/profiles/service.rs", "MAX_PROFILES"), profiles.set, |name| {
        v1::SetProfileRequest { name, harness: "chat".into(), ..Default::default() }
    });
    home.refuses(&["profile", "add", "more", "--harness", "chat"], "already 64 profiles");

    let open = |count: usize| {
        let open = |at| format!(r#"{{"command": "open", "panel": "/{at}.md"}}"#);
        let plan = format!("[{}]", (0..count).map(open).collect::<Vec<_>>().join(","));
        home.piped(&["layout", "apply"], plan.into()).refused()
    };
    assert!(open(limit("crates/layout/src/reduce.rs", "MAX_PANELS") + 1).contains("256 panels"));
    assert!(
        open(limit("daemon/src/layout/state.rs", "MAX_COMMANDS") + 1).contains("1000 commands")
    );

    fill!(home, limit("daemon/src/hosts/verbs.rs", "MAX_HOSTS"), hosts.add, |name| {
        let way = Some(v1::host_route::Way::Via(format!("false {name}")));
        let route = Some(v1::HostRoute { way, ..Default::default() });
        v1::AddHostRequest { name, route, stay_idle: true, ..Default::default() }
    });
    home.refuses(&["host", "add", "more", "--via", "false", "--no-connect"], "already 256 hosts");
}

#[test]
fn a_project_has_room_for_so_many_prompts_messages_notes_and_gates() {
    let home = Capped::new();
    home.new_task(&["fix"]);
    home.start_member("helper", &["--task", "fix"]);
    let project = || "shop".to_owned();

    fill!(home, limit("daemon/src/teams/messages.rs", "MAX_UNREAD"), teams.send_message, |text| {
        v1::SendMessageRequest { project: project(), to: "fix".into(), text, ..Default::default() }
    });
    home.refuses(&["message", "send", "fix", "More"], "100 unread messages");
    let read = home.tool_json("helper", "read_messages");
    let most = limit("daemon/src/teams/messages.rs", "READ_MESSAGES");
    assert_eq!(read["messages"].as_array().map(Vec::len), Some(most), "{read}");

    fill!(home, limit("daemon/src/teams/notes.rs", "MAX_NOTES"), teams.add_note, |text| {
        v1::AddNoteRequest { project: project(), text, ..Default::default() }
    });
    home.refuses(&["note", "add", "More"], "200 notes");

    fill!(home, limit("daemon/src/gates/definitions.rs", "MAX_OWN_GATES"), gates.define, |name| {
        let command = "true".into();
        v1::DefineGateRequest { project: project(), name, command, ..Default::default() }
    });
    home.refuses(&["gate", "add", "more", "true"], "at most 32 gates");

    home.ok(&["kill", "helper"]);
    home.wait_for_state("helper", "ended");
    fill!(home, limit("crates/conversation/src/prompts.rs", "MAX_QUEUED"), prompts.send, |text| {
        let content = Some(v1::PromptContent { text, ..Default::default() });
        v1::SendPromptRequest { conversation: "helper".into(), content, ..Default::default() }
    });
    home.refuses(&["prompt", "send", "helper", "More"], "already has 100 prompts");
}

#[test]
fn a_holder_has_room_for_so_many_secrets() {
    let (home, most) = (Capped::new(), limit("daemon/src/secrets/grant.rs", "MAX_GRANTS"));
    home.set_secret("more", "a value");
    fill!(home, most, secrets.set, |name| {
        let value = Some(v1::SecretValue { text: format!("the value of {name}").into() });
        v1::SetSecretRequest { name, value, ..Default::default() }
    });
    fill!(home, most, secrets.grant, |name| {
        v1::GrantSecretRequest { name, profile: "chat".into(), ..Default::default() }
    });
    home.refuses(&["secret", "grant", "more", "--profile", "chat"], "at most 50 secrets");
}

#[test]
fn there_is_room_for_so_many_forwards() {
    let (home, executor) = (Capped::new(), tokio::runtime::Runtime::new().unwrap());
    let _entered = executor.enter();
    super::far::add_host(&home, axum::Router::new());
    home.ok(&["host", "connect", "box"]);
    // These are taken, so each forward listens on a free port that the system picks.
    let most = limit("daemon/src/forwards/mod.rs", "MAX_FORWARDS");
    let taken: Vec<_> =
        (0..=most).map(|_| std::net::TcpListener::bind("127.0.0.1:0").unwrap()).collect();
    let port = |at: usize| taken[at].local_addr().unwrap().port();
    fill!(home, most, forwards.start, |name| {
        let port = port(name[1..].parse().unwrap()).into();
        v1::StartForwardRequest { on_host: "box".into(), port, ..Default::default() }
    });
    let more = ["forward", "start", "--host", "box", "--port", &port(most).to_string()];
    home.refuses(&more, &format!("{most} ports"));
    assert_eq!(home.rows(&["forward", "ls"]).len(), most);
}
