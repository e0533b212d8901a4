//! The trust, approval and sandbox modes, in the words that every client uses.

use crate::v1;

impl v1::Session {
    pub fn sandbox_mode(&self) -> &'static str {
        match &self.sandbox {
            Some(sandbox) if sandbox.network => "sandboxed",
            Some(_) => "sandboxed offline",
            None => "no sandbox",
        }
    }
}

impl v1::Workspace {
    /// How far Lumbridge runs what the folder holds.
    pub fn trust_mode(&self) -> &'static str {
        match self.trust.as_str() {
            "untrusted" => "untrusted",
            _ if self.guarded => "guarded",
            "trusted" => "trusted",
            _ => "no scripts",
        }
    }
}

impl v1::Conversation {
    /// As the agent calls it. Empty if it has not said.
    pub fn approval_mode(&self) -> &str {
        let Some(modes) = &self.modes else { return "" };
        let offer = modes.offers.iter().find(|offer| offer.id == modes.current);
        offer.map_or(&modes.current, |offer| &offer.label)
    }
}
