//! `lumbridge host add`, `connect` and `install`: the commands that wait for a host.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::Duration;

use lumbridge_api::v1;
use lumbridge_api::v1::host_route::Way;
use lumbridge_client::agent_env;
use lumbridge_core::{Problem, VERSION};

use super::attend::Attendant;
use super::{find, list, prompt};
use crate::commands::wait::{seconds, within};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output;

/// How long `add` waits for the first try when nobody is watching.
const SCRIPT_PATIENCE: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("way").required(true))]
pub struct Add {
    name: String,
    /// Reach it with your own ssh: [USER@]HOST, or a name from your ssh configuration
    #[arg(long, group = "way", value_name = "DEST", allow_hyphen_values = true)]
    ssh: Option<String>,
    /// One more argument for ssh
    #[arg(long, value_name = "ARG", allow_hyphen_values = true, conflicts_with_all = ["tailscale", "via"])]
    ssh_arg: Vec<String>,
    /// Reach it with `tailscale ssh`
    #[arg(long, group = "way", value_name = "DEST", allow_hyphen_values = true)]
    tailscale: Option<String>,
    /// Reach it with a prefix that carries stdio, such as "kubectl exec -i pod --"
    #[arg(long, group = "way", value_name = "ARGV", allow_hyphen_values = true)]
    via: Option<String>,
    /// The `lumbridge` to run there [default: the installed one]
    #[arg(long, value_name = "PATH")]
    remote_bin: Option<String>,
    /// LUMBRIDGE_HOME there
    #[arg(long, value_name = "DIR")]
    remote_home: Option<String>,
    /// Do not connect until it is first used
    #[arg(long)]
    no_connect: bool,
}

#[derive(clap::Args)]
pub struct Connect {
    #[arg(value_name = "H")]
    name: String,
    /// Take whatever runtime answers as this host, and drop what is remembered of the old one
    #[arg(long)]
    accept_new_identity: bool,
    /// Give up waiting after this long, with status 124
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

#[derive(clap::Args)]
pub struct Install {
    #[arg(value_name = "H")]
    name: String,
    /// A .tar or .tar.gz archive, or a folder, with executables for that host [default: these]
    #[arg(long, value_name = "PATH")]
    from: Option<PathBuf>,
}

impl Add {
    /// The host is added even if it cannot be reached.
    pub async fn run(self, context: &Context) -> Outcome {
        let client = context.connect().await?;
        let way = self
            .ssh
            .map(Way::Ssh)
            .or(self.tailscale.map(Way::Tailscale))
            .or(self.via.map(Way::Via));
        let mut caller_env = agent_env();
        let here = std::env::current_dir().unwrap_or_default();
        caller_env.insert("PWD".into(), here.to_string_lossy().into_owned());
        let request = v1::AddHostRequest {
            request_id: context.request_id(),
            name: self.name,
            route: Some(v1::HostRoute {
                way,
                ssh_args: self.ssh_arg,
                remote_bin: self.remote_bin.unwrap_or_default(),
                remote_home: self.remote_home.unwrap_or_default(),
            }),
            stay_idle: self.no_connect,
            caller_env,
        };
        let mut attendant = Attendant::new(client, &request.name).await?;
        let added =
            client.call(request, async |api, request| api.hosts().add(request).await).await?;
        let first_try = async {
            let host = attendant.settled(&added).await?;
            offer_install(context, &mut attendant, host).await
        };
        let patience = if io::stdin().is_terminal() { Duration::MAX } else { SCRIPT_PATIENCE };
        let host = tokio::time::timeout(patience, first_try).await.unwrap_or(Ok(added.clone()))?;
        if let Err(problem) = verdict(&host)
            && !self.no_connect
        {
            output::remark("warning", &problem.message);
            problem.hint.inspect(|hint| output::remark("hint", hint));
        }
        if context.json { output::json(&list::to_json(&host)) } else { output::line(&host.id) }
    }
}

impl Connect {
    pub(super) fn to(name: &str) -> Self {
        Self { name: name.to_owned(), accept_new_identity: false, timeout: None }
    }

    pub async fn run(self, context: &Context) -> Outcome {
        let host = self.ready(context).await?;
        if context.json { output::json(&list::to_json(&host)) } else { Ok(()) }
    }

