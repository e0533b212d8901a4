//! What `lumbridge doctor` asks the runtime to check.

use bytesize::ByteSize;
use lumbridge_api::v1::{Finding, SessionState};
use lumbridge_core::Problem;
use lumbridge_core::access::Principal;
use lumbridge_home::executables;

use super::{Autostart, ControlService};
use crate::sessions::CallerEnv;

const LOW_SPACE: ByteSize = ByteSize::mib(256);

const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
const NOTIFIER: &str = if cfg!(target_os = "macos") { "osascript" } else { "notify-send" };

/// Programs that only some work needs, with that work and their packages.
const HELPERS: [(&str, &str, &str); 5] = [
    ("ssh", "other hosts", "OpenSSH's client (openssh-client)"),
    ("gh", "pull requests", "the GitHub CLI (gh)"),
    ("git-lfs", "repositories that use LFS", "Git LFS (git-lfs)"),
    (NOTIFIER, "desktop notifications", "libnotify's tools (libnotify-bin)"),
    (OPENER, "links and forwarded ports that open in a browser", "xdg-utils"),
];

pub async fn findings(service: &ControlService) -> Vec<Finding> {
    let keeper = executables::find(executables::KEEPER).map(|path| path.display().to_string());
    let mut findings = vec![
        Finding::new("keeper", keeper),
        Finding::new("disk", disk(service)),
        Finding::new("login shell", service.sessions.check_login_shell().await),
        Finding::new("sessions", sessions(service)),
        Finding::new("autostart", autostart(service)),
        Finding::new("secrets", service.secrets.check().await),
    ];
    findings.extend(service.secrets.keyring_finding().await);
    findings.extend(crate::backup::verify::findings(&service.home, &service.notices).await);
    findings.push(service.sandboxes.finding().await);
    findings.extend(service.workspaces.findings().await);
    findings.extend(helpers(service).await);
    findings.extend(service.forwards.findings());
    findings.extend(service.harnesses.findings().await);
    findings.push(service.usage.finding());
    findings.extend(service.gates.findings().await);
    if service.home.halt_marker().exists() {
        let halted = "all unattended work is halted, until `lumbridge stop --clear`";
        findings.push(Finding::new("jobs", Ok(halted.into())));
    }
    findings.extend(service.hosts.findings());
    findings
}

async fn helpers(service: &ControlService) -> [Finding; 5] {
    let variables = service.sessions.user_environment(&CallerEnv::new(), |_| false).await;
    HELPERS.map(|(name, work, package)| {
        let found = which::which_in(name, variables.get(std::ffi::OsStr::new("PATH")), "/");
        let missing = |_| {
            Problem::not_found(format!("not found; {work} need it"))
                .hint(format!("install {package}"))
        };
        Finding::optional(name, found.map(|it| it.display().to_string()).map_err(missing))
    })
}

fn autostart(service: &ControlService) -> Result<String, Problem> {
    let autostart = Autostart::of(&service.home)?.describe();
    Ok(match autostart.enabled {
        true => format!("on, by {}", autostart.path),
        false => "off; `lumbridge runtime autostart on` starts the runtime at login".to_owned(),
    })
}

fn disk(service: &ControlService) -> Result<String, Problem> {
    let stats = rustix::fs::statvfs(service.home.data())
        .map_err(|error| Problem::io("measure the free space", &error.into()))?;
    let free = ByteSize::b(stats.f_bavail.saturating_mul(stats.f_frsize));
    if free < LOW_SPACE {
        return Err(Problem::disk_full(format!("only {free} free")));
    }
    Ok(format!("{free} free"))
}

fn sessions(service: &ControlService) -> Result<String, Problem> {
    let sessions = service.sessions.list(&Principal::OWNER);
    if let Some(session) = sessions.iter().find(|session| !session.storage_error.is_empty()) {
        let message = format!(
            "the output of \"{}\" is not being stored: {}",
            session.name, session.storage_error
        );
        return Err(Problem::disk_full(message));
    }
    let count = |state| sessions.iter().filter(|session| session.state() == state).count();
    let [running, exited, lost] =
        [SessionState::Running, SessionState::Exited, SessionState::Lost].map(count);
    Ok(format!("{running} running, {exited} exited, {lost} lost"))
}
