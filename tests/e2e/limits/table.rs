//! Keeps the manual's table equal to the code, and its rows tested. A figure there is a link to a
//! file, with the name of a constant as its title.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

fn read(path: &str) -> String {
    std::fs::read_to_string(root().join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// Each constant's name, type and value, as they are written.
fn constants(source: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    source.lines().filter(|line| !line.trim_start().starts_with("//")).filter_map(|line| {
        let (name, rest) = line.split_once("const ")?.1.split_once(": ")?;
        let (kind, value) = rest.split_once(" = ")?;
        Some((name, kind, value.trim_end_matches(';')))
    })
}

/// Of products, shifts and milliseconds.
fn evaluate(expression: &str) -> Option<usize> {
    if let Some((left, right)) = expression.split_once(" << ") {
        return Some(evaluate(left)? << evaluate(right)?);
    }
    let plain = expression.trim_start_matches("Duration::from_millis(").trim_end_matches(')');
    plain.split(" * ").map(|factor| factor.replace('_', "").parse::<usize>().ok()).product()
}

/// The value of a constant in the code.
#[track_caller]
pub fn limit(path: &str, name: &str) -> usize {
    let value = constants(&read(path)).find(|it| it.0 == name).and_then(|it| evaluate(it.2));
    value.unwrap_or_else(|| panic!("{path} has no plain {name}"))
}

/// How the manual states a constant, such as "4 MiB".
#[track_caller]
pub fn figure(path: &str, name: &str) -> String {
    let manual = read("docs/limits.md");
    figures(&manual).into_iter().find(|it| (it.1, it.2) == (path, name)).unwrap().0.into()
}

/// The path and text of each Rust file in these folders.
fn sources(folders: &[&str]) -> Vec<(String, String)> {
    let files = folders.iter().flat_map(|it| walkdir::WalkDir::new(root().join(it)));
    let paths =
        files.map(|it| it.unwrap().path().strip_prefix(root()).unwrap().display().to_string());
    paths.filter(|path| path.ends_with(".rs")).map(|path| (path.clone(), read(&path))).collect()
}

/// Each linked figure's text, file and constant.
fn figures(manual: &str) -> Vec<(&str, &str, &str)> {
    let links = manual.split('[').filter_map(|rest| {
        let (text, target) = rest.split_once("](../")?;
        let (path, name) = target.split_once(')')?.0.split_once(" \"")?;
        Some((text, path, name.trim_end_matches('"')))
    });
    links.collect()
}

#[test]
fn each_figure_equals_its_constant() {
    let manual = read("docs/limits.md");
    let figures = figures(&manual);
    assert_eq!(figures.len(), manual.matches(".rs \"").count());
    for (text, path, name) in figures {
        let (number, unit) = text.split_once(' ').unwrap_or((text, ""));
        let unit = match unit {
            "KiB" => 1 << 10,
            "MiB" => 1 << 20,
            "GiB" => 1 << 30,
            "min" => 60,
            "h" => 60 * 60,
            _ => 1,
        };
        let stated = number.replace(',', "").parse::<usize>().unwrap() * unit;
        assert_eq!(stated, limit(path, name), "docs/limits.md has {text} for {name} in {path}");
    }
}

#[test]
fn each_limit_in_the_code_is_in_the_table_or_is_known_to_be_internal() {
    let (manual, internal) = (read("docs/limits.md"), read("tests/e2e/limits/internal.txt"));
    let stated = figures(&manual).into_iter().map(|(_, path, name)| format!("{path} {name}"));
    let known: BTreeSet<String> = stated.chain(internal.lines().map(Into::into)).collect();
    let mut missing = Vec::new();
    for (path, source) in sources(&["crates", "daemon", "ui"]) {
        if !path.contains("/tests") {
            let limits = constants(&source)
                .filter(|(name, kind, _)| name.starts_with("MAX_") && *kind != "Duration");
            missing.extend(
                limits.map(|it| format!("{path} {}", it.0)).filter(|it| !known.contains(it)),
            );
        }
    }
    assert!(
        missing.is_empty(),
        "add to docs/limits.md, or else to internal.txt:\n{}",
        missing.join("\n")
    );
}

/// A row's last cell has one of these if going past it is an error for someone.
const REFUSALS: [&str; 8] =
    ["refuse", "fail", "blocked", "a fault", "an error", "problem", "not used", "delivery unknown"];

#[test]
fn each_limit_has_a_test_that_goes_past_it_or_is_known_to_have_none() {
    let (manual, elsewhere) = (read("docs/limits.md"), read("tests/e2e/limits/elsewhere.txt"));
    let (table, account) = manual.split_once("## How this is checked").unwrap();
    let here: String = sources(&["tests/e2e/limits"]).into_iter().map(|it| it.1).collect();
    let here: String = here.split_whitespace().collect();
    let all: String =
        sources(&["crates", "daemon", "ui", "tests/e2e"]).into_iter().map(|it| it.1).collect();
    let tests: BTreeSet<&str> = (all.split("test]").skip(1))
        .filter_map(|rest| Some(rest.split_once("fn ")?.1.split_once('(')?.0))
        .collect();
    let lines = elsewhere.lines().filter(|line| !line.starts_with('#'));
    let mut listed: BTreeMap<&str, &str> =
        lines.map(|line| line.rsplit_once(' ').unwrap()).collect();

    let (mut faults, mut untested) = (Vec::new(), BTreeSet::new());
    for (row, past_it) in table.lines().filter_map(|line| Some((line, line.rsplit_once(" | ")?.1)))
    {
        let refuses = REFUSALS.iter().any(|word| past_it.to_lowercase().contains(word));
        for (_, path, name) in figures(row) {
            let is_here = here.contains(&format!("{path:?},{name:?}"));
            let fault = match listed.remove(&format!("{path} {name}")[..]) {
                None if is_here => continue,
                None => "needs a test here, or a line in elsewhere.txt",
                Some(_) if is_here => "has a test here, so take it out of elsewhere.txt",
                Some("-") => {
                    untested.extend(refuses.then_some((path, name)));
                    continue;
                }
                Some(test) if tests.contains(test) => continue,
                Some(_) => "has a test in elsewhere.txt that does not exist",
            };
            faults.push(format!("{path} {name} {fault}"));
        }
    }
    faults.extend(listed.keys().map(|it| format!("{it} is in elsewhere.txt, and in no row")));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    let admitted: BTreeSet<_> = figures(account).into_iter().map(|it| (it.1, it.2)).collect();
    assert_eq!(untested, admitted, "the manual's last section must link each untested refusal");
}
