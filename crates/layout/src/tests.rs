//! Scenarios, and properties over seeded random plans.

use std::collections::BTreeSet;

use lumbridge_core::{HostId, SessionId};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Command, Layout, MAX_PANELS, Panel, Share, Side};

fn panel(name: impl ToString) -> Panel {
    Panel::Terminal(SessionId::stored(name.to_string()))
}

fn opened(names: &str) -> Layout {
    let plan: Vec<_> = names.chars().map(|name| Command::Open { panel: panel(name) }).collect();
    Layout::default().after(&plan).unwrap()
}

fn split(name: char, side: Side) -> Command {
    Command::Split { panel: panel(name), beside: None, side }
}

fn step(side: Side) -> Command {
    Command::Move { panel: None, beside: None, side }
}

/// Columns apart, stacks with `/`, the selection starred, and widths that are not standard.
fn picture(layout: &Layout) -> String {
    let name = |panel: &Panel| {
        let star = if layout.selected() == Some(panel) { "*" } else { "" };
        format!("{}{star}", panel.session().unwrap())
    };
    let columns = layout.columns().iter().map(|column| {
        let stack = column.tiles.iter().map(|tile| name(&tile.panel)).collect::<Vec<_>>().join("/");
        match column.width {
            Share::STANDARD => stack,
            width => format!("{stack}:{}", width.thousandths()),
        }
    });
    columns.collect::<Vec<_>>().join(" ")
}

fn after(layout: &Layout, plan: &[Command]) -> String {
    picture(&layout.after(plan).unwrap())
}

#[test]
fn a_panel_opens_beside_the_selection_and_only_once() {
    let select = Command::Select { panel: panel('a') };
    assert_eq!(after(&opened("ab"), &[select, Command::Open { panel: panel('c') }]), "a c* b");
    assert_eq!(picture(&opened("aba")), "a* b");
}

#[test]
fn a_split_takes_half_and_closing_it_gives_that_back() {
    let layout = opened("ab").after(&[split('c', Side::Right)]).unwrap();
    assert_eq!(picture(&layout), "a b:500 c*:500");
    assert_eq!(after(&layout, &[Command::Detach { panel: None }]), "a b*");
    assert_eq!(after(&opened("ab"), &[split('c', Side::Above)]), "a c*/b");
}

#[test]
fn a_step_leaves_a_stack_before_it_passes_a_column() {
    let layout = opened("ab").after(&[split('c', Side::Below)]).unwrap();
    assert_eq!(after(&layout, &[step(Side::Above)]), "a c*/b");
    assert_eq!(after(&layout, &[step(Side::Left)]), "a c* b");
    assert_eq!(after(&layout, &vec![step(Side::Left); 5]), "c* a b");
}

#[test]
fn the_neighbor_across_columns_is_the_one_level_with_it() {
    let select = Command::Select { panel: panel('a') };
    let plan = [split('c', Side::Below), select, split('d', Side::Below)];
    let layout = opened("ab").after(&plan).unwrap();
    assert_eq!(picture(&layout), "a/d* b/c");
    assert_eq!(layout.neighbor(&panel('d'), Side::Right), Some(&panel('c')));
    assert_eq!(layout.neighbor(&panel('b'), Side::Left), Some(&panel('a')));
    assert_eq!(layout.neighbor(&panel('b'), Side::Above), None);
}

#[test]
fn a_failed_plan_names_its_command() {
    let plan = [Command::Balance, Command::Select { panel: panel('z') }];
    assert_eq!(
        opened("a").after(&plan).unwrap_err().message,
        "command 2 of 2: session z has no panel; nothing was changed"
    );
}

#[test]
fn the_number_of_panels_is_bounded() {
    let open = |number| Command::Open { panel: panel(number) };
    let full = Layout::default().after(&(0..MAX_PANELS).map(open).collect::<Vec<_>>()).unwrap();
    assert!(full.after(&[open(MAX_PANELS)]).unwrap_err().message.contains("limit"));
}

fn any_panel() -> impl Strategy<Value = Panel> {
    (0..8u8).prop_map(|number| match number {
        0 => Panel::Markdown { host: HostId::stored("host"), path: "/notes.md".into() },
        _ => panel(number),
    })
}

