//! Which runs of four bytes a text has, and which a regular expression cannot match without.
//!
//! Both err only towards "it may match". The hash is part of the format of a summary.

use regex_syntax::hir::literal::Extractor;
use regex_syntax::hir::{Hir, HirKind};

/// A megabyte of logs sets about a quarter of these bits.
const HASH_BITS: u32 = 18;

/// How many neighbouring parts of an expression are spelled out together, and from how many places.
const WINDOW_PARTS: usize = 5;
const MAX_WINDOWS: usize = 64;

fn hashes(text: &[u8]) -> impl Iterator<Item = usize> {
    // Setting this bit in every byte makes capital letters small.
    text.array_windows().map(|gram| {
        ((u32::from_le_bytes(*gram) | 0x2020_2020).wrapping_mul(0x9e37_79b1) >> (32 - HASH_BITS))
            as usize
    })
}

/// A Bloom filter with one hash. Its length is a power of two.
pub fn filter(text: &str) -> Vec<u8> {
    // Storing a byte is quicker than setting a bit.
    let mut seen = vec![0u8; 1 << HASH_BITS];
    hashes(text.as_bytes()).for_each(|hash| seen[hash] = 1);
    let pack = |bytes: &[u8; 8]| {
        (u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
    };
    let mut bits: Vec<u8> = seen.as_chunks().0.iter().map(pack).collect();
    let ones: usize = bits.iter().map(|byte| byte.count_ones() as usize).sum();
    // Halved for as long as that leaves it at most a quarter full.
    while bits.len() > ones.max(1) {
        let upper = bits.split_off(bits.len() / 2);
        bits.iter_mut().zip(upper).for_each(|(lower, upper)| *lower |= upper);
    }
    bits
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Gram(usize),
    All(Vec<Need>),
    Any(Vec<Need>),
}

impl Need {
    const NOTHING: Self = Self::All(Vec::new());

    pub fn of(expression: &Hir) -> Self {
        match expression.kind() {
            HirKind::Literal(literal) => Self::text(&literal.0),
            HirKind::Alternation(choices) => Self::Any(choices.iter().map(Self::of).collect()),
            HirKind::Repetition(repeated) if repeated.min > 0 => {
                Self::All(vec![Self::of(&repeated.sub), Self::beginning(expression)])
            }
            HirKind::Concat(parts) => {
                let windows = (0..parts.len().min(MAX_WINDOWS)).map(|at| {
                    let window = parts[at..].iter().take(WINDOW_PARTS).cloned().collect();
                    Self::beginning(&Hir::concat(window))
                });
                Self::All(parts.iter().map(Self::of).chain(windows).collect())
            }
            _ => Self::NOTHING,
        }
    }

    fn text(text: &[u8]) -> Self {
        Self::All(hashes(text).map(Self::Gram).collect())
    }

    /// One of the texts that every match begins with.
    fn beginning(expression: &Hir) -> Self {
        let prefixes = Extractor::new().extract(expression);
        let Some(prefixes) = prefixes.literals() else { return Self::NOTHING };
        let mut choices: Vec<_> = prefixes.iter().map(|text| Self::text(text.as_bytes())).collect();
        choices.sort();
        choices.dedup();
        Self::Any(choices)
    }

    pub fn may_be_in(&self, filter: &[u8]) -> bool {
        match self {
            Self::Gram(hash) => filter
                .get((hash / 8) & filter.len().wrapping_sub(1))
                .is_none_or(|byte| byte & (1 << (hash % 8)) != 0),
            Self::All(needs) => needs.iter().all(|need| need.may_be_in(filter)),
            Self::Any(needs) => needs.iter().any(|need| need.may_be_in(filter)),
        }
    }
}