    pub(super) async fn ready(self, context: &Context) -> Result<v1::Host, Failure> {
        let name = find(context, &self.name).await?.name;
        let mut attendant = Attendant::new(&context.client, &name).await?;
        let mut connect = async |index, accept_host_id| {
            let (request_id, host) = (context.nth_request_id(index), name.clone());
            let request = v1::ConnectHostRequest {
                request_id,
                host,
                accept_host_id,
                caller_env: agent_env(),
            };
            let begun = context
                .client
                .call(request, async |api, request| api.hosts().connect(request).await);
            let tried = async { attendant.settled(&begun.await?).await };
            // However short the wait, the request has time to be sent.
            let timeout = self.timeout.map(|timeout| timeout.max(Duration::from_secs(1)));
            let host = within(timeout, &format!("\"{name}\""), tried).await;
            host.map_err(|failure| {
                failure.hint_at_timeout("the try goes on; `lumbridge host ls` shows it")
            })
        };
        let mut host = connect(0, String::new()).await?;
        if self.accept_new_identity && !host.offered_host_id.is_empty() {
            host = connect(1, host.offered_host_id).await?;
        }
        let host = offer_install(context, &mut attendant, host).await?;
        verdict(&host)?;
        Ok(host)
    }
}

impl Install {
    pub async fn run(self, context: &Context) -> Outcome {
        let name = find(context, &self.name).await?.name;
        let from = self
            .from
            .map(std::path::absolute)
            .transpose()
            .map_err(|error| Problem::io("resolve --from", &error))?;
        let from = from.unwrap_or_default().to_string_lossy().into_owned();
        let mut attendant = Attendant::new(&context.client, &name).await?;
        let host = install(context, &mut attendant, (name, from), 0).await?;
        verdict(&host)?;
        if context.json { output::json(&list::to_json(&host)) } else { Ok(()) }
    }
}

/// Returns the host once its first try afterwards is over.
async fn install(
    context: &Context,
    attendant: &mut Attendant,
    (host, from): (String, String),
    index: usize,
) -> Result<v1::Host, Failure> {
    let request = v1::InstallHostRequest {
        request_id: context.nth_request_id(index),
        host,
        from,
        caller_env: agent_env(),
    };
    let call =
        context.client.call(request, async |api, request| api.hosts().install(request).await);
    let v1::InstallHostResponse { host, version, folder, notes } = attendant.during(call).await?;
    output::remark("installed", &format!("Lumbridge {version} in {folder}"));
    let host = attendant.settled(&host.unwrap_or_default()).await?;
    notes
        .iter()
        .filter(|note| !host.warnings.contains(note))
        .for_each(|note| output::remark("note", note));
    Ok(host)
}

async fn offer_install(
    context: &Context,
    attendant: &mut Attendant,
    host: v1::Host,
) -> Result<v1::Host, Failure> {
    let Some(error) =
        host.error.as_ref().filter(|_| host.install_offered && io::stdin().is_terminal())
    else {
        return Ok(host);
    };
    let question = format!(
        "{}: {}.\nInstall Lumbridge {VERSION} in your own folders there? [Y/n]",
        host.name, error.message
    );
    match prompt::line(&question, false)
        .await?
        .map(|answer| answer.trim().to_lowercase())
        .as_deref()
    {
        Some("" | "y" | "yes") => install(context, attendant, (host.name, String::new()), 2).await,
        _ => Ok(host),
    }
}

/// Says what the user should know of a host that is ready, or why it is not.
pub(super) fn verdict(host: &v1::Host) -> Result<(), Problem> {
    let name = &host.name;
    if host.is_ready() {
        host.warnings.iter().for_each(|warning| output::remark("warning", warning));
        if host.install_offered {
            let note = format!(
                "\"{name}\" runs {}; `lumbridge host install {name}` upgrades it to {VERSION}",
                host.version
            );
            output::remark("note", &note);
        }
        return Ok(());
    }
    Err(match &host.error {
        Some(error) => Problem::refused(format!("cannot connect to \"{name}\": {}", error.message))
            .hint(&error.hint),
        None => Problem::refused(format!("\"{name}\" is {}", host.state_name()))
            .hint(format!("`lumbridge host connect {name}` waits until it is ready")),
    })
}
