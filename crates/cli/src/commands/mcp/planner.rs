//! The tools that are offered only to a planner. The runtime refuses them to anyone else.

use lumbridge_api::v1;
use lumbridge_client::request_id;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::schemars::{self, JsonSchema};
use rmcp::{tool, tool_router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::lane::job_json;
use super::team::Text;
use super::{Answer, Server};
use crate::output::present;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Create {
    /// One line.
    title: String,
    /// All that the job's agent will be told.
    #[serde(default)]
    prompt: String,
    /// The ids or titles of the jobs whose work it needs.
    #[serde(default)]
    after: Vec<String>,
    /// The harness that must do it, such as claude or codex. Default: any.
    #[serde(default)]
    agent: String,
    /// Gates that it must pass besides the project's, such as reviewer or screenshot.
    #[serde(default)]
    gates: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Link {
    /// The id or title of the job that is to wait.
    job: String,
    /// The jobs that it follows.
    after: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Assign {
    /// The job's id or title.
    job: String,
    /// A lane from list_lanes.
    #[serde(default)]
    lane: String,
    /// Or a harness. With neither, any lane may have it.
    #[serde(default)]
    agent: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Requeue {
    /// The job's id or title.
    job: String,
    /// What its next run should know.
    #[serde(default)]
    note: String,
}

#[tool_router(router = planner_tools, vis = "pub(super)")]
impl Server {
    #[tool(description = "Propose a job. It stays proposed until the user accepts it.")]
    async fn create_job(&self, Parameters(create): Parameters<Create>) -> Answer {
        let Create { title, prompt, after, agent, gates } = create;
        let request = v1::AddJobRequest {
            request_id: request_id(),
            title,
            prompt,
            after,
            agent,
            gates,
            ..Default::default()
        };
        let job = self.runtime.call(request, async |api, it| api.jobs().add(it).await).await?;
        Ok(job_json(&job).to_string())
    }

    #[tool(
        description = "Make a job wait for others, and start from their work. A cycle is refused."
    )]
    async fn link_jobs(&self, Parameters(Link { job, after }): Parameters<Link>) -> Answer {
        let request = v1::LinkJobRequest { request_id: request_id(), job, after, remove: false };
        let job = self.runtime.call(request, async |api, it| api.jobs().link(it).await).await?;
        Ok(job_json(&job).to_string())
    }

    #[tool(description = "Keep a job for one lane, or for one harness.")]
    async fn assign_job(
        &self,
        Parameters(Assign { job, lane, agent }): Parameters<Assign>,
    ) -> Answer {
        let request = v1::AssignJobRequest { request_id: request_id(), job, lane, agent };
        let job = self.runtime.call(request, async |api, it| api.jobs().assign(it).await).await?;
        Ok(job_json(&job).to_string())
    }

    #[tool(description = "Give a blocked or failed job another try, from the work that it has.")]
    async fn requeue_job(&self, Parameters(Requeue { job, note }): Parameters<Requeue>) -> Answer {
        let request = v1::RequeueJobRequest { request_id: request_id(), job, note };
        let job = self.runtime.call(request, async |api, it| api.jobs().requeue(it).await).await?;
        Ok(job_json(&job).to_string())
    }

    #[tool(
        description = "List the project's lanes, and the job of each.",
        annotations(read_only_hint = true)
    )]
    async fn list_lanes(&self) -> Answer {
        let request = v1::ListLanesRequest::default();
        let list =
            self.runtime.call(request, async |api, it| api.jobs().list_lanes(it).await).await?;
        let lane = |it: &v1::Lane| json!({ "id": it.id, "name": it.name, "agent": it.agent, "job": present(&it.job_id), "runs": it.load });
        Ok(json!({ "lanes": list.lanes.iter().map(lane).collect::<Value>() }).to_string())
    }

    #[tool(description = "Send a message to every lane, those that start later included.")]
    async fn broadcast(&self, Parameters(Text { text }): Parameters<Text>) -> Answer {
        self.send("all".into(), text).await
    }
}
