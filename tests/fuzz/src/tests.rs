//! Plays every seed, so that no target can fall behind its parser.

use std::fs;
use std::path::Path;

use crate::{TARGETS, input, memory, mutate};

#[test]
fn every_target_holds_for_its_seeds() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    for target in &TARGETS {
        assert!(top.join(format!("dictionaries/{}.dict", target.name)).is_file());
        let seeds = fs::read_dir(top.join("seeds").join(target.name)).unwrap();
        let seeds: Vec<_> = seeds.map(|entry| entry.unwrap().path()).collect();
        assert!(!seeds.is_empty(), "{} has no seeds", target.name);
        for seed in seeds {
            println!("{}", seed.display());
            target.run(&fs::read(seed).unwrap());
        }
    }
}

#[test]
fn an_input_is_repeated_stepped_and_cut() {
    assert_eq!(input::expand(b"a%(1bc%)d%(9e%)", 12), b"abcbcbcbcdee");
    assert_eq!(input::steps(b"a%%r2x3%%"), [(b'o', &b"a"[..]), (b'r', &b"2x3%%"[..])]);
    let pieces: Vec<_> = input::pieces(b"several short pieces", 8).collect();
    assert!(pieces.len() > 2 && pieces.concat() == b"several short pieces");
}

#[test]
fn memory_that_was_given_back_still_counts() {
    assert_eq!(memory::peak(|| drop(std::hint::black_box(vec![1u8; 5000]))), 5000);
}

#[test]
fn mutated_json_is_json() {
    let line = br#"{"a":[1,"b",{"c":true}],"d":null}"#;
    let mutants: Vec<_> = (0..500).map(|seed| mutate::json_line(line, seed).unwrap()).collect();
    assert!(mutants.iter().all(|it| serde_json::from_slice::<serde_json::Value>(it).is_ok()));
    assert!(mutants.iter().filter(|it| it[..] != line[..]).count() > 250);
}
