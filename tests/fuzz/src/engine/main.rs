//! Joins the target that `FUZZ_TARGET` names to libFuzzer. Built without libFuzzer, it plays the
//! files that it is given.

#![cfg_attr(feature = "libfuzzer", no_main)]

mod findings;

use std::sync::LazyLock;

use libfuzzer_sys::{Corpus, fuzz_target};
use lumbridge_fuzz::Target;

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    Target::named(&name).expect("FUZZ_TARGET must name a folder in tests/fuzz/seeds")
});

fuzz_target!(init: findings::listen(*TARGET), |input: &[u8]| -> Corpus {
    if findings::holds(*TARGET, input) { Corpus::Keep } else { Corpus::Reject }
});

#[cfg(feature = "libfuzzer")]
libfuzzer_sys::fuzz_mutator!(|input: &mut [u8], length: usize, most: usize, seed: u32| {
    let is_due = TARGET.is_json && seed >> 31 == 0;
    match is_due.then(|| lumbridge_fuzz::mutate::json_line(&input[..length], seed)).flatten() {
        Some(mutant) if mutant.len() <= most => {
            input[..mutant.len()].copy_from_slice(&mutant);
            mutant.len()
        }
        _ => libfuzzer_sys::fuzzer_mutate(input, length, most),
    }
});

#[cfg(not(feature = "libfuzzer"))]
fn main() -> std::io::Result<()> {
    std::env::args_os().skip(1).try_for_each(|path| std::fs::read(path).map(|it| TARGET.run(&it)))
}
