//! The words for a review's parts, so that every client uses the same.

use lumbridge_core::lookup::Named;
use lumbridge_core::text::count;
use lumbridge_diff::Hunk;

use crate::v1::{self, ReviewChange, ReviewCommentPlace, ReviewContent, ReviewProgress};

impl v1::Review {
    fn file_at(&self, path: &[u8]) -> Option<&v1::ReviewFile> {
        let at = self.files.binary_search_by(|file| file.path[..].cmp(path));
        at.ok().map(|at| &self.files[at])
    }

    /// What a watcher that has `before` needs to be sent.
    pub fn since(mut self, before: &Self) -> Self {
        let gone = before.files.iter().filter(|file| self.file_at(&file.path).is_none());
        let removed_paths = gone.map(|file| file.path.clone()).collect();
        self.files.retain(|file| before.file_at(&file.path) != Some(file));
        Self { partial: true, removed_paths, ..self }
    }

    /// The whole review, from a watch's message and the whole one before it.
    pub fn after(mut self, before: &Self) -> Self {
        if self.partial {
            let stays = |file: &&v1::ReviewFile| {
                self.file_at(&file.path).is_none()
                    && self.removed_paths.binary_search(&file.path).is_err()
            };
            let kept: Vec<_> = before.files.iter().filter(stays).cloned().collect();
            self.files.extend(kept);
            self.files.sort_by(|one, other| one.path.cmp(&other.path));
        }
        Self { partial: false, removed_paths: Vec::new(), ..self }
    }
}

impl v1::ReviewHunk {
    pub fn parsed(&self) -> Hunk<'_> {
        let (old_start, new_start) = (self.old_start, self.new_start);
        Hunk { old_start, new_start, heading: self.heading.as_bytes(), body: &self.body }
    }
}

impl ReviewChange {
    pub fn word(self) -> &'static str {
        match self {
            Self::None => "unchanged",
            Self::Added => "added",
            Self::Modified => "modified",
            Self::Deleted => "deleted",
            Self::Renamed => "renamed",
        }
    }
}

impl ReviewContent {
    pub fn word(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Binary => "binary",
            Self::Huge => "huge",
            Self::LeftOut => "left_out",
            Self::Repository => "repository",
        }
    }
}

impl ReviewProgress {
    pub fn word(self) -> &'static str {
        match self {
            Self::Committed => "committed",
            Self::Staged => "staged",
            Self::PartlyStaged => "partly staged",
            Self::Unstaged => "unstaged",
            Self::Conflicted => "conflicted",
        }
    }
}

impl v1::ReviewFile {
    /// The path that it had in the commit that it is compared with.
    pub fn former_path(&self) -> &[u8] {
        if self.old_path.is_empty() { &self.path } else { &self.old_path }
    }

    /// What its hunks, if it has any, do not say.
    pub fn remark(&self) -> Option<String> {
        let size = match self.size {
            ..1024 => count(self.size as usize, "byte"),
            1024..1_048_576 => format!("{} KiB", self.size >> 10),
            _ => format!("{:.1} MiB", self.size as f64 / 1_048_576.0),
        };
        let (old, new) = (self.old_mode, self.new_mode);
        Some(match (self.content(), self.change()) {
            (ReviewContent::Binary, _) => format!("Binary file, {size}"),
            (ReviewContent::Huge, _) => format!("Too large to compare, {size}"),
            (ReviewContent::LeftOut, _) => "Left out, because the whole diff is too large".into(),
            (ReviewContent::Repository, _) if self.hunks.is_empty() => {
                "Has changes inside its own repository".into()
            }
            _ if old != new && old != 0 && new != 0 => format!("Mode {old:o} became {new:o}"),
            _ if !self.hunks.is_empty() => return None,
            (_, ReviewChange::Renamed) => "Renamed without changes".into(),
            (_, ReviewChange::None) if self.progress() != ReviewProgress::Committed => {
                "Back as it was, undoing a committed or staged change".into()
            }
            (_, ReviewChange::None) => "No changes".into(),
            _ => "Empty file".into(),
        })
    }
}

impl v1::ReviewComment {
    /// Such as "line 12, since edited".
    pub fn whereabouts(&self) -> String {
        let side = if self.on_old_side { "removed line" } else { "line" };
        match self.place() {
            ReviewCommentPlace::Same => format!("{side} {}", self.line),
            ReviewCommentPlace::Edited => format!("{side} {}, since edited", self.line),
            ReviewCommentPlace::Gone => format!("near {side} {}, since deleted", self.line),
        }
    }
}

impl v1::UpdateFromBaseResponse {
    pub fn words(&self) -> String {
        match self.commits as usize {
            0 => format!("Already up to date with {}.", self.base),
            commits => format!("Merged {} from {}.", count(commits, "commit"), self.base),
        }
    }
}

impl v1::PullRequest {
    /// Such as "#12 open, approved".
    pub fn words(&self) -> String {
        let decision = Some(&self.decision).filter(|decision| !decision.is_empty());
        let decision = decision.map(|decision| format!(", {}", decision.replace('_', " ")));
        format!("#{} {}{}", self.number, self.state, decision.unwrap_or_default())
    }

    pub fn checks_that(&self, state: &str) -> impl Iterator<Item = &v1::PullRequestCheck> {
        self.checks.iter().filter(move |check| check.state == state)
    }

    /// Such as "1 failed, 2 passed". Empty when there are no checks.
    pub fn tally(&self) -> String {
        let states = ["failed", "pending", "passed", "skipped"].into_iter();
        let counts = states.map(|state| (self.checks_that(state).count(), state));
        let parts = counts.filter(|(count, _)| *count > 0);
        parts.map(|(count, state)| format!("{count} {state}")).collect::<Vec<_>>().join(", ")
    }
}

impl Named for v1::ReviewComment {
    const KIND: &'static str = "comment";
    const LIST_COMMAND: &'static str = "lumbridge task comment ls TASK";

    fn id(&self) -> &str {
        &self.id
    }

    fn name(&self) -> &str {
        &self.id
    }
}

impl Named for v1::ReviewDiscard {
    const KIND: &'static str = "discard";
    const LIST_COMMAND: &'static str = "lumbridge task undiscard TASK --list";

    fn id(&self) -> &str {
        &self.id
    }

    fn name(&self) -> &str {
        &self.id
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_watcher_is_sent_only_the_files_that_changed() {
        let review = |files: &[(&'static str, u32)]| {
            let file = |&(path, added): &(&'static str, u32)| v1::ReviewFile {
                path: path.into(),
                added,
                ..Default::default()
            };
            v1::Review { files: files.iter().map(file).collect(), ..Default::default() }
        };
        let (before, now) =
            (review(&[("b", 1), ("c", 1), ("d", 1)]), review(&[("a", 1), ("b", 1), ("d", 2)]));
        let sent = now.clone().since(&before);
        assert_eq!(sent.files, review(&[("a", 1), ("d", 2)]).files);
        assert_eq!(sent.after(&before), now);
    }
}
