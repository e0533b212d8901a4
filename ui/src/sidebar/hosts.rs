//! The sidebar's lines for hosts and their forwarded ports.

use floem::reactive::SignalGet;
use lumbridge_api::v1;

use super::lines::{Kind, Line, button, note};
use crate::actions::Action;
use crate::app::App;
use crate::hosts::{ForwardAction, HostAction, cause, looks};
use crate::palette::Choice;
use crate::text::joined;
use crate::widgets::{Icon, Text, Tone, sentence};

pub fn lines(app: App) -> Vec<Line> {
    let (hosts, forwards) = (app.lists.hosts.all.get(), app.lists.hosts.forwards.get());
    let mut lines = Vec::new();
    for host in hosts.iter() {
        lines.push(host_line(host));
        lines.extend(remedy_line(app, host));
        lines.extend(forwards.iter().filter(|one| one.host_id == host.host_id).map(forward_line));
    }
    lines.push(button("add host".into(), "Add host", Choice::Perform(Action::AddHost, None)));
    lines
}

fn host_line(host: &v1::Host) -> Line {
    let (mark, word) = looks(host);
    Line {
        key: host.id.clone(),
        kind: Kind::Item,
        mark,
        text: Text::new(&host.name),
        note: note(word).tone(if host.is_ready() { Tone::Muted } else { mark.1 }),
        description: joined([word.into(), host.way(), cause(host)], ", "),
        click: Choice::OnHost(HostAction::Show, host.id.clone()),
        menu: Choice::OnHost(HostAction::Menu, host.id.clone()),
        ..Line::default()
    }
}

fn remedy_line(app: App, host: &v1::Host) -> Option<Line> {
    let (remedy, title) = HostAction::remedy(host)?;
    let text = match (remedy, &host.error) {
        (HostAction::Show, _) => "ssh has a question".into(),
        (HostAction::Install, None) => format!("It runs {}", host.version),
        (HostAction::Install, Some(error)) if error.cause == "not_installed" => {
            "Not installed".into()
        }
        (_, Some(error)) if host.state() == v1::HostState::Blocked => sentence(&error.message),
        _ if host.reached_at == 0 => "Never reached".into(),
        _ => format!("Seen {} ago", app.lists.age(host.reached_at)),
    };
    Some(Line {
        key: format!("{} remedy", host.id),
        kind: Kind::Part,
        text: note(text),
        note: note(title).tone(Tone::Accent),
        description: cause(host),
        click: Choice::OnHost(HostAction::Show, host.id.clone()),
        remedy: Choice::OnHost(remedy, host.id.clone()),
        ..Line::default()
    })
}

fn forward_line(forward: &v1::Forward) -> Line {
    let v1::Forward { id, host, port, task_name, error, hint, .. } = forward;
    let trouble = joined([sentence(error), sentence(hint)], ". ");
    Line {
        key: id.clone(),
        kind: Kind::Part,
        mark: if error.is_empty() {
            (Icon::Forward, Tone::Muted)
        } else {
            (Icon::Alert, Tone::Warning)
        },
        text: Text::new(joined([&format!(":{port}"), task_name], " ")),
        note: note("Stop").tone(Tone::Accent),
        description: joined(
            [format!("Port {port} of {host} is at {}", forward.url()), trouble],
            ". ",
        ),
        click: Choice::OnForward(ForwardAction::Open, id.clone()),
        remedy: Choice::OnForward(ForwardAction::Stop, id.clone()),
        ..Line::default()
    }
}
