//! The rules, one at a time.

use super::{Given, new_job, running};
use crate::{
    Check, Conditions, Cut, Graph, Kind, Lane, MAX_LANES, NewJob, Newcomer, Start, State, Used,
    Verdict,
};

fn lane<'a>(graph: &'a Graph, job: &str) -> &'a Lane {
    graph.lane(&graph.job(job).unwrap().lane).unwrap()
}

fn state(graph: &Graph, job: &str) -> (State, u32) {
    graph.job(job).map(|job| (job.state, job.attempts)).unwrap()
}

/// Takes a job that was dispatched to its verdict.
fn work(graph: &mut Graph, given: &Given, job: &str, verdict: Verdict) {
    let Lane { conversation, run, .. } = lane(graph, job).clone();
    let (run, check) = (run.unwrap().id, given.new_id());
    graph.prepared(&run, Start::default());
    graph.launched(&run, Used::default());
    graph.complete((&conversation, job), Default::default(), "", check.clone()).unwrap();
    graph.closed(&run, true, Used::default());
    graph.checked(job, &Check::Gates(check), verdict, given.new_id());
}

#[test]
fn a_cycle_is_refused_with_its_path() {
    let mut graph = running(1, false);
    graph
        .add(vec![new_job("a", &[]), new_job("b", &["a"]), new_job("c", &["b"])], true, "")
        .unwrap();
    let refusal =
        |graph: &mut Graph, after: &str| graph.link("a", &[after.into()]).unwrap_err().message;
    assert_eq!(
        refusal(&mut graph, "c"),
        r#"that would make a cycle: "A" after "C" after "B" after "A""#
    );
    assert_eq!(refusal(&mut graph, "a"), r#"that would make a cycle: "A" after "A""#);
    graph.remove("b").unwrap();
    assert_eq!(graph.job("c").unwrap().after, ["a"]);
}

#[test]
fn related_work_comes_first_then_the_least_load_and_spent_agents_are_skipped() {
    let (mut graph, mut given) = (running(2, false), Given::default());
    graph.add(vec![new_job("a", &[]), new_job("b", &[])], true, "").unwrap();
    graph.dispatch(&given);
    let [first, second] = ["a", "b"].map(|job| lane(&graph, job).clone());
    assert_eq!([&*first.agent, &*second.agent], ["one", "two"]);
    work(&mut graph, &given, "a", Verdict::Passed);
    work(&mut graph, &given, "b", Verdict::Unverified);

    for (job, after, expected) in
        [("c", &["a"][..], &first), ("d", &["c"], &first), ("e", &[], &second)]
    {
        graph.add(vec![new_job(job, after)], true, "").unwrap();
        graph.dispatch(&given);
        assert_eq!(lane(&graph, job).id, expected.id, "{job}");
        work(&mut graph, &given, job, Verdict::Passed);
    }

    given.spent = vec!["one"];
    let picky = NewJob { agent: "one".into(), ..new_job("f", &[]) };
    graph.add(vec![picky, new_job("g", &["d"])], true, "").unwrap();
    graph.dispatch(&given);
    assert_eq!((state(&graph, "f").0, &*lane(&graph, "g").agent), (State::Ready, "two"));
}

#[test]
fn the_third_failure_blocks_and_a_set_up_problem_costs_no_attempt() {
    let (mut graph, given) = (running(1, false), Given::default());
    graph.add(vec![new_job("a", &[])], true, "").unwrap();
    let failure = Verdict::Failed { reason: "tests failed".into(), feedback: "2 != 3".into() };
    for expected in [(State::Ready, 1), (State::Ready, 2), (State::Blocked, 3)] {
        graph.dispatch(&given);
        work(&mut graph, &given, "a", failure.clone());
        assert_eq!(state(&graph, "a"), expected);
    }
    graph.requeue("a", "try harder", given.new_id()).unwrap();
    graph.dispatch(&given);
    let briefing = graph.briefing(graph.job("a").unwrap(), lane(&graph, "a"), "");
    assert!(briefing.contains("2 != 3") && briefing.contains("try harder"), "{briefing}");
    work(&mut graph, &given, "a", Verdict::Setup("no browser".into()));
    assert_eq!(state(&graph, "a"), (State::Blocked, 3));
    graph.requeue("a", "", given.new_id()).unwrap();
    assert_eq!(state(&graph, "a"), (State::Verifying, 4));
}

#[test]
fn an_agent_that_never_starts_costs_only_a_few_jobs() {
    let (mut graph, given) = (running(1, false), Given::default());
    graph.add((0..50).map(|index| new_job(&format!("j{index}"), &[])).collect(), true, "").unwrap();
    while graph.can_dispatch(&given) {
        graph.dispatch(&given);
        let run = graph.lanes().find_map(|lane| lane.run.clone()).unwrap().id;
        graph.cut(&run, Cut::Lost("it exited".into()));
        graph.closed(&run, false, Used::default());
    }
    assert_eq!([State::Blocked, State::Ready].map(|state| graph.count(state)), [10, 40]);
    assert!(graph.settings().trouble.ends_with("it exited"));
}

#[test]
fn a_change_in_a_large_graph_touches_only_its_own_jobs() {
    let (mut graph, given) = (running(4, false), Given::default());
    graph
        .add((0..10_000).map(|index| new_job(&format!("j{index}"), &[])).collect(), true, "")
        .unwrap();
    graph.saved();
    graph.dispatch(&given);
    work(&mut graph, &given, "j0", Verdict::Passed);
    assert_eq!(graph.unsaved().jobs.len(), 4);
}

#[test]
fn only_so_many_of_a_persons_agents_are_lanes() {
    let mut graph = running(1, false);
    let mut join = |at: u32| {
        let [id, name, task, conversation, agent] = [(); 5].map(|()| at.to_string());
        graph.join(Newcomer { id, name, task, conversation, agent }, Kind::Added)
    };
    assert!((0..MAX_LANES).all(|at| join(at).is_ok()));
    assert_eq!(join(MAX_LANES).unwrap_err().message, "64 agents are lanes already");
}
