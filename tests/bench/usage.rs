//! How long a backlog of transcripts takes to read, and what it costs in memory.

use std::io::{BufWriter, Write};
use std::time::Instant;

use serde_json::{Value, json};

use crate::measure;
use crate::subjects::{Kind, Subject};

/// Each with a tool's result of 10 kB: 1 GB in all.
const RESPONSES: u64 = 100_000;

pub fn backlog() {
    let subject = Subject::new(Kind::Lumbridge);
    let folder = subject.folder().join(".claude/projects/p");
    std::fs::create_dir_all(&folder).unwrap();
    let mut file = BufWriter::new(std::fs::File::create(folder.join("s.jsonl")).unwrap());
    let result =
        json!({ "type": "user", "message": { "content": "x".repeat(10_000) } }).to_string();
    for id in 0..RESPONSES {
        let message = json!({ "id": id.to_string(), "usage": { "output_tokens": 5 } });
        writeln!(file, "{result}\n{}", json!({ "type": "assistant", "message": message })).unwrap();
    }
    file.flush().unwrap();
    let ask = |words: &[&str]| subject.output(words).parse::<Value>().unwrap();
    let tokens = || ask(&["usage", "--json", "--profile", "claude"])[0]["tokens"].as_u64();
    subject.output(&["runtime", "start"]);
    let start = Instant::now();
    assert_eq!(std::iter::repeat_with(tokens).flatten().next(), Some(RESPONSES * 5));
    let (read, start) = (start.elapsed(), Instant::now());
    tokens();
    let again = start.elapsed();
    let runtime = ask(&["runtime", "status", "--json"])["pid"].as_u64().unwrap() as u32;
    println!("| | |\n|---|---|");
    println!("| Reading 1 GB of transcripts, s | {:.1} |", read.as_secs_f64());
    println!("| `lumbridge usage` afterwards, ms | {} |", again.as_millis());
    println!("| The runtime's PSS, MB | {:.0} |", measure::pss(runtime));
}
