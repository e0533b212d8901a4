//! The dialogs that add a host and install Lumbridge on it.

use floem::reactive::{RwSignal, SignalGet, SignalUpdate, SignalWith, create_memo};
use lumbridge_api::v1::{self, host_route::Way};
use lumbridge_client::{agent_env, request_id};
use lumbridge_core::Problem;

use crate::app::{Notice, State};
use crate::bridge::call;
use crate::form::{self, Content, Control, Field, Options, Typing};
use crate::widgets::{Text, Tone, sentence};

const WAYS: &[(&str, &str)] = &[("ssh", "SSH"), ("tailscale", "Tailscale"), ("via", "Command")];

/// `ada@build.example.org:22` is called `build`, and an address keeps its numbers.
fn name_for(destination: &str) -> String {
    let machine = destination.rsplit(['@', '/']).next().unwrap_or_default();
    let machine = machine.split(':').next().unwrap_or_default();
    let is_address = machine.parse::<std::net::Ipv4Addr>().is_ok();
    if is_address { machine } else { machine.split('.').next().unwrap_or_default() }.into()
}

fn words(line: &str) -> Result<Vec<String>, Problem> {
    shell_words::split(line).map_err(|error| {
        Problem::invalid(format!("the options cannot be read: {error}")).hint("check their quotes")
    })
}

impl State {
    pub fn ask_for_host(&'static self) {
        if !self.require_link() {
            return;
        }
        form::open(|scope| {
            let known = RwSignal::new(Vec::<v1::HostSuggestion>::new());
            // With no list the field only lacks its suggestions.
            let suggested = call!(self, hosts.suggest, v1::SuggestHostsRequest {});
            self.bridge
                .run(scope, suggested, move |all| known.set(all.unwrap_or_default().suggestions));
            let way = Options::fixed(WAYS);
            let is = move |id: &'static str| move || way.value() == id;
            let destination = Typing::new(
                move || if is("via")() { "kubectl exec -i pod --" } else { "user@machine" }.into(),
                move |_| {
                    let all = known.get().into_iter().filter(|_| is("ssh")());
                    all.map(|one| one.destination).collect()
                },
            );
            let chosen = create_memo(move |_| {
                let typed = destination.text();
                known.with(|all| all.iter().find(|one| one.destination == typed).cloned())
            });
            let usual_name = move || match chosen.get() {
                Some(suggestion) => suggestion.name,
                None if is("via")() => String::new(),
                None => name_for(&destination.text()),
            };
            let name = Typing::plain(usual_name);
            let options = Typing::plain(|| "None, or such as -p 2222 -J bastion".into());
            let program = Typing::plain(|| "The lumbridge that is installed there".into());
            let data = Typing::plain(|| "Its usual data folder".into());
            let about = move || match chosen.get().filter(|one| !one.detail.is_empty()) {
                Some(suggestion) => suggestion.detail,
                None if is("via")() => "A command that runs its further arguments there.".into(),
                None if is("ssh")() => {
                    "As ssh takes it. Your ssh config, keys and agent apply.".into()
                }
                None => "As tailscale ssh takes it.".into(),
            };
            let line = |label, typing| Field::new(label, Control::Line(typing));
            let fields = vec![
                line("Destination", destination).noting(move || Text::new(about()).muted()),
                Field::new("Through", Control::Options(way)),
                line("Name", name),
                line("Options", options).shown_if(is("ssh")),
                line("Program", program),
                line("Data", data),
            ];
            let route = move || {
                let typed = Some(destination.text()).filter(|typed| !typed.is_empty());
                let typed = typed
                    .ok_or_else(|| Problem::invalid("no destination is given").hint("type one"))?;
                let (way, ssh_args) = match &way.value()[..] {
                    "ssh" => (Way::Ssh(typed), words(&options.text())?),
                    "tailscale" => (Way::Tailscale(typed), Vec::new()),
                    _ => (Way::Via(typed), Vec::new()),
                };
                let (remote_bin, remote_home) = (program.text(), data.text());
                Ok(v1::HostRoute { way: Some(way), ssh_args, remote_bin, remote_home })
            };
            Content::new("Add host", fields, "Add", move |form| {
                let request = match route() {
                    Ok(route) => v1::AddHostRequest {
                        request_id: form.request_id(),
                        name: Some(name.text())
                            .filter(|name| !name.is_empty())
                            .unwrap_or_else(usual_name),
                        route: Some(route),
                        stay_idle: false,
                        caller_env: agent_env(),
                    },
                    Err(problem) => return self.refuse(&form, problem),
                };
                self.submit(form, "Adding…", call!(self, hosts.add, request), |host| {
                    self.show_new_host(host)
                });
            })
        });
    }

    pub(super) fn ask_to_install(&'static self, host: &v1::Host) {
        let (id, name) = (host.id.clone(), host.name.clone());
        form::open(|_| {
            let from = Typing::plain(|| "This machine's own executables".into());
            let note = "Or a release's archive on this machine, if the host is of another kind.";
            let fields = vec![
                Field::new("From", Control::Line(from)).noting(move || Text::new(note).muted()),
            ];
            let title = format!("Install Lumbridge on “{name}”");
            let content = Content::new(&title, fields, "Install", move |form| {
                let from = Some(from.text()).filter(|typed| !typed.is_empty());
                match from.map(|typed| self.typed_folder("", &typed)).transpose() {
                    Ok(from) => self.install(id.clone(), name.clone(), from.unwrap_or_default()),
                    Err(problem) => self.refuse(&form, problem),
                }
            });
            let body =
                "It goes into your own folders there, and needs no root. Running sessions go on.";
            Content { body: body.into(), ..content }
        });
    }

    /// With the host's details in view, which show its progress and any question.
    fn install(&'static self, host: String, name: String, from: String) {
        self.show_host(host.clone());
        let (id, request_id, caller_env) = (host.clone(), request_id(), agent_env());
        let request = v1::InstallHostRequest { request_id, host, from, caller_env };
        self.bridge.run(self.scope, call!(self, hosts.install, request), move |outcome| {
            match outcome {
                Ok(installed) => self.tell(Notice {
                    message: format!("Installed Lumbridge {} on “{name}”", installed.version),
                    hint: installed.notes.iter().map(|note| sentence(note) + ". ").collect(),
                    tone: if installed.notes.is_empty() { Tone::Muted } else { Tone::Warning },
                }),
                Err(problem) => self.report_of_host(&id, problem),
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_destination_gives_a_name() {
        let names = ["ssh://ada@build.example.org:22", "10.0.0.7", "box"].map(name_for);
        assert_eq!(names, ["build", "10.0.0.7", "box"]);
    }
}
