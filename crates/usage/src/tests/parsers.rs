//! The sources, whole and damaged.

use std::io::{self, Cursor, Read, Seek, SeekFrom};

use lumbridge_conversation::{Event, Refusal};
use serde_json::{Value, json};

use crate::probe::{self, Step};
use crate::{Amount, Format, Place, Reading, Seen, Tokens, claude, count_once};

fn response(id: impl ToString, output: u64) -> String {
    let usage =
        json!({ "input_tokens": 10, "output_tokens": output, "cache_read_input_tokens": 100 });
    let content = json!([{ "type": "text", "text": "PRIVATE" }]);
    let message =
        json!({ "id": id.to_string(), "model": "opus", "content": content, "usage": usage });
    format!(
        "{}\n",
        json!({ "type": "assistant", "sessionId": "s", "timestamp": "2026-12-25T12:00:00Z", "message": message })
    )
}

#[derive(Default)]
struct Follower {
    place: Place,
    seen: Seen,
    counted: Vec<Reading>,
    rounds: usize,
}

impl Follower {
    /// Returns all the tokens so far. The place goes through its stored form after each round.
    fn follow(&mut self, format: Format, mut file: impl Read + Seek) -> u64 {
        loop {
            let mut readings = Vec::new();
            let is_behind = self.place.read(format, &mut file, &mut readings).unwrap();
            self.place = serde_json::from_value(json!(self.place)).unwrap();
            self.counted
                .extend(readings.into_iter().filter_map(|it| count_once(it, &mut self.seen)));
            self.rounds += 1;
            if !is_behind {
                let tokens = |it: &Reading| {
                    if let Amount::Tokens(tokens) = it.amount { tokens.total() } else { 0 }
                };
                return self.counted.iter().map(tokens).sum();
            }
        }
    }

    fn claude(&mut self, text: impl AsRef<[u8]>) -> u64 {
        self.follow(Format::Claude, Cursor::new(text))
    }
}

#[test]
fn a_transcript_counts_each_response_once_wherever_it_is_cut() {
    let noise = [
        "not json, with \"usage\"\n".to_owned(),
        "{\"type\":\"from-the-future\",\"message\":{\"id\":\"x\",\"usage\":{\"input_tokens\":7}}}\n".into(),
        format!("{}\n", json!({ "type": "user", "message": { "content": response("quoted", 9) } })),
        response("negative", 5).replace(":5,", ":-5,"),
        response("absurd", u64::MAX),
        "\0\0\0\n\n".into(),
    ];
    // A response's second line has more of its output.
    let text =
        [response("a", 1), response("a", 5), noise.concat(), response("b", 5), response("a", 5)]
            .concat();
    for cut in 0..text.len() {
        let mut follower = Follower::default();
        assert!(
            [0, 111, 115, 230].contains(&follower.claude(&text.as_bytes()[..cut])),
            "cut at {cut}"
        );
        assert_eq!(follower.claude(&text), 230, "cut at {cut}");
        assert!(!format!("{:?}{:?}", follower.counted, follower.place).contains("PRIVATE"));
    }
}

#[test]
fn a_truncated_or_rotated_transcript_adds_only_what_is_new() {
    let (mut follower, [a, b, c, d, e]) =
        (Follower::default(), ["a", "b", "c", "d", "e"].map(|id| response(id, 5)));
    assert_eq!(follower.claude(a.clone() + &b), 230);
    assert_eq!(follower.claude(&a), 230);
    assert_eq!(follower.claude(""), 230);
    assert_eq!(follower.claude(a.clone() + &b + &c), 345);
    // Another file of the same length, and then a longer one.
    assert_eq!(follower.claude(d.clone() + &b + &c), 460);
    assert_eq!(follower.claude([e, a, b, c, d].concat()), 575);
}

/// A file of one block over and over, which takes no memory.
struct Repeating {
    block: Vec<u8>,
    length: u64,
    at: u64,
}

impl Read for Repeating {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let rest = &self.block[(self.at % self.block.len() as u64) as usize..];
        let count = rest.take(self.length.saturating_sub(self.at)).read(buffer)?;
        self.at += count as u64;
        Ok(count)
    }
}

impl Seek for Repeating {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let SeekFrom::Start(at) = to else { unreachable!("it is followed by offset") };
        self.at = at;
        Ok(at)
    }
}

#[test]
fn a_gigabyte_is_read_in_bounded_rounds_and_a_giant_line_is_skipped_whole() {
    // The giant's tail would be a response, if it were taken for a line.
    let giant = " ".repeat(16 << 20) + &response("inside the giant", 5);
    let block = [response("a", 5), giant, "x".repeat(1 << 20) + "\n", response("b", 5)]
        .concat()
        .into_bytes();
    let (mut follower, length) = (Follower::default(), 1 << 30);
    assert_eq!(follower.follow(Format::Claude, Repeating { block, length, at: 0 }), 230);
    assert!(
        follower.rounds > 20 && follower.place.offset > length - (17 << 20),
        "{}",
        follower.rounds
    );
}

