//! The sidebar's lines for a project's plan, and for a task's conflicts and landing.

use floem::reactive::SignalWith;
use lumbridge_api::landings::some_files;
use lumbridge_api::v1;
use lumbridge_layout::Panel;

use super::{Kind, Line};
use crate::app::App;
use crate::palette::Choice;
use crate::plan::{landing_looks, tally};
use crate::tasks::{Task, TaskAction};
use crate::text::joined;
use crate::widgets::{Icon, Text, Tone, sentence};

/// Nothing for a project that has no job, unless its panel is open.
pub fn plan(app: App, project: &v1::Project) -> Option<Line> {
    let panel = Panel::Plan { project: project.id.clone() };
    let dispatcher =
        app.lists.dispatchers.with(|all| all.iter().find(|it| it.id == project.id).cloned());
    let dispatcher = dispatcher.unwrap_or_default();
    let (done, total) =
        (dispatcher.counts.get("done").unwrap_or(&0), dispatcher.counts.values().sum::<u32>());
    let is_at_work = dispatcher.running && !dispatcher.settled;
    (total > 0 || app.layout.with(|layout| layout.contains(&panel))).then(|| Line {
        key: panel.to_string(),
        kind: Kind::Item,
        mark: (Icon::Graph, if is_at_work { Tone::Success } else { Tone::Muted }),
        text: Text::new("Plan"),
        note: Text::new(if total > 0 { format!("{done} of {total}") } else { String::new() })
            .small()
            .muted(),
        description: tally(&dispatcher),
        panel: Some(panel.clone()),
        click: Choice::Show(panel),
        ..Line::default()
    })
}

/// One line for all of its conflicts, since twenty tasks can have nineteen each.
pub fn of_task(app: App, task: &Task) -> impl Iterator<Item = Line> {
    let part =
        |name: &str, mark, text: String, description, (action, remedy): (TaskAction, &str)| {
            let choice = Choice::OnTask(action, task.record.id.clone());
            Line {
                key: format!("{} {name}", task.record.id),
                kind: Kind::Part,
                mark,
                text: Text::new(text).small().muted(),
                note: Text::new(remedy).small().tone(Tone::Accent),
                description,
                click: choice.clone(),
                remedy: choice,
                ..Line::default()
            }
        };
    let conflicts = task.record.conflicts.first().map(|first| {
        let others = (task.record.conflicts.len() > 1)
            .then(|| format!("+{}", task.record.conflicts.len() - 1));
        let names = joined([first.name.clone()].into_iter().chain(others), " ");
        let text = format!("{names}: {}", some_files(&first.files, first.file_count as usize));
        let mark = (Icon::Collision, Tone::Warning);
        let remedy = match task.is_unattended {
            true => (TaskAction::Review, "Review"),
            false => (TaskAction::Resolve, "Resolve"),
        };
        part("conflicts", mark, text, task.conflict_words(), remedy)
    });
    let landing = app.lists.landing_of(&task.record.id).map(|landing| {
        let (mark, words) = (landing_looks(&landing).0, sentence(&landing.summary));
        part("landing", mark, words.clone(), words, (TaskAction::Queue, "Queue"))
    });
    conflicts.into_iter().chain(landing)
}
