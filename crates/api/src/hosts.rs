//! What every client says about a host in the same words.

use lumbridge_core::Problem;

use crate::v1;

impl v1::Host {
    pub fn is_ready(&self) -> bool {
        self.state() == v1::HostState::Ready
    }

    /// The state as one word.
    pub fn state_name(&self) -> &'static str {
        match self.state() {
            v1::HostState::Idle => "idle",
            v1::HostState::Connecting => "connecting",
            v1::HostState::Ready => "ready",
            v1::HostState::Recovering => "recovering",
            v1::HostState::Blocked => "blocked",
            v1::HostState::Disconnected => "disconnected",
            v1::HostState::Unspecified => "unknown",
        }
    }

    /// The link's round trip, or nothing while it is not known.
    pub fn latency(&self) -> String {
        match f64::from(self.latency_micros) / 1000.0 {
            _ if !self.is_ready() || self.latency_micros == 0 => String::new(),
            millis if millis < 10.0 => format!("{millis:.1} ms"),
            millis => format!("{millis:.0} ms"),
        }
    }

    /// How it is reached, such as `ssh ada@build`.
    pub fn way(&self) -> String {
        use v1::host_route::Way;
        match self.route.as_ref().and_then(|route| route.way.as_ref()) {
            Some(Way::Ssh(destination)) => format!("ssh {destination}"),
            Some(Way::Tailscale(destination)) => format!("tailscale ssh {destination}"),
            Some(Way::Via(prefix)) => prefix.clone(),
            None => String::new(),
        }
    }
}

impl v1::HostError {
    pub fn problem(&self) -> Problem {
        Problem::refused(&self.message).hint(&self.hint)
    }
}

impl lumbridge_core::lookup::Named for v1::Host {
    const KIND: &'static str = "host";
    const LIST_COMMAND: &'static str = "lumbridge host ls";

    fn id(&self) -> &str {
        &self.id
    }

    fn name(&self) -> &str {
        &self.name
    }
}
