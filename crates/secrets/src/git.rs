//! Git's side of a credential: the authority that it is for, and the helper protocol.

use std::collections::BTreeMap;
use std::fmt;

use lumbridge_core::Problem;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::Secret;

const HTTPS_PORT: u16 = 443;

/// A host and a port, always over HTTPS.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Authority {
    host: String,
    port: u16,
}

impl Authority {
    /// From git's `protocol` and `host`.
    pub fn asked(protocol: &str, authority: &str) -> Option<Self> {
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => {
                (host, port.parse().ok().filter(|&port| port != 0)?)
            }
            Some(_) => return None,
            None => (authority, HTTPS_PORT),
        };
        let is_plain = match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
            None => host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte)),
        };
        (protocol.eq_ignore_ascii_case("https") && is_plain && (1..256).contains(&host.len()))
            .then(|| Self { host: host.to_ascii_lowercase(), port })
    }

    /// From a host's name or a remote's URL, whose path is dropped. No error quotes it, since it may
    /// have a password in it.
    pub fn parse(url: &str) -> Result<Self, Problem> {
        let (protocol, rest) = url.split_once("://").unwrap_or(("https", url));
        Self::asked(protocol, rest.split('/').next().unwrap_or_default()).ok_or_else(|| {
            Problem::invalid("a git credential is for one HTTPS host, named without a user")
                .hint("give it as in https://github.com or https://git.example.com:8443")
        })
    }
}

impl fmt::Display for Authority {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            HTTPS_PORT => write!(formatter, "https://{}", self.host),
            port => write!(formatter, "https://{}:{port}", self.host),
        }
    }
}

/// Git's `key=value` lines. The last of a key counts.
pub fn attributes(request: &str) -> BTreeMap<&str, &str> {
    let lines = request.lines().take_while(|line| !line.is_empty());
    lines.filter_map(|line| line.split_once('=')).collect()
}

pub fn answer(username: &str, password: &Secret) -> Result<Zeroizing<String>, Problem> {
    // A line end would begin another attribute.
    if [username, password.expose()].iter().any(|text| text.contains(['\n', '\r', '\0'])) {
        return Err(Problem::invalid("a git credential must be on one line")
            .hint("`lumbridge secret rotate` gives it another value"));
    }
    Ok(Zeroizing::new(["username=", username, "\npassword=", password.expose(), "\n"].concat()))
}

/// For GIT_CONFIG_PARAMETERS, which git reads after every file. The empty helper drops the user's.
pub fn only_helper(executable: Option<&str>) -> String {
    let quote = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let own = executable.map(|path| format!("credential.helper=!{} git-credential", quote(path)));
    let settings = std::iter::once("credential.helper=".to_owned()).chain(own);
    settings.map(|setting| quote(&setting)).collect::<Vec<_>>().join(" ")
}
