//! `lumbridge job add` and `job import`.

use std::io::Read;
use std::path::PathBuf;

use lumbridge_api::v1;
use lumbridge_client::git_env;
use lumbridge_core::Problem;
use lumbridge_core::text::count;
use serde_json::json;

use super::list;
use crate::commands::elsewhere::{self, ProjectFlag};
use crate::commands::places;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone, present};

/// Past the runtime's limit, which it states, and within what a request can hold.
const READ_BYTES: u64 = (3 << 20) + 1;

#[derive(clap::Args)]
pub struct Add {
    /// One line of up to 256 characters; put `--` before one that starts with a dash
    title: String,
    /// [default: that of --after, or else the repository that you are in, added if it is new]
    #[arg(long, value_name = "P")]
    project: Option<String>,
    /// A job that must be done first, and whose work it starts from
    #[arg(long, value_name = "J")]
    after: Vec<String>,
    /// [default: any of the dispatcher's]
    #[arg(long, value_name = "HARNESS")]
    agent: Option<String>,
    /// What to do, beyond the title
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// A gate that it must pass, besides the project's
    #[arg(long, value_name = "G")]
    gate: Vec<String>,
    /// Leave it proposed until `job accept`
    #[arg(long)]
    propose: bool,
}

#[derive(clap::Args)]
pub struct Import {
    /// A .toml or .md file, or `-` for standard input
    file: PathBuf,
    #[command(flatten)]
    project: ProjectFlag,
    /// Leave its jobs proposed until `job accept`
    #[arg(long)]
    propose: bool,
    /// Show how it is read, and add nothing
    #[arg(long)]
    dry_run: bool,
}

impl Add {
    pub async fn run(self, context: &Context) -> Outcome {
        let (project, client) = match (&self.project, self.after.first()) {
            (None, Some(first)) => {
                let first = list::get(context, first).await?;
                (first.project_id, context.client.on(&first.host_id))
            }
            (given, _) => {
                (elsewhere::project(context, given.as_deref()).await?, context.client.clone())
            }
        };
        let request = v1::AddJobRequest {
            request_id: context.request_id(),
            project,
            title: self.title,
            prompt: self.prompt.unwrap_or_default(),
            after: self.after,
            agent: self.agent.unwrap_or_default(),
            gates: self.gate,
            propose: self.propose,
            caller_env: git_env(),
        };
        let job = client.call(request, async |api, it| api.jobs().add(it).await).await?;
        if context.json { output::json(&list::to_json(&job)) } else { output::line(&job.id) }
    }
}

impl Import {
    pub async fn run(self, context: &Context) -> Outcome {
        let (mut plan, is_piped) = (Vec::new(), self.file.as_os_str() == "-");
        let file_name =
            if is_piped { "the plan".to_owned() } else { self.file.display().to_string() };
        let read = match is_piped {
            true => std::io::stdin().take(READ_BYTES).read_to_end(&mut plan),
            false => std::fs::File::open(&self.file)
                .and_then(|it| it.take(READ_BYTES).read_to_end(&mut plan)),
        };
        read.map_err(|error| Problem::io(format!("read {file_name}"), &error))?;
        let request = v1::ImportJobsRequest {
            request_id: context.request_id(),
            project: self.project.name(context).await?,
            file_name,
            plan: plan.into(),
            propose: self.propose,
            dry_run: self.dry_run,
            caller_env: git_env(),
        };
        let import = context.client.call(request, async |api, it| api.jobs().import(it).await);
        let imported = output::with_progress("Importing", import).await?;
        places::warn(&imported.warnings);
        if self.dry_run {
            return preview(context, &imported.jobs);
        } else if context.json {
            return output::json(&imported.job_ids.iter().map(|id| json!({ "id": id })).collect());
        }
        output::bytes(
            imported.job_ids.iter().map(|id| format!("{id}\n")).collect::<String>().as_bytes(),
        )?;
        let (jobs, next) = (
            count(imported.job_ids.len(), "job"),
            if self.propose { "accept --all" } else { "run" },
        );
        output::remark("note", &format!("added {jobs}; next is `lumbridge job {next}`"));
        Ok(())
    }
}

/// The jobs have no ids yet, so links are shown by title.
fn preview(context: &Context, jobs: &[v1::Job]) -> Outcome {
    let titles: std::collections::HashMap<_, _> =
        jobs.iter().map(|job| (&job.id, &job.title)).collect();
    let after = |job: &v1::Job| -> Vec<String> {
        job.after
            .iter()
            .map(|id| titles.get(id).map_or(id.clone(), |title| (*title).clone()))
            .collect()
    };
    if context.json {
        let row = |job: &v1::Job| {
            json!({
                "title": job.title,
                "name": present(&job.name),
                "after": after(job),
                "agent": present(&job.agent),
                "gates": job.gates,
                "prompt": job.prompt,
            })
        };
        return output::json(&jobs.iter().map(row).collect());
    }
    let row = |job: &v1::Job| {
        let cells = [
            job.title.clone(),
            after(job).join(", "),
            job.agent.clone(),
            job.gates.join(", "),
            list::brief(&job.prompt),
        ];
        cells.map(|text| (text, Tone::Plain)).to_vec()
    };
    output::table(&["TITLE", "AFTER", "AGENT", "GATES", "PROMPT"], jobs.iter().map(row).collect())
}
