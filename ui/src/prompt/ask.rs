//! The one thing that a band asks of the user, whichever kind it is.

use lumbridge_api::agents::{ABANDON, RESEND, WITHDRAW};
use lumbridge_api::v1::{self, AgentChoiceKind, PromptState};

use crate::widgets::{Icon, sentence};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ask {
    /// Its id in the waiting list. Empty for what is only told.
    pub id: String,
    pub icon: Icon,
    pub title: String,
    pub detail: String,
    pub choices: Vec<v1::AgentChoice>,
    pub takes_text: bool,
    /// How many questions wait behind it.
    pub more: usize,
}

impl Ask {
    pub fn of(agent: &v1::Conversation) -> Option<Self> {
        if let Some(question) = agent.questions.first() {
            // Agents differ, and Alt+1 must not come to mean "always".
            let mut choices = question.choices.clone();
            choices.sort_by_key(|choice| (choice.kind() == AgentChoiceKind::Other, choice.kind));
            let is_elsewhere = question.choices.is_empty() && !question.takes_text;
            let in_folder = question.detail.strip_prefix(&format!("{}/", agent.cwd));
            return Some(Self {
                id: question.id.clone(),
                icon: if question.approval { Icon::Alert } else { Icon::Question },
                title: question.title.clone(),
                detail: match is_elsewhere {
                    true => "Answer it in the terminal above.".into(),
                    // The title has named a file in the agent's own folder already.
                    false if in_folder.is_some_and(|path| question.title.ends_with(path)) => {
                        String::new()
                    }
                    false => question.detail.clone(),
                },
                choices,
                takes_text: question.takes_text,
                more: agent.questions.len() - 1,
            });
        }
        let held = agent.current.as_ref().or(agent.queue.first()).and_then(Self::of_attempt);
        // A chat says so among its messages.
        let trouble = (!agent.trouble.is_empty() && !agent.chat).then(|| Self {
            icon: Icon::Failure,
            title: sentence(&agent.trouble),
            detail: sentence(&agent.trouble_hint),
            ..Self::default()
        });
        held.or(trouble)
    }

    fn of_attempt(attempt: &v1::PromptAttempt) -> Option<Self> {
        let (what, choices): (_, &[_]) = match attempt.state() {
            PromptState::OutcomeUnknown => {
                ("Outcome unknown", &[(ABANDON, "Abandon"), (RESEND, "Resend")])
            }
            PromptState::PayloadUnavailable => ("Cannot be read", &[(WITHDRAW, "Withdraw")]),
            _ => return None,
        };
        let choice = |&(id, label): &(&str, &str)| v1::AgentChoice {
            id: id.into(),
            label: label.into(),
            kind: 0,
        };
        Some(Self {
            id: attempt.id.clone(),
            icon: Icon::Dashes,
            title: format!("{what}: {}", attempt.summary),
            detail: sentence(attempt.evidence.as_ref().map_or("", |evidence| &evidence.detail)),
            choices: choices.iter().map(choice).collect(),
            ..Self::default()
        })
    }

    pub fn choice_of(&self, kind: AgentChoiceKind) -> Option<&v1::AgentChoice> {
        self.choices.iter().find(|choice| choice.kind() == kind)
    }

    /// The lines of the detail that say more than the title.
    pub fn lines(&self) -> Vec<&str> {
        let is_news = |line: &&str| !line.trim().is_empty() && line.trim() != self.title;
        self.detail.lines().filter(is_news).collect()
    }
}
