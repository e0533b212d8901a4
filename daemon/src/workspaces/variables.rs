//! What a workspace gives its sessions: a block of ports, and variables that say where they are.

use std::collections::{BTreeMap, HashSet};
use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener};

use lumbridge_core::{Problem, ProblemKind, text};
use lumbridge_git::refs::short_name;

use super::record::Record;

const BLOCK: u16 = 10;
/// Below the ports that Linux and macOS hand to outgoing connections.
pub const PORTS: std::ops::Range<u16> = 20_000..32_000;

/// The first port of a block that no workspace has and nothing listens on.
pub fn free_ports(taken: &HashSet<u16>) -> Result<u16, Problem> {
    let mut blocks: Vec<u16> =
        PORTS.step_by(BLOCK.into()).filter(|first| !taken.contains(first)).collect();
    // Another instance cannot see which blocks this one has given out.
    fastrand::shuffle(&mut blocks);
    blocks.into_iter().find(|&first| (first..first + BLOCK).all(is_free)).ok_or_else(|| {
        let message =
            format!("no block of {BLOCK} ports is free from {} to {}", PORTS.start, PORTS.end - 1);
        Problem::new(ProblemKind::Exhausted, message)
            .hint("delete finished tasks with `lumbridge task prune`")
    })
}

fn is_free(port: u16) -> bool {
    let addresses = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()];
    !addresses.iter().any(|&address| {
        TcpListener::bind((address, port)).is_err_and(|error| error.kind() == ErrorKind::AddrInUse)
    })
}

pub fn variables(record: &Record, root: &Record, emdash: bool) -> BTreeMap<String, String> {
    let task_id = record.purpose.as_ref().map_or(&record.id, |purpose| &purpose.task_id);
    let default_branch = if record.default_branch.is_empty() {
        root.branch()
    } else {
        short_name(&record.default_branch)
    };
    let mut values = vec![
        ("TASK_ID", task_id.clone()),
        ("TASK_NAME", record.name()),
        ("TASK_PATH", record.path_text()),
        ("ROOT_PATH", root.path_text()),
        ("DEFAULT_BRANCH", default_branch.into()),
    ];
    values.extend(record.port.map(|port| ("PORT", port.to_string())));
    let named = |prefix| {
        values.iter().map(move |(name, value)| (format!("{prefix}_{name}"), value.clone()))
    };
    let mut variables: BTreeMap<String, String> = named("LUMBRIDGE").collect();
    variables.insert("LUMBRIDGE_TASK_SLUG".into(), text::slug(&record.name()));
    variables.insert("LUMBRIDGE_WORKSPACE".into(), record.id.clone());
    if emdash {
        variables.extend(named("EMDASH"));
        // Scripts written for Emdash put it in the names of containers and databases.
        variables.insert("EMDASH_TASK_NAME".into(), text::slug(&record.name()));
    }
    variables
}
