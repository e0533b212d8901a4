//! Characters that must meet their neighbours exactly, drawn as rectangles of whole pixels.
//!
//! Both of Floem's renderers fill rectangles alike; they differ on paths and images.

use std::f64::consts::TAU;

use lumbridge_screen::Attributes;

use super::{CellMetrics, boxes};

/// A rectangle within a cell, in device pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Patch {
    pub left: i32,
    pub top: i32,
    pub right: i32,
    pub bottom: i32,
    pub alpha: u8,
}

impl Patch {
    pub const fn solid(left: i32, top: i32, right: i32, bottom: i32) -> Self {
        Self { left, top, right, bottom, alpha: u8::MAX }
    }
}

/// A quick test that spares ordinary text a lookup.
pub fn may_be_drawn(character: char) -> bool {
    matches!(character, '⎺'..='⎿' | '─'..='▟' | '⠀'..='⣿' | '\u{e0b0}'..='\u{e0b7}' | '🬀'..='🬻')
}

pub fn sprite(character: char, cell: CellMetrics) -> Option<Vec<Patch>> {
    let CellMetrics { width, height, stroke, .. } = cell;
    let code = u32::from(character);
    Some(match character {
        '─'..='╿' => boxes::sprite(character, cell),
        '▀'..='▟' => block(character, cell),
        '⠀'..='⣿' => braille(code as u8, cell),
        '🬀'..='🬻' => {
            // The two half blocks exist elsewhere, so the numbering skips their patterns.
            let index = code - 0x1fb00 + 1;
            let bits = index + u32::from(index >= 21) + u32::from(index >= 41);
            mosaic(bits, 3, cell)
        }
        '⎺'..='⎽' => {
            let top = (height - stroke) * [0, 1, 3, 4][(code - 0x23ba) as usize] / 4;
            vec![Patch::solid(0, top, width, top + stroke)]
        }
        '⎾' | '⎿' => {
            let (left, foot) = ((width - stroke) / 2, cell.baseline);
            let top = if character == '⎾' { 0 } else { foot - stroke };
            vec![
                Patch::solid(left, 0, left + stroke, foot),
                Patch::solid(left, top, width, top + stroke),
            ]
        }
        '\u{e0b0}'..='\u{e0b7}' => powerline(code - 0xe0b0, cell),
        _ => return None,
    })
}

/// Samples a shape at sixteen points in each pixel. `inside` takes pixels from the cell's corner.
pub fn trace(cell: CellMetrics, inside: impl Fn(f64, f64) -> bool) -> Vec<Patch> {
    let mut patches: Vec<Patch> = Vec::new();
    for (top, left) in (0..cell.height).flat_map(|top| (0..cell.width).map(move |left| (top, left)))
    {
        let at = |pixel: i32, step: i32| f64::from(pixel) + (f64::from(step) + 0.5) / 4.0;
        let hits = (0..16).filter(|sample| inside(at(left, sample % 4), at(top, sample / 4)));
        let alpha = (hits.count() * 255 / 16) as u8;
        match patches.last_mut() {
            Some(last) if (last.top, last.right, last.alpha) == (top, left, alpha) => {
                last.right += 1
            }
            _ if alpha > 0 => {
                patches.push(Patch { alpha, ..Patch::solid(left, top, left + 1, top + 1) })
            }
            _ => {}
        }
    }
    patches
}

fn part(length: i32, numerator: i32, denominator: i32) -> i32 {
    (length * numerator + denominator / 2) / denominator
}

/// Two columns of `rows` tiles, with a bit for each in reading order.
fn mosaic(bits: u32, rows: i32, CellMetrics { width, height, .. }: CellMetrics) -> Vec<Patch> {
    let tile = |index: i32| {
        let (column, row) = (index % 2, index / 2);
        let (left, right) = (part(width, column, 2), part(width, column + 1, 2));
        Patch::solid(left, part(height, row, rows), right, part(height, row + 1, rows))
    };
    (0..2 * rows).filter(|index| bits >> index & 1 == 1).map(tile).collect()
}

fn block(character: char, cell: CellMetrics) -> Vec<Patch> {
    const QUADRANTS: [u32; 10] = [4, 8, 1, 13, 9, 7, 11, 2, 6, 14];
    let CellMetrics { width, height, .. } = cell;
    let index = character as i32 - '▀' as i32;
    let whole = Patch::solid(0, 0, width, height);
    vec![match character {
        '▀' => Patch { bottom: part(height, 1, 2), ..whole },
        '▁'..='█' => Patch { top: part(height, 8 - index, 8).min(height - 1), ..whole },
        '▉'..='▏' => Patch { right: part(width, 16 - index, 8).max(1), ..whole },
        '▐' => Patch { left: part(width, 1, 2), ..whole },
        '░'..='▓' => Patch { alpha: 64 * (index - 16) as u8, ..whole },
        '▔' => Patch { bottom: part(height, 1, 8).max(1), ..whole },
        '▕' => Patch { left: part(width, 7, 8).min(width - 1), ..whole },
        _ => return mosaic(QUADRANTS[(index - 22) as usize], 2, cell),
    }]
}

