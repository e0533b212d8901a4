//! The box-drawing characters, U+2500 to U+257F.

use super::CellMetrics;
use super::sprites::{Patch, trace};

/// Each character's arms, clockwise from the top: none, light, heavy or double.
#[rustfmt::skip]
const ARMS: [&str; 128] = [
    ".l.l", ".h.h", "l.l.", "h.h.", ".l.l", ".h.h", "l.l.", "h.h.", // ─━│┃┄┅┆┇
    ".l.l", ".h.h", "l.l.", "h.h.", ".ll.", ".hl.", ".lh.", ".hh.", // ┈┉┊┋┌┍┎┏
    "..ll", "..lh", "..hl", "..hh", "ll..", "lh..", "hl..", "hh..", // ┐┑┒┓└┕┖┗
    "l..l", "l..h", "h..l", "h..h", "lll.", "lhl.", "hll.", "llh.", // ┘┙┚┛├┝┞┟
    "hlh.", "hhl.", "lhh.", "hhh.", "l.ll", "l.lh", "h.ll", "l.hl", // ┠┡┢┣┤┥┦┧
    "h.hl", "h.lh", "l.hh", "h.hh", ".lll", ".llh", ".hll", ".hlh", // ┨┩┪┫┬┭┮┯
    ".lhl", ".lhh", ".hhl", ".hhh", "ll.l", "ll.h", "lh.l", "lh.h", // ┰┱┲┳┴┵┶┷
    "hl.l", "hl.h", "hh.l", "hh.h", "llll", "lllh", "lhll", "lhlh", // ┸┹┺┻┼┽┾┿
    "hlll", "llhl", "hlhl", "hllh", "hhll", "llhh", "lhhl", "hhlh", // ╀╁╂╃╄╅╆╇
    "lhhh", "hlhh", "hhhl", "hhhh", ".l.l", ".h.h", "l.l.", "h.h.", // ╈╉╊╋╌╍╎╏
    ".d.d", "d.d.", ".dl.", ".ld.", ".dd.", "..ld", "..dl", "..dd", // ═║╒╓╔╕╖╗
    "ld..", "dl..", "dd..", "l..d", "d..l", "d..d", "ldl.", "dld.", // ╘╙╚╛╜╝╞╟
    "ddd.", "l.ld", "d.dl", "d.dd", ".dld", ".ldl", ".ddd", "ld.d", // ╠╡╢╣╤╥╦╧
    "dl.l", "dd.d", "ldld", "dldl", "dddd", ".ll.", "..ll", "l..l", // ╨╩╪╫╬╭╮╯
    "ll..", "....", "....", "....", "...l", "l...", ".l..", "..l.", // ╰╱╲╳╴╵╶╷
    "...h", "h...", ".h..", "..h.", ".h.l", "l.h.", ".l.h", "h.l.", // ╸╹╺╻╼╽╾╿
];

const NONE: u8 = b'.';
const DOUBLE: u8 = b'd';

pub fn sprite(character: char, cell: CellMetrics) -> Vec<Patch> {
    let index = character as usize - '─' as usize;
    let arms: [u8; 4] = std::array::from_fn(|arm| ARMS[index].as_bytes()[arm]);
    match character {
        '┄'..='┇' => dashes(arms, 3, cell),
        '┈'..='┋' => dashes(arms, 4, cell),
        '╌'..='╏' => dashes(arms, 2, cell),
        '╭'..='╰' => arc(arms, cell),
        '╱'..='╳' => diagonals(character != '╲', character != '╱', cell),
        _ => [0, 2, 3, 1]
            .into_iter()
            .flat_map(|direction| arm(arms, direction, cell))
            .fold(Vec::new(), merge),
    }
}

/// Opposite arms become one rectangle where they can, so that a long rule is one too.
fn merge(mut patches: Vec<Patch>, next: Patch) -> Vec<Patch> {
    let in_line = |patch: &&mut Patch| {
        (patch.top, patch.bottom) == (next.top, next.bottom)
            && (patch.left..=patch.right).contains(&next.left)
            || (patch.left, patch.right) == (next.left, next.right)
                && (patch.top..=patch.bottom).contains(&next.top)
    };
    match patches.iter_mut().find(in_line) {
        Some(patch) => {
            (patch.right, patch.bottom) =
                (patch.right.max(next.right), patch.bottom.max(next.bottom))
        }
        None => patches.push(next),
    }
    patches
}

/// Where a line of some weight lies across a cell's width or height, outer edge to outer edge.
fn band(weight: u8, across: i32, stroke: i32) -> (i32, i32) {
    let light = (across - stroke) / 2;
    match weight {
        b'h' => (light - (stroke + 1) / 2, light + stroke + (stroke + 1) / 2),
        DOUBLE => (light - stroke, light + 2 * stroke),
        _ => (light, light + stroke),
    }
}

