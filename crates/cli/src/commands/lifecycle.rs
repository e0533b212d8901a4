//! `lumbridge resize`, `rename`, `kill`, `rm` and `restart`.

use lumbridge_api::v1;

use super::run::parse_size;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::with_progress;

#[derive(clap::Args)]
pub struct Target {
    #[arg(value_name = "S")]
    session: String,
}

#[derive(clap::Args)]
pub struct Resize {
    #[arg(value_name = "S")]
    session: String,
    #[arg(value_name = "COLSxROWS")]
    size: String,
}

#[derive(clap::Args)]
pub struct Rename {
    #[arg(value_name = "S")]
    session: String,
    name: String,
}

impl Target {
    pub async fn kill(self, context: &Context) -> Outcome {
        let request =
            v1::KillSessionRequest { request_id: context.request_id(), session: self.session };
        let call = context
            .connect()
            .await?
            .call(request, async |api, request| api.sessions().kill(request).await);
        with_progress("Waiting for its processes to end", call).await?;
        context.done()
    }

    pub async fn remove(self, context: &Context) -> Outcome {
        let request =
            v1::RemoveSessionRequest { request_id: context.request_id(), session: self.session };
        let call = context
            .connect()
            .await?
            .call(request, async |api, request| api.sessions().remove(request).await);
        with_progress("Removing its history", call).await?;
        context.done()
    }

    pub async fn restart(self, context: &Context) -> Outcome {
        context.require_good_config()?;
        let caller_env = lumbridge_client::caller_env();
        let request = v1::RestartSessionRequest {
            request_id: context.request_id(),
            session: self.session,
            caller_env,
        };
        let call = context
            .connect()
            .await?
            .call(request, async |api, request| api.sessions().restart(request).await);
        with_progress("Starting the session", call).await?;
        context.done()
    }
}

impl Resize {
    pub async fn run(self, context: &Context) -> Outcome {
        let size = Some(parse_size(&self.size)?.into());
        let request = v1::ResizeSessionRequest {
            request_id: context.request_id(),
            session: self.session,
            size,
        };
        let call = context
            .connect()
            .await?
            .call(request, async |api, request| api.sessions().resize(request).await);
        with_progress("Resizing", call).await?;
        context.done()
    }
}

impl Rename {
    pub async fn run(self, context: &Context) -> Outcome {
        let request = v1::RenameSessionRequest {
            request_id: context.request_id(),
            session: self.session,
            name: self.name,
        };
        context
            .connect()
            .await?
            .call(request, async |api, request| api.sessions().rename(request).await)
            .await?;
        context.done()
    }
}
