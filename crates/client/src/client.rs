//! One authenticated connection, replaced whenever it breaks.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hyper_util::rt::TokioIo;
use lumbridge_api::{API_VERSION, HOST_HEADER, PATIENT_HEADER, VERSION_HEADER, status, v1};
use lumbridge_core::{Problem, ProblemKind};
use lumbridge_home::Home;
use lumbridge_socket::Socket;
use tonic::metadata::{AsciiMetadataValue, MetadataValue};
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, Endpoint};
use tonic::{Request, Response, Status};

use crate::launcher;
use crate::services::MAX_RESPONSE_BYTES;

/// How long a call waits for a runtime that was stopped under it, as `runtime restart` does.
const RESTART_PATIENCE: Duration = Duration::from_secs(10);
const HELLO_DEADLINE: Duration = Duration::from_secs(30);
const RETRY_PAUSE: Duration = Duration::from_millis(20);
const MAX_RETRY_PAUSE: Duration = Duration::from_millis(500);

/// Far above a stream's, so that streams that nobody reads cannot starve the others.
const CONNECTION_WINDOW_BYTES: u32 = 1 << 30;
const STREAM_WINDOW_BYTES: u32 = 256 * 1024;

/// What to do when no runtime answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// For a user's command or click: start it even after `runtime stop`.
    Always,
    /// For reconnecting: start it after a crash, but respect `runtime stop`.
    UnlessStopped,
    Never,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub home: Home,
    /// Instead of the owner's token, which is then never read.
    pub token: Option<String>,
    /// The host that calls are for. Default: this one.
    pub host: Option<String>,
    /// Told when `Client::enduring` starts to wait for a host.
    pub on_host_away: fn(&Problem),
}

impl Options {
    pub fn new(home: Home) -> Self {
        Self { home, token: None, host: None, on_host_away: |_| {} }
    }

    pub fn from_env() -> Result<Self, Problem> {
        let token = std::env::var_os("LUMBRIDGE_TOKEN");
        let token = token.map(|token| token.to_string_lossy().into_owned());
        Ok(Self { token, ..Self::new(Home::from_env()?) })
    }
}

