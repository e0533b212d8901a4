//! A quota's window as it stands now, and what its samples allow to be said of the future.

use lumbridge_api::v1;

use crate::{HOUR, MINUTE, Millis};

/// Sources give one reset a little apart.
const SAME_RESET: Millis = 5 * MINUTE;
/// Shares come in whole percents, so two that are closer together say nothing of a rate.
const SHORTEST_RUN: Millis = 5 * MINUTE;
/// Hosts' clocks differ. A sample further ahead than this gives no rate.
pub(super) const SKEW: Millis = 2 * MINUTE;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Window {
    pub name: String,
    /// 0 if unknown.
    pub minutes: u32,
    pub provenance: String,
    pub observed_at: Millis,
    /// Its reset has passed, and nothing is known of the next one.
    pub rolled_over: bool,
    pub used_percent: Option<f64>,
    pub resets_at: Option<Millis>,
    /// These two are estimated.
    pub percent_per_hour: Option<f64>,
    pub exhausted_at: Option<Millis>,
    /// From every host, oldest first.
    pub history: Vec<v1::UsageSample>,
}

fn is_same_reset(a: &v1::UsageSample, b: &v1::UsageSample) -> bool {
    match (a.resets_at, b.resets_at) {
        (Some(a), Some(b)) => a.abs_diff(b) <= SAME_RESET as u64,
        (a, b) => a == b,
    }
}

/// Whether one window is under way on both sides with different resets, which one account cannot be.
pub(super) fn contradict(
    ours: &[v1::UsageWindow],
    theirs: &[v1::UsageWindow],
    now: Millis,
) -> bool {
    // An unused window has not begun, and its reset moves with the clock.
    let under_way = |window: &v1::UsageWindow| {
        window
            .samples
            .last()
            .copied()
            .filter(|it| it.resets_at > Some(now) && it.used_percent > Some(0.0))
    };
    ours.iter().any(|our| {
        let their = theirs.iter().find(|their| their.name == our.name).and_then(under_way);
        under_way(our).zip(their).is_some_and(|(our, their)| !is_same_reset(&our, &their))
    })
}

/// Goes by the provider's figures where it can, since hosts' clocks may differ.
fn is_newer(a: &v1::UsageSample, b: &v1::UsageSample) -> bool {
    match (a.resets_at, b.resets_at) {
        (Some(_), Some(_)) if is_same_reset(a, b) => {
            (a.used_percent, a.at) > (b.used_percent, b.at)
        }
        (Some(a), Some(b)) => a > b,
        _ => a.at > b.at,
    }
}

impl Window {
    /// From each host's series of one window. While a backlog is `reading`, its last sample so far
    /// may not be the last.
    pub(super) fn of(series: &[&v1::UsageWindow], reading: bool, now: Millis) -> Option<Self> {
        let lasts = series.iter().filter_map(|it| Some((*it, *it.samples.last()?)));
        let (newest, last) =
            lasts.reduce(|best, it| if is_newer(&it.1, &best.1) { it } else { best })?;
        let length = Millis::from(newest.minutes) * MINUTE;
        // With no reset, it is over once a whole window has passed.
        let end = last.resets_at.or((length > 0).then(|| last.at.saturating_add(length)));
        let mut history: Vec<_> = series.iter().flat_map(|it| it.samples.iter().copied()).collect();
        history.sort_by_key(|sample| sample.at);
        let window = Self {
            name: newest.name.clone(),
            minutes: newest.minutes,
            provenance: newest.provenance.clone(),
            observed_at: last.at,
            rolled_over: end.is_some_and(|end| end <= now),
            history,
            ..Self::default()
        };
        if window.rolled_over {
            return Some(window);
        }
        let percent_per_hour =
            rate(&newest.samples, (length / 5).max(HOUR), now).filter(|_| !reading);
        let exhausted_at = percent_per_hour.zip(last.used_percent).and_then(|(rate, used)| {
            let left = (rate > 0.0 && used < 100.0).then(|| (100.0 - used) / rate * HOUR as f64)?;
            let at = last.at.saturating_add(left as Millis);
            Some(at).filter(|&at| at > now && Some(at) < last.resets_at)
        });
        let v1::UsageSample { used_percent, resets_at, .. } = last;
        Some(Self { used_percent, resets_at, percent_per_hour, exhausted_at, ..window })
    }
}

/// Over the latest samples that have one reset and one era, and never fall.
fn rate(samples: &[v1::UsageSample], look_back: Millis, now: Millis) -> Option<f64> {
    let last = samples.last()?;
    if !(-SKEW..look_back / 2).contains(&now.saturating_sub(last.at)) {
        return None;
    }
    let run = samples.windows(2).rev().take_while(|pair| {
        let (before, after) = (&pair[0], &pair[1]);
        before.era == last.era
            && is_same_reset(before, last)
            && last.at.saturating_sub(before.at) <= look_back
            && before.used_percent.is_some()
            && before.used_percent <= after.used_percent
    });
    let first = &run.last()?[0];
    let span = Some(last.at.saturating_sub(first.at)).filter(|&span| span >= SHORTEST_RUN)?;
    Some((last.used_percent? - first.used_percent?) * HOUR as f64 / span as f64)
}
