//! One host's ledger, summed into the records that it publishes.

use std::collections::{BTreeMap, BTreeSet};

use lumbridge_api::v1;
use serde::{Deserialize, Serialize};

use crate::roll_up::{SPAN, thin};
use crate::{Amount, Millis, Observation, Provenance, QuotaWindow, Tokens};

/// More windows in one profile are ignored.
const MAX_WINDOWS: usize = 16;

/// Whose a thread's spending is. It may be learned after the spending, and so is kept apart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Thread {
    pub id: String,
    pub harness: String,
    pub profile: String,
    pub conversation: String,
    pub task_id: String,
    pub task_name: String,
    pub project_id: String,
    pub project_name: String,
}

/// By half hour, model and currency.
type Spans = BTreeMap<(Millis, String, String), v1::UsageSpan>;

#[derive(Default)]
struct Spending {
    logged: Spans,
    /// Tokens that the agent told of. They count only if no transcript has this thread.
    told: Spans,
    costs: Spans,
}

#[derive(Default)]
pub struct Book {
    threads: BTreeMap<String, Thread>,
    spending: BTreeMap<String, Spending>,
    /// By harness and profile.
    windows: BTreeMap<(String, String), Vec<v1::UsageWindow>>,
    changed: BTreeSet<String>,
}

impl Book {
    pub fn thread(&self, id: &str) -> Option<&Thread> {
        self.threads.get(id)
    }

    pub fn threads(&self) -> impl Iterator<Item = &Thread> {
        self.threads.values()
    }

    pub fn attribute(&mut self, thread: Thread) {
        self.changed.insert(thread.id.clone());
        self.threads.insert(thread.id.clone(), thread);
    }

    pub fn add(&mut self, it: &Observation) {
        let (tokens, cost) = match &it.amount {
            Amount::Share(window) => return self.sample(it, window),
            Amount::Tokens(tokens) => (Some(*tokens), None),
            Amount::Cost(cost) => (None, Some(cost)),
        };
        if !self.threads.contains_key(&it.thread) {
            let (id, harness, profile) =
                (it.thread.clone(), it.harness.clone(), it.profile.clone());
            self.attribute(Thread { id, harness, profile, ..Thread::default() });
        }
        self.changed.insert(it.thread.clone());
        let spending = self.spending.entry(it.thread.clone()).or_default();
        let spans = match (cost, it.provenance) {
            (Some(_), _) => &mut spending.costs,
            (None, Provenance::Agent) => &mut spending.told,
            (None, _) => &mut spending.logged,
        };
        let (count, first_at) = it.extent();
        let currency = cost.map(|cost| cost.currency.clone()).unwrap_or_default();
        let span =
            spans.entry((it.at / SPAN, it.model.clone(), currency.clone())).or_insert_with(|| {
                v1::UsageSpan { first_at, model: it.model.clone(), currency, ..Default::default() }
            });
        (span.first_at, span.last_at) = (span.first_at.min(first_at), span.last_at.max(it.at));
        span.observations = span.observations.saturating_add(count);
        span.tokens = tokens.map(|more| more.plus(span.tokens.unwrap_or_default().into()).into());
        span.cost = cost.map(|more| span.cost.unwrap_or(0.0) + more.amount);
    }

    fn sample(&mut self, it: &Observation, window: &QuotaWindow) {
        let windows = self.windows.entry((it.harness.clone(), it.profile.clone())).or_default();
        if windows.len() < MAX_WINDOWS && windows.iter().all(|known| known.name != window.name) {
            let (name, minutes) = (window.name.clone(), window.minutes);
            windows.push(v1::UsageWindow { name, minutes, ..Default::default() });
        }
        let Some(series) = windows.iter_mut().find(|known| known.name == window.name) else {
            return;
        };
        let index =
            series.samples.partition_point(|known| (known.era, known.at) <= (it.era, it.at));
        if index == series.samples.len() {
            it.provenance.name().clone_into(&mut series.provenance);
        }
        let QuotaWindow { used_percent, resets_at, .. } = *window;
        series
            .samples
            .insert(index, v1::UsageSample { at: it.at, used_percent, resets_at, era: it.era });
        // Not for each sample, which would make a backlog slow.
        if series.samples.len() > 1000 {
            thin(&mut series.samples, |sample| (sample.era, sample.at, sample.resets_at));
        }
    }

    /// The harness and name of each profile that anything is known of.
    pub fn profiles(&self) -> BTreeSet<(&str, &str)> {
        let spenders = self.spending.keys().filter_map(|id| self.threads.get(id));
        let spenders = spenders.map(|it| (it.harness.as_str(), it.profile.as_str()));
        self.windows
            .keys()
            .map(|(harness, name)| (harness.as_str(), name.as_str()))
            .chain(spenders)
            .collect()
    }

    fn series(&self, harness: &str, profile: &str) -> &[v1::UsageWindow] {
        self.windows.get(&(harness.to_owned(), profile.to_owned())).map_or(&[], Vec::as_slice)
    }

    /// With their history.
    pub fn windows(&self, harness: &str, profile: &str) -> Vec<v1::UsageWindow> {
        let mut windows = self.series(harness, profile).to_vec();
        for window in &mut windows {
            thin(&mut window.samples, |sample| (sample.era, sample.at, sample.resets_at));
        }
        windows
    }

    /// The last that was heard of each window.
    pub fn latest(&self, harness: &str, profile: &str) -> Vec<QuotaWindow> {
        let latest = |window: &v1::UsageWindow| {
            let v1::UsageSample { used_percent, resets_at, .. } = *window.samples.last()?;
            Some(QuotaWindow {
                name: window.name.clone(),
                minutes: window.minutes,
                used_percent,
                resets_at,
            })
        };
        self.series(harness, profile).iter().filter_map(latest).collect()
    }

    fn spans(&self, thread: &str) -> impl Iterator<Item = &v1::UsageSpan> {
        self.spending.get(thread).into_iter().flat_map(|it| {
            let tokens = if it.logged.is_empty() { &it.told } else { &it.logged };
            tokens.values().chain(it.costs.values())
        })
    }

    /// A conversation's tokens and cost, each only if it was reported.
    pub fn used_by(&self, conversation: &str) -> (Option<Tokens>, Option<f64>) {
        let threads = || self.threads.values().filter(|it| it.conversation == conversation);
        let spans = || threads().flat_map(|thread| self.spans(&thread.id));
        let tokens = spans().filter_map(|span| span.tokens).map(Tokens::from).reduce(Tokens::plus);
        (tokens, spans().filter_map(|span| span.cost).reduce(|sum, cost| sum + cost))
    }

    /// The records of the threads that have changed since the last call, without their host.
    pub fn take_changed(&mut self) -> Vec<v1::UsageRecord> {
        let record = |id: String| {
            let it = self.threads.get(&id)?.clone();
            let mut spans: Vec<v1::UsageSpan> = self.spans(&id).cloned().collect();
            spans.sort_by_key(|span| span.last_at);
            spans.first()?;
            let thread = v1::UsageThread {
                thread: it.id,
                conversation_id: it.conversation,
                task_id: it.task_id,
                task_name: it.task_name,
                project_id: it.project_id,
                project_name: it.project_name,
                spans,
            };
            let content = Some(v1::usage_record::Content::Thread(thread));
            Some(v1::UsageRecord {
                id,
                harness: it.harness,
                profile: it.profile,
                content,
                ..Default::default()
            })
        };
        let records = self.changed.iter().cloned().filter_map(record).collect();
        self.changed.clear();
        records
    }
}
