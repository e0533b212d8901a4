//! A host's ports, facts, folders and panels, from this machine, over a real sshd.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};

use serde_json::{Value, json};

use crate::support::{DEADLINE, Far, TestHome, assert_same_bytes, on_change};

/// A host called `box` with the project `shop` and the task `web`, and a machine that has added it.
pub fn near_and_far() -> (TestHome, Far) {
    let (near, far) = (TestHome::new(), Far::new());
    let there = &far.home;
    there.write(
        ".gitconfig",
        "[user]\nname = Test\nemail = test@example.org\n[init]\ndefaultBranch = main\n",
    );
    there.sh(
        &there.user,
        "git init -q shop; cd shop; echo '# Far shop' >README.md; git add .; git commit -qm Start",
    );
    there.new_task(&["web"]);
    far.add_to(&near, "box");
    near.until_workspace("web", |_| true);
    (near, far)
}

/// Sends back what it is sent, on each of so many connections.
fn echo_server(port: u16, connections: usize) -> (u16, std::thread::JoinHandle<()>) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).unwrap();
    let port = listener.local_addr().unwrap().port();
    let serve = move || {
        for stream in listener.incoming().take(connections) {
            let stream = stream.unwrap();
            std::thread::spawn(move || std::io::copy(&mut &stream, &mut &stream));
        }
        // Closing is not enough: a child that another test is starting has a copy.
        rustix::net::shutdown(&listener, rustix::net::Shutdown::Both).unwrap();
    };
    (port, std::thread::spawn(serve))
}

fn connect(forward: &Value) -> std::io::Result<TcpStream> {
    let port = forward["local_port"].as_u64().unwrap() as u16;
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    stream.set_read_timeout(Some(DEADLINE))?;
    Ok(stream)
}

#[track_caller]
fn assert_carries(forward: &Value, length: usize) {
    let mut random = fastrand::Rng::with_seed(6);
    let sent: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(length).collect();
    let (stream, mut received) = (connect(forward).unwrap(), Vec::new());
    std::thread::scope(|threads| {
        threads.spawn(|| {
            (&stream).write_all(&sent).unwrap();
            stream.shutdown(Shutdown::Write).unwrap();
        });
        (&stream).read_to_end(&mut received).unwrap();
    });
    assert_same_bytes(&received, &sent, "what came back");
}

/// The reset may come before connecting has returned.
#[track_caller]
fn assert_ends(stream: std::io::Result<TcpStream>) {
    let outcome = stream.and_then(|mut it| it.read(&mut [0])).map_err(|error| error.kind());
    assert!(matches!(outcome, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)), "{outcome:?}");
}

#[test]
fn a_forward_carries_every_byte_and_outlasts_the_link_and_the_runtime() {
    let (near, far) = near_and_far();
    far.home.ok(&["workspace", "activate", "web"]);
    let port = near.until_workspace("web", |web| web.port.is_some()).port.unwrap() as u16;
    // Both hosts are this machine, so the task's own number is taken here.
    let (_, server) = echo_server(port, 4);
    let forward = near.json(&["forward", "start", "web"]);
    assert_eq!((&forward["host"], &forward["port"]), (&json!("box"), &json!(port)));
    assert_ne!(forward["local_port"], forward["port"]);
    assert_eq!(near.json(&["forward", "start", "web"]), forward);
    let address =
        format!(" 0100007F:{:04X} 00000000:0000 0A ", forward["local_port"].as_u64().unwrap());
    assert!(
        std::fs::read_to_string("/proc/net/tcp").unwrap().contains(&address),
        "not on loopback"
    );
    assert_carries(&forward, 3_000_000);

    let mut open = connect(&forward).unwrap();
    open.write_all(b"x").unwrap();
    open.read_exact(&mut [0]).unwrap();
    far.down();
    assert_eq!(open.read(&mut [0]).unwrap_err().kind(), std::io::ErrorKind::ConnectionReset);
    near.wait_for_host("box", "recovering");
    assert_ends(connect(&forward));
    assert!(near.ok(&["forward", "ls"]).contains("last time"));
    far.up();
    near.ok(&["host", "connect", "box"]);
    assert_carries(&forward, 1000);

    near.crash_runtime();
    near.ok(&["host", "connect", "box"]);
    assert_eq!(near.rows(&["forward", "ls"]), std::slice::from_ref(&forward));
    assert_carries(&forward, 1000);
    server.join().unwrap();
    assert_ends(connect(&forward));
    assert!(near.ok(&["forward", "ls"]).contains("nothing answers"));

    near.ok(&["task", "rm", "web"]);
    near.until_registry(|all| all.iter().all(|one| one.name != "web").then_some(()));
    near.ok(&["task", "ls"]);
    assert_eq!(near.json(&["forward", "ls"]), json!([]));
}

