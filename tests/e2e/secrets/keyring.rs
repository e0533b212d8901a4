//! GNOME's Secret Service, on a bus of the test's own that can start nothing by itself.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use futures_util::StreamExt;
use zbus::zvariant::ObjectPath;

use crate::support::block_on;

const NAME: &str = "org.freedesktop.secrets";

pub struct Keyring {
    pub address: String,
    bus: Child,
    service: Option<Child>,
    folder: tempfile::TempDir,
}

impl Keyring {
    /// Only the bus.
    pub fn absent() -> Self {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        let address = format!("unix:path={}/bus", folder.path().display());
        let config = format!(
            "<busconfig><type>session</type><listen>{address}</listen><policy context='default'>\
             <allow send_destination='*'/><allow receive_sender='*'/><allow own='*'/></policy></busconfig>"
        );
        std::fs::write(folder.path().join("bus.conf"), config).unwrap();
        let mut bus = Command::new("dbus-daemon")
            .args(["--config-file=bus.conf", "--nofork", "--print-address"])
            .current_dir(folder.path())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("dbus must be installed; `make test` installs it");
        BufReader::new(bus.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { address, bus, service: None, folder }
    }

    async fn connect(&self) -> zbus::Connection {
        zbus::connection::Builder::address(&self.address[..]).unwrap().build().await.unwrap()
    }

    /// Starts the service afresh and gives it the password, as logging in does.
    pub fn unlock(&mut self) {
        self.end_service();
        block_on(async {
            let bus = zbus::fdo::DBusProxy::new(&self.connect().await).await.unwrap();
            let mut owners = bus.receive_name_owner_changed_with_args(&[(0, NAME)]).await.unwrap();
            let service = Command::new("gnome-keyring-daemon")
                .args(["--foreground", "--unlock", "--components=secrets"])
                .env_clear()
                .envs([("HOME", self.folder.path()), ("XDG_RUNTIME_DIR", self.folder.path())])
                .env("DBUS_SESSION_BUS_ADDRESS", &self.address)
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .expect("gnome-keyring must be installed; `make test` installs it");
            self.service.insert(service).stdin.take().unwrap().write_all(b"password").unwrap();
            while owners.next().await.unwrap().args().unwrap().new_owner().is_none() {}
        });
    }

    pub fn lock(&self) {
        let login =
            ObjectPath::from_static_str_unchecked("/org/freedesktop/secrets/collection/login");
        block_on(async {
            let (path, interface) = ("/org/freedesktop/secrets", "org.freedesktop.Secret.Service");
            let (bus, body) = (self.connect().await, (vec![login],));
            bus.call_method(Some(NAME), path, Some(interface), "Lock", &body).await.unwrap();
        });
    }

    /// How many items it has of Lumbridge's.
    pub fn items(&self) -> usize {
        type Paths = Vec<zbus::zvariant::OwnedObjectPath>;
        block_on(async {
            let (path, interface) = ("/org/freedesktop/secrets", "org.freedesktop.Secret.Service");
            let body = (std::collections::HashMap::from([("service", "lumbridge")]),);
            let bus = self.connect().await;
            let found = bus.call_method(Some(NAME), path, Some(interface), "SearchItems", &body);
            let (open, locked): (Paths, Paths) = found.await.unwrap().body().deserialize().unwrap();
            open.len() + locked.len()
        })
    }

    fn end_service(&mut self) {
        if let Some(mut service) = self.service.take() {
            let _ = service.kill();
            service.wait().unwrap();
        }
    }
}

impl Drop for Keyring {
    fn drop(&mut self) {
        self.end_service();
        let _ = self.bus.kill();
        let _ = self.bus.wait();
    }
}
