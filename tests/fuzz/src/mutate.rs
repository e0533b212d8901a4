//! Changes one value in a line of JSON. Most changes to its bytes would only make it unreadable.

use fastrand::Rng;
use serde_json::{Value, json};

/// Nothing if the chosen line is not JSON.
pub fn json_line(input: &[u8], seed: u32) -> Option<Vec<u8>> {
    let rng = &mut Rng::with_seed(seed.into());
    let mut lines: Vec<&[u8]> = input.split(|&byte| byte == b'\n').collect();
    let index = rng.usize(..lines.len());
    let mut root: Value = serde_json::from_slice(lines[index]).ok()?;
    let other = serde_json::from_slice::<Value>(lines[rng.usize(..lines.len())]);
    let other = part(&mut other.unwrap_or_default(), rng).take();
    change(part(&mut root, rng), other, rng);
    let line = root.to_string();
    lines[index] = line.as_bytes();
    Some(lines.join(&b'\n'))
}

fn part<'a>(value: &'a mut Value, rng: &mut Rng) -> &'a mut Value {
    let count = match &*value {
        Value::Array(items) => items.len(),
        Value::Object(fields) => fields.len(),
        _ => 0,
    };
    if count == 0 || rng.u8(..8) == 0 {
        return value;
    }
    let index = rng.usize(..count);
    let key = value.as_object().and_then(|fields| fields.keys().nth(index).cloned());
    match key {
        Some(key) => part(&mut value[key], rng),
        None => part(&mut value[index], rng),
    }
}

fn change(value: &mut Value, other: Value, rng: &mut Rng) {
    let texts = ["", "\x1b[2J", "\n", "\0", "字", "\u{301}", "\u{202e}", "\u{9b}", "😀", "a:1:b"];
    let text = texts[rng.usize(..texts.len())];
    match (rng.u8(..8), &mut *value) {
        (0, _) => *value = other,
        (1, _) => {
            let mut odd = json!([null, true, -1, 0, 0.5, 1e300, text, [], {}, [other]]);
            *value = odd[rng.usize(..10)].take();
        }
        (_, Value::Bool(flag)) => *flag = !*flag,
        (2, Value::Number(_)) => *value = json!(u64::MAX >> [0, 1, 32, 48, 56][rng.usize(..5)]),
        (3, Value::Number(_)) => *value = json!(rng.u8(..12)),
        (4, Value::Number(_)) => *value = json!(rng.f64() * 10f64.powi(rng.i32(-30..30))),
        (_, Value::Number(number)) => {
            *value = json!(number.as_u64().unwrap_or(0) ^ (1 << rng.u8(..26)));
        }
        (2, Value::String(old)) => *old = text.into(),
        (3, Value::String(old)) => *old = old.repeat(rng.usize(2..20)),
        (_, Value::String(old)) => {
            old.insert_str(old.floor_char_boundary(rng.usize(..=old.len())), text);
        }
        (2..5, Value::Array(items)) if !items.is_empty() => {
            items.remove(rng.usize(..items.len()));
        }
        (_, Value::Array(items)) => items.push(rng.choice(items.iter()).cloned().unwrap_or(other)),
        (2..5, Value::Object(fields)) => {
            let gone = rng.choice(fields.keys()).cloned().unwrap_or_default();
            fields.remove(&gone);
        }
        (_, Value::Object(fields)) => {
            fields.extend(other.as_object().cloned().unwrap_or_default());
        }
        (_, Value::Null) => *value = other,
    }
}
