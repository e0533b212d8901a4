//! Single scenarios: the queue's order, questions, the transcript and bad input.

use std::collections::BTreeMap;

use lumbridge_core::{AttemptId, ConversationId};

use super::world::ended;
use crate::*;

pub struct Scene {
    pub conversation: Conversation,
    pub effects: Effects,
}

pub fn new(text: &str) -> NewAttempt {
    NewAttempt::new(AttemptId::stored(text), prompt(text)).unwrap()
}

fn prompt(text: &str) -> Prompt {
    Prompt { text: text.to_owned(), attachments: Vec::new() }
}

impl Scene {
    /// A ready agent, and these prompts queued. Each is its own id.
    pub fn with(prompts: &[&str]) -> Self {
        let mut conversation = Conversation::new(&ConversationId::stored("c"));
        let mut effects = Effects::default();
        conversation.begin(Continuity::Fresh, &mut effects);
        prompts.iter().for_each(|text| conversation.accept(new(text), &mut effects).unwrap());
        let mut scene = Self { conversation, effects };
        scene.observe([Event::Ready(true)]);
        scene
    }

    pub fn observe(&mut self, events: impl IntoIterator<Item = Event>) {
        let (generation, events) = (self.conversation.generation, events.into_iter().collect());
        assert!(self.conversation.observe(generation, events, &mut self.effects));
    }

    pub fn dispatch(&mut self) -> Attempt {
        let text = self.conversation.due().unwrap().to_string();
        self.conversation.dispatch(Ok(prompt(&text)), &mut self.effects);
        self.conversation.current.clone().unwrap()
    }

    pub fn queue(&self) -> Vec<(&str, u64)> {
        self.conversation
            .queue
            .iter()
            .map(|attempt| (attempt.id.as_str(), attempt.number))
            .collect()
    }

    fn transcript(&self) -> Vec<Entry> {
        let mut entries = BTreeMap::new();
        for effect in &self.effects.list {
            if let Effect::Transcript(index, change) = effect {
                entries.entry(*index).or_insert(Entry::Notice(String::new())).apply(change.clone());
            }
        }
        entries.into_values().collect()
    }
}

#[test]
fn an_edit_takes_the_old_place_and_a_move_keeps_the_acceptance_order() {
    let mut scene = Scene::with(&["a", "b", "c"]);
    let [_, b, c] = scene.conversation.queue.clone().try_into().unwrap();
    scene.conversation.edit(&b, new("d"), &mut scene.effects).unwrap();
    scene.conversation.move_to(&c, 1).unwrap();
    assert_eq!(scene.queue(), [("c", 3), ("a", 1), ("d", 4)]);
}

#[test]
fn an_unknown_outcome_holds_the_queue_through_a_resume_until_it_is_resent() {
    let mut scene = Scene::with(&["a", "b"]);
    scene.dispatch();
    scene.conversation.begin(Continuity::Restored, &mut scene.effects);
    scene.observe([Event::Ready(true)]);
    assert_eq!(scene.conversation.due(), None);
    let held = scene.conversation.holder().unwrap().clone();
    assert_eq!(held.state, AttemptState::OutcomeUnknown);
    scene.conversation.resend(&held, new("again"), &mut scene.effects).unwrap();
    assert_eq!(scene.dispatch().replaces, Some(held.id));
}

#[test]
fn a_cancellation_settles_nothing_and_can_lose_its_race() {
    let mut scene = Scene::with(&["a"]);
    let attempt = scene.dispatch();
    scene.conversation.cancel(&attempt, &mut scene.effects).unwrap();
    assert!(scene.conversation.active().unwrap().cancelling);
    scene.observe([ended(attempt.id, Outcome::Completed)]);
    assert!(scene.conversation.outbox.is_empty(), "the cancellation would stop the next turn");
    assert_eq!(scene.conversation.unseen[0].title, "Finished");
}

