//! The mode, the model and the effort: config options, or for the first two, methods of their own.

use agent_client_protocol_schema::v1::Error;
use lumbridge_conversation::{Event, Offer, Selector};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::client::{Client, Phase, excerpt};
use crate::doubts::Doubt;
use crate::rpc::{self, Call};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Mode,
    Model,
    Effort,
}

impl Setting {
    pub const ALL: [Self; 3] = [Self::Mode, Self::Model, Self::Effort];

    /// Also its category among config options.
    pub fn name(self) -> &'static str {
        match self {
            Self::Mode => "mode",
            Self::Model => "model",
            Self::Effort => "thought_level",
        }
    }

    fn offered(self, selector: Selector) -> Event {
        match self {
            Self::Mode => Event::Modes(selector),
            Self::Model => Event::Models(selector),
            Self::Effort => Event::Efforts(selector),
        }
    }

    /// From the answer that opens a session.
    fn listed(self, answer: &Value) -> Option<Selector> {
        let (state, current, list, id) = match self {
            Self::Effort => return None,
            Self::Mode => (&answer["modes"], "currentModeId", "availableModes", "id"),
            Self::Model => (&answer["models"], "currentModelId", "availableModels", "modelId"),
        };
        let offers = items(&state[list]).filter_map(|item| offer(item, id)).collect();
        Some(Selector { current: state[current].as_str()?.into(), offers })
    }

    /// From a list of config options, with the option's id.
    fn configured(self, options: &Value) -> Option<(String, Selector)> {
        let with = |key: &str| items(options).find(|option| option[key] == self.name());
        let option = with("category").or_else(|| with("id"))?;
        let values = items(&option["options"])
            .flat_map(|group| std::iter::once(group).chain(items(&group["options"])));
        let offers = values.filter_map(|item| offer(item, "value")).collect();
        let selector = Selector { current: option["currentValue"].as_str()?.into(), offers };
        Some((option["id"].as_str()?.into(), selector))
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn offer(item: &Value, id: &str) -> Option<Offer> {
    let id = item[id].as_str()?;
    Some(Offer {
        id: id.into(),
        label: item["name"].as_str().unwrap_or(id).into(),
        description: item["description"].as_str().unwrap_or_default().into(),
    })
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// For each setting, the id of the config option that stands for it.
    options: [Option<String>; 3],
    /// A prompt waits for these changes, so that it runs under them.
    pub unanswered: u32,
    /// A mode that was asked for, until the agent shows that it is in it. No prompt runs before.
    wanted_mode: Option<String>,
}

impl Client {
    /// Reports what a session opens with, and asks for what the setup wants instead.
    pub(crate) fn take_settings(&mut self, answer: &Value) {
        let wanted = [self.setup.mode.take(), self.setup.model.take(), self.setup.effort.take()];
        for (setting, wanted) in Setting::ALL.into_iter().zip(wanted) {
            let (option, selector) = setting.configured(&answer["configOptions"]).unzip();
            self.settings.options[setting as usize] = option;
            let selector = selector.or_else(|| setting.listed(answer)).unwrap_or_default();
            let is_other = |id: &String| {
                *id != selector.current && selector.offers.iter().any(|offer| offer.id == *id)
            };
            if let Some(wanted) = wanted.clone().filter(is_other) {
                self.set(setting, 0, &wanted);
            } else if setting == Setting::Mode {
                self.want_mode(wanted);
            }
            self.report(setting.offered(selector));
        }
    }

    pub(crate) fn want_mode(&mut self, mode: Option<String>) {
        self.drop_doubt();
        if self.settings.wanted_mode != mode {
            self.settings.wanted_mode.clone_from(&mode);
            self.emit(Event::WantedMode(mode));
        }
    }

    pub(crate) fn ask_for_mode_again(&mut self, order: u64) {
        if let Some(mode) = self.settings.wanted_mode.clone() {
            self.set(Setting::Mode, order, &mode);
        }
    }

    /// For what the agent says of a setting.
    pub(crate) fn report(&mut self, event: Event) {
        if let Event::Mode(current) | Event::Modes(Selector { current, .. }) = &event
            && self.settings.wanted_mode.as_ref() == Some(current)
        {
            self.want_mode(None);
        }
        self.emit(event);
    }

    /// Asks the user, if no answer is on its way that could confirm the mode.
    pub(crate) fn check_mode(&mut self) {
        let is_due =
            self.phase == Phase::Open && self.doubt.is_none() && self.settings.unanswered == 0;
        if let Some(mode) = self.settings.wanted_mode.as_deref().filter(|_| is_due) {
            let title = format!("The agent did not change to the mode {}", excerpt(mode));
            self.raise(
                Doubt::Mode,
                title,
                "Prompts wait, since its own mode may allow more.".into(),
            );
        }
    }

    /// Returns which settings were among them.
    pub(crate) fn take_options(&mut self, options: &Value) -> Vec<Setting> {
        // Not every model has an effort to choose.
        if options.is_array()
            && Setting::Effort.configured(options).is_none()
            && self.settings.options[Setting::Effort as usize].take().is_some()
        {
            self.emit(Event::Efforts(Selector::default()));
        }
        let mut take = |setting: &Setting| {
            let found = setting.configured(options).map(|(option, selector)| {
                self.settings.options[*setting as usize] = Some(option);
                self.report(setting.offered(selector));
            });
            found.is_some()
        };
        Setting::ALL.into_iter().filter(|setting| take(setting)).collect()
    }

    /// Returns the method.
    pub(crate) fn set(&mut self, setting: Setting, order: u64, value: &str) -> &'static str {
        let (method, mut params) = match (&self.settings.options[setting as usize], setting) {
            (Some(option), _) => {
                ("session/set_config_option", json!({ "configId": option, "value": value }))
            }
            (None, Setting::Effort) => return "session/set_config_option",
            (None, Setting::Mode) => ("session/set_mode", json!({ "modeId": value })),
            (None, Setting::Model) => ("session/set_model", json!({ "modelId": value })),
        };
        params["sessionId"] = self.session.clone().into();
        match (self.phase, setting) {
            (Phase::Open, _) => {
                if setting == Setting::Mode {
                    self.want_mode(Some(value.into()));
                }
                self.settings.unanswered += 1;
                self.send(&Call::Set(setting, order, value.into()).request(method, params));
            }
            (_, Setting::Mode) => self.setup.mode = Some(value.into()),
            (_, Setting::Effort) => self.setup.effort = Some(value.into()),
            (_, Setting::Model) => self.setup.model = Some(value.into()),
        }
        method
    }

    pub(crate) fn was_set(
        &mut self,
        setting: Setting,
        value: String,
        result: Result<Value, Error>,
    ) {
        self.settings.unanswered = self.settings.unanswered.saturating_sub(1);
        match (result, setting) {
            (Err(error), _) => {
                let (name, value, reason) = (setting.name(), excerpt(&value), rpc::explain(&error));
                self.notice(format!("The agent did not change its {name} to {value}: {reason}"));
            }
            (Ok(answer), _) if self.take_options(&answer["configOptions"]).contains(&setting) => {}
            (_, Setting::Mode) => self.report(Event::Mode(value)),
            (_, Setting::Model) => self.emit(Event::Model(value)),
            (_, Setting::Effort) => {}
        }
    }
}
