//! Adding, connecting, disconnecting and forgetting.

use std::sync::Arc;

use lumbridge_api::v1;
use lumbridge_core::{HostId, Problem};
use lumbridge_remote::supervisor::Event;

use super::Hosts;
use super::entry::Entry;
use super::profile::{Profile, Seen, Wish, folder_for, route_from};
use crate::sessions::CallerEnv;
use crate::store::Receipt;

/// Each costs a process, a thread and a check every few seconds.
const MAX_HOSTS: usize = 256;

impl Hosts {
    pub(super) async fn add_host(
        self,
        request: v1::AddHostRequest,
        receipt: Receipt,
    ) -> Result<v1::Host, Problem> {
        let v1::AddHostRequest { name, route, stay_idle, caller_env, .. } = request;
        lumbridge_remote::check_name(&name)?;
        let route = route_from(route.unwrap_or_default())?;
        let _editing = self.editing.lock().await;
        let known = self.watch.items();
        if known.iter().any(|host| host.name == name) {
            return Err(Problem::refused(format!("a host is already called \"{name}\""))
                .hint(format!("choose another name, or run `lumbridge host forget {name}`")));
        }
        if known.len() >= MAX_HOSTS {
            return Err(Problem::refused(format!("there are already {MAX_HOSTS} hosts"))
                .hint("`lumbridge host forget` drops one"));
        }
        let profile = Profile {
            id: HostId::generate().to_string(),
            name,
            folder: folder_for(&route, caller_env.get("PWD")),
            route,
            wish: if stay_idle { Wish::Idle } else { Wish::Connected },
            path: caller_env.get("PATH").cloned(),
            host_id: String::new(),
            seen: Seen::default(),
        };
        let entry = Entry::new(profile.clone());
        let mut added = entry.live().describe();
        if !stay_idle {
            added.generation += 1;
            added.set_state(v1::HostState::Connecting);
        }
        self.store.put(&profile, Some((&receipt, &added))).await?;
        entry.live().caller_env = caller_env;
        self.admit(&entry, if stay_idle { Event::Tick } else { Event::Connect });
        Ok(added)
    }

    pub(super) async fn connect_host(
        self,
        request: v1::ConnectHostRequest,
        receipt: Receipt,
    ) -> Result<v1::Host, Problem> {
        let entry = self.entry(&request.host)?;
        self.adopt_environment(&entry, request.caller_env);
        if !request.accept_host_id.is_empty() {
            self.accept_identity(&entry, request.accept_host_id).await?;
        }
        let mut host = self.wish_connected(&entry, Event::Connect).await?;
        // A link that is believed to work has to show it.
        if host.is_ready() {
            entry.until(|supervisor| !supervisor.is_checking()).await;
            host = entry.live().describe();
            if host.state() == v1::HostState::Recovering {
                host = self.step(&entry, Event::Connect);
            }
        }
        Ok(self.store.record_after(&receipt, host).await)
    }

    pub(super) fn adopt_environment(&self, entry: &Entry, caller_env: CallerEnv) {
        if !caller_env.is_empty() {
            self.change(entry, |live| live.caller_env = caller_env);
        }
    }

    pub(super) async fn wish_connected(
        &self,
        entry: &Arc<Entry>,
        event: Event,
    ) -> Result<v1::Host, Problem> {
        let _editing = self.editing.lock().await;
        let path = entry.live().caller_env.get("PATH").cloned();
        self.edit(entry, |profile| (profile.wish, profile.path) = (Wish::Connected, path)).await?;
        Ok(self.step(entry, event))
    }

    async fn accept_identity(&self, entry: &Entry, host_id: String) -> Result<(), Problem> {
        let _editing = self.editing.lock().await;
        let host = entry.live().describe();
        if host_id != host.offered_host_id && host_id != host.host_id {
            return Err(Problem::refused(format!(
                "\"{}\" has not offered that identity",
                host.name
            ))
            .hint(format!("`lumbridge host show {}` shows what answered", host.name)));
        }
        self.refuse_duplicate(entry, &host_id)
            .map_err(|fault| Problem::refused(&fault.message).hint(fault.next_step(&host.name)))?;
        self.edit(entry, |profile| profile.host_id = host_id).await
    }

    pub(super) async fn disconnect_host(
        self,
        request: v1::DisconnectHostRequest,
        receipt: Receipt,
    ) -> Result<v1::Host, Problem> {
        let entry = self.entry(&request.host)?;
        let _editing = self.editing.lock().await;
        self.edit(&entry, |profile| profile.wish = Wish::Disconnected).await?;
        Ok(self.store.record_after(&receipt, self.step(&entry, Event::Disconnect)).await)
    }

    pub(super) async fn forget_host(
        self,
        request: v1::ForgetHostRequest,
        receipt: Receipt,
    ) -> Result<v1::ForgetHostResponse, Problem> {
        let (entry, response) = (self.entry(&request.host)?, v1::ForgetHostResponse {});
        if let Some(parting) = self.parting.get() {
            let host_id = entry.live().profile.host_id.clone();
            parting(host_id).await;
        }
        let _editing = self.editing.lock().await;
        let delete = || self.store.delete::<Profile>(&entry.id, Some((&receipt, &response)));
        self.store.essential(delete).await?;
        entry.forgotten.cancel();
        self.step(&entry, Event::Disconnect);
        self.watch.remove(&entry.id);
        self.entries().retain(|other| other.id != entry.id);
        Ok(response)
    }
}
