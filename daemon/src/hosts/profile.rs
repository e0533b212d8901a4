//! What is stored of a host.

use std::path::{Path, PathBuf};

use lumbridge_api::v1;
use lumbridge_api::v1::host_route::Way as WireWay;
use lumbridge_core::Problem;
use lumbridge_remote::{Route, Way};
use serde::{Deserialize, Serialize};

use crate::store::Stored;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wish {
    Idle,
    Connected,
    Disconnected,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub id: String,
    pub name: String,
    pub route: Route,
    pub wish: Wish,
    /// The last caller's PATH, which led to ssh or to the `--via` command.
    pub path: Option<String>,
    /// Where it was added, if its command names a file there, as in `-i key` or `./tunnel`.
    pub folder: Option<PathBuf>,
    /// Empty until it is first reached.
    pub host_id: String,
    pub seen: Seen,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Seen {
    pub at: i64,
    pub version: String,
    pub api_version: u32,
    pub platform: String,
}

impl Stored for Profile {
    const TABLE: &'static str = "host_profiles";

    fn key(&self) -> &str {
        &self.id
    }
}

pub fn route_from(route: v1::HostRoute) -> Result<Route, Problem> {
    let way = match route.way {
        Some(WireWay::Ssh(destination)) => Way::Ssh(destination),
        Some(WireWay::Tailscale(destination)) => Way::Tailscale(destination),
        Some(WireWay::Via(prefix)) => Way::Via(prefix),
        None => {
            return Err(Problem::invalid("a host needs a way to reach it")
                .hint("give --ssh, --tailscale or --via"));
        }
    };
    let given = |text: String| Some(text).filter(|text| !text.is_empty());
    let route = Route {
        way,
        ssh_args: route.ssh_args,
        remote_bin: given(route.remote_bin),
        remote_home: given(route.remote_home),
    };
    route.check().map(|()| route)
}

/// The caller's folder, only if it is needed: a link would keep it in use for ever.
pub fn folder_for(route: &Route, caller_folder: Option<&String>) -> Option<PathBuf> {
    let folder = caller_folder.map(PathBuf::from).filter(|folder| folder.is_absolute())?;
    let is_there = |text: &str| Path::new(text).is_relative() && folder.join(text).is_file();
    let names_file = |word: &String| {
        let value = word.rsplit_once('=').map(|(_, value)| value);
        let glued = word.strip_prefix('-').and_then(|rest| rest.get(1..));
        [Some(&word[..]), value, glued].into_iter().flatten().any(is_there)
    };
    route
        .command(&[], false)
        .iter()
        .filter(|word| *word != "lumbridge")
        .any(names_file)
        .then_some(folder)
}

pub fn describe_route(route: &Route) -> v1::HostRoute {
    v1::HostRoute {
        way: Some(match route.way.clone() {
            Way::Ssh(destination) => WireWay::Ssh(destination),
            Way::Tailscale(destination) => WireWay::Tailscale(destination),
            Way::Via(prefix) => WireWay::Via(prefix),
        }),
        ssh_args: route.ssh_args.clone(),
        remote_bin: route.remote_bin.clone().unwrap_or_default(),
        remote_home: route.remote_home.clone().unwrap_or_default(),
    }
}
