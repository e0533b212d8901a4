//! The commands of `lumbridge task` that take its changes to a commit and a pull request.

mod comment;
mod diff;
mod pull_request;

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use bytes::Bytes;
use lumbridge_api::v1::{self, ReviewScope};
use lumbridge_client::git_env;
use lumbridge_core::Problem;
use lumbridge_core::text::one_line;
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::Outcome;
use crate::input;
use crate::output::{self, Tone, with_progress};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Review {
    /// Print a task's changes since it left its base, committed or not
    Diff(diff::Diff),
    /// Stage files or hunks
    Stage(Changes),
    /// Unstage files or hunks
    Unstage(Changes),
    /// Take changes, even committed ones, out of the files; `undiscard` brings them back
    Discard(Changes),
    /// Bring back what was discarded
    Undiscard {
        #[arg(value_name = "T", value_parser = task_query)]
        task: String,
        /// Default: the latest
        discard: Option<String>,
        /// List what can be brought back
        #[arg(long, conflicts_with = "discard")]
        list: bool,
    },
    /// Mark files as viewed, until they change
    Viewed {
        #[arg(value_name = "T", value_parser = task_query)]
        task: String,
        /// Files or folders, from the top of the worktree [default: all]
        paths: Vec<PathBuf>,
        /// Take the mark away
        #[arg(long)]
        off: bool,
    },
    /// Commit what is staged, or else everything, with your hooks and signing
    Commit {
        #[arg(value_name = "T", value_parser = task_query)]
        task: String,
        /// Each one is a paragraph; - reads standard input
        #[arg(short, long, required = true, allow_hyphen_values = true)]
        message: Vec<String>,
        /// Commit everything even though something is staged
        #[arg(short, long)]
        all: bool,
        /// Do nothing unless this is the last commit
        #[arg(long, value_name = "COMMIT")]
        if_head: Option<String>,
    },
    /// Fetch a task's base and merge it; a conflict changes nothing
    Update {
        #[arg(value_name = "T", value_parser = task_query)]
        task: String,
    },
    /// Push a task's branch
    Push {
        #[arg(value_name = "T", value_parser = task_query)]
        task: String,
        /// Replace the remote's commits, if they were once on this branch
        #[arg(long)]
        force: bool,
        /// Do nothing unless this is the last commit
        #[arg(long, value_name = "COMMIT")]
        if_head: Option<String>,
    },
    /// Push, and open a pull request through gh, or show the one that is open
    Pr(pull_request::Pr),
    /// Comment on lines, and send the comments to the task's agent
    #[command(subcommand)]
    Comment(comment::Comment),
}

#[derive(clap::Args)]
pub struct Scope {
    /// Compare with the last commit, not with the base
    #[arg(long)]
    uncommitted: bool,
}

impl Scope {
    fn number(&self) -> i32 {
        if self.uncommitted { ReviewScope::Uncommitted } else { ReviewScope::All }.into()
    }
}

#[derive(clap::Args)]
pub struct Changes {
    #[arg(value_name = "T", value_parser = task_query)]
    task: String,
    /// Files or folders, from the top of the worktree; . is everything
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Only this hunk of the one file, counted from 1 as `task diff` prints them
    #[arg(long, value_name = "N", value_delimiter = ',')]
    hunk: Vec<u32>,
    #[command(flatten)]
    scope: Scope,
}

/// `.` is the task that the caller is in.
fn task_query(given: &str) -> Result<String, Problem> {
    super::places::task_or_here(given)
}

/// Without `.` and doubled or final slashes. The runtime refuses what leads outside.
fn task_path(path: &Path) -> Bytes {
    let plain: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    Bytes::copy_from_slice(plain.as_os_str().as_bytes())
}

fn selections(paths: &[PathBuf], hunks: &[u32]) -> Result<Vec<v1::ReviewSelection>, Problem> {
    if paths.len() > 1 && !hunks.is_empty() {
        return Err(Problem::invalid("--hunk needs exactly one file").hint("name one at a time"));
    }
    let selection = |path: &PathBuf| v1::ReviewSelection {
        path: task_path(path),
        hunks: hunks.to_vec(),
        ..Default::default()
    };
    Ok(paths.iter().map(selection).collect())
}

/// The text, or for `-`, standard input.
fn text_or_input(text: String) -> Result<String, Problem> {
    if text == "-" { input::text() } else { Ok(text) }
}

async fn read(context: &Context, request: v1::GetReviewRequest) -> Result<v1::Review, Problem> {
    let request = v1::GetReviewRequest { caller_env: git_env(), ..request };
    let call = context.client.call(request, async |api, request| api.reviews().get(request).await);
    with_progress("Reading the changes", call).await
}

/// Prints the value with `--json`, and otherwise the line.
fn report(context: &Context, value: Value, line: &str) -> Outcome {
    if context.json { output::json(&value) } else { output::line(line) }
}

