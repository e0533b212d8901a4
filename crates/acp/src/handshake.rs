//! From `initialize` to an open session, new or loaded.

use agent_client_protocol_schema::v1::{AuthMethod, Error, ErrorCode, InitializeResponse};
use lumbridge_conversation::{Continuity, Event};
use lumbridge_core::{Problem, ProblemKind};
use serde_json::{Value, json};

use crate::attachments::Accepts;
use crate::client::{Client, Phase, excerpt};
use crate::doubts::Doubt;
use crate::rpc::{self, Call};

const VERSION: u64 = 1;
const MAX_SESSION_ID_BYTES: usize = 1024;

impl Client {
    /// The agent uses its own tools for files and commands, so neither is offered.
    pub(crate) fn initialize(&mut self) {
        let params = json!({
            "protocolVersion": VERSION,
            "clientCapabilities": { "session": { "notices": {} } },
            "clientInfo": { "name": "lumbridge", "title": "Lumbridge", "version": lumbridge_core::VERSION },
        });
        self.send(&Call::Initialize.request("initialize", params));
    }

    /// Takes the answer to a request of the handshake, and returns that request's method.
    pub(crate) fn shake(&mut self, call: &Call, result: Result<Value, Error>) -> &'static str {
        let method = match (call, self.phase) {
            (Call::Initialize, Phase::Initializing) => "initialize",
            (Call::Load, Phase::Loading) if self.doubt.is_none() => "session/load",
            (Call::New, Phase::Creating) => "session/new",
            _ => return "a repeated answer",
        };
        match (self.phase, result) {
            (_, Err(error)) if error.code == ErrorCode::AuthRequired => self.logged_out(&error),
            (Phase::Loading, Err(error)) => self.not_loaded(&error),
            (_, Err(error)) => self.fail(
                Problem::refused(format!("the agent refused {method}: {}", rpc::explain(&error)))
                    .hint("check that it works in a terminal, and then resume it"),
            ),
            (Phase::Initializing, Ok(answer)) => self.initialized(answer),
            (Phase::Loading, Ok(answer)) => {
                self.open(self.session.clone(), &answer);
                self.emit(Event::Continuity(Continuity::Restored));
            }
            (_, Ok(answer)) => match answer["sessionId"].as_str() {
                Some(id) if id.len() <= MAX_SESSION_ID_BYTES => self.open(id.to_owned(), &answer),
                Some(_) => self.incompatible(&format!(
                    "its session's id is over {MAX_SESSION_ID_BYTES} bytes"
                )),
                None => self.incompatible("its new session has no usable id"),
            },
        }
        method
    }

    fn initialized(&mut self, answer: Value) {
        if answer["protocolVersion"] != VERSION {
            let version = excerpt(&answer["protocolVersion"].to_string());
            return self.incompatible(&format!("it speaks version {version}"));
        }
        let Ok(answer) = serde_json::from_value::<InitializeResponse>(answer) else {
            return self.incompatible("its answer to initialize cannot be read");
        };
        let (able, prompts) =
            (&answer.agent_capabilities, &answer.agent_capabilities.prompt_capabilities);
        self.accepts = Accepts { images: prompts.image, text: prompts.embedded_context };
        if self.setup.login.is_none() {
            self.setup.login = answer.auth_methods.first().map(how_to_log_in);
        }
        self.resumes = !able.load_session;
        match (able.load_session, &able.session_capabilities.resume) {
            _ if self.setup.resume.is_none() => self.create(),
            (false, None) => self.start_afresh("it cannot load sessions"),
            _ => self.load(),
        }
    }

    /// Only "not found" says that the session is gone. Any other failure may pass.
    fn not_loaded(&mut self, error: &Error) {
        let (reason, may_pass) = (rpc::explain(error), error.code != ErrorCode::ResourceNotFound);
        if may_pass && self.setup.has_queue {
            let detail =
                format!("{reason}. The queued prompts would run without what it remembers.");
            return self.raise(Doubt::Memory, "The agent could not resume".into(), detail);
        }
        self.is_provisional = may_pass && self.setup.has_transcript;
        self.start_afresh(&reason);
    }

    pub(crate) fn load(&mut self) {
        let session = self.setup.resume.clone().unwrap_or_default();
        let method = if self.resumes { "session/resume" } else { "session/load" };
        let mut params = self.place();
        params["sessionId"] = session.clone().into();
        (self.phase, self.session, self.replaying) = (Phase::Loading, session, true);
        self.send(&Call::Load.request(method, params));
    }

    fn place(&self) -> Value {
        let mut servers = self.setup.mcp_servers.clone();
        if let Some((name, variable)) = &self.private_variable
            && let Some(server) = servers.iter_mut().find(|server| server["name"] == *name)
            && let Some(variables) = server["env"].as_array_mut()
        {
            variables.push(variable.clone());
        }
        json!({ "cwd": self.setup.cwd, "mcpServers": servers })
    }

    fn create(&mut self) {
        (self.phase, self.replaying) = (Phase::Creating, false);
        self.send(&Call::New.request("session/new", self.place()));
    }

    /// The old id is about to be replaced, so the transcript keeps it.
    pub(crate) fn start_afresh(&mut self, reason: &str) {
        let old = excerpt(self.setup.resume.as_deref().unwrap_or_default());
        self.notice(format!("The agent could not resume {old}: {reason}"));
        self.emit(Event::Continuity(Continuity::Unavailable));
        self.create();
    }

    fn open(&mut self, session: String, answer: &Value) {
        if !self.is_provisional {
            self.emit(Event::ProviderSession(session.clone()));
        }
        (self.phase, self.session) = (Phase::Open, session);
        self.take_settings(answer);
    }

    fn incompatible(&mut self, reason: &str) {
        let message = format!("the agent does not speak version {VERSION} of ACP: {reason}");
        self.fail(
            Problem::new(ProblemKind::Incompatible, message)
                .hint("update the agent and Lumbridge, or run it without --chat"),
        );
    }

    /// Logging in needs a terminal or a browser, so it is left to the agent's own command.
    pub(crate) fn logged_out(&mut self, error: &Error) {
        let how = self.setup.login.as_deref().unwrap_or("log in with its own command");
        let said = rpc::explain(error);
        let said =
            said.strip_prefix("Authentication required").map_or(format!(": {said}"), Into::into);
        self.fail(
            Problem::refused(format!("the agent is not logged in{said}"))
                .hint(format!("{how}, and then resume it")),
        );
    }
}

fn how_to_log_in(method: &AuthMethod) -> String {
    let how = excerpt(method.description().unwrap_or(method.name()));
    format!("log in as it says: \"{}\"", how.trim_end_matches('.'))
}
