//! A project's choices about the sandbox. They are the user's alone: no file of the repository has them.

use lumbridge_core::Problem;
use lumbridge_home::config::Sandbox;

use crate::settings::{Choices, Key};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SandboxKey {
    Default,
    Network,
    Writable,
    Readable,
    Hidden,
}

fn switch(values: &[String]) -> Option<bool> {
    match values {
        [value] if ["on", "true", "yes"].contains(&value.as_str()) => Some(true),
        [value] if ["off", "false", "no"].contains(&value.as_str()) => Some(false),
        _ => None,
    }
}

impl SandboxKey {
    pub const ALL: [Self; 5] =
        [Self::Default, Self::Network, Self::Writable, Self::Readable, Self::Hidden];

    pub fn name(self) -> &'static str {
        match self {
            Self::Default => "sandbox",
            Self::Network => "sandbox.network",
            Self::Writable => "sandbox.writable",
            Self::Readable => "sandbox.readable",
            Self::Hidden => "sandbox.hidden",
        }
    }

    pub(crate) fn check(self, values: &[String]) -> Result<(), Problem> {
        let (is_good, hint) = match self {
            Self::Default | Self::Network => (switch(values).is_some(), "give on or off"),
            _ => (values.iter().all(|path| Sandbox::is_path(path)), Sandbox::PATH_RULE),
        };
        let refusal =
            || Problem::invalid(format!("{} cannot be {:?}", self.name(), values.join(" ")));
        is_good.then_some(()).ok_or_else(|| refusal().hint(hint))
    }
}

impl Choices {
    /// Its switches replace the configuration's, and its paths are added.
    pub fn sandbox(&self, mut config: Sandbox) -> Sandbox {
        for key in SandboxKey::ALL {
            let Some(values) = self.values.get(&Key::Sandbox(key).name()) else { continue };
            match key {
                SandboxKey::Default => config.default = switch(values).unwrap_or(true),
                SandboxKey::Network => config.network = switch(values).unwrap_or(false),
                SandboxKey::Writable => config.writable.extend_from_slice(values),
                SandboxKey::Readable => config.readable.extend_from_slice(values),
                SandboxKey::Hidden => config.hidden.extend_from_slice(values),
            }
        }
        config
    }
}
