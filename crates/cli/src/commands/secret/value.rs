//! `secret set` and `secret rotate`. A value is never an argument, which any user's `ps` could show.

use std::io::{IsTerminal, Read};

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_secrets::{MAX_VALUE_BYTES, Secret, names};
use zeroize::Zeroizing;

use super::{WAITING, prompt, report};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output;

#[derive(clap::Args)]
pub struct Named {
    name: String,
    /// Taken only to be refused without being printed.
    #[arg(hide = true)]
    stray: Vec<std::ffi::OsString>,
}

fn read(name: &str) -> Result<Secret, Failure> {
    let unreadable = |error| Problem::io("read the value", &error);
    // With room for a line end, and for the byte that shows it to be too long.
    let limit = MAX_VALUE_BYTES + 3;
    let mut bytes = Zeroizing::new(Vec::with_capacity(limit));
    if !std::io::stdin().is_terminal() {
        std::io::stdin().take(limit as u64).read_to_end(&mut bytes).map_err(unreadable)?;
    } else if !prompt::read(&format!("Value of {name} (hidden): "), &mut bytes)
        .map_err(unreadable)?
    {
        return Err(Failure::Status(130));
    }
    let line = bytes.strip_suffix(b"\r\n").or(bytes.strip_suffix(b"\n")).unwrap_or(&bytes);
    // `echo` adds a line end to a token, but a key file needs its own.
    Ok(Secret::parse(if line.contains(&b'\n') { &bytes } else { line })?)
}

impl Named {
    pub async fn set(self, context: &Context, rotate: bool) -> Outcome {
        if !self.stray.is_empty() {
            output::remark("error", "a value cannot be an argument, where others could read it");
            output::remark("hint", "give only the name, and type or pipe the value");
            return Err(Failure::Status(2));
        }
        names::check_name(&self.name)?;
        context.require_good_config()?;
        let value = read(&self.name)?;
        let request = v1::SetSecretRequest {
            request_id: context.request_id(),
            name: self.name,
            value: Some(v1::SecretValue { text: value.expose().to_owned().into() }),
            rotate,
            caller_env: lumbridge_client::caller_env(),
        };
        let client = context.connect().await?;
        let call = client.call(request, async |api, it| api.secrets().set(it).await);
        report(context, output::with_progress(WAITING, call).await?)
    }
}
