//! Back up to a file, from the palette. A restore stops the runtime, so it is left to the command line.

use std::path::PathBuf;

use lumbridge_core::Problem;
use lumbridge_core::text::count;
use lumbridge_home::user;

use crate::app::{Notice, State};
use crate::dialog::{self, Question};
use crate::widgets::Tone;

impl State {
    pub fn ask_for_backup(&'static self) {
        let today = jiff::ZonedDateTime::now().strftime("%Y-%m-%d").to_string();
        self.ask_where_to_back_up(format!("~/lumbridge-{today}.tar.zst"), None);
    }

    fn ask_where_to_back_up(&'static self, answer: String, problem: Option<Problem>) {
        let title = "Back up this machine's sessions, tasks and conversations".into();
        let question = Question { title, answer, problem, accept: "Back up" };
        dialog::ask(question, move |typed| self.back_up(typed));
    }

    fn back_up(&'static self, typed: String) {
        if !self.require_link() {
            return;
        }
        self.remark("Backing up…");
        let (client, path) = (self.bridge.client(), path_of(&typed));
        let saved = async move { lumbridge_client::backup::save(&client, &path, |_, _| {}).await };
        self.bridge.run(self.scope, saved, move |saved| match saved {
            Ok(summary) if summary.damaged > 0 => self.tell(Notice {
                message: format!("Backed up to {typed}, with damage"),
                hint: lumbridge_client::backup::warning(&summary).unwrap_or_default(),
                tone: Tone::Warning,
            }),
            Ok(summary) => self.tell(Notice {
                message: format!(
                    "{} backed up to {typed}",
                    count(summary.sessions as usize, "session")
                ),
                hint: "It has no worktree's files, and no secret's value.".into(),
                tone: Tone::Muted,
            }),
            Err(problem) => self.ask_where_to_back_up(typed, Some(problem)),
        });
    }
}

/// The window has no folder of its own, so a relative path starts at home too.
fn path_of(typed: &str) -> PathBuf {
    let typed = typed.trim();
    user::home_folder().unwrap_or_default().join(typed.strip_prefix("~/").unwrap_or(typed))
}
