//! The wire to a server on loopback, and the ways in which it fails.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

#[derive(Default)]
struct State {
    is_down: bool,
    is_over: bool,
    holds_requests: bool,
    holds_replies: bool,
    /// A connection from before the last cut passes nothing more.
    cuts: u64,
    bytes_sent: u64,
    live: Vec<(TcpStream, UnixStream, Child)>,
}

#[derive(Clone, Default)]
struct Shared(Arc<(Mutex<State>, Condvar)>);

pub struct Network {
    pub port: u16,
    shared: Shared,
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.0.lock().unwrap()
    }

    fn pass(&self, mut from: impl Read, mut to: impl Write, is_reply: bool, cuts: u64) {
        let mut buffer = vec![0; 64 * 1024];
        loop {
            let length = from.read(&mut buffer).unwrap_or(0);
            let is_held = |state: &mut State| {
                state.cuts == cuts
                    && if is_reply { state.holds_replies } else { state.holds_requests }
            };
            let mut state = self.0.1.wait_while(self.state(), is_held).unwrap();
            state.bytes_sent += if is_reply { length as u64 } else { 0 };
            let is_cut = state.cuts != cuts;
            drop(state);
            if length == 0 || is_cut || to.write_all(&buffer[..length]).is_err() {
                return;
            }
        }
    }

    fn serve(&self, client: TcpStream, mut server: Command) {
        let mut state = self.state();
        if state.is_down {
            return;
        }
        client.set_nodelay(true).unwrap();
        let (ours, theirs) = UnixStream::pair().unwrap();
        server.stdin(OwnedFd::from(theirs.try_clone().unwrap())).stdout(OwnedFd::from(theirs));
        let child = server.env_clear().stderr(Stdio::null()).spawn().unwrap();
        for is_reply in [false, true] {
            let (client, ours) = (client.try_clone().unwrap(), ours.try_clone().unwrap());
            let (shared, cuts) = (self.clone(), state.cuts);
            std::thread::spawn(move || {
                if is_reply {
                    shared.pass(&ours, &client, true, cuts);
                    let _ = client.shutdown(Shutdown::Both);
                } else {
                    shared.pass(&client, &ours, false, cuts);
                    let _ = ours.shutdown(Shutdown::Both);
                }
            });
        }
        state.live.push((client, ours, child));
    }
}

impl Network {
    /// Each connection gets a server of its own, on its standard input and output.
    pub fn new(server: impl Fn() -> Command + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let network =
            Self { port: listener.local_addr().unwrap().port(), shared: Shared::default() };
        let shared = network.shared.clone();
        std::thread::spawn(move || {
            let clients = listener.incoming().flatten().take_while(|_| !shared.state().is_over);
            clients.for_each(|client| shared.serve(client, server()));
        });
        network
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.shared.state());
        self.shared.0.1.notify_all();
    }

    /// Breaks every connection, with whatever was on its way, and thaws the wire for new ones.
    pub fn cut(&self) {
        self.change(|state| {
            (state.cuts, state.holds_requests, state.holds_replies) =
                (state.cuts + 1, false, false);
            for (client, server, mut child) in state.live.drain(..) {
                let _ = (client.shutdown(Shutdown::Both), server.shutdown(Shutdown::Both));
                let _ = (child.kill(), child.wait());
            }
        });
    }

    /// Cuts, and closes every new connection until `up`.
    pub fn down(&self) {
        self.change(|state| state.is_down = true);
        self.cut();
    }

    pub fn up(&self) {
        self.change(|state| state.is_down = false);
    }

    /// Nothing passes either way, and nothing closes.
    pub fn freeze(&self) {
        self.change(|state| (state.holds_requests, state.holds_replies) = (true, true));
    }

    /// Requests arrive, and nothing comes back.
    pub fn lose_replies(&self) {
        self.change(|state| state.holds_replies = true);
    }

    pub fn thaw(&self) {
        self.change(|state| (state.holds_requests, state.holds_replies) = (false, false));
    }

    /// From the server, over all connections.
    pub fn bytes_sent(&self) -> u64 {
        self.shared.state().bytes_sent
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        self.down();
        self.change(|state| state.is_over = true);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}
