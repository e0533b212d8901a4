//! Landing a task, and asking its agent to resolve its conflicts.

use std::rc::Rc;

use floem::reactive::{SignalGet, SignalWith, untrack};
use lumbridge_api::v1::{self, LandingState, LandingStrategy};
use lumbridge_client::{git_env, request_id};
use lumbridge_core::text::count;

use super::Task;
use crate::app::{Lists, Notice, State};
use crate::bridge::call;
use crate::dialog::{self, Confirmation, Preview};
use crate::form::{self, Content, Control, Field, Options, Typing};
use crate::retry::call_once;
use crate::widgets::{Text, Tone, sentence};

const STRATEGIES: [(&str, &str, LandingStrategy); 3] = [
    ("merge", "Merge", LandingStrategy::Merge),
    ("squash", "Squash", LandingStrategy::Squash),
    ("rebase", "Rebase", LandingStrategy::Rebase),
];

impl Lists {
    /// The task's landing, while it is in the queue. Tracked.
    pub fn landing_of(&self, task_id: &str) -> Option<v1::Landing> {
        self.landings
            .with(|all| all.iter().find(|it| it.task_id == task_id && !it.has_ended()).cloned())
    }
}

impl Task {
    /// Such as "Conflicts with main in a.rs; with Fix login in b.rs". Empty if it has none.
    pub fn conflict_words(&self) -> String {
        let each: Vec<String> = self.record.conflicts.iter().map(|it| it.describe()).collect();
        match each.split_at_checked(3) {
            _ if each.is_empty() => String::new(),
            Some((first, rest @ [_, ..])) => {
                format!("Conflicts with {}; and {} more", first.join("; with "), rest.len())
            }
            _ => format!("Conflicts with {}", each.join("; with ")),
        }
    }
}

impl State {
    /// `left_out` is how many of its files are uncommitted.
    pub fn ask_to_land(&'static self, task: Rc<Task>, left_out: u32) {
        let request = v1::GetProjectSettingsRequest { project: task.record.project_id.clone() };
        self.request(call!(self, projects.get_settings, request), move |settings| {
            form::open(|_| self.landing_form(&task, &settings, left_out));
        });
    }

    fn landing_form(
        &'static self,
        task: &Task,
        settings: &v1::ProjectSettings,
        left_out: u32,
    ) -> Content {
        let setting = |key: &str| {
            let found = settings.settings.iter().find(|setting| setting.key == key);
            found.map(|setting| setting.values.concat()).filter(|value| !value.trim().is_empty())
        };
        let choices = || STRATEGIES.iter().map(|it| (it.0.into(), it.1.into())).collect();
        let strategy = Options::one(choices, &setting("land_strategy").unwrap_or("merge".into()));
        let pushes = setting("land_push").is_some_and(|it| ["on", "true", "yes"].contains(&&*it));
        let push =
            || vec![("no".into(), "Push nothing".into()), ("yes".into(), "Push the base".into())];
        let push = Options::one(push, if pushes { "yes" } else { "no" });
        let wanted = Typing::plain(|| "A command, such as make test".into());
        let tests = match setting("test_command") {
            Some(command) => Field::fact("Tests", move || Text::new(&command).mono()),
            None => Field::new("Tests", Control::Line(wanted)).noting(move || {
                match wanted.text().is_empty() {
                    true => {
                        Text::new("The project has none, so it lands untested.").tone(Tone::Warning)
                    }
                    false => Text::new("It becomes the project's test command.").muted(),
                }
            }),
        };
        let warning = format!("{} will not land", count(left_out as usize, "uncommitted file"));
        let fields = vec![
            Field::new("By", Control::Options(strategy)),
            Field::new("Then", Control::Options(push)),
            tests,
            Field::fact("Left out", move || Text::new(&warning).tone(Tone::Warning))
                .shown_if(move || left_out > 0),
        ];
        let (id, project) = (task.record.id.clone(), task.record.project_id.clone());
        let land = move |form: Rc<form::Form>| {
            let chosen = STRATEGIES.iter().find(|it| it.0 == strategy.value());
            let request = v1::LandTaskRequest {
                request_id: form.request_id(),
                task: id.clone(),
                strategy: chosen.map_or(LandingStrategy::Unspecified, |it| it.2).into(),
                push: Some(push.value() == "yes"),
                // Only what the form has warned of may be left behind.
                committed_only: left_out > 0,
                caller_env: git_env(),
                ..Default::default()
            };
            let setting = Some(wanted.text()).filter(|it| !it.trim().is_empty()).map(|command| {
                let request = v1::SetProjectSettingRequest {
                    request_id: request_id(),
                    project: project.clone(),
                    key: "test-command".into(),
                    values: vec![command],
                    unset: false,
                };
                call!(self, projects.set, request)
            });
            let landing = call!(self, landings.land, request);
            let queued = async move {
                if let Some(setting) = setting {
                    setting.await?;
                }
                landing.await
            };
            self.submit(form, "Queueing…", queued, |landing| self.tell_outcome(landing.id));
        };
        let base = task.record.base_ref.strip_prefix("refs/heads/").unwrap_or("its base");
        Content {
            body: format!(
                "It is merged and tested apart from your files. Only then does {base} move."
            ),
            ..Content::new(&format!("Land “{}”?", task.record.name), fields, "Land", land)
        }
    }

