//! Copies Lumbridge to a host, by the route that its link takes. The link goes on meanwhile.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_home::executables;
use lumbridge_remote::marker::Marker;
use lumbridge_remote::platform::Platform;
use lumbridge_remote::supervisor::{ANSWER_LIMIT, Event, START_LIMIT, TRY_LIMIT};
use lumbridge_remote::{Cause, Fault, script};
use tokio::io::AsyncReadExt;
use tokio::sync::watch;

use super::Hosts;
use super::build::{self, Executable, HOW_TO_BUILD};
use super::carrier::{Carrier, Status};
use super::entry::Entry;
use crate::rpc::blocking;
use crate::store::Receipt;

const CHUNK_BYTES: usize = 64 * 1024;
/// For what ssh has buffered to arrive and be hashed, or for the far runtime to be replaced.
const STEP_LIMIT: Duration = Duration::from_secs(120);

#[derive(Default)]
struct Installed {
    version: String,
    folder: String,
    notes: Vec<String>,
    /// The path at which the profile expects `lumbridge` holds something else.
    unlinked: Option<String>,
}

/// Ends the host's `installing`, however the install ends.
struct UnderWay<'a>(&'a Hosts, &'a Entry);

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        self.0.change(self.1, |live| live.install = None);
    }
}

impl Hosts {
    pub(super) async fn install_host(
        self,
        request: v1::InstallHostRequest,
        receipt: Receipt,
    ) -> Result<v1::InstallHostResponse, Problem> {
        let entry = self.entry(&request.host)?;
        let name = entry.live().profile.name.clone();
        let from = if request.from.is_empty() {
            executables::folder()?
        } else {
            PathBuf::from(&request.from)
        };
        if !from.is_absolute() {
            return Err(
                Problem::invalid("the archive's path is not absolute").hint("give its full path")
            );
        }
        let is_first = self.change(&entry, |live| {
            let is_first = live.install.is_none();
            live.install.get_or_insert_with(|| "Reading the executables".into());
            is_first
        });
        if !is_first {
            return Err(Problem::refused(format!("an install on \"{name}\" is under way"))
                .hint(format!("`lumbridge host show {name}` shows how far it is")));
        }
        let _under_way = UnderWay(&self, &entry);
        self.adopt_environment(&entry, request.caller_env);
        let scratch = self.home.data().to_owned();
        let executables = blocking(move || build::gather(&from, &scratch)).await??;

        let installed = tokio::select! {
            installed = self.deliver(&entry, executables) => installed,
            () = entry.forgotten.cancelled() => Err(Fault::new(Cause::Lost, "it was forgotten")),
            () = self.stopping.cancelled() => return std::future::pending().await,
        };
        let Installed { version, folder, mut notes, unlinked } = installed.map_err(|fault| {
            let hint = match fault.cause.blocks() || fault.cause == Cause::DiskFull {
                true => fault.next_step(&name),
                false => format!(
                    "check the host and your network, and run `lumbridge host install {name}` again"
                ),
            };
            Problem::refused(format!("cannot install on \"{name}\": {}", fault.message)).hint(hint)
        })?;
        let remote_bin = entry.live().profile.route.remote_bin.clone();
        if let Some(bin) = remote_bin.filter(|bin| unlinked.is_some() || !bin.contains('/')) {
            notes.push(format!(
                "{bin} was left as it is, and \"{name}\" now uses {folder}/lumbridge"
            ));
            let _editing = self.editing.lock().await;
            self.edit(&entry, |profile| profile.route.remote_bin = None).await?;
        }
        let host = Some(self.wish_connected(&entry, Event::Renew).await?);
        Ok(self
            .store
            .record_after(&receipt, v1::InstallHostResponse { host, version, folder, notes })
            .await)
    }

