//! What every command is given: the global flags and the way to the runtime.

use lumbridge_api::{frames, v1};
use lumbridge_client::{Client, Options, Start};
use lumbridge_core::Problem;
use lumbridge_home::Home;
use lumbridge_home::config::Config;
use lumbridge_screen::Screen;

use crate::failure::Outcome;
use crate::output;

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Globals {
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// The host to look on, or to start on [default: local]
    #[arg(long, global = true, value_name = "H")]
    host: Option<String>,
    /// Makes a change safe to repeat: the same id gives the first result and does nothing more
    #[arg(long, global = true, value_name = "ID")]
    request_id: Option<String>,
}

pub struct Context {
    pub json: bool,
    /// Not yet connected; see `connect`.
    pub client: Client,
    pub config: Config,
    given_request_id: Option<String>,
    config_problem: Option<Problem>,
    config_warnings: Vec<String>,
}

impl Context {
    pub fn new(globals: Globals) -> Result<Self, Problem> {
        let options = Options {
            host: globals.host,
            on_host_away: |away| output::remark("warning", &format!("{away}; waiting for it")),
            ..Options::from_env()?
        };
        let loaded = Config::load(&options.home);
        Ok(Self {
            json: globals.json,
            client: Client::new(options),
            config: loaded.config,
            given_request_id: globals.request_id,
            config_problem: loaded.problem,
            config_warnings: loaded.warnings,
        })
    }

    pub fn home(&self) -> &Home {
        self.client.home()
    }

    /// Starts the runtime if it is not running, as every user's command does.
    pub async fn connect(&self) -> Result<&Client, Problem> {
        let connection = self.client.connection(Start::Always);
        let connection = output::with_progress("Starting the runtime", connection).await?;
        let warnings = connection.hello().warnings.iter().chain(&self.config_warnings);
        warnings.for_each(|warning| output::remark("warning", warning));
        if let Some(problem) = &self.config_problem {
            output::remark("warning", &format!("{problem} (using the last good settings)"));
        }
        Ok(&self.client)
    }

    /// A broken file stops what would start with the wrong settings. Everything else goes on: the
    /// editor that mends it may be in a session.
    pub fn require_good_config(&self) -> Result<(), Problem> {
        self.config_problem.clone().map_or(Ok(()), Err)
    }

    pub fn config_warnings(&self) -> &[String] {
        &self.config_warnings
    }

    /// The id for this command's one mutation.
    pub fn request_id(&self) -> String {
        self.given_request_id.clone().unwrap_or_else(lumbridge_client::request_id)
    }

    /// The id for one of a command's several mutations.
    pub fn nth_request_id(&self, index: usize) -> String {
        if index == 0 { self.request_id() } else { format!("{}#{index}", self.request_id()) }
    }

    pub fn is_repeatable(&self) -> bool {
        self.given_request_id.is_some()
    }

    pub async fn session(&self, name: &str) -> Result<v1::Session, Problem> {
        let request = v1::GetSessionRequest { session: name.to_owned() };
        self.client.call(request, async |api, request| api.sessions().get(request).await).await
    }

    pub async fn sessions(&self) -> Result<Vec<v1::Session>, Problem> {
        let list = self.client.call(v1::ListSessionsRequest {}, async |api, request| {
            api.sessions().list(request).await
        });
        Ok(list.await?.sessions)
    }

    pub async fn screen(&self, session: &str) -> Result<Screen, Problem> {
        let request = v1::GetScreenRequest { session: session.to_owned() };
        let frame = self
            .client
            .call(request, async |api, request| api.sessions().get_screen(request).await);
        Ok(frames::apply(None, frame.await?))
    }

    /// Ends a command that has nothing to show.
    pub fn done(&self) -> Outcome {
        if self.json { output::json(&serde_json::json!({ "ok": true })) } else { Ok(()) }
    }
}
