//! Keeps the manual's table equal to the code. A figure there is a link to a file, with the name of
//! a constant as its title.

use std::collections::BTreeSet;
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
    for file in
        ["crates", "daemon", "ui"].iter().flat_map(|it| walkdir::WalkDir::new(root().join(it)))
    {
        let file = file.unwrap();
        let path = file.path().strip_prefix(root()).unwrap().to_str().unwrap();
        if path.ends_with(".rs") && !path.contains("/tests") {
            let source = read(path);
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
