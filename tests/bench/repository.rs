//! A repository of 50,000 source files.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::subjects::Subject;

const FILES: usize = 50_000;
const FILES_IN_A_FOLDER: usize = 50;
pub const LINES_IN_A_FILE: usize = 50;

/// Git with no settings but the subject's own.
pub fn git(subject: &Subject, folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    command.args(arguments).current_dir(folder).env_clear().env("HOME", subject.folder());
    command.env("PATH", std::env::var_os("PATH").unwrap()).stdout(Stdio::null());
    command
}

pub fn run_git(subject: &Subject, folder: &Path, arguments: &[&str]) {
    assert!(git(subject, folder, arguments).status().unwrap().success(), "{arguments:?}");
}

pub fn file_name(number: usize) -> String {
    let folder = number / FILES_IN_A_FOLDER;
    format!("area{}/part{folder}/file{number}.rs", folder % 20)
}

/// `name` is on every line, so another name changes them all.
pub fn source(number: usize, name: &str) -> String {
    let line = |line| format!("pub const {name}_{line}: (u32, &str) = ({number}, \"text\");\n");
    (0..LINES_IN_A_FILE).map(line).collect()
}

/// Makes `large` in the subject's folder, with one commit on `main` checked out.
pub fn large(subject: &Subject) -> PathBuf {
    with_files(subject, FILES)
}

pub fn with_files(subject: &Subject, files: usize) -> PathBuf {
    let settings = "[user]\nname = Bench\nemail = bench@example.org\n[gc]\nauto = 0\n";
    std::fs::write(subject.folder().join(".gitconfig"), settings).unwrap();
    run_git(subject, subject.folder(), &["init", "-q", "-b", "main", "large"]);
    let top = subject.folder().join("large");
    let mut import =
        git(subject, &top, &["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut input = std::io::BufWriter::new(import.stdin.take().unwrap());
    writeln!(
        input,
        "commit refs/heads/main\ncommitter Bench <bench@example.org> 0 +0000\ndata 5\nStart"
    )
    .unwrap();
    for number in 0..files {
        let text = source(number, "OLD");
        writeln!(input, "M 100644 inline {}\ndata {}\n{text}", file_name(number), text.len())
            .unwrap();
    }
    drop(input);
    assert!(import.wait().unwrap().success());
    run_git(subject, &top, &["reset", "-q", "--hard"]);
    top
}
