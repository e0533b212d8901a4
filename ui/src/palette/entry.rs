//! One line of the palette.

use std::ops::Range;

use lumbridge_core::Problem;
use lumbridge_home::config::Value;
use lumbridge_layout::Panel;

use crate::actions::Action;
use crate::app::App;
use crate::chat::AgentSetting;
use crate::hosts::{ForwardAction, HostAction};
use crate::open;
use crate::tasks::{Changes, ProjectAction, TaskAction};
use crate::widgets::{Icon, Tone};

/// A value for a key of `[appearance]`.
#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    Default,
    Word(String),
    Number(i64),
}

impl From<Setting> for Option<Value> {
    fn from(setting: Setting) -> Self {
        match setting {
            Setting::Default => None,
            Setting::Word(word) => Some(word.into()),
            Setting::Number(number) => Some(number.into()),
        }
    }
}

/// What picking an entry, or clicking a line of the sidebar, does.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Choice {
    #[default]
    Nothing,
    Perform(Action, Option<Panel>),
    Show(Panel),
    Set(&'static str, Setting),
    /// A conversation, and one of its offers.
    Configure(AgentSetting, String, String),
    /// Puts a keyword in the field.
    Narrow(&'static str),
    OnTask(TaskAction, String),
    OnProject(ProjectAction, String),
    OnHost(HostAction, String),
    OnSecret(crate::secrets::SecretAction, String),
    OnForward(ForwardAction, String),
    /// Asks for the answer to the waiting item of this id.
    Answer(String),
    /// Resumes the conversation of this id.
    Resume(String),
    /// Opens this file in the user's editor.
    Edit(String),
    /// Folds or unfolds the sidebar's heading of this key.
    Fold(String),
}

impl Choice {
    pub fn take(self, app: App) {
        match self {
            Self::Nothing => {}
            Self::Perform(action, target) => app.perform_on(action, target),
            Self::Show(panel) => app.show(panel),
            Self::Configure(setting, conversation, offer) => {
                setting.choose(app, conversation, offer)
            }
            Self::Set(key, value) => app.set_appearance(key, value.into()),
            Self::Narrow(keyword) => app.palette.field.set_text(&format!("{keyword} ")),
            Self::OnTask(action, task) => app.perform_on_task(action, &task),
            Self::OnProject(action, project) => app.perform_on_project(action, &project),
            Self::OnSecret(action, name) => app.perform_on_secret(action, &name),
            Self::OnHost(action, host) => app.perform_on_host(action, &host),
            Self::OnForward(action, forward) => app.perform_on_forward(action, &forward),
            Self::Answer(item) => app.ask_for_answer(&item),
            Self::Resume(conversation) => app.resume(&conversation),
            Self::Fold(heading) => app.sidebar.fold(heading),
            Self::Edit(path) => {
                let place = open::Place { path, line: None, column: None };
                if let Err(failure) = app.on_selected().edit(&place, super::current_folder(app)) {
                    app.report(&Problem::refused(failure));
                }
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    /// What the runtime remembers a pick by.
    pub key: String,
    pub mark: (Icon, Tone),
    pub title: String,
    /// Searched too, though a match there counts for less.
    pub detail: String,
    /// Other words that people look for it by, in lower case. They are not shown.
    pub synonyms: &'static str,
    pub changes: Option<Changes>,
    pub note: String,
    pub shortcut: String,
    /// Added to the score: more for what is near the selected panel, less for what is seldom wanted.
    pub bias: i32,
    /// The bytes of the title that the query matched.
    pub matched: Vec<Range<usize>>,
    pub choice: Choice,
}
