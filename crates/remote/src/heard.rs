//! What one try has shown so far, and what it means if the try ends there.

use std::collections::VecDeque;

use lumbridge_core::text::one_line;

use crate::fault::is_about_space;
use crate::question::{Kind, Question};
use crate::{Cause, Fault};

const TAIL_BYTES: usize = 2048;
const TAIL_LINES: usize = 16;
const QUOTE_CHARS: usize = 240;

/// ssh's own failures, as against the far command's.
const SSH_FAILED: i32 = 255;

/// OpenSSH's words, which are not translated. The first that is found decides.
const SIGNS: &[(&str, Cause, &str)] = &[
    ("has changed and you have requested", Cause::HostKey, "its host key has changed"),
    ("REMOTE HOST IDENTIFICATION HAS CHANGED", Cause::HostKey, "its host key has changed"),
    ("REVOKED HOST KEY", Cause::HostKey, "its host key is revoked"),
    ("Host key verification failed", Cause::HostKey, "its host key is not trusted"),
    ("Permission denied (", Cause::Authentication, "authentication failed"),
    ("Too many authentication failures", Cause::Authentication, "authentication failed"),
    ("policy does not permit", Cause::Authentication, "authentication failed"),
    ("Unable to negotiate", Cause::Transport, "ssh and its server share no algorithm"),
    ("Bad configuration option", Cause::Transport, "ssh refuses its settings"),
    ("bad configuration options", Cause::Transport, "ssh refuses its settings"),
    ("Bad owner or permissions", Cause::Transport, "ssh refuses its settings"),
    ("Can't open user config file", Cause::Transport, "ssh refuses its settings"),
    ("command-line", Cause::Transport, "ssh refuses its arguments"),
    ("Bad port", Cause::Transport, "ssh refuses its arguments"),
    ("unknown option", Cause::Transport, "ssh refuses its arguments"),
    ("usage: ssh", Cause::Transport, "ssh refuses its arguments"),
    ("Could not resolve hostname", Cause::UnknownName, "its name is unknown"),
    ("Connection refused", Cause::Refused, "it refuses the connection"),
    ("No route to host", Cause::Unreachable, "the network does not reach it"),
    ("is unreachable", Cause::Unreachable, "the network does not reach it"),
    ("timed out", Cause::Timeout, "it does not answer"),
    ("not recognized as", Cause::Platform, "it runs Windows"),
    ("cannot find the path specified", Cause::Platform, "it runs Windows"),
    ("/bin/sh: no such file", Cause::Platform, "it has no /bin/sh"),
    ("/bin/sh: No such file", Cause::Platform, "it has no /bin/sh"),
    ("account is currently not available", Cause::Authentication, "the account has no shell"),
    ("allows sftp connections only", Cause::Authentication, "the account has no shell"),
];

/// The end of what a program wrote, as harmless text.
#[derive(Clone, Debug, Default)]
pub struct Tail(VecDeque<u8>);

