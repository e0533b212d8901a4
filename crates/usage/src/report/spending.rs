//! Tokens and costs, summed by account, task, project, model or day.

use std::collections::BTreeMap;

use jiff::ToSpan;
use jiff::civil::Date;
use lumbridge_api::v1;

use super::window::SKEW;
use super::{Account, Clock};
use crate::roll_up::date;
use crate::{HOUR, MINUTE, Millis, Tokens};

/// What one thread spent.
#[derive(Clone, Debug, PartialEq)]
pub struct Spent {
    pub host: String,
    pub thread: v1::UsageThread,
}

impl Spent {
    /// Hosts that share a home folder each read the same transcript. The one that ran it knows
    /// whose it is, and any may have read furthest.
    pub(super) fn of<'a>(
        copies: &[(&'a v1::UsageRecord, &v1::UsageThread)],
    ) -> Option<(&'a v1::UsageRecord, Self)> {
        let knows = |it: &v1::UsageThread| {
            [&it.conversation_id, &it.task_id, &it.project_id].map(|id| !id.is_empty())
        };
        let (owner, thread) = copies.iter().rev().max_by_key(|(_, thread)| knows(thread))?;
        let read =
            |it: &v1::UsageThread| it.spans.iter().collect::<Totals>().tokens.map(Tokens::total);
        let (_, furthest) = copies.iter().max_by_key(|(_, thread)| read(thread))?;
        let tokens = furthest.spans.iter().filter(|span| span.tokens.is_some());
        let costs = thread.spans.iter().filter(|span| span.tokens.is_none());
        let thread =
            v1::UsageThread { spans: tokens.chain(costs).cloned().collect(), ..(*thread).clone() };
        Some((owner, Self { host: owner.host.clone(), thread }))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Totals {
    /// Nothing if none were reported.
    pub tokens: Option<Tokens>,
    /// By currency, as the agents estimate them. Not every agent does.
    pub costs: BTreeMap<String, f64>,
}

impl Totals {
    fn add(&mut self, span: &v1::UsageSpan) {
        if let Some(more) = span.tokens {
            self.tokens = Some(self.tokens.unwrap_or_default().plus(more.into()));
        }
        if let Some(more) = span.cost {
            *self.costs.entry(span.currency.clone()).or_default() += more;
        }
    }
}

impl<'a> FromIterator<&'a v1::UsageSpan> for Totals {
    fn from_iter<Spans: IntoIterator<Item = &'a v1::UsageSpan>>(spans: Spans) -> Self {
        let mut totals = Self::default();
        spans.into_iter().for_each(|span| totals.add(span));
        totals
    }
}

/// A task, a project, a model or a day, with what was spent on it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    /// Both are empty for what belongs to none.
    pub id: String,
    pub name: String,
    /// For a task, its project. For a task or a project, its host.
    pub project: String,
    pub host: String,
    pub totals: Totals,
}

impl Clock {
    /// When the last so many days began, today being one. With none, the earliest time.
    pub fn start_of_last(&self, days: Option<u16>) -> Millis {
        let start = days.and_then(|days| {
            let first = self.today().checked_sub((i64::from(days) - 1).days()).ok()?;
            Some(first.to_zoned_datetime(self.zone.clone()).ok()?.timestamp().as_millisecond())
        });
        start.unwrap_or(Millis::MIN)
    }
}

impl Account {
    fn spans(&self, since: Millis) -> impl Iterator<Item = (&Spent, &v1::UsageSpan)> {
        let spans =
            self.spent.iter().flat_map(|it| it.thread.spans.iter().map(move |span| (it, span)));
        spans.filter(move |(_, span)| span.last_at >= since)
    }

    /// An account that has ever reported tokens has a true zero for a time without any.
    pub fn totals(&self, since: Millis) -> Totals {
        let totals: Totals = self.spans(since).map(|(_, span)| span).collect();
        let reports =
            !self.reading && self.spans(Millis::MIN).any(|(_, span)| span.tokens.is_some());
        Totals { tokens: totals.tokens.or(reports.then(Tokens::default)), ..totals }
    }

    pub fn by_day(&self, since: Millis, clock: &Clock) -> BTreeMap<Date, Totals> {
        let mut days: BTreeMap<Date, Totals> = BTreeMap::new();
        for (_, span) in self.spans(since) {
            days.entry(date(span.last_at, &clock.zone)).or_default().add(span);
        }
        days
    }
}

impl Group {
    /// Those with the most tokens come first, and what belongs to none last.
    fn all(
        accounts: &[Account],
        since: Millis,
        of: impl Fn(&Spent, &v1::UsageSpan) -> Self,
    ) -> Vec<Self> {
        let mut groups: BTreeMap<String, Self> = BTreeMap::new();
        for (spent, span) in accounts.iter().flat_map(|account| account.spans(since)) {
            let group = Some(of(spent, span)).filter(|it| !it.id.is_empty()).unwrap_or_default();
            groups.entry(group.id.clone()).or_insert(group).totals.add(span);
        }
        let mut groups: Vec<Self> = groups.into_values().collect();
        groups.sort_by_key(|it| {
            (it.id.is_empty(), std::cmp::Reverse(it.totals.tokens.map(Tokens::total)))
        });
        groups
    }

    pub fn tasks(accounts: &[Account], since: Millis) -> Vec<Self> {
        Self::all(accounts, since, |Spent { host, thread }, _| Self {
            id: thread.task_id.clone(),
            name: thread.task_name.clone(),
            project: thread.project_name.clone(),
            host: host.clone(),
            ..Self::default()
        })
    }

    pub fn projects(accounts: &[Account], since: Millis) -> Vec<Self> {
        Self::all(accounts, since, |Spent { host, thread }, _| Self {
            id: thread.project_id.clone(),
            name: thread.project_name.clone(),
            host: host.clone(),
            ..Self::default()
        })
    }

    pub fn models(accounts: &[Account], since: Millis) -> Vec<Self> {
        Self::all(accounts, since, |_, span| Self::named(span.model.clone()))
    }

    /// Oldest first.
    pub fn days(accounts: &[Account], since: Millis, clock: &Clock) -> Vec<Self> {
        let mut days = Self::all(accounts, since, |_, span| {
            Self::named(date(span.last_at, &clock.zone).to_string())
        });
        days.sort_by(|a, b| a.id.cmp(&b.id));
        days
    }

    fn named(name: String) -> Self {
        Self { id: name.clone(), name, ..Self::default() }
    }
}

/// Tokens an hour, over the last hour or as much of it as saw any use.
pub(super) fn rate(spent: &[Spent], clock_jumped_at: Millis, now: Millis) -> Option<f64> {
    let spans = spent.iter().flat_map(|it| &it.thread.spans);
    let recent: Vec<_> =
        spans.filter(|it| it.tokens.is_some() && it.first_at >= now - HOUR).collect();
    let first = recent.iter().map(|span| span.first_at).min()?;
    let last = recent.iter().map(|span| span.last_at).max()?;
    let is_sound = last - first >= 5 * MINUTE && last <= now + SKEW && clock_jumped_at < first;
    let tokens = recent.into_iter().collect::<Totals>().tokens.filter(|_| is_sound)?;
    Some(tokens.total() as f64 * HOUR as f64 / (now.max(last) - first) as f64)
}
