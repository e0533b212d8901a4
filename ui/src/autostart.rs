//! Start the runtime at login, from the palette.

use lumbridge_api::v1;
use lumbridge_client::request_id;

use crate::app::State;
use crate::dialog::{self, Confirmation, Preview};

impl State {
    pub fn ask_about_autostart(&'static self) {
        if !self.require_link() {
            return;
        }
        let client = self.bridge.client();
        let asked = async move {
            let request = v1::GetAutostartRequest {};
            client.call(request, async |api, it| api.runtime().get_autostart(it).await).await
        };
        self.bridge.run(self.scope, asked, move |answer| match answer {
            Ok(autostart) => self.confirm_autostart(!autostart.enabled),
            Err(problem) => self.report(&problem),
        });
    }

    fn confirm_autostart(&'static self, enabled: bool) {
        let (title, body, accept) = match enabled {
            true => (
                "Start the runtime at login?",
                "It then reconnects to your hosts before you open a window.",
                "Turn on",
            ),
            false => (
                "Stop starting the runtime at login?",
                "The window or any command still starts it. Sessions go on.",
                "Turn off",
            ),
        };
        let (title, body, preview) = (title.into(), body.into(), Preview::default());
        let confirmation = Confirmation { title, body, preview, accept, dangerous: false };
        dialog::confirm(confirmation, move || self.set_autostart(enabled));
    }

    fn set_autostart(&'static self, enabled: bool) {
        let client = self.bridge.client();
        let request = v1::SetAutostartRequest { request_id: request_id(), enabled };
        let set = async move {
            client.call(request, async |api, it| api.runtime().set_autostart(it).await).await
        };
        self.bridge.run(self.scope, set, move |answer| match answer {
            Ok(_) if enabled => self.remark("The runtime starts at login"),
            Ok(_) => self.remark("The runtime no longer starts at login"),
            Err(problem) => self.report(&problem),
        });
    }
}
