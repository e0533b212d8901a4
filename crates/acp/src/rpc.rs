//! JSON-RPC messages, and the ids of our requests.

use agent_client_protocol_schema::v1::{Error, ErrorCode};
use lumbridge_core::AttemptId;
use serde_json::{Map, Value, json};

use crate::settings::Setting;

pub enum Message {
    Request { id: Value, method: String, params: Value },
    Notification { method: String, params: Value },
    Response { to: Option<Call>, result: Result<Value, Error> },
}

impl Message {
    pub fn parse(line: &[u8]) -> Option<Self> {
        let line = String::from_utf8_lossy(line);
        let mut fields: Map<String, Value> = serde_json::from_str(&line)
            .or_else(|_| serde_json::from_str(&without_half_characters(&line)))
            .ok()?;
        let params = fields.remove("params").unwrap_or_default();
        Some(match (fields.remove("id").filter(|id| !id.is_null()), fields.remove("method")) {
            (Some(id), Some(Value::String(method))) => Self::Request { id, method, params },
            (None, Some(Value::String(method))) => Self::Notification { method, params },
            (id, _) => {
                let result = match fields.remove("error").filter(|error| !error.is_null()) {
                    Some(error) => Err(serde_json::from_value(error)
                        .unwrap_or_else(|_| ErrorCode::InternalError.into())),
                    None => Ok(fields.remove("result")?),
                };
                Self::Response { to: id.and_then(|id| Call::parse(id.as_str()?)), result }
            }
        })
    }

    /// What the start of a message says of it, with nothing for its contents.
    pub fn parse_head(head: &[u8]) -> Option<Self> {
        let head = String::from_utf8_lossy(head);
        let keys = ["\"params\"", "\"result\"", "\"error\""];
        let end = keys.into_iter().filter_map(|key| head.find(key)).min()?;
        Self::parse(format!("{}\"result\":null}}", &head[..end]).as_bytes())
    }
}

/// JavaScript escapes the half of a character that it has cut in two, which is not valid text.
fn without_half_characters(json: &str) -> String {
    let unit = |rest: &str| u16::from_str_radix(rest.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::new(), json);
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let (length, replacement) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (12, None),
            (Some(0xd800..=0xdfff), _) => (6, Some("\u{fffd}")),
            _ => (rest.ceil_char_boundary(2), None),
        };
        mended.push_str(replacement.unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    mended + rest
}

/// A request of ours. Its id says all that its response means, so no table has to survive a crash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Call {
    Initialize,
    New,
    Load,
    Prompt(AttemptId),
    /// With the number of the order, which makes the id unique, and the value.
    Set(Setting, u64, String),
}

impl Call {
    fn id(&self) -> String {
        match self {
            Self::Initialize => "initialize".into(),
            Self::New => "new".into(),
            Self::Load => "load".into(),
            Self::Prompt(attempt) => format!("prompt:{attempt}"),
            Self::Set(setting, order, value) => format!("{}:{order}:{value}", setting.name()),
        }
    }

    fn parse(id: &str) -> Option<Self> {
        Some(match id.split_once(':').unwrap_or((id, "")) {
            ("initialize", _) => Self::Initialize,
            ("new", _) => Self::New,
            ("load", _) => Self::Load,
            ("prompt", attempt) => Self::Prompt(AttemptId::stored(attempt)),
            (name, rest) => {
                let setting = Setting::ALL.into_iter().find(|setting| setting.name() == name)?;
                let (order, value) = rest.split_once(':')?;
                Self::Set(setting, order.parse().ok()?, value.into())
            }
        })
    }

    pub fn request(&self, method: &str, params: Value) -> Value {
        let mut request = json!({ "jsonrpc": "2.0", "id": self.id(), "method": method });
        request["params"] = params;
        request
    }
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params })
}

pub fn response(id: &Value, result: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "result": result })
}

pub fn refusal(id: &Value, code: ErrorCode) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": Error::from(code) })
}

/// Agents often put the real reason in an error's data.
pub fn explain(error: &Error) -> String {
    let data = error.data.as_ref().unwrap_or(&Value::Null);
    let detail = [data, &data["details"], &data["message"], &data["error"]];
    let detail =
        detail.into_iter().find_map(Value::as_str).filter(|it| !error.message.contains(it));
    let detail = detail.map(|detail| format!(": {detail}")).unwrap_or_default();
    crate::client::excerpt(&format!("{}{detail}", error.message))
}