fn any_command() -> impl Strategy<Value = Command> {
    let maybe = || proptest::option::of(any_panel());
    let side = || proptest::sample::select(&Side::ALL[..]);
    let share = || proptest::option::of((0..10_000u32).prop_map(Share::nearest));
    prop_oneof![
        3 => any_panel().prop_map(|panel| Command::Open { panel }),
        4 => (any_panel(), maybe(), side())
            .prop_map(|(panel, beside, side)| Command::Split { panel, beside, side }),
        4 => (maybe(), maybe(), side())
            .prop_map(|(panel, beside, side)| Command::Move { panel, beside, side }),
        2 => (maybe(), share(), share())
            .prop_map(|(panel, width, height)| Command::Resize { panel, width, height }),
        1 => Just(Command::Balance),
        2 => any_panel().prop_map(|panel| Command::Select { panel }),
        2 => (maybe(), any::<bool>()).prop_map(|(panel, zoomed)| Command::Zoom { panel, zoomed }),
        3 => maybe().prop_map(|panel| Command::Detach { panel }),
        2 => any_panel().prop_map(|panel| Command::Reattach { panel }),
    ]
}

/// Whatever a run of commands leaves, with the refused ones skipped.
fn any_layout() -> impl Strategy<Value = Layout> {
    proptest::collection::vec(any_command(), 0..60).prop_map(|commands| {
        let apply = |layout: Layout, command| layout.after(&[command]).unwrap_or(layout);
        commands.into_iter().fold(Layout::default(), apply)
    })
}

fn members(layout: &Layout) -> BTreeSet<Panel> {
    layout.panels().cloned().collect()
}

fn stacks(layout: &Layout) -> Vec<Vec<Panel>> {
    let columns = layout.columns().iter();
    columns.map(|column| column.tiles.iter().map(|tile| tile.panel.clone()).collect()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 256,
        rng_seed: RngSeed::Fixed(0x1a70),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_reachable_layout_is_sound(layout in any_layout()) {
        prop_assert!(layout.is_sound());
        for column in layout.columns() {
            for share in column.tiles.iter().map(|tile| tile.height).chain([column.width]) {
                prop_assert!((Share::MIN..=Share::MAX).contains(&share));
            }
        }
    }

    #[test]
    fn only_the_named_panel_comes_or_goes(layout in any_layout(), command in any_command()) {
        let mut expected = members(&layout);
        match &command {
            Command::Open { panel } | Command::Reattach { panel } | Command::Split { panel, .. } => {
                expected.insert(panel.clone());
            }
            Command::Detach { panel } => {
                expected.retain(|kept| Some(kept) != panel.as_ref().or(layout.selected()));
            }
            _ => {}
        }
        if let Ok(changed) = layout.after(&[command]) {
            prop_assert_eq!(members(&changed), expected);
        }
    }

    #[test]
    fn a_plan_is_its_commands_in_turn_or_nothing(
        layout in any_layout(),
        plan in proptest::collection::vec(any_command(), 0..5),
    ) {
        let in_turn = plan.chunks(1).try_fold(layout.clone(), |layout, one| layout.after(one));
        prop_assert_eq!(layout.after(&plan).ok(), in_turn.ok());
    }

    #[test]
    fn a_reattached_session_is_back_in_its_place(layout in any_layout()) {
        for panel in layout.panels().filter(|panel| panel.session().is_some()) {
            let detach = Command::Detach { panel: Some(panel.clone()) };
            let back = layout.after(&[detach, Command::Reattach { panel: panel.clone() }]).unwrap();
            prop_assert_eq!(stacks(&back), stacks(&layout));
            prop_assert_eq!(back.selected(), Some(panel));
        }
    }

    #[test]
    fn a_moved_panel_lands_on_the_side_asked_for(
        layout in any_layout(),
        moved in any_panel(),
        beside in any_panel(),
        side in proptest::sample::select(&Side::ALL[..]),
    ) {
        let command = Command::Move { panel: Some(moved.clone()), beside: Some(beside.clone()), side };
        if let Ok(changed) = layout.after(&[command]) {
            prop_assert_eq!(changed.neighbor(&beside, side), Some(&moved));
        }
    }

    #[test]
    fn removed_sessions_leave_no_trace(layout in any_layout(), gone in 1..8u8) {
        let kept = layout.retaining(|panel| panel.session().is_none_or(|id| id.as_str() != gone.to_string()));
        let mut expected = members(&layout);
        expected.remove(&panel(gone));
        prop_assert!(kept.is_sound());
        prop_assert_eq!(members(&kept), expected);
        prop_assert!(kept.former_places.iter().all(|place| place.panel != panel(gone)));
    }
}
