//! One grant: which secret goes to whom, and as what.

use lumbridge_api::v1::SecretGrantKind;
use lumbridge_secrets::git::Authority;
use serde::{Deserialize, Serialize};

use crate::store::Stored;

/// For one holder. A host's all fit in one message.
pub const MAX_GRANTS: usize = 50;

/// Each has the id of what it names, but a profile has only a name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Holder {
    Session(String),
    Profile(String),
    Script {
        project: String,
        script: String,
    },
    Git {
        project: String,
        authority: Authority,
        username: String,
    },
    /// By the far runtime's own id, so that a grant does not follow a name to another machine.
    Host(String),
}

impl Holder {
    pub fn kind(&self) -> SecretGrantKind {
        match self {
            Self::Session(_) => SecretGrantKind::Session,
            Self::Profile(_) => SecretGrantKind::Profile,
            Self::Script { .. } => SecretGrantKind::Script,
            Self::Git { .. } => SecretGrantKind::Git,
            Self::Host(_) => SecretGrantKind::Host,
        }
    }

    pub fn id(&self) -> &str {
        match self {
            Self::Session(id) | Self::Profile(id) | Self::Host(id) => id,
            Self::Script { project, .. } | Self::Git { project, .. } => project,
        }
    }

    pub fn takes_a_variable(&self) -> bool {
        !matches!(self, Self::Git { .. } | Self::Host(_))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    /// The same for two grants that cannot both hold, so that the later replaces the earlier.
    pub id: String,
    pub secret: String,
    pub holder: Holder,
    pub variable: String,
}

impl Grant {
    pub fn new(secret: &str, holder: Holder, variable: &str) -> Self {
        let id = match &holder {
            Holder::Session(id) => format!("session:{id}:{variable}"),
            Holder::Profile(name) => format!("profile:{name}:{variable}"),
            Holder::Script { project, script } => format!("script:{project}:{script}:{variable}"),
            Holder::Git { project, .. } => format!("git:{project}"),
            Holder::Host(id) => format!("host:{id}:{secret}"),
        };
        Self { id, secret: secret.to_owned(), holder, variable: variable.to_owned() }
    }
}

impl Stored for Grant {
    const TABLE: &'static str = "secret_grants";

    fn key(&self) -> &str {
        &self.id
    }
}