impl Tail {
    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
        self.0.drain(..self.0.len().saturating_sub(TAIL_BYTES));
    }

    pub fn text(&self) -> String {
        let is_binary = |line: &str| line.matches(char::REPLACEMENT_CHARACTER).count() > 3;
        let bytes: Vec<u8> = self.0.iter().copied().collect();
        let lines: Vec<String> = (String::from_utf8_lossy(&bytes).lines())
            .map(|line| one_line(line).trim().to_owned())
            .filter(|line| !line.is_empty() && !is_binary(line))
            .collect();
        lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    #[default]
    Dialling,
    LoggedIn,
    /// This executable was started, and has not yet spoken.
    Running(String),
    Starting,
    Linked,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Heard {
    pub stage: Stage,
    /// Standard error, and what came on standard output between the markers.
    pub errors: String,
    pub noise: String,
    /// A question that nobody was there to answer.
    pub unanswered: Option<Question>,
}

fn quote(line: &str) -> String {
    line.chars().take(QUOTE_CHARS).collect()
}

impl Heard {
    pub fn said(&self) -> String {
        if self.errors.is_empty() { self.noise.clone() } else { self.errors.clone() }
    }

    /// A fault whose message ends in the last thing that was said.
    pub fn fault(&self, cause: Cause, lead: &str) -> Fault {
        let said = self.said();
        let message = match said.lines().next_back() {
            Some(last) => format!("{lead}: {}", quote(last)),
            None => lead.to_owned(),
        };
        Fault::new(cause, message).saying(said)
    }

    /// The command has ended: with this status, or by a signal.
    pub fn ended(&self, status: Option<i32>) -> Fault {
        let by_itself =
            status.filter(|&status| status != SSH_FAILED && !(129..=159).contains(&status));
        match (&self.stage, by_itself) {
            (Stage::Dialling, _) => self.before_login(status),
            (Stage::LoggedIn, Some(_)) if is_about_space(&self.errors) => {
                self.fault(Cause::DiskFull, "its disk is full")
            }
            (Stage::LoggedIn, Some(_)) => self.fault(Cause::FarRuntime, "its shell gave up"),
            (Stage::Running(bin), Some(_)) if self.errors.contains("unrecognized subcommand") => {
                Fault::new(Cause::Version, format!("{bin} there is too old to be a host"))
                    .saying(self.said())
            }
            (Stage::Running(bin), Some(status)) => self.fault(
                Cause::WrongBinary,
                &format!("{bin} there is not a working Lumbridge, and exited with status {status}"),
            ),
            // What was said long ago, such as a banner, does not explain this.
            _ => Fault::new(Cause::Lost, "the link was lost").saying(self.errors.clone()),
        }
    }

    fn before_login(&self, status: Option<i32>) -> Fault {
        // A banner may hold any words, so those on standard output never decide for ssh itself.
        let text = if status == Some(SSH_FAILED) {
            self.errors.clone()
        } else {
            format!("{}\n{}", self.noise, self.errors)
        };
        let sign = SIGNS.iter().find_map(|&(words, cause, lead)| {
            Some((cause, lead, text.lines().rfind(|line| line.contains(words))?))
        });
        let Some((cause, lead, line)) = sign else {
            return match status {
                Some(SSH_FAILED) => self.fault(Cause::Unreachable, "the connection closed before the login"),
                Some(status) => self.fault(
                    Cause::Unreachable,
                    &format!("the command exited with status {status} before it reached a shell"),
                ).hint("check that it runs its arguments there and passes standard input on; it is tried again"),
                None => self.fault(Cause::Lost, "the command was killed"),
            };
        };
        if let (Some(question), Cause::Authentication | Cause::HostKey) = (&self.unanswered, cause)
        {
            return self.needs_answer(question);
        }
        let last = text.lines().next_back().filter(|last| cause == Cause::HostKey && *last != line);
        let words = [Some(line), last].into_iter().flatten().map(quote).collect::<Vec<_>>();
        Fault::new(cause, format!("{lead}: {}", words.join(" "))).saying(self.said())
    }

    pub fn needs_answer(&self, question: &Question) -> Fault {
        let lead = match question.kind {
            Kind::Confirm => "its host key is not known, and nobody is there to confirm it",
            Kind::Secret | Kind::Notice => {
                "authentication needs an answer, and nobody is there to give it"
            }
        };
        let asked = quote(question.text.lines().next().unwrap_or_default());
        let said = self.errors.lines().next_back().map(quote).unwrap_or_default();
        Fault::new(Cause::Question, format!("{lead}: {asked} {said}").trim_end())
            .saying(format!("{}\n{}", question.text, self.errors).trim().to_owned())
    }

    /// Garbage that began when the executable was started is the executable's.
    pub fn blame(&self, fault: Fault) -> Fault {
        match (&self.stage, fault.cause) {
            (Stage::Running(bin), Cause::Garbage) => Fault::new(
                Cause::WrongBinary,
                format!("{bin} there is not Lumbridge: {}", fault.message),
            )
            .saying(fault.said),
            _ => fault,
        }
    }

    /// The try has run out of time.
    pub fn silent(&self, seconds: u64) -> Fault {
        let lead = match &self.stage {
            Stage::Dialling if self.noise.is_empty() => "it has not answered",
            Stage::Dialling => "it has sent only garbage, and no start marker,",
            Stage::LoggedIn => "its shell has been silent",
            Stage::Running(bin) => &format!("{bin} there has not answered as Lumbridge does"),
            Stage::Starting | Stage::Linked => "its runtime has not answered",
        };
        self.fault(Cause::Timeout, &format!("{lead} for {seconds} s"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_cannot_pass_by_itself_blocks() {
        let cases = [
            ("ssh: Could not resolve hostname x: Name or service not known", Cause::UnknownName),
            ("ssh: connect to host x port 22: Network is unreachable", Cause::Unreachable),
            // A local firewall, and not the server.
            ("ssh: connect to host x port 22: Permission denied", Cause::Unreachable),
            ("kex_exchange_identification: read: Connection reset by peer", Cause::Unreachable),
            (
                "a@jump: Permission denied (publickey).\nConnection closed by UNKNOWN port 65535",
                Cause::Authentication,
            ),
            (
                "Received disconnect from ::1 port 22:2: Too many authentication failures",
                Cause::Authentication,
            ),
            ("Unable to negotiate with ::1 port 22: no matching cipher found.", Cause::Transport),
        ];
        for (errors, cause) in cases {
            let fault = Heard { errors: errors.into(), ..Heard::default() }.ended(Some(255));
            assert_eq!((fault.cause, &fault.said[..]), (cause, errors));
            assert!(fault.message.contains(errors.lines().next().unwrap()), "{fault:?}");
        }
    }

    #[test]
    fn a_link_that_drops_is_not_blamed_on_the_executable() {
        let running = Heard { stage: Stage::Running("/x".into()), ..Heard::default() };
        let causes = [Some(0), Some(126), Some(255), Some(137), None]
            .map(|status| running.ended(status).cause);
        assert_eq!(causes[..2], [Cause::WrongBinary; 2]);
        assert_eq!(causes[2..], [Cause::Lost; 3]);
    }

    #[test]
    fn a_tail_is_short_and_harmless() {
        let mut tail = Tail::default();
        (0..10_000).for_each(|line| tail.push(format!("\x1b[2J{line}\r\n\n").as_bytes()));
        assert_eq!(tail.text().lines().count(), TAIL_LINES);
        assert!(tail.text().ends_with("\n[2J9999"));
    }
}
