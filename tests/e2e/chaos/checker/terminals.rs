//! A terminal against its program's own files: every byte in and out, each start, and its end.

use std::ops::Range;
use std::os::unix::fs::FileExt;

use base64::Engine;
use serde_json::Value;

use crate::chaos::ledger::{Breach, Ending, Terminal};
use crate::chaos::site::Site;
use crate::chaos::world::{Going, World, text};

const QUERY: &str = "\x1b[5n";
const REPLY: &str = "\x1b[0n";
/// The program notes each write first, so a kill can come between the two.
const LAST_WRITE_BYTES: u64 = 8 * 1024;

/// A row of `output --json`.
pub struct Piece {
    range: Range<u64>,
    /// Nothing for a gap.
    bytes: Option<Vec<u8>>,
}

impl Piece {
    pub fn from_json(row: &Value) -> Self {
        let decode = |text| base64::engine::general_purpose::STANDARD.decode(text).unwrap();
        let (start, bytes) =
            (row["sequence"].as_u64().unwrap(), row["base64"].as_str().map(decode));
        let length =
            bytes.as_ref().map_or_else(|| row["gap"].as_u64().unwrap(), |it| it.len() as u64);
        Self { range: start..start + length, bytes }
    }
}

fn label(terminal: &Terminal) -> String {
    format!("{} ({})", terminal.key, terminal.id)
}

/// Checks a piece that a client was given, and returns where the next must start.
pub fn followed(world: &World, key: &str, expected: u64, piece: &Piece) -> u64 {
    let Piece { range, bytes } = piece;
    let (label, mut at_risk) = world.ledger.terminal(key, |it| (label(it), it.at_risk.clone()));
    let find = |breach, what: &str| world.ledger.find(breach, format!("{label}: {range:?} {what}"));
    if range.start != expected {
        let breach = if range.start < expected { Breach::DoneTwice } else { Breach::LostOutput };
        find(breach, &format!("came after {expected}"));
    }
    if let Some(bytes) = bytes {
        let (notes, mut written) =
            (world.ledger.path(&format!("{key}.1.out")), vec![0; bytes.len()]);
        let read =
            std::fs::File::open(notes).and_then(|it| it.read_exact_at(&mut written, range.start));
        if read.is_err() || written != *bytes {
            find(Breach::LostOutput, "is not what the program wrote");
        }
        world.ledger.terminal(key, |it| it.witnessed = it.witnessed.max(range.end));
    } else {
        at_risk.sort_by_key(|it| it.start);
        let reach = |end: u64, it: &Range<u64>| if it.start <= end { end.max(it.end) } else { end };
        if at_risk.iter().fold(range.start, reach) < range.end {
            find(
                Breach::LostOutput,
                &format!("is a gap, and the disk was full only for {at_risk:?}"),
            );
        }
    }
    range.end
}

/// Checks what is stored up to `limit`, and gives its end and its gaps.
fn stored(world: &World, site: &Site, it: &Terminal, limit: u64) -> Going<(u64, Vec<Range<u64>>)> {
    let (mut end, mut gaps) = (0, Vec::<Range<u64>>::new());
    let rows = world.rows(site, &["output", &it.id])?;
    for mut piece in rows.iter().map(Piece::from_json).filter(|piece| piece.range.start < limit) {
        piece.range.end = piece.range.end.min(limit);
        let length = (piece.range.end - piece.range.start) as usize;
        piece.bytes.iter_mut().for_each(|bytes| bytes.truncate(length));
        end = followed(world, &it.key, end, &piece);
        gaps.extend(piece.bytes.is_none().then_some(piece.range));
    }
    Ok((end, gaps))
}

