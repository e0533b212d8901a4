//! What the usage view's charts show.

use floem::kurbo::Rect;
use jiff::ToSpan;
use jiff::civil::Date;
use lumbridge_usage::report::{Account, Clock, Window};
use lumbridge_usage::{DAY, HOUR, MINUTE, Millis};

use super::chart::Block;
use super::tone_of;
use crate::widgets::Tone;

pub const DAYS: u16 = 30;
const FORECAST_DOTS: Millis = 16;

/// From a few windows back to the coming reset.
pub fn extent(window: &Window, now: Millis) -> (Millis, Millis) {
    let length = Millis::from(window.minutes) * MINUTE;
    let span = if length < DAY { (3 * length).max(12 * HOUR) } else { 2 * length };
    let end = window.resets_at.unwrap_or(now).clamp(now, now + span / 2);
    (end - span, end)
}

/// The share as steps, with a gap wherever it is unknown, and the forecast as dots.
pub fn shares(window: &Window, now: Millis) -> Vec<Block> {
    let (start, end) = extent(window, now);
    let x = |at: Millis| at.saturating_sub(start) as f64 / (end - start) as f64;
    let (tone, mut blocks) = (tone_of(window), Vec::new());
    let nexts = window.history.iter().skip(1).map(|sample| sample.at).chain([now]);
    for (sample, next) in window.history.iter().zip(nexts) {
        let until = sample.resets_at.map_or(next, |reset| reset.min(next)).max(sample.at);
        let Some(used) = sample.used_percent.filter(|_| until >= start && sample.at <= end) else {
            continue;
        };
        let step = Block::bar(x(sample.at), x(until), used / 100.0, tone);
        let edge = Rect { y0: step.area.y1, ..step.area };
        blocks.push(Block { is_faint: true, ..step });
        blocks.push(Block { area: edge, ..step });
    }
    if let Some((rate, used)) = window.percent_per_hour.zip(window.used_percent) {
        let until = window.exhausted_at.unwrap_or(end).min(end);
        for at in (1..=FORECAST_DOTS).map(|dot| now + (until - now) * dot / FORECAST_DOTS) {
            let share = (used + rate * (at - window.observed_at) as f64 / HOUR as f64) / 100.0;
            blocks.push(Block {
                area: Rect::new(x(at), share, x(at), share),
                tone: Tone::Muted,
                is_faint: false,
            });
        }
    }
    blocks
}

/// Each of the last days with its tokens, oldest first.
pub fn days(account: &Account, clock: &Clock) -> Vec<(Date, u64)> {
    let spent = account.by_day(clock.start_of_last(Some(DAYS)), clock);
    let dates =
        (0..DAYS).rev().filter_map(|ago| clock.today().checked_sub(i64::from(ago).days()).ok());
    let tokens =
        |date| spent.get(&date).and_then(|totals| totals.tokens).map_or(0, |it| it.total());
    dates.map(|date| (date, tokens(date))).collect()
}

pub fn bars(days: &[(Date, u64)]) -> Vec<Block> {
    let (most, width) = (days.iter().map(|day| day.1).max().unwrap_or(0), 1.0 / days.len() as f64);
    let bar = |(index, (_, tokens)): (usize, &(Date, u64))| {
        let left = index as f64 * width;
        Block::bar(
            left + width * 0.12,
            left + width * 0.88,
            *tokens as f64 / most as f64,
            Tone::Accent,
        )
    };
    days.iter().enumerate().filter(|(_, day)| day.1 > 0).map(bar).collect()
}
