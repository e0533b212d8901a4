//! How soon an agent's state is shown, and how soon a long conversation is read.

use std::thread::sleep;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use lumbridge_api::v1::{self, AgentState};
use lumbridge_client::watch;

use crate::measure::Samples;
use crate::subjects::Subject;
use crate::window::{SETTLE, Stage, now_ms};

const TURNS: usize = 21;
const READS: usize = 9;
const MESSAGES: usize = 10_000;
/// Far longer than any state takes to be drawn.
const QUIET: Duration = Duration::from_millis(400);

const CHAT: &[&str] = &["--chat", "--command", env!("CARGO_BIN_EXE_scripted-chat-agent")];
const EVIDENCE: [(&str, &[&str]); 5] = [
    ("ACP", CHAT),
    ("OSC 7501", &["scripted", "--", "--status"]),
    ("Hook", &["scripted", "--", "--hooks"]),
    ("Title", &["scripted", "--", "--title"]),
    ("Screen", &["scripted"]),
];

fn millis(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1e3
}

pub fn all() {
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    println!("| Evidence | At a client, ms | Drawn in the window, ms |\n|---|---|---|");
    for (name, agent) in EVIDENCE {
        let (watched, drawn) = executor.block_on(state(agent));
        println!("| {name} | {watched:.0} | {drawn:.0} |");
    }
    executor.block_on(transcript());
}

/// From creating the file that ends a turn, which the agent looks for every 10 ms. The agent has no
/// panel, so its line in the sidebar is all that the window has to draw.
async fn state(agent: &[&str]) -> (Samples, Samples) {
    let stage = Stage::new("1440x900x24");
    let (subject, harnesses) = (&stage.subject, stage.subject.folder().join("data/harnesses"));
    std::fs::create_dir_all(&harnesses).unwrap();
    let manifest = include_str!("../agents/terminal/scripted.toml");
    std::fs::write(harnesses.join("scripted.toml"), manifest).unwrap();
    subject.output(&[&["agent", "start", "--name", "it"], agent].concat());
    let _window = stage.open(&[]);
    sleep(SETTLE);
    let mut lists = std::pin::pin!(watch::conversations(subject.client()));
    let mut until = async |states: &[AgentState]| {
        while !states.contains(&lists.next().await.unwrap().unwrap()[0].state()) {}
    };
    until(&[AgentState::Starting, AgentState::Idle]).await;
    let (mut watched, mut drawn) = <(Samples, Samples)>::default();
    for turn in 0..TURNS {
        subject.output(&["prompt", "send", "it", &format!("wait {turn}")]);
        until(&[AgentState::Working]).await;
        tokio::time::sleep(QUIET).await;
        let (start, began) = (now_ms(), Instant::now());
        std::fs::write(subject.folder().join(turn.to_string()), "").unwrap();
        until(&[AgentState::Done, AgentState::Idle]).await;
        let arrived = millis(began);
        watched.0.push(arrived);
        tokio::time::sleep(QUIET).await;
        drawn.0.push(stage.frame_after(start, arrived));
    }
    (watched, drawn)
}

async fn transcript() {
    let subject = Subject::new(crate::subjects::Kind::Lumbridge);
    subject.output(&[&["agent", "start", "--name", "long"], CHAT].concat());
    subject.output(&["prompt", "send", "long", &format!("answers {MESSAGES}"), "--wait"]);
    let (mut read, mut printed) = <(Samples, Samples)>::default();
    for _ in 0..READS {
        // A new runtime has nothing of it in memory.
        subject.output(&["runtime", "restart"]);
        let (began, mut count) = (Instant::now(), 0);
        let api = subject.client().connection(lumbridge_client::Start::Never).await.unwrap();
        let request =
            v1::ReadTranscriptRequest { conversation: "long".into(), ..Default::default() };
        let mut pages = api.conversations().read_transcript(request).await.unwrap().into_inner();
        while let Some(page) = pages.message().await.unwrap() {
            count += page.entries.len();
        }
        read.0.push(millis(began));
        assert!(count >= MESSAGES, "only {count} entries");
        let began = Instant::now();
        subject.output(&["agent", "transcript", "long"]);
        printed.0.push(millis(began));
    }
    println!("\n| | Median (range) |\n|---|---|");
    println!("| Reading all of 10,000 messages from a new runtime, ms | {read:.0} |");
    println!("| `agent transcript` of them, ms | {printed:.0} |");
}
