//! One visit: loads a page at one size, notes what goes wrong, and takes its picture.

use std::time::{Duration, Instant};

use base64::Engine;
use lumbridge_core::text::one_line;
use serde_json::{Value, json};

use crate::browser::{Browser, BrowserError};

/// A dev server may compile the page when it is first asked for.
const PATIENCE: Duration = Duration::from_secs(60);
/// For a page whose network never falls quiet.
const QUIET_PATIENCE: Duration = Duration::from_secs(5);
/// A longer page is cut here.
pub(crate) const MAX_HEIGHT: u32 = 4000;
const MAX_ERRORS: usize = 50;
const MAX_ERROR_CHARS: usize = 300;

/// Brings the page to rest, so that two pictures of it are the same, and gives its height.
const SETTLE: &str = "(async () => {
    await document.fonts.ready;
    for (const animation of document.getAnimations()) {
        try { animation.finish() } catch { animation.cancel() }
    }
    document.documentElement.style.caretColor = 'transparent';
    return document.documentElement.scrollHeight;
})()";

pub struct Visit {
    /// Nothing if the page did not load, which is then among the errors.
    pub picture: Option<Vec<u8>>,
    pub errors: Vec<String>,
}

struct Page<'a> {
    browser: &'a mut Browser,
    origin: &'a str,
    session: Option<String>,
    /// Its id is also its main frame's.
    target: Value,
    errors: Vec<String>,
    /// The stages that the main frame's present document has reached.
    stages: Vec<String>,
    /// Until the visit's own document begins, the stages are those of the blank page.
    has_begun: bool,
    has_crashed: bool,
}

pub fn visit(
    browser: &mut Browser,
    origin: &str,
    path: &str,
    viewport: (u32, u32),
) -> Result<Visit, BrowserError> {
    let mut page = Page {
        browser,
        origin,
        session: None,
        target: Value::Null,
        errors: Vec::new(),
        stages: Vec::new(),
        has_begun: false,
        has_crashed: false,
    };
    // With storage of its own, so that no visit depends on the one before.
    let context = page.call("Target.createBrowserContext", json!({}))?;
    page.open(&context, viewport)?;
    let picture = match page.photograph(path, viewport) {
        Err(_) if page.has_crashed => None,
        Err(BrowserError::Silent) => {
            page.note(&format!("the page did not load within {} s", PATIENCE.as_secs()));
            None
        }
        Err(refusal @ BrowserError::Refused { .. }) => {
            page.note(&refusal.to_string());
            None
        }
        other => other?,
    };
    page.browser.send(None, "Target.disposeBrowserContext", context)?;
    Ok(Visit { picture, errors: page.errors })
}

