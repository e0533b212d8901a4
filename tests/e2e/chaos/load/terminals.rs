//! A terminal's life: run, typed to, followed, resized, renamed, ended, restarted and removed.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::User;
use crate::chaos::PATIENCE;
use crate::chaos::checker::terminals::{self as check, Piece};
use crate::chaos::ledger::Ending;
use crate::chaos::site::Site;
use crate::chaos::world::{Going, World};

/// Each user leaves this many ended sessions to the later faults, and then removes the oldest.
const KEPT: usize = 3;
/// Enough to fill a journal's segment.
const FLOOD_LINES: usize = 16_000;

pub fn use_one(user: &mut User) -> Going {
    let (world, site, key) = (user.world, user.site, user.new_name());
    let (scribe, prefix) = (site.bin.join("scripted-scribe"), world.ledger.path(&key));
    world.ledger.add_terminal(site.name, &key);
    let command = [scribe.to_str().unwrap(), prefix.to_str().unwrap()];
    let id = user.change(&[&["run", "--name", &key, "--"], &command[..]].concat())?;
    world.ledger.terminal(&key, |it| it.id.clone_from(&id));
    std::thread::scope(|scope| {
        let witness = scope.spawn(|| witness(world, site, &key, &id));
        type_and_end(user, &key, &id).and(witness.join().unwrap())
    })?;
    check::at_its_end(world, site, &key)?;

    let name = user.new_name();
    user.change(&["rename", &id, &name])?;
    world.ledger.terminal(&key, |it| it.name = name);
    if user.one_in(3) {
        restart(user, &key, &id)?;
    }
    remove_oldest(user)
}

fn type_and_end(user: &mut User, key: &str, id: &str) -> Going {
    let (world, site, ledger) = (user.world, user.site, &user.world.ledger);
    let starts = || ledger.read(&format!("{key}.starts"));
    world.until(&format!("{key} to start"), || {
        Ok((starts().contains('\n') || ledger.kills(id) > 0).then_some(()))
    })?;
    let program = starts().split(' ').next().and_then(|pid| site.process(pid.parse().ok()?));
    let has_gone = || ledger.kills(id) > 0 || !program.as_ref().is_some_and(|it| it.is_alive());
    let send = |user: &mut User, line: String| {
        if !has_gone() {
            ledger.terminal(key, |it| it.sent.push(line.clone()));
            user.change_unless(&["send", id, &format!("{line}\n")], has_gone)?;
        }
        Ok(())
    };
    for _ in 0..user.times(20) {
        let most = if user.one_in(16) { FLOOD_LINES } else { 100 };
        let padding = if user.one_in(8) { user.rng.usize(..20_000) } else { 0 };
        let line =
            format!("line {} {} {}", user.new_name(), user.rng.usize(..most), "x".repeat(padding));
        send(user, line)?;
        if user.one_in(8) && !has_gone() {
            let columns = user.rng.u16(60..200);
            ledger.terminal(key, |it| it.columns = columns);
            user.change_unless(&["resize", id, &format!("{columns}x30")], has_gone)?;
        }
        if user.is_over() {
            break;
        }
    }
    send(user, "last".into())?;
    world.until(&format!("{key} to read its last line"), || {
        Ok((ledger.path(&format!("{key}.1.size")).exists() || has_gone()).then_some(()))
    })?;
    if has_gone() {
        return Ok(());
    } else if user.one_in(3) {
        ledger.terminal(key, |it| it.ending = Ending::Kill);
        return user.change(&["kill", id]).map(drop);
    }
    let status = user.rng.i64(0..100);
    ledger.terminal(key, |it| it.ending = Ending::Exit(status));
    send(user, format!("exit {status}"))
}

/// Follows the output from this machine to its end, and starts again wherever a fault stops it.
fn witness(world: &World, site: &Site, key: &str, id: &str) -> Going {
    let mut next = 0;
    loop {
        let from = next;
        let arguments = ["--json", "--host", site.name, "output", id, "--follow", "--from"];
        let is_over = world.until(&format!("more output of {key}"), || {
            let mut follow = world.near().lumbridge(&arguments);
            let mut follower = follow.arg(next.to_string()).stderr(Stdio::null()).spawn().unwrap();
            let (lines, pid) =
                (BufReader::new(follower.stdout.take().unwrap()).lines(), follower.id());
            let status = std::thread::scope(|scope| {
                let (_reading, done) = mpsc::channel::<()>();
                scope.spawn(move || end_on_failure(world, pid, &done));
                // A follower that is killed may leave half a line.
                for row in lines.map_while(|line| serde_json::from_str(&line.ok()?).ok()) {
                    next = check::followed(world, key, next, &Piece::from_json(&row));
                }
                follower.wait().unwrap()
            });
            Ok((status.success() || next > from).then_some(status.success()))
        })?;
        if is_over {
            return Ok(());
        }
    }
}

/// A follower waits for as long as its session runs, which a failed round would not outlast.
fn end_on_failure(world: &World, pid: u32, done: &mpsc::Receiver<()>) {
    let began = Instant::now();
    while done.recv_timeout(Duration::from_secs(1)) == Err(mpsc::RecvTimeoutError::Timeout) {
        if world.has_failed() || began.elapsed() > PATIENCE {
            world.near().process(pid).map(|follower| follower.signal(Signal::KILL));
        }
    }
}

fn restart(user: &mut User, key: &str, id: &str) -> Going {
    let (world, ledger) = (user.world, &user.world.ledger);
    let starts = || ledger.read(&format!("{key}.starts")).lines().count();
    let (started, killed) = (starts(), ledger.kills(id));
    ledger.terminal(key, |it| it.restarts += 1);
    user.change(&["restart", id])?;
    world.until(&format!("{key} to start again"), || {
        Ok((starts() > started || ledger.kills(id) > killed).then_some(()))
    })?;
    user.change(&["kill", id]).map(drop)
}

fn remove_oldest(user: &mut User) -> Going {
    let (world, ledger) = (user.world, &user.world.ledger);
    let own = |key: &&String| key.starts_with(user.name);
    let Some(key) = ledger.book().terminals.keys().filter(own).nth_back(KEPT).cloned() else {
        return Ok(());
    };
    check::later(world, user.site, &key)?;
    let id = ledger.terminal(&key, |it| it.id.clone());
    let folder = user.site.outside(format!("sessions/{id}"));
    // On a full disk it is removed without a receipt, so a repeat finds no such session.
    user.change_unless(&["rm", &id], || !folder.exists())?;
    let _ = std::fs::remove_file(ledger.path(&format!("{key}.1.out")));
    let mut book = ledger.book();
    book.terminals.remove(&key);
    book.removed_sessions.push(id);
    Ok(())
}
