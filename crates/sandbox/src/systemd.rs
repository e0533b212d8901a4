//! Limits on memory and processes, through a scope of the user's systemd.

pub const PROGRAM: &str = "systemd-run";

/// From systemd 254, which would otherwise replace `$NAME` in the command. Earlier ones refuse it.
pub const LITERAL: &str = "--expand-environment=no";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Bytes, or a share such as `75%`.
    pub memory: String,
    pub processes: u32,
}

impl Limits {
    /// The command follows, and takes the place of `systemd-run`.
    pub fn arguments(&self, literal: bool) -> Vec<String> {
        let fixed = ["--user", "--scope", "--quiet", "--collect"].into_iter();
        let mut words: Vec<String> =
            fixed.chain(literal.then_some(LITERAL)).map(Into::into).collect();
        words.push(format!("--property=MemoryMax={}", self.memory));
        words.push(format!("--property=TasksMax={}", self.processes));
        words.push("--".into());
        words
    }
}
