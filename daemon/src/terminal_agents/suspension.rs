//! An agent that was started by hand and then suspended keeps its conversation.

use std::time::Duration;

use lumbridge_conversation::{AgentState, Event, Evidence, Source};
use lumbridge_harness::Manifest;

use crate::conversations::Link;
use crate::sessions::Session;

/// `fg` prints the job's name before it gives the job the terminal, which nothing announces.
const HANDOVER: [Duration; 3] =
    [Duration::from_millis(100), Duration::from_millis(300), Duration::from_secs(1)];

/// The last state and readiness that were reported, to be said again when the agent is back.
#[derive(Default)]
pub struct Standing([Option<Event>; 2]);

impl Standing {
    pub fn note(&mut self, events: &[Event]) {
        for event in events {
            match event {
                Event::State(..) => self.0[0] = Some(event.clone()),
                Event::Ready(_) => self.0[1] = Some(event.clone()),
                _ => {}
            }
        }
    }

    /// For an agent that is out of the foreground. Returns whether it has come back.
    pub async fn wait_out(&self, link: &Link, session: &Session, manifest: &Manifest) -> bool {
        let is_suspended =
            || session.suspended_arguments().iter().any(|job| manifest.recognises(job));
        if !link.by_hand || !is_suspended() {
            return false;
        }
        let mut changes = session.record.subscribe();
        let evidence = Evidence::new(Source::Process, "it is suspended");
        link.reporter.explain(Vec::new(), Some("it is suspended; type `fg` in its shell".into()));
        link.reporter
            .report(vec![Event::State(AgentState::Unknown, evidence), Event::Ready(false)], None)
            .await;
        while is_suspended() {
            let _ = changes.changed().await;
            for pause in HANDOVER {
                if is_suspended() {
                    tokio::time::sleep(pause).await;
                }
            }
        }
        manifest.recognises(&session.foreground_arguments())
            && link.reporter.report(self.0.iter().flatten().cloned().collect(), None).await
    }
}
