//! Where programs keep keys, tokens and the sockets that hand them out.

/// From the home folder.
pub const IN_HOME: &[&str] = &[
    // Keys and passwords
    ".ssh",
    ".gnupg",
    ".password-store",
    ".1password",
    ".pki",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    "Library/Keychains",
    ".Xauthority",
    ".ICEauthority",
    // Clouds and clusters
    ".aws",
    ".azure",
    ".oci",
    ".aliyun",
    ".kube",
    ".docker",
    ".fly",
    ".wrangler",
    ".boto",
    ".s3cfg",
    ".databrickscfg",
    ".vault-token",
    ".terraformrc",
    ".terraform.d/credentials.tfrc.json",
    ".pulumi/credentials.json",
    // Forges, registries and databases
    ".git-credentials",
    ".git-credential-cache",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".pgpass",
    ".my.cnf",
    // What was typed, and browsers' cookies
    ".bash_history",
    ".zsh_history",
    ".local/share/fish/fish_history",
    ".mozilla",
    "Library/Cookies",
    "Library/Application Support/Firefox",
    "Library/Application Support/Google/Chrome",
    // Agents' logins. A manifest brings back its own.
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".gemini/oauth_creds.json",
    ".local/share/opencode/auth.json",
];

/// From `XDG_CONFIG_HOME`, and from `~/.config`.
pub const IN_CONFIG: &[&str] = &[
    "gcloud",
    "doctl",
    "hcloud",
    "scw",
    "rclone",
    ".wrangler",
    "containers/auth.json",
    "gh",
    "hub",
    "glab-cli",
    "git/credentials",
    "op",
    "1Password",
    "sops",
    "chromium",
    "google-chrome",
    "BraveSoftware",
];

/// Git replaces these whenever it uses them, and that takes a mount off.
pub const OFTEN_REPLACED: [&str; 2] = [".git-credentials", "credentials"];

/// Variables that lead to the desktop, the session bus and key agents.
pub const VARIABLES: [&str; 8] = [
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "GPG_AGENT_INFO",
    "SSH_AGENT_PID",
    "SSH_AUTH_SOCK",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "XDG_RUNTIME_DIR",
];
