//! Says why a chat agent has gone, with the end of its standard error.

use std::time::Duration;

use lumbridge_acp::{Client, without_escapes};
use lumbridge_core::{Problem, text};

use crate::sessions::Session;

const SHOWN_LINES: usize = 3;
const SHOWN_LINE_BYTES: usize = 240;

/// What a program exits with when it is asked to, by SIGHUP, SIGINT or SIGTERM.
const ASKED_TO_END: [i32; 3] = [129, 130, 143];

/// Nothing for an ordinary end.
pub fn explain(session: &Session, client: &Client) -> Option<Problem> {
    let record = session.snapshot();
    let code = record.exit_code.filter(|code| !ASKED_TO_END.contains(code))?;
    let how = match record.signal {
        Some(signal) => format!("was ended by signal {signal}"),
        None => format!("exited with status {code}"),
    };
    let problem = if client.is_starting() {
        Problem::refused(format!("the agent {how} before it had started"))
            .hint("check that its command runs, and that it speaks ACP with those arguments")
    } else if client.is_in_turn() {
        Problem::refused(format!("the agent {how} in the middle of a turn"))
            .hint("resume it, and then resend or abandon the prompt")
    } else if code != 0 {
        Problem::refused(format!("the agent {how}")).hint("resume it to go on")
    } else {
        return None;
    };
    Some(with_last_words(problem, session))
}

pub fn silent(client: &Client, patience: Duration) -> Problem {
    let what = client.not_ready().unwrap_or_default();
    Problem::refused(format!("{what} after {} s, so it was ended", patience.as_secs())).hint(
        "check that its command speaks ACP; `start_timeout` under [agents] in config.toml gives it longer",
    )
}

pub fn mute() -> Problem {
    Problem::refused("the agent closed its output, so it was ended").hint("resume it to go on")
}

pub fn with_last_words(mut problem: Problem, session: &Session) -> Problem {
    let words = last_words(&without_escapes(&String::from_utf8_lossy(&session.errors())));
    if !words.is_empty() {
        problem.message = format!("{}. Its last words: {words}", problem.message);
    }
    problem
}

/// The frames of a stack trace come last and say least.
fn last_words(errors: &str) -> String {
    let is_telling = |line: &&str| line.contains(char::is_alphabetic) && !line.starts_with("at ");
    let lines = errors.lines().map(str::trim).rev().filter(is_telling).take(SHOWN_LINES);
    let cut = |line: &str| text::one_line(&line[..line.floor_char_boundary(SHOWN_LINE_BYTES)]);
    let mut lines: Vec<String> = lines.map(cut).collect();
    lines.reverse();
    lines.dedup();
    lines.join(" | ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_words_leave_out_a_stack_trace() {
        let errors = "one\ntwo\nError: no key\n    at f (a.js:1)\n}\n\nNode.js v26\n";
        assert_eq!(last_words(errors), "two | Error: no key | Node.js v26");
    }
}
