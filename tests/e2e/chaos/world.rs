//! Everything that a round shares: two hosts, the link between them and the ledger.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::Value;

use super::PATIENCE;
use super::ledger::{Breach, Ledger};
use super::plants::Plants;
use super::site::{self, Site};
use crate::support::{Far, Ran, TestHome, finish};

const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// The round has a finding, and there is no point in going on.
pub struct Failed;

pub type Going<T = ()> = Result<T, Failed>;

pub struct World {
    pub seed: u64,
    /// This machine, and then the other host. They are dropped before the folders that they use.
    pub sites: [Site; 2],
    pub ledger: Ledger,
    pub plants: Plants,
    pub network: Far,
    _near: TestHome,
}

impl World {
    pub fn new(seed: u64, plants: Plants) -> Self {
        let (near, network) = (TestHome::new(), Far::new());
        let stock = near.user.with_file_name("stock");
        site::lay_in(&stock);
        let sites = [("local", &near), ("far", &network.home)].map(|(name, home)| {
            home.make_shop("SHOP");
            furnish(Site::new(name, home, &stock))
        });
        let far = &sites[1];
        let (entrance, program) = (far.entrance().join(" "), far.bin.join("lumbridge"));
        let door = format!("#!/bin/sh\nexec {entrance} {} \"$@\"\n", program.display());
        let door = network.home.write_program("door", &door);
        // In its namespace this machine's user is called root, whoever runs the round.
        let account = near.sh(&near.user, "id -un");
        let mut add = sites[0].lumbridge(&[]);
        add.args(network.adding("far")).args(["--ssh-arg", "-l", "--ssh-arg", &account]);
        finish(add.arg("--remote-bin").arg(door).spawn().unwrap()).ok();
        let ledger = Ledger::new(near.user.with_file_name("ledger"));
        let world = Self { seed, sites, ledger, plants, network, _near: near };
        assert!(world.insist(world.near(), &["host", "connect", "far"]).is_ok(), "no link");
        world
    }

    pub fn near(&self) -> &Site {
        &self.sites[0]
    }

    /// With planted bugs the round goes on past its findings, unless it cannot.
    pub fn has_failed(&self) -> bool {
        let findings = &self.ledger.book().findings;
        findings.iter().any(|it| self.plants.is_empty() || it.breach == Breach::Stuck)
    }

    /// Asks again and again. Never getting an answer is a finding.
    pub fn until<T>(&self, what: &str, mut probe: impl FnMut() -> Going<Option<T>>) -> Going<T> {
        let deadline = Instant::now() + PATIENCE;
        while !self.has_failed() {
            if let Some(answer) = probe()? {
                return Ok(answer);
            } else if Instant::now() > deadline {
                self.ledger.find(Breach::Stuck, format!("waited in vain for {what}"));
            }
            std::thread::sleep(RETRY_PAUSE);
        }
        Err(Failed)
    }

    /// Runs `lumbridge` once, at a site.
    pub fn run(&self, site: &Site, arguments: &[&str]) -> Ran {
        let (began, child) = (Instant::now(), site.lumbridge(arguments).spawn().unwrap());
        let (pid, (sender, done)) = (child.id(), mpsc::channel());
        std::thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
        let output = loop {
            if let Ok(output) = done.recv_timeout(Duration::from_secs(1)) {
                break output;
            } else if self.has_failed() {
                site.process(pid).map(|process| process.signal(Signal::KILL));
            } else if began.elapsed() > PATIENCE {
                self.ledger.find(Breach::Stuck, format!("`{}` hangs", shown(arguments)));
            }
        };
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        let ran = Ran { status: output.status.code().unwrap_or(-1), stdout: output.stdout, stderr };
        let (took, said) =
            (began.elapsed().as_millis(), ran.stderr.trim_end().replace('\n', " | "));
        let line =
            format!("{}: {} -> {} in {took} ms {said}", site.name, shown(arguments), ran.status);
        if ran.stderr.contains("panicked") {
            self.ledger.find(Breach::Panic, line.clone());
        }
        self.ledger.trace(&line);
        ran
    }

    /// Runs it at a site until it succeeds.
    pub fn insist(&self, site: &Site, arguments: &[&str]) -> Going<String> {
        self.until(&format!("`{}` at {}", shown(arguments), site.name), || {
            let ran = self.run(site, arguments);
            Ok((ran.status == 0).then(|| ran.text()))
        })
    }

    /// What someone at the site is told of the site's own things.
    pub fn look(&self, site: &Site, arguments: &[&str]) -> Going<Value> {
        let text = self.insist(site, &[&["--json", "--host", "local"], arguments].concat())?;
        Ok(serde_json::from_str(&self.plants.retell(arguments, text)).unwrap())
    }

    pub fn rows(&self, site: &Site, arguments: &[&str]) -> Going<Vec<Value>> {
        Ok(self.look(site, arguments)?.as_array().unwrap().clone())
    }

    pub fn kill_everything(&self) {
        self.sites.iter().for_each(Site::kill_everything);
    }

    /// Copies what a failure is read from to a folder that outlasts the round.
    pub fn keep_evidence(&self) -> PathBuf {
        let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("chaos-{}", self.seed));
        let _ = std::fs::remove_dir_all(&kept);
        std::fs::create_dir_all(&kept).unwrap();
        for site in &self.sites {
            site.processes()
                .iter()
                .for_each(|it| self.ledger.trace(&format!("left: {}", it.command)));
        }
        self.kill_everything();
        let copy = |from: PathBuf, name: &str| {
            Command::new("cp").arg("-r").arg(from).arg(kept.join(name)).output().unwrap();
        };
        copy(self.ledger.path(""), "ledger");
        for site in &self.sites {
            copy(site.outside(""), site.name);
            copy(site.shop(), &format!("{}-shop", site.name));
        }
        kept
    }
}

/// Gives a site its agents, and a project whose jobs are tested and landed.
fn furnish(site: Site) -> Site {
    let chat = "version = 1\ncommand = 'scripted-chat-agent'\n[chat]\nargs = []\n";
    let terminal = include_str!("../../agents/terminal/scripted.toml");
    std::fs::create_dir(site.outside("harnesses")).unwrap();
    std::fs::write(site.outside("harnesses/chat.toml"), chat).unwrap();
    std::fs::write(site.outside("harnesses/scripted.toml"), terminal).unwrap();
    let commands: [&[&str]; 6] = [
        // The first terminal agent starts a watcher that stays, and is no leak.
        &["agent", "start", "scripted", "--name", "first"],
        &["agent", "wait", "first", "--state", "idle"],
        &["kill", "first"],
        &["project", "add", "shop"],
        &["project", "set", "shop", "test-command", "test -e list.txt"],
        &[
            "job",
            "run",
            "--project",
            "shop",
            "--agent",
            "chat",
            "--lanes",
            "2",
            "--land",
            "--no-sandbox",
        ],
    ];
    commands.iter().for_each(|it| drop(finish(site.lumbridge(it).spawn().unwrap()).ok()));
    site
}

pub fn shown(arguments: &[&str]) -> String {
    let short = |word: &&str| word.chars().take(48).collect::<String>().replace('\n', "⏎");
    arguments.iter().map(short).collect::<Vec<_>>().join(" ")
}

/// A field of a row, or nothing if it is not text.
pub fn text<'a>(row: &'a Value, key: &str) -> &'a str {
    row[key].as_str().unwrap_or_default()
}
