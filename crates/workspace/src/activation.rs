//! The order in which a workspace's scripts run, as a pure state machine.
//!
//! `prepare` holds back sessions and the other scripts until it ends, however it ends. `setup` runs
//! beside sessions, and `run` only after a `setup` that succeeded.

use std::collections::BTreeMap;

use lumbridge_core::{Problem, SessionId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Script {
    Prepare,
    Setup,
    Run,
    Teardown,
}

impl Script {
    pub const ALL: [Self; 4] = [Self::Prepare, Self::Setup, Self::Run, Self::Teardown];

    pub fn name(self) -> &'static str {
        match self {
            Self::Prepare => "prepare",
            Self::Setup => "setup",
            Self::Run => "run",
            Self::Teardown => "teardown",
        }
    }

    pub fn parse(name: &str) -> Result<Self, Problem> {
        Self::ALL.into_iter().find(|script| script.name() == name).ok_or_else(|| {
            Problem::invalid(format!("there is no script called {name:?}"))
                .hint("name prepare, setup, run or teardown")
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// Committed, with the text that was trusted. Its session may or may not exist yet.
    Starting {
        text: String,
        prelude: String,
    },
    Running,
    Succeeded,
    /// How it failed, to follow "the setup script".
    Failed(String),
    NotStarted(String),
    Stopped,
    Lost,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub session: SessionId,
    pub state: State,
    /// When the state last changed.
    pub at: i64,
}

impl Run {
    pub fn is_live(&self) -> bool {
        matches!(self.state, State::Starting { .. } | State::Running)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Activation {
    pub active: bool,
    /// A deactivation has begun.
    pub closing: bool,
    /// The next script is one that the user has not trusted.
    pub awaiting_trust: bool,
    /// STOP keeps the pending ones from starting.
    pub held: bool,
    /// Those still to start, in order.
    pub pending: Vec<Script>,
    /// The last run of each.
    pub runs: BTreeMap<Script, Run>,
}

impl Activation {
    /// Starts afresh, or takes up again the scripts that a reboot ended.
    pub fn activate(&mut self, is_defined: impl Fn(Script) -> bool) {
        if !self.active {
            *self = Self { active: true, ..Self::default() };
            self.pending = vec![Script::Prepare, Script::Setup, Script::Run];
        }
        let lost = self.runs.extract_if(.., |_, run| run.state == State::Lost);
        self.pending.extend(lost.map(|(script, _)| script));
        self.pending.retain(|&script| script != Script::Teardown && is_defined(script));
        self.pending.sort();
        self.pending.dedup();
    }

    /// Gives a turn to the scripts that had none, since they were written after it was activated.
    pub fn take_up_new(&mut self) {
        if self.active && !self.closing {
            let all = [Script::Prepare, Script::Setup, Script::Run];
            self.pending.extend(all.into_iter().filter(|script| !self.runs.contains_key(script)));
            self.pending.sort();
            self.pending.dedup();
        }
    }

    pub fn is_live(&self, script: Script) -> bool {
        self.runs.get(&script).is_some_and(Run::is_live)
    }

    /// The script whose turn it is.
    pub fn next(&self) -> Option<Script> {
        let script =
            *self.pending.first().filter(|_| !self.held && !self.is_live(Script::Prepare))?;
        let set_up = self.runs.get(&Script::Setup).is_none_or(|run| run.state == State::Succeeded);
        (script != Script::Run || set_up).then_some(script)
    }

    pub fn begin(&mut self, script: Script, run: Run) {
        self.pending.retain(|&pending| pending != script);
        self.runs.insert(script, run);
        self.awaiting_trust = false;
    }

    /// The live ones have been ended, and start afresh once it is no longer `held`.
    pub fn hold(&mut self) {
        self.held = true;
        let ended = self.runs.extract_if(.., |_, run| !self.closing && run.is_live());
        self.pending.extend(ended.map(|(script, _)| script).filter(|&it| it != Script::Teardown));
        self.pending.sort();
        self.pending.dedup();
    }

    pub fn holds_sessions(&self) -> bool {
        self.is_live(Script::Prepare)
            || (self.next() == Some(Script::Prepare) && !self.awaiting_trust)
    }

    pub fn begin_closing(&mut self) {
        if !std::mem::replace(&mut self.closing, true) {
            self.runs.remove(&Script::Teardown);
        }
        self.pending.clear();
    }

    /// Its sessions have been ended, and it stays after all. Its teardown is still due.
    pub fn abandon_closing(&mut self) {
        self.closing = false;
    }

    /// Only the teardown is worth remembering.
    pub fn finish_closing(&mut self) {
        self.runs.retain(|&script, _| script == Script::Teardown);
        *self = Self { runs: std::mem::take(&mut self.runs), ..Self::default() };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finish(activation: &mut Activation, script: Script, state: State) {
        activation.begin(script, Run { session: SessionId::stored("s"), state, at: 0 });
    }

    #[test]
    fn a_failed_prepare_blocks_nothing_and_a_failed_setup_holds_only_run() {
        let mut activation = Activation::default();
        activation.activate(|_| true);
        assert_eq!((activation.next(), activation.holds_sessions()), (Some(Script::Prepare), true));
        finish(&mut activation, Script::Prepare, State::Running);
        assert_eq!((activation.next(), activation.holds_sessions()), (None, true));
        finish(&mut activation, Script::Prepare, State::Failed(String::new()));
        assert_eq!((activation.next(), activation.holds_sessions()), (Some(Script::Setup), false));
        finish(&mut activation, Script::Setup, State::Failed(String::new()));
        assert_eq!(activation.next(), None);
        finish(&mut activation, Script::Setup, State::Succeeded);
        assert_eq!(activation.next(), Some(Script::Run));
    }

    #[test]
    fn activating_again_runs_only_what_was_lost() {
        let mut activation = Activation::default();
        activation.activate(|script| script != Script::Prepare);
        finish(&mut activation, Script::Setup, State::Succeeded);
        finish(&mut activation, Script::Run, State::Running);
        activation.activate(|_| true);
        assert_eq!(activation.next(), None);
        finish(&mut activation, Script::Run, State::Lost);
        activation.activate(|_| true);
        assert_eq!(activation.pending, [Script::Run]);
    }
}
