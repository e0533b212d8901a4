//! What `--json` prints keeps its keys and their types.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Release, assert_found, home, tour};
use crate::support::TestHome;

pub const FILE: &str = "json-shapes.json";

/// These return while their work goes on, so a value may still be null. Only their keys are held;
/// the lists hold the types.
const UNSETTLED: &[&str] =
    &["agent start", "host add", "prompt send", "run", "task new", "workspace add"];

/// For each command, and each path such as `[].id` in its output, the types that were seen there.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Shapes(BTreeMap<String, BTreeMap<String, String>>);

impl Shapes {
    pub fn add(&mut self, command: &str, output: &Value) {
        let mut output = output.clone();
        if UNSETTLED.contains(&command) {
            let rows = match &mut output {
                Value::Array(rows) => &mut rows[..],
                row => std::slice::from_mut(row),
            };
            let fields = rows.iter_mut().filter_map(Value::as_object_mut).flatten();
            fields.filter(|(key, _)| *key != "id").for_each(|(_, field)| *field = Value::Null);
        }
        note(self.0.entry(command.into()).or_default(), "$", &output);
    }
}

fn note(shape: &mut BTreeMap<String, String>, path: &str, value: &Value) {
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(items) => {
            items.iter().for_each(|item| note(shape, &format!("{path}[]"), item));
            "list"
        }
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| note(shape, &format!("{path}.{key}"), field));
            "object"
        }
    };
    let seen = shape.entry(path.into()).or_default();
    let kinds: BTreeSet<&str> = seen.split_terminator('|').chain([kind]).collect();
    *seen = Vec::from_iter(kinds).join("|");
}

/// A key that was only ever seen as null may have any type.
fn breaks(old: &Shapes, new: &Shapes) -> Vec<String> {
    let types = |all: &str| all.split('|').filter(|it| *it != "null").collect::<Vec<_>>().join("|");
    let mut breaks = Vec::new();
    for (command, shape) in &old.0 {
        for (path, was) in shape {
            match new.0.get(command).and_then(|shape| shape.get(path)) {
                None => breaks.push(format!("`{command}` no longer prints {path}")),
                Some(is) if was != "null" && types(was) != types(is) => {
                    breaks.push(format!("`{command}` prints {path} as {is}, and did as {was}"))
                }
                Some(_) => {}
            }
        }
    }
    breaks
}

#[test]
fn every_released_key_is_printed_with_its_type_and_the_tour_fills_every_table() {
    let home = TestHome::new();
    let now = tour::take(&home);
    Release::check_each(|release| breaks(&release.read_json(FILE), &now));
    home.ok(&["runtime", "stop"]);
    assert_eq!(home::empty_tables(&home), [""; 0], "tour.rs must put a row in these");
}

#[test]
fn a_planted_break_is_seen_and_an_addition_is_not() {
    let of = |command: &str, output: Value| {
        let mut shapes = Shapes::default();
        shapes.add(command, &output);
        shapes
    };
    let old = of("ls", json!([{ "id": "a", "pid": 1, "code": null }, { "id": "b", "pid": null }]));
    let after = |output: Value| breaks(&old, &of("ls", output));
    assert_found(&after(json!([{ "id": "a", "pid": 2, "code": 0, "added": [1] }])), &[]);
    assert_found(&after(json!([{ "pid": 2, "code": 0 }])), &["no longer prints $[].id"]);
    assert_found(&after(json!([{ "id": "a", "pid": 2, "exit": 0 }])), &["$[].code"]);
    assert_found(&after(json!([{ "id": "a", "pid": "2", "code": 0 }])), &["$[].pid as string"]);
    assert_found(&after(json!([{ "id": null, "pid": 2, "code": 0 }])), &["$[].id as null"]);
    assert_eq!(after(json!({ "sessions": [] })).len(), 5);

    let released: Shapes = Release::any().read_json(FILE);
    let mut now = released.clone();
    now.0.get_mut("task ls").unwrap().remove("$[].conflicts_with");
    assert_found(&breaks(&released, &now), &["`task ls` no longer prints $[].conflicts_with"]);
}
