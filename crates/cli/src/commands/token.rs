//! `lumbridge token`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use lumbridge_api::v1;
use lumbridge_core::access::Capability;
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Token {
    /// Print a new token, for a client to use as LUMBRIDGE_TOKEN
    New {
        name: String,
        /// observe reads; configure also renames and arranges; execute also starts, ends and types
        #[arg(long, default_value = "observe", value_parser = capability())]
        capability: Capability,
        /// Reach only this session
        #[arg(long, value_name = "S")]
        session: Option<String>,
    },
    /// List tokens
    Ls,
    /// Revoke a token
    Rm { token: String },
}

fn capability() -> impl TypedValueParser<Value = Capability> {
    let names = PossibleValuesParser::new(Capability::ALL.map(Capability::as_str));
    names.try_map(|name| Capability::parse(&name).ok_or("unknown capability"))
}

fn capability_name(token: &v1::Token) -> &'static str {
    token.capability().known().map_or("unknown", Capability::as_str)
}

fn to_json(token: &v1::Token) -> Value {
    let session = Some(&token.session_id).filter(|id| !id.is_empty());
    json!({ "id": token.id, "name": token.name, "capability": capability_name(token), "session": session })
}

impl Token {
    pub async fn run(self, context: &Context) -> Outcome {
        let (client, request_id) = (context.connect().await?, context.request_id());
        match self {
            Self::New { name, capability, session } => {
                let capability = v1::Capability::from(capability).into();
                let request = v1::CreateTokenRequest {
                    request_id,
                    name,
                    capability,
                    session: session.unwrap_or_default(),
                };
                let created = client
                    .call(request, async |api, request| api.tokens().create(request).await)
                    .await?;
                let mut value = to_json(&created.token.unwrap_or_default());
                value["token"] = created.secret.as_str().into();
                if context.json { output::json(&value) } else { output::line(&created.secret) }
            }
            Self::Ls => {
                let list = client.call(v1::ListTokensRequest {}, async |api, request| {
                    api.tokens().list(request).await
                });
                let tokens = list.await?.tokens;
                let row = |token: &v1::Token| {
                    let scope =
                        if token.session_id.is_empty() { "host" } else { &token.session_id };
                    [&token.id, &token.name, capability_name(token), scope]
                        .map(|text| (text.to_owned(), Tone::Plain))
                        .into()
                };
                match (context.json, tokens.is_empty()) {
                    (true, _) => output::json(&tokens.iter().map(to_json).collect()),
                    (false, true) => {
                        output::line("No tokens. `lumbridge token new NAME` makes one.")
                    }
                    (false, false) => output::table(
                        &["ID", "NAME", "CAPABILITY", "SCOPE"],
                        tokens.iter().map(row).collect(),
                    ),
                }
            }
            Self::Rm { token } => {
                let request = v1::RevokeTokenRequest { request_id, token };
                client
                    .call(request, async |api, request| api.tokens().revoke(request).await)
                    .await?;
                context.done()
            }
        }
    }
}
