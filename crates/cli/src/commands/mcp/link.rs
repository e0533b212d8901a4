//! The tools' way to the runtime: under the launch token alone, and across restarts.

use std::time::{Duration, Instant};

use lumbridge_api::v1;
use lumbridge_client::{Client, Connection, Options, Start};
use lumbridge_core::{Problem, ProblemKind, environment};
use rmcp::model::{ContentBlock, IntoContents};
use tonic::{Response, Status};

/// Codex gives up on a tool after 60 s, and on a server's start after 10.
const CALL_PATIENCE: Duration = Duration::from_secs(45);
const START_PATIENCE: Duration = Duration::from_secs(4);
const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// A tool's failure, which the model reads as a person would a command's.
pub struct Refusal(pub Problem);

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl IntoContents for Refusal {
    fn into_contents(self) -> Vec<ContentBlock> {
        vec![ContentBlock::text(self.0.report().trim_end())]
    }
}

/// Nothing without a token: the owner's is never used.
pub struct Runtime(Option<Client>);

impl Runtime {
    pub fn from_env() -> Result<Self, Problem> {
        let options = Options::from_env()?;
        Ok(Self(options.token.is_some().then(|| Client::new(options))))
    }

    pub async fn identify(&self) -> Result<v1::TeamMember, Problem> {
        self.call(v1::IdentifyRequest {}, async |api, it| api.teams().identify(it).await).await
    }

    pub async fn identify_at_start(&self) -> Result<v1::TeamMember, Problem> {
        let identified = tokio::time::timeout(START_PATIENCE, self.identify()).await;
        identified.unwrap_or_else(|_| Err(away()))
    }

    /// Repeats the call, request id and all, until a runtime answers. It never starts one: inside a
    /// sandbox that one would be confined, and after `runtime stop` the user wants none.
    pub async fn call<Message: Clone, T, Call>(
        &self,
        request: Message,
        call: impl Fn(Connection, Message) -> Call,
    ) -> Result<T, Problem>
    where
        Call: Future<Output = Result<Response<T>, Status>>,
    {
        let client = self.0.as_ref().ok_or_else(|| {
            let message = format!("there is no launch token in {}", environment::TOKEN);
            Problem::new(ProblemKind::Unauthenticated, message)
                .hint("these tools are for agents that Lumbridge started in a project")
        })?;
        let mut away_since = None;
        loop {
            let problem = match client.connection(Start::Never).await {
                Ok(connection) => match call(connection.clone(), request.clone()).await {
                    Ok(response) => return Ok(response.into_inner()),
                    Err(status) => client.failure(&connection, status).await,
                },
                Err(problem) => problem,
            };
            if problem.kind != ProblemKind::Unreachable {
                return Err(problem);
            } else if away_since.get_or_insert_with(Instant::now).elapsed() > CALL_PATIENCE {
                return Err(away());
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }
}

fn away() -> Problem {
    Problem::new(ProblemKind::Unreachable, "Lumbridge's runtime is not answering").hint(
        "try again later, and first look whether the call took effect; \
         the user starts it with `lumbridge runtime start`",
    )
}
