//! `lumbridge backup` and `lumbridge restore`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use bytesize::ByteSize;
use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_client::{Start, backup, launcher};
use lumbridge_core::Problem;
use lumbridge_core::text::count;
use lumbridge_home::executables;
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::{self, with_progress};

#[derive(clap::Args)]
pub struct Backup {
    /// An earlier backup there is replaced once the new one is whole; - is standard output
    file: PathBuf,
}

#[derive(clap::Args)]
pub struct Restore {
    /// A file that `lumbridge backup` wrote
    file: PathBuf,
    /// Only check the file, and say what it holds
    #[arg(long, conflicts_with_all = ["replace", "keep_host_id"])]
    check: bool,
    /// Set the present data aside, and put the backup in its place
    #[arg(long)]
    replace: bool,
    /// Become the host that the backup was taken from, which must be gone for good
    #[arg(long)]
    keep_host_id: bool,
}

impl Backup {
    pub async fn run(self, context: &Context) -> Outcome {
        if self.file.as_os_str() == "-" {
            return to_standard_output(context).await;
        }
        let client = context.connect().await?;
        let (report, reports) = watch::channel((0, 0));
        let steps = futures_util::stream::unfold(reports, async |mut reports| {
            reports.changed().await.ok()?;
            let (read, total): (u64, u64) = *reports.borrow_and_update();
            let (read, total) = (ByteSize::b(read), ByteSize::b(total.max(read)));
            Some((format!("Backing up: {read} of {total}"), reports))
        });
        let save = backup::save(client, &self.file, |read, all| _ = report.send((read, all)));
        // Dropping the work removes its unfinished file, which a signal alone would leave.
        let listen = |kind| signal(kind).map_err(Problem::internal);
        let (mut interrupt, mut terminate) =
            (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
        let summary = tokio::select! {
            saved = output::with_steps("Backing up", steps, save) => saved?,
            _ = interrupt.recv() => return Err(Failure::Status(130)),
            _ = terminate.recv() => return Err(Failure::Status(143)),
        };
        warn(&summary);
        let v1::BackupSummary { host_id, created_at, bytes, files, sessions, secrets, damaged } =
            summary;
        if context.json {
            return output::json(&json!({
                "file": std::path::absolute(&self.file).unwrap_or(self.file).to_string_lossy(),
                "host_id": host_id,
                "created_at": created_at,
                "bytes": bytes,
                "files": files,
                "sessions": sessions,
                "secrets": secrets,
                "damaged": damaged,
            }));
        }
        let (sessions, size) = (count(sessions as usize, "session"), ByteSize::b(bytes));
        output::line(&format!("Wrote {}: {sessions}, {size}.", self.file.display()))?;
        output::line("It has no worktree's files, and no secret's value.")
    }
}

fn warn(summary: &v1::BackupSummary) {
    if let Some(warning) = backup::warning(summary) {
        output::remark("warning", &warning);
    }
}

/// What is written cannot be taken back, so there is one try.
async fn to_standard_output(context: &Context) -> Outcome {
    if std::io::stdout().is_terminal() || context.json {
        return Err(Problem::invalid("a backup is not text")
            .hint("name a file, or redirect standard output and leave out --json")
            .into());
    }
    let client = context.connect().await?;
    let api = client.connection(Start::Always).await?;
    let fetch = backup::fetch(&api, |piece| output::bytes(&piece.data));
    match with_progress("Backing up", fetch).await {
        Ok(written) => written.map(|summary| warn(&summary)),
        Err(status) => Err(client.failure(&api, status).await.into()),
    }
}

impl Restore {
    pub async fn run(self, context: &Context) -> Outcome {
        if let Some(host) = context.client.host().filter(|host| *host != LOCAL_HOST) {
            return Err(Problem::invalid("a restore cannot be done from another host")
                .hint(format!("copy the file to \"{host}\", and run `lumbridge restore` there"))
                .into());
        }
        let step = if self.check { "check" } else { "plan" };
        let mut report = with_progress("Checking the backup", self.step(context, step)).await?;
        if !self.check {
            let was_running = launcher::is_running(context.home());
            with_progress("Stopping the runtime", super::runtime::stop(context, false)).await?;
            let applied = with_progress("Restoring", self.step(context, "apply")).await;
            // The connection that it has is to the runtime that was stopped.
            if was_running && let Err(problem) = context.client.connect(Start::Always).await {
                output::remark("warning", &format!("the runtime did not start again: {problem}"));
            }
            report = applied?;
        }
        if context.json { output::json(&report) } else { describe(&self.file, &report) }
    }