#[test]
fn a_failure_stays_unseen_through_later_turns() {
    let mut scene = Scene::with(&["a", "b", "c"]);
    for outcome in [Outcome::Failed, Outcome::Completed, Outcome::Completed] {
        let attempt = scene.dispatch();
        scene.observe([ended(attempt.id, outcome)]);
    }
    let titles: Vec<_> = scene.conversation.unseen.iter().map(|it| &it.title).collect();
    assert_eq!(titles, ["Failed", "Finished"]);
}

#[test]
fn the_end_of_an_attempt_leaves_another_turns_question_open() {
    let mut scene = Scene::with(&["a"]);
    let attempt = scene.dispatch();
    scene.observe([Event::Asked(Question::default()), ended(attempt.id, Outcome::Cancelled)]);
    assert_eq!(scene.conversation.questions.len(), 1);
}

#[test]
fn an_unreadable_payload_holds_the_queue_until_it_is_withdrawn() {
    let mut scene = Scene::with(&["a", "b"]);
    scene.conversation.dispatch(Err("gone".into()), &mut scene.effects);
    assert_eq!(scene.conversation.due(), None);
    let held = scene.conversation.holder().unwrap().clone();
    scene.conversation.withdraw(&held, &mut scene.effects).unwrap();
    assert_eq!(scene.dispatch().id.as_str(), "b");
}

/// A queued prompt, and a change to the mode `plan` that the driver has not had.
fn with_unhanded_mode() -> Scene {
    let mut scene = Scene::with(&["a"]);
    let offers = vec![Offer { id: "plan".into(), ..Offer::default() }];
    scene.observe([Event::Modes(Selector { current: "edit".into(), offers })]);
    assert!(scene.conversation.due().is_some());
    scene.conversation.set_mode("plan", &mut scene.effects).unwrap();
    scene
}

#[test]
fn a_prompt_waits_until_a_change_of_mode_is_handed_over() {
    let mut scene = with_unhanded_mode();
    assert_eq!(scene.conversation.due(), None);
    let number = scene.conversation.outbox[0].number;
    scene.observe([Event::Handed(number)]);
    assert_eq!(scene.dispatch().id.as_str(), "a");
}

#[test]
fn a_mode_outlasts_an_agent_that_ends_before_it_is_handed_over() {
    let mut scene = with_unhanded_mode();
    scene.observe([Event::WantedMode(None)]);
    scene.conversation.end(Evidence::new(Source::Process, "killed"), None, &mut scene.effects);
    assert_eq!(scene.conversation.wanted_mode.as_deref(), Some("plan"));
    assert_eq!(scene.queue(), [("a", 1)]);
}

#[test]
fn a_question_takes_one_answer_and_allow_never_means_always() {
    let mut scene = Scene::with(&[]);
    let choice = |id: &str, kind| Choice { id: id.into(), label: id.into(), kind };
    let choices = vec![choice("always", ChoiceKind::AllowAlways), choice("no", ChoiceKind::Deny)];
    scene.observe([Event::Asked(Question { key: "7".into(), choices, ..Question::default() })]);
    let Scene { conversation, effects } = &mut scene;
    let id = conversation.questions[0].id.clone();
    assert!(conversation.answer(&id, &Reply::Allow, effects).is_err());
    assert_eq!(conversation.answer(&id, &Reply::Deny, effects), Ok(true));
    assert_eq!(conversation.answer(&id, &Reply::Deny, effects), Ok(false));
    let answer = Action::Answer { key: "7".into(), answer: Answer::Choice("no".into()) };
    assert_eq!(conversation.outbox, [Order { number: 1, action: answer }]);
}