    fn tell_outcome(&'static self, id: String) {
        let waiting = self.scope.create_child();
        waiting.create_effect(move |was_told: Option<bool>| {
            if was_told == Some(true) {
                return true;
            }
            let all = self.lists.landings.get();
            let Some(landing) = all.iter().find(|it| it.id == id && it.has_ended()) else {
                return false;
            };
            let (tone, verdict) = match landing.state() {
                LandingState::Failed => (Tone::Danger, " did not land"),
                _ if landing.fault_name().is_some() => (Tone::Warning, ""),
                _ => (Tone::Muted, ""),
            };
            let message = format!("“{}”{verdict}: {}", landing.task_name, landing.summary);
            untrack(|| self.tell(Notice { message, hint: sentence(&landing.hint), tone }));
            floem::action::exec_after(std::time::Duration::ZERO, move |_| waiting.dispose());
            true
        });
    }

    pub fn confirm_cancel(&'static self, landing: v1::Landing) {
        let confirmation = Confirmation {
            title: format!("Stop landing “{}”?", landing.task_name),
            body: format!("Its tests are ended, and {} stays as it is.", landing.base_name()),
            preview: Preview::default(),
            accept: "Stop landing",
            dangerous: false,
        };
        dialog::confirm(confirmation, move || {
            let (request_id, task) = (request_id(), String::new());
            let request =
                v1::CancelLandingRequest { request_id, task, landing: landing.id.clone() };
            self.mutate(call!(self.on(&landing.host_id), landings.cancel, request));
        });
    }

    pub(super) fn confirm_resolve(&'static self, task: &Task) {
        let files = task.record.conflicts.iter().flat_map(|conflict| {
            conflict.files.iter().map(|file| format!("{file}, with {}", conflict.name))
        });
        let files: Vec<String> = files.collect();
        let confirmation = Confirmation {
            title: format!("Ask the agent of “{}” to resolve these?", task.record.name),
            body: "A trial merge has found conflicts. No file has been changed.".into(),
            preview: Preview::of(files.iter().map(String::as_str)),
            accept: "Ask the agent",
            dangerous: false,
        };
        let task = task.record.id.clone();
        dialog::confirm(confirmation, move || {
            let request = v1::ResolveConflictsRequest { task: task.clone(), ..Default::default() };
            let call = call_once!(self, landings.resolve, format!("{task} conflicts"), request);
            self.request(call, |asked| match &asked.held[..] {
                "" => self.remark("The agent has been asked to resolve them"),
                held => self.remark(&sentence(held)),
            });
        });
    }
}
