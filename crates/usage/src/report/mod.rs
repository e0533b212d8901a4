//! Every host's records as one report, in which each account and each thread counts once.

mod spending;
mod window;

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use lumbridge_api::v1;
use lumbridge_api::v1::usage_record::Content;
pub use spending::{Group, Spent, Totals};
pub use window::Window;

use crate::Millis;

/// The reader's time and time zone, which decide what is current and where a day ends.
#[derive(Clone, Debug, PartialEq)]
pub struct Clock {
    pub now: Millis,
    pub zone: TimeZone,
}

impl Clock {
    pub fn today(&self) -> jiff::civil::Date {
        crate::roll_up::date(self.now, &self.zone)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Account {
    pub profile: String,
    pub harness: String,
    /// The harness's name for people.
    pub label: String,
    pub provider: String,
    pub hosts: Vec<String>,
    /// Shortest first.
    pub windows: Vec<Window>,
    pub spent: Vec<Spent>,
    /// Its transcripts are still being read, so `spent` is only a part.
    pub reading: bool,
    /// Estimated.
    pub tokens_per_hour: Option<f64>,
    /// The provider has refused a prompt, and the wait is not over.
    pub limit: Option<v1::AgentLimit>,
    pub troubles: Vec<String>,
}

impl Account {
    /// The harness's label, with the profile unless that is the harness's own.
    pub fn title(&self) -> String {
        let label = if self.label.is_empty() { &self.harness } else { &self.label };
        if self.profile == self.harness {
            label.clone()
        } else {
            format!("{label} ({})", self.profile)
        }
    }

    /// The window that is nearest to its ceiling.
    pub fn tightest(&self) -> Option<&Window> {
        let known = self.windows.iter().rev().filter_map(|it| Some((it.used_percent?, it)));
        known.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, window)| window)
    }
}

/// One host's word on one profile.
type Quota<'a> = (&'a v1::UsageRecord, &'a v1::UsageQuota);

/// Profiles are one account if they have one account name, or else one name. Nobody chose the name
/// of a harness's own profile, so there two hosts are told apart if their windows differ.
fn is_same_account((a, a_quota): Quota, (b, b_quota): Quota, now: Millis) -> bool {
    let name = |(record, quota): Quota| {
        if quota.account.is_empty() { record.profile.clone() } else { quota.account.clone() }
    };
    let is_assumed =
        a.profile == a.harness && a_quota.account.is_empty() && b_quota.account.is_empty();
    a.harness == b.harness
        && name((a, a_quota)) == name((b, b_quota))
        && !(is_assumed && window::contradict(&a_quota.windows, &b_quota.windows, now))
}

/// In the order of their harnesses, with each harness's own profile first.
pub fn merge(records: &[v1::UsageRecord], now: Millis) -> Vec<Account> {
    let (mut groups, mut threads) = (Vec::<Vec<Quota>>::new(), BTreeMap::<_, Vec<_>>::new());
    for record in records {
        match &record.content {
            Some(Content::Quota(quota)) => {
                let fits = |group: &&mut Vec<Quota>| {
                    group.iter().all(|&other| is_same_account(other, (record, quota), now))
                };
                match groups.iter_mut().find(fits) {
                    Some(group) => group.push((record, quota)),
                    None => groups.push(vec![(record, quota)]),
                }
            }
            Some(Content::Thread(thread)) => {
                threads.entry(&thread.thread).or_default().push((record, thread))
            }
            None => {}
        }
    }
    let mut accounts: Vec<Account> = groups.iter().map(|group| account(group, now)).collect();
    for (owner, spent) in threads.into_values().filter_map(|copies| Spent::of(&copies)) {
        let is_owner = |(it, _): &Quota| {
            (&it.host_id, &it.harness, &it.profile)
                == (&owner.host_id, &owner.harness, &owner.profile)
        };
        if let Some(index) = groups.iter().position(|group| group.iter().any(is_owner)) {
            accounts[index].spent.push(spent);
        }
    }
    for (account, group) in accounts.iter_mut().zip(&groups) {
        let jumped_at = group.iter().map(|(_, quota)| quota.clock_jumped_at).max().unwrap_or(0);
        account.tokens_per_hour =
            spending::rate(&account.spent, jumped_at, now).filter(|_| !account.reading);
    }
    accounts.sort_by_key(|it| (it.harness.clone(), it.profile != it.harness, it.profile.clone()));
    accounts
}

fn account(group: &[Quota], now: Millis) -> Account {
    let quotas = || group.iter().map(|(_, quota)| *quota);
    let reading = quotas().any(|quota| quota.reading);
    let mut series: BTreeMap<_, Vec<&v1::UsageWindow>> = BTreeMap::new();
    for window in quotas().flat_map(|quota| &quota.windows) {
        series.entry(&window.name).or_default().push(window);
    }
    let mut windows: Vec<Window> =
        series.into_values().filter_map(|it| Window::of(&it, reading, now)).collect();
    windows.sort_by_key(|window| (window.minutes == 0, window.minutes));
    let mut hosts: Vec<String> = Vec::new();
    for (record, _) in group {
        if !hosts.contains(&record.host) {
            hosts.push(record.host.clone());
        }
    }
    let limits = quotas().filter_map(|quota| quota.limit.clone()).filter(|limit| limit.until > now);
    let troubled = group.iter().filter(|(_, quota)| !quota.trouble.is_empty());
    let Some((first, quota)) = group.first() else { return Account::default() };
    Account {
        profile: first.profile.clone(),
        harness: first.harness.clone(),
        label: quota.label.clone(),
        provider: quota.provider.clone(),
        hosts,
        windows,
        reading,
        limit: limits.max_by_key(|limit| limit.until),
        troubles: troubled
            .map(|(record, quota)| format!("{}: {}", record.host, quota.trouble))
            .collect(),
        ..Account::default()
    }
}
