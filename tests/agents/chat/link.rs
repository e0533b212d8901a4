//! JSON-RPC on standard input and output. A line that is not JSON ends the agent.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::Value;

pub struct Link(Receiver<Value>);

impl Link {
    pub fn open() -> Self {
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            for line in std::io::stdin().lines().map_while(Result::ok) {
                let Ok(message) = serde_json::from_str(&line) else {
                    eprintln!("the client sent {line:?}");
                    std::process::exit(70);
                };
                let _ = sender.send(message);
            }
            std::process::exit(0);
        });
        Self(messages)
    }

    pub fn receive(&self) -> Value {
        self.0.recv().expect("the reader ends the process")
    }

    pub fn receive_within(&self, time: Duration) -> Option<Value> {
        self.0.recv_timeout(time).ok()
    }

    pub fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let line = message.to_string();
        println!("{line}");
    }
}
