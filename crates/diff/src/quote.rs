//! Paths as git writes them in a patch, and reads them one to a line.

/// In quotes, with octal escapes, if it is not plain printable UTF-8.
pub fn quote_path(path: &[u8]) -> String {
    let is_plain = |character: char| {
        !character.is_control()
            && !matches!(character, '"' | '\\' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if let Some(text) = str::from_utf8(path).ok().filter(|text| text.chars().all(is_plain)) {
        return text.to_owned();
    }
    let escaped = path.iter().map(|&byte| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_odd_names_are_quoted() {
        assert_eq!(quote_path("src/日本 語.rs".as_bytes()), "src/日本 語.rs");
        assert_eq!(quote_path(b"a\"\n\xff"), r#""a\"\012\377""#);
    }
}