    async fn deliver(
        &self,
        entry: &Arc<Entry>,
        executables: Vec<Executable>,
    ) -> Result<Installed, Fault> {
        let say = |step: String| self.change(entry, |live| live.install = Some(step));
        say("Connecting".into());
        let route = entry.live().profile.route.clone();
        let mut carrier =
            self.carry(entry, (&["install"], false), watch::Sender::new(Status::default())).await?;
        carrier.send(script::probe(&route).as_bytes()).await;
        let mut platform = Platform::from_uname("");
        let free_kib = loop {
            match next(&mut carrier, TRY_LIMIT).await? {
                Marker::Shell(system) => platform = Platform::from_uname(&system),
                Marker::Room(free_kib) => break free_kib,
                _ => {}
            }
        };
        let parcels: Vec<_> =
            executables.iter().map(|executable| executable.parcel.clone()).collect();
        let total = ByteSize::b(parcels.iter().map(|parcel| parcel.bytes).sum());
        check_fit(&executables, &platform)?;
        if let Some(free) =
            free_kib.map(|kib| ByteSize::b(kib.saturating_mul(1024))).filter(|&free| free < total)
        {
            return Err(Fault::new(
                Cause::DiskFull,
                format!("its disk is full: {total} is needed, and {free} is free"),
            ));
        }

        carrier.send(script::install(&route, &parcels).as_bytes()).await;
        // The far side only says when. What is sent, and in which order, is not its choice.
        let (mut unsent, mut sent, mut installed) =
            (executables.into_iter(), 0, Installed::default());
        loop {
            match next(&mut carrier, STEP_LIMIT).await? {
                Marker::Send(_) => {
                    let Some(executable) = unsent.next() else { continue };
                    copy(&mut carrier, executable, |bytes| {
                        sent += bytes;
                        say(format!("Copying {total}: {}%", sent * 20 / total.as_u64().max(1) * 5));
                    })
                    .await?;
                    if unsent.len() == 0 {
                        say("Checking and switching".into());
                    }
                }
                Marker::Warning(text) if installed.notes.is_empty() => installed.notes.push(text),
                Marker::Unlinked(path) => installed.unlinked = Some(path),
                Marker::Installed(version, folder) => {
                    return Ok(Installed { version, folder, ..installed });
                }
                Marker::Unhashed => {
                    return Err(Fault::new(
                        Cause::Platform,
                        "it has no program to check a hash with",
                    )
                    .hint("install sha256sum, shasum or openssl there"));
                }
                Marker::Damaged(name) => {
                    return Err(Fault::new(
                        Cause::Lost,
                        format!("{name} arrived damaged, so nothing was changed"),
                    ));
                }
                Marker::Unfit(name) => {
                    carrier.process.ending().await;
                    let lead =
                        format!("this build of {name} does not run there, so nothing was changed");
                    return Err(carrier
                        .process
                        .status
                        .borrow()
                        .heard
                        .fault(Cause::Platform, &lead)
                        .hint(HOW_TO_BUILD));
                }
                _ => {}
            }
        }
    }
}

fn check_fit(executables: &[Executable], platform: &Platform) -> Result<(), Fault> {
    let mut builds = executables.iter().filter_map(|executable| executable.built_for.as_ref());
    builds.find(|built_for| !platform.can_run(built_for)).map_or(Ok(()), |built_for| {
        let message = format!("it runs {platform}, and these executables are for {built_for}");
        Err(Fault::new(Cause::Platform, message).hint(HOW_TO_BUILD))
    })
}

/// The next marker. The limit starts again after each of ssh's questions.
async fn next(carrier: &mut Carrier, limit: Duration) -> Result<Marker, Fault> {
    let mut status = carrier.process.status.subscribe();
    let overdue = async {
        loop {
            let asking = status.borrow().asking;
            let limit = if asking { ANSWER_LIMIT } else { limit };
            let change = async { drop(status.wait_for(|status| status.asking != asking).await) };
            if tokio::time::timeout(limit, change).await.is_err() {
                return status.borrow().heard.silent(limit.as_secs());
            }
        }
    };
    tokio::select! {
        marker = carrier.marker() => marker,
        fault = overdue => Err(fault),
    }
}

async fn copy(
    carrier: &mut Carrier,
    executable: Executable,
    mut sent: impl FnMut(u64),
) -> Result<(), Fault> {
    let Executable { parcel, file, .. } = executable;
    let mut file = tokio::fs::File::from_std(file).take(parcel.bytes);
    let mut buffer = vec![0; CHUNK_BYTES];
    while file.limit() > 0 {
        let Ok(length @ 1..) = file.read(&mut buffer).await else {
            return Err(Fault::new(
                Cause::Lost,
                format!("{} changed while it was being read", parcel.name),
            ));
        };
        match tokio::time::timeout(START_LIMIT, carrier.send(&buffer[..length])).await {
            Ok(true) => sent(length as u64),
            Ok(false) => return Err(carrier.process.ending().await),
            Err(_) => {
                return Err(carrier.process.status.borrow().heard.silent(START_LIMIT.as_secs()));
            }
        }
    }
    Ok(())
}
