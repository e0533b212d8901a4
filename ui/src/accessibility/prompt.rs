//! The nodes of the band below an agent.

use accesskit::{NodeId, Role};
use floem::reactive::{SignalGet, SignalWith};
use lumbridge_api::v1::answer_waiting_request::Answer;

use super::tree::{Builder, named};
use crate::prompt::{self, Ask, Composer};
use crate::text::{VisibleText, joined};

impl Builder {
    pub(super) fn prompt(&mut self, composer: Composer) -> Vec<NodeId> {
        let (id, agent) = (&composer.id, composer.agent.get());
        let mut nodes = composer.ask.get().map(|ask| self.ask(composer, ask)).unwrap_or_default();
        nodes.extend(prompt::standing(&agent).map(|(text, _)| self.alert(("standing", id), text)));
        if composer.can_stop() {
            nodes.push(
                self.clickable(("stop", id), named(Role::Button, "Stop"), move || composer.stop()),
            );
        }
        for file in composer.attachments.get() {
            let (key, node) = (
                ("file", id, file.path.clone()),
                named(Role::Button, format!("Remove {}", file.name)),
            );
            nodes.push(self.clickable(key, node, move || composer.detach(&file)));
        }

        let (text, cursor) = (composer.field.text(), composer.field.cursor());
        let (row, before) = text[..cursor].split('\n').enumerate().last().unwrap_or_default();
        let lines = text.split('\n').map(str::to_owned).collect();
        let shown = VisibleText { lines, cursor: Some((row, before.chars().count())) };
        let mut editor = named(Role::MultilineTextInput, "Prompt");
        editor.set_placeholder(composer.placeholder());
        let mut focus = self.add_text(("prompt", id), editor, shown);
        nodes.push(focus);

        let mut queue = Vec::new();
        for attempt in &agent.queue {
            let (edited, node) =
                (attempt.id.clone(), named(Role::ListBoxOption, &attempt.summary[..]));
            let node =
                self.clickable(("queued", &attempt.id), node, move || composer.edit(&edited));
            focus = if composer.chosen.get().as_ref() == Some(&attempt.id) { node } else { focus };
            queue.push(node);
        }
        nodes.extend(
            (!queue.is_empty())
                .then(|| self.add(("queue", id), named(Role::ListBox, "Queue"), queue)),
        );
        let suggestions = composer.suggestions;
        for (index, suggestion) in suggestions.shown.get().into_iter().enumerate() {
            let node = named(Role::MenuItem, suggestion.text);
            let node =
                self.clickable(("suggestion", id, index), node, move || suggestions.take(index));
            focus = if suggestions.current.get() == index { node } else { focus };
            nodes.push(node);
        }
        // Until something is typed, a chat's messages are what there is to read.
        let is_in_use = !agent.chat || !text.is_empty() || composer.chosen.with(Option::is_some);
        if composer.has_keys.get() && is_in_use {
            self.focus = Some(focus);
        }
        nodes
    }

    fn ask(&mut self, composer: Composer, ask: Ask) -> Vec<NodeId> {
        let words = joined([ask.title.as_str()].into_iter().chain(ask.lines()), ". ");
        let mut nodes = vec![self.alert(("ask", &composer.id, &ask.id), words)];
        for (index, choice) in ask.choices.iter().enumerate() {
            let (asked, option) = (ask.clone(), choice.id.clone());
            let press = move || composer.answer(&asked, Answer::Option(option.clone()));
            nodes.push(self.clickable(
                ("choice", &ask.id, index),
                named(Role::Button, &choice.label[..]),
                press,
            ));
        }
        nodes
    }
}