impl Page<'_> {
    fn open(&mut self, context: &Value, (width, height): (u32, u32)) -> Result<(), BrowserError> {
        let blank =
            json!({ "url": "about:blank", "browserContextId": context["browserContextId"] });
        self.target = self.call("Target.createTarget", blank)?["targetId"].take();
        let attach = json!({ "targetId": self.target, "flatten": true });
        let attached = self.call("Target.attachToTarget", attach)?;
        self.session = attached["sessionId"].as_str().map(str::to_owned);
        for domain in ["Page.enable", "Runtime.enable", "Log.enable", "Inspector.enable"] {
            self.call(domain, json!({}))?;
        }
        self.call("Page.setLifecycleEventsEnabled", json!({ "enabled": true }))?;
        let size =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", size).map(drop)
    }

    fn photograph(
        &mut self,
        path: &str,
        (width, height): (u32, u32),
    ) -> Result<Option<Vec<u8>>, BrowserError> {
        let url = format!("{}{path}", self.origin);
        let navigated = self.call("Page.navigate", json!({ "url": url }))?;
        if let Some(reason) = navigated["errorText"].as_str() {
            self.note(&format!("the page did not load: {reason}"));
            return Ok(None);
        }
        self.reach("load", PATIENCE)?;
        match self.reach("networkIdle", QUIET_PATIENCE) {
            Err(BrowserError::Silent) if !self.has_crashed => {}
            other => other?,
        }
        let settle = json!({ "expression": SETTLE, "awaitPromise": true });
        let length = self.call("Runtime.evaluate", settle)?["result"]["value"].as_u64();
        let length = length.unwrap_or(0).clamp(height.into(), MAX_HEIGHT.into());
        let clip = json!({ "x": 0, "y": 0, "width": width, "height": length, "scale": 1 });
        let capture = json!({ "clip": clip, "captureBeyondViewport": length > height.into() });
        let picture = self.call("Page.captureScreenshot", capture)?;
        let data = picture["data"].as_str().unwrap_or_default();
        base64::engine::general_purpose::STANDARD.decode(data).map(Some).map_err(|error| {
            BrowserError::Refused { method: "Page.captureScreenshot", reason: error.to_string() }
        })
    }

    fn call(&mut self, method: &'static str, params: Value) -> Result<Value, BrowserError> {
        let id = self.browser.send(self.session.as_deref(), method, params)?;
        let deadline = Instant::now() + PATIENCE;
        loop {
            let mut message = self.next(deadline)?;
            match message["error"]["message"].as_str() {
                _ if message["id"] != id => {}
                Some(reason) => {
                    return Err(BrowserError::Refused { method, reason: reason.into() });
                }
                None => return Ok(message["result"].take()),
            }
        }
    }

    fn reach(&mut self, stage: &str, patience: Duration) -> Result<(), BrowserError> {
        let deadline = Instant::now() + patience;
        while !(self.has_begun && self.stages.iter().any(|reached| reached == stage)) {
            self.next(deadline)?;
        }
        Ok(())
    }

    /// The next message, once any event in it has been heeded.
    fn next(&mut self, deadline: Instant) -> Result<Value, BrowserError> {
        let message = self.browser.receive(deadline)?;
        if self.session.is_none() || message["sessionId"].as_str() != self.session.as_deref() {
            return Ok(message);
        }
        let event = &message["params"];
        match message["method"].as_str().unwrap_or_default() {
            "Page.frameNavigated" if event["frame"]["id"] == self.target => {
                self.has_begun = event["frame"]["url"] != "about:blank";
                self.stages.clear();
            }
            "Page.lifecycleEvent" if event["frameId"] == self.target => {
                self.stages.push(text(&event["name"]).to_owned());
            }
            "Page.javascriptDialogOpening" => {
                let (session, accept) = (self.session.as_deref(), json!({ "accept": true }));
                self.browser.send(session, "Page.handleJavaScriptDialog", accept)?;
            }
            "Inspector.targetCrashed" => {
                self.has_crashed = true;
                self.note("the page crashed");
                return Err(BrowserError::Silent);
            }
            method => {
                if let Some(error) = error_in(method, event, self.origin) {
                    self.note(&error);
                }
            }
        }
        Ok(message)
    }

    /// The port differs from one run to the next, so it is left out.
    fn note(&mut self, error: &str) {
        let error = one_line(&error.replace(self.origin, ""));
        let words: Vec<&str> = error.split_whitespace().collect();
        let error: String = words.join(" ").chars().take(MAX_ERROR_CHARS).collect();
        if self.errors.len() < MAX_ERRORS && !self.errors.contains(&error) {
            self.errors.push(error);
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A value as the console would show it.
fn shown(object: &Value) -> String {
    let plain = || match &object["value"] {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    object["description"].as_str().map_or_else(plain, str::to_owned)
}

fn error_in(method: &str, event: &Value, origin: &str) -> Option<String> {
    match method {
        "Runtime.exceptionThrown" => {
            let details = &event["exceptionDetails"];
            let thrown = details.get("exception").map(shown);
            Some(format!("uncaught {}", thrown.unwrap_or_else(|| text(&details["text"]).into())))
        }
        "Runtime.consoleAPICalled" if matches!(text(&event["type"]), "error" | "assert") => {
            let parts: Vec<String> = event["args"].as_array()?.iter().map(shown).collect();
            Some(format!("console.error: {}", parts.join(" ")))
        }
        "Log.entryAdded" if event["entry"]["level"] == "error" => {
            let (entry, url) = (&event["entry"], text(&event["entry"]["url"]));
            // The page did not ask for the icon, and the commit cannot help another site's failure.
            let is_excused = entry["source"] == "network"
                && url.strip_prefix(origin).is_none_or(|path| path == "/favicon.ico");
            (!is_excused).then(|| format!("{} ({url})", text(&entry["text"])))
        }
        _ => None,
    }
}
