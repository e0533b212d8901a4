//! The system's keyring, reached from a process of its own that takes one request on standard input.
//!
//! The Secret Service client finds its bus only through the environment, and may wait for ever on a
//! dialog. A process can be given the caller's bus, can be ended, and remembers no failure.

use std::io::{Read, Write};

use keyring_core::api::CredentialStoreApi;
use keyring_core::{Entry, Error};
use lumbridge_core::Problem;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::{Exposed, Secret};

const SERVICE: &str = "lumbridge";

/// The runtime gives up sooner, unless it has crashed.
const LIFETIME: std::time::Duration = std::time::Duration::from_secs(60);

pub const OR_CHOOSE_THE_FILE: &str =
    "or set `backend = \"file\"` and `passphrase_file` under [secrets] in the configuration";

#[derive(Serialize, Deserialize)]
pub struct Request {
    /// Keeps two instances of one user apart.
    pub host_id: String,
    pub operation: Operation,
}

#[derive(Serialize, Deserialize)]
pub enum Operation {
    Read(Vec<String>),
    /// No value deletes the name.
    Write(String, Option<Exposed>),
}

/// For a read, each name's value.
pub type Response = Result<Vec<Option<Exposed>>, Problem>;

pub fn serve() -> Result<(), Problem> {
    std::thread::spawn(|| {
        std::thread::sleep(LIFETIME);
        std::process::exit(1);
    });
    let mut input = Zeroizing::new(Vec::new());
    std::io::stdin().read_to_end(&mut input).map_err(Problem::internal)?;
    // The parser's own message may quote the input.
    let request = serde_json::from_slice(&input).map_err(|_| Problem::invalid("a bad request"))?;
    let response: Response = answer(request).map_err(explain);
    let output = Zeroizing::new(serde_json::to_vec(&response).map_err(Problem::internal)?);
    let mut stdout = std::io::stdout();
    stdout.write_all(&output).and_then(|()| stdout.flush()).map_err(Problem::internal)
}

fn answer(Request { host_id, operation }: Request) -> Result<Vec<Option<Exposed>>, Error> {
    #[cfg(target_os = "linux")]
    let store = zbus_secret_service_keyring_store::Store::new()?;
    #[cfg(target_os = "macos")]
    let store = apple_native_keyring_store::keychain::Store::new()?;
    let entry = |name: &str| store.build(SERVICE, &format!("{name}@{host_id}"), None);
    let read = |entry: Entry| match entry.get_password() {
        Err(Error::NoEntry) => Ok(None),
        value => value.map(|value| Some(Exposed(Secret::new(value)))),
    };
    match operation {
        Operation::Read(names) => names.iter().map(|name| read(entry(name)?)).collect(),
        Operation::Write(name, Some(value)) => {
            entry(&name)?.set_password(value.0.expose()).map(|()| Vec::new())
        }
        Operation::Write(name, None) => match entry(&name)?.delete_credential() {
            Ok(()) | Err(Error::NoEntry) => Ok(Vec::new()),
            Err(error) => Err(error),
        },
    }
}

pub fn locked() -> Problem {
    let how = if cfg!(target_os = "macos") {
        "`security unlock-keychain`"
    } else {
        "your desktop's password manager or `gnome-keyring-daemon --unlock`"
    };
    Problem::refused("the keyring is locked, or has no default collection")
        .hint(format!("unlock it with {how} and try again, {OR_CHOOSE_THE_FILE}"))
}

fn explain(error: Error) -> Problem {
    match error {
        Error::NoStorageAccess(_) => locked(),
        Error::PlatformFailure(cause) => {
            let how = if cfg!(target_os = "macos") {
                "log in to the desktop, unlock the keychain"
            } else {
                "start and unlock a Secret Service, as `gnome-keyring-daemon --unlock` does,"
            };
            Problem::refused(format!("cannot reach the keyring: {cause}"))
                .hint(format!("{how} and try again, {OR_CHOOSE_THE_FILE}"))
        }
        // The others' messages may quote what they found.
        _ => Problem::refused("the keyring's entry for it is doubled or is not text")
            .hint("delete it in your password manager, and set it again"),
    }
}
