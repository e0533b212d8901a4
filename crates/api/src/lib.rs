//! The gRPC API's generated types, and their conversions. Opens no connection.

pub mod agents;
pub mod frames;
mod gates;
mod hosts;
mod jobs;
pub mod landings;
pub mod layout;
pub mod lost;
mod machine;
mod modes;
mod review;
mod screen;
pub mod status;
mod workspaces;

use lumbridge_core::access::Capability;

#[allow(clippy::large_enum_variant, reason = "generated code")]
pub mod v1 {
    tonic::include_proto!("lumbridge.v1");
}

/// The encoded descriptors of every service, for reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// Rises when a release adds something that a client may depend on.
pub const API_VERSION: u32 = 1;
pub const OLDEST_API_VERSION: u32 = 1;

pub const VERSION_HEADER: &str = "lumbridge-api";
pub const HOST_HEADER: &str = "lumbridge-host";
/// With this header, a call for a host that is away waits for it to come back.
pub const PATIENT_HEADER: &str = "lumbridge-patient";

/// What a runtime calls its own host.
pub const LOCAL_HOST: &str = "local";

/// The most input in one request or message.
pub const MAX_INPUT_BYTES: usize = 256 * 1024;

/// The most rows that one call reads.
pub const MAX_ROWS_PER_READ: u32 = 2000;

impl From<Capability> for v1::Capability {
    fn from(capability: Capability) -> Self {
        match capability {
            Capability::Observe => Self::Observe,
            Capability::Configure => Self::Configure,
            Capability::Execute => Self::Execute,
        }
    }
}

impl v1::Capability {
    pub fn known(self) -> Option<Capability> {
        Capability::ALL.into_iter().find(|&capability| Self::from(capability) == self)
    }
}

impl std::fmt::Debug for v1::SecretValue {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("SecretValue(..)")
    }
}

impl v1::Session {
    pub fn is_running(&self) -> bool {
        self.state() == v1::SessionState::Running
    }

    /// The state as one word.
    pub fn state_name(&self) -> &'static str {
        match self.state() {
            v1::SessionState::Running => "running",
            v1::SessionState::Exited => "exited",
            v1::SessionState::Lost => "lost",
            v1::SessionState::Unspecified => "unknown",
        }
    }
}

impl lumbridge_core::lookup::Named for v1::Session {
    const KIND: &'static str = "session";
    const LIST_COMMAND: &'static str = "lumbridge ls";

    fn id(&self) -> &str {
        &self.id
    }

    fn name(&self) -> &str {
        &self.name
    }
}

impl v1::Finding {
    /// For what only some work needs: its absence has a remedy, and is no fault.
    pub fn optional(subject: &str, outcome: Result<String, lumbridge_core::Problem>) -> Self {
        Self { ok: true, ..Self::new(subject, outcome) }
    }

    pub fn new(subject: &str, outcome: Result<String, lumbridge_core::Problem>) -> Self {
        let subject = subject.to_owned();
        match outcome {
            Ok(detail) => Self { subject, ok: true, detail, remedy: String::new() },
            Err(problem) => Self {
                subject,
                ok: false,
                detail: problem.message,
                remedy: problem.hint.unwrap_or_default(),
            },
        }
    }
}
