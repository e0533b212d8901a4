mod graph;
mod plans;
mod simulation;

use std::cell::Cell;

use crate::{Conditions, Graph, Lane, NewJob, Settings};

#[derive(Default)]
struct Given {
    spent: Vec<&'static str>,
    ids: Cell<u32>,
}

impl Conditions for Given {
    fn is_spent(&self, agent: &str) -> bool {
        self.spent.contains(&agent)
    }

    fn is_available(&self, _: &Lane) -> bool {
        true
    }

    fn runs_unattended(&self, _: &str) -> bool {
        true
    }

    fn new_id(&self) -> String {
        self.ids.set(self.ids.get() + 1);
        format!("i{:05}", self.ids.get())
    }
}

fn new_job(id: &str, after: &[&str]) -> NewJob {
    let after = after.iter().map(|&id| id.to_owned()).collect();
    NewJob { id: id.into(), title: id.to_uppercase(), after, ..NewJob::default() }
}

fn running(lanes: u32, land: bool) -> Graph {
    let mut graph = Graph::default();
    let agents = vec!["one".into(), "two".into()];
    graph.run(Settings { lanes, land, agents, ..Settings::default() }).unwrap();
    graph
}
