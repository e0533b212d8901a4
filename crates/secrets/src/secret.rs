//! A value that must not be printed or stored.

use std::fmt;

use lumbridge_core::Problem;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use zeroize::Zeroizing;

/// Half of what Linux allows in one variable.
pub const MAX_VALUE_BYTES: usize = 64 * 1024;

/// It has no `Display` or `Serialize`, and its memory is zeroed when it is dropped.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(Zeroizing<String>);

impl Secret {
    pub fn new(text: String) -> Self {
        Self(Zeroizing::new(text))
    }

    /// Takes what a variable and every keyring can hold. No error quotes it.
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        if bytes.len() > MAX_VALUE_BYTES {
            return Err(Problem::invalid("a secret can have at most 64 KiB")
                .hint("encrypt the data, and store its key"));
        }
        match std::str::from_utf8(bytes) {
            Ok("") => Err(Problem::invalid("the value is empty")
                .hint("type it at the prompt, or pipe it to standard input")),
            Ok(text) if !text.contains('\0') => Ok(Self::new(text.to_owned())),
            _ => Err(Problem::invalid("a secret must be UTF-8 text with no NUL byte")
                .hint("encode binary data with base64")),
        }
    }

    /// 256 random bits.
    pub fn generate() -> Result<Self, Problem> {
        let bytes: [u8; 32] = random()?;
        Ok(Self::new(bytes.iter().map(|byte| format!("{byte:02x}")).collect()))
    }

    /// The one way to read it.
    pub fn expose(&self) -> &str {
        &self.0
    }

    pub fn can_be_masked(&self) -> bool {
        self.0.trim().len() >= crate::MIN_MASKED_BYTES
    }

    /// Compares hashes, so that the time taken says nothing of the value.
    pub fn matches(&self, guess: &[u8]) -> bool {
        let hash = |bytes| ring::digest::digest(&ring::digest::SHA256, bytes);
        hash(self.0.as_bytes()).as_ref() == hash(guess).as_ref()
    }
}

pub(crate) fn random<const BYTES: usize>() -> Result<[u8; BYTES], Problem> {
    use ring::rand::{SecureRandom, SystemRandom};
    let mut bytes = [0; BYTES];
    let filled = SystemRandom::new().fill(&mut bytes);
    filled.map(|()| bytes).map_err(|_| Problem::internal("the system gave no random bytes"))
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret(..)")
    }
}

/// A secret that serialises as its value: for a private pipe, a keeper's memory, or a cipher.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exposed(pub Secret);

impl Serialize for Exposed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.expose())
    }
}

impl<'de> Deserialize<'de> for Exposed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| Self(Secret::new(text)))
    }
}
