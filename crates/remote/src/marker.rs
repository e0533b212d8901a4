//! The lines that the far side says before the API starts, picked out of banners and shell noise.

use lumbridge_core::Problem;
use lumbridge_core::text::one_line;

use crate::{Cause, Fault, Tail};

/// Begins a line. The number changes only if an older release could not follow.
pub const PREFIX: &str = "LUMBRIDGE-LINK/1";
const FAMILY: &str = "LUMBRIDGE-LINK/";

/// More than any login prints. Markers count too.
pub const MAX_PREAMBLE_BYTES: usize = 1024 * 1024;
const MAX_LINE_BYTES: usize = 4096;

/// How every HTTP/2 client begins. The far side skips whatever comes before it.
pub const HTTP2_PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Marker {
    /// The login worked. It has what `uname -sm` prints.
    Shell(String),
    /// There is no `lumbridge`, or none at this path.
    Missing(String),
    Found(String),
    /// It is Lumbridge, and is starting its runtime.
    Starting,
    Warning(String),
    /// The runtime was stopped by its user.
    Stopped,
    Failed(Problem),
    /// Every later byte is the API's.
    Ready,
    /// Free KiB, if `df` could say.
    Room(Option<u64>),
    Send(String),
    /// There is no program that makes hashes.
    Unhashed,
    Damaged(String),
    Unfit(String),
    /// The path given with `--link` holds something else.
    Unlinked(String),
    /// The release, and the folder that it is in.
    Installed(String, String),
}

impl Marker {
    /// With a newline first, to end whatever a start-up file left unfinished.
    pub fn line(&self) -> String {
        let text = match self {
            Self::Shell(system) => format!("shell {system}"),
            Self::Missing(path) => format!("missing {path}"),
            Self::Found(path) => format!("found {path}"),
            Self::Starting => "starting".into(),
            Self::Warning(text) => format!("warning {text}"),
            Self::Stopped => "stopped".into(),
            Self::Failed(problem) => {
                format!("failed {}", serde_json::to_string(problem).unwrap_or_default())
            }
            Self::Ready => "ready".into(),
            Self::Room(free) => {
                format!("room {}", free.map(|free| free.to_string()).unwrap_or_default())
            }
            Self::Send(name) => format!("send {name}"),
            Self::Unhashed => "unhashed".into(),
            Self::Damaged(name) => format!("damaged {name}"),
            Self::Unfit(name) => format!("unfit {name}"),
            Self::Unlinked(path) => format!("unlinked {path}"),
            Self::Installed(version, folder) => format!("installed {version} {folder}"),
        };
        format!("\n{PREFIX} {}\n", one_line(&text))
    }

    /// Nothing for a word that a later release has added.
    fn parse(text: &str) -> Option<Self> {
        let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
        let rest = one_line(rest);
        Some(match word {
            "shell" => Self::Shell(rest),
            "missing" => Self::Missing(rest),
            "found" => Self::Found(rest),
            "starting" => Self::Starting,
            "warning" => Self::Warning(rest),
            "stopped" => Self::Stopped,
            "failed" => Self::Failed(problem(rest)),
            "ready" => Self::Ready,
            "room" => Self::Room(rest.parse().ok()),
            "send" => Self::Send(rest),
            "unhashed" => Self::Unhashed,
            "damaged" => Self::Damaged(rest),
            "unfit" => Self::Unfit(rest),
            "unlinked" => Self::Unlinked(rest),
            "installed" => {
                let (version, folder) = rest.split_once(' ')?;
                Self::Installed(version.into(), folder.into())
            }
            _ => return None,
        })
    }
}

/// JSON's escapes can spell the controls that its line was cleared of.
fn problem(json: String) -> Problem {
    let plain = |text: &str| text.split('\n').map(one_line).collect::<Vec<_>>().join("\n");
    let told: Problem = serde_json::from_str(&json).unwrap_or(Problem::refused(json));
    Problem { message: plain(&told.message), hint: told.hint.as_deref().map(plain), ..told }
}

/// For more than `MAX_PREAMBLE_BYTES`.
pub fn garbage(said: String) -> Fault {
    let message = "the link carries garbage: over 1 MiB came, and no start marker";
    Fault::new(Cause::Garbage, message).saying(said)
}

#[derive(Default)]
pub struct Scanner {
    line: Vec<u8>,
    total_bytes: usize,
    pub noise: Tail,
}

