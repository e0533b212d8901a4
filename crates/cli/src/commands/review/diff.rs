//! `lumbridge task diff`.

use std::io::IsTerminal;
use std::path::PathBuf;

use lumbridge_api::v1::{self, ReviewChange, ReviewContent, ReviewProgress};
use lumbridge_core::text::{count, is_unsafe, one_line};
use lumbridge_diff::quote_path;
use serde_json::{Value, json};

use super::{Scope, task_path, task_query};
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone};

#[derive(clap::Args)]
pub struct Diff {
    #[arg(value_name = "T", value_parser = task_query)]
    task: String,
    /// Only these files and folders, from the top of the worktree
    paths: Vec<PathBuf>,
    /// List the files, and not their lines
    #[arg(long)]
    stat: bool,
    #[command(flatten)]
    scope: Scope,
}

impl Diff {
    pub async fn run(self, context: &Context) -> Outcome {
        let (scope, paths) =
            (self.scope.number(), self.paths.iter().map(|path| task_path(path)).collect());
        let request = v1::GetReviewRequest { task: self.task, scope, paths, ..Default::default() };
        let mut review = super::read(context, request).await?;
        review.files.retain(|file| !file.version.is_empty());
        if !review.warning.is_empty() {
            output::remark("warning", &review.warning);
        }
        if review.files_left_out > 0 {
            let more = count(review.files_left_out as usize, "more file");
            output::remark("warning", &format!("left out {more}; name a folder to see them"));
        }
        match (context.json, self.stat) {
            (true, _) => output::json(&as_json(&review, !self.stat)),
            (_, true) => list(&review),
            _ => review.files.iter().try_for_each(patch),
        }
    }
}

fn as_json(review: &v1::Review, with_hunks: bool) -> Value {
    let state = |progress: ReviewProgress| progress.word().replace(' ', "_");
    let hunk = |hunk: &v1::ReviewHunk| {
        let (header, lines) = (hunk.parsed().header(), String::from_utf8_lossy(&hunk.body));
        json!({ "header": header, "heading": hunk.heading, "state": state(hunk.progress()), "lines": lines })
    };
    let file = |file: &v1::ReviewFile| {
        json!({
            "path": String::from_utf8_lossy(&file.path),
            "old_path": (!file.old_path.is_empty()).then(|| String::from_utf8_lossy(&file.old_path)),
            "change": file.change().word(),
            "content": file.content().word(),
            "state": state(file.progress()),
            "added": file.added,
            "removed": file.removed,
            "viewed": file.viewed,
            "hunks": with_hunks.then(|| file.hunks.iter().map(hunk).collect::<Value>()),
        })
    };
    json!({
        "task": review.task_id,
        "host": review.host,
        "branch": review.branch,
        "base": review.base,
        "from": review.from,
        "head": review.head,
        "ahead": review.ahead,
        "behind": review.behind,
        "unpushed": review.unpushed,
        "files": review.files.iter().map(file).collect::<Value>(),
        "files_left_out": review.files_left_out,
    })
}

fn list(review: &v1::Review) -> Outcome {
    if review.files.is_empty() {
        return output::line("No changes.");
    }
    let row = |file: &v1::ReviewFile| {
        let name = match file.change() {
            ReviewChange::Renamed => {
                format!("{} -> {}", quote_path(&file.old_path), quote_path(&file.path))
            }
            _ => quote_path(&file.path),
        };
        let lines = match file.content() {
            ReviewContent::Text => format!("+{} -{}", file.added, file.removed),
            other => other.word().replace('_', " "),
        };
        let tone = match file.progress() {
            ReviewProgress::Committed => Tone::Quiet,
            ReviewProgress::Staged => Tone::Good,
            ReviewProgress::Conflicted => Tone::Bad,
            _ => Tone::Doubtful,
        };
        vec![
            (name, Tone::Plain),
            (file.change().word().into(), Tone::Plain),
            (lines, Tone::Plain),
            (file.progress().word().into(), tone),
            (if file.viewed { "viewed" } else { "" }.into(), Tone::Quiet),
        ]
    };
    output::table(&["FILE", "CHANGE", "LINES", "STATE", ""], review.files.iter().map(row).collect())
}

