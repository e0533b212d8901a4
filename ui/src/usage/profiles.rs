//! Choosing a profile for an agent, and adding, preferring and removing profiles.

use std::rc::Rc;

use floem::reactive::{Memo, SignalGet, SignalWith, create_effect, create_memo, untrack};
use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_client::request_id;
use lumbridge_core::Problem;

use crate::app::{App, State};
use crate::bridge::call;
use crate::dialog::{self, Confirmation, Preview};
use crate::form::{self, Content, Control, Field, Options, Typing};
use crate::widgets::Text;

/// The field in a form that starts an agent. It shows only if there is a choice.
#[derive(Clone, Copy)]
pub struct ProfileChoice {
    offered: Memo<Vec<v1::Profile>>,
    options: Options,
}

impl ProfileChoice {
    /// `agent` gives the host's id, which is empty for this one, and the harness if just one is chosen.
    pub fn new(app: App, agent: impl Fn() -> (String, Option<String>) + 'static) -> Self {
        let offered = create_memo(move |_| {
            let (host_id, harness) = agent();
            let is_there = |it: &v1::Profile| {
                if host_id.is_empty() { it.host == LOCAL_HOST } else { it.host_id == host_id }
            };
            let all = app.lists.usage.profiles.get();
            all.iter()
                .filter(|it| is_there(it) && Some(&it.harness) == harness.as_ref())
                .cloned()
                .collect::<Vec<_>>()
        });
        let titled =
            |it: v1::Profile| (it.name.clone(), if it.built_in { "Usual".into() } else { it.name });
        let options = Options::one(move || offered.get().into_iter().map(titled).collect(), "");
        create_effect(move |_| {
            options.all.with(|_| ());
            let preferred = offered.with(|all| all.iter().position(|it| it.preferred));
            untrack(|| options.press(preferred.unwrap_or(0)));
        });
        Self { offered, options }
    }

    fn is_offered(&self) -> bool {
        self.offered.with(|all| all.len() > 1)
    }

    pub fn field(self, app: App) -> Field {
        let standing = move || {
            let ((accounts, clock), name) = (&*app.lists.usage.report.get(), self.options.value());
            let host =
                self.offered.with(|all| all.first().map(|it| it.host.clone())).unwrap_or_default();
            let account = accounts.iter().find(|it| it.profile == name && it.hosts.contains(&host));
            Text::new(
                account.map(|it| crate::widgets::sentence(&it.summary(clock))).unwrap_or_default(),
            )
            .muted()
        };
        Field::new("Profile", Control::Options(self.options))
            .shown_if(move || self.is_offered())
            .noting(standing)
    }

    /// Empty leaves it to the runtime.
    pub fn name(&self) -> String {
        if self.is_offered() { self.options.value() } else { String::new() }
    }
}

/// For the usage view. `account` gives the name, harness and hosts of the account that it shows.
pub fn buttons(app: App, account: impl Fn() -> (String, String, Vec<String>) + 'static) -> Field {
    let account = create_memo(move |_| account());
    let profile = create_memo(move |_| {
        let ((name, _, hosts), all) = (account.get(), app.lists.usage.profiles.get());
        all.iter().find(|it| it.name == name && Some(&it.host) == hosts.first()).cloned()
    });
    let offered = move || {
        let profile = profile.get();
        let all = [
            ("prefer", "Start agents with it", profile.as_ref().is_some_and(|it| !it.preferred)),
            ("remove", "Remove", profile.as_ref().is_some_and(|it| !it.built_in)),
            ("add", "Add another", true),
        ];
        all.into_iter().filter(|it| it.2).map(|(id, title, _)| (id.into(), title.into())).collect()
    };
    let press = move |id: &str| match (id, profile.get_untracked()) {
        ("prefer", Some(profile)) => {
            let request = v1::SetProfileRequest {
                request_id: request_id(),
                name: profile.name,
                prefer: true,
                ..Default::default()
            };
            app.request(call!(app.on(&profile.host_id), profiles.set, request), drop);
        }
        ("remove", Some(profile)) => app.confirm_removing_profile(profile),
        (_, profile) => app.ask_for_profile(
            &profile.map(|it| it.host_id).unwrap_or_default(),
            &account.get_untracked().1,
        ),
    };
    Field::new("Profile", Control::Buttons(Options::any(offered, Vec::new()), Rc::new(press)))
}

impl State {
    fn confirm_removing_profile(&'static self, profile: v1::Profile) {
        let content = Confirmation {
            title: format!("Remove the profile “{}”?", profile.name),
            body: "Its folder and its usage stay. Its agents cannot be resumed until it is added again.".into(),
            preview: Preview::default(),
            accept: "Remove",
            dangerous: true,
        };
        dialog::confirm(content, move || {
            let request =
                v1::RemoveProfileRequest { request_id: request_id(), name: profile.name.clone() };
            self.request(call!(self.on(&profile.host_id), profiles.remove, request), drop);
        });
    }

    /// Begins with this harness, if it is one.
    pub fn ask_for_profile(&'static self, host_id: &str, harness: &str) {
        self.load_harnesses();
        form::open_over(|_| {
            let host = self.on(host_id);
            let (there, profiles) = (host.host_id.clone(), self.lists.usage.profiles);
            let own = move || {
                let is_there = |it: &&v1::Profile| {
                    it.built_in
                        && (it.host_id == there || there.is_empty() && it.host == LOCAL_HOST)
                };
                profiles
                    .get()
                    .iter()
                    .filter(is_there)
                    .map(|it| (it.harness.clone(), self.lists.harness_title(&it.harness)))
                    .collect()
            };
            let harnesses = Options::one(own, harness);
            harnesses.press(harnesses.cursor.get_untracked());
            let (name, kind) = (
                Typing::plain(|| "work".into()),
                Options::fixed(&[("login", "Another login"), ("key", "An API key")]),
            );
            let usual = move || {
                format!("~/.{}-{}", harnesses.value(), lumbridge_core::text::slug(&name.text()))
            };
            let folder =
                Typing::plain(move || if name.text().is_empty() { String::new() } else { usual() });
            let next = move || match &kind.value()[..] {
                "login" => "Start an agent with it, and log in there.",
                _ => "Add the key as a secret, and grant it to this profile.",
            };
            let fields = vec![
                Field::new("Name", Control::Line(name)),
                Field::new("Agent", Control::Options(harnesses)),
                Field::new("For", Control::Options(kind)).noting(move || Text::new(next()).muted()),
                Field::new("Folder", Control::Line(folder))
                    .shown_if(move || kind.value() == "login"),
            ];
            Content::new("Add a profile", fields, "Add", move |form| {
                if harnesses.value().is_empty() {
                    return self
                        .refuse(&form, Problem::invalid("no agent is chosen").hint("choose one"));
                }
                let folder = Some(folder.text()).filter(|it| !it.is_empty()).unwrap_or_else(usual);
                let request = v1::SetProfileRequest {
                    request_id: form.request_id(),
                    name: name.text(),
                    harness: harnesses.value(),
                    folder: (kind.value() == "login").then_some(folder),
                    ..Default::default()
                };
                let next = next();
                self.submit(form, "Adding…", call!(host, profiles.set, request), move |added| {
                    self.remark(&format!("Added “{}”. {next}", added.name));
                });
            })
        });
    }
}
