//! The usage view: one account's quota and tokens over time, and where the tokens went.

use std::rc::Rc;

use floem::reactive::{
    Memo, SignalGet, SignalUpdate, SignalWith, create_effect, create_memo, untrack,
};
use floem::views::{Decorators, dyn_container, v_stack_from_iter};
use floem::{AnyView, IntoView};
use lumbridge_api::LOCAL_HOST;
use lumbridge_usage::report::{Account, Clock, Group, Window};
use lumbridge_usage::words::count;

use super::chart::{Block, chart};
use super::history::{self, DAYS};
use super::{profiles, tone_of};
use crate::app::{App, State};
use crate::form::{self, Content, Control, Field, Options};
use crate::text::joined;
use crate::widgets::{Text, Themed, Tone, column, label, row, sentence, shown_if, spacer};

const MOST_GROUPS: usize = 6;

/// Two hosts' accounts can have one profile name.
pub fn key(account: &Account) -> String {
    format!("{}/{}/{:?}", account.harness, account.profile, account.hosts.first())
}

type Shown = Memo<Rc<(Account, Clock)>>;

fn read<T>(shown: Shown, read: impl FnOnce(&Account, &Clock) -> T) -> T {
    let (account, clock) = &*shown.get();
    read(account, clock)
}

/// One view for each of so many.
fn each(
    count: impl Fn() -> usize + 'static,
    gap: f64,
    one: impl Fn(usize) -> AnyView + 'static,
) -> AnyView {
    let count = create_memo(move |_| count());
    let all = move |count| {
        v_stack_from_iter((0..count).map(&one)).themed(move |style, theme| {
            style.width_full().min_width(0).gap(theme.spacing.tiny * gap)
        })
    };
    dyn_container(move || count.get(), all).style(|style| style.width_full()).into_any()
}

fn captions(
    left: impl Fn() -> String + 'static,
    right: impl Fn() -> String + 'static,
) -> impl IntoView {
    row((
        label(move || Text::new(left()).small().muted()),
        spacer(),
        label(move || Text::new(right()).small().muted()),
    ))
    .themed(|style, theme| style.width_full().gap(theme.spacing.medium))
}

fn heading(window: &Window, clock: &Clock) -> String {
    let reset =
        window.resets_at.map(|reset| format!("resets {}", clock.time(reset))).unwrap_or_default();
    joined([format!("{} {}", window.name, window.share_in_words()), reset], ", ")
}

fn quota(shown: Shown, index: usize) -> AnyView {
    let window = create_memo(move |_| {
        read(shown, |account, clock| {
            (account.windows.get(index).cloned().unwrap_or_default(), clock.clone())
        })
    });
    let text =
        move |say: fn(&Window, &Clock) -> String| window.with(|(window, clock)| say(window, clock));
    let tone = move || {
        window.with(|(it, _)| {
            Some(tone_of(it)).filter(|&it| it != Tone::Accent).unwrap_or(Tone::Plain)
        })
    };
    let outlook =
        |it: &Window, clock: &Clock| if it.rolled_over { String::new() } else { it.outlook(clock) };
    column((
        row((
            label(move || Text::new(text(heading)).tone(tone()))
                .style(|style| style.flex_shrink(0.0)),
            spacer(),
            label(move || Text::new(text(outlook)).small().muted()),
        ))
        .themed(|style, theme| style.width_full().gap(theme.spacing.medium)),
        chart(3.5, move || window.with(|(window, clock)| history::shares(window, clock.now))),
        captions(
            move || {
                text(|it, clock| format!("Since {}", clock.time(history::extent(it, clock.now).0)))
            },
            move || {
                text(|it, clock| {
                    format!(
                        "Seen {}, by {}",
                        clock.time(it.observed_at),
                        it.provenance.replace('_', " ")
                    )
                })
            },
        ),
    ))
    .themed(|style, theme| style.width_full().gap(theme.spacing.tiny))
    .into_any()
}

fn tokens(account: &Account, clock: &Clock) -> String {
    let [today, month] = [1, DAYS].map(|days| account.totals(clock.start_of_last(Some(days))));
    match today.tokens.or(month.tokens) {
        _ if account.reading => "Transcripts are still being read".into(),
        None => "Not reported".into(),
        Some(_) => {
            format!("{} today, {} in {DAYS} days", today.tokens_in_words(), month.tokens_in_words())
        }
    }
}