#[test]
fn chunks_join_until_something_comes_between_them() {
    let mut scene = Scene::with(&[]);
    let say = |text: &str| Event::Chunk(Voice::Agent, text.into());
    let tool = |title: &str| {
        Event::Tool(ToolUpdate { id: "1".into(), title: Some(title.into()), ..Default::default() })
    };
    scene.observe([say("a"), say("\x1b[2Jb"), tool("Write"), say("c"), tool("Write a.txt")]);
    let shown = scene.transcript().into_iter().map(|entry| match entry {
        Entry::Message { text, .. } => text,
        Entry::Tool(call) => call.title,
        other => panic!("{other:?}"),
    });
    assert_eq!(shown.collect::<Vec<_>>(), ["a[2Jb", "Write a.txt", "c"]);
    assert_eq!(scene.conversation.steps, [Step { summary: "Write a.txt".into(), at: 0 }]);
}

#[test]
fn a_huge_message_is_kept_whole_in_several_entries() {
    let mut scene = Scene::with(&[]);
    scene.observe([Event::Chunk(Voice::Agent, "é".repeat(300_000))]);
    let lengths = scene.transcript().into_iter().map(|entry| match entry {
        Entry::Message { text, .. } => text.len(),
        other => panic!("{other:?}"),
    });
    assert_eq!(lengths.collect::<Vec<_>>(), [262_144, 262_144, 75_712]);
}

#[test]
fn prompts_are_bounded_and_cannot_leave_a_paste() {
    let check = |text: &str| NewAttempt::new(AttemptId::stored("a"), prompt(text));
    assert!(check(&"x".repeat(MAX_PROMPT_BYTES)).is_ok());
    assert!(check(&"x".repeat(MAX_PROMPT_BYTES + 1)).is_err());
    assert!(check(" \x07\n").is_err());
    let mut scene = Scene::with(&["a"; MAX_QUEUED - 1]);
    let hostile = check("a\x1b[201~\rb\u{9b}\x03").unwrap();
    scene.conversation.accept(hostile, &mut scene.effects).unwrap();
    let kept = Effect::KeepPayload(AttemptId::stored("a"), prompt("a[201~\nb"));
    assert_eq!(scene.effects.list.last(), Some(&kept));
    assert!(scene.conversation.accept(new("b"), &mut scene.effects).is_err());
}

fn asked(key: usize, choices: usize) -> Event {
    let choice = |at| Choice { id: format!("{at}"), label: "No".into(), kind: ChoiceKind::Deny };
    let choices = (0..choices).map(choice).collect();
    Event::Asked(Question { key: key.to_string(), choices, ..Question::default() })
}

#[test]
fn open_questions_and_their_choices_are_bounded() {
    let mut scene = Scene::with(&[]);
    scene.observe((0..65).map(|key| asked(key, 33)));
    let open = &scene.conversation.questions;
    assert_eq!(
        (open.len(), &open[0].question.key[..], open[0].question.choices.len()),
        (64, "1", 32)
    );
}

#[test]
fn answers_are_refused_while_too_many_are_unread() {
    let mut scene = Scene::with(&[]);
    let mut answer = |key| {
        scene.observe([asked(key, 1)]);
        let id = scene.conversation.questions[0].id.clone();
        scene.conversation.answer(&id, &Reply::Deny, &mut scene.effects)
    };
    assert!((0..64).all(|key| answer(key) == Ok(true)));
    let refusal = answer(64).unwrap_err();
    assert!(refusal.message.contains("64 orders") && refusal.hint.is_some());
    assert_eq!(scene.conversation.questions.len(), 1);
}

#[test]
fn a_diff_that_does_not_fit_is_only_named() {
    let mut scene = Scene::with(&[]);
    let edit =
        |path: &str| FileEdit { path: path.into(), old_text: None, new_text: "x".repeat(600_000) };
    let diffs = Some(vec![edit("first"), edit("second")]);
    scene.observe([Event::Tool(ToolUpdate { id: "1".into(), diffs, ..Default::default() })]);
    let Some(Entry::Tool(call)) = scene.transcript().pop() else { panic!("no call") };
    assert!(call.diffs.len() == 1 && call.paths.contains(&"second".to_owned()));
}
