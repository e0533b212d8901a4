//! A keeper that a release left running is adopted. Its side is played from a recording.

use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::mpsc;

use base64::prelude::{BASE64_STANDARD, Engine};
use lumbridge_core::SessionId;
use lumbridge_home::Home;
use lumbridge_keeper::protocol::to_keeper::Message as Order;
use lumbridge_keeper::protocol::{FromKeeper, ToKeeper};
use prost::Message;
use serde::{Deserialize, Serialize};

use super::{Release, archive, assert_found, tour};
use crate::support::{DEADLINE, TestHome};

const FILE: &str = "keeper-exchange.json";

const SCRIPT: &str = r#"echo before; read -r < go; echo "meanwhile $TOKEN"
    read -r line; echo "got $line at $(stty size)"; exit 7"#;
/// The secret is masked by way of the launch record, which only the keeper has.
const ENDING: &str = "before\nmeanwhile ******************\nhello\ngot hello at 30 100\nexit 7";

/// With its length, in base64.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Frame {
    Runtime(String),
    Keeper(String),
}

fn bytes(frame: &str) -> Vec<u8> {
    BASE64_STANDARD.decode(frame).unwrap()
}

fn read_frame(mut stream: &UnixStream) -> Option<Vec<u8>> {
    let mut frame = vec![0; 4];
    stream.read_exact(&mut frame).ok()?;
    frame.resize(4 + u32::from_be_bytes(*frame.first_chunk()?) as usize, 0);
    stream.read_exact(&mut frame[4..]).ok().map(|()| frame)
}

/// The session's socket and lock. No runtime need run.
fn keeper_paths(home: &TestHome) -> (PathBuf, PathBuf) {
    let id = archive::sql(home, "SELECT id FROM sessions WHERE name = 'kept'").remove(0);
    let (id, home) = (SessionId::stored(id), Home::at(home.data.clone()));
    home.prepare().unwrap();
    (home.keeper_socket(&id).unwrap(), home.keeper_lock(&id))
}

/// Leaves the session `kept` running, and the runtime stopped.
pub fn start_session(home: &TestHome) {
    home.sh(&home.user, "mkfifo go");
    let run = ["run", "--name", "kept", "--secret", "TOKEN=token", "--", "bash", "-c", SCRIPT];
    home.ok(&run);
    home.wait_for_text("kept", "before");
    home.ok(&["runtime", "stop"]);
}

/// What the user does with the session. Gives its history and its status.
fn finish_session(home: &TestHome) -> String {
    let wait = ["wait", "kept", "--timeout", "50"];
    home.ran(&[&wait[..], &["--text", r"meanwhile \S{18}"]].concat());
    home.ran(&["resize", "kept", "100x30"]);
    home.ran(&["send", "kept", "hello\r"]);
    home.ran(&[&wait[..], &["--exit"]].concat());
    format!("{}\nexit {}", home.ok(&["history", "kept"]).trim(), home.session("kept")["exit_code"])
}

/// Stands between the next runtime and the real keeper.
pub fn record(home: &TestHome, release: &Release) {
    home.sh(&home.user, "echo > go");
    let (socket, _) = keeper_paths(home);
    let keeper = UnixStream::connect(&socket).unwrap();
    std::fs::remove_file(&socket).unwrap();
    let (listener, (sender, frames)) = (UnixListener::bind(socket).unwrap(), mpsc::channel());
    let relay = std::thread::spawn(move || {
        let runtime = listener.accept().unwrap().0;
        let pass = |from: &UnixStream, mut to: &UnixStream, side: fn(String) -> Frame| {
            while let Some(frame) = read_frame(from) {
                archive::assert_anonymous(FILE, &frame);
                sender.send(side(BASE64_STANDARD.encode(&frame))).unwrap();
                let _ = to.write_all(&frame);
            }
            let _ = to.shutdown(std::net::Shutdown::Both);
        };
        std::thread::scope(|threads| {
            threads.spawn(|| pass(&runtime, &keeper, Frame::Runtime));
            pass(&keeper, &runtime, Frame::Keeper);
        });
    });
    assert_eq!(finish_session(home), ENDING);
    assert_eq!(tour::SECRET.len(), 18);
    relay.join().unwrap();
    release.write_json(FILE, &frames.iter().collect::<Vec<_>>());
}

