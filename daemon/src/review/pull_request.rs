//! Pull requests, through the user's own `gh` and its login. Every call blocks.

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_core::text::one_line;
use lumbridge_git::{Call, Git, Output};
use serde_json::Value;

use super::remote;
use super::reviews::{Checkout, require_head};

const FIELDS: &str = "number,url,title,state,isDraft,reviewDecision,statusCheckRollup,headRefOid";
const MAX_CHECKS: usize = 200;
/// The status with which gh asks for a login.
const NOT_LOGGED_IN: i32 = 4;

fn gh(git: &Git, verb: &str) -> Result<Call, Problem> {
    let call = git.tool("gh").ok_or_else(|| {
        Problem::refused("pull requests need gh, the GitHub CLI, which was not found")
            .hint("install it, and run `gh auth login`")
    })?;
    let quiet = ["GH_PROMPT_DISABLED", "GH_NO_UPDATE_NOTIFIER", "NO_COLOR"];
    let call = quiet.into_iter().fold(call, |call, name| call.env(name, "1"));
    Ok(call.args(["pr", verb]).label(format!("gh pr {verb}")))
}

fn checked(output: Output) -> Result<Output, Problem> {
    if output.code == Some(NOT_LOGGED_IN) || output.stderr.contains("HTTP 401") {
        return Err(Problem::refused("gh is not logged in").hint("run `gh auth login`"));
    }
    output.checked()
}

/// The task's pull request, and the commit at its head.
pub fn find(checkout: &Checkout) -> Result<Option<(v1::PullRequest, String)>, Problem> {
    // With no argument gh takes the current branch, even one whose name is a number.
    let number = checkout.pull_request()?.map(|number| number.to_string());
    let output = gh(&checkout.git, "view")?.args(number).args(["--json", FIELDS]).output()?;
    if !output.succeeded() && output.stderr.contains("no pull requests found") {
        return Ok(None);
    }
    let answer: Value = serde_json::from_slice(&checked(output)?.stdout).map_err(|error| {
        Problem::refused(format!("gh's answer is not understood: {error}")).hint("upgrade gh")
    })?;
    let text = |value: &Value| one_line(value.as_str().unwrap_or_default());
    let first = |check: &Value, keys: [&str; 2]| {
        keys.into_iter()
            .map(|key| text(&check[key]))
            .find(|one| !one.is_empty())
            .unwrap_or_default()
    };
    // A check run and a commit status have different words for the same things.
    let check = |check: &Value| v1::PullRequestCheck {
        name: first(check, ["name", "context"]),
        url: first(check, ["detailsUrl", "targetUrl"]),
        state: match &first(check, ["conclusion", "state"])[..] {
            "SUCCESS" => "passed",
            "SKIPPED" | "NEUTRAL" => "skipped",
            "" | "PENDING" | "EXPECTED" | "STALE" => "pending",
            _ => "failed",
        }
        .into(),
    };
    let checks = answer["statusCheckRollup"].as_array().into_iter().flatten();
    let state = text(&answer["state"]).to_lowercase();
    let pull_request = v1::PullRequest {
        number: answer["number"].as_u64().unwrap_or(0) as u32,
        url: text(&answer["url"]),
        title: text(&answer["title"]),
        state: if state == "open" && answer["isDraft"] == true { "draft".into() } else { state },
        decision: text(&answer["reviewDecision"]).to_lowercase(),
        checks: checks.take(MAX_CHECKS).map(check).collect(),
        observed_at: crate::clock::now(),
    };
    Ok(Some((pull_request, text(&answer["headRefOid"]))))
}

/// It looks before it makes one, so a repeat after a crash makes no second.
pub fn open(
    checkout: &Checkout,
    request: &v1::OpenPullRequestRequest,
) -> Result<v1::PullRequest, Problem> {
    require_head(&checkout.git, &request.expected_head)?;
    let head = checkout.git.commit_of("HEAD")?.unwrap_or_default();
    let is_open = |found: &v1::PullRequest| matches!(&found.state[..], "open" | "draft");
    match find(checkout)? {
        Some((found, at)) if at == head => return Ok(found),
        Some((found, _)) if is_open(&found) => drop(remote::push(checkout, false)?),
        Some((found, _)) if checkout.pull_request()?.is_some() => return Ok(found),
        _ => create(checkout, request)?,
    }
    find(checkout)?.map(|(found, _)| found).ok_or_else(|| {
        Problem::not_found("gh does not find the pull request yet")
            .hint("look again with `lumbridge task pr TASK --show`")
    })
}

fn create(checkout: &Checkout, request: &v1::OpenPullRequestRequest) -> Result<(), Problem> {
    let Checkout { git, task, .. } = checkout;
    let base = remote::require_base(git, &task.base_ref)?;
    let own = |format: &str| {
        let list = ["rev-list", "--no-merges", "--reverse", "--no-commit-header", format, "HEAD"];
        git.call(list).arg("--not").args(&base.commits).arg("--").text()
    };
    let subjects = own("--format=- %s")?;
    let (title, body) = match subjects.lines().collect::<Vec<_>>()[..] {
        [] => {
            return Err(Problem::refused("the task has no commits for a pull request")
                .hint("make one with `lumbridge task commit TASK -m MESSAGE`"));
        }
        [only] => (only[2..].to_owned(), own("--format=%b")?.trim_end().to_owned()),
        _ => (task.name.clone(), subjects.clone()),
    };
    let title =
        Some(one_line(&request.title)).filter(|given| !given.trim().is_empty()).unwrap_or(title);
    let target = remote::base_branch(git, &task.base_ref)?;
    remote::push(checkout, false)?;
    let call = gh(git, "create")?.args([format!("--title={title}"), "--body-file=-".into()]);
    let call = call
        .args(target.map(|branch| format!("--base={branch}")))
        .args(request.draft.then_some("--draft"));
    checked(call.stdin(request.body.clone().unwrap_or(body)).output()?).map(drop)
}
