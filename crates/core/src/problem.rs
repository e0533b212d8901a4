//! The one error shape that crosses the API and reaches users.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// What a program can act on; the message is for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    /// The request is wrong, whatever the state.
    Invalid,
    NotFound,
    /// The request does not fit the present state.
    Refused,
    /// The request id was used for something else.
    Conflict,
    Unauthenticated,
    Denied,
    /// A disk or a bounded queue is full.
    Exhausted,
    /// The two sides share no API version.
    Incompatible,
    /// The runtime cannot be reached. Repeating the request is safe.
    Unreachable,
    /// The call is for another host, which cannot be reached. A mutation was not sent.
    HostAway,
    /// A mutation was sent to another host, and the link broke before its answer came.
    DeliveryUnknown,
    Internal,
}

/// A failure, with the object that it concerns and the next step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub kind: ProblemKind,
    pub message: String,
    pub hint: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missing: Option<Box<MissingSecret>>,
}

/// What a client must ask the user for, before it repeats the request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MissingSecret {
    pub name: String,
    pub host_id: String,
}

impl Problem {
    pub fn new(kind: ProblemKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), hint: None, missing: None }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(ProblemKind::Invalid, message)
    }

    pub fn not_found(message: impl Display) -> Self {
        Self::new(ProblemKind::NotFound, message)
    }

    pub fn refused(message: impl Display) -> Self {
        Self::new(ProblemKind::Refused, message)
    }

    pub fn internal(message: impl Display) -> Self {
        Self::new(ProblemKind::Internal, message).hint("`lumbridge runtime logs` may say more")
    }

    /// A failed file operation. `doing` completes "cannot …".
    pub fn io(doing: impl Display, error: &std::io::Error) -> Self {
        use std::io::ErrorKind::{
            IsADirectory, NotADirectory, NotFound, PermissionDenied, QuotaExceeded,
            ReadOnlyFilesystem, StorageFull,
        };
        let message = format!("cannot {doing}: {error}");
        match error.kind() {
            StorageFull | QuotaExceeded => Self::disk_full(message),
            PermissionDenied | ReadOnlyFilesystem => {
                Self::refused(message).hint("check its owner and permissions")
            }
            NotFound | NotADirectory => Self::not_found(message).hint("check the path"),
            IsADirectory => Self::invalid(message).hint("name a file"),
            _ => Self::refused(message).hint("`lumbridge doctor` checks the installation"),
        }
    }

    pub fn disk_full(message: impl Display) -> Self {
        Self::new(ProblemKind::Exhausted, message)
            .hint("free some disk space; `lumbridge kill` and `lumbridge rm` still work")
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Display) -> Self {
        self.hint = Some(hint.to_string());
        self
    }

    /// The lines that a command prints on standard error.
    pub fn report(&self) -> String {
        match &self.hint {
            Some(hint) => format!("error: {}\nhint: {hint}\n", self.message),
            None => format!("error: {}\n", self.message),
        }
    }
}
