//! What ssh runs to ask a question. It passes that to the runtime, and prints the user's answer.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::ExitCode;

use lumbridge_remote::question::{ANSWERED, MAX_QUESTION_BYTES, PROGRAM, SOCKET_VARIABLE};

/// Nothing unless this program was run by that name.
pub fn main() -> Option<ExitCode> {
    let mut arguments = std::env::args_os();
    if !Path::new(&arguments.next()?).ends_with(PROGRAM) {
        return None;
    }
    let asked = ask(&arguments.next().unwrap_or_default().to_string_lossy());
    Some(if asked.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn ask(prompt: &str) -> io::Result<()> {
    let mut runtime = UnixStream::connect(std::env::var_os(SOCKET_VARIABLE).unwrap_or_default())?;
    let mut question =
        format!("{}\n{prompt}", std::env::var("SSH_ASKPASS_PROMPT").unwrap_or_default());
    question.truncate(question.floor_char_boundary(MAX_QUESTION_BYTES as usize));
    runtime.write_all(format!("{question}\0").as_bytes())?;
    let mut reply = Vec::new();
    runtime.read_to_end(&mut reply)?;
    let answer = reply.strip_prefix(&[ANSWERED]).ok_or(io::ErrorKind::PermissionDenied)?;
    io::stdout().write_all(&[answer, b"\n"].concat())
}
