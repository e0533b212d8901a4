//! Tables in which each row has Lumbridge's figure, its peers', its target and whether that is met.

use std::collections::BTreeMap;

use crate::measure::Samples;
use crate::subjects::Kind;

pub const BARE: &str = "Bare reader";
pub const RG: &str = "rg";

/// One row's samples, by the name of the program that gave them.
#[derive(Default)]
pub struct Figures(BTreeMap<&'static str, Samples>);

impl Figures {
    pub fn add(&mut self, program: &'static str, sample: f64) {
        self.0.entry(program).or_default().0.push(sample);
    }
}

/// What Lumbridge's median may be at most.
#[derive(Clone, Copy)]
pub enum Target {
    /// So many times a peer's.
    Times(f64, &'static str),
    AtMost(f64),
    None,
}

impl Target {
    pub fn times_tmux(times: f64) -> Self {
        Self::Times(times, Kind::Tmux.name())
    }
}

pub fn verdict(is_met: bool) -> &'static str {
    if is_met { "yes" } else { "**no**" }
}

pub struct Table {
    peers: Vec<&'static str>,
}

impl Table {
    /// Prints the heading. A ratio is to the peer that its row's target names, or else to the first.
    pub fn beside(peers: &[&'static str]) -> Self {
        println!("| | Lumbridge | {} | Ratio | Target | Met |", peers.join(" | "));
        println!("|{}", "---|".repeat(peers.len() + 5));
        Self { peers: peers.to_vec() }
    }

    /// Beside tmux, zellij and `others`.
    pub fn of_multiplexers(others: &[&'static str]) -> Self {
        if !Kind::Zellij.is_installed() {
            println!("zellij is not on PATH, so it is left out.\n");
        }
        let peers = Kind::installed().filter(|&kind| kind != Kind::Lumbridge).map(Kind::name);
        Self::beside(&peers.chain(others.iter().copied()).collect::<Vec<_>>())
    }

    pub fn row(&self, label: &str, figures: &Figures, digits: usize, target: Target) {
        let ours = &figures.0[Kind::Lumbridge.name()];
        let ratio = |peer| {
            let theirs = figures.0.get(peer).map(Samples::median).filter(|&median| median > 0.0);
            theirs.map(|theirs| ours.median() / theirs)
        };
        let (ratio, target, met) = match target {
            Target::Times(times, peer) => {
                let met = ratio(peer).is_some_and(|ratio| ratio <= times);
                (ratio(peer), format!("{times} x {}", peer.to_lowercase()), verdict(met))
            }
            Target::AtMost(limit) => {
                (ratio(self.peers[0]), limit.to_string(), verdict(ours.median() <= limit))
            }
            Target::None => (ratio(self.peers[0]), String::new(), ""),
        };
        let cell = |peer| figures.0.get(peer).map(|samples| format!("{samples:.digits$}"));
        let peers: Vec<_> = self.peers.iter().map(|peer| cell(*peer).unwrap_or_default()).collect();
        let ratio = ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default();
        println!(
            "| {label} | {ours:.digits$} | {} | {ratio} | {target} | {met} |",
            peers.join(" | ")
        );
    }
}
