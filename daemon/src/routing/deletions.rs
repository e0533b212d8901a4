//! The only calls that wait for a host that is away: deletions, which become tombstones.

use bytes::Bytes;
use http::Response;
use lumbridge_api::v1;
use lumbridge_core::{Problem, ProblemKind};
use prost::Message;
use tonic::body::Body;

use super::Router;
use super::layer::Call;
use super::locate::Far;
use super::wire;
use crate::tombstones::{Deletion, Tombstone};

fn deletion(call: &Call) -> Option<Deletion> {
    match call.method.name.as_str() {
        "Tasks/Remove" => {
            let v1::RemoveTaskRequest { discard, delete_branch, untrack, .. } =
                wire::decode(&call.first).ok()?;
            Some(Deletion::Task { discard, delete_branch, untrack })
        }
        "Workspaces/DeleteWorktree" => {
            let v1::DeleteWorktreeRequest { discard, delete_branch, .. } =
                wire::decode(&call.first).ok()?;
            Some(Deletion::Worktree { discard, delete_branch })
        }
        name => (name == "Workspaces/Delete").then_some(Deletion::Workspace),
    }
}

impl Router {
    /// Fails with `away` unless the call deletes one row of the mirror.
    pub(super) async fn delete_later(
        &self,
        call: &Call,
        far: &Far,
        away: Problem,
    ) -> Result<Bytes, Problem> {
        let was_sent = away.kind == ProblemKind::DeliveryUnknown;
        let first = call.asked.text("request_id").filter(|_| was_sent);
        let row = far.row.as_ref().filter(|(field, _)| !field.is_empty());
        let made = row.zip(deletion(call)).and_then(|((_, row), deletion)| {
            Tombstone::new(&self.mirror, &row.id, deletion, first.clone())
        });
        let Some((tombstone, reply)) = made else { return Err(away) };
        let host_id = tombstone.host_id.clone();
        let reply = match tombstone.deletion {
            Deletion::Task { .. } => {
                self.bury::<v1::RemoveTaskRequest>(call, tombstone, reply).await
            }
            Deletion::Worktree { .. } => {
                self.bury::<v1::DeleteWorktreeRequest>(call, tombstone, reply).await
            }
            Deletion::Workspace => {
                self.bury::<v1::DeleteWorkspaceRequest>(call, tombstone, reply).await
            }
        }?;
        if let Some(request_id) = first {
            self.deliveries.close(&request_id, &host_id).await;
        }
        Ok(reply.encode_to_vec().into())
    }

    /// With the receipt that this host's own service would look for, once the row has gone.
    async fn bury<Request: prost::Name + Default>(
        &self,
        call: &Call,
        tombstone: Tombstone,
        reply: v1::WorkspaceDeletion,
    ) -> Result<v1::WorkspaceDeletion, Problem> {
        let request: Request = wire::decode(&call.asked.for_another_host(true))?;
        let tombstones = self.tombstones.clone();
        let work = |receipt| async move {
            tombstones.record(tombstone, (&receipt, &reply)).await.map(|()| reply)
        };
        self.store.once(&call.asked.text("request_id").unwrap_or_default(), &request, work).await
    }

    /// Restoring what is not yet deleted, or only untracked, takes its tombstone away.
    pub(super) async fn call_off_deletion(
        &self,
        call: &Call,
    ) -> Result<Option<Response<Body>>, Problem> {
        let (list, query) = match call.method.name.as_str() {
            "Tasks/Restore" => ("Tasks", call.asked.text("task")),
            "Workspaces/Restore" => ("Workspaces", call.asked.text("workspace_id")),
            _ => return Ok(None),
        };
        let Some(query) = query else { return Ok(None) };
        let Some(id) = self.tombstones.call_off(list, &query, call.among.only()).await? else {
            return Ok(None);
        };
        let rows = self.mirror.list(list).map(|list| list.rows(None)).unwrap_or_default();
        Ok(rows.into_iter().find(|(known, _)| *known == id).map(|(_, row)| wire::respond_once(row)))
    }

    /// Adding a workspace by hand is the user's word that it is wanted again.
    pub(super) async fn note_added_again(
        &self,
        call: &Call,
        response: Bytes,
    ) -> Result<Bytes, Problem> {
        if call.method.name == "Workspaces/Create" {
            self.tombstones.lift(&wire::decode::<v1::Workspace>(&response)?.id).await?;
        }
        Ok(response)
    }
}
