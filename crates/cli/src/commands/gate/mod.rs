//! `lumbridge gate`.

pub mod results;

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_screenshot::{ORDER, Order};
use serde_json::{Value, json};

use super::elsewhere::ProjectFlag;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Gate {
    /// List a project's gates, and when each runs
    #[command(alias = "list")]
    Ls(ProjectFlag),
    /// Give a project a gate that passes when a command succeeds
    Add {
        name: String,
        /// Shell text, run in a sandboxed checkout of the commit
        #[arg(value_name = "CMD")]
        command: String,
        /// Fail it after this long [default: 600]
        #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
        timeout: Option<u32>,
        /// Run it only for jobs that name it with --gate
        #[arg(long)]
        on_request: bool,
        #[command(flatten)]
        project: ProjectFlag,
    },
    /// Remove a gate that was added
    Rm {
        name: String,
        #[command(flatten)]
        project: ProjectFlag,
    },
    /// Run the gates on a task's last commit, and wait for the verdict
    Run(results::Run),
    /// Show how a job or a task fared at its gates
    Show(results::Show),
    /// Print or save a file of evidence
    Evidence(results::Evidence),
    /// Make a job's or a task's screenshots the ones that later ones must match
    Baseline(results::Baseline),
    /// For the screenshot gate, inside its sandbox
    #[command(hide = true)]
    Photograph,
}

pub async fn describe(context: &Context, project: String) -> Result<v1::ProjectGates, Problem> {
    let request = v1::DescribeGatesRequest { project };
    context.client.call(request, async |api, it| api.gates().describe(it).await).await
}

fn to_json(it: &v1::GateDefinition) -> Value {
    json!({ "name": it.name, "kind": it.kind, "runs": it.runs, "source": it.source, "detail": it.detail, "timeout": it.timeout_seconds })
}

fn list(context: &Context, described: &v1::ProjectGates) -> Outcome {
    for pack in described.packs.iter().filter(|pack| pack.enabled && !pack.error.is_empty()) {
        output::remark("warning", &format!("no job can be verified: {}", pack.error));
    }
    if context.json {
        return output::json(&described.gates.iter().map(to_json).collect());
    }
    let row = |it: &v1::GateDefinition| {
        let (runs, tone) = match it.runs.as_str() {
            "always" => ("every job", Tone::Good),
            "sensitive" => ("sensitive changes", Tone::Good),
            _ => ("on request", Tone::Quiet),
        };
        let detail: String = it.detail.chars().take(80).collect();
        [(&*it.name, Tone::Plain), (runs, tone), (&it.source, Tone::Quiet), (&detail, Tone::Plain)]
            .map(|(text, tone)| (text.to_owned(), tone))
            .into()
    };
    output::table(
        &["GATE", "RUNS FOR", "FROM", "DOES"],
        described.gates.iter().map(row).collect(),
    )?;
    let v1::ProjectGates { testing_rigour, security_rigour, .. } = described;
    output::line(&format!(
        "\nTesting rigour is {testing_rigour}, and security rigour {security_rigour}."
    ))
}

fn photograph() -> Result<(), Problem> {
    let order: Order =
        serde_json::from_str(&std::env::var(ORDER).unwrap_or_default()).map_err(|_| {
            Problem::invalid("the screenshot gate runs this itself")
                .hint("run `lumbridge gate run T --gate screenshot`")
        })?;
    let here = std::env::current_dir().map_err(|error| Problem::io("find this folder", &error))?;
    lumbridge_screenshot::photograph(&order, &here)
        .map_err(|error| Problem::io("save the pictures", &error))
}

impl Gate {
    pub async fn run(self, context: &Context) -> Outcome {
        if !matches!(self, Self::Photograph) {
            context.connect().await?;
        }
        let (client, request_id) = (&context.client, context.request_id());
        match self {
            Self::Photograph => Ok(photograph()?),
            Self::Ls(project) => {
                list(context, &describe(context, project.name(context).await?).await?)
            }
            Self::Add { name, command, timeout, on_request, project } => {
                let request = v1::DefineGateRequest {
                    request_id,
                    project: project.name(context).await?,
                    name,
                    command,
                    timeout_seconds: timeout.unwrap_or(0),
                    on_request,
                };
                client.call(request, async |api, it| api.gates().define(it).await).await?;
                context.done()
            }
            Self::Rm { name, project } => {
                let request = v1::UndefineGateRequest {
                    request_id,
                    project: project.name(context).await?,
                    name,
                };
                client.call(request, async |api, it| api.gates().undefine(it).await).await?;
                context.done()
            }
            Self::Run(command) => command.run(context).await,
            Self::Show(command) => command.run(context).await,
            Self::Evidence(command) => command.run(context).await,
            Self::Baseline(command) => command.run(context).await,
        }
    }
}
