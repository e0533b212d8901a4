//! A session on another host, beside tmux through the same sshd: key echo, coming back, and floods.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use lumbridge_api::v1;

use crate::inputs::log_lines;
use crate::measure::{Samples, compare, comparison_heading, runs};
use crate::subjects::{KINDS, Kind};
use crate::support::{Far, TestHome, block_on};
use crate::viewer::{ECHOING, Viewer};

const TMUX: &str = "tmux -S tmux.sock -f tmux.conf";

/// One session on the far side, and the way to it.
struct Remote {
    kind: Kind,
    near: TestHome,
    far: Far,
    /// A named pipe in the session's folder, called `go`.
    go: PathBuf,
}

impl Remote {
    fn start(kind: Kind, script: &str) -> Self {
        let (near, far) = (TestHome::new(), Far::new());
        let there = &far.home;
        there.write("tmux.conf", "set -g status off\nset -s escape-time 0\n");
        there.write("script", script);
        there.sh(&there.user, "mkfifo go");
        if kind == Kind::Lumbridge {
            there.ok(&["run", "--name", "s", "--size", "120x40", "--", "bash", "script"]);
            far.add_to(&near, "far");
        } else {
            there.sh(&there.user, &format!("{TMUX} new-session -d -x 120 -y 40 bash script"));
        }
        Self { kind, go: there.user.join("go"), near, far }
    }

    fn attach(&self) -> Viewer {
        let mut command = self.near.command(&["attach", "s", "--host", "far"]);
        if self.kind == Kind::Tmux {
            command = Command::new("ssh");
            command.envs(self.near.environment()).current_dir(&self.near.user);
            command.arg("-t").args(self.far.ssh_args()).arg(format!("cd && exec {TMUX} attach"));
        }
        Viewer::start(command.env("TERM", "xterm-256color"))
    }

    /// Cuts the wire, changes the screen, and mends the wire. Gives the milliseconds until the new
    /// screen shows: from the mending, and from Lumbridge's link being ready.
    fn come_back(&self, viewer: &mut Viewer, mark: &str) -> (f64, f64) {
        self.far.down();
        std::fs::write(&self.go, format!("{mark}\n")).unwrap();
        if self.kind == Kind::Tmux {
            self.far.up();
            let start = Instant::now();
            let mut again = self.attach();
            again.wait_for(mark.as_bytes());
            let taken = start.elapsed().as_secs_f64() * 1e3;
            *viewer = again;
            return (taken, 0.0);
        }
        self.near.wait_for_host("far", "recovering");
        std::thread::scope(|threads| {
            let ready =
                threads.spawn(|| (self.near.wait_for_host("far", "ready"), Instant::now()).1);
            self.far.up();
            let start = Instant::now();
            // Like the user who runs ssh again, this does not wait for the next retry.
            let (request_id, host) = (lumbridge_client::request_id(), "far".into());
            let request = v1::ConnectHostRequest { request_id, host, ..Default::default() };
            let client = self.near.client();
            block_on(client.call(request, async |api, request| api.hosts().connect(request).await))
                .unwrap();
            viewer.wait_for(mark.as_bytes());
            let shown = Instant::now();
            let since = |at: Instant| shown.saturating_duration_since(at).as_secs_f64() * 1e3;
            (since(start), since(ready.join().unwrap()))
        })
    }
}

fn alternating() -> impl Iterator<Item = (usize, Kind)> {
    (0..runs(5)).flat_map(|_| KINDS.into_iter().enumerate())
}

fn echo() {
    let (mut median, mut tail): ([Samples; 2], [Samples; 2]) = Default::default();
    for (index, kind) in alternating() {
        let remote = Remote::start(kind, ECHOING);
        let times = remote.attach().echo_times(Duration::from_millis(10));
        median[index].0.push(times.median());
        tail[index].0.push(times.quantile(0.99));
    }
    compare("Median key echo, keys 10 ms apart, ms", &median, 3);
    compare("99th percentile, ms", &tail, 2);
}

/// Returns the times from the link being ready.
fn coming_back() -> Samples {
    let (mut whole, mut from_ready): ([Samples; 2], Samples) = Default::default();
    for (index, kind) in KINDS.into_iter().enumerate() {
        // A read that opens the pipe before the last writer has closed it gets nothing.
        let script = r#"seq 100; echo READY; while :; do read -r mark <go && echo "$mark"; done"#;
        let remote = Remote::start(kind, script);
        let mut viewer = remote.attach();
        viewer.wait_for(b"READY");
        for letter in ('F'..).take(2 * runs(5).min(10)) {
            let (all, last) = remote.come_back(&mut viewer, &letter.to_string().repeat(8));
            whole[index].0.push(all);
            from_ready.0.extend((kind == Kind::Lumbridge).then_some(last));
        }
    }
    compare("From the network's return to the new screen, with ssh's login, ms", &whole, 0);
    from_ready
}

fn flood(label: &str, colored: bool) {
    let (input, text) = (tempfile::NamedTempFile::new().unwrap(), log_lines(colored));
    std::fs::write(&input, &text).unwrap();
    let (mut share, mut wall): ([Samples; 2], [Samples; 2]) = Default::default();
    for (index, kind) in alternating() {
        let script =
            format!("echo READY; read <go; cat {}; echo; echo ZZZZ; read", input.path().display());
        let remote = Remote::start(kind, &script);
        let mut viewer = remote.attach();
        viewer.wait_for(b"READY");
        let (before, start) = (remote.far.bytes_sent(), Instant::now());
        std::fs::write(&remote.go, "\n").unwrap();
        viewer.wait_for(b"ZZZZ");
        wall[index].0.push(start.elapsed().as_secs_f64());
        share[index].0.push((remote.far.bytes_sent() - before) as f64 * 100.0 / text.len() as f64);
    }
    compare(&format!("Sent for a watched 50 MB of {label} log lines, % of them"), &share, 3);
    compare("Until their end is on screen, s", &wall, 2);
}

pub fn all() {
    comparison_heading();
    echo();
    let from_ready = coming_back();
    flood("plain", false);
    flood("coloured", true);
    println!("\nFrom the link being ready to the new screen: {from_ready:.1} ms");
}
