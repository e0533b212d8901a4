//! What the API's descriptors say about each method, and the few that are never forwarded.

use std::collections::HashMap;
use std::sync::LazyLock;

use bytes::Bytes;
use lumbridge_core::Problem;
use lumbridge_core::text::one_line;
use prost::Message;
use prost::encoding::{DecodeContext, decode_key, skip_field};
use prost_reflect::{DynamicMessage, MessageDescriptor, MethodDescriptor};

use super::naming::{MAX_DEPTH, named};
use crate::hosts::Link;
use crate::messages::API;

/// These belong to the user's own machine, whatever host a call names.
const ALWAYS_HERE: &[&str] = &[
    "Deliveries/",
    "Forwards/",
    "Hosts/",
    "Layouts/",
    "Runtime/Hello",
    "Secrets/Lend",
    "Tunnels/",
    "Waiting/GetInView",
];

/// The fields that name a thing, with what it is. Earlier ones decide first.
const REFERENCES: &[(&str, &str)] = &[
    ("item", "item"),
    ("attempt", "attempt"),
    ("job", "job"),
    ("landing", "landing"),
    ("session", "session"),
    ("beside", "session"),
    ("task", "task"),
    ("conversation", "conversation"),
    ("workspace", "workspace"),
    ("workspace_id", "workspace"),
    ("project", "project"),
];

/// "Tasks/List" for "/lumbridge.v1.Tasks/List". None if it is always served here.
pub fn routed_name(path: &str) -> Option<&str> {
    let name = path.strip_prefix("/lumbridge.v1.")?;
    (!ALWAYS_HERE.iter().any(|start| name.starts_with(start))).then_some(name)
}

pub struct Method {
    pub descriptor: MethodDescriptor,
    /// Such as "Tasks/List".
    pub name: String,
    /// The fields of its response that are, or lead to, a host's name.
    host_tags: Vec<u32>,
}

/// Read when there is first another host to consider.
static METHODS: LazyLock<HashMap<String, Method>> = LazyLock::new(|| {
    let method = |descriptor: MethodDescriptor| {
        let name = format!("{}/{}", descriptor.parent_service().name(), descriptor.name());
        let host_tags = host_tags(&descriptor.output(), 0);
        (name.clone(), Method { descriptor, name, host_tags })
    };
    let methods = API.services().flat_map(|service| service.methods().collect::<Vec<_>>());
    methods.map(method).collect()
});

pub fn find(name: &str) -> Option<&'static Method> {
    METHODS.get(name)
}

fn host_tags(message: &MessageDescriptor, depth: usize) -> Vec<u32> {
    let is_hosted = message.get_field_by_name("host_id").is_some();
    let leads_there = message.fields().filter(|field| match field.kind().as_message() {
        Some(inner) => depth < MAX_DEPTH && !host_tags(inner, depth + 1).is_empty(),
        None => is_hosted && field.name() == "host",
    });
    leads_there.map(|field| field.number()).collect()
}

impl Method {
    pub fn read(&self, request: &Bytes) -> Result<Asked, Problem> {
        let message = DynamicMessage::decode(self.descriptor.input(), request.clone());
        message.map(Asked).map_err(|error| Problem::invalid(format!("a bad request: {error}")))
    }

    pub fn is_unary(&self) -> bool {
        !(self.descriptor.is_client_streaming() || self.descriptor.is_server_streaming())
    }

    /// Gives a response the host's name as this machine knows it, in place of "local".
    pub fn name_host(&self, response: Bytes, link: &Link) -> Bytes {
        if !self.names_a_host(&response) {
            return response;
        }
        named(&self.descriptor.output(), &response, link, 0).map_or(response, Bytes::from)
    }

    /// Skips through it, since most responses are screens or output.
    fn names_a_host(&self, mut response: &[u8]) -> bool {
        while !self.host_tags.is_empty()
            && let Ok((tag, wire_type)) = decode_key(&mut response)
        {
            if self.host_tags.contains(&tag) {
                return true;
            } else if skip_field(wire_type, tag, &mut response, DecodeContext::default()).is_err() {
                break;
            }
        }
        false
    }

    /// A few words for a person: `kill "web" (sessions)`. They leave out whatever was typed.
    pub fn summary(&self, asked: &Asked, subject: Option<&str>) -> String {
        let mut words = String::new();
        for letter in self.descriptor.name().chars() {
            words.extend((letter.is_uppercase() && !words.is_empty()).then_some(' '));
            words.extend(letter.to_lowercase());
        }
        let subject = asked.text("name").or(subject.map(str::to_owned));
        let subject = subject.map(|name| format!(" \"{}\"", one_line(&name))).unwrap_or_default();
        match (&words[..], self.descriptor.parent_service().name()) {
            ("send", "Prompts") => format!("a prompt{}", subject.replacen(' ', " to ", 1)),
            (_, service) => format!("{words}{subject} ({})", service.to_lowercase()),
        }
    }
}

/// A call's first message.
pub struct Asked(DynamicMessage);

impl Asked {
    pub fn text(&self, field: &str) -> Option<String> {
        let text = |message: &DynamicMessage| {
            let value = message.get_field_by_name(field)?;
            value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
        };
        // A stream of requests opens with a message of its own.
        text(&self.0).or_else(|| text(self.0.get_field_by_name("open")?.as_message()?))
    }

    /// What each names, and how. A path says nothing of its host.
    pub fn references(&self) -> Vec<(&'static str, String)> {
        let named = REFERENCES.iter().filter_map(|&(field, kind)| Some((kind, self.text(field)?)));
        named.filter(|(_, query)| !query.starts_with('/')).collect()
    }

    pub fn names_a_path(&self) -> bool {
        REFERENCES.iter().any(|(field, _)| self.text(field).is_some_and(|it| it.starts_with('/')))
    }

    /// As another host may see it. Its paths are that host's only if the caller named the host.
    pub fn for_another_host(&self, host_is_named: bool) -> Bytes {
        let mut message = self.0.clone();
        message.clear_field_by_name("caller_env");
        for (field, _) in REFERENCES {
            if !host_is_named && self.text(field).is_some_and(|it| it.starts_with('/')) {
                message.clear_field_by_name(field);
            }
        }
        message.encode_to_vec().into()
    }
}
