use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;

use lumbridge_core::Problem;
use tar::EntryType;

use crate::*;

const ODD_NAME: &str = "recovery/w/files/a\\b\nc";

fn header(format: u32) -> Header {
    Header { format, version: "9.9.9".into(), host_id: "h".into(), ..Header::default() }
}

fn sample(format: u32) -> Vec<u8> {
    let source = tempfile::tempdir().unwrap();
    let files = source.path().join("recovery/w/files");
    fs::create_dir_all(files.join("empty")).unwrap();
    fs::write(source.path().join(ODD_NAME), "odd").unwrap();
    fs::write(files.join("long".repeat(50)), "#!/bin/sh").unwrap();
    fs::set_permissions(files.join("long".repeat(50)), PermissionsExt::from_mode(0o755)).unwrap();
    symlink("../../elsewhere", files.join("link")).unwrap();
    let mut writer = Writer::new(Vec::new(), &header(format), |_| {}).unwrap();
    writer.bytes(DATABASE.as_ref(), b"rows", None).unwrap();
    writer.bytes("sessions/s/0.journal".as_ref(), b"some output", None).unwrap();
    for store in ["recovery", "evidence"] {
        writer.tree(store.as_ref(), &source.path().join(store)).unwrap();
    }
    writer.finish().unwrap().0
}

/// Unpacks into `home`, and checks that nothing else appears beside it.
fn unpack(bytes: &[u8], only_database: bool) -> Result<(tempfile::TempDir, Contents), Problem> {
    let top = tempfile::tempdir().unwrap();
    let (file, into) = (top.path().join("backup"), &top.path().join("home"));
    fs::write(&file, bytes).and_then(|()| fs::create_dir(into)).unwrap();
    let read = read(&file, &Unpack { into, only_database, room: 1 << 20 });
    assert_eq!(top.path().read_dir().unwrap().count(), 2);
    read.map(|contents| (top, contents))
}

#[track_caller]
fn refusal(bytes: &[u8]) -> String {
    unpack(bytes, false).unwrap_err().message
}

/// A good header, and then entries of each name, kind and stated size.
fn forged(entries: &[(&str, EntryType, u64)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    let json = serde_json::to_vec(&header(FORMAT)).unwrap();
    let first = (HEADER, EntryType::Regular, json.len() as u64);
    for &(name, kind, size) in [&first].into_iter().chain(entries) {
        let mut entry = tar::Header::new_gnu();
        entry.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        entry.set_link_name("../../..").unwrap();
        entry.set_entry_type(kind);
        entry.set_size(size);
        entry.set_cksum();
        let filler = vec![b'x'; size.min(200_000) as usize];
        archive.append(&entry, if name == HEADER { &json[..] } else { &filler[..] }).unwrap();
    }
    zstd::encode_all(&archive.into_inner().unwrap()[..], 1).unwrap()
}

#[test]
fn files_come_back_as_they_were() {
    let (top, contents) = unpack(&sample(FORMAT), false).unwrap();
    assert_eq!((contents.header, contents.files, contents.bytes), (header(FORMAT), 5, 27));
    let home = top.path().join("home");
    let files = home.join("recovery/w/files");
    assert_eq!(fs::read(home.join("sessions/s/0.journal")).unwrap(), b"some output");
    assert_eq!(fs::read(home.join(ODD_NAME)).unwrap(), b"odd");
    assert_eq!(files.join("long".repeat(50)).metadata().unwrap().mode() & 0o777, 0o755);
    assert_eq!(files.join("link").read_link().unwrap(), Path::new("../../elsewhere"));
    assert!(files.join("empty").is_dir());

    let (top, _) = unpack(&sample(FORMAT), true).unwrap();
    assert_eq!(top.path().join("home").read_dir().unwrap().count(), 1);
}

#[test]
fn every_truncation_and_every_changed_byte_is_refused() {
    let whole = sample(FORMAT);
    let plain = zstd::decode_all(&whole[..]).unwrap();
    for at in 0..whole.len() {
        assert!(unpack(&whole[..at], true).is_err(), "cut at {at}");
        let mut changed = whole.clone();
        changed[at] ^= 0x10;
        // A few bits of a frame say nothing of what it holds.
        let is_harmless = zstd::decode_all(&changed[..]).is_ok_and(|it| it == plain);
        assert!(is_harmless || unpack(&changed, true).is_err(), "changed at {at}");
    }
    assert!(refusal(&whole[..whole.len() - 1]).ends_with("it is cut short"));
    assert!(refusal(&[&whole[..], b"more"].concat()).contains("is damaged"));
}

#[test]
fn a_file_that_was_changed_and_packed_again_is_named() {
    let mut plain = zstd::decode_all(&sample(FORMAT)[..]).unwrap();
    let at = plain.windows(11).position(|it| it == b"some output").unwrap();
    plain[at] = b'S';
    let message = refusal(&zstd::encode_all(&plain[..], 1).unwrap());
    assert!(message.contains("sessions/s/0.journal does not match"), "{message}");
}

#[test]
fn nothing_is_written_outside_the_stores() {
    use EntryType::{Directory, Fifo, Link, Regular, Symlink};
    let folders = [("recovery", Directory, 0), ("recovery/w", Directory, 0)];
    let cases: [&[_]; 12] = [
        &[("../out", Regular, 1)],
        &[("recovery/../../out", Regular, 1)],
        &[("recovery/..", Directory, 0)],
        &[("/recovery/out", Regular, 1)],
        &[("run", Directory, 0)],
        &[("secrets.enc", Regular, 1)],
        &[("state.db", Symlink, 0)],
        &[("sessions", Directory, 0), ("sessions/s", Directory, 0), ("sessions/s/l", Symlink, 0)],
        &[("recovery/w/l", Symlink, 0), ("recovery/w/l/out", Regular, 1)],
        &[("recovery/w/l", Symlink, 0), ("recovery/w/l", Directory, 0)],
        &[("recovery/w/hard", Link, 0)],
        &[("recovery/w/pipe", Fifo, 0)],
    ];
    for case in cases {
        let message = refusal(&forged(&[&folders[..], case].concat()));
        assert!(message.ends_with("has no place in a backup"), "{case:?}: {message}");
    }
}

#[test]
fn sizes_are_refused_before_they_are_read() {
    let huge = refusal(&forged(&[(DATABASE, EntryType::Regular, 1 << 50)]));
    assert!(huge.contains("unpacks to more than the 1.0 MiB"), "{huge}");
    let name = refusal(&forged(&[("././@LongLink", EntryType::GNULongName, 1 << 32)]));
    assert!(name.ends_with("belongs to no file"), "{name}");
}

#[test]
fn other_files_and_later_formats_are_told_apart() {
    assert!(refusal(b"").contains("is not a Lumbridge backup"));
    assert!(refusal(&zstd::encode_all(&[7; 2000][..], 1).unwrap()).contains("is not a Lumbridge"));
    assert!(refusal(&sample(FORMAT + 1)).ends_with("a newer release of Lumbridge, 9.9.9"));
}
