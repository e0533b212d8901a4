//! The command that leads to a host.
//!
//! ssh hands its words to the account's shell, joined by spaces, and `kubectl exec` runs them as
//! they are. So the words need no quoting in any shell: they only start `/bin/sh`, which reads the
//! real command from standard input.

use lumbridge_core::Problem;
use lumbridge_core::text::{is_unsafe, one_line};
use serde::{Deserialize, Serialize};

const MAX_NAME_BYTES: usize = 64;
const MAX_TEXT_BYTES: usize = 4096;
const MAX_SSH_ARGS: usize = 64;

/// No terminal, agent or display. `--ssh-arg` follows, and a later flag wins.
const SSH_FLAGS: [&str; 3] = ["-T", "-a", "-x"];

/// These follow `--ssh-arg`, since the first value of an option wins. None concerns host keys.
const SSH_OPTIONS: [&str; 6] = [
    "ClearAllForwardings=yes",
    "PermitLocalCommand=no",
    "RemoteCommand=none",
    // A master that this link started would take the user's other logins down with it.
    "ControlMaster=no",
    // A quieter ssh would not say why it failed.
    "LogLevel=INFO",
    "ServerAliveInterval=30",
];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Way {
    Ssh(String),
    Tailscale(String),
    Via(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Route {
    pub way: Way,
    pub ssh_args: Vec<String>,
    pub remote_bin: Option<String>,
    pub remote_home: Option<String>,
}

/// A name travels in a header, and is typed after `--host`.
pub fn check_name(name: &str) -> Result<(), Problem> {
    if name.eq_ignore_ascii_case("local") {
        return Err(Problem::invalid("`local` is this machine").hint("choose another name"));
    }
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-@".contains(&byte);
    let starts_well = name.starts_with(|first: char| first.is_ascii_alphanumeric());
    if starts_well && name.len() <= MAX_NAME_BYTES && name.bytes().all(allowed) {
        return Ok(());
    }
    Err(Problem::invalid(format!("\"{}\" cannot be a host's name", one_line(name))).hint(format!(
        "use up to {MAX_NAME_BYTES} ASCII letters, digits and . _ - @, with a letter or digit first"
    )))
}

fn check_text(what: &str, text: &str) -> Result<(), Problem> {
    if text.is_empty() || text.len() > MAX_TEXT_BYTES || text.chars().any(is_unsafe) {
        return Err(Problem::invalid(format!(
            "{what} must be one line of 1 to {MAX_TEXT_BYTES} bytes"
        ))
        .hint("check what was pasted"));
    }
    Ok(())
}

fn check_destination(destination: &str) -> Result<(), Problem> {
    check_text("a destination", destination)?;
    let refuse = |why: &str, hint: &str| {
        Err(Problem::invalid(format!("the destination \"{destination}\" {why}")).hint(hint))
    };
    let address = destination.strip_prefix("ssh://").unwrap_or(destination);
    if address.split('@').any(|part| part.starts_with('-')) {
        return refuse("starts with a dash", "give [USER@]HOST; options go in --ssh-arg");
    }
    // ssh puts the name into ProxyCommand and Match commands, unquoted.
    let is_special =
        |character: char| character.is_whitespace() || "'\"`$;&|<>(){}".contains(character);
    if destination.contains(is_special) || address.ends_with('@') {
        return refuse("is not a host's address", "give [USER@]HOST; options go in --ssh-arg");
    }
    Ok(())
}

fn prefix_words(prefix: &str) -> Result<Vec<String>, Problem> {
    let hint = "give a command that runs its arguments there, such as \"kubectl exec -i POD --\"";
    let words = shell_words::split(prefix)
        .map_err(|error| Problem::invalid(format!("cannot read --via: {error}")).hint(hint))?;
    match words.first() {
        None => Err(Problem::invalid("--via is empty").hint(hint)),
        Some(first) if first.starts_with('-') => {
            Err(Problem::invalid(format!("--via \"{first}\" starts with a dash")).hint(hint))
        }
        Some(_) => Ok(words),
    }
}

impl Route {
    pub fn check(&self) -> Result<(), Problem> {
        match &self.way {
            Way::Ssh(destination) | Way::Tailscale(destination) => check_destination(destination)?,
            Way::Via(prefix) => {
                check_text("--via", &prefix.replace(['\n', '\t'], " "))?;
                prefix_words(prefix)?;
            }
        }
        if !self.ssh_args.is_empty() && !matches!(self.way, Way::Ssh(_)) {
            return Err(Problem::invalid("--ssh-arg goes only with --ssh").hint("leave it out"));
        }
        if self.ssh_args.len() > MAX_SSH_ARGS {
            return Err(Problem::invalid(format!("a host takes at most {MAX_SSH_ARGS} --ssh-arg"))
                .hint("put them in ~/.ssh/config"));
        }
        self.ssh_args.iter().try_for_each(|argument| check_text("--ssh-arg", argument))?;
        self.remote_bin.iter().try_for_each(|path| check_text("--remote-bin", path))?;
        self.remote_home.iter().try_for_each(|path| check_text("--remote-home", path))
    }

    /// The program and its arguments. `purpose` is for whoever lists processes: `sh -s` runs none of
    /// it. With `alone`, ssh shares no connection that is already open.
    pub fn command(&self, purpose: &[&str], alone: bool) -> Vec<String> {
        let mut words: Vec<String> = Vec::new();
        let mut add = |more: &[&str]| words.extend(more.iter().map(|word| word.to_string()));
        match &self.way {
            Way::Ssh(destination) => {
                add(&["ssh"]);
                add(&SSH_FLAGS);
                self.ssh_args.iter().for_each(|argument| add(&[argument]));
                SSH_OPTIONS.iter().for_each(|option| add(&["-o", option]));
                add(if alone { &["-S", "none"] } else { &[] });
                add(&["--", destination]);
            }
            Way::Tailscale(destination) => add(&["tailscale", "ssh", destination]),
            Way::Via(prefix) => {
                prefix_words(prefix).unwrap_or_default().iter().for_each(|word| add(&[word]));
            }
        }
        add(&["/bin/sh", "-s", "lumbridge"]);
        add(purpose);
        words
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn route(way: Way) -> Route {
        Route { way, ssh_args: Vec::new(), remote_bin: None, remote_home: None }
    }

    #[test]
    fn ssh_gets_the_users_arguments_where_they_win() {
        let ssh_args = vec!["-A".into(), "-oLogLevel=DEBUG".into()];
        let words = Route { ssh_args, ..route(Way::Ssh("a@b".into())) }.command(&["x"], true);
        let line = words.join(" ");
        assert!(line.starts_with("ssh -T -a -x -A -oLogLevel=DEBUG -o "), "{line}");
        assert!(line.ends_with(" -S none -- a@b /bin/sh -s lumbridge x"), "{line}");
        assert!(!line.contains("HostKey") && !line.contains("KnownHosts"));
    }

    #[test]
    fn destinations_stay_destinations() {
        for good in ["box", "ada@10.0.0.7", "ssh://ada@box:2222", "fe80::1%eth0", "a@corp@box"] {
            route(Way::Ssh(good.into())).check().unwrap();
        }
        for bad in ["", "-oProxyCommand=x", "a@-b", "ssh://-b", "a b", "a;b", "$(x)", "a\nb", "a@"]
        {
            assert!(route(Way::Ssh(bad.into())).check().is_err(), "{bad}");
            assert!(route(Way::Tailscale(bad.into())).check().is_err(), "{bad}");
        }
        for bad in ["", " ", "'open", "-x y"] {
            assert!(route(Way::Via(bad.into())).check().is_err(), "{bad}");
        }
    }
}
