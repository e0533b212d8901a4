//! `lumbridge git-credential`: git's helper, in the sessions of a project whose git is managed.

use std::io::{BufRead, Read};
use std::time::{Duration, Instant};

use lumbridge_api::{status, v1};
use lumbridge_client::Start;
use lumbridge_core::{Problem, ProblemKind, environment};
use lumbridge_secrets::{Secret, git};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output;

const MAX_REQUEST_BYTES: u64 = 1024 * 1024;
const REVIVAL_PATIENCE: Duration = Duration::from_secs(10);
const RETRY_PAUSE: Duration = Duration::from_millis(50);

#[derive(clap::Args)]
pub struct GitCredential {
    /// `get` answers; `store`, `erase` and any other are ignored
    operation: String,
}

impl GitCredential {
    pub async fn run(self, context: &Context) -> Outcome {
        let input = std::io::stdin().lock().take(MAX_REQUEST_BYTES);
        let lines = input.split(b'\n').map_while(Result::ok).take_while(|line| !line.is_empty());
        let request = String::from_utf8_lossy(&lines.collect::<Vec<_>>().join(&b'\n')).into_owned();
        if self.operation != "get" {
            return Ok(());
        }
        let channel = std::env::var(environment::GIT_CHANNEL).map_err(|_| {
            Problem::refused("this is not a session with managed git")
                .hint("`lumbridge project set P git-credentials managed`, and start a new session")
        })?;
        let attributes = git::attributes(&request);
        let attribute = |key| attributes.get(key).copied().unwrap_or_default().to_owned();
        let request = v1::GetGitCredentialRequest {
            channel: Some(v1::SecretValue { text: channel.into() }),
            protocol: attribute("protocol"),
            authority: attribute("host"),
        };
        let credential = ask(context, request).await?;
        let password = Secret::parse(&credential.password.unwrap_or_default().text)?;
        output::bytes(git::answer(&credential.username, &password)?.as_bytes())
    }
}

/// It starts no runtime, but after a crash the keepers are about to.
async fn ask(
    context: &Context,
    request: v1::GetGitCredentialRequest,
) -> Result<v1::GitCredential, Problem> {
    let began = Instant::now();
    loop {
        let answer = async {
            let mut secrets = context.client.connect(Start::Never).await?.secrets();
            secrets.get_git_credential(request.clone()).await.map_err(status::to_problem)
        };
        match answer.await {
            Err(problem)
                if problem.kind == ProblemKind::Unreachable
                    && !context.home().stop_marker().exists()
                    && began.elapsed() < REVIVAL_PATIENCE => {}
            answer => return answer.map(|response| response.into_inner()),
        }
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}
