//! A tombstone as it is stored: its target's id and the user's options, frozen.

use lumbridge_api::v1;
use lumbridge_core::{Problem, RequestId};
use serde::{Deserialize, Serialize};

use crate::mirror::Mirror;
use crate::store::Stored;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "of")]
pub enum Deletion {
    Task {
        discard: bool,
        delete_branch: bool,
        untrack: bool,
    },
    Worktree {
        discard: bool,
        delete_branch: bool,
    },
    /// Its files stay.
    Workspace,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Fate {
    Pending,
    /// `item` is its id in the waiting list, and `at` is in milliseconds.
    Stuck {
        refusal: Problem,
        item: String,
        at: i64,
    },
    /// It is hidden here, and its host is asked nothing.
    Untracked,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tombstone {
    /// The target's.
    pub(super) id: String,
    pub host_id: String,
    pub(super) name: String,
    /// The tasks or workspace that go with it.
    pub(super) along: Vec<String>,
    pub deletion: Deletion,
    pub(super) request_id: String,
    /// The user's own request, which may have got there before the link broke.
    pub(super) first_request_id: Option<String>,
    /// The sweep has sent it, so it is too late to call it off.
    #[serde(default)]
    pub(super) was_sent: bool,
    pub(super) fate: Fate,
}

impl Stored for Tombstone {
    const TABLE: &'static str = "tombstones";

    fn key(&self) -> &str {
        &self.id
    }
}

impl Tombstone {
    /// For the mirror's row with this id, and what to tell the caller.
    pub fn new(
        mirror: &Mirror,
        id: &str,
        deletion: Deletion,
        first_request_id: Option<String>,
    ) -> Option<(Self, v1::WorkspaceDeletion)> {
        let tasks = mirror.tasks.items();
        let task = tasks.iter().find(|task| task.id == id);
        let workspace_id = task.map_or(id, |task| &task.workspace_id);
        let workspace =
            mirror.workspaces.read(|all| all.filter(|it| it.id == workspace_id).last().cloned());
        let sharers = tasks.iter().filter(|task| task.workspace_id == workspace_id);
        let (name, host_id, host, path, along) = match (task, workspace) {
            (Some(task), workspace) => {
                let goes_too = workspace.filter(|it| it.owned && sharers.count() == 1);
                let along = goes_too.map(|it| it.id).into_iter().collect();
                let v1::Task { name, host_id, host, path, .. } = task.clone();
                (name, host_id, host, path, along)
            }
            (None, Some(it)) => {
                (it.name, it.host_id, it.host, it.path, sharers.map(|it| it.id.clone()).collect())
            }
            (None, None) => return None,
        };
        let is_untracked = matches!(deletion, Deletion::Task { untrack: true, .. });
        let reply = v1::WorkspaceDeletion {
            workspace_id: workspace_id.to_owned(),
            path,
            branch: task.map(|task| task.branch.clone()).unwrap_or_default(),
            waits_for_host: if is_untracked { String::new() } else { host },
            ..Default::default()
        };
        let tombstone = Self {
            id: id.to_owned(),
            host_id,
            name,
            along,
            deletion,
            request_id: RequestId::generate().to_string(),
            first_request_id,
            was_sent: false,
            fate: if is_untracked { Fate::Untracked } else { Fate::Pending },
        };
        Some((tombstone, reply))
    }

    /// Whether its host may be deleting it, or have done so.
    pub(super) fn is_under_way(&self) -> bool {
        matches!(self.fate, Fate::Pending) && (self.was_sent || self.first_request_id.is_some())
    }

    /// The list that its target is in.
    pub(super) fn list(&self) -> &'static str {
        if matches!(self.deletion, Deletion::Task { .. }) { "Tasks" } else { "Workspaces" }
    }
}