/// One arm, from the cell's edge to where it meets the others.
fn arm(arms: [u8; 4], direction: usize, cell: CellMetrics) -> Vec<Patch> {
    let (weight, opposite, stroke) = (arms[direction], arms[(direction + 2) % 4], cell.stroke);
    let vertical = direction.is_multiple_of(2);
    let (length, across) =
        if vertical { (cell.height, cell.width) } else { (cell.width, cell.height) };
    // The crossing arms: the one to the left or above first.
    let sides = if vertical { [arms[3], arms[1]] } else { [arms[0], arms[2]] };
    let crossing = sides.map(|side| band(side, length, stroke));
    let (near, far) = (crossing[0].0.min(crossing[1].0), crossing[0].1.max(crossing[1].1));
    // A stroke crosses the junction, or stops at the nearer rail of a double line.
    let stroke_of = |(from, to): (i32, i32), stops_at_rail: bool| {
        let (start, end) = match (direction == 0 || direction == 3, stops_at_rail) {
            (true, true) => (0, near + stroke),
            (true, false) => (0, far),
            (false, true) => (far - stroke, length),
            (false, false) => (near, length),
        };
        if vertical {
            Patch::solid(from, start, to, end)
        } else {
            Patch::solid(start, from, end, to)
        }
    };
    let (from, to) = band(weight, across, stroke);
    match weight {
        NONE => Vec::new(),
        DOUBLE => vec![
            stroke_of((from, from + stroke), sides[0] == DOUBLE),
            stroke_of((to - stroke, to), sides[1] == DOUBLE),
        ],
        _ => vec![stroke_of((from, to), sides == [DOUBLE; 2] && opposite == NONE)],
    }
}

fn dashes(arms: [u8; 4], count: i32, cell: CellMetrics) -> Vec<Patch> {
    let vertical = arms[0] != NONE;
    let (length, across) =
        if vertical { (cell.height, cell.width) } else { (cell.width, cell.height) };
    let (from, to) = band(arms[usize::from(!vertical)], across, cell.stroke);
    let gap = (length / count / 3).max(1);
    let dash = |index: i32| {
        let start = length * index / count;
        let end = (length * (index + 1) / count - gap).max(start + 1);
        if vertical {
            Patch::solid(from, start, to, end)
        } else {
            Patch::solid(start, from, end, to)
        }
    };
    (0..count).map(dash).collect()
}

fn arc(arms: [u8; 4], cell: CellMetrics) -> Vec<Patch> {
    let half = f64::from(cell.stroke) / 2.0;
    let middle = |across| f64::from(band(b'l', across, cell.stroke).0) + half;
    let (middle_x, middle_y) = (middle(cell.width), middle(cell.height));
    let radius = middle_x.min(middle_y) - half;
    let sign = |arm: u8| if arm == NONE { -1.0 } else { 1.0 };
    trace(cell, |x, y| {
        // Turned so that the arms always lead right and down.
        let (x, y) = ((x - middle_x) * sign(arms[1]), (y - middle_y) * sign(arms[2]));
        let distance = match (x < radius, y < radius) {
            (true, true) => (x - radius).hypot(y - radius) - radius,
            (true, false) => x,
            (false, true) => y,
            (false, false) => radius,
        };
        distance.abs() <= half
    })
}

fn diagonals(rising: bool, falling: bool, cell: CellMetrics) -> Vec<Patch> {
    let (width, height) = (f64::from(cell.width), f64::from(cell.height));
    let reach = f64::from(cell.stroke) * 0.6 * width.hypot(height);
    let near = |x: f64, y: f64| (x * height - y * width).abs() <= reach;
    trace(cell, |x, y| falling && near(x, y) || rising && near(width - x, y))
}

#[cfg(test)]
mod tests {
    use super::super::sprites::tests::{CELLS, layers};
    use super::*;

    /// The pixels that a character lights along one edge of its cell.
    fn edge(character: char, direction: usize, cell: CellMetrics) -> Vec<i32> {
        let layers = layers(&character.to_string(), cell);
        match direction {
            0 => (0..cell.width).filter(|&x| layers(x, 0) > 0).collect(),
            1 => (0..cell.height).filter(|&y| layers(cell.width - 1, y) > 0).collect(),
            2 => (0..cell.width).filter(|&x| layers(x, cell.height - 1) > 0).collect(),
            _ => (0..cell.height).filter(|&y| layers(0, y) > 0).collect(),
        }
    }

    #[test]
    fn every_arm_meets_a_straight_line_of_its_weight() {
        let solid = |character: &char| !matches!(character, '┄'..='┋' | '╌'..='╏' | '╱'..='╳');
        for cell in CELLS {
            for character in ('─'..='╿').filter(solid) {
                let arms = ARMS[character as usize - '─' as usize].bytes();
                for (direction, weight) in arms.enumerate() {
                    let straight = match weight {
                        b'l' => ['│', '─'],
                        b'h' => ['┃', '━'],
                        DOUBLE => ['║', '═'],
                        _ => ['⠀'; 2],
                    };
                    let neighbour = edge(straight[direction % 2], (direction + 2) % 4, cell);
                    assert_eq!(edge(character, direction, cell), neighbour, "{character} {cell:?}");
                }
            }
        }
    }

    #[test]
    fn double_corners_nest() {
        let cell = CellMetrics { width: 5, height: 5, baseline: 4, stroke: 1 };
        let picture = |character: &str| -> Vec<String> {
            let layers = layers(character, cell);
            let pixel = |x, y| if layers(x, y) > 0 { '#' } else { '.' };
            (0..5).map(|y| (0..5).map(|x| pixel(x, y)).collect()).collect()
        };
        assert_eq!(picture("╔"), [".....", ".####", ".#...", ".#.##", ".#.#."]);
        assert_eq!(picture("╬"), [".#.#.", "##.##", ".....", "##.##", ".#.#."]);
        assert_eq!(picture("╤"), [".....", "#####", ".....", "#####", "..#.."]);
    }
}
