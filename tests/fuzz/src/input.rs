//! The marks by which one string of bytes says more than "read this". They are text, so that a
//! seed or a finding can be read.

use lumbridge_screen::Size;

fn split_once<'a>(bytes: &'a [u8], mark: &[u8; 2]) -> Option<(&'a [u8], &'a [u8])> {
    let at = bytes.windows(2).position(|pair| pair == mark)?;
    Some((&bytes[..at], &bytes[at + 2..]))
}

/// Replaces `%(Ntext%)` with the text 4^N times, so that a short input can reach a limit. A repeat
/// stops when the result has `most` bytes.
pub fn expand(mut input: &[u8], most: usize) -> Vec<u8> {
    let mut expanded = Vec::new();
    while let Some((before, rest)) = split_once(input, b"%(")
        && let Some(([power @ b'1'..=b'9', text @ ..], after)) = split_once(rest, b"%)")
    {
        expanded.extend_from_slice(before);
        let room = most.saturating_sub(expanded.len()) / text.len().max(1);
        expanded.extend(text.repeat(room.min(1 << (2 * (power - b'0')))));
        input = after;
    }
    expanded.extend_from_slice(input);
    expanded
}

/// Each `%%` begins a step, with a letter and a body. What comes before the first is step `o`.
pub fn steps(input: &[u8]) -> Vec<(u8, &[u8])> {
    let (mut steps, mut letter, mut rest) = (Vec::new(), b'o', input);
    while let Some((body, [next, after @ ..])) = split_once(rest, b"%%") {
        steps.push((letter, body));
        (letter, rest) = (*next, after);
    }
    steps.push((letter, rest));
    steps
}

/// Cuts bytes where they themselves say, so that a mutation moves only the cuts near it.
pub fn pieces(mut bytes: &[u8], about: usize) -> impl Iterator<Item = &[u8]> {
    let most = 2 * (bytes.len() / about) + 3;
    std::iter::from_fn(move || {
        let length = 1 + usize::from(*bytes.first()?) * 7919 % most;
        bytes.split_off(..length.min(bytes.len()))
    })
}

/// The first numbers in a body, and 0 for those that it lacks.
pub fn numbers<const N: usize>(body: &[u8]) -> [u64; N] {
    let mut runs = body.split(|byte| !byte.is_ascii_digit()).filter(|run| !run.is_empty());
    let add = |sum: u64, digit: &u8| sum.saturating_mul(10).saturating_add((digit - b'0').into());
    [(); N].map(|()| runs.next().unwrap_or_default().iter().fold(0, add))
}

/// Small, since the edges are where the faults are.
pub fn size(body: &[u8]) -> Size {
    let [columns, rows] = numbers(body);
    Size::nearest((columns % 64) as u32, (rows % 16) as u32)
}
