//! `lumbridge task comment`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use bytes::Bytes;
use lumbridge_api::v1;
use lumbridge_api::v1::change_review_comment_request::Change;
use lumbridge_client::git_env;
use lumbridge_core::Problem;
use lumbridge_diff::quote_path;
use serde_json::{Value, json};

use super::{Scope, report, task_path, task_query, text_or_input};
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Comment {
    /// Comment on a line
    Add {
        #[arg(value_name = "T", value_parser = task_query)]
        task: String,
        #[arg(value_name = "FILE:LINE")]
        place: OsString,
        /// - reads standard input
        text: String,
        /// The line is one that the task removed, numbered as it was
        #[arg(long)]
        old: bool,
        #[command(flatten)]
        scope: Scope,
    },
    /// List the comments, where their lines are now
    #[command(alias = "list")]
    Ls {
        #[arg(value_name = "T", value_parser = task_query)]
        task: String,
    },
    /// Change a comment's text
    Edit {
        #[arg(value_name = "T", value_parser = task_query)]
        task: String,
        comment: String,
        text: String,
    },
    /// Remove a comment
    Rm {
        #[arg(value_name = "T", value_parser = task_query)]
        task: String,
        comment: String,
    },
    /// Send the comments that have not been sent, as one prompt
    Send {
        #[arg(value_name = "T", value_parser = task_query)]
        task: String,
        /// [default: the task's agent]
        #[arg(long, value_name = "C")]
        to: Option<String>,
    },
}

fn file_and_line(place: &OsStr) -> Result<(Bytes, u32), Problem> {
    let mut parts = place.as_bytes().rsplitn(2, |&byte| byte == b':');
    let line = parts.next().and_then(|line| str::from_utf8(line).ok()?.parse().ok());
    let path = parts.next().map(|path| task_path(OsStr::from_bytes(path).as_ref()));
    path.zip(line).ok_or_else(|| {
        Problem::invalid(format!("{} is not a file and a line", place.display()))
            .hint("write it as in src/main.rs:12")
    })
}

fn as_json(comment: &v1::ReviewComment) -> Value {
    json!({
        "id": comment.id,
        "path": String::from_utf8_lossy(&comment.path),
        "line": comment.line,
        "side": if comment.on_old_side { "old" } else { "new" },
        "place": match comment.place() {
            v1::ReviewCommentPlace::Same => "same",
            v1::ReviewCommentPlace::Edited => "edited",
            v1::ReviewCommentPlace::Gone => "gone",
        },
        "quote": comment.quote,
        "text": comment.text,
        "created_at": comment.created_at,
        "sent_at": comment.sent_at,
    })
}

impl Comment {
    pub async fn run(self, context: &Context) -> Outcome {
        let (client, request_id, caller_env) = (&context.client, context.request_id(), git_env());
        let (task, comment, change) = match self {
            Self::Add { task, place, text, old, scope } => {
                let (path, line) = file_and_line(&place)?;
                let request = v1::AddReviewCommentRequest {
                    request_id,
                    task,
                    scope: scope.number(),
                    path,
                    line,
                    on_old_side: old,
                    text: text_or_input(text)?,
                    seen: None,
                    caller_env,
                };
                let added = client
                    .call(request, async |api, request| api.reviews().add_comment(request).await)
                    .await?;
                return report(context, as_json(&added), &added.id);
            }
            Self::Ls { task } => return list(context, task).await,
            Self::Send { task, to } => {
                let conversation = to.unwrap_or_default();
                let request =
                    v1::SendReviewCommentsRequest { request_id, task, conversation, caller_env };
                let sent = client
                    .call(request, async |api, request| api.reviews().send_comments(request).await)
                    .await?;
                if !sent.held.is_empty() {
                    output::remark("note", &sent.held);
                }
                return report(
                    context,
                    json!({ "id": sent.attempt_id, "comments": sent.comments }),
                    &sent.attempt_id,
                );
            }
            Self::Edit { task, comment, text } => {
                (task, comment, Change::Text(text_or_input(text)?))
            }
            Self::Rm { task, comment } => (task, comment, Change::Remove(true)),
        };
        let request =
            v1::ChangeReviewCommentRequest { request_id, task, comment, change: Some(change) };
        client
            .call(request, async |api, request| api.reviews().change_comment(request).await)
            .await?;
        context.done()
    }
}

async fn list(context: &Context, task: String) -> Outcome {
    let comments =
        super::read(context, v1::GetReviewRequest { task, ..Default::default() }).await?.comments;
    if context.json || comments.is_empty() {
        return report(context, comments.iter().map(as_json).collect(), "No comments.");
    }
    let row = |comment: v1::ReviewComment| {
        let place = comment.whereabouts();
        vec![
            (comment.id, Tone::Quiet),
            (quote_path(&comment.path), Tone::Plain),
            (place, Tone::Plain),
            (if comment.sent_at.is_some() { "yes" } else { "no" }.into(), Tone::Quiet),
            (comment.text, Tone::Plain),
        ]
    };
    output::table(
        &["ID", "FILE", "PLACE", "SENT", "COMMENT"],
        comments.into_iter().map(row).collect(),
    )
}
