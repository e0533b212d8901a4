//! From a ledger to figures: what may be said, what may not, and what a roll-up keeps.

use jiff::tz::{Offset, TimeZone};
use lumbridge_api::v1;
use lumbridge_api::v1::usage_record::Content;

use super::{NOON, share, spent};
use crate::report::{Account, Clock, Group, Window, merge};
use crate::roll_up::KEPT_THREADS;
use crate::{Book, DAY, HOUR, MINUTE, Millis, Observation, Provenance, Thread, roll_up, words};

fn clock(now: Millis) -> Clock {
    Clock { now, zone: TimeZone::UTC }
}

/// What a host with this ledger publishes.
fn records(
    host: &str,
    ledger: &[Observation],
    quota: v1::UsageQuota,
    threads: &[Thread],
) -> Vec<v1::UsageRecord> {
    let mut book = Book::default();
    ledger.iter().for_each(|it| book.add(it));
    threads.iter().for_each(|it| book.attribute(it.clone()));
    let content =
        Some(Content::Quota(v1::UsageQuota { windows: book.windows("claude", "claude"), ..quota }));
    let own = v1::UsageRecord {
        harness: "claude".into(),
        profile: "claude".into(),
        content,
        ..Default::default()
    };
    let placed = |it| v1::UsageRecord { host: host.into(), host_id: host.into(), ..it };
    book.take_changed().into_iter().chain([own]).map(placed).collect()
}

fn account(ledger: &[Observation], quota: v1::UsageQuota, now: Millis) -> Account {
    merge(&records("local", ledger, quota, &[]), now).remove(0)
}

fn window(ledger: &[Observation], now: Millis) -> Window {
    account(ledger, Default::default(), now).windows.remove(0)
}

#[test]
fn a_forecast_needs_a_sound_run_of_samples_and_ends_at_the_reset() {
    let (before, reset) = (NOON - HOUR / 2, NOON + 2 * HOUR);
    let forecast = |ledger: &[Observation]| {
        let window = window(ledger, NOON);
        (window.percent_per_hour, window.exhausted_at)
    };
    let fast = [share(before, 20.0, reset), share(NOON, 50.0, reset)];
    assert_eq!(forecast(&fast), (Some(60.0), Some(NOON + 50 * MINUTE)));
    assert_eq!(
        window(&fast, NOON).outlook(&clock(NOON)),
        "60.0% an hour, runs out at 12:50 (estimated)"
    );
    assert_eq!(
        forecast(&[share(before, 20.0, reset), share(NOON, 25.0, reset)]),
        (Some(10.0), None)
    );
    assert_eq!(forecast(&[share(before, 20.0, None), share(NOON, 50.0, None)]), (Some(60.0), None));
    for (why, unsound) in [
        ("one sample", vec![share(NOON, 50.0, reset)]),
        ("a moment apart", vec![share(NOON - 1000, 49.0, reset), share(NOON, 50.0, reset)]),
        ("a reset between", vec![share(before, 20.0, NOON - MINUTE), share(NOON, 50.0, reset)]),
        ("a fall", vec![share(before, 60.0, reset), share(NOON, 50.0, reset)]),
        ("no ceiling", vec![share(before, 20.0, reset), share(NOON, None, reset)]),
        ("long idle", vec![share(before - HOUR, 20.0, reset), share(NOON - HOUR, 50.0, reset)]),
        ("a clock ahead", vec![share(NOON, 20.0, reset), share(NOON + HOUR / 2, 50.0, reset)]),
        (
            "a jump",
            vec![share(before, 20.0, reset), Observation { era: 1, ..share(NOON, 50.0, reset) }],
        ),
    ] {
        assert_eq!(forecast(&unsound), (None, None), "{why}");
    }
    let reading = v1::UsageQuota { reading: true, ..Default::default() };
    assert_eq!(account(&fast, reading, NOON).windows[0].percent_per_hour, None);
    // After the clock goes back, the later sample has the earlier time.
    let back = [share(NOON, 20.0, reset), Observation { era: 1, ..share(before, 50.0, reset) }];
    assert_eq!(window(&back, NOON).used_percent, Some(50.0));
}

#[test]
fn what_is_unknown_is_said_in_words_and_never_as_zero() {
    let said =
        |ledger: &[Observation]| account(ledger, Default::default(), NOON).summary(&clock(NOON));
    assert_eq!(said(&[]), "usage unknown");
    assert_eq!(said(&[share(NOON, 42.0, NOON + 2 * HOUR)]), "5h 42%, resets 14:00");
    assert_eq!(said(&[share(NOON - HOUR, 97.0, NOON)]), "5h rolled over");
    assert_eq!(said(&[share(NOON - 6 * HOUR, 97.0, None)]), "5h rolled over");
    assert_eq!(
        said(&[share(NOON - HOUR, 97.0, NOON + HOUR), share(NOON, None, NOON + HOUR)]),
        "5h no ceiling given"
    );
    assert_eq!(said(&[spent(NOON, "a", 42_100)]), "42.1k tokens today");
    assert_eq!(said(&[spent(NOON - DAY, "a", 5)]), "unused today");
    let nothing = account(&[], Default::default(), NOON).totals(Millis::MIN);
    assert_eq!([nothing.tokens_in_words(), nothing.cost_in_words()], ["not reported"; 2]);
    assert_eq!([0.2, 99.7].map(words::percent), ["<1%", "99%"]);
    assert_eq!(
        [999, 1000, 999_600, 12_340_000].map(words::count),
        ["999", "1.00k", "1.00M", "12.3M"]
    );
}