fn estimates(account: &Account, clock: &Clock) -> String {
    let month = account.totals(clock.start_of_last(Some(DAYS)));
    let cost = if month.costs.is_empty() { String::new() } else { month.cost_in_words() };
    let rate = account.tokens_per_hour.map(|rate| format!("{} an hour", count(rate as u64)));
    Some(joined([rate.unwrap_or_default(), cost], ", "))
        .filter(|it| !it.is_empty())
        .map(|it| it + " (estimated)")
        .unwrap_or_default()
}

fn spending(shown: Shown) -> AnyView {
    let days = create_memo(move |_| read(shown, history::days));
    let most = move || {
        days.with(|all| all.iter().copied().max_by_key(|day| day.1)).filter(|day| day.1 > 0)
    };
    let bars = column((
        chart(4.5, move || days.with(|days| history::bars(days))),
        captions(
            move || {
                days.with(|all| all.first().map(|day| day.0.strftime("Since %b %-d").to_string()))
                    .unwrap_or_default()
            },
            move || {
                most()
                    .map(|(date, tokens)| {
                        format!("Most: {} on {}", count(tokens), date.strftime("%b %-d"))
                    })
                    .unwrap_or_default()
            },
        ),
    ));
    column((
        row((
            label(move || Text::new(read(shown, tokens))).style(|style| style.flex_shrink(0.0)),
            spacer(),
            label(move || Text::new(read(shown, estimates)).small().muted()),
        ))
        .themed(|style, theme| style.width_full().gap(theme.spacing.medium)),
        bars.themed(move |style, theme| {
            shown_if(style, most().is_some()).width_full().gap(theme.spacing.tiny)
        }),
    ))
    .themed(|style, theme| style.width_full().gap(theme.spacing.tiny))
    .into_any()
}

/// Each with its name, its tokens in words, and its part of the greatest.
fn groups(account: &Account, clock: &Clock, by: &str) -> Vec<(String, String, f64)> {
    let (accounts, since) = (std::slice::from_ref(account), clock.start_of_last(Some(DAYS)));
    let mut groups = match by {
        "task" => Group::tasks(accounts, since),
        "project" => Group::projects(accounts, since),
        _ => Group::models(accounts, since),
    };
    groups.retain(|group| group.totals.tokens.is_some());
    let total = |group: &Group| group.totals.tokens.unwrap_or_default().total();
    groups.sort_by_key(|group| std::cmp::Reverse(total(group)));
    let mut rows: Vec<(String, u64)> = (groups.iter())
        .map(|group| match &group.host[..] {
            _ if group.id.is_empty() => (format!("No {by}"), total(group)),
            "" | LOCAL_HOST => (group.name.clone(), total(group)),
            host => (format!("{} on {host}", group.name), total(group)),
        })
        .collect();
    if rows.len() > MOST_GROUPS {
        let rest = rows.split_off(MOST_GROUPS - 1);
        rows.push((
            format!("{} others", rest.len()),
            rest.iter().fold(0, |sum: u64, it| sum.saturating_add(it.1)),
        ));
    }
    let most = rows.iter().map(|row| row.1).max().unwrap_or(0).max(1) as f64;
    rows.into_iter().map(|(name, tokens)| (name, count(tokens), tokens as f64 / most)).collect()
}

fn group(groups: Memo<Vec<(String, String, f64)>>, index: usize) -> AnyView {
    let it = move || groups.with(|all| all.get(index).cloned().unwrap_or_default());
    row((
        row((label(move || Text::new(it().0)),)).style(|style| style.flex_grow(1.0).flex_basis(0)),
        row((chart(0.5, move || vec![Block::bar(0.0, it().2, 1.0, Tone::Accent)]),))
            .style(|style| style.flex_grow(1.0).flex_basis(0)),
        row((label(move || Text::new(it().1).muted()),))
            .themed(|style, theme| style.width(theme.ems(3.5)).justify_end()),
    ))
    .themed(|style, theme| style.width_full().gap(theme.spacing.medium))
    .into_any()
}

