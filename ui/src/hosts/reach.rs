//! Calls, files and links that belong to one host, which may be this machine.

use std::rc::Rc;

use floem::reactive::{SignalWith, untrack};
use lumbridge_core::text::free_name;
use lumbridge_layout::Panel;

use crate::app::{App, Launch, State, editor_in_shell};
use crate::bridge::Bridge;
use crate::open::{self, Place};

pub struct OnHost {
    app: App,
    /// Empty for this machine.
    pub host_id: String,
    /// For calls that name nothing by which the runtime could tell their host.
    pub bridge: Bridge,
}

impl State {
    /// An id that is not this machine's is never taken for it, even if its host is unknown.
    pub fn on(&'static self, host_id: &str) -> OnHost {
        let is_local = self.host.with_untracked(|local| local.as_str() == host_id);
        let host_id = if is_local { "" } else { host_id };
        OnHost { app: self, host_id: host_id.into(), bridge: self.bridge.on(host_id) }
    }

    pub fn on_host_of(&'static self, panel: &Panel) -> OnHost {
        self.on(&untrack(|| self.summary(panel)).map(|summary| summary.host_id).unwrap_or_default())
    }

    /// The selected panel's host, or else this machine. Tracked.
    pub fn on_selected(&'static self) -> OnHost {
        self.on(&self.selected_summary().map(|summary| summary.host_id).unwrap_or_default())
    }
}

/// The port of an `http` or `https` address that means the machine which printed it, and the rest.
fn loopback(url: &str) -> Option<(&str, u16, &str)> {
    let (scheme, rest) = url.split_once("://")?;
    let (authority, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let (name, port) = match authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
        Some((name, port)) => (name, port.parse().ok()?),
        None => (authority, if scheme.eq_ignore_ascii_case("https") { 443 } else { 80 }),
    };
    let names = ["localhost", "127.0.0.1", "0.0.0.0", "[::1]", "[::]"];
    names.iter().any(|known| name.eq_ignore_ascii_case(known)).then_some((scheme, port, rest))
}

impl OnHost {
    /// Opens a place that `open::locate` gave. Another host's opens in its own editor, in a panel.
    pub fn edit(&self, place: &Place, folder: String) -> Result<(), String> {
        let app = self.app;
        let editor =
            Launch { host: Some(self.host_id.clone()), is_editor: true, ..Launch::default() };
        if self.host_id.is_empty() {
            let run =
                move |command, folder| app.launch(Launch { command, folder, ..editor.clone() });
            return open::edit(&app.bridge, place, folder, Some(Rc::new(run)));
        }
        let is_taken =
            |name: &str| app.sessions.with_untracked(|all| all.iter().any(|one| one.name == name));
        let (name, command) =
            (free_name("editor", is_taken), editor_in_shell(&place.path, place.line.unwrap_or(1)));
        app.launch(Launch { name, command, folder, ..editor });
        Ok(())
    }

    /// Another host's `localhost` is not this machine's, so its port is forwarded first.
    pub fn open_url(&self, url: &str) -> Result<(), String> {
        match loopback(url).filter(|_| !self.host_id.is_empty()) {
            Some((scheme, port, rest)) => {
                let (scheme, rest) = (scheme.to_owned(), rest.to_owned());
                let address = move |port| format!("{scheme}://127.0.0.1:{port}{rest}");
                self.app.offer_forward(self.host_id.clone(), port, address);
                Ok(())
            }
            None => open::url(&self.app.bridge, url),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_loopback_address_is_forwarded() {
        assert_eq!(loopback("http://localhost:5173/a?b=c:1"), Some(("http", 5173, "/a?b=c:1")));
        assert_eq!(loopback("https://[::1]"), Some(("https", 443, "")));
        for url in
            ["http://localhost.example.org", "http://localhost:1@example.org", "mailto:a@localhost"]
        {
            assert_eq!(loopback(url), None, "{url}");
        }
    }
}
