//! A test's home as one file, with its user's repository, and a new home from that file.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use sqlx::{AssertSqlSafe, Connection, SqliteConnection};

use super::{Release, checkout};
use crate::support::{TestHome, block_on};

pub const FILE: &str = "home.tar.zst";
/// In the archive: the folder that the home was made in.
const ORIGIN: &str = "origin";
const LEFT_OUT: [&str; 5] = ["data/run", "data/logs", "data/reserve", "data/scratch", "bin"];

pub fn top(home: &TestHome) -> &Path {
    home.data.parent().unwrap()
}

/// Runs SQL on a database that no runtime has open, and gives the first column of each row.
pub fn sql(home: &TestHome, statements: &str) -> Vec<String> {
    block_on(async {
        let address = format!("sqlite:{}", home.data.join("state.db").display());
        let mut database = SqliteConnection::connect(&address).await.unwrap();
        let rows = sqlx::query_scalar(AssertSqlSafe(statements)).fetch_all(&mut database).await;
        database.close().await.unwrap();
        rows.unwrap()
    })
}

/// Fails on whatever would say whose machine made a fixture.
pub fn assert_anonymous(what: &str, contents: &[u8]) {
    let user = std::process::Command::new("id").arg("-un").output().unwrap().stdout;
    let machine = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let paths = [checkout().display().to_string(), std::env::var("HOME").unwrap()];
    let text = String::from_utf8_lossy(contents);
    for word in [String::from_utf8_lossy(&user).trim().to_owned(), machine].iter().chain(&paths) {
        for (at, _) in text.match_indices(word.as_str()) {
            let (before, after) = (&text[..at], &text[at + word.len()..]);
            let is_part = |it: char| it.is_alphanumeric() || it == '_';
            let is_key = after.starts_with("\":");
            let near: String = after.chars().take(60).collect();
            let is_other = before.ends_with(is_part) || after.starts_with(is_part) || is_key;
            assert!(is_other, "{what} names {word}, before {near:?}");
        }
    }
}

/// The runtime must have stopped.
pub fn record(home: &TestHome, release: &Release) {
    sql(home, "VACUUM");
    std::fs::write(top(home).join(ORIGIN), top(home).to_str().unwrap()).unwrap();
    let mut archive = tar::Builder::new(Vec::new());
    let name = |path: &Path| path.strip_prefix(top(home)).unwrap().to_str().unwrap().to_owned();
    let walk = walkdir::WalkDir::new(top(home)).min_depth(1).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|it| !LEFT_OUT.contains(&name(it.path()).as_str())) {
        let (entry, mut header) = (entry.unwrap(), tar::Header::new_gnu());
        let (name, kind) = (name(entry.path()), entry.file_type());
        let contents = match kind.is_file() {
            true => std::fs::read(entry.path()).unwrap(),
            false if kind.is_dir() => {
                header.set_entry_type(tar::EntryType::Directory);
                Vec::new()
            }
            false => continue,
        };
        assert_anonymous(&name, &zstd::decode_all(&contents[..]).unwrap_or(contents.clone()));
        header.set_mode(entry.metadata().unwrap().permissions().mode() & 0o777);
        header.set_size(contents.len() as u64);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(0);
        archive.append_data(&mut header, name, &contents[..]).unwrap();
    }
    release.write(FILE, zstd::encode_all(&archive.into_inner().unwrap()[..], 19).unwrap());
}

/// The release's home in a new folder, and the path of its first one.
pub fn unpack(release: &Release) -> (TestHome, String) {
    let home = TestHome::new();
    let tar = zstd::decode_all(&release.read(FILE)[..]).unwrap();
    let mut archive = tar::Archive::new(&tar[..]);
    archive.set_preserve_mtime(false);
    archive.unpack(top(&home)).unwrap();
    let old = std::fs::read_to_string(top(&home).join(ORIGIN)).unwrap();
    let new = top(&home).to_str().unwrap();
    // So a path can be replaced inside an encoded message.
    assert_eq!(old.len(), new.len());

    let columns =
        "SELECT format('UPDATE %s SET \"%s\" = CAST(replace(\"%s\", ''OLD'', ''NEW'') AS %s);',
            t.name, c.name, c.name, c.type)
        FROM sqlite_schema t, pragma_table_info(t.name) c
        WHERE t.type = 'table' AND c.type IN ('TEXT', 'BLOB') AND t.name NOT LIKE '%sqlx%'";
    let updates = sql(&home, columns).concat();
    sql(&home, &updates.replace("'OLD', 'NEW'", &format!("'{old}', '{new}'")));
    // A journal has checksums, and keeps its paths.
    let files = walkdir::WalkDir::new(top(&home)).into_iter().map(|it| it.unwrap().into_path());
    for file in files.filter(|it| it.is_file() && !it.starts_with(home.data.join("sessions"))) {
        if let Some(text) = std::fs::read_to_string(&file).ok().filter(|it| it.contains(&old)) {
            std::fs::write(file, text.replace(&old, new)).unwrap();
        }
    }
    (home, old)
}
