//! Keeps the shortest input for each place that panics, and lets the search go on. libFuzzer would
//! stop at the first, and a shallow fault would hide all the others.

use std::collections::BTreeMap;
use std::panic::{self, PanicHookInfo};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use lumbridge_fuzz::Target;

const SAID_CHARS: usize = 20_000;

/// Where the present input first panicked, and what was said.
static PANIC: Mutex<Option<(String, String)>> = Mutex::new(None);
static SHORTEST: Mutex<BTreeMap<String, usize>> = Mutex::new(BTreeMap::new());

fn folder() -> Option<PathBuf> {
    env::var_os("FUZZ_FINDINGS").map(PathBuf::from)
}

/// A hook also hears the panics that the terminal catches. With no folder, the first one aborts.
pub fn listen(target: &'static Target) {
    let hear = move |panic: &PanicHookInfo<'_>| {
        let place = panic.location().map(|at| {
            let mut parts: Vec<&str> = at.file().rsplit('/').take(3).collect();
            parts.reverse();
            format!("{}-{}", parts.join("-"), at.line())
        });
        let mut first = PANIC.lock().unwrap_or_else(PoisonError::into_inner);
        let said = panic.to_string().chars().take(SAID_CHARS).collect();
        first.get_or_insert((place.unwrap_or(target.name.into()), said));
    };
    if folder().is_some() {
        panic::set_hook(Box::new(hear));
    }
}

pub fn holds(target: &Target, input: &[u8]) -> bool {
    let _ = panic::catch_unwind(|| target.run(input));
    let first = PANIC.lock().unwrap_or_else(PoisonError::into_inner).take();
    let Some(((place, said), folder)) = first.and_then(|first| Some((first, folder()?))) else {
        return true;
    };
    let mut shortest = SHORTEST.lock().unwrap_or_else(PoisonError::into_inner);
    if shortest.get(&place).is_none_or(|&length| input.len() < length) {
        fs::write(folder.join(format!("{place}.input")), input)
            .and_then(|()| fs::write(folder.join(format!("{place}.txt")), said))
            .expect("FUZZ_FINDINGS must be a folder that can be written");
        shortest.insert(place, input.len());
    }
    false
}
