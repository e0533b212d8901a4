//! What ssh asks: a passphrase, a code, or whether to trust a host key.

use std::rc::Rc;

use floem::reactive::untrack;
use lumbridge_api::v1::{self, HostQuestionKind as Kind};

use super::open_following;
use crate::app::State;
use crate::bridge::call;
use crate::form::{self, Content, Control, Field, Options, Typing};
use crate::widgets::Text;

impl State {
    /// Escape leaves it among what waits. Once it is settled, the host's details come back.
    pub(super) fn ask_question(&'static self, host: &v1::Host, question: v1::HostQuestion) {
        let (id, asked) = (host.id.clone(), question.id.clone());
        let follow = move || {
            let now = self.lists.hosts.find(&id).and_then(|host| host.question);
            let id = id.clone();
            now.is_none_or(|now| now.id != asked).then_some(move || {
                form::cancel();
                self.show_host(id);
            })
        };
        open_following(|_| self.question_form(host, question), follow);
    }

    fn question_form(&'static self, host: &v1::Host, question: v1::HostQuestion) -> Content {
        let kind = question.kind();
        let lines: Vec<_> = question.text.trim().lines().map(Text::verbatim).collect();
        let secret = Typing::hidden(|| "Hidden, and never stored".into());
        // An Enter that was meant for something else must not trust a key.
        let consent = Options::fixed(&[("no", "No"), ("yes", "Yes")]);
        let fields = vec![
            Field::new("It asks", Control::Fact(Rc::new(move || lines.clone()))),
            Field::new("Answer", Control::Line(secret)).shown_if(move || kind == Kind::Secret),
            Field::new("Answer", Control::Options(consent)).shown_if(move || kind == Kind::Confirm),
        ];
        let (title, id) = (format!("Connecting to “{}”", host.name), host.id.clone());
        let content = Content::new(&title, fields, "Answer", move |form| {
            let (text, decline) = match kind {
                // Not trimmed: a passphrase may end in a space.
                Kind::Secret => (untrack(|| secret.field.text()), false),
                Kind::Confirm => (consent.value(), consent.value() == "no"),
                _ => return form.close(),
            };
            let (host, question_id) = (id.clone(), question.id.clone());
            let request = v1::AnswerHostRequest { host, question_id, text, decline };
            form.begin("Answering…");
            self.bridge.run(self.scope, call!(self, hosts.answer, request), move |answered| {
                answered.err().into_iter().for_each(|problem| self.refuse(&form, problem));
            });
        });
        let accept = move || match kind {
            Kind::Secret => "Answer",
            Kind::Confirm if consent.value() == "yes" => "Go on",
            Kind::Confirm => "Decline",
            _ => "Close",
        };
        Content { accept: Box::new(accept), dismiss: "Later", ..content }
    }
}
