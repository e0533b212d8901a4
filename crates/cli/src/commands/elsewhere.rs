//! What commands do differently for other hosts: their paths, and the age of what is listed.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_client::Start;
use lumbridge_core::{Problem, lookup};
use serde_json::Value;

use super::{places, run};
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone};

/// Whether `--host` names another host.
pub async fn is_named(context: &Context) -> Result<bool, Problem> {
    let Some(host) = context.client.host().filter(|host| *host != LOCAL_HOST) else {
        return Ok(false);
    };
    Ok(context.client.connection(Start::Always).await?.hello().host_id != host)
}

/// An absolute path. On another host it starts from the home there, as it does for ssh.
pub async fn folder(context: &Context, given: Option<&Path>) -> Result<String, Problem> {
    if given.is_some_and(Path::is_absolute) || !is_named(context).await? {
        return run::folder(given);
    }
    let request = v1::ListFoldersRequest::default();
    let home = context.client.call(request, async |api, it| api.files().list_folders(it).await);
    let given = given.unwrap_or(Path::new(""));
    let path = Path::new(&home.await?.folder).join(given.strip_prefix("~").unwrap_or(given));
    Ok(path.components().collect::<std::path::PathBuf>().display().to_string())
}

pub async fn projects(context: &Context) -> Result<Vec<v1::Project>, Problem> {
    let request = v1::ListProjectsRequest {};
    Ok(context.client.call(request, async |api, it| api.projects().list(it).await).await?.projects)
}

/// The default is the caller's repository, or on another host its only project.
pub async fn project(context: &Context, given: Option<&str>) -> Result<String, Problem> {
    if let Some(path) = given.filter(|given| given.starts_with("~/"))
        && is_named(context).await?
    {
        return folder(context, Some(path.as_ref())).await;
    } else if given.is_some() || !is_named(context).await? {
        return places::name_or_path(given);
    }
    let host = context.client.host().unwrap_or_default();
    match &projects(context).await?[..] {
        [only] => Ok(only.id.clone()),
        [] => Err(Problem::invalid(format!("\"{host}\" has no project yet"))
            .hint("give --project with a repository's path there, as in '~/shop'")),
        _ => Err(Problem::invalid(format!("\"{host}\" has several projects"))
            .hint("give --project with one's name, or its path there")),
    }
}

#[derive(clap::Args)]
pub struct ProjectFlag {
    /// [default: the one that you are in]
    #[arg(long, value_name = "P")]
    project: Option<String>,
}

impl ProjectFlag {
    pub async fn name(&self, context: &Context) -> Result<String, Problem> {
        project(context, self.project.as_deref()).await
    }
}

/// The other host that has this project or workspace, if one does.
pub async fn host_of(context: &Context, project: &str, workspace: &str) -> Option<String> {
    let host = if workspace.is_empty() {
        lookup::find(projects(context).await.ok()?.iter(), project).ok()?.host.clone()
    } else {
        let request = v1::GetWorkspaceRequest { workspace: workspace.to_owned(), refresh: false };
        let get = context.client.call(request, async |api, it| api.workspaces().get(it).await);
        get.await.ok()?.host
    };
    (host != LOCAL_HOST).then_some(host)
}

/// Whether this task is on another host.
pub async fn has_task(context: &Context, task: &str) -> bool {
    let request = v1::GetTaskRequest { task: task.to_owned() };
    let found = context.client.call(request, async |api, it| api.tasks().get(it).await).await;
    found.is_ok_and(|task| task.host != LOCAL_HOST)
}

/// Those of these hosts that are not ready. Each is warned of.
pub async fn away(context: &Context, names: &[&str]) -> Result<Vec<v1::Host>, Problem> {
    if names.iter().all(|name| *name == LOCAL_HOST) {
        return Ok(Vec::new());
    }
    let list =
        context.client.call(v1::ListHostsRequest {}, async |api, it| api.hosts().list(it).await);
    let mut hosts = list.await?.hosts;
    hosts.retain(|host| !host.is_ready() && names.contains(&host.name.as_str()));
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    for host in &hosts {
        let age = age(now.saturating_sub(host.reached_at.unsigned_abs()));
        let (name, state) = (&host.name, host.state_name());
        output::remark(
            "warning",
            &format!("host \"{name}\" is {state}; what is shown of it is {age} old"),
        );
    }
    Ok(hosts)
}

/// For an answer that the mirror cannot give, and that so lacks these hosts' part.
pub async fn warn_of_left_out(context: &Context) {
    if context.client.host().is_some() {
        return;
    }
    let list =
        context.client.call(v1::ListHostsRequest {}, async |api, it| api.hosts().list(it).await);
    // A lesser token sees no other host.
    let hosts = list.await.map(|list| list.hosts).unwrap_or_default();
    for host in hosts.iter().filter(|host| !host.is_ready() && !host.host_id.is_empty()) {
        let (name, state) = (&host.name, host.state_name());
        output::remark("warning", &format!("host \"{name}\" is {state}, so it is left out"));
    }
}

pub fn age(seconds: u64) -> String {
    match seconds {
        ..120 => format!("{seconds} s"),
        120..7200 => format!("{} min", seconds / 60),
        7200..172_800 => format!("{} h", seconds / 3600),
        _ => format!("{} days", seconds / 86_400),
    }
}

/// Prints rows that have a `host`. Each gains `as_of`: null, or when its host was last reached.
pub async fn json(context: &Context, rows: impl Iterator<Item = Value>) -> Outcome {
    let mut rows: Vec<Value> = rows.collect();
    let names: Vec<&str> = rows.iter().filter_map(|row| row["host"].as_str()).collect();
    let away = away(context, &names).await?;
    for row in &mut rows {
        row["as_of"] =
            away.iter().find(|host| row["host"] == host.name).map(|it| it.reached_at).into();
    }
    output::json(&rows.into())
}

/// Prints a table of rows and their hosts, with a column for those if any is not this one.
pub async fn table<'a>(
    context: &Context,
    headings: &[&str],
    rows: impl Iterator<Item = (&'a String, Vec<(String, Tone)>)>,
) -> Outcome {
    const COLUMN: usize = 2;
    let (names, mut rows): (Vec<&str>, Vec<_>) =
        rows.map(|(host, row)| (host.as_str(), row)).unzip();
    let mut headings = headings.to_vec();
    if names.iter().any(|name| *name != LOCAL_HOST) {
        let away = away(context, &names).await?;
        headings.insert(COLUMN, "HOST");
        for (name, row) in names.iter().zip(&mut rows) {
            let cell = match away.iter().any(|host| host.name == *name) {
                true => (format!("{name} (away)"), Tone::Doubtful),
                false => ((*name).to_owned(), Tone::Plain),
            };
            row.insert(COLUMN, cell);
        }
    }
    output::table(&headings, rows)
}
