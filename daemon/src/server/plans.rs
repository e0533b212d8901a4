//! Work that goes on by itself: jobs, their gates, conflict warnings and the landing queues.

use std::sync::Arc;

use lumbridge_api::v1;
use lumbridge_core::Problem;
use tonic::service::Routes;

use super::agents::Agents;
use super::basics::Basics;
use super::elsewhere::Elsewhere;
use crate::checks::Checks;
use crate::conflicts::Conflicts;
use crate::gates::{self, Gates};
use crate::jobs::{self, Jobs};
use crate::landings::Landings;
use crate::teams::Teams;

pub struct Plans {
    pub gates: Gates,
    landings: Landings,
    teams: Teams,
    jobs: Jobs,
}

impl Plans {
    pub async fn load(
        basics: &Basics,
        agents: &Agents,
        elsewhere: &Elsewhere,
    ) -> Result<Self, Problem> {
        let Basics { home, store, workspaces, tasks, harnesses, .. } = basics;
        let Agents { conversations, usage, waiting, .. } = agents;
        let checks = Checks::new(home.clone(), basics.sessions.clone(), workspaces.clone());
        let places = (workspaces.clone(), basics.projects.clone(), tasks.clone());
        let landings =
            Landings::load(store.clone(), places, conversations.clone(), checks.clone()).await?;
        let gates = Gates::load(gates::Parts {
            usage: usage.clone(),
            home: home.clone(),
            store: store.clone(),
            settings: basics.settings.clone(),
            workspaces: workspaces.clone(),
            tasks: tasks.clone(),
            harnesses: harnesses.clone(),
            conversations: conversations.clone(),
            checks: checks.clone(),
        })
        .await?;
        let members = (conversations.clone(), tasks.clone());
        let teams =
            Teams::load(store.clone(), members, elsewhere.layouts.clone(), gates.clone()).await;
        let jobs = Jobs::load(jobs::Parts {
            home: home.clone(),
            store: store.clone(),
            workspaces: workspaces.clone(),
            tasks: tasks.clone(),
            harnesses: harnesses.clone(),
            conversations: conversations.clone(),
            sandboxes: basics.sandboxes.clone(),
            usage: usage.clone(),
            gates: gates.clone(),
            landings: landings.clone(),
        })
        .await?;
        waiting.add_source(Arc::new(landings.clone()));
        waiting.add_source(Arc::new(teams.clone()));
        waiting.add_source(Arc::new(jobs.clone()));
        elsewhere.mirror.add(landings.watch()).await?;
        elsewhere.mirror.add(jobs.watch()).await?;
        elsewhere.mirror.add(jobs.dispatchers()).await?;
        elsewhere.mirror.add(jobs.halts()).await?;
        let conflicts = Conflicts {
            workspaces: workspaces.clone(),
            tasks: tasks.clone(),
            landings: landings.clone(),
            checks,
        };
        tokio::spawn(conflicts.follow());
        Ok(Self { gates, landings, teams, jobs })
    }

    /// Nothing runs before this, so a halt that was stored holds from the first moment.
    pub fn start(&self) {
        self.gates.start();
        self.landings.start();
        self.jobs.start();
    }

    pub fn offer(&self, routes: Routes) -> Routes {
        routes
            .add_service(v1::dispatchers_server::DispatchersServer::new(self.jobs.clone()))
            .add_service(v1::gates_server::GatesServer::new(self.gates.clone()))
            .add_service(v1::halts_server::HaltsServer::new(self.jobs.clone()))
            .add_service(v1::jobs_server::JobsServer::new(self.jobs.clone()))
            .add_service(v1::landings_server::LandingsServer::new(self.landings.clone()))
            .add_service(v1::teams_server::TeamsServer::new(self.teams.clone()))
    }
}
