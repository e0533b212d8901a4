use bytes::Bytes;
use fastrand::Rng;

use crate::file::EncryptedFile;
use crate::git::{self, Authority};
use crate::{Mask, Masker, Secret};

fn secret(text: &str) -> Secret {
    Secret::new(text.to_owned())
}

fn mask(values: &[&str]) -> Mask {
    Mask::new(&values.iter().map(|value| secret(value)).collect::<Vec<_>>())
}

/// Few letters, so that values overlap each other and themselves, and near misses abound.
fn case(random: &mut Rng) -> (Vec<String>, String) {
    let word = |random: &mut Rng, lengths: std::ops::Range<usize>| -> String {
        (0..random.usize(lengths)).map(|_| random.char('a'..='c')).collect()
    };
    let values: Vec<String> = (0..random.usize(1..4)).map(|_| word(random, 6..30)).collect();
    let piece = |_| {
        let value = &values[random.usize(..values.len())];
        match random.u8(..4) {
            0 => value.clone(),
            1 => value[..random.usize(..value.len())].to_owned(),
            2 => " ".to_owned(),
            _ => word(random, 0..9),
        }
    };
    let text = (0..16).map(piece).collect();
    (values, text)
}

fn occurrences(values: &[String], text: &str) -> Vec<std::ops::Range<usize>> {
    let all = (0..text.len()).flat_map(|at| values.iter().map(move |value| (at, value)));
    let found = all.filter(|(at, value)| text[*at..].starts_with(*value));
    found.map(|(at, value)| at..at + value.len()).collect()
}

fn plainly_masked(values: &[String], text: &str) -> String {
    let mut bytes = text.as_bytes().to_vec();
    occurrences(values, text).into_iter().for_each(|range| bytes[range].fill(b'*'));
    String::from_utf8(bytes).unwrap()
}

/// Cuts the text into reads. A crash loses what is held and any part of the last write, as a
/// runtime's does. Also returns where the waiting was given up.
fn stream(mask: &Mask, text: &str, random: &mut Rng, impatient: bool) -> (String, Vec<usize>) {
    let (raw, mut masker) = (text.as_bytes(), Masker::new(mask.clone()));
    let (mut out, mut read, mut given_up) = (Vec::new(), 0, Vec::new());
    while read < raw.len() {
        let (end, before) = (raw.len().min(read + random.usize(1..20)), out.len());
        out.extend(masker.push(Bytes::copy_from_slice(&raw[read..end])));
        read = end;
        assert_eq!(out.len() + masker.held(), read);
        if impatient && random.u8(..3) == 0 {
            out.extend(masker.release(random.bool()));
            given_up.push(read);
        } else if random.u8(..5) == 0 {
            out.truncate(random.usize(before..=out.len()));
            (masker, read) = (Masker::new(mask.clone()), out.len());
            let kept = &raw[read.saturating_sub(masker.reach())..read];
            kept.chunks(7).for_each(|piece| masker.recall(piece));
        }
    }
    out.extend(masker.release(false));
    (String::from_utf8(out).unwrap(), given_up)
}

#[test]
fn a_stream_is_masked_alike_however_it_is_cut_or_crashed() {
    for seed in 0..1500 {
        let random = &mut Rng::with_seed(seed);
        let (values, text) = case(random);
        let text = text + ".";
        let mask = mask(&values.iter().map(String::as_str).collect::<Vec<_>>());
        let expected = plainly_masked(&values, &text);
        assert_eq!(stream(&mask, &text, random, false).0, expected, "seed {seed}");

        let (shown, given_up) = stream(&mask, &text, random, true);
        assert_eq!(shown.len(), text.len(), "seed {seed}");
        let is_kept = |(shown, raw)| shown == raw || shown == b'*';
        assert!(shown.bytes().zip(text.bytes()).all(is_kept), "seed {seed}");
        for range in occurrences(&values, &text) {
            let cuts = || given_up.iter().copied().filter(|&at| range.start < at && at < range.end);
            let early = cuts().next().map_or(range.start, |first| first.max(range.start + 12));
            let rest = early.min(cuts().next_back().unwrap_or(range.start))..range.end;
            assert!(shown[rest].bytes().all(|byte| byte == b'*'), "seed {seed}: {shown}");
        }
    }
}

