//! A host's facts and forwards, in words.

use lumbridge_core::lookup::Named;
use lumbridge_core::text::{count, one_line};

use crate::v1;

fn room(available: u64, total: u64) -> String {
    let gigabytes = |bytes: u64| bytes as f64 / 1e9;
    match total {
        0 => "unknown".into(),
        _ => format!("{:.1} GB free of {:.1} GB", gigabytes(available), gigabytes(total)),
    }
}

impl v1::HostFacts {
    /// Each fact's label and value.
    pub fn lines(&self) -> Vec<(&'static str, String)> {
        let or_else = |text: String, other: &str| if text.is_empty() { other.into() } else { text };
        let load: Vec<_> = self.load.iter().take(3).map(|load| format!("{load:.2}")).collect();
        let agent = |agent: &v1::Harness| format!("{} {}", agent.label, agent.version);
        let agents: Vec<_> = self.agents.iter().map(|one| agent(one).trim().to_owned()).collect();
        let lines = [
            ("System", format!("{} {}", self.system, self.architecture)),
            ("Load", format!("{} on {}", load.join(", "), count(self.cpus as usize, "CPU"))),
            ("Memory", room(self.memory_available, self.memory_total)),
            ("Disk", room(self.disk_available, self.disk_total)),
            ("Git", or_else(self.git_version.clone(), "not installed")),
            ("Agents", or_else(agents.join(", "), "none installed")),
        ];
        lines.map(|(label, value)| (label, one_line(&value))).into()
    }
}

impl v1::Forward {
    /// Not `localhost`, which a browser may take for `::1`, where another program may listen.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.local_port)
    }
}

impl Named for v1::Forward {
    const KIND: &'static str = "forward";
    const LIST_COMMAND: &'static str = "lumbridge forward ls";

    fn id(&self) -> &str {
        &self.id
    }

    fn name(&self) -> &str {
        &self.id
    }
}
