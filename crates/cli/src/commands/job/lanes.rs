//! `lumbridge job lanes`.

use lumbridge_api::v1;
use serde_json::{Value, json};

use super::list;
use crate::commands::elsewhere;
use crate::commands::places::task_or_here;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone, present};

#[derive(clap::Args)]
pub struct Lanes {
    #[command(subcommand)]
    change: Option<Change>,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Change {
    /// Have the dispatcher give jobs to an agent that you started in a task, and print the lane's id
    Add {
        #[arg(value_name = "C")]
        conversation: String,
    },
    /// Stop using an idle lane; its task and its agent stay
    Rm {
        /// The lane's task
        #[arg(value_name = "T")]
        task: String,
    },
}

fn to_json(lane: &v1::Lane, host: Option<&str>) -> Value {
    json!({
        "id": lane.id,
        "name": lane.name,
        "host": host,
        "project": lane.project_id,
        "kind": lane.kind,
        "agent": lane.agent,
        "task": present(&lane.task_id),
        "conversation": present(&lane.conversation_id),
        "job": present(&lane.job_id),
        "runs": lane.load,
    })
}

impl Lanes {
    pub async fn run(self, context: &Context) -> Outcome {
        let request_id = context.request_id();
        match self.change {
            None => print(context).await,
            Some(Change::Add { conversation }) => {
                let request = v1::AddLaneRequest { request_id, conversation };
                let lane = context
                    .client
                    .call(request, async |api, it| api.jobs().add_lane(it).await)
                    .await?;
                if context.json {
                    output::json(&to_json(&lane, context.client.host()))
                } else {
                    output::line(&lane.id)
                }
            }
            Some(Change::Rm { task }) => {
                let request = v1::RemoveLaneRequest { request_id, task: task_or_here(&task)? };
                context
                    .client
                    .call(request, async |api, it| api.jobs().remove_lane(it).await)
                    .await?;
                context.done()
            }
        }
    }
}

async fn print(context: &Context) -> Outcome {
    let dispatchers = super::dispatchers(context).await?;
    let lanes = dispatchers.iter().flat_map(|it| it.lanes.iter().map(move |lane| (it, lane)));
    if context.json {
        return elsewhere::json(context, lanes.map(|(it, lane)| to_json(lane, Some(&it.host))))
            .await;
    } else if lanes.clone().next().is_none() {
        return output::line("No lanes. `lumbridge job run` makes them as jobs become ready.");
    }
    let jobs = super::jobs(context, None).await?;
    let rows = lanes.map(|(it, lane)| {
        let job = jobs.iter().find(|job| job.id == lane.job_id);
        let job = job.map_or("idle".into(), |job| {
            format!("{} ({})", list::brief(&job.title), job.state_name())
        });
        let cells =
            [&lane.name, &it.project_name, &lane.kind, &lane.agent, &lane.load.to_string(), &job];
        (&it.host, cells.map(|text| (text.clone(), Tone::Plain)).to_vec())
    });
    elsewhere::table(context, &["LANE", "PROJECT", "KIND", "AGENT", "RUNS", "JOB"], rows).await
}
