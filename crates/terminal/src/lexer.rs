//! Reads the commonest tokens straight from a buffer. Whatever it declines goes to the scanner.

use unicode_width::UnicodeWidthChar;

/// More than any colour takes, and less than the scanner and the emulator's parser allow.
const MAX_CSI_BYTES: usize = 64;
const MAX_NUMBERS: usize = 16;

/// The printable ASCII at the start of `bytes`, up to `most` characters.
#[inline]
pub fn printable(bytes: &[u8], most: usize) -> &str {
    const ONES: u64 = u64::MAX / 255;
    let mut length = 0;
    while length < most {
        let Some(word) = bytes[length..].first_chunk() else {
            length += bytes[length..].iter().take_while(|byte| matches!(byte, 0x20..0x7f)).count();
            break;
        };
        // Sets the top bit of each byte below 0x20 or above 0x7e. Carries spoil only later bytes.
        let word = u64::from_le_bytes(*word);
        let others = (word.wrapping_sub(0x20 * ONES) | word.wrapping_add(ONES)) & (0x80 * ONES);
        if others != 0 {
            length += others.trailing_zeros() as usize / 8;
            break;
        }
        length += 8;
    }
    // SAFETY: every byte before `length` has just been found to be ASCII.
    unsafe { str::from_utf8_unchecked(&bytes[..length.min(most)]) }
}

/// A character beyond ASCII that is whole, valid and not a control, and its width: 0, 1 or 2.
#[inline(always)]
pub fn character(bytes: &[u8]) -> Option<(char, usize)> {
    let low = |byte: u8, shift: u32| u32::from(byte & 0x3f) << shift;
    let (code, least) = match *bytes {
        [a @ 0xc2..0xe0, b @ 0x80..0xc0, ..] => (low(a, 6) | low(b, 0), 0x80),
        [a @ 0xe0..0xf0, b @ 0x80..0xc0, c @ 0x80..0xc0, ..] => {
            (low(a & 0xf, 12) | low(b, 6) | low(c, 0), 0x800)
        }
        [a @ 0xf0..0xf5, b @ 0x80..0xc0, c @ 0x80..0xc0, d @ 0x80..0xc0, ..] => {
            (low(a & 0x7, 18) | low(b, 12) | low(c, 6) | low(d, 0), 0x10000)
        }
        _ => return None,
    };
    let character = char::from_u32(code).filter(|_| code >= least)?;
    #[cfg(test)]
    if character == crate::tests::FAULT {
        return None;
    }
    // The commonest, without a walk through the tables.
    let width = match code {
        0x4e00..=0x9fff | 0xac00..=0xd7a3 | 0x3041..=0x3096 => 2,
        0x2500..=0x259f => 1,
        _ => character.width()?.min(2),
    };
    Some((character, width))
}

/// The length and last byte of a whole CSI sequence that has only numbers for parameters.
#[inline]
pub fn numeric_csi(bytes: &[u8]) -> Option<(usize, u8)> {
    let body = bytes.strip_prefix(b"\x1b[")?;
    let at = body.iter().take(MAX_CSI_BYTES).position(|byte| !matches!(byte, b'0'..=b';'))?;
    matches!(body[at], 0x40..0x7f).then_some((at + 3, body[at]))
}

/// A whole CSI sequence that has a few numbers with `;` between them.
pub struct Csi {
    numbers: [u16; MAX_NUMBERS],
    count: usize,
    pub action: u8,
    pub length: usize,
}

impl Csi {
    #[inline]
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let (mut numbers, mut count, mut number) = ([0; MAX_NUMBERS], 0, 0u32);
        for (at, &byte) in bytes.strip_prefix(b"\x1b[")?.iter().take(MAX_CSI_BYTES).enumerate() {
            if byte.is_ascii_digit() {
                number = (number * 10 + u32::from(byte - b'0')).min(u16::MAX.into());
                continue;
            }
            *numbers.get_mut(count)? = std::mem::take(&mut number) as u16;
            count += 1;
            match byte {
                b';' => {}
                0x40..0x7f => return Some(Self { numbers, count, action: byte, length: at + 3 }),
                _ => break,
            }
        }
        None
    }

    /// Never empty. One that is left out is 0.
    pub fn numbers(&self) -> &[u16] {
        &self.numbers[..self.count]
    }

    /// A count or a position, for which 0 means 1.
    pub fn ordinal(&self, index: usize) -> usize {
        self.numbers[index].max(1).into()
    }
}