    /// Only the runtime's executable opens a database.
    async fn step(&self, context: &Context, step: &str) -> Result<Value, Problem> {
        let program = executables::find(executables::RUNTIME)?;
        let file = std::path::absolute(&self.file)
            .map_err(|error| Problem::io(format!("read {:?}", self.file), &error))?;
        let ran = tokio::process::Command::new(&program)
            .args(["--step", step, "--restore"])
            .arg(file)
            .args(self.replace.then_some("--replace"))
            .args(self.keep_host_id.then_some("--keep-host-id"))
            .envs(context.home().environment())
            .stdin(Stdio::null())
            .output()
            .await
            .map_err(|error| Problem::io(format!("start {}", program.display()), &error))?;
        serde_json::from_slice(&ran.stdout).unwrap_or_else(|_| {
            let said = String::from_utf8_lossy(&ran.stderr);
            Err(Problem::refused(format!("the restore ended early, {}: {said}", ran.status))
                .hint("run it again; the data is either as it was or restored, never in between"))
        })
    }
}

fn describe(file: &Path, report: &Value) -> Outcome {
    let number = |value: &Value| value.as_u64().unwrap_or_default();
    let text = |key: &str| lumbridge_core::text::one_line(report[key].as_str().unwrap_or_default());
    let taken = jiff::Timestamp::from_second(number(&report["created_at"]) as i64);
    let taken = taken.unwrap_or_default().to_zoned_datetime(jiff::tz::TimeZone::system());
    let holds = format!(
        "{}, taken {} by Lumbridge {}",
        count(number(&report["sessions"]) as usize, "session"),
        taken.strftime("%Y-%m-%d %H:%M %Z"),
        text("version"),
    );
    if report["restored"] != true {
        return output::line(&format!("{} is whole: {holds}.", file.display()));
    }
    let mut lines = vec![format!("Restored {holds}.")];
    if report["set_aside"].is_string() {
        lines.push(format!("What it replaced is in {}.", text("set_aside")));
    }
    if report["host_id"] != report["backup_host_id"] {
        lines.push(format!("This is host {}, not the one that was backed up.", text("host_id")));
    }
    if report["shares_worktrees_with"].is_string() {
        lines.push(format!(
            "The original is still in {}, with the same worktrees. Use only one of the two: \
             `task rm` here deletes the folder that it works in.",
            text("shares_worktrees_with")
        ));
    }
    if number(&report["secrets"]) > 0 {
        lines.push("It has no secret's value: `lumbridge doctor` says if one is missing.".into());
    }
    for kept in report["kept_config"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        lines.push(format!("{kept} was there, and stays as it is."));
    }
    let held = [
        ("prompts", "queued prompt", "abandoned; `lumbridge prompt resend` runs one"),
        ("dispatchers", "dispatcher", "paused; `lumbridge job run` goes on"),
        ("jobs", "job", "blocked; `lumbridge job requeue` frees one"),
        ("landings", "landing", "failed; `lumbridge task land` tries again"),
        ("deletions", "deletion", "called off; `lumbridge task rm` asks again"),
    ];
    let held = held.map(|(key, noun, fate)| (number(&report["held"][key]) as usize, noun, fate));
    if held.iter().any(|(number, ..)| *number > 0) {
        lines.push("These may have run since the backup, so they do not run by themselves:".into());
    }
    let held = held.into_iter().filter(|(number, ..)| *number > 0);
    lines.extend(held.map(|(number, noun, fate)| format!("  {} {fate}", count(number, noun))));
    output::line(&lines.join("\n"))
}
