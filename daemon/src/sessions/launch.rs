//! Checks what is to be run, and says why it could not be.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use lumbridge_core::Problem;
use lumbridge_keeper::protocol::{Launch, LaunchFailed, Variable};

use super::login::{Variables, login_name};
use super::record::LaunchSpec;

/// They are stored with the session. Those of the caller's own environment are not counted.
const MAX_VARIABLES: usize = 1000;

/// The prelude has no say in the command's input, output or arguments, and a fault in it stops nothing.
const AFTER_PRELUDE: &str =
    r#"prelude() { command eval "$1" </dev/null >&2; }; prelude "$1"; shift; exec "$@""#;

fn bytes(text: impl Into<OsString>) -> Bytes {
    text.into().into_vec().into()
}

pub fn check(spec: &LaunchSpec) -> Result<(), Problem> {
    if spec.env.len() > MAX_VARIABLES {
        let message = format!("a session can be given at most {MAX_VARIABLES} variables");
        return Err(Problem::invalid(message).hint("pass the rest in a file"));
    }
    if let Some(name) = spec.env.keys().find(|name| name.is_empty() || name.contains(['=', '\0'])) {
        return Err(
            Problem::invalid(format!("{name:?} is not a variable's name")).hint("give NAME=VALUE")
        );
    }
    if spec.command.iter().chain(spec.env.values()).any(|text| text.contains('\0')) {
        return Err(Problem::invalid("an argument or variable holds a NUL byte")
            .hint("pass such data in a file"));
    }
    let cwd = Path::new(&spec.cwd);
    let unusable = |reason: &dyn std::fmt::Display| {
        Problem::invalid(format!("cannot start in {cwd:?}: {reason}"))
            .hint("make the folder, or start in another with `lumbridge run --cwd`")
    };
    match cwd.metadata() {
        _ if !cwd.is_absolute() => Err(unusable(&"the path is not absolute")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(unusable(&"there is no such folder"))
        }
        Err(error) => Err(unusable(&error)),
        Ok(metadata) if !metadata.is_dir() => Err(unusable(&"it is not a folder")),
        Ok(_) => {
            rustix::fs::access(cwd, rustix::fs::Access::EXEC_OK).map_err(|error| unusable(&error))
        }
    }
}

/// The launch, less what the journal and the runtime add.
pub fn prepare(spec: &LaunchSpec, variables: Variables) -> Result<Launch, Problem> {
    let name = spec.command.first().map_or("", String::as_str);
    let mut arguments: Vec<Bytes> = spec.command.iter().map(bytes).collect();
    let program = if spec.prelude.is_empty() {
        find_program(name, variables.get(OsStr::new("PATH")), spec.cwd.as_ref())?
    } else {
        // The prelude may be what puts the program on PATH.
        arguments.splice(..0, ["sh", "-c", AFTER_PRELUDE, "sh", &spec.prelude].map(bytes));
        "/bin/sh".into()
    };
    // A login would reset the PATH that a prelude has set.
    if spec.login && spec.prelude.is_empty() {
        arguments[0] = bytes(login_name(&program));
    }
    let variable = |(name, value)| Variable { name: bytes(name), value: bytes(value) };
    Ok(Launch {
        program: bytes(program),
        arguments,
        environment: variables.into_iter().map(variable).collect(),
        cwd: bytes(&spec.cwd),
        pipes: spec.pipes,
        ..Launch::default()
    })
}

fn find_program(name: &str, path: Option<&OsString>, cwd: &Path) -> Result<PathBuf, Problem> {
    which::which_in(name, path, cwd).map_err(|_| {
        let file = cwd.join(name);
        let cannot = |reason: &str| Problem::invalid(format!("cannot run {name:?}: {reason}"));
        if name.contains('/') && file.is_dir() {
            cannot("it is a folder").hint("use --cwd to start in a folder")
        } else if name.contains('/') && file.exists() {
            cannot("it is not executable").hint("allow it with `chmod +x`")
        } else if name.contains([' ', '|', ';']) {
            cannot("no such program was found")
                .hint("give the program and each argument as separate words, or use `sh -c`")
        } else {
            cannot("no such program was found")
                .hint("check the name, or give the program's full path")
        }
    })
}

pub fn explain(program: &[u8], failure: &LaunchFailed) -> Problem {
    let program = PathBuf::from(OsString::from_vec(program.to_vec()));
    let cannot = |reason: &str| Problem::invalid(format!("cannot run {program:?}: {reason}"));
    match (failure.errno, interpreter(&program)) {
        (libc::ENOENT, Some(line)) if line.ends_with('\r') => {
            cannot("its interpreter line ends in a carriage return")
                .hint("save the file with Unix line ends")
        }
        (libc::ENOENT | libc::EACCES | libc::ENOTDIR, Some(line)) => {
            cannot(&format!("its interpreter {:?} cannot be run", line.trim()))
                .hint("correct the #! line")
        }
        (libc::E2BIG, _) => {
            cannot("its arguments and variables are too long").hint("pass large data in a file")
        }
        _ => cannot(&failure.message).hint("check that it runs from a shell"),
    }
}

fn interpreter(program: &Path) -> Option<String> {
    let mut start = Vec::new();
    std::fs::File::open(program).ok()?.take(256).read_to_end(&mut start).ok()?;
    let line = start.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?;
    Some(String::from_utf8_lossy(line).into_owned())
}
