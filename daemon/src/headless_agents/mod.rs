//! Headless agents: programs such as `claude -p` that read one prompt, print what they do, and exit.
//! Knows nothing of jobs.
//!
//! A shell holds the program back until its prompt is dispatched. The prompt goes to a file, which
//! becomes the program's input, and one line through the keeper lets it go. So it runs at most once,
//! as any other agent's does.

mod follower;

use std::io::Write;
use std::path::PathBuf;

use follower::{Cursor, Follower};
use futures_util::future::BoxFuture;
use lumbridge_core::{Problem, SessionId};
use lumbridge_harness::headless::Reader;
use lumbridge_harness::launch;
use lumbridge_home::{Home, private_file, private_folder};

use crate::conversations::{AgentDriver, LaunchPlan, Launching, Link};
use crate::harnesses::{Form, Harnesses};
use crate::rpc::blocking;
use crate::sessions::Sessions;

const PROMPT_FILE: &str = "prompt";
const HOLD_BACK: &str = r#"prompt=$1; shift; read -r go && exec "$@" < "$prompt""#;

pub struct HeadlessAgents {
    pub home: Home,
    pub sessions: Sessions,
    pub harnesses: Harnesses,
}

impl HeadlessAgents {
    fn folder(&self, session: &SessionId) -> PathBuf {
        self.home.agents().join(session.as_str())
    }

    async fn plan_launch(&self, launching: &Launching) -> Result<LaunchPlan, Problem> {
        let Launching { agent, session, caller_env, .. } = launching;
        let manifest =
            self.harnesses.get(&agent.harness).await?.with_servers(&launching.mcp_servers);
        let own = manifest.headless.as_ref().ok_or_else(|| {
            Problem::refused(format!("{} has no headless form", manifest.label))
                .hint("add a [headless] table to its manifest")
        })?;
        let prepared = self
            .harnesses
            .prepare(&manifest, Form::Headless, session, &agent.cwd, caller_env)
            .await?;
        let (folder, reports) = (self.folder(session), self.home.hook_reports(session));
        let prompt = folder.join(PROMPT_FILE).to_string_lossy().into_owned();
        let is_sandboxed = agent.sandbox == Some(true);
        let launch =
            launch::headless(&manifest, own, is_sandboxed, &folder.to_string_lossy(), prepared.env);
        let write = move || {
            let _ = std::fs::remove_dir_all(&folder);
            private_folder(&reports)?;
            let mut files = launch.files.iter();
            files.try_for_each(|(name, text)| {
                private_file(&folder.join(name))?.write_all(text.as_bytes())
            })
        };
        blocking(write).await?.map_err(|error| Problem::io("write the agent's files", &error))?;
        let shell = ["/bin/sh", "-c", HOLD_BACK, &agent.harness, &prompt].map(str::to_owned);
        Ok(LaunchPlan {
            command: [&shell[..], &prepared.command, &launch.arguments, &agent.arguments].concat(),
            env: launch.variables,
            pipes: true,
            cursor: Cursor { reader: Reader::new(own.output), ..Cursor::default() }.encode(),
            ..LaunchPlan::default()
        })
    }
}

impl AgentDriver for HeadlessAgents {
    fn plan<'a>(&'a self, launching: &'a Launching) -> BoxFuture<'a, Result<LaunchPlan, Problem>> {
        Box::pin(self.plan_launch(launching))
    }

    fn runs<'a>(&'a self, harness: &'a str) -> BoxFuture<'a, bool> {
        Box::pin(async { self.harnesses.get(harness).await.is_ok_and(|it| it.headless.is_some()) })
    }

    fn run(&self, link: Link) -> BoxFuture<'static, Option<Problem>> {
        let (sessions, folder) = (self.sessions.clone(), self.folder(&link.session));
        Box::pin(async move {
            let session = sessions.get(link.session.as_str())?;
            let follower = Follower::new(sessions.clone(), session, link, folder.join(PROMPT_FILE));
            let trouble = follower.run().await;
            if !sessions.is_stopping() {
                let _ = tokio::fs::remove_dir_all(folder).await;
            }
            trouble
        })
    }
}
