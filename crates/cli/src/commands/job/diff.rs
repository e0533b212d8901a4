//! `lumbridge job diff`.

use lumbridge_api::v1;
use lumbridge_core::Problem;

use crate::commands::landing;
use crate::context::Context;
use crate::failure::Outcome;

#[derive(clap::Args)]
pub struct Diff {
    #[arg(value_name = "J")]
    job: String,
}

impl Diff {
    pub async fn run(self, context: &Context) -> Outcome {
        let request = v1::GetJobRequest { job: self.job };
        let job = context.client.call(request, async |api, it| api.jobs().get(it).await).await?;
        let request = job.patch_request(&landing::list(context).await?).ok_or_else(|| {
            Problem::refused(format!("job \"{}\" has not been worked on", job.title))
                .hint("`lumbridge job run` gives ready jobs to lanes")
        })?;
        landing::print_patch(context, request).await
    }
}