#[test]
fn a_session_file_of_either_release_gives_tokens_without_overlap_and_windows() {
    let counts = |times: u64| json!({ "input_tokens": 110 * times, "cached_input_tokens": 100 * times, "output_tokens": 5 * times });
    let line = |kind: &str, payload: Value| {
        format!(
            "{}\n",
            json!({ "timestamp": "2026-12-25T12:00:00Z", "type": kind, "payload": payload })
        )
    };
    let count = |times: u64, used: f64| {
        let limits = json!({ "limit_id": "codex", "primary": { "used_percent": used, "window_minutes": 300, "resets_at": 1_798_203_600 }, "secondary": null });
        let info = json!({ "total_token_usage": counts(times), "last_token_usage": counts(1) });
        line("event_msg", json!({ "type": "token_count", "info": info, "rate_limits": limits }))
    };
    let record = line("token_usage_record", json!({ "response_id": "r", "usage": counts(1) }));
    let text = [
        line(
            "session_meta",
            json!({ "id": "t", "cwd": "/work", "base_instructions": { "text": "PRIVATE" } }),
        ),
        line("turn_context", json!({ "model": "gpt" })),
        count(1, 10.0),
        // A refusal repeats the last count.
        count(1, 100.0),
        record,
        count(2, 100.0),
        count(2, 100.0),
        count(3, -4.0),
    ];
    let mut follower = Follower::default();
    for end in 0..=text.len() {
        follower.follow(Format::Codex, Cursor::new(text[..end].concat()));
    }
    follower.place = Place::default();
    assert_eq!(follower.follow(Format::Codex, Cursor::new(text.concat())), 345);
    let first = &follower.counted[0];
    assert_eq!((&*first.thread, &*first.cwd, &*first.model), ("t", "/work", "gpt"));
    assert_eq!(
        first.amount,
        Amount::Tokens(Tokens { input: 10, output: 5, cache_read: 100, cache_write: 0 })
    );
    let used = |it: &Reading| {
        if let Amount::Share(window) = &it.amount {
            Some((window.name.clone(), window.used_percent))
        } else {
            None
        }
    };
    let shares: Vec<_> = follower.counted.iter().filter_map(used).collect();
    assert_eq!(shares, [Some(10.0), Some(100.0), None].map(|used| ("5h".to_owned(), used)));
}

#[test]
fn a_status_line_and_a_rate_limit_event_give_counters_and_nothing_else() {
    let limits = json!({ "five_hour": { "used_percentage": 42, "resets_at": 1_798_203_600 }, "seven_day": "soon" });
    let report = claude::status_report(
        &json!({ "session_name": "PRIVATE", "rate_limits": limits, "cost": { "total_cost_usd": 0 } }),
    );
    assert!(!report.to_string().contains("PRIVATE"));
    let Some(Event::Usage(usage)) = claude::status_event(&report) else { panic!("{report}") };
    assert_eq!((usage.cost, usage.context_used, usage.windows.len()), (None, None, 1));
    assert_eq!(
        (usage.windows[0].used_percent, usage.windows[0].resets_at),
        (Some(42.0), Some(1_798_203_600_000))
    );

    let mut info = json!({ "status": "rejected", "rateLimitType": "seven_day_opus", "resetsAt": 1_798_203_600 });
    let [Event::Usage(usage), refusal] = &claude::rate_limit_events(&info)[..] else {
        panic!("no refusal")
    };
    assert_eq!(
        (&*usage.windows[0].name, refusal),
        ("7d opus", &Event::Limit(Refusal { resets_at: Some(1_798_203_600_000) }))
    );
    info["isUsingOverage"] = true.into();
    assert_eq!(claude::rate_limit_events(&info).len(), 1);
}

#[test]
fn the_probe_asks_its_one_question_and_answers_none() {
    let step = |message: Value| probe::step(message.to_string().as_bytes());
    let Step::Write(refusal) =
        step(json!({ "id": 2, "method": "account/chatgptAuthTokens/refresh" }))
    else {
        panic!("no reply")
    };
    assert_eq!(refusal.parse::<Value>().unwrap()["error"]["code"], -32601);
    let Step::Write(question) = step(json!({ "id": 1, "result": {} })) else {
        panic!("no question")
    };
    let sent = probe::opening() + &question;
    let methods: Vec<Value> =
        sent.lines().map(|line| line.parse::<Value>().unwrap()["method"].take()).collect();
    assert_eq!(methods, ["initialize", "initialized", "account/rateLimits/read"]);
    assert_eq!(probe::step(b"WARNING: noise"), Step::Write(String::new()));
    assert_eq!(step(json!({ "id": 2, "error": { "code": -32600 } })), Step::Declined);

    let limit = |id: &str| json!({ "limitId": id, "primary": { "usedPercent": 61, "windowDurationMins": 10_080 } });
    let result = json!({ "rateLimits": limit("codex"), "rateLimitsByLimitId": { "codex": limit("codex"), "spark": limit("spark") } });
    let Step::Answered(windows) = step(json!({ "id": 2, "result": result })) else {
        panic!("no answer")
    };
    assert_eq!(windows.iter().map(|it| &*it.name).collect::<Vec<_>>(), ["7d", "7d spark"]);
}

#[test]
fn a_report_is_trusted_no_more_than_the_status_line_that_it_claims_to_be() {
    let told = |usage: Value| match claude::status_event(
        &json!({ "hook_event_name": "StatusLine", "usage": usage }),
    ) {
        Some(Event::Usage(usage)) => usage,
        other => panic!("{other:?}"),
    };
    let windows = json!([{ "used_percent": -1, "resets_at": i64::MAX }, { "used_percent": 1e300 }]);
    assert_eq!(told(json!({ "windows": windows })).windows, []);
    assert_eq!(told(json!({ "cost": { "amount": -1, "currency": "USD" } })).cost, None);
    let cost = told(json!({ "cost": { "amount": 1, "currency": "US\x1bD" } })).cost;
    assert_eq!(cost.unwrap().currency, "USD");
}

#[test]
fn a_reset_too_far_off_to_count_in_milliseconds_is_unknown() {
    let info = json!({ "status": "rejected", "rateLimitType": "five_hour", "resetsAt": 1e300 });
    assert_eq!(claude::rate_limit_events(&info)[1], Event::Limit(Refusal { resets_at: None }));
}
