//! Worktrees, backups and archives that hold too much.

use std::io::Write;

use lumbridge_api::v1;
use lumbridge_client::Start;

use super::{Capped, limit};
use crate::support::block_on;

#[test]
fn too_many_preserved_files_make_no_task_and_a_huge_file_is_not_discarded() {
    let home = Capped::new();
    let task = home.new_task(&["fix"]);
    let most = limit("daemon/src/review/discard.rs", "MAX_BYTES");
    home.sh(&task, &format!("truncate -s {} huge; touch small", most + 1));
    home.refuses(&["task", "discard", "fix", "huge", "small"], "over 128 MiB");
    assert!(task.join("huge").exists() && task.join("small").exists());

    let most = limit("crates/workspace/src/preserve.rs", "MAX_FILES");
    home.sh(&home.shop(), &format!("mkdir go; cd go; seq 0 {most} | xargs touch"));
    home.ok(&["project", "set", "shop", "preserve", "go/*"]);
    let branches = || home.sh(&home.shop(), "git branch; git worktree list");
    let before = branches();
    home.refuses(&["task", "new", "more"], &format!("the limit is {most}"));
    assert_eq!((home.rows(&["task", "ls"]).len(), branches()), (1, before));
}

#[test]
fn a_git_that_writes_too_much_fails_only_its_command() {
    let home = Capped::new();
    let task = home.new_task(&["fix"]);
    home.sh(&task, "echo 61 >> list.txt");
    let flood = limit("crates/git/src/run.rs", "MAX_OUTPUT_BYTES") + 1;
    let script = format!(
        "#!/bin/sh\ncase \"$*\" in *diff-index*--patch*) exec head -c {flood} /dev/zero;; esac\n\
         PATH=${{PATH#*:}} exec git \"$@\"\n"
    );
    let folder = home.write_program("bin/git", &script).with_file_name("");
    let path = format!("{}:/usr/local/bin:/usr/bin:/bin", folder.display());
    let said = home.ran_with(&[("PATH", &path)], &["task", "diff", "fix"]).refused();
    assert!(said.contains("more than 256 MiB"), "{said}");
    assert!(home.ok(&["task", "diff", "fix"]).contains("+61"));
}

#[test]
fn one_backup_too_many_is_refused_until_another_ends() {
    let home = Capped::new();
    // More than a stream's buffers hold, so a backup that is not read stays under way.
    home.sh(&home.data, "mkdir -p attachments; head -c 8M /dev/urandom > attachments/noise");
    let most = limit("daemon/src/backup/service.rs", "AT_ONCE");
    block_on(async {
        let api = home.client().connection(Start::Never).await.unwrap();
        let (mut backups, mut held) =
            (v1::backups_client::BackupsClient::new(api.transport()), vec![]);
        for _ in 0..most {
            held.push(backups.take(v1::TakeBackupRequest {}).await.unwrap().into_inner());
        }
        home.refuses(&["backup", "saved"], &format!("{most} backups"));
        assert_eq!(home.sh(&home.shop(), "git status --short"), "");
        while held[0].message().await.unwrap().is_some() {}
        home.ok(&["backup", "saved"]);
    });
}

fn entry(kind: tar::EntryType, size: usize) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(kind);
    header.set_size(size as u64);
    header.set_mode(0o755);
    header
}

#[test]
fn a_backup_with_too_long_a_list_is_refused() {
    let home = Capped::new();
    let file = std::fs::File::create(home.shop().join("saved")).unwrap();
    let mut archive = tar::Builder::new(zstd::Encoder::new(file, 1).unwrap());
    let header = br#"{"format": 1}"#;
    let mut first = entry(tar::EntryType::Regular, header.len());
    archive.append_data(&mut first, "lumbridge-backup.json", &header[..]).unwrap();
    let mut add_folder = |name: &str| {
        let long = (tar::EntryType::GNULongName, name);
        for (kind, data) in [long, (tar::EntryType::Directory, "")] {
            archive.append_data(&mut entry(kind, data.len()), "long", data.as_bytes()).unwrap();
        }
    };
    add_folder("recovery");
    // Long names fill the list with few entries.
    let long = "x".repeat(60_000);
    for at in 0..=limit("crates/backup/src/listing.rs", "MAX_BYTES") / long.len() {
        add_folder(&format!("recovery/{at}{long}"));
    }
    archive.into_inner().unwrap().finish().unwrap();
    home.refuses(&["restore", "saved", "--replace"], "160 MiB");
    assert_eq!(home.rows(&["project", "ls"]).len(), 1);
}

#[test]
fn an_archive_to_install_is_refused_by_its_headers() {
    let home = Capped::new();
    home.ok(&["host", "add", "box", "--via", "false", "--no-connect"]);
    let most = limit("daemon/src/hosts/build.rs", "MAX_UNPACKED_BYTES");
    for (kind, size, words) in [
        (tar::EntryType::Regular, most + 1, "unpacks to more than 4 GiB"),
        // The tar reader would hold this in memory.
        (tar::EntryType::GNULongName, 1 << 30, "is damaged"),
    ] {
        let mut header = entry(kind, size);
        header.set_path("lumbridge").unwrap();
        header.set_cksum();
        let mut file = std::fs::File::create(home.shop().join("build.tar")).unwrap();
        file.write_all(header.as_bytes()).unwrap();
        file.set_len(size as u64 + 2048).unwrap();
        home.refuses(&["host", "install", "box", "--from", "build.tar"], words);
    }
}
