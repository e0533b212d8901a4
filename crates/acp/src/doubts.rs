//! Questions of the client's own, where going on unasked could run a prompt in the wrong setting.

use lumbridge_conversation::{Answer, Choice, ChoiceKind, Event, Question, QuestionKind};
use serde::{Deserialize, Serialize};

use crate::client::Client;

/// The key of a request for permission is JSON, which this is not.
const KEY: &str = "doubt";
const GO_ON: &str = "go-on";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// A load failed, and the queued prompts may rely on what the agent remembers.
    Memory,
    /// The agent is not in the mode that was asked for.
    Mode,
}

impl Client {
    pub(crate) fn raise(&mut self, doubt: Doubt, title: String, detail: String) {
        let go_on = match doubt {
            Doubt::Memory => "Start afresh",
            Doubt::Mode => "Go on as it is",
        };
        let choice = |(id, label): (&str, &str)| Choice {
            id: id.into(),
            label: label.into(),
            kind: ChoiceKind::Other,
        };
        self.doubt = Some(doubt);
        self.emit(Event::Asked(Question {
            key: KEY.into(),
            kind: QuestionKind::Question,
            title,
            detail,
            choices: [("retry", "Try again"), (GO_ON, go_on)].map(choice).into(),
            ..Question::default()
        }));
    }

    pub(crate) fn drop_doubt(&mut self) {
        if self.doubt.take().is_some() {
            self.emit(Event::Settled(KEY.into()));
        }
    }

    /// Returns whether the key was that of a doubt.
    pub(crate) fn resolve(&mut self, key: &str, answer: &Answer, order: u64) -> bool {
        let goes_on = *answer == Answer::Choice(GO_ON.into());
        match self.doubt.take_if(|_| key == KEY) {
            Some(Doubt::Memory) if goes_on => self.start_afresh("you chose to start afresh"),
            Some(Doubt::Memory) => self.load(),
            Some(Doubt::Mode) if goes_on => self.want_mode(None),
            Some(Doubt::Mode) => self.ask_for_mode_again(order),
            None => return false,
        }
        true
    }
}
