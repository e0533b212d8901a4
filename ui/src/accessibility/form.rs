//! The form's nodes.

use std::rc::Rc;

use accesskit::{NodeId, Role, Toggled};
use floem::reactive::{SignalGet, SignalWith};

use super::tree::{Builder, named};
use crate::form::{self, Control, Field, Form, Options};
use crate::text::{VisibleText, joined};
use crate::widgets::{Text, explain};

impl Builder {
    pub(super) fn form(&mut self, form: &Rc<Form>) -> NodeId {
        let accepted = form.clone();
        let accept = named(Role::Button, (form.content.accept)());
        let accept = self.clickable("form accept", accept, move || accepted.accept());
        let (mut children, mut focus) = (Vec::new(), accept);
        for (index, field) in form.content.fields.iter().enumerate() {
            if (field.is_shown)() {
                let (node, focusable) = self.form_field(index, field);
                focus = if form.focus.get() == index { focusable } else { focus };
                children.push(node);
            }
        }
        self.focus = Some(focus);
        let problem = form.problem.with(|problem| problem.as_ref().map(explain));
        children.extend(problem.map(|problem| self.alert("form problem", problem)));
        children.extend(form.progress.get().map(|progress| self.alert("form progress", progress)));
        children.extend([
            self.clickable("form cancel", named(Role::Button, form.content.dismiss), form::cancel),
            accept,
        ]);
        let mut node = named(Role::Dialog, &form.content.title[..]);
        node.set_description(&form.content.body[..]);
        node.set_modal();
        self.add("form", node, children)
    }

    /// The field, and the node in it that takes the focus.
    fn form_field(&mut self, index: usize, field: &Field) -> (NodeId, NodeId) {
        let (key, note) = (("form field", index, field.label), (field.note)());
        let described = |role| {
            let mut node = named(role, field.label);
            node.set_description(note.as_str());
            node
        };
        let node = match &field.control {
            Control::Line(typing) => {
                let mut node = described(Role::TextInput);
                node.set_placeholder(typing.placeholder.get());
                let line = self.field(key, node, typing.field.shown_text());
                let (typing, suggestions) = (*typing, typing.suggestions.get());
                if suggestions.is_empty() {
                    return (line, line);
                }
                let option = |(at, text): (usize, String)| {
                    let node = named(Role::ListBoxOption, &text[..]);
                    self.clickable((key, at), node, move || typing.take(&text))
                };
                let options = suggestions.into_iter().enumerate().map(option).collect();
                let list =
                    self.add((key, "suggestions"), named(Role::ListBox, "Suggestions"), options);
                return (self.add((key, "all"), named(Role::Group, ""), vec![line, list]), line);
            }
            Control::Listing(form::Listing { lines, .. }) => {
                let mut lines: Vec<String> =
                    lines.iter().map(|line| line.as_str().into()).collect();
                lines.resize(lines.len().max(1), String::new());
                let mut node = described(Role::MultilineTextInput);
                node.set_read_only();
                self.add_text(key, node, VisibleText { lines, cursor: None })
            }
            Control::Picture(_, words) => {
                let mut node = named(Role::Image, field.label);
                node.set_description(joined(words(), " "));
                self.add(key, node, Vec::new())
            }
            Control::Fact(lines) => {
                let mut node = named(Role::ListItem, field.label);
                node.set_description(joined(lines().iter().map(Text::as_str), " "));
                self.add(key, node, Vec::new())
            }
            Control::Picker(picker) => {
                let picker = *picker;
                let line = self.field(key, described(Role::TextInput), picker.typing.field.text());
                let step = |(at, step): (usize, form::Step)| {
                    let mut node = named(Role::ListBoxOption, step.title);
                    node.set_description(step.note);
                    self.clickable((key, at, step.text), node, move || _ = picker.take(Some(at)))
                };
                let steps: Vec<_> = picker.steps.get().into_iter().enumerate().map(step).collect();
                let current = picker.cursor.get().and_then(|at| steps.get(at).copied());
                let list = self.add((key, "steps"), named(Role::ListBox, "Folders"), steps);
                let group = self.add((key, "all"), named(Role::Group, ""), vec![line, list]);
                return (group, current.unwrap_or(line));
            }
            Control::Buttons(buttons, press) => {
                let button = |(id, title): (String, String)| {
                    let (press, node) = (press.clone(), named(Role::Button, title));
                    self.clickable((key, id.clone()), node, move || press(&id))
                };
                let all: Vec<_> = buttons.all.get().into_iter().map(button).collect();
                let current = all.get(buttons.cursor.get()).copied();
                let group = self.add(key, described(Role::Group), all);
                return (group, current.unwrap_or(group));
            }
            Control::Options(options) => {
                let all = self.options(index, *options);
                let current = all.get(options.cursor.get()).copied();
                let group = self.add(key, described(Role::Group), all);
                return (group, current.unwrap_or(group));
            }
        };
        (node, node)
    }

    fn options(&mut self, field: usize, options: Options) -> Vec<NodeId> {
        let role = if options.is_multiple { Role::CheckBox } else { Role::RadioButton };
        let chosen = options.chosen.get();
        let option = |(index, (id, label)): (usize, (String, String))| {
            let mut node = named(role, label);
            node.set_toggled(Toggled::from(chosen.contains(&id)));
            self.clickable(("form option", field, id), node, move || options.press(index))
        };
        options.all.get().into_iter().enumerate().map(option).collect()
    }
}
