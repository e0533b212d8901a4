//! Runs a project's dev server, and finds where it serves.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use regex::Regex;

use crate::{Group, Order};

/// A port says nothing when it opens, so it is tried this often. The gate's timeout ends the wait.
const PROBE_INTERVAL: Duration = Duration::from_millis(50);
const MAX_LINE_BYTES: u64 = 16 << 10;
const MAX_ANNOUNCED: usize = 16;

/// Colours may stand between the host and the port.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"http://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(?:\x1b\[[0-9;]*m)*([0-9]{2,5})",
    )
    .expect("a valid pattern")
});

#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    #[error("the {0} script failed ({1})")]
    Preparation(String, ExitStatus),
    #[error("the run script ended before it served a page ({0})")]
    Ended(ExitStatus),
    #[error("the scripts could not be run: {0}")]
    Io(#[from] std::io::Error),
}

pub struct Server {
    /// Such as `http://localhost:5173`.
    pub origin: String,
    _process: Group,
}

impl Server {
    /// Returns once it takes connections. Its output goes to ours.
    pub fn start(order: &Order, folder: &Path) -> Result<Self, ServerError> {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let shell = |text: &str| {
            let mut command = Command::new("/bin/sh");
            command.args(["-c", "--", text]).current_dir(folder).stdin(Stdio::null());
            command.envs(["LUMBRIDGE_PORT", "EMDASH_PORT"].map(|name| (name, port.to_string())));
            command
        };
        for (name, text) in &order.preparations {
            let status = shell(text).status()?;
            if !status.success() {
                return Err(ServerError::Preparation(name.clone(), status));
            }
        }
        let (output, writer) = std::io::pipe()?;
        let mut process = {
            let mut command = shell(&order.server);
            command.stdout(writer.try_clone()?).stderr(writer).process_group(0);
            Group(command.spawn()?)
        };
        let (announce, announced) = mpsc::sync_channel(MAX_ANNOUNCED);
        let relay = std::thread::spawn(move || relay(output, &announce));
        let mut ports = vec![port];
        loop {
            ports.extend(announced.try_iter().take(MAX_ANNOUNCED.saturating_sub(ports.len())));
            if let Some(port) = ports.iter().copied().find(|&port| is_open(port)) {
                return Ok(Self { origin: format!("http://localhost:{port}"), _process: process });
            }
            // One that succeeded may have left its server in the background, with our pipe.
            if let Some(status) = process.0.try_wait()?
                && (!status.success() || relay.is_finished())
            {
                // Lets its last words through.
                std::thread::sleep(PROBE_INTERVAL);
                return Err(ServerError::Ended(status));
            }
            std::thread::sleep(PROBE_INTERVAL);
        }
    }
}

fn is_open(port: u16) -> bool {
    let addresses: [SocketAddr; 2] =
        [(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()];
    TcpStream::connect(&addresses[..]).is_ok()
}

fn relay(output: impl Read, announce: &mpsc::SyncSender<u16>) {
    let (mut output, mut line) = (BufReader::new(output), Vec::new());
    while let Ok(1..) = output.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line) {
        let _ = std::io::stdout().write_all(&line);
        if let Some(port) = announced_port(&String::from_utf8_lossy(&line)) {
            let _ = announce.try_send(port);
        }
        line.clear();
    }
}

fn announced_port(line: &str) -> Option<u16> {
    ADDRESS.captures(line)?[1].parse().ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_local_address_is_followed() {
        let vite = "  ➜  Local:   \x1b[36mhttp://localhost:\x1b[1m5173\x1b[22m/\x1b[39m";
        assert_eq!(super::announced_port(vite), Some(5173));
        assert_eq!(super::announced_port("see http://example.com:8080/"), None);
    }
}
