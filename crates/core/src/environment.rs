//! Which environment variables may cross from one process to another. All others stay behind.

/// Where an instance keeps its files. The runtime and its sessions must agree on these.
pub const INSTANCE: [&str; 4] = ["HOME", "LUMBRIDGE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];

/// Names the session that a process runs in.
pub const SESSION: &str = "LUMBRIDGE_SESSION";

/// The token that a client uses instead of the owner's.
pub const TOKEN: &str = "LUMBRIDGE_TOKEN";

/// The full path of `lumbridge`, for an agent's hooks.
pub const EXECUTABLE: &str = "LUMBRIDGE_BIN";

/// Set in a sandbox, where no runtime can be started.
pub const SANDBOX: &str = "LUMBRIDGE_SANDBOX";

/// Lets a session's git ask for its credential. Agents strip names with KEY, SECRET or TOKEN.
pub const GIT_CHANNEL: &str = "LUMBRIDGE_GIT_CHANNEL";

/// The variables that hold secrets, with commas between them.
pub const MASKED: &str = "LUMBRIDGE_MASKED";

/// Not a variable: the entry among a caller's that gives its file mode mask, in octal.
pub const UMASK: &str = "umask";

pub fn is_locale(name: &str) -> bool {
    const CATEGORIES: [&str; 13] = [
        "ADDRESS",
        "ALL",
        "COLLATE",
        "CTYPE",
        "IDENTIFICATION",
        "MEASUREMENT",
        "MESSAGES",
        "MONETARY",
        "NAME",
        "NUMERIC",
        "PAPER",
        "TELEPHONE",
        "TIME",
    ];
    matches!(name, "LANG" | "LANGUAGE" | "TZ")
        || name.strip_prefix("LC_").is_some_and(|category| CATEGORIES.contains(&category))
}

/// What only the client that asks for a session can know: its home, shell, locale and desktop.
pub fn comes_from_caller(name: &str) -> bool {
    is_locale(name)
        || matches!(
            name,
            "DBUS_SESSION_BUS_ADDRESS"
                | "DISPLAY"
                | "HOME"
                | "SHELL"
                | "TMPDIR"
                | "WAYLAND_DISPLAY"
                | "XAUTHORITY"
                | "XDG_CURRENT_DESKTOP"
                | "XDG_RUNTIME_DIR"
                | "XDG_SESSION_TYPE"
        )
}

/// What a session takes from the user's login shell.
pub fn comes_from_login(name: &str) -> bool {
    is_locale(name)
        || matches!(
            name,
            "BROWSER"
                | "EDITOR"
                | "MANPATH"
                | "PAGER"
                | "PATH"
                | "VISUAL"
                | "XDG_CACHE_HOME"
                | "XDG_CONFIG_DIRS"
                | "XDG_DATA_DIRS"
                | "XDG_STATE_HOME"
        )
}

/// What Lumbridge's own runs of git and gh take from the login shell and from the caller. None of
/// them says which repository to use, as those that a hook is given do.
pub fn is_for_git(name: &str) -> bool {
    const PREFIXES: [&str; 7] =
        ["GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_", "GIT_LFS_", "GIT_SSH", "GIT_SSL_", "GH_"];
    PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || name.to_ascii_lowercase().ends_with("_proxy")
        || matches!(
            name,
            "EMAIL"
                | "GITHUB_TOKEN"
                | "GIT_ALLOW_PROTOCOL"
                | "GNUPGHOME"
                | "PATH"
                | "SSL_CERT_DIR"
                | "SSL_CERT_FILE"
                | "XDG_CONFIG_HOME"
        )
}

/// The `umask` among a caller's variables.
pub fn umask(caller: &std::collections::BTreeMap<String, String>) -> u32 {
    caller.get(UMASK).and_then(|mask| u32::from_str_radix(mask, 8).ok()).unwrap_or(0o022) & 0o777
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_markers_and_credentials_stay_behind() {
        for name in ["LC_TERMINAL", "TMUX", "CLAUDECODE", "GITHUB_TOKEN", "LUMBRIDGE_TOKEN"] {
            assert!(!comes_from_caller(name) && !comes_from_login(name), "{name}");
        }
    }
}
