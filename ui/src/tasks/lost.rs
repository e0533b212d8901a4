//! Brings back what ended with its keeper or the machine.

use floem::reactive::{SignalGet, untrack};
use futures_util::FutureExt;
use futures_util::future::join_all;
use lumbridge_api::v1;
use lumbridge_client::{caller_env, git_env, request_id};
use lumbridge_core::Problem;
use lumbridge_core::text::count;

use crate::app::State;
use crate::bridge::call;

/// The ids of what can start again without repeating anything that the user asked for.
pub struct Lost {
    agents: Vec<String>,
    /// Those with a lost script.
    workspaces: Vec<String>,
    shells: Vec<String>,
}

impl Lost {
    pub fn count(&self) -> usize {
        self.agents.len() + self.workspaces.len() + self.shells.len()
    }
}

impl State {
    /// Tracked.
    pub fn lost(&self) -> Lost {
        let (conversations, workspaces) =
            (self.lists.conversations.get(), self.lists.workspaces.get());
        let agents =
            conversations.iter().filter(|it| it.lost && it.state() == v1::AgentState::Ended);
        // An agent that was started by hand brings its shell with it.
        let is_bare = |shell: &&v1::Session| {
            shell.is_lost_shell() && agents.clone().all(|agent| agent.session_id != shell.id)
        };
        Lost {
            shells: self.sessions.get().iter().filter(is_bare).map(|it| it.id.clone()).collect(),
            workspaces: workspaces
                .iter()
                .filter(|it| it.has_lost_script())
                .map(|it| it.id.clone())
                .collect(),
            agents: agents.map(|it| it.id.clone()).collect(),
        }
    }

    pub fn bring_back_lost(&'static self) {
        let Lost { agents, workspaces, shells } = untrack(|| self.lost());
        let agents = agents.iter().map(|id| self.resumption(id).map(|it| it.map(drop)).boxed());
        let scripts = workspaces.into_iter().map(|workspace| {
            let request = v1::ActivateWorkspaceRequest {
                request_id: request_id(),
                workspace,
                caller_env: git_env(),
            };
            call!(self, workspaces.activate, request).map(|it| it.map(drop)).boxed()
        });
        let shells = shells.into_iter().map(|session| {
            let request = v1::RestartSessionRequest {
                request_id: request_id(),
                session,
                caller_env: caller_env(),
            };
            call!(self, sessions.restart, request).map(|it| it.map(drop)).boxed()
        });
        let all = join_all(agents.chain(scripts).chain(shells));
        self.request(async { Ok(all.await) }, |outcomes| {
            let back = outcomes.iter().filter(|outcome| outcome.is_ok()).count();
            let message = format!("Brought back {}", count(back, "session"));
            match outcomes.into_iter().find_map(Result::err) {
                Some(problem) => self.report(&Problem {
                    message: format!("{message}, but {}", problem.message),
                    ..problem
                }),
                None => self.remark(&message),
            }
        });
    }
}
