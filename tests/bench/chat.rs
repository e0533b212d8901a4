//! How soon the window shows a long conversation.

use std::thread::sleep;

use crate::measure::{self, Samples};
use crate::window::{SETTLE, Stage, now_ms};

const OPENINGS: usize = 9;

pub fn opening() {
    let stage = Stage::new("1440x900x24");
    let (run, agent) =
        (|words: &[&str]| stage.subject.output(words), env!("CARGO_BIN_EXE_scripted-chat-agent"));
    run(&["agent", "start", "--chat", "--command", agent, "--name", "long"]);
    run(&["prompt", "send", "long", "answers 10000", "--wait"]);
    stage.add_panel("shell", "echo ready; read", false);
    let (mut cold, mut warm, mut memory) = <(Samples, Samples, Samples)>::default();
    for _ in 0..OPENINGS {
        let window = stage.open(&[]);
        sleep(SETTLE);
        for samples in [&mut cold, &mut warm] {
            let start = now_ms();
            run(&["layout", "open", "long"]);
            samples.0.push(stage.wait_for_frame(start, |frame| frame.panels == 2));
            sleep(SETTLE / 4);
            run(&["layout", "detach", "long"]);
            sleep(SETTLE / 4);
        }
        memory.0.push(measure::pss(window.0.id()));
    }
    println!("| | Median (range) |\n|---|---|");
    println!("| Opening 10,000 messages, in a new window, ms | {cold:.0} |");
    println!("| Opening them again, ms | {warm:.0} |");
    println!("| The window's PSS afterwards, MB | {memory:.0} |");
}
