//! A host's facts, for `lumbridge host show`.

use lumbridge_api::v1;
use serde_json::{Value, json};

use crate::output::present;

pub fn to_json(facts: &v1::HostFacts) -> Value {
    let agent =
        |agent: &v1::Harness| json!({ "name": agent.name, "version": present(&agent.version) });
    json!({
        "system": facts.system,
        "architecture": facts.architecture,
        "home": facts.home,
        "cpus": facts.cpus,
        "load": facts.load,
        "memory": { "total": facts.memory_total, "available": facts.memory_available },
        "disk": { "total": facts.disk_total, "available": facts.disk_available },
        "git": present(&facts.git_version),
        "agents": facts.agents.iter().map(agent).collect::<Value>(),
    })
}
