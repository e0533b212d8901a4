//! The palette's secrets, and a secret's menu.

use floem::reactive::SignalGet;
use lumbridge_api::v1;
use lumbridge_core::text::count;

use super::{Choice, Entry};
use crate::app::App;
use crate::secrets::SecretAction;
use crate::text::joined;
use crate::widgets::{Icon, Tone};

pub fn secrets(app: App) -> Vec<Entry> {
    let entry = |secret: &v1::Secret| Entry {
        key: format!("secret:{}", secret.name),
        mark: (Icon::Key, if secret.masked { Tone::Muted } else { Tone::Warning }),
        title: secret.name.clone(),
        detail: match &secret.grants[..] {
            [] => "Not granted".into(),
            [only] => only.description.clone(),
            all => count(all.len(), "grant"),
        },
        synonyms: "secret",
        note: joined([if secret.masked { "" } else { "too short to mask" }, &secret.store], " · "),
        choice: Choice::OnSecret(SecretAction::Menu, secret.name.clone()),
        ..Entry::default()
    };
    app.lists.secrets.all.get().iter().map(entry).collect()
}

pub fn menu(app: App, name: &str) -> Vec<Entry> {
    let Some(secret) = app.lists.secrets.find(name) else { return Vec::new() };
    let entry = |action: SecretAction, icon, title: String| Entry {
        key: format!("{action:?}"),
        mark: (icon, Tone::Muted),
        title,
        choice: Choice::OnSecret(action, name.into()),
        ..Entry::default()
    };
    let mut entries = vec![
        entry(SecretAction::Grant, Icon::Plus, "Grant".into()),
        entry(SecretAction::Rotate, Icon::Refresh, "Rotate".into()),
        entry(SecretAction::Audit, Icon::Document, "Show audit trail".into()),
    ];
    let near = secret.grants.iter().map(|grant| (String::new(), grant.clone()));
    for (host_id, grant) in near.chain(app.lists.secrets.far_grants.get()) {
        let holder = joined([grant.description, app.lists.hosts.name(&host_id)], " on ");
        let action = SecretAction::Revoke(host_id, grant.id);
        entries.push(entry(action, Icon::Cross, format!("Revoke from {holder}")));
    }
    if secret.grants.len() > 1 {
        entries.push(entry(SecretAction::RevokeAll, Icon::Cross, "Revoke every grant".into()));
    }
    entries.push(entry(SecretAction::Remove, Icon::Bin, "Delete".into()));
    entries
}
