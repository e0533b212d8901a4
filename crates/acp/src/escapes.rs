//! Removes the colours and links that programs write for a terminal.

/// Dropping the escape character alone would leave `[31m` behind.
pub fn without_escapes(text: &str) -> String {
    let mut pieces = text.split('\x1b');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let mut rest = piece.chars();
        plain.push_str(match rest.next() {
            Some('[') => {
                rest.as_str().split_once(|it| ('@'..='~').contains(&it)).unwrap_or_default().1
            }
            Some(']') => rest.as_str().split_once(['\x07', '\n']).unwrap_or_default().1,
            Some('(') => rest.as_str().get(1..).unwrap_or_default(),
            _ => rest.as_str(),
        });
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_text_is_left() {
        let text = "\x1b[01;31mré\x1b(B\x1b[m \x1b]8;;a\x1b\\link\x1b]8;;\x07 [1m\x1b";
        assert_eq!(without_escapes(text), "ré link [1m");
    }
}