fn remarks(app: App, account: &Account, clock: &Clock) -> Text {
    if let Some(limit) = &account.limit {
        return Text::new(format!("Parked {}.", clock.wait(limit))).tone(Tone::Danger);
    } else if let Some(trouble) = account.troubles.first() {
        return Text::new(sentence(trouble)).tone(Tone::Warning);
    }
    let host = |name: &String| match app
        .lists
        .hosts
        .all
        .with(|all| all.iter().any(|it| it.name == *name && !it.is_ready()))
    {
        true => format!("{name} (away)"),
        false => name.clone(),
    };
    let is_far = account.hosts.iter().any(|host| host != LOCAL_HOST);
    Text::new(if is_far {
        format!("On {}.", joined(account.hosts.iter().map(host), ", "))
    } else {
        String::new()
    })
    .muted()
}

impl State {
    /// `first` is the key of the account to show, or nothing.
    pub fn show_usage(&'static self, first: &str) {
        self.bridge.run(self.scope, self.refresh_usage(false), drop);
        form::open(|_| self.usage_form(first));
    }

    fn usage_form(&'static self, first: &str) -> Content {
        let report = self.lists.usage.report;
        let titles = move || {
            let (accounts, _) = &*report.get();
            let titled = |it: &Account| match accounts
                .iter()
                .filter(|other| other.title() == it.title())
                .count()
            {
                1 => (key(it), it.title()),
                _ => (key(it), format!("{} on {}", it.title(), it.hosts.join(", "))),
            };
            accounts.iter().map(titled).collect()
        };
        let (accounts, by) = (
            Options::one(titles, first),
            Options::fixed(&[("task", "Task"), ("project", "Project"), ("model", "Model")]),
        );
        create_effect(move |_| {
            if accounts
                .all
                .with(|all| all.iter().all(|(key, _)| *key != untrack(|| accounts.value())))
            {
                untrack(|| accounts.press(0));
            }
        });
        let shown: Shown = create_memo(move |_| {
            let ((all, clock), chosen) = (&*report.get(), accounts.value());
            let account = all.iter().find(|it| key(it) == chosen);
            Rc::new((account.cloned().unwrap_or_default(), clock.clone()))
        });
        let groups =
            create_memo(move |_| read(shown, |account, clock| groups(account, clock, &by.value())));
        let (is_any, windows) = (
            move || !accounts.all.with(Vec::is_empty),
            move || read(shown, |it, _| it.windows.len()),
        );
        let has_groups = move || !groups.with(Vec::is_empty) && !read(shown, |it, _| it.reading);
        let said_of_quota = move || {
            read(shown, |it, clock| {
                it.windows
                    .iter()
                    .map(|it| format!("{}; {}.", heading(it, clock), it.outlook(clock)))
                    .collect()
            })
        };
        let said_of_groups = move || {
            groups.with(|all| {
                all.iter().map(|(name, tokens, _)| format!("{name}: {tokens}.")).collect()
            })
        };
        let fields = vec![
            Field::fact("Account", || {
                Text::new("No agent is installed, and none has reported any use.").muted()
            })
            .shown_if(move || !is_any()),
            Field::new("Account", Control::Options(accounts))
                .shown_if(is_any)
                .noting(move || read(shown, |it, clock| remarks(self, it, clock))),
            Field::fact("Quota", || Text::new("Not reported").muted())
                .shown_if(move || is_any() && windows() == 0),
            Field::picture(
                "Quota",
                move || each(windows, 4.0, move |index| quota(shown, index)),
                said_of_quota,
            )
            .shown_if(move || windows() > 0),
            Field::picture(
                "Tokens",
                move || spending(shown),
                move || vec![read(shown, tokens), read(shown, estimates)],
            )
            .shown_if(is_any),
            Field::new("Spent on", Control::Options(by)).shown_if(has_groups),
            Field::picture(
                "",
                move || each(move || groups.with(Vec::len), 1.0, move |index| group(groups, index)),
                said_of_groups,
            )
            .shown_if(has_groups),
            profiles::buttons(self, move || {
                read(shown, |it, _| (it.profile.clone(), it.harness.clone(), it.hosts.clone()))
            })
            .shown_if(is_any),
        ];
        let refresh =
            move |form: Rc<form::Form>| {
                form.begin("Asking…");
                self.bridge.run(self.scope, self.refresh_usage(true), move |refreshed| {
                    match refreshed {
                        Ok(()) if form.is_open() => form.progress.set(None),
                        Ok(()) => {}
                        Err(problem) => self.refuse(&form, problem),
                    }
                });
            };
        Content { dismiss: "Close", ..Content::new("Usage", fields, "Refresh", refresh) }
    }
}