impl Scanner {
    /// Reads up to the end of the first marker. Returns it, and how many bytes were used.
    pub fn scan(&mut self, bytes: &[u8]) -> Result<(Option<Marker>, usize), Fault> {
        let mut used = 0;
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            used += piece.len();
            self.total_bytes += piece.len();
            let room = MAX_LINE_BYTES.saturating_sub(self.line.len());
            self.line.extend(&piece[..piece.len().min(room)]);
            if self.total_bytes > MAX_PREAMBLE_BYTES {
                return Err(garbage(self.noise()));
            }
            if piece.ends_with(b"\n")
                && let Some(marker) = self.end_line()?
            {
                return Ok((Some(marker), used));
            }
        }
        Ok((None, used))
    }

    /// The last of what was not a marker.
    pub fn noise(&self) -> String {
        let mut noise = self.noise.clone();
        noise.push(&self.line);
        noise.text()
    }

    fn end_line(&mut self) -> Result<Option<Marker>, Fault> {
        let line = std::mem::take(&mut self.line);
        let Some(text) = str::from_utf8(&line).ok().filter(|text| text.starts_with(FAMILY)) else {
            self.noise.push(&line);
            return Ok(None);
        };
        if text.ends_with("\r\n") {
            return Err(Fault::new(Cause::Garbage, "the link is a terminal, which changes bytes")
                .hint("add the host again, without -t in its command"));
        }
        match text.trim_end_matches('\n').split_once(' ') {
            Some((PREFIX, rest)) => Ok(Marker::parse(rest)),
            _ => Err(Fault::new(Cause::Version, "its Lumbridge is too new for this one")
                .hint("upgrade Lumbridge on this machine")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_are_found_in_noise_however_it_is_cut() {
        let markers = [
            Marker::Shell("Linux x86_64".into()),
            Marker::Failed(Problem::disk_full("no\nroom")),
            Marker::Room(None),
            Marker::Installed("1.2".into(), "/a b".into()),
            Marker::Ready,
        ];
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut stream =
                format!("echo {PREFIX} ready\n{PREFIX} from-the-future\n").into_bytes();
            for marker in &markers {
                stream.extend((0..random.usize(..6000)).map(|_| random.u8(..)));
                stream.extend(marker.line().bytes());
            }
            stream.extend(b"\nAPI");
            let (mut scanner, mut rest, mut found) = (Scanner::default(), &stream[..], Vec::new());
            while found.last() != Some(&Marker::Ready) {
                let (marker, used) = scanner.scan(&rest[..random.usize(1..=rest.len())]).unwrap();
                found.extend(marker);
                rest = &rest[used..];
            }
            assert_eq!((&found[..], rest), (&markers[..], &b"\nAPI"[..]), "seed {seed}");
        }
    }

    #[test]
    fn what_cannot_become_a_link_is_refused() {
        let cause = |bytes: &[u8]| Scanner::default().scan(bytes).unwrap_err().cause;
        assert_eq!(cause(&vec![b'x'; MAX_PREAMBLE_BYTES + 1]), Cause::Garbage);
        assert_eq!(cause(b"LUMBRIDGE-LINK/1 ready\r\n"), Cause::Garbage);
        assert_eq!(cause(b"LUMBRIDGE-LINK/2 ready\n"), Cause::Version);
    }

    #[test]
    fn no_marker_is_taken_past_the_limit() {
        let line = Marker::Starting.line();
        let mut scanner = Scanner::default();
        for _ in 0..MAX_PREAMBLE_BYTES / line.len() {
            assert_eq!(scanner.scan(line.as_bytes()).unwrap().0, Some(Marker::Starting));
        }
        assert_eq!(scanner.scan(line.as_bytes()).unwrap_err().cause, Cause::Garbage);
        let in_one_read = "x".repeat(MAX_PREAMBLE_BYTES) + &line;
        assert!(Scanner::default().scan(in_one_read.as_bytes()).is_err());
    }

    #[test]
    fn a_failure_brings_no_controls() {
        let line = Marker::Failed(Problem::refused("a\x1b[2J").hint("b\x07")).line();
        let (marker, _) = Scanner::default().scan(line.as_bytes()).unwrap();
        assert_eq!(marker, Some(Marker::Failed(Problem::refused("a[2J").hint("b"))));
    }
}
