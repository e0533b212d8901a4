//! `lumbridge remote connect --stdio`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use lumbridge_client::{Start, launcher};
use lumbridge_core::{Problem, ProblemKind, environment};
use lumbridge_home::Home;
use lumbridge_remote::marker::{HTTP2_PREFACE, MAX_PREAMBLE_BYTES, Marker};
use rustix::event::{PollFd, PollFlags};

use super::{logout, say};
use crate::context::Context;

const BUFFER_BYTES: usize = 64 * 1024;
/// For the runtime to answer what it has, once the input has ended.
const LAST_WORDS: Duration = Duration::from_secs(2);

pub async fn run(context: &Context, unless_stopped: bool) -> Result<(), Problem> {
    if io::stdin().is_terminal() {
        return Err(Problem::refused("a link cannot run on a terminal")
            .hint("`lumbridge host add`, on the other machine, runs this by itself"));
    }
    say(&Marker::Starting);
    let home = context.home();
    let logout = logout::look().await;
    if !launcher::is_running(home) {
        logout.start_runtime_apart(home, unless_stopped).await;
    }
    let start = if unless_stopped { Start::UnlessStopped } else { Start::Always };
    let connection = match context.client.connection(start).await {
        Err(problem) if problem.kind == ProblemKind::Unreachable && home.stop_marker().exists() => {
            say(&Marker::Stopped);
            return Err(problem);
        }
        connection => connection?,
    };
    let runtime = open_link(home).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound if serves_no_links(home) => {
            let message =
                format!("its runtime, {}, is too old to be a host", connection.hello().version);
            Problem::new(ProblemKind::Incompatible, message)
        }
        _ => Problem::io("reach the runtime", &error),
    })?;
    logout.warning().inspect(|warning| say(&Marker::Warning(warning.clone())));
    say(&Marker::Ready);
    carry(runtime).await.map_err(|error| Problem::io("carry the link", &error))
}

/// A runtime that has both sockets makes the one for links first, and removes it last.
fn serves_no_links(home: &Home) -> bool {
    let is_there = |socket: io::Result<std::path::PathBuf>| socket.is_ok_and(|path| path.exists());
    is_there(home.runtime_socket())
        && !is_there(home.link_socket())
        && is_there(home.runtime_socket())
}

/// The token stays on this machine: the runtime takes it as that of every call that follows.
fn open_link(home: &Home) -> io::Result<UnixStream> {
    let token = match std::env::var_os(environment::TOKEN) {
        Some(token) => token.to_string_lossy().into_owned(),
        None => std::fs::read_to_string(home.owner_token())?,
    };
    let mut runtime = UnixStream::connect(home.link_socket()?)?;
    runtime.write_all(format!("{}\n", token.trim()).as_bytes())?;
    Ok(runtime)
}

/// A thread for each way, so that a key costs one read and one write. Ends when either way does.
async fn carry(runtime: UnixStream) -> io::Result<()> {
    let input = Waiting(io::stdin().as_fd().try_clone_to_owned()?.into());
    let output = Waiting(io::stdout().as_fd().try_clone_to_owned()?.into());
    let (mut to_runtime, closer) = (runtime.try_clone()?, runtime.try_clone()?);
    let inward = tokio::task::spawn_blocking(move || {
        let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
        skip_to_preface(&mut input)?;
        to_runtime.write_all(HTTP2_PREFACE)?;
        pump(input, to_runtime)
    });
    let outward = tokio::task::spawn_blocking(move || {
        pump(BufReader::with_capacity(BUFFER_BYTES, runtime), output)
    });
    let input_ended = async {
        let _ = (inward.await, closer.shutdown(Shutdown::Write));
        tokio::time::sleep(LAST_WORDS).await;
    };
    // After the start marker nothing but the API may be written, so a failure is only an end.
    tokio::select! {
        () = input_ended => Ok(()),
        _ = outward => Ok(()),
    }
}

/// A forced command is sent the script that was meant for `/bin/sh`.
fn skip_to_preface(input: &mut impl BufRead) -> io::Result<()> {
    let (mut skipped, mut input) = (Vec::new(), input.take(MAX_PREAMBLE_BYTES as u64));
    while !skipped.ends_with(HTTP2_PREFACE) {
        if input.read_until(b'\n', &mut skipped)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(())
}

/// Not `io::copy`, which may splice, and hold a pipe's lock while it waits.
fn pump(mut from: impl BufRead, mut to: impl Write) -> io::Result<()> {
    loop {
        let bytes = from.fill_buf()?;
        if bytes.is_empty() {
            return Ok(());
        }
        to.write_all(bytes)?;
        let length = bytes.len();
        from.consume(length);
    }
}

/// A standard stream, unbuffered, that blocks even if whoever made it chose otherwise.
struct Waiting(File);

impl Waiting {
    fn again<T>(
        &self,
        wanted: PollFlags,
        mut call: impl FnMut(&File) -> io::Result<T>,
    ) -> io::Result<T> {
        loop {
            match call(&self.0) {
                Err(error)
                    if matches!(
                        error.kind(),
                        io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted
                    ) =>
                {
                    let _ = rustix::event::poll(&mut [PollFd::new(&self.0, wanted)], None);
                }
                done => return done,
            }
        }
    }
}

impl Read for Waiting {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.again(PollFlags::IN, |mut file| file.read(buffer))
    }
}

impl Write for Waiting {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.again(PollFlags::OUT, |mut file| file.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
