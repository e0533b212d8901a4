//! Ids, each with its own type so that one cannot stand in for another.

use serde::{Deserialize, Serialize};

use crate::Problem;

/// Crockford's base 32: no letter that reads as a digit.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const LENGTH: usize = 16;

/// 80 bits from the system's generator. An id starts with a letter, so it never reads as a number.
fn random() -> String {
    use std::hash::{BuildHasher, RandomState};
    let word = || u128::from(RandomState::new().hash_one(fastrand::u64(..)));
    let bits = word() << 64 | word();
    let first = ALPHABET[10 + (bits >> 96) as usize % 22];
    let rest = (0..LENGTH - 1).map(|index| ALPHABET[(bits >> (5 * index)) as usize & 31]);
    std::iter::once(first).chain(rest).map(char::from).collect()
}

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn generate() -> Self {
                Self(random())
            }

            /// Wraps an id that the runtime made earlier.
            pub fn stored(id: impl Into<String>) -> Self {
                Self(id.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str(&self.0)
            }
        }
    };
}

id!(
    /// A machine with a runtime. Made once, with the database.
    HostId
);
id!(SessionId);
id!(TokenId);
id!(WorkspaceId);
id!(ProjectId);
id!(TaskId);
id!(CommentId);
id!(MessageId);
id!(NoteId);
id!(DiscardId);
id!(ForwardId);
id!(ConversationId);
id!(
    /// One accepted chance to run a prompt.
    AttemptId
);
id!(
    /// Makes a mutation safe to repeat. The caller chooses it.
    RequestId
);

impl RequestId {
    pub const MAX_BYTES: usize = 256;

    pub fn parse(text: &str) -> Result<Self, Problem> {
        if text.is_empty() || text.len() > Self::MAX_BYTES {
            return Err(Problem::invalid(format!(
                "a request id must have 1 to {} bytes",
                Self::MAX_BYTES
            ))
            .hint("use a fresh UUID for each request"));
        }
        Ok(Self(text.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_differ_and_start_with_a_letter() {
        let ids: std::collections::HashSet<_> = (0..10_000).map(|_| random()).collect();
        assert_eq!(ids.len(), 10_000);
        assert!(ids.iter().all(|id| id.len() == LENGTH && id.as_bytes()[0].is_ascii_lowercase()));
    }
}
