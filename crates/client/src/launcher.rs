//! Starts the runtime and reaches its socket.

use std::process::Stdio;
use std::time::{Duration, Instant};

use lumbridge_core::{Problem, ProblemKind};
use lumbridge_home::{Home, executables};
use tokio::net::UnixStream;

use crate::Start;

const START_DEADLINE: Duration = Duration::from_secs(30);
const RETRY_PAUSE: Duration = Duration::from_millis(10);

/// Connects, starting the runtime if `start` allows.
pub(crate) async fn reach(home: &Home, start: Start) -> Result<UnixStream, Problem> {
    let deadline = Instant::now() + START_DEADLINE;
    loop {
        if let Some(stream) = connect(home).await? {
            return Ok(stream);
        }
        let is_sandboxed = std::env::var_os(lumbridge_core::environment::SANDBOX).is_some();
        if start == Start::Never
            || is_sandboxed
            || (start == Start::UnlessStopped && home.stop_marker().exists())
        {
            return Err(not_running());
        }
        if Instant::now() > deadline {
            return Err(Problem::refused("the runtime did not start answering within 30 s")
                .hint("`lumbridge runtime logs` may say why"));
        }
        if is_running(home) {
            // Another client's runtime is on its way up or down.
            tokio::time::sleep(RETRY_PAUSE).await;
        } else {
            spawn(home, start).await?;
        }
    }
}

pub(crate) fn not_running() -> Problem {
    Problem::new(ProblemKind::Unreachable, "the runtime is stopped")
        .hint("`lumbridge runtime start` starts it; sessions go on meanwhile")
}

async fn connect(home: &Home) -> Result<Option<UnixStream>, Problem> {
    use std::io::ErrorKind::{NotFound, PermissionDenied};
    let failed = |error| Problem::io(format!("connect in {}", home.run().display()), &error);
    if !home.run().exists() {
        return Ok(None);
    }
    let socket = match home.runtime_socket() {
        Err(error) if error.kind() == NotFound => return Ok(None),
        socket => socket.map_err(failed)?,
    };
    let stream = match UnixStream::connect(socket).await {
        Ok(stream) => stream,
        Err(error) if error.kind() == PermissionDenied => return Err(failed(error)),
        Err(_) => return Ok(None),
    };
    // The token goes only to a process of the same user.
    if stream.peer_cred().map_err(failed)?.uid() != lumbridge_home::user::uid() {
        return Err(Problem::new(ProblemKind::Denied, "the runtime belongs to another user")
            .hint("set LUMBRIDGE_HOME to a folder of your own"));
    }
    Ok(Some(stream))
}

/// Whether a runtime holds the instance's lock, answering or not.
pub fn is_running(home: &Home) -> bool {
    std::fs::File::open(home.runtime_lock())
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock)))
}

/// Returns once the runtime listens, or has found another that holds the lock.
async fn spawn(home: &Home, start: Start) -> Result<(), Problem> {
    let program = executables::find(executables::RUNTIME)?;
    let output = tokio::process::Command::new(&program)
        .arg("--detach")
        .args((start != Start::Always).then_some("--revive"))
        .env_clear()
        .envs(home.environment())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| Problem::io(format!("start {}", program.display()), &error))?
        // The detached runtime keeps standard error open until it is ready.
        .wait_with_output();
    let Ok(output) = tokio::time::timeout(START_DEADLINE, output).await else {
        return Ok(());
    };
    let output = output.map_err(|error| Problem::io("start the runtime", &error))?;
    let report = String::from_utf8_lossy(&output.stderr);
    match reported(&report) {
        Some(problem) => Err(problem),
        None if output.status.success() => Ok(()),
        None => Err(Problem::internal(format!("the runtime did not start: {}", report.trim()))),
    }
}

/// The problem that another of our executables has printed.
pub fn reported(report: &str) -> Option<Problem> {
    let field = |label| report.lines().find_map(|line| line.strip_prefix(label));
    Some(Problem {
        hint: field("hint: ").map(str::to_owned),
        ..Problem::refused(field("error: ")?)
    })
}