#[test]
fn tokens_have_a_rate_only_over_a_steady_clock_and_a_whole_reading() {
    let (two, usual) =
        ([spent(NOON - HOUR / 2, "a", 100), spent(NOON, "b", 400)], v1::UsageQuota::default);
    let rate = |ledger: &[Observation], quota| account(ledger, quota, NOON).tokens_per_hour;
    assert_eq!(rate(&two, usual()), Some(1000.0));
    assert_eq!(rate(&two[..1], usual()), None);
    assert_eq!(rate(&two, v1::UsageQuota { reading: true, ..usual() }), None);
    assert_eq!(rate(&two, v1::UsageQuota { clock_jumped_at: NOON - MINUTE, ..usual() }), None);
    assert_eq!(rate(&[two[0].clone(), spent(NOON + DAY, "b", 400)], usual()), None);
}

#[test]
fn hosts_count_one_account_and_one_thread_once() {
    let reset = NOON + HOUR;
    let told = Observation { provenance: Provenance::Agent, ..spent(NOON, "own", 30) };
    let near = [
        share(NOON, 40.0, reset),
        spent(NOON, "shared", 100),
        spent(NOON - 11 * HOUR, "own", 30),
        told,
    ];
    // Its clock is behind, and it has read less of the transcript that it ran.
    let far =
        |reset| [share(NOON - HOUR, 45.0, reset), spent(NOON, "shared", 60), spent(NOON, "far", 7)];
    let names = ("claude".to_owned(), "claude".to_owned());
    let ran = Thread {
        id: "shared".into(),
        harness: names.0,
        profile: names.1,
        task_id: "t".into(),
        ..Thread::default()
    };
    let both = |reset, quota: v1::UsageQuota| {
        let far = records("box", &far(reset), quota.clone(), std::slice::from_ref(&ran));
        merge(&[records("local", &near, quota, &[]), far].concat(), NOON)
    };
    let accounts = both(reset + 1000, Default::default());
    let [one] = &accounts[..] else { panic!("{accounts:?}") };
    assert_eq!(
        (one.totals(0).tokens.unwrap().total(), one.windows[0].used_percent),
        (137, Some(45.0))
    );
    let sums = |groups: Vec<Group>| -> Vec<_> {
        groups
            .into_iter()
            .map(|it| format!("{} {} {}", it.id, it.host, it.totals.tokens_in_words()))
            .collect()
    };
    assert_eq!(sums(Group::tasks(&accounts, 0)), ["t box 100", "  37"]);
    let west = Clock { now: NOON, zone: TimeZone::fixed(Offset::constant(-8)) };
    assert_eq!(sums(Group::days(&accounts, 0, &west)), ["2026-12-24  30", "2026-12-25  107"]);
    assert_eq!(west.start_of_last(Some(0)), NOON + 20 * HOUR);

    assert_eq!(both(reset + HOUR, Default::default()).len(), 2, "two logins were taken for one");
    assert_eq!(
        both(reset + HOUR, v1::UsageQuota { account: "mine".into(), ..Default::default() }).len(),
        1
    );
}

#[test]
fn a_roll_up_is_bounded_and_changes_no_sum_whatever_the_clock_says() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut ledger = Vec::new();
    for step in 0..15_000 {
        let at = NOON - 20 * DAY + step * 20 * DAY / 15_000;
        ledger.push(spent(at, &format!("thread {}", step / 5), random.u64(..1000)));
        ledger.push(share(at, (step % 100) as f64, (at / (5 * HOUR) + 1) * 5 * HOUR));
    }
    let figures = |ledger: &[Observation]| {
        let account = account(ledger, Default::default(), NOON);
        let window = &account.windows[0];
        (account.by_day(0, &clock(NOON)), window.used_percent, window.resets_at)
    };
    for now in [NOON, NOON + 4000 * DAY, 0] {
        let rolled = roll_up(ledger.clone(), now, &TimeZone::UTC, |_| "older".into());
        assert_eq!(figures(&rolled), figures(&ledger), "at {now}");
        assert!(rolled.len() < 2 * KEPT_THREADS, "{} at {now}", rolled.len());
    }
    let years: Vec<_> = (0..1000).map(|day| spent(NOON - day * DAY, "a", 1)).collect();
    assert_eq!(roll_up(years, NOON, &TimeZone::UTC, |_| String::new()).len(), 400);
}
