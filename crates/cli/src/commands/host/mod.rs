//! `lumbridge host`.

pub mod askpass;
mod attend;
mod connect;
mod list;
mod prompt;
pub mod runtime;

use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_core::Problem;

use crate::context::Context;
use crate::failure::Outcome;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Host {
    /// Add a machine, and connect to it
    Add(connect::Add),
    /// List the other hosts, and how each stands
    #[command(alias = "list")]
    Ls,
    /// Show one host: its link, load, memory, disk, git and agents
    Show {
        #[arg(value_name = "H")]
        name: String,
    },
    /// Try a host now, and stay connected to it
    Connect(connect::Connect),
    /// End the link until you connect again; everything on the host goes on
    Disconnect {
        #[arg(value_name = "H")]
        name: String,
    },
    /// Install or upgrade Lumbridge on a host; its sessions go on
    Install(connect::Install),
    /// Drop a host and what is remembered of it; its work goes on, without the secrets that it was lent
    Forget {
        #[arg(value_name = "H")]
        name: String,
    },
    /// List the machines in your ssh configuration that could be added
    Suggest,
}

impl Host {
    pub async fn run(self, context: &Context) -> Outcome {
        let request_id = context.request_id();
        match self {
            Self::Add(command) => prompt::unless_interrupted(command.run(context)).await,
            Self::Connect(command) => prompt::unless_interrupted(command.run(context)).await,
            Self::Install(command) => prompt::unless_interrupted(command.run(context)).await,
            Self::Ls => list::ls(context).await,
            Self::Show { name } => list::show(context, &name).await,
            Self::Suggest => list::suggest(context).await,
            Self::Disconnect { name } => {
                let request = v1::DisconnectHostRequest { request_id, host: other(&name)? };
                let client = context.connect().await?;
                client
                    .call(request, async |api, request| api.hosts().disconnect(request).await)
                    .await?;
                context.done()
            }
            Self::Forget { name } => {
                let request = v1::ForgetHostRequest { request_id, host: other(&name)? };
                let client = context.connect().await?;
                warn_of_loans(context, &name).await;
                client
                    .call(request, async |api, request| api.hosts().forget(request).await)
                    .await?;
                context.done()
            }
        }
    }
}

/// A host that is away cannot be told to drop them, and once it is forgotten it never will be.
async fn warn_of_loans(context: &Context, name: &str) -> Option<()> {
    let host = find(context, name).await.ok().filter(|it| it.state() != v1::HostState::Ready)?;
    let (client, request) = (context.connect().await.ok()?, v1::ListSecretsRequest {});
    let listed = client.call(request, async |api, it| api.secrets().list(it).await).await.ok()?;
    for secret in listed.secrets {
        if secret.grants.iter().any(|grant| grant.holder == host.host_id) {
            let secret = secret.name;
            let text = format!("{name} is away, so it keeps \"{secret}\" until its runtime ends");
            crate::output::remark("warning", &text);
        }
    }
    Some(())
}

fn other(name: &str) -> Result<String, Problem> {
    if name == LOCAL_HOST {
        return Err(Problem::invalid("`local` is this machine, which has no link")
            .hint("`lumbridge host ls` lists the others"));
    }
    Ok(name.to_owned())
}

pub async fn find(context: &Context, name: &str) -> Result<v1::Host, Problem> {
    let request = v1::GetHostRequest { host: other(name)? };
    context
        .connect()
        .await?
        .call(request, async |api, request| api.hosts().get(request).await)
        .await
}
