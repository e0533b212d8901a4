//! Brings back what ended with its keeper or the machine.

use floem::reactive::{SignalGet, untrack};
use futures_util::FutureExt;
use futures_util::future::join_all;
use lumbridge_api::lost::Lost;
use lumbridge_api::v1;
use lumbridge_client::{caller_env, git_env, request_id};
use lumbridge_core::Problem;
use lumbridge_core::text::count;

use crate::app::State;
use crate::bridge::call;

impl State {
    /// Tracked.
    pub fn lost(&self) -> Lost {
        let lists = &self.lists;
        Lost::among(
            &self.sessions.get(),
            &lists.conversations.get(),
            &lists.workspaces.get(),
            &lists.tasks.get(),
        )
    }

    pub fn bring_back_lost(&'static self) {
        let Lost { agents, workspaces, shells, .. } = untrack(|| self.lost());
        let agents =
            agents.iter().map(|(id, _)| self.resumption(id).map(|it| it.map(drop)).boxed());
        let scripts = workspaces.into_iter().map(|(workspace, _)| {
            let request = v1::ActivateWorkspaceRequest {
                request_id: request_id(),
                workspace,
                caller_env: git_env(),
            };
            call!(self, workspaces.activate, request).map(|it| it.map(drop)).boxed()
        });
        let shells = shells.into_iter().map(|(session, _)| {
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
