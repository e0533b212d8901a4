//! Other hosts' things, and what on this machine refers to them.

use lumbridge_api::v1;
use lumbridge_core::Problem;
use tonic::service::Routes;

use super::agents::Agents;
use super::basics::Basics;
use crate::deliveries::Arrivals;
use crate::forwards::{Forwards, TunnelService};
use crate::layout::{LayoutService, Layouts, Things};
use crate::mirror::{Mirror, OwnLists};
use crate::routing::Router;

pub struct Elsewhere {
    pub mirror: Mirror,
    pub arrivals: Arrivals,
    pub router: Router,
    pub layouts: Layouts,
    pub forwards: Forwards,
}

impl Elsewhere {
    pub async fn load(basics: &Basics, agents: &Agents) -> Result<Self, Problem> {
        let Basics { store, sessions, hosts, workspaces, projects, tasks, .. } = basics;
        let own_lists = OwnLists {
            sessions: sessions.watch().clone(),
            conversations: agents.conversations.watch().clone(),
            tasks: tasks.watch().clone(),
            workspaces: workspaces.watch().clone(),
            projects: projects.watch().clone(),
        };
        let mirror = Mirror::load(store.clone(), hosts.clone(), own_lists).await?;
        mirror.add(agents.usage.watch()).await?;
        mirror.add(agents.profiles.watch()).await?;
        let arrivals = Arrivals::new(store.clone(), mirror.clone());
        let router =
            Router::start(store.clone(), hosts.clone(), mirror.clone(), &agents.waiting).await?;
        let things = Things {
            projects: projects.clone(),
            host_id: store.host_id().clone(),
            sessions: sessions.clone(),
            conversations: agents.conversations.clone(),
            tasks: tasks.clone(),
            hosts: hosts.clone(),
            mirror: mirror.clone(),
        };
        let layouts = Layouts::load(store.clone(), things).await?;
        let forwards =
            Forwards::load(store.clone(), hosts.clone(), mirror.clone(), tasks.clone()).await?;
        Ok(Self { mirror, arrivals, router, layouts, forwards })
    }

    pub fn offer(&self, basics: &Basics, routes: Routes) -> Routes {
        let layouts = LayoutService { layouts: self.layouts.clone(), store: basics.store.clone() };
        routes
            .add_service(v1::deliveries_server::DeliveriesServer::new(self.arrivals.clone()))
            .add_service(v1::forwards_server::ForwardsServer::new(self.forwards.clone()))
            .add_service(v1::layouts_server::LayoutsServer::new(layouts))
            .add_service(v1::tunnels_server::TunnelsServer::new(TunnelService))
    }
}
