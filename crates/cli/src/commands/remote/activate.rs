//! The last step of an install, run by the new executable once it is known to be whole.
//!
//! The installed folder keeps its path, because keepers revive the runtime from there, and agents'
//! hooks run `lumbridge` from there.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

use lumbridge_client::launcher;
use lumbridge_core::{Problem, VERSION};
use lumbridge_home::{Home, executables};
use lumbridge_remote::marker::Marker;
use rustix::fs::{CWD, RenameFlags};

use super::{logout, say};

/// What the install script calls its folder, before a number.
const STAGE: &str = "bin.new.";
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

fn is_stage(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(STAGE.as_bytes()))
}

pub async fn run(home: &Home, link: Option<&Path>) -> Result<(), Problem> {
    let (stage, installed) = (executables::folder()?, home.installed());
    if !is_stage(&stage) {
        return Err(Problem::refused("this is a step of an install")
            .hint("run `lumbridge host install` on the other machine"));
    }
    switch(&stage, &installed)
        .map_err(|error| Problem::io(format!("replace {}", installed.display()), &error))?;
    // It now holds the old release, or nothing.
    let _ = std::fs::remove_dir_all(&stage);
    clear_abandoned(home.data());
    let program = installed.join(executables::CLI);
    if let Some(link) = link.filter(|link| !lead(link, &program)) {
        say(&Marker::Unlinked(link.display().to_string()));
    }
    let logout = logout::look().await;
    logout.warning().inspect(|warning| say(&Marker::Warning(warning.clone())));
    // Here, so that the host has a runtime even if the link breaks now.
    let restart = ["runtime", "restart"];
    if launcher::is_running(home) && !logout.run_apart(&program, &restart, home).await {
        let output = tokio::process::Command::new(&program).args(restart).output().await;
        let output = output.map_err(|error| Problem::io("restart the runtime", &error))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let reason =
                said.lines().find_map(|line| line.strip_prefix("error: ")).unwrap_or(&said);
            say(&Marker::Warning(format!("its runtime was not restarted: {reason}")));
        }
    }
    say(&Marker::Installed(VERSION.into(), installed.display().to_string()));
    Ok(())
}

/// Whatever else is in the installed folder stays there.
fn switch(stage: &Path, installed: &Path) -> io::Result<()> {
    let names = |folder| {
        std::fs::read_dir(folder)?.map(|file| Ok(file?.file_name())).collect::<io::Result<Vec<_>>>()
    };
    let new = names(stage)?;
    new.iter().try_for_each(|name| File::open(stage.join(name))?.sync_all())?;
    File::open(stage)?.sync_all()?;
    let is_ours_alone = || {
        !installed.is_symlink()
            && names(installed).is_ok_and(|old| old.iter().all(|name| new.contains(name)))
    };
    let exchange = || rustix::fs::renameat_with(CWD, stage, CWD, installed, RenameFlags::EXCHANGE);
    if !installed.exists() {
        std::fs::rename(stage, installed)?;
    } else if !is_ours_alone() || exchange().is_err() {
        // NFS cannot exchange. Each file is still replaced whole, and any two releases' files work together.
        new.iter().try_for_each(|name| std::fs::rename(stage.join(name), installed.join(name)))?;
        File::open(installed)?.sync_all()?;
    }
    installed.parent().map_or(Ok(()), |data| File::open(data)?.sync_all())
}

/// Whether `link` leads to the program, or could be made to. What is there is never replaced.
fn lead(link: &Path, program: &Path) -> bool {
    link.parent().inspect(|folder| drop(std::fs::create_dir_all(folder)));
    std::os::unix::fs::symlink(program, link).is_ok()
        || link
            .canonicalize()
            .is_ok_and(|target| program.canonicalize().is_ok_and(|program| program == target))
}

/// What an install that was killed left behind.
fn clear_abandoned(data: &Path) {
    for folder in std::fs::read_dir(data).into_iter().flatten().flatten().map(|entry| entry.path())
    {
        let age = folder
            .metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if is_stage(&folder) && age.is_some_and(|age| age > ABANDONED_AFTER) {
            let _ = std::fs::remove_dir_all(folder);
        }
    }
}
