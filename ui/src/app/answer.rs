//! The dialog for a waiting item that has no panel to be answered in.

use std::rc::Rc;

use floem::reactive::SignalGet;
use lumbridge_api::v1::{self, answer_waiting_request::Answer};

use super::State;
use crate::bridge::call;
use crate::form::{self, Content, Control, Field, Options, Typing};
use crate::text::joined;
use crate::widgets::{Text, sentence};

impl State {
    pub fn ask_for_answer(&'static self, id: &str) {
        let waiting = self.lists.waiting.get_untracked();
        let Some(item) = waiting.items.iter().find(|item| item.id == id).cloned() else { return };
        form::open(|_| {
            let choices = item.options.iter().map(|one| (one.id.clone(), one.label.clone()));
            let choices: Vec<_> = choices.collect();
            let first = choices.first().map(|one| one.0.clone()).unwrap_or_default();
            let (has_options, takes_text) = (!choices.is_empty(), item.takes_text);
            let (options, typed) =
                (Options::one(move || choices.clone(), &first), Typing::lines(String::new));
            let lines: Vec<_> = item.detail.lines().map(|line| Text::new(sentence(line))).collect();
            let has_lines = !lines.is_empty();
            let fields = vec![
                Field::new("Details", Control::Fact(Rc::new(move || lines.clone())))
                    .shown_if(move || has_lines),
                Field::new("Reply", Control::Line(typed)).shown_if(move || takes_text),
                Field::new("Answer", Control::Options(options)).shown_if(move || has_options),
            ];
            let host =
                Some(self.lists.hosts.name(&item.host_id)).filter(|host| *host != item.source);
            let title = joined([item.source.clone()].into_iter().chain(host), " on ");
            let content = Content::new(&title, fields, "Answer", move |form| {
                let answer = match typed.text() {
                    text if !text.is_empty() => Answer::Text(text),
                    _ if has_options => Answer::Option(options.value()),
                    _ => return form.close(),
                };
                let (request_id, item) = (form.request_id(), item.id.clone());
                let request = v1::AnswerWaitingRequest { request_id, item, answer: Some(answer) };
                self.submit(form, "Answering…", call!(self, waiting.answer, request), drop);
            });
            Content { body: sentence(&item.title), ..content }
        });
    }
}
