//! Usage: the footer's figures, the view of their history, profiles, and a parked queue's choices.
//! Reads no agent's files.

mod chart;
mod footer;
mod history;
mod profiles;
mod view;

use std::rc::Rc;
use std::time::Duration;

use floem::action::{TimerToken, exec_after};
use floem::reactive::{
    Memo, RwSignal, SignalGet, SignalUpdate, SignalWith, create_effect, create_memo, untrack,
};
pub use footer::footer;
use jiff::tz::TimeZone;
use lumbridge_api::v1;
use lumbridge_client::{agent_env, request_id, watch};
use lumbridge_core::Problem;
use lumbridge_usage::report::{self, Account, Clock, Window};
use lumbridge_usage::{DAY, MINUTE};
pub use profiles::ProfileChoice;

use crate::app::{Link, State};
use crate::bridge::call;
use crate::widgets::Tone;

pub fn clock() -> Clock {
    Clock { now: jiff::Timestamp::now().as_millisecond(), zone: TimeZone::system() }
}

/// What a parked agent waits for, in a few words.
pub fn parked(agent: &v1::Conversation) -> Option<String> {
    let limit = agent.limit.as_ref().filter(|_| agent.state() != v1::AgentState::Ended)?;
    let clock = clock();
    Some(match limit.resets_at {
        Some(reset) => format!("Limit resets {}", clock.time(reset)),
        None => format!("Limit reached, next try {}", clock.time(limit.until)),
    })
}

fn tone_of(window: &Window) -> Tone {
    match window.used_percent {
        Some(100.0..) => Tone::Danger,
        Some(used) if used >= 80.0 || window.exhausted_at.is_some() => Tone::Warning,
        _ => Tone::Accent,
    }
}

#[derive(Clone, Copy)]
pub struct Usage {
    records: RwSignal<Rc<Vec<v1::UsageRecord>>>,
    pub profiles: RwSignal<Rc<Vec<v1::Profile>>>,
    /// The accounts, and the time that they were worked out for.
    report: Memo<Rc<(Vec<Account>, Clock)>>,
    tick: RwSignal<()>,
}

impl Usage {
    pub fn new() -> Self {
        let (records, tick) =
            (RwSignal::new(Rc::<Vec<v1::UsageRecord>>::default()), RwSignal::new(()));
        let report = create_memo(move |_| {
            tick.get();
            let clock = clock();
            Rc::new((report::merge(&records.get(), clock.now), clock))
        });
        Self { records, profiles: RwSignal::new(Rc::default()), report, tick }
    }

    /// One line for each account. Tracked.
    pub fn lines(&self) -> Vec<String> {
        let (accounts, clock) = &*self.report.get();
        accounts.iter().map(|it| format!("{} {}", it.title(), it.summary(clock))).collect()
    }

    /// Until a figure goes out of date by itself: at a reset, at midnight, or as a forecast ages.
    fn next_change(&self) -> Option<Duration> {
        let (accounts, clock) = &*self.report.get();
        let windows = || accounts.iter().flat_map(|account| &account.windows);
        let waits = accounts.iter().filter_map(|account| Some(account.limit.as_ref()?.until));
        let is_forecast = windows().any(|it| it.percent_per_hour.is_some())
            || accounts.iter().any(|it| it.tokens_per_hour.is_some());
        let midnight =
            accounts.iter().any(|it| !it.spent.is_empty()).then(|| clock.start_of_last(Some(0)));
        let ageing = is_forecast.then_some(clock.now + 5 * MINUTE);
        let next = windows()
            .filter_map(|it| it.resets_at)
            .chain(waits)
            .chain(midnight)
            .chain(ageing)
            .min()?;
        Some(Duration::from_millis((next - clock.now).clamp(1000, DAY) as u64))
    }
}

impl State {
    pub fn watch_usage(&'static self) {
        let (client, usage) = (self.bridge.client(), self.lists.usage);
        self.keep(usage.records, watch::usage(client.clone()));
        self.keep(usage.profiles, watch::profiles(client));
        let is_live = self.scope.create_memo(move |_| self.link.with(|link| *link == Link::Live));
        self.scope.create_effect(move |_| {
            if is_live.get() {
                untrack(|| self.bridge.run(self.scope, self.refresh_usage(false), drop));
            }
        });
        // A timer stands still while the machine sleeps.
        self.scope.create_effect(move |_| self.window_focused.get().then(|| usage.tick.set(())));
        floem::reactive::with_scope(self.scope, || {
            create_effect(move |timer: Option<Option<TimerToken>>| {
                timer.flatten().into_iter().for_each(TimerToken::cancel);
                usage.next_change().map(|wait| exec_after(wait, move |_| usage.tick.set(())))
            });
        });
    }

    /// On every host that is there. What they find comes through the watch.
    fn refresh_usage(
        &'static self,
        force: bool,
    ) -> impl Future<Output = Result<(), Problem>> + use<> {
        let far = self.lists.hosts.all.get_untracked();
        let hosts = far.iter().filter(|host| host.is_ready()).map(|host| host.host_id.as_str());
        let refresh = |host_id: &str| {
            call!(
                self.on(host_id),
                usage.refresh,
                v1::RefreshUsageRequest { force, caller_env: agent_env() }
            )
        };
        let all = futures_util::future::join_all(
            [""].into_iter().chain(hosts).map(refresh).collect::<Vec<_>>(),
        );
        async move { all.await.into_iter().try_for_each(|refreshed| refreshed.map(drop)) }
    }

    pub fn unpark(&'static self, conversation: &str) {
        let request = v1::ParkRequest {
            request_id: request_id(),
            conversation: conversation.into(),
            unpark: true,
            resend: None,
        };
        self.request(call!(self, usage.park, request), drop);
    }

    pub fn choose_resending(&'static self, conversation: &str, resend: bool) {
        let request = v1::ParkRequest {
            request_id: request_id(),
            conversation: conversation.into(),
            unpark: false,
            resend: Some(resend),
        };
        self.request(call!(self, usage.park, request), move |_| {
            self.remark(match resend {
                true => "A prompt that a limit ends will be sent again after the reset",
                false => "A prompt that a limit ends will be left for you",
            });
        });
    }
}
