//! The runtime's hosts and forwards as signals, and how each host stands.

use std::collections::BTreeMap;
use std::rc::Rc;

use floem::reactive::{
    Memo, RwSignal, Scope, SignalGet, SignalUpdate, SignalWith, create_effect, create_memo, untrack,
};
use futures_util::TryStreamExt;
use lumbridge_api::v1::{self, HostState};
use lumbridge_client::watch;
use lumbridge_core::Problem;
use lumbridge_home::user::{short_path, under_home};

use crate::app::State;
use crate::bridge::call;
use crate::widgets::{Icon, Tone, explain};

thread_local! {
    /// By host id, for every other host. Empty until the host has said.
    static HOMES: RwSignal<BTreeMap<String, String>> = Scope::new().create_rw_signal(BTreeMap::new());
}

/// The user's home folder on a host, if that is known. Tracked.
pub fn home_of(host_id: &str) -> Option<String> {
    let here = || Some(lumbridge_home::user::home_folder().ok()?.to_str()?.to_owned());
    let there = HOMES.with(|homes| homes.with(|all| all.get(host_id).cloned()));
    there.or_else(here).filter(|home| !home.is_empty())
}

/// The path with `~` for the user's home on that host. Tracked.
pub fn short_path_on(host_id: &str, path: &str) -> String {
    match HOMES.with(|homes| homes.with(|all| all.get(host_id).cloned())) {
        Some(home) => under_home(Some(home.as_ref()), path),
        None => short_path(path),
    }
}

/// A host's mark and word.
pub fn looks(host: &v1::Host) -> ((Icon, Tone), &'static str) {
    let (icon, tone, word) = match host.state() {
        _ if host.question.is_some() => (Icon::Question, Tone::Warning, "Needs you"),
        _ if host.installing => (Icon::Dashes, Tone::Muted, "Installing"),
        HostState::Ready => (Icon::Server, Tone::Success, "Ready"),
        HostState::Connecting => (Icon::Dashes, Tone::Muted, "Connecting"),
        HostState::Recovering => (Icon::Dashes, Tone::Warning, "Reconnecting"),
        HostState::Blocked => (Icon::Failure, Tone::Danger, "Blocked"),
        HostState::Disconnected => (Icon::Stop, Tone::Muted, "Disconnected"),
        HostState::Idle | HostState::Unspecified => (Icon::Ring, Tone::Muted, "Idle"),
    };
    ((icon, tone), word)
}

/// Why a host is away. A next step that is a command is left out, since a button does it.
pub fn cause(host: &v1::Host) -> String {
    let Some(error) = &host.error else { return String::new() };
    let hint = Some(error.hint.clone())
        .filter(|hint| !hint.is_empty() && !hint.starts_with("`lumbridge host"));
    explain(&Problem { hint, ..error.problem() })
}

/// The little that a host's rows need of it, so that a health check redraws nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Peer {
    pub host_id: String,
    pub name: String,
    /// When it last answered, while it is away.
    pub away_since: Option<i64>,
}

impl Peer {
    pub fn find<'a>(all: &'a [Self], host_id: &str) -> Option<&'a Self> {
        all.iter().find(|peer| peer.host_id == host_id)
    }
}

#[derive(Clone, Copy)]
pub struct Hosts {
    pub all: RwSignal<Rc<Vec<v1::Host>>>,
    /// Those that have been reached at some time.
    pub peers: Memo<Vec<Peer>>,
    pub forwards: RwSignal<Rc<Vec<v1::Forward>>>,
}

impl Hosts {
    pub fn new() -> Self {
        let all = RwSignal::new(Rc::<Vec<v1::Host>>::default());
        let peer = |host: &v1::Host| Peer {
            host_id: host.host_id.clone(),
            name: host.name.clone(),
            away_since: (!host.is_ready()).then_some(host.reached_at),
        };
        let peers = create_memo(move |_| {
            all.get().iter().filter(|host| !host.host_id.is_empty()).map(peer).collect()
        });
        Self { all, peers, forwards: RwSignal::new(Rc::default()) }
    }

    /// By the profile's id or the host's own. Tracked.
    pub fn find(&self, id: &str) -> Option<v1::Host> {
        let is_it = |host: &&v1::Host| !id.is_empty() && (host.id == id || host.host_id == id);
        self.all.with(|all| all.iter().find(is_it).cloned())
    }

    /// `None` for this machine. Tracked.
    pub fn peer(&self, host_id: &str) -> Option<Peer> {
        self.peers.with(|all| Peer::find(all, host_id).cloned())
    }

    /// Empty for this machine. Tracked.
    pub fn name(&self, host_id: &str) -> String {
        self.peer(host_id).map(|peer| peer.name).unwrap_or_default()
    }

    /// Tracked.
    pub fn away_since(&self, host_id: &str) -> Option<i64> {
        self.peer(host_id)?.away_since
    }
}

impl State {
    pub fn watch_hosts(&'static self) {
        let (client, hosts) = (self.bridge.client(), self.lists.hosts);
        self.keep(hosts.all, watch::hosts_answering(client.clone()));
        let forwards = watch::follow(client, |api| async move {
            api.forwards().watch(v1::ListForwardsRequest {}).await
        });
        self.keep(hosts.forwards, forwards.map_ok(|list| list.forwards));
        create_effect(move |_| {
            let peers = hosts.peers.get();
            untrack(|| peers.into_iter().for_each(|peer| self.learn_home(peer)));
        });
    }

    fn learn_home(&'static self, Peer { host_id, away_since, .. }: Peer) {
        let homes = HOMES.with(|homes| *homes);
        if !homes.with(|all| all.contains_key(&host_id)) {
            homes.update(|all| drop(all.insert(host_id.clone(), String::new())));
        }
        if away_since.is_none() && home_of(&host_id).is_none() {
            // No name holds a slash, so this lists nothing.
            let request = v1::ListFoldersRequest { folder: "~".into(), query: "/".into() };
            let listed = call!(self.on(&host_id), files.list_folders, request);
            self.bridge.run(self.scope, listed, move |listed| {
                // Until it is known, its paths are shown whole.
                if let Ok(listed) = listed {
                    homes.update(|all| drop(all.insert(host_id, listed.folder)));
                }
            });
        }
    }
}
