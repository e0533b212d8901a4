//! The gRPC socket: who gets in, and what a third-party client finds there.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;

use futures_util::StreamExt;
use lumbridge_api::v1::{self, InputClaim};
use lumbridge_client::attachment::{Attachment, Link};
use lumbridge_client::{Client, Options, Start, watch};
use lumbridge_core::ProblemKind;
use lumbridge_home::Home;
use tonic::Code;
use tonic_reflection::pb::v1 as reflection;

use crate::support::{DEADLINE, TestHome, block_on, finish, skip_loudly};

#[test]
fn health_reflection_and_versions_are_served() {
    let home = TestHome::new();
    home.ok(&["runtime", "start"]);
    block_on(async {
        let api = home.client().connection(Start::Never).await.unwrap();
        let mut health = tonic_health::pb::health_client::HealthClient::new(api.transport());
        let check =
            tonic_health::pb::HealthCheckRequest { service: "lumbridge.v1.Sessions".into() };
        assert_eq!(health.check(check).await.unwrap().get_ref().status().as_str_name(), "SERVING");

        let message_request = Some(
            reflection::server_reflection_request::MessageRequest::ListServices(String::new()),
        );
        let requests = futures_util::stream::iter([reflection::ServerReflectionRequest {
            host: String::new(),
            message_request,
        }]);
        let mut client =
            reflection::server_reflection_client::ServerReflectionClient::new(api.transport());
        let listed = client
            .server_reflection_info(requests)
            .await
            .unwrap()
            .get_mut()
            .message()
            .await
            .unwrap();
        assert!(format!("{listed:?}").contains("lumbridge.v1.Sessions"));

        // With nothing of Lumbridge's but the generated types.
        let endpoint =
            tonic::transport::Endpoint::try_from(format!("unix://{}", api.hello().socket)).unwrap();
        let runtime = v1::runtime_client::RuntimeClient::new(endpoint.connect().await.unwrap());
        let bearer =
            format!("Bearer {}", std::fs::read_to_string(home.data.join("run/token")).unwrap());
        let hello = async |headers: &[(&'static str, &str)]| {
            let mut request = tonic::Request::new(v1::HelloRequest::default());
            for (name, value) in headers {
                request.metadata_mut().insert(*name, value.parse().unwrap());
            }
            runtime
                .clone()
                .hello(request)
                .await
                .map(|hello| hello.get_ref().api_version)
                .map_err(|status| status.code())
        };
        assert_eq!(hello(&[]).await, Err(Code::Unauthenticated));
        assert_eq!(hello(&[("authorization", &bearer)]).await, Ok(1));
        assert_eq!(hello(&[("authorization", &bearer), ("lumbridge-api", "99")]).await, Ok(1));
        assert_eq!(
            hello(&[("authorization", &bearer), ("lumbridge-api", "0")]).await,
            Err(Code::Unimplemented)
        );
        assert_eq!(
            hello(&[("authorization", &bearer), ("lumbridge-host", &api.hello().host_id)]).await,
            Ok(1)
        );
    });
}

#[test]
fn a_token_allows_only_its_capability_and_scope() {
    let home = TestHome::new();
    home.shell("mine");
    home.shell("theirs");
    let observer = home.ok(&["token", "new", "observer"]);
    let scoped =
        home.ok(&["token", "new", "scoped", "--capability", "execute", "--session", "mine"]);
    home.ok(&["runtime", "restart"]);
    let with = |token: &str, arguments: &[&str]| {
        home.ran_with(&[("LUMBRIDGE_TOKEN", token.trim())], arguments)
    };

    for wrong in ["wrong", ""] {
        assert!(with(wrong, &["run"]).refused().contains("token"));
    }
    assert!(with(&observer, &["ls"]).ok().contains("theirs"));
    for command in [
        &["send", "mine", "x"][..],
        &["rename", "mine", "x"],
        &["run"],
        &["runtime", "stop"],
        &["token", "ls"],
    ] {
        with(&observer, command).refused();
    }
    with(&scoped, &["send", "mine", "x"]).ok();
    assert!(!with(&scoped, &["ls"]).ok().contains("theirs"));
    assert!(!with(&scoped, &["search", "."]).ok().contains("theirs"));
    for command in [&["kill", "theirs"][..], &["run"], &["token", "new", "more"]] {
        with(&scoped, command).refused();
    }
    block_on(async {
        let options =
            Options { token: Some(observer.clone()), ..Options::new(Home::at(home.data.clone())) };
        let attachment =
            Attachment::open(Client::new(options), "mine".into(), InputClaim::Take, None);
        let link = attachment
            .views()
            .wait_for(|view| view.link != Link::Connecting)
            .await
            .unwrap()
            .link
            .clone();
        assert!(matches!(link, Link::Closed(problem) if problem.kind == ProblemKind::Denied));
    });

    let mut follower = home
        .command(&["output", "mine", "--follow"])
        .env("LUMBRIDGE_TOKEN", observer.trim())
        .spawn()
        .unwrap();
    follower.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    home.ok(&["token", "rm", "observer"]);
    assert!(finish(follower).stderr.contains("token"));
    assert_eq!(home.json(&["token", "ls"]).as_array().unwrap().len(), 1);
}

#[test]
fn another_user_is_kept_out() {
    let home = TestHome::new();
    home.shell("s");
    let mode = |name: &str| home.data.join(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        ["run", "sessions", "logs", "run/token", "state.db"].map(mode),
        [0o700, 0o700, 0o700, 0o600, 0o600]
    );
    if !rustix::process::geteuid().is_root() {
        return skip_loudly("the peer's uid", "only root can connect as another user");
    }
    let socket = home.data.join("run/runtime.sock");
    for path in socket.ancestors().take(4) {
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o777)).unwrap();
    }
    let stranger = std::thread::spawn(move || {
        // SAFETY: the raw call changes only this thread's uid, and the thread then ends.
        assert_eq!(unsafe { libc::syscall(libc::SYS_setresuid, -1, 65534, -1) }, 0);
        std::os::unix::net::UnixStream::connect(socket).unwrap()
    });
    let mut stream = stranger.join().unwrap();
    stream.set_read_timeout(Some(DEADLINE)).unwrap();
    assert_eq!(stream.read(&mut [0]).unwrap(), 0);
    assert!(home.ok(&["runtime", "logs"]).contains("refused a connection from uid 65534"));
}

