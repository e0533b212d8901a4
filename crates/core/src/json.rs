//! Counts the values in JSON before it is parsed. A value of two bytes can take hundreds once it
//! is, so a limit on bytes does not bound memory.

/// In one message or line from an agent.
pub const MAX_VALUES: usize = 200_000;

/// Never too few: an empty list or object counts twice. The text need not be valid.
pub fn count_values(json: &[u8]) -> usize {
    let (mut count, mut is_in_string, mut is_escaped) = (1, false, false);
    for byte in json {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' if is_in_string => is_escaped = true,
            b'"' => is_in_string = !is_in_string,
            b',' | b'[' | b'{' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}

pub fn has_too_many_values(json: &[u8]) -> bool {
    json.len() >= MAX_VALUES && count_values(json) > MAX_VALUES
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_outside_strings_counts() {
        assert_eq!(count_values(br#"{"a,[": [1, "\",{", "\\"], "b": null}"#), 6);
        assert!(!has_too_many_values(format!("\"{}\"", ",".repeat(MAX_VALUES)).as_bytes()));
        assert!(has_too_many_values(format!("[{}0]", "0,".repeat(MAX_VALUES)).as_bytes()));
    }
}
