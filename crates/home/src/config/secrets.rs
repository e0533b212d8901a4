//! `[secrets]`.

use std::path::{Path, PathBuf};

use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SecretBackend {
    #[default]
    Keyring,
    File,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Secrets {
    /// `"keyring"`, or `"file"` for [an encrypted file](secrets.md#where-values-are-kept). Default:
    /// `"keyring"`.
    pub backend: SecretBackend,
    /// The file with its passphrase: an absolute path, one from `~/`, or one beside `config.toml`.
    /// Default: none.
    passphrase_file: Option<PathBuf>,
}

impl Secrets {
    /// `~` is the user's home, and a relative path starts beside `config_file`.
    pub fn passphrase_file(&self, config_file: &Path) -> Option<PathBuf> {
        let path = self.passphrase_file.as_ref().filter(|path| !path.as_os_str().is_empty())?;
        Some(match (path.strip_prefix("~"), crate::user::home_folder()) {
            (Ok(rest), Ok(home)) => home.join(rest),
            _ => config_file.parent().unwrap_or(config_file).join(path),
        })
    }
}