pub fn at_its_end(world: &World, site: &Site, key: &str) -> Going {
    let (ledger, it) = (&world.ledger, world.ledger.terminal(key, |it| it.clone()));
    let row = world.look(site, &["wait", &it.id, "--exit"])?;
    let (label, was_killed) = (label(&it), ledger.kills(&it.id) > 0);
    let is_lost = row["state"] == "lost" && row["exit_code"].is_null();
    let is_as_asked = match it.ending {
        Ending::Exit(status) => row["exit_code"] == status,
        Ending::Kill => row["signal"].is_i64(),
        Ending::Unasked => false,
    };
    if !(is_as_asked || (is_lost && was_killed)) {
        let breach = if was_killed { Breach::Misreported } else { Breach::Bystander };
        let (state, status) = (text(&row, "state"), &row["exit_code"]);
        ledger.find(breach, format!("{label} is {state} with {status}, after {:?}", it.ending));
    }
    check_input(world, &it, is_as_asked);

    let (end, gaps) = stored(world, site, &it, u64::MAX)?;
    let written = ledger.path(&format!("{key}.1.out")).metadata().map_or(0, |it| it.len());
    let owed = match it.ending {
        Ending::Exit(_) if is_as_asked => written,
        Ending::Kill if is_as_asked => written.saturating_sub(LAST_WRITE_BYTES),
        // What a killed keeper still held was never acknowledged.
        _ => 0,
    };
    if end < owed.max(it.witnessed) {
        let seen = it.witnessed;
        ledger.find(
            Breach::LostOutput,
            format!("{label} ends at {end}: {written} written, {seen} seen"),
        );
    }
    ledger.count("terminals", 1);
    ledger.count("terminals lost with their keepers", is_lost.into());
    ledger.count("bytes of output compared", end);
    ledger.count(
        "bytes of output in gaps of a full disk",
        gaps.iter().map(|it| it.end - it.start).sum(),
    );
    ledger.terminal(key, |it| it.stored = Some((end, gaps)));
    Ok(())
}

fn check_input(world: &World, it: &Terminal, is_whole: bool) {
    let (ledger, label) = (&world.ledger, label(it));
    let read = |name: &str| ledger.read(&format!("{}.1.{name}", it.key));
    let heard = read("in");
    let (replies, queries) = (heard.matches(REPLY).count(), read("out").matches(QUERY).count());
    if replies > queries {
        ledger
            .find(Breach::DoneTwice, format!("{label} got {replies} replies to {queries} queries"));
    }
    let heard = heard.replace(REPLY, "");
    let arrived: Vec<&str> =
        heard.split_inclusive('\n').filter_map(|it| it.strip_suffix('\n')).collect();
    let sent: Vec<&str> = it.sent.iter().map(String::as_str).collect();
    let missing = super::missing(world, &label, &sent, &arrived);
    // A killed keeper takes the end of the input with it, and nothing from the middle.
    if !missing.is_empty() && (is_whole || !sent.ends_with(&missing)) {
        ledger.find(Breach::LostInput, format!("{label} never got {:.60}", missing[0]));
    }
    if is_whole && it.columns > 0 && read("size") != it.columns.to_string() {
        ledger.find(Breach::LostMutation, format!("{label} was never {} columns wide", it.columns));
    }
}

/// An ended session still has what it had, and has run as often as it was asked to.
pub fn later(world: &World, site: &Site, key: &str) -> Going {
    let (ledger, it) = (&world.ledger, world.ledger.terminal(key, |it| it.clone()));
    let label = label(&it);
    let (mut end, mut gaps) = it.stored.clone().unwrap();
    // A full disk may have kept the length of a last gap from being stored.
    while let Some(last) = gaps.pop_if(|gap| gap.end == end) {
        end = last.start;
    }
    let now = stored(world, site, &it, end)?;
    if now != (end, gaps) {
        ledger
            .find(Breach::LostOutput, format!("{label} had {:?}, and now has {now:?}", it.stored));
    }
    let row = world.look(site, &["wait", &it.id, "--exit"])?;
    if row["name"] != it.name {
        ledger.find(Breach::LostMutation, format!("{label} is not called {}", it.name));
    }
    let starts = ledger.read(&format!("{key}.starts"));
    if starts.lines().count() > 1 + it.restarts {
        ledger.find(Breach::DoneTwice, format!("{label} started too often: {starts:?}"));
    }
    if let Some(start) = starts.lines().find(|line| line.split(' ').skip(1).ne(["0", "1", "2"])) {
        ledger
            .find(Breach::LeakedDescriptor, format!("{label} inherited more than three: {start}"));
    }
    Ok(())
}
