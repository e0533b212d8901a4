//! A host that sends too much, or too fast. It is scripted, and listens in the test's own folder.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::routing::post;
use futures_util::{Stream, StreamExt, stream};
use lumbridge_api::{API_VERSION, v1};
use prost::Message;

use super::{Capped, figure, limit};
use crate::hosts::bad_input::add_scripted_host;
use crate::support::{DEADLINE, on_change};

fn framed(length: usize, message: &[u8]) -> Bytes {
    [&[0][..], &(length as u32).to_be_bytes(), message].concat().into()
}

/// A response that stays open after these frames.
fn response(
    frames: impl Stream<Item = Bytes> + Send + 'static,
) -> impl axum::response::IntoResponse {
    let frames = frames.chain(stream::pending()).map(Ok::<_, Infallible>);
    ([("content-type", "application/grpc")], Body::from_stream(frames))
}

pub fn add_host(home: &Capped, routes: axum::Router) {
    let hello = v1::HelloResponse {
        version: "1.0.0".into(),
        api_version: API_VERSION,
        oldest_api_version: API_VERSION,
        host_id: "box".into(),
        ..Default::default()
    };
    add_scripted_host(home, "box", hello, routes.into());
}

#[test]
fn a_message_that_is_too_large_or_too_heavy_is_refused_before_it_is_decoded() {
    let (home, executor) = (Capped::new(), tokio::runtime::Runtime::new().unwrap());
    let _entered = executor.enter();
    // Two bytes are one empty row of this field. These 8 MB would take over a gigabyte.
    let rows = |field: u8| {
        let frame = framed(8_000_000, &[field << 3 | 2, 0].repeat(4_000_000));
        post(move || std::future::ready(response(stream::iter([frame.clone()]))))
    };
    let most = limit("daemon/src/messages/mod.rs", "MAX_RESPONSE_BYTES");
    let huge = post(async move || response(stream::iter([framed(most + 1, b"")])));
    let routes = axum::Router::new()
        .route("/lumbridge.v1.Tasks/List", rows(1))
        .route("/lumbridge.v1.Tasks/Watch", rows(3))
        .route("/lumbridge.v1.Sessions/Search", huge);
    add_host(&home, routes);
    home.ok(&["host", "connect", "box"]);

    let weight = figure("daemon/src/messages/mod.rs", "MAX_RESPONSE_WEIGHT");
    home.refuses(&["task", "ls", "--deleted", "--host", "box"], &format!("take over {weight}"));
    home.refuses(&["search", "x", "--host", "box"], "is over 64 MiB");
    on_change(&home.data.join("logs"), "the mirror's warning", || {
        home.ok(&["runtime", "logs"]).contains("not mirrored: the host's answer").then_some(())
    });
    assert!(home.rows(&["task", "ls"]).is_empty() && home.host("box")["state"] == "ready");
}

#[test]
fn endless_changes_are_read_no_faster_than_the_limit() {
    let (home, executor) = (Capped::new(), tokio::runtime::Runtime::new().unwrap());
    let _entered = executor.enter();
    let rate = limit("daemon/src/mirror/pace.rs", "MAX_MESSAGES_A_SECOND");
    // So large that few wait in the link's window.
    let change = v1::TaskChanges { removed_ids: vec!["x".repeat(1000)], ..Default::default() };
    let frame = framed(change.encoded_len(), &change.encode_to_vec());
    let (sender, marks) = std::sync::mpsc::channel();
    let changes = move || {
        let (frame, sender) = (frame.clone(), sender.clone());
        std::future::ready(response(stream::iter(0..).map(move |at: usize| {
            // Four seconds' worth, of which the credit covers one and the buffers less.
            if at == 4 * rate {
                sender.send(Instant::now()).unwrap();
            }
            frame.clone()
        })))
    };
    let began = Instant::now();
    add_host(&home, axum::Router::new().route("/lumbridge.v1.Tasks/Watch", post(changes)));
    home.ok(&["host", "connect", "box"]);
    let taken = marks.recv_timeout(DEADLINE).unwrap() - began;
    assert!(taken > Duration::from_secs(2), "{taken:?}");
    home.ok(&["run", "--wait", "--", "true"]);
}

#[test]
fn a_long_banner_or_handshake_makes_no_link() {
    let (home, executor) = (Capped::new(), tokio::runtime::Runtime::new().unwrap());
    let _entered = executor.enter();
    let noise = limit("crates/remote/src/marker.rs", "MAX_PREAMBLE_BYTES") + 1;
    let script = format!("#!/bin/sh\nhead -c {noise} /dev/zero; exec cat > /dev/null\n");
    let way = home.write_program("noisy", &script).display().to_string();
    home.ok(&["host", "add", "noisy", "--via", &way, "--no-connect"]);
    home.refuses(&["host", "connect", "noisy"], "over 1 MiB");
    assert_eq!(home.host("noisy")["state"], "blocked");

    let version = "1".repeat(limit("daemon/src/hosts/dial.rs", "MAX_HELLO_BYTES"));
    let hello = v1::HelloResponse { version, ..Default::default() };
    add_scripted_host(&home, "wordy", hello, Default::default());
    home.refuses(&["host", "connect", "wordy"], "handshake is over 64 KiB");
}
