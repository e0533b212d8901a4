//! The palette's hosts and forwarded ports, and a host's menu.

use floem::reactive::SignalGet;
use lumbridge_api::v1;

use super::rank::SELDOM;
use super::{Choice, Entry};
use crate::app::App;
use crate::hosts::{ForwardAction, HostAction, looks};
use crate::text::joined;
use crate::widgets::{Icon, Tone};

/// With `is_named`, each title ends in the host's name.
fn actions(host: &v1::Host, is_named: bool) -> impl Iterator<Item = Entry> {
    let apt = HostAction::LISTED.into_iter().filter(|one| one.0.suits(host));
    apt.map(move |(action, icon, title, lead)| Entry {
        key: format!("host:{}:{action:?}", host.id),
        mark: (icon, Tone::Muted),
        title: if is_named { format!("{lead} {}", host.name) } else { title.into() },
        bias: if is_named { SELDOM } else { 0 },
        choice: Choice::OnHost(action, host.id.clone()),
        ..Entry::default()
    })
}

pub fn menu(app: App, id: &str) -> Vec<Entry> {
    app.lists.hosts.find(id).iter().flat_map(|host| actions(host, false)).collect()
}

fn forward(forward: &v1::Forward) -> [Entry; 2] {
    let there = format!("{}:{}", forward.host, forward.port);
    let entry = |action, icon, title| Entry {
        key: format!("forward:{there}:{action:?}"),
        mark: (icon, Tone::Muted),
        title,
        detail: joined([&forward.task_name, &forward.url()], " · "),
        synonyms: "port",
        choice: Choice::OnForward(action, forward.id.clone()),
        ..Entry::default()
    };
    [
        entry(ForwardAction::Open, Icon::Forward, format!("Open {there} in the browser")),
        entry(ForwardAction::Stop, Icon::Stop, format!("Stop forwarding {there}")),
    ]
}

pub fn hosts(app: App) -> Vec<Entry> {
    let (all, forwards) = (app.lists.hosts.all.get(), app.lists.hosts.forwards.get());
    let entry = |host: &v1::Host| Entry {
        key: format!("host:{}", host.id),
        mark: looks(host).0,
        title: host.name.clone(),
        detail: host.way(),
        note: looks(host).1.into(),
        synonyms: "host remote ssh",
        choice: Choice::OnHost(HostAction::Show, host.id.clone()),
        ..Entry::default()
    };
    let forwards = forwards.iter().flat_map(forward);
    let actions = all.iter().flat_map(|host| actions(host, true).skip(1));
    all.iter().map(entry).chain(forwards).chain(actions).collect()
}
