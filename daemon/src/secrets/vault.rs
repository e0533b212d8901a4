//! Where values are kept: the keyring, or the encrypted file if the user chose it.

use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use lumbridge_core::Problem;
use lumbridge_home::config::SecretBackend;
use lumbridge_home::{Home, executables};
use lumbridge_secrets::file::EncryptedFile;
use lumbridge_secrets::keyring::{self, Operation, Request, Response};
use lumbridge_secrets::{Exposed, Secret};
use tokio::io::AsyncWriteExt;
use zeroize::Zeroizing;

use crate::rpc::blocking;
use crate::sessions::{CallerEnv, Sessions};
use crate::settings::Settings;

/// Time to type a password into the desktop's dialog.
const KEYRING_PATIENCE: Duration = Duration::from_secs(45);

const BUS: &str = "DBUS_SESSION_BUS_ADDRESS";

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(rename_all = "lowercase")]
pub enum Place {
    Keyring,
    File,
    /// In memory, from another host.
    Lent,
}

impl Place {
    pub fn name(self) -> &'static str {
        match self {
            Self::Keyring => "keyring",
            Self::File => "file",
            Self::Lent => "lent",
        }
    }
}

/// It caches no value, so a keyring that is locked again is obeyed.
pub struct Vault {
    pub home: Home,
    pub host_id: String,
    pub settings: Settings,
    pub sessions: Sessions,
    pub file: Arc<Mutex<EncryptedFile>>,
    /// So that many launches raise one unlock dialog.
    pub keyring_turn: tokio::sync::Mutex<()>,
}

impl Vault {
    pub fn chosen(&self) -> Place {
        match self.settings.load().config.secrets.backend {
            SecretBackend::Keyring => Place::Keyring,
            SecretBackend::File => Place::File,
        }
    }

    /// From the store that is chosen now.
    pub async fn read(
        &self,
        names: Vec<String>,
        caller: &CallerEnv,
    ) -> Result<Vec<Option<Secret>>, Problem> {
        if names.is_empty() {
            Ok(Vec::new())
        } else if self.chosen() == Place::File {
            self.in_file(move |file, path, key| file.read(path, key, &names)).await
        } else {
            let values = self.in_keyring(Operation::Read(names), caller).await?;
            Ok(values.into_iter().map(|value| value.map(|value| value.0)).collect())
        }
    }

    /// No value deletes the name.
    pub async fn write(
        &self,
        place: Place,
        name: &str,
        value: Option<Secret>,
        caller: &CallerEnv,
    ) -> Result<(), Problem> {
        let name = name.to_owned();
        if place == Place::File {
            self.in_file(move |file, path, key| file.write(path, key, &name, value)).await
        } else {
            self.in_keyring(Operation::Write(name, value.map(Exposed)), caller).await.map(drop)
        }
    }

    async fn in_file<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut EncryptedFile, &Path, &Path) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let config = self.home.config_file();
        let key = self.settings.load().config.secrets.passphrase_file(config).ok_or_else(|| {
            Problem::refused("the encrypted file needs a passphrase").hint(format!(
                "put one in a private file, and name that as `passphrase_file` under [secrets] in {}",
                config.display()
            ))
        })?;
        let (file, path) = (self.file.clone(), self.home.secrets_file());
        blocking(move || {
            work(&mut file.lock().unwrap_or_else(PoisonError::into_inner), &path, &key)
        })
        .await?
    }

    async fn in_keyring(&self, operation: Operation, caller: &CallerEnv) -> Response {
        self.sessions.remember_desktop(caller);
        let mut desktop =
            if caller.contains_key(BUS) { caller.clone() } else { self.sessions.desktop() };
        desktop
            .extend(caller.get_key_value("XDG_RUNTIME_DIR").map(|(k, v)| (k.clone(), v.clone())));
        desktop.retain(|name, _| matches!(name.as_str(), BUS | "XDG_RUNTIME_DIR"));
        let mut command = tokio::process::Command::new(executables::find(executables::RUNTIME)?);
        command
            .arg("--keyring")
            .env_clear()
            .envs(self.home.environment())
            .envs(desktop)
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true);
        let request = Request { host_id: self.host_id.clone(), operation };
        let request = Zeroizing::new(serde_json::to_vec(&request).map_err(Problem::internal)?);
        let ask = async {
            let _turn = self.keyring_turn.lock().await;
            let mut child = command.spawn()?;
            if let Some(mut input) = child.stdin.take() {
                input.write_all(&request).await?;
            }
            child.wait_with_output().await.map(|output| Zeroizing::new(output.stdout))
        };
        let answer = tokio::time::timeout(KEYRING_PATIENCE, ask).await;
        let answer = answer
            .map_err(|_| Problem {
                message: "the keyring has not answered for 45 s, and may be locked".into(),
                ..keyring::locked()
            })?
            .map_err(|error| Problem::io("ask the keyring", &error))?;
        // The parser's own message may quote a value.
        serde_json::from_slice(&answer).unwrap_or_else(|_| {
            Err(Problem::refused("the keyring's client ended without an answer")
                .hint(format!("try again, {}", keyring::OR_CHOOSE_THE_FILE)))
        })
    }
}
