//! Whether the desktop prefers dark. macOS tells the window; on Linux the settings portal is asked.

use super::State;

#[cfg(target_os = "macos")]
impl State {
    pub(super) fn follow_desktop(&'static self) {}
}

#[cfg(not(target_os = "macos"))]
impl State {
    pub(super) fn follow_desktop(&'static self) {
        use futures_util::{StreamExt, stream};
        // With no portal there is no preference to follow.
        let preferences = stream::once(portal::preferences()).flat_map(stream::iter).flatten();
        self.bridge.follow(self.scope, preferences, |is_dark| {
            crate::signal::set_if_changed(self.desktop_is_dark, is_dark);
        });
    }
}

#[cfg(not(target_os = "macos"))]
mod portal {
    use futures_util::{Stream, StreamExt, stream};
    use zbus::zvariant::{OwnedValue, Value};

    const NAMESPACE: &str = "org.freedesktop.appearance";
    const KEY: &str = "color-scheme";
    const PREFER_DARK: u32 = 1;

    fn is_dark(value: &Value<'_>) -> bool {
        match value {
            // `Read` wraps its answer twice.
            Value::Value(inner) => is_dark(inner),
            _ => *value == Value::U32(PREFER_DARK),
        }
    }

    /// The preference now, and after each change.
    pub async fn preferences() -> zbus::Result<impl Stream<Item = bool>> {
        let settings = zbus::Proxy::new_owned(
            zbus::Connection::session().await?,
            "org.freedesktop.portal.Desktop",
            "/org/freedesktop/portal/desktop",
            "org.freedesktop.portal.Settings",
        )
        .await?;
        let changes = settings
            .receive_signal_with_args("SettingChanged", &[(0, NAMESPACE), (1, KEY)])
            .await?;
        let now: OwnedValue = settings.call("Read", &(NAMESPACE, KEY)).await?;
        let changes = changes.filter_map(async |change| {
            let (_, _, value): (String, String, OwnedValue) = change.body().deserialize().ok()?;
            Some(is_dark(&value))
        });
        Ok(stream::iter([is_dark(&now)]).chain(changes))
    }
}