#[test]
fn a_watch_follows_sessions_across_a_crash() {
    let home = TestHome::new();
    home.shell("first");
    block_on(async {
        let mut lists = std::pin::pin!(watch::sessions(home.client()));
        let mut until = async |wanted: &str| {
            let describe = |session: &v1::Session| {
                format!("{} {} {};", session.name, session.state_name(), session.title)
            };
            while !lists
                .next()
                .await
                .unwrap()
                .is_ok_and(|list| list.iter().map(describe).collect::<String>() == wanted)
            {
            }
        };
        until("first running ;").await;
        home.script("second", r"printf '\e]2;hello\a'; read");
        until("first running ;second running hello;").await;
        home.crash_runtime();
        home.enter("second", "");
        until("first running ;second exited hello;").await;
        home.ok(&["rm", "second"]);
        until("first running ;").await;
    });
}

#[test]
fn a_synchronized_update_that_never_ends_is_shown() {
    let home = TestHome::new();
    home.script("s", r"stty -echo; echo ready; read; printf '\e[?2026hnever finished'; read");
    home.wait_for_text("s", "ready");
    block_on(async {
        let attachment = Attachment::open(home.client(), "s".into(), InputClaim::Request, None);
        let mut views = attachment.views();
        views.wait_for(|view| view.holds_input).await.unwrap();
        attachment.send("\r").unwrap();
        views
            .wait_for(|view| view.screen.as_ref().unwrap().text().contains("never finished"))
            .await
            .unwrap();
    });
}
