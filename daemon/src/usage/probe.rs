//! Runs an agent's program for a moment, to ask it for its account's rate limits.

use std::process::Stdio;
use std::time::Duration;

use lumbridge_usage::probe::{self, Step};
use lumbridge_usage::{Amount, Provenance, QuotaWindow};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Child;
use tokio::time::{Instant, timeout};

use super::survey::Probe;
use super::{Usage, lock};
use crate::clock;

/// Unless the user insists, a profile is asked no more often.
const INTERVAL: Duration = Duration::from_secs(5 * 60);
const PATIENCE: Duration = Duration::from_secs(20);
const MAX_OUTPUT_BYTES: u64 = 4 * 1024 * 1024;

async fn converse(child: &mut Child) -> Option<Vec<QuotaWindow>> {
    let (mut input, output) = child.stdin.take().zip(child.stdout.take())?;
    let (mut lines, mut reply) =
        (BufReader::new(output.take(MAX_OUTPUT_BYTES)).split(b'\n'), probe::opening());
    loop {
        input.write_all(reply.as_bytes()).await.ok()?;
        match probe::step(&lines.next_segment().await.ok()??) {
            Step::Write(text) => reply = text,
            Step::Answered(windows) => return Some(windows),
            Step::Declined => return Some(Vec::new()),
        }
    }
}

async fn ask(probe: &Probe) -> Result<Vec<QuotaWindow>, String> {
    let mut command = tokio::process::Command::new(&probe.program);
    command.args(&probe.arguments).env_clear().envs(&probe.env).current_dir("/");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child =
        command.process_group(0).kill_on_drop(true).spawn().map_err(|error| error.to_string())?;
    let answer = timeout(PATIENCE, converse(&mut child)).await;
    // It has not been waited for, so the group is still its own. A wrapper's child is in it too.
    if let Some(group) = child.id().and_then(|id| Pid::from_raw(id as i32)) {
        let _ = kill_process_group(group, Signal::KILL);
    }
    let _ = child.wait().await;
    answer
        .map_err(|_| "it did not answer in time")?
        .ok_or_else(|| "it ended without an answer".to_owned())
}

impl Usage {
    pub(super) async fn probe(self, probe: Probe, force: bool) {
        let profile = probe.owner.profile.clone();
        let is_recent =
            lock(&self.probes).get(&profile).is_some_and(|(at, _)| at.elapsed() < INTERVAL);
        if is_recent && !force {
            return;
        }
        lock(&self.probes).insert(profile.clone(), (Instant::now(), String::new()));
        match ask(&probe).await {
            Ok(windows) => {
                let observe = |it| {
                    probe.owner.observes(
                        Amount::Share(it),
                        Provenance::AppServer,
                        clock::now_millis(),
                    )
                };
                lock(&self.asked)
                    .probed
                    .insert(profile, windows.into_iter().map(observe).collect());
            }
            Err(reason) => {
                let trouble =
                    format!("cannot ask {} for its rate limits: {reason}", probe.program.display());
                lock(&self.probes).insert(profile, (Instant::now(), trouble));
            }
        }
        self.bell.notify_one();
    }
}