#[derive(Clone)]
pub struct Headers(Vec<(&'static str, AsciiMetadataValue)>);

impl Interceptor for Headers {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        for (name, value) in &self.0 {
            request.metadata_mut().insert(*name, value.clone());
        }
        Ok(request)
    }
}

pub type Transport = InterceptedService<Channel, Headers>;

/// A connection to one runtime process. It does not outlive that process.
#[derive(Clone)]
pub struct Connection {
    channel: Channel,
    headers: Headers,
    hello: Arc<v1::HelloResponse>,
}

impl Connection {
    async fn open(options: &Options, start: Start) -> Result<Self, Problem> {
        let socket = Socket::new(launcher::reach(&options.home, start).await?);
        let mut stream = Some(socket.map_err(|error| Problem::io("reach the runtime", &error))?);
        let connector = tower::service_fn(move |_| {
            let stream = stream.take().map(TokioIo::new);
            std::future::ready(stream.ok_or(std::io::Error::from(std::io::ErrorKind::NotConnected)))
        });
        let channel = Endpoint::from_static("http://lumbridge")
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .connect_with_connector_lazy(connector);
        let headers = headers(options)?;
        let transport = InterceptedService::new(channel.clone(), headers.clone());
        let request =
            v1::HelloRequest { ssh_auth_sock: std::env::var("SSH_AUTH_SOCK").unwrap_or_default() };
        let mut runtime = v1::runtime_client::RuntimeClient::new(transport);
        let Ok(hello) = tokio::time::timeout(HELLO_DEADLINE, runtime.hello(request)).await else {
            return Err(Problem::refused("the runtime has not answered for 30 s")
                .hint("end the lumbridge-runtime process with `kill -9`; sessions go on"));
        };
        let hello = Arc::new(hello.map_err(status::to_problem)?.into_inner());
        Ok(Self { channel, headers, hello })
    }

    fn for_host(mut self, host: Option<&str>) -> Result<Self, Problem> {
        if let Some(host) = host {
            let value = MetadataValue::try_from(host).map_err(|_| {
                Problem::not_found(format!("no host is called {host:?}"))
                    .hint("`lumbridge host ls` lists them")
            })?;
            self.headers.0.push((HOST_HEADER, value));
        }
        Ok(self)
    }

    /// A call made through this waits for a host that is away, instead of failing.
    #[must_use]
    pub fn patient(mut self) -> Self {
        self.headers.0.push((PATIENT_HEADER, MetadataValue::from_static("1")));
        self
    }

    pub fn hello(&self) -> &v1::HelloResponse {
        &self.hello
    }

    /// For a generated client of any service.
    pub fn transport(&self) -> Transport {
        InterceptedService::new(self.channel.clone(), self.headers.clone())
    }
}

fn headers(options: &Options) -> Result<Headers, Problem> {
    let token = match &options.token {
        Some(token) => token.clone(),
        None => {
            let path = options.home.owner_token();
            std::fs::read_to_string(&path)
                .map_err(|error| Problem::io(format!("read {}", path.display()), &error))?
        }
    };
    let bearer = MetadataValue::try_from(format!("Bearer {}", token.trim())).map_err(|_| {
        Problem::new(ProblemKind::Unauthenticated, "the token is not valid")
            .hint("check LUMBRIDGE_TOKEN")
    })?;
    Ok(Headers(vec![("authorization", bearer), (VERSION_HEADER, API_VERSION.into())]))
}

/// The way to the local runtime. Clones share one connection.
#[derive(Clone)]
pub struct Client {
    options: Arc<Options>,
    current: Arc<tokio::sync::Mutex<Option<Connection>>>,
}

impl Client {
    /// Connects on first use, with `Start::UnlessStopped`.
    pub fn new(options: Options) -> Self {
        Self { options: Arc::new(options), current: Arc::default() }
    }

    pub fn home(&self) -> &Home {
        &self.options.home
    }

    /// The same connection, for calls to the host with this name or id.
    #[must_use]
    pub fn on(&self, host: &str) -> Self {
        self.for_host(Some(host.to_owned()).filter(|host| !host.is_empty()))
    }

    /// The same connection, for calls that find their own host and lists that cover all.
    #[must_use]
    pub fn anywhere(&self) -> Self {
        self.for_host(None)
    }

    fn for_host(&self, host: Option<String>) -> Self {
        let options = Arc::new(Options { host, ..Options::clone(&self.options) });
        Self { options, current: self.current.clone() }
    }

    /// The host that was named, if any.
    pub fn host(&self) -> Option<&str> {
        self.options.host.as_deref()
    }

    /// The present connection, which may have broken unnoticed, or a new one.
    pub async fn connection(&self, start: Start) -> Result<Connection, Problem> {
        self.shared_connection(start).await?.for_host(self.host())
    }

    async fn shared_connection(&self, start: Start) -> Result<Connection, Problem> {
        let mut current = self.current.lock().await;
        if let Some(connection) = &*current {
            return Ok(connection.clone());
        }
        let deadline = Instant::now() + RESTART_PATIENCE;
        loop {
            match Connection::open(&self.options, start).await {
                // The runtime went away between accepting and answering.
                Err(problem)
                    if problem.kind == ProblemKind::Unreachable
                        && problem != launcher::not_running()
                        && Instant::now() < deadline =>
                {
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
                opened => return Ok(current.insert(opened?).clone()),
            }
        }
    }

    /// Connects afresh. With `Start::Always`, this is what a user's "start the runtime" does.
    pub async fn connect(&self, start: Start) -> Result<Connection, Problem> {
        self.current.lock().await.take();
        self.connection(start).await
    }

    /// Reads a failed call's status, and drops the connection if that is what failed.
    pub async fn failure(&self, connection: &Connection, status: Status) -> Problem {
        // Tonic's own words do not say which message was too large.
        if status.code() == tonic::Code::OutOfRange
            && status.message().contains(&format!(" {MAX_RESPONSE_BYTES} "))
        {
            let message = format!("the runtime's answer is over {} MiB", MAX_RESPONSE_BYTES >> 20);
            return Problem::invalid(message).hint("ask for less at a time");
        }
        let problem = status::to_problem(status);
        if problem.kind == ProblemKind::Unreachable {
            let mut current = self.current.lock().await;
            current.take_if(|current| Arc::ptr_eq(&current.hello, &connection.hello));
        }
        problem
    }

    /// Runs `work`, and again on a new connection whenever the runtime goes away under it. `work`
    /// must be safe to repeat, as a call with a request id is.
    pub async fn retrying<T, Work>(
        &self,
        mut work: impl FnMut(Connection) -> Work,
    ) -> Result<T, Problem>
    where
        Work: Future<Output = Result<T, Status>>,
    {
        let mut failing_since = None;
        let mut pause = RETRY_PAUSE;
        loop {
            let began = Instant::now();
            let problem = match self.connection(Start::UnlessStopped).await {
                Ok(connection) => match work(connection.clone()).await {
                    Ok(value) => return Ok(value),
                    Err(status) => self.failure(&connection, status).await,
                },
                Err(problem) => problem,
            };
            // Work that ran for a while was not failing all along.
            if began.elapsed() > MAX_RETRY_PAUSE {
                (failing_since, pause) = (None, RETRY_PAUSE);
            }
            let failing = failing_since.get_or_insert_with(Instant::now).elapsed();
            if problem.kind != ProblemKind::Unreachable || failing > RESTART_PATIENCE {
                return Err(problem);
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(MAX_RETRY_PAUSE);
        }
    }

    /// As `retrying`, for work that follows or waits: it also outlasts its host being away.
    pub async fn enduring<T, Work>(
        &self,
        mut work: impl FnMut(Connection) -> Work,
    ) -> Result<T, Problem>
    where
        Work: Future<Output = Result<T, Status>>,
    {
        let mut was_away = false;
        loop {
            let each = |api: Connection| work(if was_away { api.patient() } else { api });
            match self.retrying(each).await {
                Err(problem) if problem.kind == ProblemKind::HostAway => {
                    was_away = true;
                    (self.options.on_host_away)(&problem);
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
                result => return result,
            }
        }
    }

    /// Makes one call, repeating it across a restart of the runtime.
    ///
    /// ```text
    /// client.call(request, async |api, request| api.sessions().kill(request).await).await?
    /// ```
    pub async fn call<Message: Clone, T, Call>(
        &self,
        request: Message,
        call: impl Fn(Connection, Message) -> Call,
    ) -> Result<T, Problem>
    where
        Call: Future<Output = Result<Response<T>, Status>>,
    {
        self.retrying(move |connection| call(connection, request.clone()))
            .await
            .map(Response::into_inner)
    }

    /// As `call`, for one that waits: it also outlasts its host being away.
    pub async fn wait<Message: Clone, T, Call>(
        &self,
        request: Message,
        call: impl Fn(Connection, Message) -> Call,
    ) -> Result<T, Problem>
    where
        Call: Future<Output = Result<Response<T>, Status>>,
    {
        self.enduring(move |connection| call(connection, request.clone()))
            .await
            .map(Response::into_inner)
    }

    /// A connection, however long that takes. `away` hears of each failure meanwhile.
    pub async fn reconnect(&self, mut away: impl FnMut(Problem)) -> Connection {
        let mut pause = RETRY_PAUSE;
        loop {
            match self.connection(Start::UnlessStopped).await {
                Ok(connection) => return connection,
                Err(problem) => away(problem),
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(MAX_RETRY_PAUSE);
        }
    }
}
