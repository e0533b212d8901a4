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
    ("/lumbridge.v1.Runtime/GetAutostart", Observe, Host),
    ("/lumbridge.v1.Runtime/SetAutostart", Execute, Host),
    // It has every session, transcript and host.
    ("/lumbridge.v1.Backups/Take", Execute, Owner),
    ("/lumbridge.v1.Deliveries/Settle", Execute, Owner),
    ("/lumbridge.v1.Tokens/Create", Execute, Owner),
    ("/lumbridge.v1.Tokens/List", Observe, Owner),
    ("/lumbridge.v1.Tokens/Revoke", Execute, Owner),
    // These reach every file that the user can read, as a command would.
    ("/lumbridge.v1.Files/Watch", Execute, Host),
    ("/lumbridge.v1.Files/Find", Execute, Host),
    ("/lumbridge.v1.Files/Locate", Execute, Host),
    ("/lumbridge.v1.Files/ListFolders", Execute, Host),
    ("/lumbridge.v1.Machine/GetFacts", Observe, Host),
    ("/lumbridge.v1.Forwards/List", Observe, Host),
    ("/lumbridge.v1.Forwards/Watch", Observe, Host),
    ("/lumbridge.v1.Forwards/Start", Execute, Host),
    ("/lumbridge.v1.Forwards/Stop", Execute, Host),
    // It reaches every port on the loopback address, as a command would.
    ("/lumbridge.v1.Tunnels/Open", Execute, Host),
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
    ("/lumbridge.v1.Usage/List", Observe, Host),
    ("/lumbridge.v1.Usage/Watch", Observe, Host),
    ("/lumbridge.v1.Usage/ReadLedger", Observe, Host),
    // It runs the programs that the caller's PATH leads to.
    ("/lumbridge.v1.Usage/Refresh", Execute, Host),
    ("/lumbridge.v1.Usage/Park", Execute, Host),
    ("/lumbridge.v1.Profiles/List", Observe, Host),
    ("/lumbridge.v1.Profiles/Watch", Observe, Host),
    // These decide which secrets and variables an agent gets.
    ("/lumbridge.v1.Profiles/Set", Execute, Owner),
    ("/lumbridge.v1.Profiles/Remove", Execute, Owner),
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
    ("/lumbridge.v1.Landings/Get", Observe, Host),
    ("/lumbridge.v1.Landings/Follow", Observe, Host),
    ("/lumbridge.v1.Landings/List", Observe, Host),
    ("/lumbridge.v1.Landings/Watch", Observe, Host),
    ("/lumbridge.v1.Landings/ReadPatch", Observe, Host),
    ("/lumbridge.v1.Landings/Land", Execute, Host),
    ("/lumbridge.v1.Landings/Cancel", Execute, Host),
    ("/lumbridge.v1.Landings/Resolve", Execute, Host),
    ("/lumbridge.v1.Secrets/List", Observe, Owner),
    ("/lumbridge.v1.Secrets/Watch", Observe, Owner),
    ("/lumbridge.v1.Secrets/Audit", Observe, Owner),
    ("/lumbridge.v1.Secrets/Set", Execute, Owner),
    ("/lumbridge.v1.Secrets/Remove", Execute, Owner),
    ("/lumbridge.v1.Secrets/Grant", Execute, Owner),
    ("/lumbridge.v1.Secrets/Revoke", Execute, Owner),
    ("/lumbridge.v1.Secrets/Lend", Execute, Owner),
    // No token is enough: it also takes the channel that only the session's own processes have.
    ("/lumbridge.v1.Secrets/GetGitCredential", Observe, Sessions),
    ("/lumbridge.v1.Teams/Identify", Observe, Reach::Agent),
    ("/lumbridge.v1.Teams/View", Observe, Reach::Agent),
    ("/lumbridge.v1.Teams/ProposeLayout", Configure, Reach::Agent),
    // An agent may act on what it is told.
    ("/lumbridge.v1.Teams/SendMessage", Execute, Reach::Agent),
    ("/lumbridge.v1.Teams/ReadMessages", Configure, Reach::Agent),
    ("/lumbridge.v1.Teams/ListMessages", Observe, Reach::Agent),
    ("/lumbridge.v1.Teams/AddNote", Execute, Reach::Agent),
    ("/lumbridge.v1.Teams/ListNotes", Observe, Reach::Agent),
    ("/lumbridge.v1.Teams/RemoveNote", Configure, Host),
    ("/lumbridge.v1.Gates/Describe", Observe, Host),
    ("/lumbridge.v1.Gates/List", Observe, Host),
    ("/lumbridge.v1.Gates/Watch", Observe, Host),
    ("/lumbridge.v1.Gates/ReadEvidence", Observe, Host),
    ("/lumbridge.v1.Gates/Run", Execute, Host),
    // These decide what counts as verified.
    ("/lumbridge.v1.Gates/Define", Execute, Owner),
    ("/lumbridge.v1.Gates/Undefine", Execute, Owner),
    ("/lumbridge.v1.Gates/SetBaseline", Execute, Owner),
    ("/lumbridge.v1.Gates/ClearBaseline", Execute, Owner),
    // These decide what runs without anyone asking.
    ("/lumbridge.v1.Projects/Set", Execute, Owner),
    ("/lumbridge.v1.Projects/Trust", Execute, Owner),
    ("/lumbridge.v1.Workspaces/Trust", Execute, Owner),
    ("/lumbridge.v1.Hosts/Get", Observe, Host),
    ("/lumbridge.v1.Hosts/List", Observe, Host),
    ("/lumbridge.v1.Hosts/Watch", Observe, Host),
    // These use the user's ssh keys and configuration.
    ("/lumbridge.v1.Hosts/Suggest", Observe, Owner),
    ("/lumbridge.v1.Hosts/Add", Execute, Owner),
    ("/lumbridge.v1.Hosts/Connect", Execute, Owner),
    ("/lumbridge.v1.Hosts/Disconnect", Execute, Owner),
    ("/lumbridge.v1.Hosts/Forget", Execute, Owner),
    ("/lumbridge.v1.Hosts/Install", Execute, Owner),
    ("/lumbridge.v1.Hosts/Answer", Execute, Owner),
    ("/lumbridge.v1.Jobs/List", Observe, Reach::Agent),
    ("/lumbridge.v1.Jobs/Watch", Observe, Host),
    ("/lumbridge.v1.Jobs/Get", Observe, Reach::Agent),
    ("/lumbridge.v1.Jobs/Add", Execute, Reach::Agent),
    ("/lumbridge.v1.Jobs/Import", Execute, Host),
    ("/lumbridge.v1.Jobs/Link", Execute, Reach::Agent),
    ("/lumbridge.v1.Jobs/Assign", Execute, Reach::Agent),
    ("/lumbridge.v1.Jobs/Accept", Execute, Host),
    ("/lumbridge.v1.Jobs/Requeue", Execute, Reach::Agent),
    ("/lumbridge.v1.Jobs/Remove", Execute, Host),
    ("/lumbridge.v1.Jobs/Land", Execute, Host),
    ("/lumbridge.v1.Jobs/Claim", Execute, Reach::Agent),
    ("/lumbridge.v1.Jobs/Complete", Execute, Reach::Agent),
    ("/lumbridge.v1.Jobs/Block", Execute, Reach::Agent),
    ("/lumbridge.v1.Jobs/ListLanes", Observe, Reach::Agent),
    ("/lumbridge.v1.Jobs/AddLane", Execute, Host),
    ("/lumbridge.v1.Jobs/RemoveLane", Execute, Host),
    ("/lumbridge.v1.Dispatchers/List", Observe, Host),
    ("/lumbridge.v1.Dispatchers/Watch", Observe, Host),
    ("/lumbridge.v1.Dispatchers/Wait", Observe, Host),
    ("/lumbridge.v1.Dispatchers/Run", Execute, Owner),
    ("/lumbridge.v1.Dispatchers/Pause", Execute, Host),
    ("/lumbridge.v1.Halts/List", Observe, Host),
    ("/lumbridge.v1.Halts/Watch", Observe, Host),
    ("/lumbridge.v1.Halts/Set", Execute, Host),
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
