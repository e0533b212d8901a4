//! The Unix sockets that programs outside listen on. Linux lists them; macOS needs no list.

use std::path::PathBuf;

/// `__SO_ACCEPTCON`, as the list prints it.
const LISTENING: &str = "00010000";

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Listening {
    pub paths: Vec<PathBuf>,
    /// These have no file to hide, and belong to the network.
    pub abstract_names: Vec<String>,
}

impl Listening {
    pub fn now() -> Self {
        Self::parse(&String::from_utf8_lossy(&std::fs::read("/proc/net/unix").unwrap_or_default()))
    }

    pub fn parse(list: &str) -> Self {
        let mut found = Self::default();
        for line in list.lines().filter(|line| line.split_whitespace().nth(3) == Some(LISTENING)) {
            match line.find(['/', '@']).map(|start| &line[start..]) {
                Some(name) if name.starts_with('@') => found.abstract_names.push(name.into()),
                Some(path) => found.paths.push(path.into()),
                None => {}
            }
        }
        found
    }

    /// An abstract socket of a display, a bus or a key agent.
    pub fn desktop_socket(&self) -> Option<&str> {
        let is_desktop = |name: &&String| {
            [".X11-unix", "dbus", "wayland", "ssh", "keyring"]
                .iter()
                .any(|part| name.contains(part))
        };
        self.abstract_names.iter().find(is_desktop).map(String::as_str)
    }
}
