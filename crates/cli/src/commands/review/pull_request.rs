//! `lumbridge task pr`.

use std::io::IsTerminal;

use lumbridge_api::v1;
use lumbridge_client::git_env;
use serde_json::{Value, json};

use super::task_query;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone, with_progress};

#[derive(clap::Args)]
pub struct Pr {
    #[arg(value_name = "T", value_parser = task_query)]
    task: String,
    /// [default: the subject of the only commit, or else the task's name]
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    /// - reads standard input [default: from the commits]
    #[arg(long, allow_hyphen_values = true)]
    body: Option<String>,
    /// Open it as a draft
    #[arg(long)]
    draft: bool,
    /// Only show its state and checks: push nothing and open nothing
    #[arg(long, conflicts_with_all = ["title", "body", "draft"])]
    show: bool,
}

impl Pr {
    pub async fn run(self, context: &Context) -> Outcome {
        let (Self { task, title, body, draft, show }, caller_env) = (self, git_env());
        let found = if show {
            let request = v1::GetPullRequestRequest { task, caller_env };
            let call = context
                .client
                .call(request, async |api, request| api.reviews().get_pull_request(request).await);
            with_progress("Asking gh", call).await?
        } else {
            let (title, body) =
                (title.unwrap_or_default(), body.map(super::text_or_input).transpose()?);
            let request_id = context.request_id();
            let request = v1::OpenPullRequestRequest {
                request_id,
                task,
                title,
                body,
                draft,
                caller_env,
                ..Default::default()
            };
            let call = context
                .client
                .call(request, async |api, request| api.reviews().open_pull_request(request).await);
            with_progress("Opening the pull request", call).await?
        };
        if context.json {
            let check = |one: &v1::PullRequestCheck| json!({ "name": one.name, "state": one.state, "url": one.url });
            return output::json(&json!({
                "number": found.number,
                "url": found.url,
                "title": found.title,
                "state": found.state,
                "decision": Some(&found.decision).filter(|decision| !decision.is_empty()),
                "checks": found.checks.iter().map(check).collect::<Value>(),
            }));
        }
        output::line(&found.url)?;
        // A script that opens one gets only its address.
        if !show && !std::io::stdout().is_terminal() {
            return Ok(());
        }
        output::line(&format!("{}: {}", found.words(), found.title))?;
        let row = |check: v1::PullRequestCheck| {
            let tone = match &check.state[..] {
                "passed" => Tone::Good,
                "failed" => Tone::Bad,
                "pending" => Tone::Doubtful,
                _ => Tone::Quiet,
            };
            vec![(check.state, tone), (check.name, Tone::Plain), (check.url, Tone::Quiet)]
        };
        output::table(&[], found.checks.into_iter().map(row).collect())
    }
}
