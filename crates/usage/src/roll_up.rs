//! Keeps the ledger bounded. Sums stay exact, and only their detail goes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::{Amount, DAY, HOUR, MINUTE, Millis, Observation, Provenance};

pub(crate) const SPAN: Millis = 30 * MINUTE;
/// Older spending is summed by the day.
const DETAILED: Millis = 8 * DAY;
/// Days with any use. Counting them, and not going by age, makes a wrong clock harmless.
const KEPT_DAYS: usize = 400;
/// Older threads are summed with the others of their project.
pub(crate) const KEPT_THREADS: usize = 2000;
const KEPT_SAMPLES: usize = 500;

pub(crate) fn date(at: Millis, zone: &TimeZone) -> Date {
    zone.to_datetime(Timestamp::from_millisecond(at).unwrap_or(Timestamp::UNIX_EPOCH)).date()
}

/// Keeps the last of each stretch of time, with longer stretches further back. `place` gives a
/// sample's era, time and reset, and the samples are in the order of the first two.
pub(crate) fn thin<T>(samples: &mut Vec<T>, place: impl Fn(&T) -> (u32, Millis, Option<Millis>)) {
    let newest = samples.last().map_or(0, |last| place(last).1);
    let stretch = |sample: &T| {
        let (era, at, reset) = place(sample);
        let length = match newest.saturating_sub(at) {
            age if age < 2 * HOUR => 2 * MINUTE,
            age if age < DETAILED => HOUR,
            _ => 12 * HOUR,
        };
        // The peak before a reset is kept.
        (era, length, at / length, reset.map(|reset| reset / HOUR))
    };
    samples.reverse();
    samples.dedup_by_key(|sample| stretch(sample));
    samples.truncate(KEPT_SAMPLES);
    samples.reverse();
}

/// `fold` names the thread that an old thread's spending joins.
pub fn roll_up(
    observations: Vec<Observation>,
    now: Millis,
    zone: &TimeZone,
    mut fold: impl FnMut(&Observation) -> String,
) -> Vec<Observation> {
    let (shares, mut spending): (Vec<_>, Vec<_>) =
        observations.into_iter().partition(|it| matches!(it.amount, Amount::Share(_)));
    let now = spending.iter().map(|it| it.at).max().unwrap_or(0).min(now);
    let days: BTreeSet<Date> = spending.iter().map(|it| date(it.at, zone)).collect();
    let first_day = days.into_iter().rev().nth(KEPT_DAYS - 1);
    let is_told = |it: &Observation| {
        matches!(it.amount, Amount::Tokens(_)) && it.provenance == Provenance::Agent
    };
    let is_logged = |it: &&Observation| matches!(it.amount, Amount::Tokens(_)) && !is_told(it);
    let logged: BTreeSet<String> =
        spending.iter().filter(is_logged).map(|it| it.thread.clone()).collect();
    spending.retain(|it| {
        Some(date(it.at, zone)) >= first_day && !(is_told(it) && logged.contains(&it.thread))
    });
    let recent = recent_threads(&spending);

    let mut sums: BTreeMap<_, Observation> = BTreeMap::new();
    for mut it in spending {
        if !recent.contains(&it.thread) {
            it.thread = fold(&it);
        }
        let span = (now.saturating_sub(it.at) < DETAILED).then_some(it.at / SPAN);
        let currency =
            if let Amount::Cost(cost) = &it.amount { Some(cost.currency.clone()) } else { None };
        let names = [&it.thread, &it.harness, &it.profile, &it.model].map(String::clone);
        let key = (date(it.at, zone), span, names, it.provenance, currency);
        sums.entry(key).and_modify(|sum| sum.absorb(&it)).or_insert(it);
    }
    let mut rolled: Vec<Observation> = sums.into_values().chain(thinned(shares)).collect();
    rolled.sort_by_key(|it| (it.era, it.at));
    rolled
}

fn recent_threads(spending: &[Observation]) -> BTreeSet<String> {
    let mut last: HashMap<&str, Millis> = HashMap::new();
    for it in spending {
        last.entry(&it.thread).and_modify(|at| *at = it.at.max(*at)).or_insert(it.at);
    }
    let by_age: BTreeSet<(Millis, &str)> =
        last.into_iter().map(|(thread, at)| (at, thread)).collect();
    by_age.into_iter().rev().take(KEPT_THREADS).map(|(_, thread)| thread.to_owned()).collect()
}

fn thinned(shares: Vec<Observation>) -> impl Iterator<Item = Observation> {
    let window = |it: &Observation| {
        if let Amount::Share(window) = &it.amount { Some(window.clone()) } else { None }
    };
    let mut series: BTreeMap<_, Vec<Observation>> = BTreeMap::new();
    for it in shares {
        let key = (it.harness.clone(), it.profile.clone(), window(&it).map(|window| window.name));
        series.entry(key).or_default().push(it);
    }
    series.into_values().flat_map(move |mut samples| {
        samples.sort_by_key(|it| (it.era, it.at));
        thin(&mut samples, |it| (it.era, it.at, window(it).and_then(|window| window.resets_at)));
        samples
    })
}

impl Observation {
    fn absorb(&mut self, other: &Self) {
        let ((count, first), (more, other_first)) = (self.extent(), other.extent());
        self.rolled = Some((count.saturating_add(more), first.min(other_first)));
        (self.at, self.era) = (self.at.max(other.at), self.era.max(other.era));
        match (&mut self.amount, &other.amount) {
            (Amount::Tokens(sum), Amount::Tokens(more)) => *sum = sum.plus(*more),
            (Amount::Cost(sum), Amount::Cost(more)) => sum.amount += more.amount,
            _ => {}
        }
    }
}
