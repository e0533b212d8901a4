//! Marks, stages, discards and edits what the cursor is on.

use lumbridge_api::v1::change_review_comment_request::Change;
use lumbridge_api::v1::{self, ReviewProgress};
use lumbridge_client::git_env;

use super::Review;
use super::outbox::call;
use super::reader::{Item, Row};
use crate::open::Place;

impl Review {
    /// The row at the cursor and its file.
    pub(super) fn here(&self) -> Option<(Row, v1::ReviewFile)> {
        let reader = self.reader.borrow();
        reader.row().map(|row| (row, reader.file(row.file).clone()))
    }

    /// The hunk at the cursor, or else its file, with how far it has come.
    fn chosen(&self) -> Option<(v1::ReviewSelection, ReviewProgress)> {
        let (row, file) = self.here()?;
        let progress = row.hunk().map_or(file.progress(), |hunk| file.hunks[hunk].progress());
        let hunks = row.hunk().map(|hunk| hunk as u32 + 1).into_iter().collect();
        Some((v1::ReviewSelection { path: file.path, hunks, version: file.version }, progress))
    }

    pub(super) fn mark_viewed(&self) {
        let Some((row, file)) = self.here().filter(|(_, file)| !file.version.is_empty()) else {
            return;
        };
        let viewed = !self.reader.borrow().is_viewed(&file);
        self.change(|reader| {
            reader.set_viewed(&file, Some(viewed));
            let mut later = (row.file..reader.document.review.files.len()).filter(|_| viewed);
            let next = later.find(|index| !reader.is_viewed(reader.file(*index)));
            reader.jump(reader.header_of(next.unwrap_or(row.file)));
        });
        let (path, version) = (file.path.clone(), file.version.clone());
        let files = vec![v1::ReviewSelection { path, version, hunks: Vec::new() }];
        let (call, own) = (
            call!(self, mark_viewed, MarkViewedRequest { files, viewed, caller_env: git_env() }),
            self.clone(),
        );
        self.ask(
            "",
            call,
            |_| String::new(),
            move |is_done| {
                if !is_done {
                    own.change(|reader| reader.set_viewed(&file, None));
                }
            },
        );
    }

    pub(super) fn is_all_staged(&self) -> bool {
        let is_ready = |file: &v1::ReviewFile| {
            matches!(file.progress(), ReviewProgress::Staged | ReviewProgress::Committed)
        };
        self.with(|review| review.staged_files > 0 && review.files.iter().all(is_ready))
    }

    pub(super) fn stage(&self, everything: bool) {
        let (selection, staged) = match self.chosen() {
            Some(_) if everything => (v1::ReviewSelection::default(), !self.is_all_staged()),
            Some((_, ReviewProgress::Committed)) => {
                return self.refuse("that is committed already");
            }
            Some((selection, progress)) => (selection, progress != ReviewProgress::Staged),
            None => return,
        };
        let (scope, changes) = (self.with(|review| review.scope), vec![selection]);
        let call = call!(
            self,
            stage,
            StageChangesRequest { scope, changes, staged, caller_env: git_env() }
        );
        self.ask("", call, |_| String::new(), drop);
    }

    pub(super) fn discard(&self) {
        let Some(((row, file), (selection, progress))) = self.here().zip(self.chosen()) else {
            return;
        };
        if let Item::Comment(index) = row.item {
            let comment = self.with(|review| review.comments[index].clone());
            return self.confirm(
                "Remove this comment?".into(),
                comment.text,
                "Remove",
                move |own| {
                    let (comment, change) = (comment.id.clone(), Some(Change::Remove(true)));
                    own.ask(
                        "",
                        call!(own, change_comment, ChangeReviewCommentRequest { comment, change }),
                        |_| String::new(),
                        drop,
                    );
                },
            );
        }
        let name = super::document::name_and_folder(&file.path).0;
        let what = if selection.hunks.is_empty() { "the changes to" } else { "this hunk of" };
        let body = match progress {
            ReviewProgress::Committed => "The commits stay, and the file goes back. Z undoes this.",
            _ => "They are saved first, and Z brings them back.",
        };
        let scope = self.with(|review| review.scope);
        self.confirm(format!("Discard {what} {name}?"), body.into(), "Discard", move |own| {
            let changes = vec![selection.clone()];
            let call = call!(
                own,
                discard,
                DiscardChangesRequest { scope, changes, caller_env: git_env() }
            );
            own.ask("Discarding…", call, |discard| format!("Discarded {}.", discard.summary), drop);
        });
    }

    pub(super) fn undo_discard(&self) {
        let call = call!(
            self,
            undo_discard,
            UndoDiscardRequest { discard: String::new(), caller_env: git_env() }
        );
        self.ask(
            "Bringing it back…",
            call,
            |discard| format!("Brought back {}.", discard.summary),
            drop,
        );
    }

    pub(super) fn edit_file(&self) {
        let Some((row, file)) = self.here() else { return };
        let Some(name) =
            str::from_utf8(&file.path).ok().filter(|_| file.change() != v1::ReviewChange::Deleted)
        else {
            return self.refuse("the file is deleted, or its name is not UTF-8");
        };
        let line = self.read(|reader| reader.line(row).map(|(_, line)| line.new));
        let line = line.or(file.hunks.get(row.hunk().unwrap_or(0)).map(|hunk| hunk.new_start));
        let (app, folder) = (self.app, self.with(|review| review.path.clone()));
        let place = Place { path: format!("{folder}/{name}"), line, column: None };
        let panel = lumbridge_layout::Panel::Review { task: self.task.clone() };
        app.on_host_of(&panel).edit(&place, folder).unwrap_or_else(|why| self.refuse(&why));
    }
}
