//! Secrets: their stores, their grants, the mask, and git's credential.

mod forge;
mod git;
mod grants;
mod hosts;
mod keyring;
mod masking;
mod stores;

use crate::support::TestHome;

pub const CANARY: &str = "canary-7Hq2vX9mKp4Lz8Rw3Nt6Yb1c";
pub const SECOND: &str = "second-Jd5Gs0Uf7Ea2Wm9Vk4Qx";

pub fn stars(value: &str) -> String {
    "*".repeat(value.len())
}

/// Shell text that prints a variable in a form that the mask does not know.
fn reversing(variable: &str) -> String {
    format!("echo \"[$(printenv {variable} | rev)]\"")
}

fn reversed(value: &str) -> String {
    format!("[{}]", value.chars().rev().collect::<String>())
}

impl TestHome {
    pub fn keep_secrets_in_a_file(&self) {
        let passphrase = self.write("passphrase", "correct horse\n");
        self.configure(&format!(
            "[secrets]\nbackend = \"file\"\npassphrase_file = {passphrase:?}\n"
        ));
    }

    /// A home whose secret `token` is the canary.
    pub fn with_token() -> Self {
        let home = Self::new();
        home.keep_secrets_in_a_file();
        home.set_secret("token", CANARY);
        home
    }

    /// Returns the warnings.
    #[track_caller]
    pub fn set_secret(&self, name: &str, value: &str) -> String {
        let ran = self.piped(&["secret", "set", name], format!("{value}\n").into());
        assert_eq!((ran.status, ran.text()), (0, String::new()), "{}", ran.stderr);
        ran.stderr
    }

    /// Runs a bash script with `token` in `TOKEN`.
    #[track_caller]
    fn with_secret(&self, name: &str, script: &str) {
        self.ok(&["run", "--name", name, "--secret", "TOKEN=token", "--", "bash", "-c", script]);
    }

    /// The last line that a session printed before it ended.
    #[track_caller]
    fn last_line(&self, session: &str) -> String {
        self.wait_for_exit(session);
        self.ok(&["history", session]).trim_end().lines().last().unwrap_or_default().into()
    }

    #[track_caller]
    fn audit(&self, name: &str) -> String {
        let events = self.rows(&["secret", "audit", name]);
        events.iter().map(|event| event["action"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    }

    /// Searches every file of the instance and of its user, with history decompressed, and the command
    /// line of each of its processes. Returns how many files were compressed.
    #[track_caller]
    pub fn assert_nowhere(&self, value: &str) -> usize {
        // Its end, since a start that came by itself is shown.
        let needle = &value[value.len() - 10..];
        let has = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains(needle);
        let mut compressed = 0;
        for entry in [&self.data, &self.user].into_iter().flat_map(walkdir::WalkDir::new).flatten()
        {
            let path = entry.path();
            let read = entry.file_type().is_file().then(|| std::fs::read(path).ok());
            let mut bytes = read.flatten().unwrap_or_default();
            if path.extension().is_some_and(|extension| extension == "zst") {
                bytes = zstd::decode_all(&bytes[..]).unwrap();
                compressed += 1;
            }
            assert!(!has(&bytes), "the value is in {}", path.display());
        }
        for pid in self.processes() {
            let command = std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
            assert!(!has(&command), "the value is in {}", command.escape_ascii());
        }
        compressed
    }
}
