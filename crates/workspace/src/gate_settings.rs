//! Which gates a project's jobs pass. Only the user sets these: no file in the repository can.

use lumbridge_gates::Rigour;

use crate::settings::{Choices, Key};

impl Choices {
    fn rigour(&self, key: Key) -> Option<Rigour> {
        Rigour::parse(&self.given(key)?).ok()
    }

    pub fn testing_rigour(&self) -> Rigour {
        self.rigour(Key::TestingRigour).unwrap_or(Rigour::DEFAULT_TESTING)
    }

    pub fn security_rigour(&self) -> Rigour {
        self.rigour(Key::SecurityRigour).unwrap_or(Rigour::DEFAULT_SECURITY)
    }

    /// In order, each once. One value may list several.
    pub fn packs(&self) -> Vec<String> {
        let values = self.values.get(&Key::Packs.name()).into_iter().flatten();
        let mut names = Vec::new();
        for name in values.flat_map(|value| value.split(',')).map(|name| name.trim().to_owned()) {
            if !name.is_empty() && !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// The harness that reviews, if it is not to be chosen for each job.
    pub fn reviewer(&self) -> Option<String> {
        self.given(Key::Reviewer)
    }
}
