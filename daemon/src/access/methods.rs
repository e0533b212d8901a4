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