#[test]
fn a_taken_port_is_refused_or_reported_and_a_stopped_one_is_free() {
    let (near, _far) = near_and_far();
    let (port, server) = echo_server(0, 1);
    let port = port.to_string();
    let start = ["forward", "start", "--host", "box", "--port", &port];
    assert!(near.refused(&[&start[..], &["--local-port", &port]].concat()).contains("is in use"));
    assert!(near.refused(&["forward", "start", "nothing"]).contains("no task is called"));
    assert!(near.refused(&["forward", "start", "--port", "80"]).contains("needs a task"));
    assert!(near.refused(&["forward", "stop", "web"]).contains("no forward is called"));
    assert_eq!(near.ran(&["forward", "start", "web", "--port", "0"]).status, 2);
    assert_eq!(near.json(&["forward", "ls"]), json!([]));

    let first = near.json(&start);
    near.ok(&["runtime", "stop"]);
    let taken = first["local_port"].as_u64().unwrap() as u16;
    let _squatter = TcpListener::bind((Ipv4Addr::LOCALHOST, taken)).unwrap();
    assert_eq!(near.rows(&["forward", "ls"])[0]["listening"], false);
    assert!(near.ran(&["doctor"]).text().contains(&format!("port {taken}")));
    let moved = near.json(&start);
    assert_eq!((&moved["id"], &moved["listening"]), (&first["id"], &json!(true)));
    near.wait_for_host("box", "ready");
    assert_carries(&moved, 10);
    server.join().unwrap();

    let local = moved["local_port"].to_string();
    near.ok(&["forward", "stop", &local]);
    near.ok(&[&start[..], &["--local-port", &local]].concat());
    near.ok(&["host", "forget", "box"]);
    assert_eq!(near.json(&["forward", "ls"]), json!([]));
}

#[test]
fn a_hosts_folders_are_browsed_and_its_panels_stay_while_it_is_away() {
    let (near, far) = near_and_far();
    far.home.sh(&far.home.user, "mkdir .hidden Notes; touch file");
    let path = |name: &str| far.home.user.join(name).display().to_string();
    let listed = near.rows(&["project", "browse", "--host", "box"]);
    let row = |name, repository| json!({ "path": path(name), "repository": repository });
    assert!(
        listed.contains(&row("Notes", false)) && listed.contains(&row("shop", true)),
        "{listed:?}"
    );
    assert!(!listed.contains(&row(".hidden", false)) && !listed.contains(&row("file", false)));
    assert!(
        near.refused(&["project", "browse", "~/file", "--host", "box"]).contains("cannot read")
    );
    let shown = near.ok(&["host", "show", "box"]);
    assert!(
        ["Load", "GB free of", "Git", "Agents"].iter().all(|fact| shown.contains(fact)),
        "{shown}"
    );

    let session = near.ok(&["run", "--detach", "--host", "box", "--name", "there"]);
    near.ok(&["layout", "open", session.trim()]);
    far.home.start_chat("talk", &[]);
    on_change(&near.data, "the mirror's agent", || near.rows(&["agent", "ls"]).pop());
    near.ok(&["layout", "open", "talk"]);
    near.ok(&["layout", "open", "review:web"]);
    near.ok(&["layout", "open", &path("shop/README.md"), "--host", "box"]);
    let panels = || {
        let layout = near.json(&["layout"]);
        let panel = |column: &Value| {
            format!("{} {}", column["panels"][0]["kind"], column["panels"][0]["host"])
        };
        layout["columns"]
            .as_array()
            .unwrap()
            .iter()
            .map(panel)
            .collect::<Vec<_>>()
            .join(",")
            .replace('"', "")
    };
    far.down();
    near.ok(&["runtime", "restart"]);
    assert_eq!(panels(), "terminal box,chat box,review box,markdown box");
    near.ok(&["layout", "select", "there"]);
    near.ok(&["host", "forget", "box"]);
    assert_eq!(panels(), "");
}