/// The header that git would write for one change of a file, from one mode to another.
fn header(file: &v1::ReviewFile, old_mode: u32, new_mode: u32) -> Vec<String> {
    let name = |prefix: &[u8], path: &[u8]| quote_path(&[prefix, path].concat());
    let (old, new) = (name(b"a/", file.former_path()), name(b"b/", &file.path));
    let mut lines = vec![format!("diff --git {old} {new}")];
    match (old_mode, new_mode) {
        (0, mode) => lines.push(format!("new file mode {mode:o}")),
        (mode, 0) => lines.push(format!("deleted file mode {mode:o}")),
        (old, new) if old != new => {
            lines.extend([format!("old mode {old:o}"), format!("new mode {new:o}")])
        }
        _ => {}
    }
    if !file.old_path.is_empty() {
        lines.push(format!("rename from {}", quote_path(&file.old_path)));
        lines.push(format!("rename to {}", quote_path(&file.path)));
    }
    let side = |name: String, mode| if mode == 0 { "/dev/null".into() } else { name };
    let (old, new) = (side(old, old_mode), side(new, new_mode));
    // `patch` ends a name at a space unless a tab follows it.
    let ended = |name: &str| format!("{name}{}", if name.contains(' ') { "\t" } else { "" });
    if !file.hunks.is_empty() {
        lines.extend([format!("--- {}", ended(&old)), format!("+++ {}", ended(&new))]);
    } else if file.content() != ReviewContent::Text {
        lines.push(format!("Binary files {old} and {new} differ"));
    }
    lines
}

/// To a pipe, the bytes that `git apply` takes. To a terminal, nothing that could steer it.
fn patch(file: &v1::ReviewFile) -> Outcome {
    if file.change() == ReviewChange::None {
        return Ok(());
    }
    let is_terminal = std::io::stdout().is_terminal();
    // Whoever takes this for a whole patch should know that it is not.
    if matches!(file.content(), ReviewContent::Huge | ReviewContent::LeftOut)
        || file.content() == ReviewContent::Binary && !is_terminal
    {
        let remark = file.remark().unwrap_or_default();
        output::remark(
            "warning",
            &format!("the patch lacks the content of {}: {remark}", quote_path(&file.path)),
        );
    }
    let mut text = Vec::new();
    let line = |line: &str, tone| (output::tint(line, tone) + "\n").into_bytes();
    let (old, new) = (file.old_mode, file.new_mode);
    // A file that became a link is a deletion and then a creation.
    let parts = match &file.hunks[..] {
        [first, second] if old >> 12 != new >> 12 => {
            vec![(old, 0, std::slice::from_ref(first)), (0, new, std::slice::from_ref(second))]
        }
        hunks => vec![(old, new, hunks)],
    };
    for (old, new, hunks) in parts {
        text.extend(header(file, old, new).iter().flat_map(|one| line(one, Tone::Strong)));
        for hunk in hunks {
            let heading = format!("{} {}", hunk.parsed().header(), one_line(&hunk.heading));
            text.extend(line(heading.trim_end(), Tone::Quiet));
            if !is_terminal {
                text.extend_from_slice(&hunk.body);
                continue;
            }
            for one in String::from_utf8_lossy(&hunk.body).lines() {
                let tone = match one.bytes().next() {
                    Some(b'+') => Tone::Good,
                    Some(b'-') => Tone::Bad,
                    _ => Tone::Plain,
                };
                let is_hidden = |character| character != '\t' && is_unsafe(character);
                text.extend(line(&one.replace(is_hidden, "\u{fffd}"), tone));
            }
        }
    }
    output::bytes(&text)
}
