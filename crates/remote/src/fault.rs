//! Why a host cannot be used, and whether trying again can help.

use std::fmt::Display;

use lumbridge_core::text::one_line;
use lumbridge_core::{Problem, ProblemKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Also what a laptop with no network is told.
    UnknownName,
    Refused,
    Unreachable,
    Timeout,
    Lost,
    Stopped,
    FarRuntime,
    DiskFull,
    Authentication,
    /// ssh asked something, and nobody was there.
    Question,
    HostKey,
    /// The command that should carry the link cannot be run.
    Transport,
    NotInstalled,
    WrongBinary,
    Platform,
    Garbage,
    Version,
    IdentityChanged,
    Duplicate,
}

impl Cause {
    /// Its word in the API, whether it blocks, and the next step, with `H` for the host.
    fn facts(self) -> (&'static str, bool, &'static str) {
        match self {
            Self::UnknownName => (
                "unknown_name",
                false,
                "check the destination's spelling, and your network; it is tried again",
            ),
            Self::Refused => {
                ("refused", false, "check that sshd runs there, on that port; it is tried again")
            }
            Self::Unreachable => {
                ("unreachable", false, "check your network or VPN; it is tried again")
            }
            Self::Timeout => {
                ("timeout", false, "check the host and your network; it is tried again")
            }
            Self::Lost => ("lost", false, "its sessions go on, and it is tried again"),
            Self::Stopped => ("stopped", false, "`lumbridge host connect {H}` starts it"),
            Self::FarRuntime => (
                "far_runtime",
                false,
                "`lumbridge doctor` on that host may say why; it is tried again",
            ),
            Self::DiskFull => ("disk_full", false, "free some space on {H}"),
            Self::Authentication => (
                "authentication",
                true,
                "check the user and the key (`ssh-add -l`), then run `lumbridge host connect {H}`",
            ),
            Self::Question => (
                "question",
                true,
                "run `lumbridge host connect {H}` in a terminal, or open the window",
            ),
            Self::HostKey => (
                "host_key",
                true,
                "check the key with the host's owner and mend known_hosts (`ssh-keygen -R`), then run `lumbridge host connect {H}`",
            ),
            Self::Transport => (
                "transport",
                true,
                "mend that and run `lumbridge host connect {H}`, or forget the host and add it again",
            ),
            Self::NotInstalled | Self::WrongBinary => {
                let word =
                    if self == Self::NotInstalled { "not_installed" } else { "wrong_binary" };
                (word, true, "`lumbridge host install {H}` installs it there")
            }
            Self::Platform => (
                "platform",
                true,
                "a host needs Linux or macOS, and an account that can run /bin/sh",
            ),
            Self::Garbage => (
                "garbage",
                true,
                "check the command and the shell's start-up files, then run `lumbridge host connect {H}`",
            ),
            Self::Version => {
                ("version", true, "`lumbridge host install {H}` upgrades it; sessions go on")
            }
            Self::IdentityChanged => (
                "identity_changed",
                true,
                "if it was set up afresh, run `lumbridge host connect {H} --accept-new-identity`; what is remembered of the old one is dropped",
            ),
            Self::Duplicate => (
                "duplicate",
                true,
                "run `lumbridge host forget {H}`; --remote-home names a separate instance",
            ),
        }
    }

    pub fn word(self) -> &'static str {
        self.facts().0
    }

    /// It is not tried again until the user says so.
    pub fn blocks(self) -> bool {
        self.facts().1
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub cause: Cause,
    pub message: String,
    /// The last lines from ssh or the far side.
    pub said: String,
    /// Instead of the cause's own.
    hint: Option<String>,
}

impl Fault {
    pub fn new(cause: Cause, message: impl Display) -> Self {
        Self { cause, message: one_line(&message.to_string()), said: String::new(), hint: None }
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Display) -> Self {
        self.hint = Some(one_line(&hint.to_string()));
        self
    }

    #[must_use]
    pub fn saying(mut self, said: String) -> Self {
        self.said = said;
        self
    }

    /// What the far side reported of itself.
    pub fn reported(problem: &Problem) -> Self {
        // A runtime that could not start reports only its words and its hint.
        let is_full =
            problem.hint == Problem::disk_full("").hint || is_about_space(&problem.message);
        let (cause, lead) = match problem.kind {
            _ if is_full => {
                return Self::new(Cause::DiskFull, format!("its disk is full: {problem}"));
            }
            ProblemKind::Incompatible => return Self::new(Cause::Version, problem),
            _ => (Cause::FarRuntime, "its runtime cannot start"),
        };
        let fault = Self::new(cause, format!("{lead}: {problem}"));
        match &problem.hint {
            Some(hint) => fault.hint(format!("on that host: {hint}")),
            None => fault,
        }
    }

    pub fn next_step(&self, host: &str) -> String {
        self.hint.clone().unwrap_or_else(|| self.cause.facts().2.replace("{H}", host))
    }

    /// Installing this release there would mend it.
    pub fn wants_install(&self) -> bool {
        matches!(self.cause, Cause::NotInstalled | Cause::WrongBinary | Cause::Version)
            && self.hint.is_none()
    }
}

pub(crate) fn is_about_space(text: &str) -> bool {
    ["No space left", "quota exceeded", "disk is full"].iter().any(|words| text.contains(words))
}
