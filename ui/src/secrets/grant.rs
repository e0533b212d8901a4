//! The forms that say who gets a secret, and what a project's git logs in with.

use floem::reactive::{RwSignal, SignalGet, SignalUpdate, SignalWith, untrack};
use lumbridge_api::v1;
use lumbridge_client::caller_env;
use lumbridge_core::Problem;
use lumbridge_secrets::names::usual_variable;

use crate::app::State;
use crate::bridge::call;
use crate::form::{self, Content, Control, Field, Options, Typing};
use crate::text::joined;
use crate::widgets::Text;

const GIT_KEY: &str = "git_credentials";

const HOLDERS: &[(&str, &str)] = &[
    ("profile", "Agents"),
    ("session", "Session"),
    ("script", "Script"),
    ("git", "Git"),
    ("host", "Host"),
];

const SCRIPTS: &[(&str, &str)] =
    &[("setup", "setup"), ("prepare", "prepare"), ("run", "run"), ("teardown", "teardown")];

const GIT_MODES: [(&str, &str, &str); 3] = [
    ("system", "System", "Git in its sessions uses your own credential helpers."),
    ("managed", "Managed", "It uses only the secret that is granted to the project's git."),
    ("none", "None", "It uses no credential helper, and asks for no password."),
];

fn git_mode(request_id: String, project: String, mode: &str) -> v1::SetProjectSettingRequest {
    let (key, values) = (GIT_KEY.into(), vec![mode.into()]);
    v1::SetProjectSettingRequest { request_id, project, key, values, unset: false }
}

/// Something that can hold a grant.
#[derive(Clone)]
struct Candidate {
    label: String,
    /// What the request calls it.
    id: String,
    host_id: String,
}

impl State {
    /// Tracked.
    fn candidates(&self, holder: &str, profiles: &[v1::Profile]) -> Vec<Candidate> {
        let candidate = |name: &str, id: &str, host_id: &str| Candidate {
            label: joined([name, &self.lists.hosts.name(host_id)], " on "),
            id: id.into(),
            host_id: host_id.into(),
        };
        let mut all: Vec<Candidate> =
            match holder {
                "profile" => {
                    profiles.iter().map(|it| candidate(&it.name, &it.name, &it.host_id)).collect()
                }
                "session" => self.sessions.with(|all| {
                    all.iter().rev().map(|it| candidate(&it.name, &it.id, &it.host_id)).collect()
                }),
                "host" => self.lists.hosts.peers.with(|all| {
                    all.iter().map(|it| candidate(&it.name, &it.host_id, "")).collect()
                }),
                _ => self.lists.projects.with(|all| {
                    all.iter().map(|it| candidate(&it.name, &it.id, &it.host_id)).collect()
                }),
            };
        let labels: Vec<String> = all.iter().map(|it| it.label.clone()).collect();
        for one in &mut all {
            if labels.iter().filter(|label| **label == one.label).count() > 1 {
                one.label = format!("{} ({})", one.label, one.id);
            }
        }
        all
    }

