//! The Harnesses service, and the lines of `lumbridge doctor`.

use std::path::Path;

use futures_util::future::join_all;
use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_core::Problem;
use lumbridge_harness::launch::Variables;
use tonic::Request;

use super::files::Entry;
use super::programs::{find, locate};
use super::{Form, Harnesses};
use crate::rpc::{Reply, blocking, reply};
use crate::sessions::CallerEnv;

fn describe(entry: &Entry, user: &Variables) -> v1::Harness {
    let mut harness = v1::Harness {
        name: entry.name.clone(),
        label: entry.name.clone(),
        host: LOCAL_HOST.to_owned(),
        file: entry.file.as_ref().map(|file| file.display().to_string()).unwrap_or_default(),
        ..v1::Harness::default()
    };
    let hint = match &entry.manifest {
        Err(problem) => {
            harness.error.clone_from(&problem.message);
            problem.hint.clone()
        }
        Ok(manifest) => {
            let root = Path::new("/");
            let path = find(&manifest.command, user, root);
            let terminal =
                manifest.terminal.as_ref().map(|_| locate(manifest, Form::Terminal, user, root));
            let chat = manifest.chat.as_ref().map(|_| locate(manifest, Form::Chat, user, root));
            harness.label.clone_from(&manifest.label);
            harness.found = path.is_some();
            harness.path = path.unwrap_or_default().display().to_string();
            harness.terminal = matches!(terminal, Some(Ok(_)));
            harness.chat = matches!(chat, Some(Ok(_)));
            let for_chat = |hint| if harness.found { format!("for chat, {hint}") } else { hint };
            let missing = |located: Option<Result<_, Problem>>| located?.err()?.hint;
            missing(terminal).or_else(|| missing(chat).map(for_chat))
        }
    };
    v1::Harness { hint: hint.unwrap_or_default(), ..harness }
}

impl Harnesses {
    pub async fn survey(
        &self,
        caller: &CallerEnv,
        versions: bool,
    ) -> Result<Vec<v1::Harness>, Problem> {
        let (entries, user) = tokio::join!(self.entries(), self.user_variables(caller));
        let one = async |entry: &Entry| {
            let (own, variables) = (entry.clone(), user.clone());
            let mut harness = blocking(move || describe(&own, &variables)).await?;
            harness.host_id = self.host_id.to_string();
            if let (Ok(manifest), true) = (&entry.manifest, versions && harness.found) {
                harness.version = self.version(manifest, harness.path.as_ref(), &user).await;
            }
            Ok(harness)
        };
        join_all(entries.iter().map(&one)).await.into_iter().collect()
    }

    /// An agent that is not installed is no fault. A manifest that cannot be read is.
    pub async fn findings(&self) -> Vec<v1::Finding> {
        let finding = |harness: v1::Harness| {
            let subject = format!("agent {}", harness.name);
            let outcome = match (harness.found, harness.hint.as_str()) {
                (_, hint) if !harness.error.is_empty() => {
                    Err(Problem::invalid(&harness.error).hint(hint))
                }
                (true, "") => Ok(harness.path),
                (true, hint) => Ok(format!("{}; {hint}", harness.path)),
                (false, "") => Ok("chat only".to_owned()),
                (false, hint) => {
                    let absent = Problem::not_found("not on the login shell's PATH").hint(hint);
                    return v1::Finding::optional(&subject, Err(absent));
                }
            };
            v1::Finding::new(&subject, outcome)
        };
        match self.survey(&CallerEnv::new(), false).await {
            Ok(harnesses) => harnesses.into_iter().map(finding).collect(),
            Err(problem) => vec![v1::Finding::new("agents", Err(problem))],
        }
    }
}

#[tonic::async_trait]
impl v1::harnesses_server::Harnesses for Harnesses {
    async fn list(
        &self,
        request: Request<v1::ListHarnessesRequest>,
    ) -> Reply<v1::ListHarnessesResponse> {
        let request = request.into_inner();
        let harnesses = self.survey(&request.caller_env, request.versions).await;
        reply(harnesses.map(|harnesses| v1::ListHarnessesResponse { harnesses }))
    }
}
