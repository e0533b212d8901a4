//! Secrets: storing, granting and revoking them, and asking for one that is missing. Never reads a
//! value back.

mod grant;
mod value;

use std::rc::Rc;

use floem::reactive::{RwSignal, SignalGet, SignalUpdate, SignalWith};
use lumbridge_api::v1::{self, SecretGrantKind};
use lumbridge_client::{caller_env, request_id};

use crate::app::{Notice, State};
use crate::bridge::{Latest, call};
use crate::dialog::{self, Confirmation, Preview};
use crate::form::{self, Content, Control, Field};
use crate::palette::Mode;
use crate::widgets::{Text, Tone, sentence};

const EVENTS_SHOWN: u32 = 500;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SecretAction {
    Menu,
    Grant,
    Rotate,
    /// The id of the host that keeps the grant, or nothing for this machine, and the grant.
    Revoke(String, String),
    RevokeAll,
    Audit,
    Remove,
}

#[derive(Clone, Copy)]
pub struct Secrets {
    /// This machine's.
    pub all: RwSignal<Rc<Vec<v1::Secret>>>,
    /// The grants on other hosts of the secret whose menu was last opened, with each host's id.
    pub far_grants: RwSignal<Vec<(String, v1::SecretGrant)>>,
    far_calls: Latest,
}

impl Secrets {
    pub fn new() -> Self {
        Self {
            all: RwSignal::new(Rc::default()),
            far_grants: RwSignal::new(Vec::new()),
            far_calls: Latest::new(),
        }
    }

    /// Tracked.
    pub fn find(&self, name: &str) -> Option<v1::Secret> {
        self.all.with(|all| all.iter().find(|secret| secret.name == name).cloned())
    }
}

impl State {
    pub fn perform_on_secret(&'static self, action: SecretAction, name: &str) {
        let Some(secret) = self.lists.secrets.find(name) else { return };
        let name = name.to_owned();
        match action {
            SecretAction::Menu => {
                self.load_far_grants(&secret);
                self.palette.open(self, Mode::SecretMenu(name), "");
            }
            SecretAction::Grant => self.ask_for_grant(name),
            SecretAction::Rotate => self.ask_for_secret(Some(name)),
            SecretAction::Revoke(host_id, grant_id) => self
                .revoke(&host_id, v1::RevokeSecretRequest { name, grant_id, ..Default::default() }),
            SecretAction::RevokeAll => {
                self.revoke("", v1::RevokeSecretRequest { name, all: true, ..Default::default() })
            }
            SecretAction::Audit => self.show_audit(name),
            SecretAction::Remove => self.confirm_deleting(secret),
        }
    }

    /// A host that is away has none to show, and revoking the host's own grant covers them.
    fn load_far_grants(&'static self, secret: &v1::Secret) {
        let far_grants = self.lists.secrets.far_grants;
        let asking = self.lists.secrets.far_calls.renew();
        far_grants.set(Vec::new());
        for grant in secret.grants.iter().filter(|grant| grant.kind() == SecretGrantKind::Host) {
            let (host_id, name) = (grant.holder.clone(), secret.name.clone());
            let listed = call!(self.on(&host_id), secrets.list, v1::ListSecretsRequest {});
            self.bridge.run(asking, listed, move |listed| {
                let mut there = listed.into_iter().flat_map(|listed| listed.secrets);
                let grants = there.find(|secret| secret.name == name).unwrap_or_default().grants;
                if self.palette.mode.get_untracked() == Some(Mode::SecretMenu(name)) {
                    let grants = grants.into_iter().map(|grant| (host_id.clone(), grant));
                    far_grants.update(|all| all.extend(grants));
                }
            });
        }
    }

    fn revoke(&'static self, host_id: &str, request: v1::RevokeSecretRequest) {
        let message = format!("Revoked “{}”", request.name);
        let request = v1::RevokeSecretRequest { request_id: request_id(), ..request };
        let revoked = call!(self.on(host_id), secrets.revoke, request);
        self.request(revoked, move |changed| self.tell_of_secret(message, &changed));
    }

    fn tell_of_secret(&self, message: String, changed: &v1::SecretChanged) {
        let warnings = changed.warnings.iter().map(|warning| sentence(warning) + ".");
        let hint = warnings.collect::<Vec<_>>().join(" ");
        let tone = if hint.is_empty() { Tone::Muted } else { Tone::Warning };
        self.tell(Notice { message, hint, tone });
    }

    fn confirm_deleting(&'static self, secret: v1::Secret) {
        let confirmation = Confirmation {
            title: format!("Delete the secret “{}”?", secret.name),
            body: "Its value is deleted, and nothing is given it again. This cannot be undone."
                .into(),
            preview: Preview::of(secret.grants.iter().map(|grant| &grant.description[..])),
            accept: "Delete",
            dangerous: true,
        };
        dialog::confirm(confirmation, move || {
            let (name, message) = (secret.name.clone(), format!("Deleted “{}”", secret.name));
            let request = v1::RemoveSecretRequest {
                request_id: request_id(),
                name,
                caller_env: caller_env(),
            };
            self.request(call!(self, secrets.remove, request), move |changed| {
                self.tell_of_secret(message, &changed)
            });
        });
    }

    fn show_audit(&'static self, name: String) {
        let title = format!("What was done with “{name}”");
        let request = v1::AuditSecretsRequest { name, last: EVENTS_SHOWN };
        self.request(call!(self, secrets.audit, request), move |audit| {
            let line = |event: &v1::SecretEvent| {
                let (age, action) = (self.lists.age(event.at), &event.action);
                let tone = if action == "refused" { Tone::Warning } else { Tone::Plain };
                Text::new(format!("{age:>3} ago  {action} {}", event.detail)).mono().tone(tone)
            };
            form::open(|_| {
                let lines = Control::listing(audit.events.iter().rev().map(line).collect());
                Content::new(&title, vec![Field::new("", lines)], "Close", |form| form.close())
            });
        });
    }
}