/// What an old keeper acts on, less what differs from run to run. Nothing for an acknowledgement.
fn gist(frame: &[u8]) -> Option<String> {
    match ToKeeper::decode(&frame[4..]).ok()?.message? {
        Order::Adopt(it) => Some(format!("adopt at {:?}", it.stored.map(|it| it.sequence))),
        Order::Input(it) => Some(format!("input {:?}", it.data)),
        Order::Resize(it) => Some(format!("resize to {}x{}", it.columns, it.rows)),
        Order::Release(_) => Some("release".into()),
        Order::Kill(_) => Some("kill".into()),
        _ => None,
    }
}

/// Sends the keeper's frames, each once the runtime has asked what was asked before it.
fn play(mut runtime: &UnixStream, frames: &[Frame]) -> Option<String> {
    runtime.set_read_timeout(Some(DEADLINE)).unwrap();
    for frame in frames {
        match frame {
            Frame::Keeper(frame) => _ = runtime.write_all(&bytes(frame)),
            Frame::Runtime(frame) => {
                let Some(expected) = gist(&bytes(frame)) else { continue };
                let said = std::iter::from_fn(|| read_frame(runtime)).find_map(|it| gist(&it));
                if said.as_ref() != Some(&expected) {
                    return Some(format!("the runtime said {said:?} for {expected:?}"));
                }
            }
        }
    }
    None
}

fn adoption_breaks(release: &Release, frames: Vec<Frame>) -> Vec<String> {
    let (home, _) = archive::unpack(release);
    let (socket, lock) = keeper_paths(&home);
    std::fs::write(&lock, [0]).unwrap();
    let lock = std::fs::File::open(lock).unwrap();
    lock.lock().unwrap();
    let (listener, (sender, played)) = (UnixListener::bind(socket).unwrap(), mpsc::channel());
    std::thread::spawn(move || {
        let runtime = listener.accept().unwrap().0;
        let _ = sender.send(play(&runtime, &frames));
        lock.unlock().unwrap();
    });
    let ending = finish_session(&home);
    let ending = (ending != ENDING).then(|| format!("the session ended as {ending:?}"));
    played.recv_timeout(DEADLINE).expect("no runtime came").into_iter().chain(ending).collect()
}

/// The frames of which this build's types drop or alter anything.
fn misread(frames: &[Frame]) -> Vec<String> {
    fn survives<T: Message + Default>(frame: &str) -> bool {
        let body = &bytes(frame)[4..];
        T::decode(body).is_ok_and(|it| it.encode_to_vec() == body)
    }
    let is_misread = |(_, frame): &(usize, &Frame)| match frame {
        Frame::Runtime(frame) => !survives::<ToKeeper>(frame),
        Frame::Keeper(frame) => !survives::<FromKeeper>(frame),
    };
    let misread = frames.iter().enumerate().filter(is_misread);
    misread.map(|(index, _)| format!("frame {index} is misread")).collect()
}

#[test]
fn a_released_keeper_is_adopted_resized_typed_to_and_released() {
    Release::check_each(|release| {
        let frames: Vec<Frame> = release.read_json(FILE);
        [misread(&frames), adoption_breaks(release, frames)].concat()
    });
}

/// A keeper that numbers a field otherwise stands for a build that has renumbered it.
#[test]
fn a_planted_change_of_protocol_is_seen() {
    /// `exited { code: 7 }`, and a `resize` to 100 by 30.
    const EXITED: [u8; 8] = [0, 0, 0, 4, (6 << 3) | 2, 2, 1 << 3, 7];
    const RESIZE: [u8; 10] = [0, 0, 0, 6, (4 << 3) | 2, 4, 1 << 3, 100, 2 << 3, 30];
    let release = Release::any();
    let renumbered = |frame: &[u8], number: u8| {
        let mut changed = frame.to_vec();
        changed[6] = number << 3;
        let [old, new] = [frame, &changed].map(|it| BASE64_STANDARD.encode(it));
        let text = String::from_utf8(release.read(FILE)).unwrap().replace(&old, &new);
        serde_json::from_str::<Vec<Frame>>(&text).unwrap()
    };
    assert_found(&misread(&renumbered(&EXITED, 9)), &["is misread"]);
    assert_found(&adoption_breaks(&release, renumbered(&EXITED, 2)), &["the session ended as"]);
    let breaks = adoption_breaks(&release, renumbered(&RESIZE, 9));
    assert_found(&breaks, &["for \"resize to 0x30\"", "the session ended as"]);
}
