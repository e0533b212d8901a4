//! `[account]`: where an agent keeps its login, and where it tells what it has used.

use lumbridge_usage::claude::OWN_STATUS_LINE;
use serde::Deserialize;
use serde_json::Value;

use crate::launch::{Launch, Variables, expand, fits};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Account {
    /// Where it keeps its login and transcripts, and the variable that moves that.
    pub folder: Option<String>,
    pub folder_variable: Option<String>,
    /// The variables that log it in. Under an added profile it gets none of the user's.
    pub keys: Vec<String>,
    pub transcripts: Option<Transcripts>,
    /// The arguments that make it serve Codex's app-server protocol.
    pub probe_args: Vec<String>,
    /// Settings files that may hold the user's own `statusLine`, best first. `$FOLDER` is `folder`.
    pub status_line_in: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Transcripts {
    pub format: TranscriptFormat,
    /// Inside the account's folder.
    pub folder: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TranscriptFormat {
    Claude,
    Codex,
}

impl Account {
    /// The one that an agent with these variables uses.
    pub fn folder(&self, user: &Variables) -> Option<String> {
        let moved = self.folder_variable.as_ref().and_then(|name| user.get(name)).cloned();
        let usual = || expand(self.folder.as_ref()?, user);
        moved.filter(|it| !it.is_empty()).or_else(usual).filter(|it| it.starts_with('/'))
    }

    pub fn is_key(&self, variable: &str) -> bool {
        self.keys.iter().any(|pattern| fits(pattern, variable))
    }

    /// `read` gives the text of a settings file.
    pub fn own_status_line(
        &self,
        user: &Variables,
        read: impl Fn(&str) -> Option<String>,
    ) -> Option<Value> {
        let mut variables = user.clone();
        variables.insert("FOLDER".into(), self.folder(user).unwrap_or_default());
        self.status_line_in.iter().find_map(|file| {
            let text = read(&expand(file, &variables)?)?;
            let text = text.trim_start_matches('\u{feff}');
            let settings: Value =
                jsonc_parser::parse_to_serde_value(text, &Default::default()).ok()?;
            settings.get("statusLine").filter(|own| own["command"].is_string()).cloned()
        })
    }
}

impl Launch {
    /// Our status line takes the place of the user's, so it gets their options and their command.
    pub fn keep_status_line(&mut self, mut own: Value) {
        let command = own["command"].as_str().unwrap_or_default().replace('\0', "");
        for text in self.files.values_mut() {
            let mut settings: Value = serde_json::from_str(text).unwrap_or_default();
            if let Some(ours) = settings.get_mut("statusLine") {
                own["command"] = ours["command"].clone();
                ours.clone_from(&own);
                *text = settings.to_string();
                self.variables.insert(OWN_STATUS_LINE.into(), command.clone());
            }
        }
    }
}