fn discard_json(discard: &v1::ReviewDiscard) -> Value {
    let v1::ReviewDiscard { id, summary, recovery_ref, created_at } = discard;
    json!({ "id": id, "summary": summary, "ref": recovery_ref, "created_at": created_at })
}

impl Review {
    pub async fn run(self, context: &Context) -> Outcome {
        let client = context.connect().await?;
        let (request_id, caller_env) = (context.request_id(), git_env());
        let staged = matches!(self, Self::Stage(_));
        match self {
            Self::Diff(command) => command.run(context).await,
            Self::Pr(command) => command.run(context).await,
            Self::Comment(command) => command.run(context).await,
            Self::Stage(Changes { task, paths, hunk, scope })
            | Self::Unstage(Changes { task, paths, hunk, scope }) => {
                let (scope, changes) = (scope.number(), selections(&paths, &hunk)?);
                let request = v1::StageChangesRequest {
                    request_id,
                    task,
                    scope,
                    changes,
                    staged,
                    caller_env,
                };
                let call =
                    client.call(request, async |api, request| api.reviews().stage(request).await);
                with_progress("Staging", call).await?;
                context.done()
            }
            Self::Discard(Changes { task, paths, hunk, scope }) => {
                let (scope, changes) = (scope.number(), selections(&paths, &hunk)?);
                let request =
                    v1::DiscardChangesRequest { request_id, task, scope, changes, caller_env };
                let call =
                    client.call(request, async |api, request| api.reviews().discard(request).await);
                let discard = with_progress("Discarding", call).await?;
                let line = format!(
                    "Discarded {}. `lumbridge task undiscard` brings it back.",
                    discard.summary
                );
                report(context, discard_json(&discard), &line)
            }
            Self::Undiscard { task, list: true, .. } => list_discards(context, task).await,
            Self::Undiscard { task, discard, .. } => {
                let discard = discard.unwrap_or_default();
                let request = v1::UndoDiscardRequest { request_id, task, discard, caller_env };
                let call = client
                    .call(request, async |api, request| api.reviews().undo_discard(request).await);
                let discard = with_progress("Bringing it back", call).await?;
                report(
                    context,
                    discard_json(&discard),
                    &format!("Brought back {}.", discard.summary),
                )
            }
            Self::Viewed { task, paths, off } => {
                let files =
                    selections(&if paths.is_empty() { vec![".".into()] } else { paths }, &[])?;
                let request =
                    v1::MarkViewedRequest { request_id, task, files, viewed: !off, caller_env };
                client
                    .call(request, async |api, request| api.reviews().mark_viewed(request).await)
                    .await?;
                context.done()
            }
            Self::Commit { task, message, all, if_head } => {
                super::modes::note_skipped_hooks(context, &task).await;
                let expected_head = if_head.unwrap_or_default();
                let message = text_or_input(message.join("\n\n"))?;
                let request = v1::CommitChangesRequest {
                    request_id,
                    task,
                    message,
                    all,
                    expected_head,
                    caller_env,
                };
                let call =
                    client.call(request, async |api, request| api.reviews().commit(request).await);
                let v1::CommitChangesResponse { commit, subject } =
                    with_progress("Committing", call).await?;
                report(context, json!({ "id": commit, "subject": subject }), &commit)
            }
            Self::Update { task } => {
                let request = v1::UpdateFromBaseRequest { request_id, task, caller_env };
                let call =
                    client.call(request, async |api, request| api.reviews().update(request).await);
                let updated = with_progress("Updating from the base", call).await?;
                report(
                    context,
                    json!({ "base": updated.base, "commits": updated.commits }),
                    &updated.words(),
                )
            }
            Self::Push { task, force, if_head } => {
                let expected_head = if_head.unwrap_or_default();
                let request =
                    v1::PushBranchRequest { request_id, task, force, expected_head, caller_env };
                let call =
                    client.call(request, async |api, request| api.reviews().push(request).await);
                let v1::PushBranchResponse { remote, branch } =
                    with_progress("Pushing", call).await?;
                let line = one_line(&format!("Pushed {branch} to {remote}."));
                report(context, json!({ "remote": remote, "branch": branch }), &line)
            }
        }
    }
}

async fn list_discards(context: &Context, task: String) -> Outcome {
    let scope = ReviewScope::Uncommitted.into();
    let discards =
        read(context, v1::GetReviewRequest { task, scope, ..Default::default() }).await?.discards;
    if context.json || discards.is_empty() {
        return report(
            context,
            discards.iter().map(discard_json).collect(),
            "Nothing has been discarded.",
        );
    }
    let row = |one: v1::ReviewDiscard| {
        vec![(one.id, Tone::Plain), (one.summary, Tone::Plain), (one.recovery_ref, Tone::Quiet)]
    };
    output::table(&["ID", "DISCARDED", "REF"], discards.into_iter().map(row).collect())
}
