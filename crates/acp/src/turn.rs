//! Orders, and a turn from its prompt to its end.

use agent_client_protocol_schema::v1::{Error, ErrorCode};
use lumbridge_conversation::{
    Action, Attachment, Event, Evidence, Order, Outcome, Prompt, Source, Usage,
};
use lumbridge_core::AttemptId;
use serde_json::{Value, json};

use crate::client::{Client, Effects, Phase, Turn, excerpt};
use crate::rpc::{self, Call};
use crate::settings::Setting;

fn evidence(detail: impl Into<String>) -> Evidence {
    Evidence::new(Source::Protocol, detail)
}

impl Client {
    /// `read` gives an attachment's bytes. Once its writes are with the keeper, the order is handed over.
    pub fn order(
        &mut self,
        order: &Order,
        read: impl Fn(&Attachment) -> Option<Vec<u8>>,
    ) -> Effects {
        let cause = match &order.action {
            Action::Prompt(attempt, prompt) => {
                self.begin_turn(attempt, prompt, read);
                "session/prompt"
            }
            Action::Cancel => {
                self.cancel();
                "session/cancel"
            }
            Action::Answer { key, answer } => {
                if !self.resolve(key, answer, order.number) {
                    self.answer(key, answer);
                }
                "your answer"
            }
            Action::SetMode(mode) => self.set(Setting::Mode, order.number, mode),
            Action::SetEffort(effort) => self.set(Setting::Effort, order.number, effort),
            Action::SetModel(model) => self.set(Setting::Model, order.number, model),
        };
        self.emit(Event::Handed(order.number));
        self.end_step(Some(order.number), 1, cause);
        self.take_effects()
    }

    fn begin_turn(
        &mut self,
        attempt: &AttemptId,
        prompt: &Prompt,
        read: impl Fn(&Attachment) -> Option<Vec<u8>>,
    ) {
        let attempt = attempt.clone();
        if self.phase != Phase::Open {
            let evidence = evidence("not sent: the agent has no open session");
            return self.emit(Event::TurnEnded {
                attempt: Some(attempt),
                outcome: Outcome::Failed,
                evidence,
            });
        }
        if std::mem::take(&mut self.is_provisional) {
            self.emit(Event::ProviderSession(self.session.clone()));
        }
        let mut params = json!({ "sessionId": self.session });
        params["prompt"] = self.accepts.blocks(prompt, read);
        self.send(&Call::Prompt(attempt.clone()).request("session/prompt", params));
        self.turn = Some(Turn {
            attempt,
            confirmed: false,
            cancelling: false,
            failed: false,
            warning: None,
        });
        (self.replaying, self.message) = (false, None);
    }

    fn cancel(&mut self) {
        if self.phase == Phase::Open {
            self.turn.iter_mut().for_each(|turn| turn.cancelling = true);
            self.send(&rpc::notification("session/cancel", json!({ "sessionId": self.session })));
            self.dismiss_questions();
        }
    }

    /// The agent has done something that only a turn does.
    pub(crate) fn confirm(&mut self, by: &str) {
        if let Some(turn) = self.turn.as_mut().filter(|turn| !turn.confirmed) {
            turn.confirmed = true;
            let attempt = turn.attempt.clone();
            self.emit(Event::Submitted(attempt, evidence(by)));
        }
    }

    pub(crate) fn end_turn(
        &mut self,
        attempt: AttemptId,
        result: Result<Value, Error>,
    ) -> &'static str {
        let refusal =
            self.turn.as_ref().filter(|turn| !turn.confirmed).and_then(|turn| turn.warning.clone());
        let (outcome, detail) = match &result {
            Ok(answer) => {
                self.count_tokens(&answer["usage"]);
                match stopped(answer["stopReason"].as_str()) {
                    (Outcome::Completed, _)
                        if self.turn.as_ref().is_some_and(|turn| turn.failed) =>
                    {
                        (Outcome::Failed, "the agent reported an error".into())
                    }
                    (Outcome::Completed, _) if refusal.is_some() => {
                        (Outcome::Failed, refusal.unwrap_or_default())
                    }
                    stopped => stopped,
                }
            }
            Err(error) if error.code == ErrorCode::RequestCancelled => {
                (Outcome::Cancelled, rpc::explain(error))
            }
            Err(error) => (Outcome::Failed, rpc::explain(error)),
        };
        let was_lost = std::mem::take(&mut self.lost_turn) && self.turn.is_none();
        if self.turn.take_if(|turn| turn.attempt == attempt).is_some() || was_lost {
            self.done = matches!(outcome, Outcome::Completed | Outcome::Failed);
            self.dismiss_questions();
        }
        self.emit(Event::TurnEnded { attempt: Some(attempt), outcome, evidence: evidence(detail) });
        // Every queued prompt would fail in the same way.
        if let Some(error) = result.err().filter(|error| error.code == ErrorCode::AuthRequired) {
            self.logged_out(&error);
        }
        "the answer to session/prompt"
    }

    /// The turn's end may have been in output that is gone. If it comes after all, it still counts.
    pub(crate) fn lose_turn(&mut self) {
        self.settings.unanswered = 0;
        if let Some(Turn { attempt, .. }) = self.turn.take() {
            (self.done, self.lost_turn) = (false, true);
            let evidence = evidence("some of the agent's output could not be stored");
            self.emit(Event::TurnEnded {
                attempt: Some(attempt),
                outcome: Outcome::Unknown,
                evidence,
            });
        }
    }

    fn count_tokens(&mut self, usage: &Value) {
        let count = |name: &str| usage[name].as_u64().unwrap_or(0);
        if usage.is_object() {
            self.emit(Event::Usage(Usage {
                input_tokens: count("inputTokens"),
                output_tokens: count("outputTokens"),
                cached_tokens: count("cachedReadTokens").saturating_add(count("cachedWriteTokens")),
                cache_write_tokens: count("cachedWriteTokens"),
                ..Usage::default()
            }));
        }
    }
}

fn stopped(reason: Option<&str>) -> (Outcome, String) {
    let (outcome, detail) = match reason {
        Some("end_turn") => (Outcome::Completed, "end_turn"),
        Some("cancelled") => (Outcome::Cancelled, "cancelled"),
        Some("max_tokens") => (Outcome::Failed, "the model reached its limit of tokens"),
        Some("max_turn_requests") => (Outcome::Failed, "the turn reached its limit of requests"),
        Some("refusal") => (Outcome::Failed, "the model refused to go on"),
        Some(other) => {
            return (Outcome::Unknown, format!("the agent stopped with {}", excerpt(other)));
        }
        None => (Outcome::Unknown, "the agent's answer gave no reason for stopping"),
    };
    (outcome, detail.into())
}
