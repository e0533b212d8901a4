//! An agent's life: prompts are queued and run, and the user does what a lost agent calls for.

use std::time::Instant;

use super::User;
use crate::chaos::checker;
use crate::chaos::ledger::{Agent, Breach, Prompt};
use crate::chaos::world::{Going, text};

pub fn with_a_chat_agent(user: &mut User) -> Going {
    converse(user, &["chat", "--chat"], &[])
}

pub fn with_a_terminal_agent(user: &mut User) -> Going {
    converse(user, &["scripted"], &["--status", "--hooks"])
}

fn converse(user: &mut User, harness: &[&str], flags: &[&str]) -> Going {
    let (world, name, began) = (user.world, user.new_name(), Instant::now());
    let log = world.ledger.path(&name);
    let rest = ["--name", &name, "--", "--log", log.to_str().unwrap()];
    let id = user.change(&[&["agent", "start"], harness, &rest, flags].concat())?;
    let mut agent = Agent {
        site: user.site.name,
        name,
        id,
        is_chat: flags.is_empty(),
        life: began..began,
        sessions: Vec::new(),
        prompts: Vec::new(),
    };
    for _ in 0..user.times(10) {
        for _ in 0..user.rng.usize(1..4) {
            prompt(user, &mut agent)?;
        }
        drain(user, &mut agent)?;
        if user.is_over() {
            break;
        }
    }
    user.change(&["kill", &agent.id])?;
    agent.life.end = Instant::now();
    checker::prompts::check(world, user.site, &agent)?;
    world.ledger.count("prompts acknowledged", agent.prompts.len() as u64);
    world.ledger.book().agents.push(agent);
    Ok(())
}

fn prompt(user: &mut User, agent: &mut Agent) -> Going {
    let token = user.new_name();
    let words = (0..user.rng.usize(..40)).map(|word| format!(" {word}"));
    let answer = token.clone() + &words.collect::<String>();
    let first = match agent.is_chat {
        true if user.one_in(5) => "write note.txt allowed\n".to_owned(),
        true => format!("run sleep 0.{}\n", user.rng.u8(..4)),
        false => String::new(),
    };
    let attempt = user.change(&["prompt", "send", &agent.id, &format!("{first}say {answer}")])?;
    agent.prompts.push(Prompt { token, attempt, answer });
    Ok(())
}

/// Returns once no prompt is open.
fn drain(user: &mut User, agent: &mut Agent) -> Going {
    let (world, site) = (user.world, user.site);
    world.until(&format!("the prompts of {} ({}) to end", agent.name, agent.id), || {
        let attempts = world.rows(site, &["prompt", "ls", &agent.id])?;
        let agents = world.rows(site, &["agent", "ls"])?;
        let row = agents.iter().find(|row| row["id"] == agent.id).cloned().unwrap_or_default();
        let session = text(&row, "session").to_owned();
        if !agent.sessions.contains(&session) {
            agent.sessions.push(session.clone());
        }
        let first = |state: &str| attempts.iter().find(|it| it["state"] == state);
        if let Some(unknown) = first("outcome_unknown") {
            user.react(&["prompt", "abandon", text(unknown, "id")]);
        } else if first("queued").or(first("active")).is_none() {
            return Ok(Some(()));
        } else if row["state"] == "ended" {
            if world.ledger.kills(&session) == 0 {
                let why = world.look(site, &["agent", "explain", &agent.id])?;
                world.ledger.find(Breach::Bystander, format!("{} ended: {why}", agent.name));
            }
            user.react(&["agent", "resume", &agent.id]);
        } else if row["state"] == "blocked" {
            let items = world.rows(site, &["waiting"])?;
            let own = items
                .iter()
                .filter(|it| it["conversation"] == agent.id && it["kind"] == "approval");
            own.for_each(|item| user.react(&["answer", text(item, "id"), "--allow"]));
        }
        Ok(None)
    })
}
