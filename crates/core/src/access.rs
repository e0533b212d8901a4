//! Who may do what.

use crate::{Problem, ProblemKind, SessionId};

/// Each capability includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Capability {
    Observe,
    Configure,
    Execute,
}

impl Capability {
    pub const ALL: [Self; 3] = [Self::Observe, Self::Configure, Self::Execute];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Observe => "observe",
            Self::Configure => "configure",
            Self::Execute => "execute",
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|capability| capability.as_str() == text)
    }
}

/// What an agent is for. It is fixed when the agent starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Takes jobs.
    #[default]
    Lane,
    /// Also proposes jobs and directs lanes.
    Planner,
    /// Judges one commit for a gate, and has no tools of ours.
    Reviewer,
}

impl std::fmt::Display for Role {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Lane => "lane",
            Self::Planner => "planner",
            Self::Reviewer => "reviewer",
        })
    }
}

/// What a principal can reach.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The host, and the tokens that reach it.
    Owner,
    Host,
    Session(SessionId),
}

/// How much of the host a call touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Only the sessions that the caller can see.
    Sessions,
    /// As `Host`, but a launch token passes too, whatever the capability. The method then acts for
    /// that token's session alone.
    Agent,
    Host,
    Owner,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Principal {
    pub capability: Capability,
    pub scope: Scope,
    /// The token is the one that its session was launched with.
    pub launch: bool,
}

impl Principal {
    pub const OWNER: Self =
        Self { capability: Capability::Execute, scope: Scope::Owner, launch: false };

    /// The session that a launch token speaks for.
    pub fn agent_session(&self) -> Option<&SessionId> {
        match &self.scope {
            Scope::Session(id) if self.launch => Some(id),
            _ => None,
        }
    }

    pub fn authorize(&self, needed: Capability, reach: Reach) -> Result<(), Problem> {
        let denied = |message: String| {
            Err(Problem::new(ProblemKind::Denied, message)
                .hint("ask the owner for a token that allows it"))
        };
        if reach == Reach::Agent && self.agent_session().is_some() {
            return Ok(());
        }
        if self.capability < needed {
            let (held, needed) = (self.capability.as_str(), needed.as_str());
            return denied(format!("this needs the {needed} capability, and the token has {held}"));
        }
        match (&self.scope, reach) {
            (Scope::Owner, _) | (_, Reach::Sessions) => Ok(()),
            (Scope::Host, Reach::Host | Reach::Agent) => Ok(()),
            (_, Reach::Owner) => denied("only the owner may do this".into()),
            (Scope::Session(id), Reach::Host | Reach::Agent) => {
                denied(format!("the token reaches only session {id}"))
            }
        }
    }

    pub fn sees(&self, session_id: &str) -> bool {
        match &self.scope {
            Scope::Owner | Scope::Host => true,
            Scope::Session(own) => own.as_str() == session_id,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_token_stays_in_its_session() {
        let scope = Scope::Session(SessionId::stored("a"));
        let principal = Principal { capability: Capability::Configure, scope, launch: false };
        assert!(principal.authorize(Capability::Observe, Reach::Sessions).is_ok());
        assert!(principal.authorize(Capability::Execute, Reach::Sessions).is_err());
        assert!(principal.authorize(Capability::Observe, Reach::Host).is_err());
        assert!(principal.sees("a") && !principal.sees("b"));
        assert!(principal.authorize(Capability::Observe, Reach::Agent).is_err());
        let launch = Principal { launch: true, ..principal };
        assert!(launch.authorize(Capability::Execute, Reach::Agent).is_ok());
        assert!(launch.authorize(Capability::Observe, Reach::Host).is_err());
    }

    #[test]
    fn only_the_owner_has_the_owners_reach() {
        let host = Principal { capability: Capability::Execute, scope: Scope::Host, launch: false };
        assert!(host.authorize(Capability::Observe, Reach::Owner).is_err());
        assert!(Principal::OWNER.authorize(Capability::Execute, Reach::Owner).is_ok());
    }
}
