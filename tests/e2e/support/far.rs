//! Another host: a real sshd on loopback, with throw-away keys and an instance of its own.

use std::path::{Path, PathBuf};
use std::process::Command;

use futures_util::StreamExt;
use lumbridge_api::v1;
use serde_json::Value;

use super::network::Network;
use super::{TestHome, block_on};

const SSHD: &str = "/usr/sbin/sshd";

/// It is also its `Network`, which can be cut and frozen.
pub struct Far {
    // First, so that nothing arrives while the instance is being ended.
    network: Network,
    /// Runs commands there, as someone who sits at it.
    pub home: TestHome,
    /// The keys and configuration of both sides.
    pub folder: PathBuf,
}

impl std::ops::Deref for Far {
    type Target = Network;

    fn deref(&self) -> &Network {
        &self.network
    }
}

impl Far {
    /// With the built executables on its PATH.
    pub fn new() -> Self {
        let home = TestHome::new();
        let folder = home.user.with_file_name("ssh");
        std::fs::create_dir(&folder).unwrap();
        if rustix::process::geteuid().is_root() {
            std::fs::create_dir_all("/run/sshd").unwrap();
        }
        assert!(Path::new(SSHD).exists(), "these tests need openssh-server");
        let files = folder.clone();
        let network = Network::new(move || {
            let mut sshd = Command::new(SSHD);
            sshd.arg("-i")
                .arg("-f")
                .arg(files.join("sshd_config"))
                .arg("-E")
                .arg(files.join("log"));
            sshd
        });
        let far = Self { network, home, folder };
        far.make_key("host_key", "");
        far.make_key("key", "");
        let known = format!("[127.0.0.1]:{} {}", far.port, far.read("host_key.pub"));
        std::fs::write(far.folder.join("known_hosts"), known).unwrap();
        std::fs::copy(far.folder.join("key.pub"), far.folder.join("authorized_keys")).unwrap();
        std::fs::write(far.folder.join("config"), far.client_config("far")).unwrap();
        far.configure_sshd(&format!("{}:/usr/local/bin:/usr/bin:/bin", far.home.bin.display()), "");
        far
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.join(name)).unwrap_or_default()
    }

    /// Replaces any key of that name.
    pub fn make_key(&self, name: &str, passphrase: &str) {
        let path = self.folder.join(name);
        let _ = std::fs::remove_file(&path);
        let arguments = ["-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f"];
        assert!(Command::new("ssh-keygen").args(arguments).arg(path).status().unwrap().success());
    }

    /// For the next connection. `path` is the PATH of its logins, and the lines in `first` win.
    pub fn configure_sshd(&self, path: &str, first: &str) {
        let (folder, user, data) =
            (self.folder.display(), self.home.user.display(), self.home.data.display());
        let config = format!(
            "{first}
            HostKey {folder}/host_key
            AuthorizedKeysFile {folder}/authorized_keys
            StrictModes no
            UsePAM no
            PasswordAuthentication no
            KbdInteractiveAuthentication no
            PermitUserRC no
            SetEnv HOME={user} LUMBRIDGE_HOME={data} PATH={path} LANG=C.UTF-8
            "
        );
        std::fs::write(self.folder.join("sshd_config"), config).unwrap();
    }

    /// An ssh configuration in which it is called `alias`, and nothing of the real user's is used.
    pub fn client_config(&self, alias: &str) -> String {
        let (folder, port) = (self.folder.display(), self.port);
        format!(
            "Host {alias}
            HostName 127.0.0.1
            Port {port}
            IdentityFile {folder}/key
            IdentitiesOnly yes
            IdentityAgent none
            UserKnownHostsFile {folder}/known_hosts
            GlobalKnownHostsFile /dev/null
            UpdateHostKeys no
            KexAlgorithms curve25519-sha256
            "
        )
    }

    /// What follows `ssh`, destination included.
    pub fn ssh_args(&self) -> [String; 3] {
        ["-F".into(), self.folder.join("config").display().to_string(), "far".into()]
    }

    /// The arguments of `lumbridge` that add it.
    pub fn adding(&self, name: &str) -> Vec<String> {
        let [flag, config, destination] = self.ssh_args();
        let words =
            ["host", "add", name, "--ssh", &destination, "--ssh-arg", &flag, "--ssh-arg", &config];
        words.map(str::to_owned).into()
    }

    /// Adds it with further flags, whether or not it can be reached.
    #[track_caller]
    pub fn offer_to(&self, near: &TestHome, name: &str, flags: &[&str]) {
        let words = self.adding(name);
        near.ok(&[&words.iter().map(String::as_str).collect::<Vec<_>>(), flags].concat());
    }

    /// Adds it, and waits until it is ready.
    #[track_caller]
    pub fn add_to(&self, near: &TestHome, name: &str) {
        self.offer_to(near, name, &[]);
        near.wait_for_host(name, "ready");
    }
}

impl Drop for Far {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("sshd's log:\n{}", self.read("log"));
        }
    }
}

impl TestHome {
    /// A host's row in `host ls --json`.
    #[track_caller]
    pub fn host(&self, name: &str) -> Value {
        let hosts = self.json(&["host", "ls"]);
        let found = hosts.as_array().unwrap().iter().find(|row| row["name"] == name);
        found.unwrap_or_else(|| panic!("no {name} in {hosts}")).clone()
    }

    #[track_caller]
    pub fn wait_for_host(&self, name: &str, state: &str) -> v1::Host {
        self.wait_until_host(name, |host| {
            assert!(state == "blocked" || host.state_name() != "blocked", "{:?}", host.error);
            host.state_name() == state
        })
    }

    #[track_caller]
    pub fn wait_until_host(&self, name: &str, wanted: impl Fn(&v1::Host) -> bool) -> v1::Host {
        block_on(async {
            let mut changes =
                std::pin::pin!(lumbridge_client::watch::follow(self.client(), |api| async move {
                    api.hosts().watch(v1::WatchHostsRequest::default()).await
                }));
            loop {
                let hosts = changes.next().await.unwrap().unwrap_or_default().changed;
                if let Some(host) = hosts.into_iter().find(|host| host.name == name && wanted(host))
                {
                    return host;
                }
            }
        })
    }

    /// Does what ends a host's link, and waits for the next one.
    #[track_caller]
    pub fn relink(&self, name: &str, end_it: impl FnOnce()) -> v1::Host {
        let before = self.wait_for_host(name, "ready").generation;
        end_it();
        self.wait_until_host(name, |host| host.is_ready() && host.generation > before)
    }
}
