//! The words for workspaces, projects and tasks.

use lumbridge_core::lookup::Named;

use crate::v1;

macro_rules! named {
    ($message:ty, $kind:literal) => {
        impl Named for $message {
            const KIND: &'static str = $kind;
            const LIST_COMMAND: &'static str = concat!("lumbridge ", $kind, " ls");

            fn id(&self) -> &str {
                &self.id
            }

            fn name(&self) -> &str {
                &self.name
            }
        }
    };
}

named!(v1::Workspace, "workspace");
named!(v1::Project, "project");
named!(v1::Task, "task");

/// The last word of an enum value's name, in lower case.
fn word(name: &str) -> String {
    name.rsplit('_').next().unwrap_or_default().to_ascii_lowercase()
}

impl v1::Workspace {
    pub fn kind_name(&self) -> String {
        word(self.kind().as_str_name())
    }

    pub fn phase_name(&self) -> String {
        word(self.phase().as_str_name())
    }
}

impl v1::WorkspaceScriptRun {
    pub fn state_name(&self) -> String {
        word(self.state().as_str_name())
    }
}
