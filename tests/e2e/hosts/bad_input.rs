//! Each way in which a host cannot be used has its own error.

use std::os::unix::net::UnixListener;

use lumbridge_api::v1;
use rustix::net::{AddressFamily, SocketType};
use serde_json::json;
use tonic::service::Routes;
use tonic::{Request, Response, Status};

use super::{add_via, assert_fails, into};
use crate::support::{Far, TestHome};

#[test]
fn what_cannot_be_a_host_is_refused_and_leaves_nothing() {
    let near = TestHome::new();
    let cases: [(&[&str], &str); 8] = [
        (&["box", "--ssh", "-oProxyCommand=touch ran"], "starts with a dash"),
        (&["box", "--tailscale", "-x"], "starts with a dash"),
        (&["box", "--ssh", "a;b"], "not a host's address"),
        (&["box", "--ssh", ""], "one line"),
        (&["box", "--via", "'open"], "cannot read --via"),
        (&["box", "--via", " "], "empty"),
        (&["local", "--via", "false"], "this machine"),
        (&["a b", "--via", "false"], "cannot be a host's name"),
    ];
    for (arguments, words) in cases {
        let error = near.refused(&[&["host", "add"], arguments].concat());
        assert!(error.contains(words), "{error}");
    }
    for verb in ["connect", "disconnect", "install", "show", "forget"] {
        assert!(near.refused(&["host", verb, "nowhere"]).contains("no host is called \"nowhere\""));
    }
    assert_eq!(near.json(&["host", "ls"]), json!([]));

    let add = ["host", "add", "box", "--via", "false", "--no-connect", "--request-id", "once"];
    assert_eq!(near.ok(&add), near.ran_with(&[("OTHER", "shell")], &add).ok());
    assert!(near.refused(&add[..6]).contains("already called"));
}

#[test]
fn ssh_s_failures_are_told_apart_in_its_own_words() {
    let (far, near) = (Far::new(), TestHome::new());
    // No resolver is asked for a name with an empty label.
    near.ok(&["host", "add", "unknown", "--ssh", "no..such", "--ssh-arg", "-F/dev/null"]);
    assert_fails(&near, "unknown", ("recovering", "unknown_name"), "Could not resolve hostname");

    let closed = rustix::net::socket(AddressFamily::INET, SocketType::STREAM, None).unwrap();
    rustix::net::bind(&closed, &"127.0.0.1:0".parse::<std::net::SocketAddr>().unwrap()).unwrap();
    let address =
        std::net::SocketAddr::try_from(rustix::net::getsockname(&closed).unwrap()).unwrap();
    near.ok(&[
        "host",
        "add",
        "closed",
        "--ssh",
        &format!("ssh://{address}"),
        "--ssh-arg",
        "-F/dev/null",
    ]);
    assert_fails(&near, "closed", ("recovering", "refused"), "Connection refused");

    far.offer_to(&near, "option", &["--ssh-arg", "-oNoSuch=1"]);
    assert_fails(&near, "option", ("blocked", "transport"), "Bad configuration option");

    far.make_key("key", "");
    far.offer_to(&near, "box", &[]);
    assert_fails(&near, "box", ("blocked", "authentication"), "Permission denied (publickey)");
    assert!(near.ran(&["doctor"]).text().contains("Permission denied (publickey)"));
    std::fs::write(far.folder.join("authorized_keys"), far.read("key.pub")).unwrap();
    near.ok(&["host", "connect", "box"]);

    let known = far.read("known_hosts");
    far.make_key("host_key", "");
    far.cut();
    let said = near.wait_for_host("box", "blocked").error.unwrap().said;
    assert!(said.contains("REMOTE HOST IDENTIFICATION HAS CHANGED"), "{said}");
    assert_fails(&near, "box", ("blocked", "host_key"), "host key has changed");
    assert_eq!(far.read("known_hosts"), known);
}

