//! The forms that take a value: a new secret, a rotation, and one that a request found missing.

use std::rc::Rc;

use floem::reactive::untrack;
use lumbridge_api::v1;
use lumbridge_client::caller_env;
use lumbridge_core::{MissingSecret, Problem};

use crate::app::State;
use crate::bridge::call;
use crate::form::{self, Content, Control, Field, Typing};
use crate::widgets::Text;

fn value_field(value: Typing) -> Field {
    let note = "One line. For a key file, use `lumbridge secret set NAME < FILE`.";
    Field::new("Value", Control::Line(value)).noting(move || Text::new(note).muted())
}

fn setting(request_id: String, name: String, value: Typing) -> v1::SetSecretRequest {
    v1::SetSecretRequest {
        request_id,
        name,
        value: Some(v1::SecretValue { text: value.field.text().into() }),
        rotate: false,
        caller_env: caller_env(),
    }
}

/// The runtime's own words for this speak of standard input.
fn no_value() -> Problem {
    Problem::invalid("no value is given").hint("type or paste it")
}

impl State {
    /// With a name, for that secret's next value.
    pub fn ask_for_secret(&'static self, rotated: Option<String>) {
        form::open(|_| {
            let (name, value) =
                (Typing::plain(|| "github-token".into()), Typing::hidden(String::new));
            let is_new = rotated.is_none();
            let title =
                rotated.as_ref().map_or("Add a secret".into(), |it| format!("Rotate “{it}”"));
            let note = move || match self.lists.secrets.find(&name.text()) {
                Some(_) => Text::new("This replaces the value that it has.").muted(),
                None => Text::default(),
            };
            let named =
                Field::new("Name", Control::Line(name)).shown_if(move || is_new).noting(note);
            let accept = if is_new { "Add" } else { "Rotate" };
            Content::new(&title, vec![named, value_field(value)], accept, move |form| {
                if value.text().is_empty() {
                    return self.refuse(&form, no_value());
                }
                let name = rotated.clone().unwrap_or_else(|| name.text());
                let message = format!("{} “{name}”", if is_new { "Stored" } else { "Rotated" });
                let stored = call!(self, secrets.set, setting(form.request_id(), name, value));
                self.submit(form, "Storing…", stored, move |changed| {
                    self.tell_of_secret(message, &changed)
                });
            })
        });
    }

    /// Reports a problem, or if it is a missing secret, asks for that and then calls `again`.
    pub fn report_or_ask(&'static self, problem: &Problem, again: impl Fn() + 'static) {
        match &problem.missing {
            Some(missing) => self.ask_for_missing(missing, again),
            None => self.report(problem),
        }
    }

    /// As `request`, for a call that starts a session.
    pub fn request_with_secrets<T: Send + 'static>(
        &'static self,
        call: impl Future<Output = Result<T, Problem>> + Send + 'static,
        again: impl Fn() + 'static,
        done: impl FnOnce(T) + 'static,
    ) {
        if self.require_link() {
            self.bridge.run(self.scope, call, |result| match result {
                Ok(answer) => done(answer),
                Err(problem) => self.report_or_ask(&problem, again),
            });
        }
    }

    /// The value is kept on this machine, and lent if it is another host that lacks it.
    fn ask_for_missing(&'static self, missing: &MissingSecret, again: impl Fn() + 'static) {
        let (name, borrower) = (missing.name.clone(), self.on(&missing.host_id).host_id);
        let host = untrack(|| self.lists.hosts.name(&borrower));
        let is_kept = !borrower.is_empty() && untrack(|| self.lists.secrets.find(&name)).is_some();
        let (title, body, accept) = match (is_kept, borrower.is_empty()) {
            (true, _) => (
                format!("Lend “{name}” to {host}?"),
                "It is needed there. That host keeps it in memory, until you revoke it.".to_owned(),
                "Lend",
            ),
            (_, true) => (
                format!("“{name}” is needed"),
                "This secret has no value. The one that you give is stored for next time."
                    .to_owned(),
                "Store and continue",
            ),
            (_, false) => (
                format!("“{name}” is needed on {host}"),
                "It is stored on this machine, and that host keeps it only in memory.".to_owned(),
                "Store and lend",
            ),
        };
        let again = Rc::new(again);
        form::open_over(|_| {
            let value = Typing::hidden(String::new);
            let fields = if is_kept { Vec::new() } else { vec![value_field(value)] };
            let content = Content::new(&title, fields, accept, move |form| {
                if !is_kept && value.text().is_empty() {
                    return self.refuse(&form, no_value());
                }
                let id = form.request_id();
                let set = (!is_kept)
                    .then(|| call!(self, secrets.set, setting(id.clone(), name.clone(), value)));
                let request = v1::GrantSecretRequest {
                    request_id: format!("{id}#lend"),
                    name: name.clone(),
                    borrower: borrower.clone(),
                    caller_env: caller_env(),
                    ..Default::default()
                };
                let lend = (!borrower.is_empty()).then(|| call!(self, secrets.grant, request));
                let work = async move {
                    let mut changed = v1::SecretChanged::default();
                    if let Some(set) = set {
                        changed = set.await?;
                    }
                    if let Some(lend) = lend {
                        changed.warnings.extend(lend.await?.warnings);
                    }
                    Ok(changed)
                };
                let (again, message) = (again.clone(), format!("“{name}” is ready"));
                self.submit(form, "Storing…", work, move |changed| {
                    self.tell_of_secret(message, &changed);
                    again();
                });
            });
            Content { body, ..content }
        });
    }
}