    pub(super) fn ask_for_grant(&'static self, name: String) {
        form::open(|scope| {
            let profiles = RwSignal::new(Vec::new());
            let listed = call!(self, profiles.list, v1::ListProfilesRequest {});
            self.bridge.run(scope, listed, move |listed| match listed {
                Ok(listed) => profiles.set(listed.profiles),
                Err(problem) => self.report(&problem),
            });
            let (holder, script) = (Options::fixed(HOLDERS), Options::fixed(SCRIPTS));
            let is = move |wanted: &str| holder.value() == wanted;
            let candidates = move || self.candidates(&holder.value(), &profiles.get());
            let what = move || match &holder.value()[..] {
                "profile" => "harness or profile",
                "session" => "session",
                "host" => "host",
                _ => "project",
            };
            let which = Typing::new(
                move || format!("A {}", what()),
                move |_| candidates().into_iter().map(|it| it.label).collect(),
            );
            let usual = usual_variable(&name);
            let variable = Typing::plain(move || usual.clone());
            let url = Typing::plain(|| "https://github.com".into());
            let username = Typing::plain(|| "x-access-token".into());
            let note = move || match &holder.value()[..] {
                "profile" => "Every agent that starts with this harness or profile gets it.",
                "session" => "The session gets it when it next starts.",
                "script" => "The script gets it in each of the project's tasks.",
                "git" => "Git in the project's new sessions then logs in only with this.",
                _ => "The host keeps it in memory, for what is granted it there.",
            };
            let fields = vec![
                Field::new("To", Control::Options(holder))
                    .noting(move || Text::new(note()).muted()),
                Field::new("Which", Control::Line(which)),
                Field::new("Script", Control::Options(script)).shown_if(move || is("script")),
                Field::new("Variable", Control::Line(variable))
                    .shown_if(move || !is("git") && !is("host")),
                Field::new("Address", Control::Line(url)).shown_if(move || is("git")),
                Field::new("User", Control::Line(username)).shown_if(move || is("git")),
            ];
            Content::new(&format!("Grant “{name}”"), fields, "Grant", move |form| {
                let Some(chosen) = candidates().into_iter().find(|it| it.label == which.text())
                else {
                    let problem = Problem::invalid(format!("no {} is chosen", what()));
                    return self.refuse(&form, problem.hint("choose one with the Down key"));
                };
                let only = |holders: &[&str], text: String| {
                    if holders.iter().any(|holder| is(holder)) { text } else { String::new() }
                };
                let address = Some(url.text()).filter(|url| !url.is_empty());
                let id = form.request_id();
                let request = v1::GrantSecretRequest {
                    request_id: id.clone(),
                    name: name.clone(),
                    session: only(&["session"], chosen.id.clone()),
                    profile: only(&["profile"], chosen.id.clone()),
                    project: only(&["script", "git"], chosen.id.clone()),
                    script: only(&["script"], script.value()),
                    git_url: only(&["git"], address.unwrap_or_else(|| url.placeholder.get())),
                    git_username: only(&["git"], username.text()),
                    borrower: only(&["host"], chosen.id.clone()),
                    variable: only(&["session", "profile", "script"], variable.text()),
                    caller_env: caller_env(),
                };
                let grant = call!(self.on(&chosen.host_id), secrets.grant, request);
                let managed = git_mode(format!("{id}#manage"), chosen.id, "managed");
                let manage = is("git").then(|| call!(self, projects.set, managed));
                let work = async move {
                    let mut changed = grant.await?;
                    if let Some(manage) = manage {
                        // Its one warning is that this is yet to be done.
                        changed.warnings = manage.await.map(|_| Vec::new())?;
                    }
                    Ok(changed)
                };
                let message = format!("Granted “{name}”");
                self.submit(form, "Granting…", work, move |changed| {
                    self.tell_of_secret(message, &changed)
                });
            })
        });
    }

    pub fn ask_for_git_credentials(&'static self, project: v1::Project) {
        let request = v1::GetProjectSettingsRequest { project: project.id.clone() };
        self.request(call!(self, projects.get_settings, request), move |settings| {
            let setting = settings.settings.iter().find(|setting| setting.key == GIT_KEY);
            let now = setting.map_or("system".into(), |setting| setting.values.concat());
            form::open(|_| {
                let all = || GIT_MODES.iter().map(|it| (it.0.into(), it.1.into())).collect();
                let mode = Options::one(all, &now);
                let note = move || {
                    let chosen = GIT_MODES.iter().find(|it| it.0 == mode.value());
                    Text::new(chosen.map_or("", |it| it.2)).muted()
                };
                let fields = vec![Field::new("Use", Control::Options(mode)).noting(note)];
                let title = format!("Git credentials in “{}”", project.name);
                let content = Content::new(&title, fields, "Save", move |form| {
                    let request = git_mode(form.request_id(), project.id.clone(), &untrack(|| mode.value()));
                    self.submit(form, "Saving…", call!(self, projects.set, request), drop);
                });
                let body = "For sessions that start from now on. Lumbridge's own fetches and pushes \
                            always use your helpers.";
                Content { body: body.into(), ..content }
            });
        });
    }
}
