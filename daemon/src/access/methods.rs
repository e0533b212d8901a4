//! What each method needs. A method that is not here cannot be called.

use lumbridge_core::access::Capability::{self, Configure, Execute, Observe};
use lumbridge_core::access::Reach::{self, Host, Owner, Sessions};

const METHODS: &[(&str, Capability, Reach)] = &[
    ("/grpc.health.v1.Health/Check", Observe, Sessions),
    ("/grpc.health.v1.Health/Watch", Observe, Sessions),
    ("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", Observe, Sessions),
    ("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", Observe, Sessions),
    ("/lumbridge.v1.Runtime/Hello", Observe, Sessions),
    ("/lumbridge.v1.Runtime/Diagnose", Observe, Host),
    ("/lumbridge.v1.Runtime/Stop", Execute, Host),
    ("/lumbridge.v1.Tokens/Create", Execute, Owner),
    ("/lumbridge.v1.Tokens/List", Observe, Owner),
    ("/lumbridge.v1.Tokens/Revoke", Execute, Owner),
    // These reach every file that the user can read, as a command would.
    ("/lumbridge.v1.Files/Watch", Execute, Host),
    ("/lumbridge.v1.Files/Find", Execute, Host),
    ("/lumbridge.v1.Files/Locate", Execute, Host),
    // It runs the programs that the caller's PATH leads to.
    ("/lumbridge.v1.Harnesses/List", Execute, Host),
    ("/lumbridge.v1.Sessions/Create", Execute, Host),
    ("/lumbridge.v1.Sessions/Get", Observe, Sessions),
    ("/lumbridge.v1.Sessions/List", Observe, Sessions),
    ("/lumbridge.v1.Sessions/Watch", Observe, Sessions),
    ("/lumbridge.v1.Sessions/Rename", Configure, Sessions),
    ("/lumbridge.v1.Sessions/Resize", Configure, Sessions),
    ("/lumbridge.v1.Sessions/Kill", Execute, Sessions),
    ("/lumbridge.v1.Sessions/Restart", Execute, Sessions),
    ("/lumbridge.v1.Sessions/Remove", Execute, Sessions),
    ("/lumbridge.v1.Sessions/Send", Execute, Sessions),
    // Claiming the input within the stream needs Execute.
    ("/lumbridge.v1.Sessions/Attach", Observe, Sessions),
    ("/lumbridge.v1.Sessions/GetScreen", Observe, Sessions),
    ("/lumbridge.v1.Sessions/ReadOutput", Observe, Sessions),
    ("/lumbridge.v1.Sessions/Wait", Observe, Sessions),
    ("/lumbridge.v1.Sessions/ReadRows", Observe, Sessions),
    ("/lumbridge.v1.Sessions/Find", Observe, Sessions),
    ("/lumbridge.v1.Sessions/ReadHistory", Observe, Sessions),
    ("/lumbridge.v1.Sessions/Search", Observe, Sessions),
    ("/lumbridge.v1.Conversations/Start", Execute, Host),
    ("/lumbridge.v1.Conversations/Resume", Execute, Host),
    ("/lumbridge.v1.Conversations/Get", Observe, Sessions),
    ("/lumbridge.v1.Conversations/List", Observe, Sessions),
    ("/lumbridge.v1.Conversations/Watch", Observe, Sessions),
    ("/lumbridge.v1.Conversations/Wait", Observe, Sessions),
    ("/lumbridge.v1.Conversations/Explain", Observe, Sessions),
    ("/lumbridge.v1.Conversations/Configure", Execute, Host),
    ("/lumbridge.v1.Conversations/Interrupt", Execute, Sessions),
    ("/lumbridge.v1.Conversations/Remove", Execute, Host),
    ("/lumbridge.v1.Conversations/ReadTranscript", Observe, Sessions),
    ("/lumbridge.v1.Prompts/Send", Execute, Sessions),
    ("/lumbridge.v1.Prompts/List", Observe, Sessions),
    ("/lumbridge.v1.Prompts/Get", Observe, Sessions),
    ("/lumbridge.v1.Prompts/Wait", Observe, Sessions),
    ("/lumbridge.v1.Prompts/Change", Execute, Sessions),
    ("/lumbridge.v1.Prompts/Upload", Execute, Sessions),
    ("/lumbridge.v1.Prompts/GetDraft", Observe, Host),
    ("/lumbridge.v1.Prompts/SaveDraft", Execute, Host),
    ("/lumbridge.v1.Waiting/List", Observe, Host),
    ("/lumbridge.v1.Waiting/Watch", Observe, Host),
    // An agent's own token must not approve what that agent asks.
    ("/lumbridge.v1.Waiting/Answer", Execute, Host),
    ("/lumbridge.v1.Waiting/Look", Configure, Host),
    ("/lumbridge.v1.Waiting/GetInView", Observe, Host),
    ("/lumbridge.v1.Reviews/Get", Observe, Host),
    ("/lumbridge.v1.Reviews/Watch", Observe, Host),
    ("/lumbridge.v1.Reviews/MarkViewed", Configure, Host),
    ("/lumbridge.v1.Reviews/Stage", Execute, Host),
    ("/lumbridge.v1.Reviews/Discard", Execute, Host),
    ("/lumbridge.v1.Reviews/UndoDiscard", Execute, Host),
    ("/lumbridge.v1.Reviews/Commit", Execute, Host),
    ("/lumbridge.v1.Reviews/Update", Execute, Host),
    ("/lumbridge.v1.Reviews/Push", Execute, Host),
    ("/lumbridge.v1.Reviews/OpenPullRequest", Execute, Host),
    ("/lumbridge.v1.Reviews/GetPullRequest", Execute, Host),
    ("/lumbridge.v1.Reviews/AddComment", Configure, Host),
    ("/lumbridge.v1.Reviews/ChangeComment", Configure, Host),
    ("/lumbridge.v1.Reviews/SendComments", Execute, Host),
    ("/lumbridge.v1.Workspaces/Get", Observe, Host),
    ("/lumbridge.v1.Workspaces/List", Observe, Host),
    ("/lumbridge.v1.Workspaces/Watch", Observe, Host),
    ("/lumbridge.v1.Workspaces/ListRisks", Execute, Host),
    ("/lumbridge.v1.Workspaces/Create", Execute, Host),
    ("/lumbridge.v1.Workspaces/CreateWorktree", Execute, Host),
    ("/lumbridge.v1.Workspaces/Activate", Execute, Host),
    ("/lumbridge.v1.Workspaces/Deactivate", Execute, Host),
    ("/lumbridge.v1.Workspaces/Delete", Execute, Host),
    ("/lumbridge.v1.Workspaces/DeleteWorktree", Execute, Host),
    ("/lumbridge.v1.Workspaces/Restore", Execute, Host),
    ("/lumbridge.v1.Workspaces/RunScript", Execute, Host),
    ("/lumbridge.v1.Workspaces/Clean", Execute, Host),
    ("/lumbridge.v1.Projects/List", Observe, Host),
    ("/lumbridge.v1.Projects/Watch", Observe, Host),
    ("/lumbridge.v1.Projects/ListBranches", Observe, Host),
    ("/lumbridge.v1.Projects/GetSettings", Observe, Host),
    ("/lumbridge.v1.Projects/Add", Execute, Host),
    ("/lumbridge.v1.Projects/Rename", Configure, Host),
    ("/lumbridge.v1.Projects/Remove", Configure, Host),
    ("/lumbridge.v1.Tasks/Get", Observe, Host),
    ("/lumbridge.v1.Tasks/List", Observe, Host),
    ("/lumbridge.v1.Tasks/Watch", Observe, Host),
    ("/lumbridge.v1.Tasks/ListPrunable", Execute, Host),
    ("/lumbridge.v1.Tasks/Rename", Configure, Host),
    ("/lumbridge.v1.Tasks/Create", Execute, Host),
    ("/lumbridge.v1.Tasks/Archive", Execute, Host),
    ("/lumbridge.v1.Tasks/Remove", Execute, Host),
    ("/lumbridge.v1.Tasks/Restore", Execute, Host),
    ("/lumbridge.v1.Tasks/Purge", Execute, Host),
    // These decide what runs without anyone asking.
    ("/lumbridge.v1.Projects/Set", Execute, Owner),
    ("/lumbridge.v1.Projects/Trust", Execute, Owner),
    ("/lumbridge.v1.Layouts/Get", Observe, Host),
    ("/lumbridge.v1.Layouts/Watch", Observe, Host),
    ("/lumbridge.v1.Layouts/Apply", Configure, Host),
    ("/lumbridge.v1.Layouts/ListPicks", Observe, Host),
    ("/lumbridge.v1.Layouts/RecordPick", Configure, Host),
];

pub fn requirement(path: &str) -> Option<(Capability, Reach)> {
    METHODS
        .iter()
        .find(|method| method.0 == path)
        .map(|&(_, capability, reach)| (capability, reach))
}

/// The full names of the services that can be called.
pub fn services() -> Vec<String> {
    let names = METHODS.iter().filter_map(|method| method.0.split('/').nth(1));
    names.collect::<std::collections::BTreeSet<_>>().into_iter().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use prost::Message;

    #[test]
    fn every_method_of_the_api_has_a_requirement() {
        let set = prost_types::FileDescriptorSet::decode(lumbridge_api::DESCRIPTORS).unwrap();
        for service in set.file.iter().flat_map(|file| &file.service) {
            for method in &service.method {
                let path = format!("/lumbridge.v1.{}/{}", service.name(), method.name());
                assert!(super::requirement(&path).is_some(), "{path}");
            }
        }
    }
}
