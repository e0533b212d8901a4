//! What must hold of each parser for any input. A target panics when it does not.
//!
//! `make fuzz` searches for such inputs, and the ordinary tests play each target's seeds.

mod input;
mod memory;
pub mod mutate;
mod targets;
#[cfg(test)]
mod tests;

use targets::{acp, checkpoint, git, journal, keeper, plan, preamble, scanner, usage};

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

pub struct Target {
    pub name: &'static str,
    check: fn(&[u8]),
    /// How long repeats may make an input.
    input_bytes: usize,
    /// The most that the check may have allocated at once.
    memory_bytes: usize,
    /// Its input has lines of JSON.
    pub is_json: bool,
}

const fn target(
    name: &'static str,
    check: fn(&[u8]),
    input_bytes: usize,
    memory_bytes: usize,
) -> Target {
    Target { name, check, input_bytes, memory_bytes, is_json: false }
}

pub static TARGETS: [Target; 9] = [
    target("scanner", scanner::check, 8 * KIB, 256 * MIB),
    Target { is_json: true, ..target("checkpoint", checkpoint::check, 16 * KIB, 256 * MIB) },
    target("journal", journal::check, 4 * KIB, 256 * MIB),
    Target { is_json: true, ..target("acp", acp::check, 16 * KIB, 16 * MIB) },
    target("plan", plan::check, 16 * KIB, 16 * MIB),
    Target { is_json: true, ..target("usage", usage::check, 16 * KIB, 8 * MIB) },
    target("git", git::check, 8 * KIB, 8 * MIB),
    target("preamble", preamble::check, 1100 * KIB, 32 * MIB),
    // Room is made for a frame as soon as its length is read, and a growing buffer may double.
    target("keeper", keeper::check, 16 * KIB, 80 * MIB),
];

impl Target {
    pub fn named(name: &str) -> Option<&'static Self> {
        TARGETS.iter().find(|target| target.name == name)
    }

    pub fn run(&self, input: &[u8]) {
        let input = input::expand(input, self.input_bytes);
        let used = memory::peak(|| (self.check)(&input));
        assert!(used <= self.memory_bytes, "{} bytes of input took {used} of memory", input.len());
    }
}
