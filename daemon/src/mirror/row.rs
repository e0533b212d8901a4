//! What the mirror needs to know about each kind of row.

use std::collections::{HashMap, HashSet};

use lumbridge_api::v1;
use lumbridge_core::Problem;

/// What this machine has decided about rows that their hosts still list, by id.
#[derive(Default)]
pub struct Marks {
    /// Each with why the host refused, if it did.
    pub deleting: HashMap<String, Option<Problem>>,
    pub untracked: HashSet<String>,
}

pub trait Row: prost::Name + Default + Clone + PartialEq + 'static {
    /// The service whose List and Watch give these.
    const SERVICE: &'static str;
    /// What requests call a field that names one.
    const FIELD: &'static str;

    fn id(&self) -> &str;
    /// Empty if it goes by its id alone.
    fn name(&self) -> &str;
    fn set_host(&mut self, id: &str, name: &str);

    fn host_id(&self) -> &str;

    /// As it is shown, if it is.
    fn marked(self, _: &Marks) -> Option<Self> {
        Some(self)
    }

    /// The ids of its prompt attempts, which are in no list of their own.
    fn attempts(&self) -> impl Iterator<Item = &str> {
        std::iter::empty()
    }
}

macro_rules! row {
    ($type:ident, $service:literal, $field:literal, $($name:ident)? $({ $($more:item)* })?) => {
        impl Row for v1::$type {
            const SERVICE: &'static str = $service;
            const FIELD: &'static str = $field;

            fn id(&self) -> &str {
                &self.id
            }

            fn name(&self) -> &str {
                None$(.or(Some(self.$name.as_str())))?.unwrap_or("")
            }

            fn set_host(&mut self, id: &str, name: &str) {
                (self.host_id, self.host) = (id.to_owned(), name.to_owned());
            }

            fn host_id(&self) -> &str {
                &self.host_id
            }

            $($($more)*)?
        }
    };
}

row!(Session, "Sessions", "session", name);
row!(Project, "Projects", "project", name);
row!(Job, "Jobs", "job", title);
row!(Dispatcher, "Dispatchers", "",);
row!(Halt, "Halts", "",);
row!(Landing, "Landings", "landing",);
row!(Profile, "Profiles", "",);
row!(UsageRecord, "Usage", "",);
row!(WaitingItem, "Waiting", "item", {
    fn marked(self, marks: &Marks) -> Option<Self> {
        (!marks.untracked.contains(&self.task_id)).then_some(self)
    }
});

row!(Conversation, "Conversations", "conversation", name {
    fn attempts(&self) -> impl Iterator<Item = &str> {
        self.current.iter().chain(&self.queue).map(|attempt| attempt.id.as_str())
    }
});

row!(Task, "Tasks", "task", name {
    fn marked(mut self, marks: &Marks) -> Option<Self> {
        self.deleting |= marks.deleting.contains_key(&self.id);
        (!marks.untracked.contains(&self.id)).then_some(self)
    }
});

row!(Workspace, "Workspaces", "workspace", name {
    fn marked(mut self, marks: &Marks) -> Option<Self> {
        if let Some(refusal) = marks.deleting.get(&self.id) {
            self.set_phase(v1::WorkspacePhase::Deleting);
            self.notices.extend(refusal.iter().map(|problem| v1::WorkspaceNotice {
                kind: v1::workspace_notice::Kind::DeletionFailed.into(),
                message: problem.message.clone(),
                hint: problem.hint.clone().unwrap_or_default(),
                ..Default::default()
            }));
        }
        (!marks.untracked.contains(&self.id)).then_some(self)
    }
});
