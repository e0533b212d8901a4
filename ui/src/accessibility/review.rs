//! The nodes of a Review panel, beside its text.

use accesskit::{NodeId, Role};
use lumbridge_layout::Panel;

use super::tree::{Builder, named};
use crate::review::Review;

impl Builder {
    /// Its field takes the focus only if the panel `has_keys`.
    pub(super) fn review(&mut self, panel: &Panel, review: &Review, has_keys: bool) -> Vec<NodeId> {
        let (current, mut files) = (review.current_file(), Vec::new());
        for (index, words) in review.files_near() {
            let (mut node, review) = (named(Role::ListBoxOption, words), review.clone());
            node.set_selected(current == Some(index));
            files.push(
                self.clickable(("file", panel, index), node, move || review.go_to_file(index)),
            );
        }
        let mut nodes =
            vec![self.add(("files", panel), named(Role::ListBox, "Changed files"), files)];
        let news = review.news().map(|(_, what, step)| format!("{what} {step}"));
        nodes.extend(news.map(|news| self.alert(("news", panel), news)));
        nodes.extend(
            review.pull_request_words().map(|words| self.alert(("pull request", panel), words)),
        );
        nodes.extend(review.conflicts().map(|words| self.alert(("conflicts", panel), words)));
        for (title, action) in review.buttons() {
            let (key, review) = (("step", panel, action as u8), review.clone());
            nodes.push(
                self.clickable(key, named(Role::Button, title), move || review.perform(action)),
            );
        }
        if let Some((name, field)) = review.field().filter(|_| has_keys) {
            nodes.push(self.field((name, panel), named(Role::TextInput, name), field.text()));
        }
        nodes
    }
}
