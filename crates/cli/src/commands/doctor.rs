//! `lumbridge doctor`.

use lumbridge_api::LOCAL_HOST;
use lumbridge_api::v1::{DiagnoseRequest, Finding};
use lumbridge_client::Start;
use lumbridge_core::{Problem, VERSION};
use lumbridge_home::executables;
use serde_json::json;

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::{self, Tone};

pub async fn run(context: &Context) -> Outcome {
    let home = context.home();
    let mut findings = vec![
        Finding::new("data", home.prepare().map(|()| home.data().display().to_string())),
        Finding::new("configuration", configuration(context)),
        Finding::new("window", window()),
    ];
    if other_host(context).is_some() {
        findings.clear();
    }
    match output::with_progress("Checking the runtime", from_runtime(context)).await {
        Ok(more) => findings.extend(more),
        // The data folder's fault is the runtime's too.
        Err(problem) if findings.iter().any(|it| it.detail == problem.message) => {}
        Err(problem) => findings.push(Finding::new("runtime", Err(problem))),
    }
    if context.json {
        let to_json = |finding: &Finding| {
            let remedy = Some(&finding.remedy).filter(|remedy| !remedy.is_empty());
            json!({ "check": finding.subject, "ok": finding.ok, "detail": finding.detail, "remedy": remedy })
        };
        output::json(&findings.iter().map(to_json).collect())?;
    } else {
        output::table(&[], findings.iter().flat_map(rows).collect())?;
    }
    if findings.iter().all(|finding| finding.ok) { Ok(()) } else { Err(Failure::Status(1)) }
}

fn rows(finding: &Finding) -> Vec<Vec<(String, Tone)>> {
    let row = |mark: &str, tone, subject: &str, text: &str| {
        vec![
            (mark.to_owned(), tone),
            (subject.to_owned(), Tone::Plain),
            (text.to_owned(), Tone::Plain),
        ]
    };
    let (mark, tone) = match (finding.ok, finding.remedy.is_empty()) {
        (true, true) => return vec![row("ok", Tone::Good, &finding.subject, &finding.detail)],
        (true, false) => ("note", Tone::Doubtful),
        (false, _) => ("FAIL", Tone::Bad),
    };
    let remedy = format!("hint: {}", finding.remedy);
    vec![row(mark, tone, &finding.subject, &finding.detail), row("", Tone::Plain, "", &remedy)]
}

fn configuration(context: &Context) -> Result<String, Problem> {
    context.require_good_config()?;
    let path = context.home().config_file();
    Ok(match context.config_warnings() {
        [] if path.exists() => path.display().to_string(),
        [] => format!("defaults; there is no {}", path.display()),
        warnings => format!("warning: {}", warnings.join("; ")),
    })
}

/// A server has neither, and that is no fault.
fn window() -> Result<String, Problem> {
    let Ok(path) = executables::find(executables::WINDOW) else {
        return Ok("not installed; this is the server build".to_owned());
    };
    if !super::window::has_display() {
        return Ok("no display here; use `lumbridge attach`".to_owned());
    }
    let checked = std::process::Command::new(&path).arg("--check").output();
    let checked =
        checked.map_err(|error| Problem::io(format!("run {}", path.display()), &error))?;
    if checked.status.success() {
        return Ok(path.display().to_string());
    }
    let said = String::from_utf8_lossy(&checked.stderr);
    // Only the system's loader fails without a report.
    let unloadable = || Problem::refused(said.trim()).hint("install Lumbridge again");
    Err(lumbridge_client::launcher::reported(&said).unwrap_or_else(unloadable))
}

fn other_host(context: &Context) -> Option<&str> {
    context.client.host().filter(|host| *host != LOCAL_HOST)
}

async fn from_runtime(context: &Context) -> Result<Vec<Finding>, Problem> {
    let connection = context.client.connection(Start::Always).await?;
    let hello = connection.hello();
    let runtime = if hello.version == VERSION {
        Ok(format!("version {VERSION}, pid {}", hello.pid))
    } else {
        Err(Problem::refused(format!(
            "version {} is running, and this command is {VERSION}",
            hello.version
        ))
        .hint("run `lumbridge runtime restart`; sessions go on"))
    };
    let diagnosis = context
        .client
        .call(DiagnoseRequest {}, async |api, request| api.runtime().diagnose(request).await);
    let findings = diagnosis.await?.findings;
    let runtime = match other_host(context) {
        Some(name) => {
            Ok(format!("version {} on {name}", super::host::find(context, name).await?.version))
        }
        None => runtime,
    };
    Ok([Finding::new("runtime", runtime)].into_iter().chain(findings).collect())
}
