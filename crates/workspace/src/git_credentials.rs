//! The project's choice of what git may log in with inside its sessions.

use crate::settings::{Choices, Key};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GitCredentials {
    /// The secret that the project was granted, for one HTTPS host.
    Managed,
    /// The user's own helpers.
    #[default]
    System,
    None,
}

impl GitCredentials {
    pub fn parse(text: &str) -> Option<Self> {
        match text {
            "managed" => Some(Self::Managed),
            "system" => Some(Self::System),
            "none" => Some(Self::None),
            _ => None,
        }
    }
}

impl Choices {
    /// A word that this release does not know gives nothing away.
    pub fn git_credentials(&self) -> GitCredentials {
        let chosen = self.values.get(&Key::GitCredentials.name());
        chosen.map_or_else(GitCredentials::default, |values| {
            GitCredentials::parse(&values.concat()).unwrap_or(GitCredentials::None)
        })
    }
}
