//! An agent's prompts against its own log of what it was given.

use crate::chaos::ledger::{Agent, Breach, Harm};
use crate::chaos::site::Site;
use crate::chaos::world::{Going, World, text};

pub fn check(world: &World, site: &Site, agent: &Agent) -> Going {
    let (ledger, label) = (&world.ledger, format!("{} ({})", agent.name, agent.id));
    let log = ledger.read(&agent.name);
    let said = log.lines().filter_map(|line| line.trim_matches('"').strip_prefix("say "));
    let arrived: Vec<&str> = said.filter_map(|words| words.split(' ').next()).collect();
    let sent: Vec<&str> = agent.prompts.iter().map(|it| it.token.as_str()).collect();
    let missing = super::missing(world, &label, &sent, &arrived);

    // A killed keeper may cost the prompt that was under way. A full disk may cost a terminal
    // agent's proof of its end.
    let kills: usize = agent.sessions.iter().map(|session| ledger.kills(session)).sum();
    let was_full = ledger.harms(site.name, &agent.life).contains(&Harm::DiskFull);
    if missing.len() > kills {
        ledger.find(Breach::LostPrompt, format!("{label} never got {missing:?}, in {kills} kills"));
    }
    let attempts = world.rows(site, &["prompt", "ls", &agent.id])?;
    let transcript = world.rows(site, &["agent", "transcript", &agent.id])?;
    let mut unproven = Vec::new();
    for prompt in &agent.prompts {
        let find =
            |breach, what: &str| ledger.find(breach, format!("{label}: {} {what}", prompt.token));
        let entries = |kind: &str| -> Vec<&str> {
            let texts =
                transcript.iter().filter(|it| it["kind"] == kind).map(|it| text(it, "text"));
            texts.filter(|text| text.contains(&prompt.token)).collect()
        };
        let (asked, answered) = (entries("user"), entries("agent"));
        let Some(attempt) = attempts.iter().find(|it| it["id"] == prompt.attempt) else {
            find(Breach::LostPrompt, "is not listed");
            continue;
        };
        if asked.len() > 1 || answered.len() > 1 {
            find(Breach::DoneTwice, "is in the transcript twice");
        } else if asked.is_empty() {
            find(Breach::LostPrompt, "is not in the transcript");
        } else if attempt["state"] != "completed" {
            unproven.push(attempt.to_string());
        } else if missing.contains(&prompt.token.as_str()) {
            find(Breach::LostPrompt, "is said to have completed, and never arrived");
        } else if agent.is_chat && answered != [prompt.answer.as_str()] {
            find(Breach::LostOutput, &format!("was answered with {answered:?}"));
        }
    }
    if attempts.len() > agent.prompts.len() {
        ledger.find(Breach::DoneTwice, format!("{label} has more attempts than prompts"));
    }
    if unproven.len() > kills && (agent.is_chat || !was_full) {
        ledger.find(Breach::LostPrompt, format!("{label}, in {kills} kills: {unproven:?}"));
    }
    Ok(())
}
