//! A project's gates, and those that one commit must pass.

use lumbridge_core::Problem;
use lumbridge_core::access::Role;
use lumbridge_core::text::one_line;

use crate::gate::{DEFAULT_TIMEOUT_SECONDS, REVIEWER, SCREENSHOT, SECURITY_REVIEW, TESTS};
use crate::pack::Entry;
use crate::{Check, Gate, Pack, Rigour, Runs, is_sensitive, review, shorten};

/// All that decides a project's gates. No commit can make any of it select less.
pub struct Project {
    pub testing: Rigour,
    pub security: Rigour,
    /// Those that are enabled, in order. Where two give a gate the same name, the later one's holds.
    pub packs: Vec<Pack>,
    /// The user's command gates, which hold over the packs'.
    pub own: Vec<Gate>,
    pub test_command: Option<String>,
    pub test_timeout_seconds: u32,
    /// It stays true when the repository's file loses its run script.
    pub has_dev_server: bool,
}

/// In the order that they run.
#[derive(Clone, Debug)]
pub struct Catalog(pub Vec<Gate>);

impl Project {
    pub fn role_prompt(packs: &[Pack], role: Role) -> String {
        let prompts = packs.iter().map(|pack| pack.roles.prompt(role));
        prompts.filter(|prompt| !prompt.is_empty()).collect::<Vec<_>>().join("\n\n")
    }

    pub fn catalog(&self) -> Catalog {
        let mut gates = self.built_in();
        for pack in &self.packs {
            for (name, entry) in &pack.gates {
                let known = gates.iter().find(|gate| gate.name == *name);
                let gate = self.of_pack(pack, name, entry, known);
                put(&mut gates, gate);
            }
        }
        for gate in &self.own {
            put(&mut gates, Gate { runs: self.unless_off(gate.runs), ..gate.clone() });
        }
        let role = Self::role_prompt(&self.packs, Role::Reviewer);
        for gate in &mut gates {
            if let Check::Review { focus } = &mut gate.check {
                *focus = format!("{focus}\n\n{role}").trim().to_owned();
            }
        }
        gates.sort_by_key(|gate| gate.check.cost());
        Catalog(gates)
    }

    fn unless_off(&self, runs: Runs) -> Runs {
        if self.testing == Rigour::Off { Runs::Never } else { runs }
    }

    fn built_in(&self) -> Vec<Gate> {
        let gate = |name: &str, check, runs| Gate {
            name: name.to_owned(),
            check,
            runs,
            timeout_seconds: DEFAULT_TIMEOUT_SECONDS,
            source: "built in".into(),
        };
        let is_high = self.testing == Rigour::High;
        let tests = gate(
            TESTS,
            Check::Command { text: self.test_command.clone().unwrap_or_default() },
            self.unless_off(Runs::when(is_high || self.test_command.is_some())),
        );
        let security = match self.security {
            Rigour::Off => Runs::Never,
            Rigour::Standard => Runs::Sensitive,
            Rigour::High => Runs::Always,
        };
        vec![
            Gate { timeout_seconds: self.test_timeout_seconds, ..tests },
            gate(
                SCREENSHOT,
                Check::Screenshot { paths: vec!["/".into()], tolerance: 0.0 },
                Runs::when(is_high && self.has_dev_server),
            ),
            gate(
                REVIEWER,
                Check::Review { focus: review::CORRECTNESS.into() },
                Runs::when(is_high),
            ),
            gate(SECURITY_REVIEW, Check::Review { focus: review::SECURITY.into() }, security),
        ]
    }

    /// A pack adds to a built-in gate, and never makes it run less.
    fn of_pack(&self, pack: &Pack, name: &str, entry: &Entry, known: Option<&Gate>) -> Gate {
        let built_in = known.filter(|_| crate::gate::BUILT_IN.contains(&name));
        let prompt = entry.prompt.as_deref().unwrap_or_default().trim();
        let check = match (built_in.map(|gate| gate.check.clone()), &entry.command) {
            (Some(Check::Screenshot { paths, tolerance }), _) => Check::Screenshot {
                paths: entry.paths.clone().unwrap_or(paths),
                tolerance: entry.tolerance.unwrap_or(tolerance),
            },
            (Some(Check::Review { focus }), _) => {
                Check::Review { focus: format!("{focus}\n\n{prompt}").trim().to_owned() }
            }
            (Some(check), _) => check,
            (None, Some(text)) => Check::Command { text: text.clone() },
            (None, None) => Check::Review { focus: prompt.to_owned() },
        };
        let asked = Runs::when(!entry.on_request);
        let asked = if name == SECURITY_REVIEW { asked } else { self.unless_off(asked) };
        let timeout = entry.timeout.or(built_in.map(|gate| gate.timeout_seconds));
        Gate {
            name: name.to_owned(),
            check,
            runs: built_in.map_or(asked, |gate| gate.runs.max(asked)),
            timeout_seconds: timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS),
            source: format!("pack {}", pack.name),
        }
    }
}

