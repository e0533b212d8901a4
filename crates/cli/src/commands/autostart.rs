//! `lumbridge runtime autostart`.

use lumbridge_api::v1;
use serde_json::json;

use crate::context::Context;
use crate::failure::Outcome;
use crate::output;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Setting {
    On,
    Off,
}

pub async fn run(context: &Context, setting: Option<Setting>) -> Outcome {
    let client = context.connect().await?;
    let v1::Autostart { enabled, manager, path } = match setting {
        Some(setting) => {
            let (request_id, enabled) = (context.request_id(), setting == Setting::On);
            let request = v1::SetAutostartRequest { request_id, enabled };
            client.call(request, async |api, it| api.runtime().set_autostart(it).await).await?
        }
        None => {
            let request = v1::GetAutostartRequest {};
            client.call(request, async |api, it| api.runtime().get_autostart(it).await).await?
        }
    };
    if context.json {
        return output::json(&json!({ "enabled": enabled, "manager": manager, "path": path }));
    }
    output::line(&match (enabled, manager.as_str()) {
        (false, _) => "The runtime does not start at login.".to_owned(),
        (true, "desktop") => format!("The runtime starts when you log in to a desktop: {path}"),
        (true, _) => format!("The runtime starts at login: {path}"),
    })
}
