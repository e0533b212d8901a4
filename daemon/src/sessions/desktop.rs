//! Remembers the user's desktop, for notifications and the keyring.

use lumbridge_core::environment;

use super::{CallerEnv, Sessions};

impl Sessions {
    fn desktop_file(&self) -> std::path::PathBuf {
        self.home.run().join("desktop.json")
    }

    /// Keeps the variables of the last caller that had a desktop, since the runtime has none of
    /// its own to show a notification on.
    pub fn remember_desktop(&self, caller: &CallerEnv) {
        let mut desktop = caller.clone();
        desktop.retain(|name, _| environment::comes_from_caller(name));
        if desktop.contains_key("DBUS_SESSION_BUS_ADDRESS")
            && desktop != self.desktop()
            && let Err(error) = serde_json::to_vec(&desktop)
                .map_err(std::io::Error::from)
                .and_then(|json| std::fs::write(self.desktop_file(), json))
        {
            tracing::warn!("cannot note which desktop to notify: {error}");
        }
    }

    pub fn desktop(&self) -> CallerEnv {
        let json = std::fs::read(self.desktop_file()).unwrap_or_default();
        serde_json::from_slice(&json).unwrap_or_default()
    }
}
