//! `git http-backend` behind HTTPS and a password, on the loopback address.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::{ServerConfig, ServerConnection, StreamOwned};

#[derive(Clone)]
pub struct Forge {
    pub url: String,
    pub certificate: String,
    root: PathBuf,
    /// Each `USER:PASSWORD` that it lets in.
    accepted: Vec<String>,
    offered: Arc<Mutex<Vec<String>>>,
}

impl Forge {
    /// Serves the repositories in `root` for as long as the tests run.
    pub fn start(root: &Path, accepted: &[&str]) -> Self {
        let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(own.signing_key.serialize_der().into());
        #[allow(deprecated, reason = "a test on loopback needs no post-quantum key exchange")]
        let config = ServerConfig::builder_with_provider(Arc::new(ring::default_provider()));
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = Arc::new(config.with_single_cert(vec![own.cert.der().clone()], key).unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let forge = Self {
            url: format!("https://{}", listener.local_addr().unwrap()),
            certificate: own.cert.pem(),
            root: root.to_owned(),
            accepted: accepted.iter().map(ToString::to_string).collect(),
            offered: Arc::default(),
        };
        let server = forge.clone();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let tls = ServerConnection::new(config.clone()).unwrap();
                let _ = server.answer(StreamOwned::new(tls, socket));
            }
        });
        forge
    }

    /// The logins that it has been offered since this was last asked.
    pub fn logins(&self) -> Vec<String> {
        let mut offered = std::mem::take(&mut *self.offered.lock().unwrap());
        offered.dedup();
        offered
    }

    fn answer(&self, stream: StreamOwned<ServerConnection, TcpStream>) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        let head = (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let head: Vec<String> = head.collect();
        let Some(first) = head.first() else { return Ok(()) };
        let headers = head.iter().filter_map(|line| line.split_once(": "));
        let headers: HashMap<_, _> = headers.map(|(name, it)| (name.to_lowercase(), it)).collect();
        let header = |name| headers.get(name).copied().unwrap_or_default();
        let mut body = vec![0; header("content-length").parse().unwrap_or(0)];
        stream.read_exact(&mut body)?;

        let login = header("authorization").strip_prefix("Basic ");
        let login = login.map(|it| String::from_utf8(BASE64_STANDARD.decode(it).unwrap()).unwrap());
        self.offered.lock().unwrap().extend(login.clone());
        let response = if login.is_some_and(|login| self.accepted.contains(&login)) {
            let [method, target, _] = first.split(' ').collect::<Vec<_>>()[..] else { panic!() };
            let (path, query) = target.split_once('?').unwrap_or((target, ""));
            let mut backend = Command::new("git")
                .arg("http-backend")
                .env_clear()
                .env("GIT_PROJECT_ROOT", &self.root)
                .envs([
                    ("PATH", "/usr/bin:/bin"),
                    ("GIT_HTTP_EXPORT_ALL", "1"),
                    ("REMOTE_USER", "u"),
                ])
                .envs([("REQUEST_METHOD", method), ("PATH_INFO", path), ("QUERY_STRING", query)])
                .env("CONTENT_TYPE", header("content-type"))
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()?;
            backend.stdin.take().unwrap().write_all(&body)?;
            [b"HTTP/1.0 200 OK\r\n", &backend.wait_with_output()?.stdout[..]].concat()
        } else {
            b"HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"forge\"\r\n\r\n".into()
        };
        let stream = stream.get_mut();
        stream.write_all(&response)?;
        stream.conn.send_close_notify();
        stream.flush()
    }
}