fn braille(bits: u8, CellMetrics { width, height, .. }: CellMetrics) -> Vec<Patch> {
    const DOTS: [(i32, i32); 8] = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)];
    let side = part(width, 1, 4).min(height / 4).max(1);
    let dot = |(column, row): (i32, i32)| {
        let left = part(width, 2 * column + 1, 4) - (side + 1) / 2;
        let top = part(height, 2 * row + 1, 8) - (side + 1) / 2;
        Patch::solid(left, top, left + side, top + side)
    };
    (0..8).filter(|index| bits >> index & 1 == 1).map(|index| dot(DOTS[index])).collect()
}

/// Arrows and then half circles, each solid and then outlined, pointing right and then left.
fn powerline(index: u32, cell: CellMetrics) -> Vec<Patch> {
    let (outlined, leftward, round) = (index & 1 != 0, index & 2 != 0, index & 4 != 0);
    let (width, half) = (f64::from(cell.width), f64::from(cell.height) / 2.0);
    let stroke = f64::from(cell.stroke);
    trace(cell, |x, y| {
        let (x, y) = (if leftward { width - x } else { x }, (y - half).abs());
        let within = |inset: f64| match round {
            true => (x / (width - inset)).hypot(y / (half - inset)) <= 1.0,
            false => (x + inset * 1.4) / width + y / half <= 1.0,
        };
        within(0.0) && !(outlined && within(stroke))
    })
}

/// The underline of one cell.
pub fn underline(attributes: Attributes, cell: CellMetrics) -> Vec<Patch> {
    let CellMetrics { width, height, stroke, .. } = cell;
    let top = cell.underline_top();
    let bar = |left, top, right| Patch::solid(left, top, right, top + stroke);
    if attributes.contains(Attributes::CURLY_UNDERLINE) {
        let (thickness, rise) = (f64::from(stroke), f64::from(stroke) * 1.2);
        let middle = (f64::from(top) + thickness).min(f64::from(height) - rise - thickness / 2.0);
        let wave = |x: f64| middle + rise * (x / f64::from(width) * TAU).cos();
        trace(cell, |x, y| (y - wave(x)).abs() <= thickness * 0.65)
    } else if attributes.contains(Attributes::DOUBLE_UNDERLINE) {
        let top = top.min(height - 3 * stroke);
        vec![bar(0, top, width), bar(0, top + 2 * stroke, width)]
    } else if attributes.contains(Attributes::DOTTED_UNDERLINE) {
        let dots = (width / (2 * stroke)).max(1);
        (0..dots).map(|dot| width * dot / dots).map(|left| bar(left, top, left + stroke)).collect()
    } else if attributes.contains(Attributes::DASHED_UNDERLINE) {
        vec![bar(part(width, 1, 8), top, part(width, 6, 8))]
    } else {
        vec![bar(0, top, width)]
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub const CELLS: [CellMetrics; 4] = [
        CellMetrics { width: 7, height: 15, baseline: 12, stroke: 1 },
        CellMetrics { width: 8, height: 17, baseline: 13, stroke: 1 },
        CellMetrics { width: 12, height: 26, baseline: 20, stroke: 1 },
        CellMetrics { width: 16, height: 34, baseline: 26, stroke: 2 },
    ];

    /// How many patches of these characters lie on a pixel.
    pub fn layers(characters: &str, cell: CellMetrics) -> impl Fn(i32, i32) -> usize + use<> {
        let patches: Vec<_> = characters.chars().flat_map(|c| sprite(c, cell).unwrap()).collect();
        move |x, y| {
            let covers =
                |p: &&Patch| (p.left..p.right).contains(&x) && (p.top..p.bottom).contains(&y);
            patches.iter().filter(covers).count()
        }
    }

    #[test]
    fn complementary_blocks_tile_the_cell_with_no_gap_or_overlap() {
        for cell in CELLS {
            for pair in ["█", "▀▄", "▌▐", "▚▞", "▘▟", "▝▙", "▖▜", "▗▛", "▀▖▗", "🬀🬻", "🬓🬨"]
            {
                let layers = layers(pair, cell);
                for (x, y) in (0..cell.width).flat_map(|x| (0..cell.height).map(move |y| (x, y))) {
                    assert_eq!(layers(x, y), 1, "{pair} at {x},{y} in {cell:?}");
                }
            }
        }
    }

    #[test]
    fn every_sprite_stays_in_its_cell_and_shows() {
        for cell in CELLS {
            for character in ('\0'..='\u{1fbff}').filter(|&character| may_be_drawn(character)) {
                let patches = sprite(character, cell).unwrap();
                assert_eq!(patches.is_empty(), character == '⠀', "{character}");
                for patch in patches {
                    assert!(0 <= patch.left && patch.left < patch.right, "{character} {patch:?}");
                    assert!(0 <= patch.top && patch.top < patch.bottom, "{character} {patch:?}");
                    assert!(
                        patch.right <= cell.width && patch.bottom <= cell.height,
                        "{character}"
                    );
                }
            }
        }
    }
}