#[test]
fn wrong_programs_and_garbage_are_named() {
    let (far, near) = (TestHome::new(), TestHome::new());
    let old = far.write_program(
        "old",
        "#!/bin/sh\necho \"error: unrecognized subcommand '$1'\" >&2; exit 2",
    );
    let chatty = far.write_program("chatty", "#!/bin/sh\nexec yes");
    let binaries = [
        ("/no/lumbridge", "not_installed", "/no/lumbridge is missing"),
        ("/bin/true", "wrong_binary", "not a working Lumbridge"),
        ("/dev/null", "wrong_binary", "Permission denied"),
        (chatty.to_str().unwrap(), "wrong_binary", "garbage"),
        (old.to_str().unwrap(), "version", "too old"),
    ];
    for (bin, cause, words) in binaries {
        add_via(&near, "box", &into(&far), &["--remote-bin", bin]);
        assert!(assert_fails(&near, "box", ("blocked", cause), words).contains("host install box"));
        near.ok(&["host", "forget", "box"]);
    }
    let links = [
        ("exec cat /dev/urandom", "garbage", "no start marker"),
        ("yes >&2", "garbage", "no start marker"),
        ("exec cat /dev/zero", "garbage", "no start marker"),
        ("echo LUMBRIDGE-LINK/1 ready; exec yes", "garbage", "after its start marker"),
        (
            "echo LUMBRIDGE-LINK/1 shell FreeBSD amd64; exec cat",
            "platform",
            "does not run on FreeBSD",
        ),
    ];
    for (script, cause, words) in links {
        add_via(&near, "box", script, &[]);
        assert_fails(&near, "box", ("blocked", cause), words);
        near.ok(&["host", "forget", "box"]);
    }
    near.ok(&["host", "add", "box", "--via", "no-such-program"]);
    assert_fails(&near, "box", ("blocked", "transport"), "cannot run no-such-program");

    far.configure("broken = [");
    add_via(&near, "broken", &into(&far), &["--no-connect"]);
    assert!(near.refused(&["host", "connect", "broken"]).contains("config.toml"));
}

/// A runtime of another release, which knows only how to say so.
struct OtherRelease(v1::HelloResponse);

#[tonic::async_trait]
impl v1::runtime_server::Runtime for OtherRelease {
    async fn hello(
        &self,
        _: Request<v1::HelloRequest>,
    ) -> Result<Response<v1::HelloResponse>, Status> {
        Ok(Response::new(self.0.clone()))
    }

    async fn diagnose(
        &self,
        _: Request<v1::DiagnoseRequest>,
    ) -> Result<Response<v1::DiagnoseResponse>, Status> {
        Err(Status::unimplemented(""))
    }

    async fn stop(
        &self,
        _: Request<v1::StopRequest>,
    ) -> Result<Response<v1::StopResponse>, Status> {
        Err(Status::unimplemented(""))
    }

    async fn get_autostart(
        &self,
        _: Request<v1::GetAutostartRequest>,
    ) -> Result<Response<v1::Autostart>, Status> {
        Err(Status::unimplemented(""))
    }

    async fn set_autostart(
        &self,
        _: Request<v1::SetAutostartRequest>,
    ) -> Result<Response<v1::Autostart>, Status> {
        Err(Status::unimplemented(""))
    }
}

/// Adds a host that says `hello` and serves `routes`, on the tokio runtime that has been entered.
pub fn add_scripted_host(near: &TestHome, name: &str, hello: v1::HelloResponse, routes: Routes) {
    let socket = near.user.join(name);
    let listener = UnixListener::bind(&socket).unwrap();
    listener.set_nonblocking(true).unwrap();
    let listener = tokio::net::UnixListener::from_std(listener).unwrap();
    let incoming = futures_util::stream::poll_fn(move |context| {
        listener.poll_accept(context).map(|accepted| Some(accepted.map(|(stream, _)| stream)))
    });
    let server = tonic::transport::Server::builder()
        .add_routes(routes)
        .add_service(tonic_health::server::health_reporter().1)
        .add_service(v1::runtime_server::RuntimeServer::new(OtherRelease(hello)));
    tokio::spawn(server.serve_with_incoming(incoming));
    let skip_script = "while read -r line && [ \"$line\" != '}' ]; do :; done";
    let script = format!(
        "{skip_script}; echo LUMBRIDGE-LINK/1 ready; exec socat - UNIX:{}",
        socket.display()
    );
    add_via(near, name, &script, &[]);
}

#[test]
fn releases_negotiate_and_an_incompatible_pair_says_which_to_upgrade() {
    let (near, executor) = (TestHome::new(), tokio::runtime::Runtime::new().unwrap());
    let _entered = executor.enter();
    let add = |name: &str, version: &str, oldest_api_version, api_version| {
        let hello = v1::HelloResponse {
            version: version.into(),
            api_version,
            oldest_api_version,
            host_id: name.into(),
            ..Default::default()
        };
        add_scripted_host(&near, name, hello, Routes::default());
    };
    let ours = lumbridge_api::API_VERSION;
    add("ancient", "0.0.1", 0, 0);
    assert_fails(
        &near,
        "ancient",
        ("blocked", "version"),
        "`lumbridge host install ancient` upgrades it",
    );
    add("future", "99.0.0", ours + 1, ours + 1);
    assert_fails(&near, "future", ("blocked", "version"), "upgrade Lumbridge on this machine");
    add("newer", "98.0.0", ours, ours + 1);
    assert_eq!(near.json(&["host", "connect", "newer"])["install_offered"], false);
    add("older", "0.0.9", ours, ours);
    assert_eq!(near.json(&["host", "connect", "older"])["install_offered"], true);
}
