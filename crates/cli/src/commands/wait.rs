//! `lumbridge wait`.

use std::time::Duration;

use lumbridge_api::v1;
use lumbridge_client::Client;
use lumbridge_core::Problem;

use super::list;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("until").required(true))]
pub struct Wait {
    /// The session's id, name or id prefix
    #[arg(value_name = "S")]
    session: String,
    /// Until the session ends, whatever its status
    #[arg(long, group = "until")]
    exit: bool,
    /// Until this is on the screen or in new output
    #[arg(long, group = "until", value_name = "REGEX", allow_hyphen_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    text: Option<String>,
    /// Match the output from this sequence on, and not the screen
    #[arg(long, value_name = "SEQ", conflicts_with = "exit")]
    from: Option<u64>,
    /// Give up after this long, with status 124
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("give a number of seconds, such as 30 or 0.5")
}

/// `awaited` completes "waiting for …".
pub async fn within<T>(
    timeout: Option<Duration>,
    awaited: &str,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    /// Even a timeout of 0 lets the runtime say that the wait is already over.
    const SHORTEST: Duration = Duration::from_millis(100);
    let Some(timeout) = timeout else { return work.await };
    tokio::time::timeout(timeout.max(SHORTEST), work).await.unwrap_or_else(|_| {
        let problem = Problem::refused(format!(
            "timed out after {} s waiting for {awaited}",
            timeout.as_secs_f64()
        ));
        Err(Failure::TimedOut(problem.hint("the session goes on; `lumbridge screen` shows it")))
    })
}

async fn call(client: &Client, request: v1::WaitRequest) -> Result<v1::WaitResponse, Problem> {
    client.wait(request, async |api, request| api.sessions().wait(request).await).await
}

pub async fn for_exit(client: &Client, id: &str) -> Result<v1::Session, Problem> {
    let request = v1::WaitRequest { session: id.to_owned(), ..Default::default() };
    Ok(call(client, request).await?.session.unwrap_or_default())
}

impl Wait {
    pub async fn run(self, context: &Context) -> Outcome {
        let awaited =
            self.text.as_ref().map_or("the session to end".to_owned(), |text| format!("/{text}/"));
        let client = context.connect().await?;
        let session = context.session(&self.session).await?;
        // The sequence is fixed here, so that a restart of the runtime skips no output.
        let request = v1::WaitRequest {
            session: session.id,
            pattern: self.text.unwrap_or_default(),
            from: self.from.unwrap_or(session.sequence),
            screen: self.from.is_none(),
        };
        let waiting = output::with_progress("Waiting", call(client, request));
        let response = within(self.timeout, &awaited, async { Ok(waiting.await?) }).await?;
        if !context.json {
            return Ok(());
        }
        let mut value = list::to_json(&response.session.unwrap_or_default());
        value["text"] = (!self.exit).then_some(response.text).into();
        output::json(&value)
    }
}
