//! Choosing an agent's mode, model and effort, in the palette.

use lumbridge_api::v1;
use lumbridge_client::request_id;
use lumbridge_layout::Panel;

use crate::app::App;
use crate::bridge::call;
use crate::palette::{Choice, Entry};
use crate::widgets::{Icon, Tone};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentSetting {
    Mode,
    Model,
    Effort,
}

impl AgentSetting {
    pub const ALL: [Self; 3] = [Self::Mode, Self::Model, Self::Effort];

    pub fn word(self) -> &'static str {
        match self {
            Self::Mode => "mode",
            Self::Model => "model",
            Self::Effort => "effort",
        }
    }

    pub fn of(self, agent: &v1::Conversation) -> Option<&v1::AgentSelector> {
        match self {
            Self::Mode => agent.modes.as_ref(),
            Self::Model => agent.models.as_ref(),
            Self::Effort => agent.efforts.as_ref(),
        }
    }

    pub fn can_change(self, agent: &v1::Conversation) -> bool {
        agent.state() != v1::AgentState::Ended
            && self.of(agent).is_some_and(|it| !it.offers.is_empty())
    }

    /// In the agent's own order.
    pub fn entries(self, app: App, panel: &Panel) -> Vec<Entry> {
        let Some(agent) = app.summary(panel).and_then(|summary| summary.agent) else {
            return Vec::new();
        };
        let Some(selector) = self.of(&agent) else { return Vec::new() };
        let entry = |offer: &v1::AgentOffer| {
            let is_current = offer.id == selector.current;
            Entry {
                key: offer.id.clone(),
                mark: (if is_current { Icon::Check } else { Icon::Blank }, Tone::Accent),
                title: offer.label.clone(),
                detail: offer.description.clone(),
                note: if is_current { "In use".into() } else { String::new() },
                choice: Choice::Configure(self, agent.id.clone(), offer.id.clone()),
                ..Entry::default()
            }
        };
        selector.offers.iter().map(entry).collect()
    }

    pub fn choose(self, app: App, conversation: String, offer: String) {
        let [mode, model, effort] =
            Self::ALL.map(|one| if one == self { offer.clone() } else { String::new() });
        let request = v1::ConfigureAgentRequest {
            request_id: request_id(),
            conversation,
            mode,
            model,
            effort,
        };
        app.mutate(call!(app, conversations.configure, request));
    }
}
