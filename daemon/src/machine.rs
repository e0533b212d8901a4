//! The Machine service: what this host is like, and how busy it is. It measures only when asked.

use std::path::Path;

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_home::{Home, user};
use sysinfo::System;
use tonic::Request;

use crate::harnesses::Harnesses;
use crate::rpc::{Reply, blocking, reply};
use crate::sessions::CallerEnv;
use crate::workspaces::Workspaces;

pub struct MachineService {
    pub home: Home,
    pub workspaces: Workspaces,
    pub harnesses: Harnesses,
}

fn measure(data: &Path) -> v1::HostFacts {
    let (mut system, load) = (System::new(), System::load_average());
    system.refresh_memory();
    let disk = rustix::fs::statvfs(data).map(|disk| {
        [disk.f_blocks, disk.f_bavail].map(|blocks| blocks.saturating_mul(disk.f_frsize))
    });
    let [disk_total, disk_available] = disk.unwrap_or_default();
    v1::HostFacts {
        system: std::env::consts::OS.into(),
        architecture: std::env::consts::ARCH.into(),
        home: user::home_folder().unwrap_or_default().to_string_lossy().into_owned(),
        cpus: std::thread::available_parallelism().map_or(0, |count| count.get() as u32),
        load: vec![load.one, load.five, load.fifteen],
        memory_total: system.total_memory(),
        memory_available: system.available_memory(),
        disk_total,
        disk_available,
        ..Default::default()
    }
}

impl MachineService {
    async fn facts(&self, agent_versions: bool) -> Result<v1::HostFacts, Problem> {
        let (data, no_caller) = (self.home.data().to_owned(), CallerEnv::new());
        let (measured, git, agents) = tokio::join!(
            blocking(move || measure(&data)),
            self.git_version(),
            self.harnesses.survey(&no_caller, agent_versions),
        );
        let agents = agents?.into_iter().filter(|agent| agent.found || agent.chat).collect();
        Ok(v1::HostFacts { git_version: git.unwrap_or_default(), agents, ..measured? })
    }

    /// Of the git that tasks would use.
    async fn git_version(&self) -> Option<String> {
        let git = self.workspaces.git(&CallerEnv::new()).await.ok()?;
        let said = blocking(move || git.call(["--version"]).text()).await.flatten().ok()?;
        Some(said.trim().trim_start_matches("git version ").to_owned())
    }
}

#[tonic::async_trait]
impl v1::machine_server::Machine for MachineService {
    async fn get_facts(&self, request: Request<v1::GetHostFactsRequest>) -> Reply<v1::HostFacts> {
        reply(self.facts(request.get_ref().agent_versions).await)
    }
}