fn put(gates: &mut Vec<Gate>, gate: Gate) {
    match gates.iter_mut().find(|known| known.name == gate.name) {
        Some(known) => *known = gate,
        None => gates.push(gate),
    }
}

impl Catalog {
    pub fn check_names(&self, names: &[String]) -> Result<(), Problem> {
        let is_known = |name: &&String| self.0.iter().any(|gate| gate.name == **name);
        let Some(unknown) = names.iter().find(|name| !is_known(name)) else { return Ok(()) };
        let known: Vec<&str> = self.0.iter().map(|gate| gate.name.as_str()).collect();
        Err(Problem::not_found(format!(
            "no gate is called \"{}\"",
            shorten(&one_line(unknown), 60)
        ))
        .hint(format!("choose from {}, or make it with `lumbridge gate add`", known.join(", "))))
    }

    /// The named ones and no others.
    pub fn only(&self, names: &[String]) -> Result<Vec<Gate>, Problem> {
        self.check_names(names)?;
        Ok(self.0.iter().filter(|gate| names.contains(&gate.name)).cloned().collect())
    }

    /// The defaults for a change to these paths, and the named ones too.
    pub fn for_change(&self, names: &[String], paths: &[String]) -> Result<Vec<Gate>, Problem> {
        self.check_names(names)?;
        let is_touchy = paths.iter().any(|path| is_sensitive(path));
        let least = if is_touchy { Runs::Sensitive } else { Runs::Always };
        let applies = |gate: &&Gate| gate.runs >= least || names.contains(&gate.name);
        Ok(self.0.iter().filter(applies).cloned().collect())
    }
}

#[cfg(test)]
mod tests {
    use Rigour::{High, Off, Standard};

    use super::*;

    fn project(testing: Rigour, security: Rigour) -> Project {
        Project {
            testing,
            security,
            packs: Vec::new(),
            own: vec![Gate::command("lint", "make lint", 0, Runs::Always).unwrap()],
            test_command: Some("make test".into()),
            test_timeout_seconds: 60,
            has_dev_server: true,
        }
    }

    fn chosen(project: &Project, names: &[&str], path: &str) -> String {
        let names: Vec<String> = names.iter().map(|name| name.to_string()).collect();
        let gates = project.catalog().for_change(&names, &[path.to_owned()]).unwrap();
        gates.into_iter().map(|gate| gate.name).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn rigour_chooses_the_defaults_and_a_job_can_only_add() {
        assert_eq!(chosen(&project(Off, Off), &[], "auth.rs"), "");
        assert_eq!(chosen(&project(Off, Off), &["reviewer"], "a.rs"), "reviewer");
        assert_eq!(chosen(&project(Standard, Standard), &["lint"], "a.rs"), "tests lint");
        assert_eq!(chosen(&project(Off, Standard), &[], "auth.rs"), "security-review");
        assert_eq!(
            chosen(&project(High, High), &[], "a.rs"),
            "tests lint screenshot reviewer security-review"
        );
        let bare = |testing| Project {
            test_command: None,
            has_dev_server: false,
            own: Vec::new(),
            ..project(testing, Off)
        };
        assert_eq!(chosen(&bare(Standard), &[], "a.rs"), "");
        assert_eq!(chosen(&bare(High), &[], "a.rs"), "tests reviewer");
        assert!(bare(High).catalog().check_names(&["lint".into()]).is_err());
    }

    #[test]
    fn a_pack_adds_gates_and_takes_none_away() {
        let text = "roles.reviewer = 'Be kind.'\n[gates]\ntests.on_request = true\n\
                    lint.command = 'other'\nwords.prompt = 'Check the spelling.'\n\
                    screenshot = { paths = ['/cart'], on_request = true }";
        let packs = vec![crate::pack::parse("web", "".as_ref(), text).unwrap()];
        let project = Project { packs, ..project(Standard, Off) };
        assert_eq!(chosen(&project, &[], "a.rs"), "tests lint words");
        let check = |name: &str| project.catalog().only(&[name.into()]).unwrap().remove(0).check;
        assert_eq!(check("lint"), Check::Command { text: "make lint".into() });
        assert_eq!(
            check("words"),
            Check::Review { focus: "Check the spelling.\n\nBe kind.".into() }
        );
        assert_eq!(
            check("screenshot"),
            Check::Screenshot { paths: vec!["/cart".into()], tolerance: 0.0 }
        );
    }
}
