//! The row's rectangles, with no display.

use lumbridge_core::SessionId;

use super::*;

fn panel(name: char) -> Panel {
    Panel::Terminal(SessionId::stored(name))
}

fn opened(names: &str) -> Layout {
    let plan: Vec<_> = names.chars().map(|name| Command::Open { panel: panel(name) }).collect();
    Layout::default().after(&plan).unwrap()
}

fn room(width: f64, height: f64) -> Room {
    Room::new(width, Size::new(width, height))
}

fn names(arranged: &Arrangement) -> String {
    arranged.frames.iter().map(|(panel, _)| panel.session().unwrap().as_str()).collect()
}

fn widths(arranged: &Arrangement) -> Vec<f64> {
    arranged.frames.iter().map(|(_, frame)| frame.width()).collect()
}

#[test]
fn the_row_holds_one_three_or_five() {
    let shown = |width| names(&arrange(&opened("abcdefg"), room(width, 800.0), 0));
    assert_eq!([400.0, 1280.0, 1920.0, 3440.0].map(shown), ["g", "efg", "efg", "cdefg"]);
}

#[test]
fn the_row_slides_only_to_keep_the_selection_in_view() {
    let mut first = 0;
    let mut select = |name| {
        let layout = opened("abcde").after(&[Command::Select { panel: panel(name) }]).unwrap();
        let arranged = arrange(&layout, room(1920.0, 800.0), first);
        first = arranged.first_column;
        (names(&arranged), arranged.hidden)
    };
    assert_eq!(select('d'), ("bcd".into(), (1, 1)));
    assert_eq!(select('b'), ("bcd".into(), (1, 1)));
    assert_eq!(select('a'), ("abc".into(), (0, 2)));
}

#[test]
fn panels_and_dividers_tile_any_room_in_whole_pixels() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut layout = opened("a");
    for name in 'b'..='z' {
        let side = Side::ALL[random.usize(..4)];
        let mut share = || Some(Share::nearest(random.u32(..2000)));
        let resize = Command::Resize { panel: None, width: share(), height: share() };
        let split = Command::Split { panel: panel(name), beside: None, side };
        layout = layout.after(&[split, resize]).unwrap();
        for _ in 0..20 {
            let room = room(random.u32(400..4000).into(), random.u32(250..1500).into());
            let arranged = arrange(&layout, room, random.usize(..30));
            let frames = arranged.frames.iter().map(|pair| pair.1);
            let all: Vec<Rect> =
                frames.clone().chain(arranged.dividers.iter().map(|pair| pair.1)).collect();
            assert!(arranged.frame(&panel(name)).is_some());
            assert!(all.iter().all(|rect| *rect == rect.round()));
            assert_eq!(all.iter().map(Rect::area).sum::<f64>(), room.size.area());
            for frame in frames {
                let band = crate::panel::band_height(true, frame.height(), &theme::untracked());
                assert!(frame.width() >= LEAST_WIDTH && band * 5.0 <= frame.height());
            }
        }
    }
}

#[test]
fn a_divider_follows_the_pointer_and_moves_nothing_else() {
    let (layout, room) = (opened("abc"), room(1502.0, 800.0));
    let arranged = arrange(&layout, room, 0);
    let dragged_to = |x| {
        let plan = arranged.drag(&layout, &arranged.dividers[0].0, Point::new(x, 10.0)).unwrap();
        widths(&arrange(&layout.after(&plan).unwrap(), room, 0))
    };
    assert_eq!(dragged_to(700.0), [700.0, 300.0, 500.0]);
    assert_eq!(dragged_to(-50.0), [160.0, 840.0, 500.0]);

    let wider = arranged.grow(&layout, &panel('c'), Axis::Across, 100);
    assert_eq!(widths(&arrange(&layout.after(&wider).unwrap(), room, 0)), [500.0, 450.0, 550.0]);
    assert_eq!(arranged.grow(&layout, &panel('c'), Axis::Down, 100), []);
}

#[test]
fn a_dropped_panel_lands_at_the_nearer_side() {
    let arranged = arrange(&opened("ab"), room(1201.0, 800.0), 0);
    let side = |x, y| arranged.landing(&panel('b'), Point::new(x, y)).map(|landing| landing.1);
    assert_eq!(side(280.0, 20.0), Some(Side::Left));
    assert_eq!(side(550.0, 400.0), Some(Side::Right));
    assert_eq!(side(300.0, 700.0), Some(Side::Below));
    assert_eq!(side(900.0, 400.0), None);
}