#[test]
fn a_streamed_message_never_shows_a_value_and_keeps_no_part_of_it() {
    let value = "sk-live-4f9ä2c7e1b8d3a6f5c0e";
    let (mask, text) = (mask(&[value]), format!("é sk-liv {value} and {value}."));
    let stars = "*".repeat(value.len());
    for seed in 0..500 {
        let (mut random, mut rest, mut message) = (Rng::with_seed(seed), &text[..], String::new());
        while !rest.is_empty() {
            let (more, after) = rest.split_at(rest.ceil_char_boundary(random.usize(1..24)));
            message = mask.text(&(message.clone() + &mask.continuation(&message, more)));
            assert!(!message.contains("4f9ä"), "seed {seed}: {message}");
            rest = after;
        }
        assert_eq!(message, format!("é sk-liv {stars} and {stars}."), "seed {seed}");
    }
}

#[test]
fn a_value_is_found_as_terminals_and_json_write_it() {
    let mask = mask(&["pä\"ss\\word", "first\nthe second line is long\n", "short"]);
    assert_eq!(mask.text(r#"{"a":"pä\"ss\\word"}"#), r#"{"a":"*************"}"#);
    assert_eq!(mask.text(r#""p\u00e4\"ss\\word""#), r#""*****************""#);
    let long = "*".repeat(23);
    assert_eq!(mask.text("first\r\nthe second line is long\r\n"), format!("*****\r\n{long}\r\n"));
    assert_eq!(mask.text("2: the second line is long, short"), format!("2: {long}, short"));
    // More lines than the vector search takes.
    let key: String = (0..200).map(|line| format!("line {line:03} of a long key\n")).collect();
    assert_eq!(self::mask(&[&key]).text("> line 177 of a long key"), format!("> {}", &long[1..]));
    assert_eq!(format!("{:?}", secret("hunter2")), "Secret(..)");
}

#[test]
fn a_wrong_passphrase_or_any_damage_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (path, key) = (folder.path().join("secrets.enc"), folder.path().join("passphrase"));
    let (mut file, names) = (EncryptedFile::default(), ["a".to_owned(), "b".to_owned()]);
    std::fs::write(&key, "\u{feff}open sesame\r\n").unwrap();
    file.write(&path, &key, "a", Some(secret("the value"))).unwrap();
    let whole = std::fs::read(&path).unwrap();
    assert!(!whole.windows(9).any(|part| part == b"the value"));

    // Damage to the salt would cost a derivation each, and reads as a wrong passphrase does.
    let flipped = (0..20).chain(36..whole.len()).map(|at| {
        let mut bytes = whole.clone();
        bytes[at] ^= 1;
        bytes
    });
    for damaged in flipped.chain((0..whole.len()).map(|length| whole[..length].to_vec())) {
        std::fs::write(&path, &damaged).unwrap();
        let problem = file.write(&path, &key, "b", Some(secret("another"))).unwrap_err();
        assert!(problem.report().contains("damaged"), "{problem}");
        assert_eq!(std::fs::read(&path).unwrap(), damaged);
    }
    std::fs::write(&path, &whole).unwrap();
    std::fs::write(&key, "open barley").unwrap();
    assert!(file.write(&path, &key, "a", None).unwrap_err().message.contains("does not open"));
    std::fs::write(&key, "open sesame").unwrap();
    assert_eq!(file.read(&path, &key, &names).unwrap(), [Some(secret("the value")), None]);
}

#[test]
fn a_credential_is_for_one_host_and_port_over_https() {
    let granted = Authority::parse("https://GitHub.com/owner/repo.git").ok();
    for same in ["github.com", "GITHUB.COM:443"] {
        assert_eq!(Authority::asked("https", same), granted);
    }
    for other in ["github.com:8443", "github.com.example", "a@github.com", "github.com:", ""] {
        assert_ne!(Authority::asked("https", other), granted, "{other}");
    }
    assert_eq!(Authority::asked("http", "github.com"), None);
    assert_eq!(Authority::parse("[::1]:8443").unwrap().to_string(), "https://[::1]:8443");
    assert!(Authority::parse("git@github.com:owner/repo").is_err());
    assert!(git::answer("user", &secret("one\nhost=other")).is_err());
}
