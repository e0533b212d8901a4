//! The tools with which any agent takes and reports jobs.

use lumbridge_api::v1;
use lumbridge_client::request_id;
use lumbridge_core::Problem;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::schemars::{self, JsonSchema};
use rmcp::{tool, tool_router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Server};
use crate::output::present;

/// More would crowd the agent's context.
const PAGE_JOBS: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct List {
    /// Only jobs in this state: proposed, ready, claimed, running, verifying, done, blocked or failed.
    state: Option<String>,
    /// How many to pass over. A page has 100.
    #[serde(default)]
    skip: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Which {
    /// The job's id or title.
    #[serde(default)]
    pub job: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Complete {
    /// What you did and how you checked it, in a few sentences.
    #[serde(default)]
    summary: String,
    /// Default: the job that you have.
    #[serde(default)]
    job: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Block {
    /// What stands in the way, and what the user could do about it.
    reason: String,
    /// Default: the job that you have.
    #[serde(default)]
    job: String,
}

/// Without the fields that say nothing.
pub fn job_json(job: &v1::Job) -> Value {
    let mut value = json!({
        "id": job.id,
        "title": job.title,
        "state": job.state_name(),
        "after": job.after,
        "awaits_user": (!job.accepted).then_some(true),
        "verified": (job.state() == v1::JobState::Done).then_some(job.verified),
        "lane": present(&job.lane_id),
        "reason": present(&job.reason),
    });
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    value
}

impl Server {
    pub(super) async fn job(&self, job: String) -> Result<v1::Job, Problem> {
        self.runtime.call(v1::GetJobRequest { job }, async |api, it| api.jobs().get(it).await).await
    }
}

#[tool_router(router = lane_tools, vis = "pub(super)")]
impl Server {
    #[tool(
        description = "List the project's jobs, oldest first.",
        annotations(read_only_hint = true)
    )]
    async fn list_jobs(&self, Parameters(List { state, skip }): Parameters<List>) -> Answer {
        let wanted = state.map(|state| {
            v1::JobState::from_str_name(&format!("JOB_STATE_{}", state.to_uppercase())).ok_or_else(|| {
                Problem::invalid(format!("no state is called {state:?}"))
                    .hint("give proposed, ready, claimed, running, verifying, done, blocked or failed")
            })
        });
        let wanted = wanted.transpose()?;
        let request = v1::ListJobsRequest::default();
        let mut jobs =
            self.runtime.call(request, async |api, it| api.jobs().list(it).await).await?.jobs;
        jobs.retain(|job| wanted.is_none_or(|wanted| job.state() == wanted));
        let page: Vec<Value> = jobs.iter().skip(skip).take(PAGE_JOBS).map(job_json).collect();
        Ok(json!({ "jobs": page, "total": jobs.len() }).to_string())
    }

    #[tool(
        description = "Read a job, with its prompt and any feedback. Default: the one that you have.",
        annotations(read_only_hint = true)
    )]
    async fn get_job(&self, Parameters(Which { job }): Parameters<Which>) -> Answer {
        let job = self.job(job).await?;
        let mut value = job_json(&job);
        for (key, text) in
            [("prompt", job.prompt), ("feedback", job.feedback), ("summary", job.summary)]
        {
            if !text.is_empty() {
                value[key] = text.into();
            }
        }
        Ok(value.to_string())
    }

    #[tool(
        description = "Take a job that is ready, by default the next, and get your briefing for \
                          it. Your folder is put on the job's branch."
    )]
    async fn claim_job(&self, Parameters(Which { job }): Parameters<Which>) -> Answer {
        let request = v1::ClaimJobRequest { request_id: request_id(), job };
        let job = self.runtime.call(request, async |api, it| api.jobs().claim(it).await).await?;
        let mut value = job_json(&job);
        value["briefing"] = job.briefing.into();
        Ok(value.to_string())
    }

    #[tool(description = "Report your job complete. Commit your work first: the gates check that \
                          commit, and the job comes back with feedback if one fails.")]
    async fn complete_job(
        &self,
        Parameters(Complete { summary, job }): Parameters<Complete>,
    ) -> Answer {
        let request = v1::CompleteJobRequest { request_id: request_id(), job, summary };
        let job = self.runtime.call(request, async |api, it| api.jobs().complete(it).await).await?;
        let mut value = job_json(&job);
        value["commit"] = job.commit.into();
        Ok(value.to_string())
    }

    #[tool(description = "Give up your job because it needs the user, and say why.")]
    async fn block_job(&self, Parameters(Block { reason, job }): Parameters<Block>) -> Answer {
        let request = v1::BlockJobRequest { request_id: request_id(), job, reason };
        let job = self.runtime.call(request, async |api, it| api.jobs().block(it).await).await?;
        Ok(job_json(&job).to_string())
    }
}
