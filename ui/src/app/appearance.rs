//! Changes `[appearance]` from the palette and the keys, so that the next window looks the same.

use floem::reactive::{SignalGet, SignalUpdate, create_effect, create_memo};
use lumbridge_home::config::{Appearance, Config, Value};

use super::State;
use crate::settings;
use crate::signal::set_if_changed;

/// A key and its value, or `None` for the default.
pub type Change = (&'static str, Option<Value>);

impl State {
    /// Writes one key. Other windows hear of it as of any save.
    pub fn set_appearance(&'static self, key: &'static str, value: Option<Value>) {
        let mut unsaved = self.unsaved.borrow_mut();
        let is_idle = unsaved.is_empty();
        match unsaved.iter_mut().skip(1).find(|change| change.0 == key) {
            Some(waiting) => waiting.1 = value,
            None => unsaved.push_back((key, value)),
        }
        drop(unsaved);
        if is_idle {
            self.save_next();
        }
    }

    /// One at a time, since each reads the file and replaces it.
    fn save_next(&'static self) {
        let Some((key, value)) = self.unsaved.borrow().front().cloned() else { return };
        let home = self.bridge.client().home().clone();
        let save =
            move || Config::set(&home, "appearance", key, value).map(|()| Config::load(&home));
        let saved = async { tokio::task::spawn_blocking(save).await };
        self.bridge.run(self.scope, saved, |saved| {
            self.unsaved.borrow_mut().pop_front();
            self.save_next();
            match saved.map_err(lumbridge_core::Problem::internal).flatten() {
                Ok(loaded) => self.apply_config(loaded),
                Err(problem) => self.report(&problem),
            }
        });
    }

    /// The zoom and the sidebar change at once, and so work even if the file cannot be written.
    /// While a change is being saved, what the file says is out of date.
    pub(super) fn follow_appearance(&'static self) {
        let is_current = |key| self.unsaved.borrow().iter().all(|change| change.0 != key);
        let zoom = create_memo(|_| settings::current().appearance.terminal_zoom);
        create_effect(move |_| {
            let zoom = zoom.get();
            if is_current("terminal_zoom") {
                set_if_changed(self.font_zoom, zoom);
            }
        });
        let wanted = create_memo(|_| settings::current().appearance.sidebar);
        create_effect(move |_| {
            let is_shown = self.sidebar.has_room.get() && wanted.get();
            if is_current("sidebar") {
                set_if_changed(self.sidebar.is_shown, is_shown);
            }
        });
    }

    /// By steps of a pixel, or back to the configured size with 0.
    pub fn zoom_font(&'static self, step: i32) {
        let (before, base) =
            (self.font_zoom.get_untracked(), settings::current().appearance.terminal_font_size);
        let (smallest, largest) = Appearance::TERMINAL_FONT_SIZES.into_inner();
        let within = |zoom: i32| zoom.clamp((smallest - base) as i32, (largest - base) as i32);
        let zoom = if step == 0 { 0 } else { within(within(before) + step) };
        if zoom != before {
            self.font_zoom.set(zoom);
            self.set_appearance("terminal_zoom", (zoom != 0).then(|| i64::from(zoom).into()));
        }
    }

    /// A look at the sidebar in a narrow window says nothing of what is wanted in a wide one.
    pub fn toggle_sidebar(&'static self) {
        let is_shown = !self.sidebar.is_shown.get_untracked();
        self.sidebar.is_shown.set(is_shown);
        if self.sidebar.has_room.get_untracked() {
            self.set_appearance("sidebar", Some(is_shown.into()));
        }
    }
}
