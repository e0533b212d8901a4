//! Parking at a provider's limit. The simulation adds crashes.

use lumbridge_core::AttemptId;

use super::machine::{Scene, new};
use crate::*;

const HOUR: Millis = 3_600_000;

fn failed(attempt: &str, error: &str) -> Event {
    let (attempt, evidence) = (AttemptId::stored(attempt), Evidence::new(Source::Protocol, error));
    Event::TurnEnded { attempt: Some(attempt), outcome: Outcome::Failed, evidence }
}

fn full(name: &str, resets_at: Millis) -> QuotaWindow {
    let (used_percent, resets_at) = (Some(100.0), Some(resets_at));
    QuotaWindow { name: name.into(), minutes: 300, used_percent, resets_at }
}

impl Scene {
    fn is_due_at(&mut self, now: Millis) -> bool {
        self.effects.now = now;
        self.conversation.wake(&mut self.effects);
        self.conversation.due().is_some()
    }
}

#[test]
fn only_a_providers_refusal_parks_the_queue() {
    for (said, error, parks) in [
        ("", "You've hit your 5-hour limit · resets 7:32pm (UTC)", true),
        ("", "Internal error: You’ve hit your usage limit. Upgrade to Pro", true),
        ("", "rate_limit", true),
        ("", "exceeded retry limit, last status: 429 Too Many Requests", true),
        ("You’ve hit your usage limit.", "the agent reported an error", true),
        ("I added a rate limit to the API.", "The model is overloaded", false),
        ("", "the model reached its limit of tokens", false),
    ] {
        let mut scene = Scene::with(&["a", "b"]);
        scene.dispatch();
        scene.observe([Event::Chunk(Voice::Agent, said.into()), failed("a", error)]);
        assert_eq!(!scene.is_due_at(0), parks, "{said} {error}");
    }
}

#[test]
fn an_unknown_reset_is_tried_ever_later_and_a_prompt_is_not_resent_for_ever() {
    let mut scene = Scene::with(&["0"]);
    scene.conversation.resends_after_limit = true;
    let mut waits = Vec::new();
    while !scene.conversation.queue.is_empty() {
        let attempt = scene.dispatch();
        scene.observe([failed(attempt.id.as_str(), "rate_limit")]);
        let limit = scene.conversation.limit.clone().unwrap();
        assert_eq!(limit.resets_at, None);
        waits.push((limit.until - limit.since) / 60_000);
        let again = new(&waits.len().to_string());
        scene.conversation.resend_after_limit(Some(again), &mut scene.effects);
        assert!(!scene.is_due_at(limit.until - 1));
        scene.is_due_at(limit.until);
    }
    assert_eq!(waits, [5, 10, 20, 40, 60, 60, 60, 60, 60]);
    assert!(scene.conversation.unseen.iter().any(|it| it.stays), "the user is not told");
}

#[test]
fn a_full_window_parks_until_its_reset_unless_the_user_goes_on() {
    let mut scene = Scene::with(&["a", "b"]);
    for harmless in [full("7d opus", HOUR), full("5h", -1), full("5h", 10_000 * HOUR)] {
        scene.conversation.heed(&harmless, &mut scene.effects);
        assert!(scene.is_due_at(0), "{harmless:?}");
    }
    let report = || Event::Usage(Usage { windows: vec![full("5h", HOUR)], ..Usage::default() });
    scene.observe([report()]);
    assert!(!scene.is_due_at(HOUR / 2) && !scene.conversation.is_stalled());

    scene.conversation.unpark();
    scene.observe([report()]);
    scene.dispatch();
    // The provider has the last word.
    scene.observe([failed("a", "rate_limit")]);
    assert_eq!(scene.conversation.limit.as_ref().unwrap().resets_at, Some(HOUR));
    assert!(!scene.is_due_at(HOUR) && scene.is_due_at(HOUR + 2000));
    assert_eq!(scene.queue(), [("b", 2)]);
}

#[test]
fn a_refusal_learns_its_reset_later_and_the_agents_dialog_is_closed_once() {
    let mut scene = Scene::with(&["a", "b"]);
    scene.dispatch();
    let choices = vec![Choice { id: WAIT_FOR_RESET.into(), ..Choice::default() }];
    let dialog = Event::Asked(Question { key: "k".into(), choices, ..Question::default() });
    scene.observe([failed("a", "rate_limit"), dialog.clone()]);
    assert!(scene.conversation.questions.is_empty());
    scene.observe([dialog]);
    assert_eq!(scene.conversation.questions.len(), 1);

    scene.conversation.heed(&full("7d opus", 50 * HOUR), &mut scene.effects);
    assert!(!scene.is_due_at(49 * HOUR) && scene.is_due_at(51 * HOUR));
}
