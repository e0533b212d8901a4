//! How soon a ready job is given to a lane, in a small graph and in a large one.

use std::time::Instant;

use lumbridge_api::v1::{self, JobState};
use lumbridge_client::{Client, request_id};
use tonic::Streaming;

use crate::measure::{Samples, pss};
use crate::repository::with_files;
use crate::subjects::{Kind, Subject};

const SIZES: [usize; 2] = [100, 10_000];
const ROUNDS: usize = 21;
/// It stays until it is ended.
const AGENT: &str = "version = 1\ncommand = 'sleep'\n[headless]\nargs = ['600']\n";

fn since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

/// Half are ready. Each of the rest follows two others.
pub fn plan(size: usize) -> String {
    let line = |number: usize| match number.checked_sub(size / 2) {
        None => format!("- [ ] Job {number}\n"),
        Some(other) => format!("- [ ] Job {number} (after: Job {other}, Job {})\n", number - 1),
    };
    (0..size).map(line).collect()
}

async fn until(changes: &mut Streaming<v1::JobChanges>, state: JobState) -> String {
    loop {
        let changed = changes.message().await.unwrap().unwrap().changed;
        if let Some(job) = changed.into_iter().find(|job| job.state() == state) {
            return job.id;
        }
    }
}

/// From `job run` to the claim's commit, and to the commit of its prompt's dispatch.
async fn rounds(client: Client) -> [Samples; 2] {
    let api = client.connection(lumbridge_client::Start::Never).await.unwrap();
    let mut changes = api.jobs().watch(v1::WatchJobsRequest {}).await.unwrap().into_inner();
    changes.message().await.unwrap();
    let project = || "large".to_owned();
    let (mut claimed, mut running) = (Samples::default(), Samples::default());
    for _ in 0..=ROUNDS {
        let request = v1::RunJobsRequest {
            request_id: request_id(),
            project: project(),
            ..Default::default()
        };
        let (start, mut dispatchers) = (Instant::now(), api.dispatchers());
        dispatchers.run(request).await.unwrap();
        let job = until(&mut changes, JobState::Claimed).await;
        claimed.0.push(since(start));
        until(&mut changes, JobState::Running).await;
        running.0.push(since(start));
        dispatchers
            .pause(v1::PauseJobsRequest { request_id: request_id(), project: project() })
            .await
            .unwrap();
        api.jobs()
            .block(v1::BlockJobRequest { request_id: request_id(), job, reason: String::new() })
            .await
            .unwrap();
        dispatchers.wait(v1::WaitForJobsRequest { project: project() }).await.unwrap();
    }
    // The first made the lane's worktree.
    [claimed, running].map(|samples| Samples(samples.0[1..].to_vec()))
}

pub fn dispatch() {
    println!(
        "| Jobs | Import (ms) | To a lane's claim (ms) | To its running agent (ms) | Restart (ms) | PSS (MB) |"
    );
    println!("|---|---|---|---|---|---|");
    for size in SIZES {
        let subject = Subject::new(Kind::Lumbridge);
        with_files(&subject, 100);
        subject.output(&["project", "add", "large"]);
        let data = subject.folder().join("data");
        std::fs::create_dir_all(data.join("harnesses")).unwrap();
        std::fs::write(data.join("harnesses/stays.toml"), AGENT).unwrap();
        std::fs::write(subject.folder().join("plan.md"), plan(size)).unwrap();
        subject.output(&["job", "run", "--project", "large", "--agent", "stays", "--lanes", "1"]);
        subject.output(&["job", "pause", "--project", "large"]);
        let start = Instant::now();
        subject.output(&["job", "import", "plan.md", "--project", "large"]);
        let import = since(start);
        let executor = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let [claimed, running] = executor.block_on(rounds(subject.client()));
        let start = Instant::now();
        subject.output(&["runtime", "restart"]);
        let (restart, memory) = (since(start), pss(subject.pids()[0]));
        println!(
            "| {size} | {import:.0} | {claimed:.1} | {running:.0} | {restart:.0} | {memory:.0} |"
        );
    }
}
