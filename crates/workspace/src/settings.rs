//! The settings in force in a workspace: the project's own, then the repository's file, then the
//! defaults. Shell text from the file is withheld until the user has trusted it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use lumbridge_core::Problem;
use lumbridge_git::Git;
use serde::{Deserialize, Serialize};

use crate::activation::Script;
use crate::git_credentials::GitCredentials;
use crate::preserve::Patterns;
use crate::sandbox_settings::SandboxKey;
use crate::settings_file::SettingsFile;

pub const DEFAULT_PRESERVE: [&str; 2] = [".env", ".env.*"];
const MAX_VALUE_BYTES: usize = 64 << 10;
const MAX_PACKS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Preserve,
    ShellSetup,
    Script(Script),
    Base,
    TestCommand,
    GitCredentials,
    Sandbox(SandboxKey),
    TestTimeout,
    LandStrategy,
    LandPush,
    TestingRigour,
    SecurityRigour,
    Packs,
    Reviewer,
}

impl Key {
    pub fn all() -> impl Iterator<Item = Self> {
        let scripts = Script::ALL.map(Self::Script);
        [Self::Preserve, Self::ShellSetup]
            .into_iter()
            .chain(scripts)
            .chain([Self::Base, Self::TestCommand, Self::GitCredentials])
            .chain(SandboxKey::ALL.map(Self::Sandbox))
            .chain([Self::TestTimeout, Self::LandStrategy, Self::LandPush])
            .chain([Self::TestingRigour, Self::SecurityRigour, Self::Packs, Self::Reviewer])
    }

    pub fn name(self) -> String {
        match self {
            Self::Preserve => "preserve".into(),
            Self::ShellSetup => "shell_setup".into(),
            Self::Script(script) => format!("scripts.{}", script.name()),
            Self::Sandbox(key) => key.name().into(),
            Self::Base => "base".into(),
            Self::GitCredentials => "git_credentials".into(),
            Self::TestCommand => "test_command".into(),
            Self::TestTimeout => "test_timeout".into(),
            Self::LandStrategy => "land_strategy".into(),
            Self::LandPush => "land_push".into(),
            Self::TestingRigour => "testing_rigour".into(),
            Self::SecurityRigour => "security_rigour".into(),
            Self::Packs => "packs".into(),
            Self::Reviewer => "reviewer".into(),
        }
    }

    /// A dash is as good as an underscore, and a script needs no `scripts.` before it.
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let name = text.replace('-', "_").replace("rigor", "rigour");
        let found =
            Self::all().find(|key| [name.clone(), format!("scripts.{name}")].contains(&key.name()));
        found.ok_or_else(|| {
            let names: Vec<String> = Self::all().map(Self::name).collect();
            Problem::invalid(format!("a project has no setting called {text:?}"))
                .hint(format!("name one of {}", names.join(", ")))
        })
    }

    pub fn is_shell_text(self) -> bool {
        matches!(self, Self::ShellSetup | Self::Script(_))
    }

    pub fn check(self, values: &[String]) -> Result<(), Problem> {
        let name = self.name();
        if values.iter().map(String::len).sum::<usize>() > MAX_VALUE_BYTES
            || values.concat().contains('\0')
        {
            Err(Problem::invalid(format!("{name} must be text of at most 64 KiB"))
                .hint("move a long script to a file"))
        } else if let Self::Sandbox(key) = self {
            key.check(values)
        } else if self == Self::Preserve {
            Patterns::new(values).1.into_iter().next().map_or(Ok(()), Err)
        } else if self == Self::Packs {
            match values.iter().flat_map(|value| value.split(',')).nth(MAX_PACKS) {
                Some(_) => {
                    Err(Problem::invalid(format!("a project has at most {MAX_PACKS} packs"))
                        .hint("disable one, or join two files"))
                }
                None => Ok(()),
            }
        } else if values.len() != 1 {
            Err(Problem::invalid(format!("{name} takes one value")).hint("put a command in quotes"))
        } else if self == Self::GitCredentials && GitCredentials::parse(&values[0]).is_none() {
            Err(Problem::invalid(format!("{name} cannot be {:?}", values[0]))
                .hint("choose managed, system or none"))
        } else if matches!(self, Self::TestingRigour | Self::SecurityRigour) {
            lumbridge_gates::Rigour::parse(&values[0]).map(drop)
        } else if let Some(hint) = crate::landing_settings::fault(self, &values[0]) {
            Err(Problem::invalid(format!("{name} cannot be {:?}", values[0])).hint(hint))
        } else {
            Ok(())
        }
    }
}

/// What the user has said about one repository, and what is remembered of it. Kept outside it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// By each key's name.
    pub values: BTreeMap<String, Vec<String>>,
    /// The digests of the shell text that may run.
    pub trusted: BTreeSet<String>,
    /// The repository's file has had a run script. No commit takes that back.
    pub had_run_script: bool,
}

impl Choices {
    /// The branch that tasks start from, if it is not to be the default one.
    pub fn base(&self) -> Option<String> {
        self.values
            .get(&Key::Base.name())
            .map(|values| values.concat())
            .filter(|base| !base.is_empty())
    }
}

/// The shell text of one version of the repository's file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShellText {
    pub file: PathBuf,
    pub digest: String,
    pub trusted: bool,
    pub texts: Vec<(Key, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Default,
    File(PathBuf),
    Project,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub values: BTreeMap<Key, (Vec<String>, Source)>,
    /// Absent if none of the file's shell text is in force.
    pub shell_text: Option<ShellText>,
    /// The file is Emdash's, so its scripts expect Emdash's variables.
    pub emdash: bool,
    pub patterns: Patterns,
    /// What is wrong with the file. It is then left out, in part or whole.
    pub faults: Vec<Problem>,
    /// None of the file could be read.
    pub unreadable: bool,
}

impl Settings {
    pub fn load(workspace: &Path, repository: &Git, choices: &Choices) -> Self {
        let (file, fault) = match SettingsFile::find(workspace, repository) {
            Ok(file) => (file.unwrap_or_default(), None),
            Err(problem) => (SettingsFile::default(), Some(problem)),
        };
        let mut settings =
            Self { emdash: file.is_emdash(), unreadable: fault.is_some(), ..Self::default() };
        settings
            .values
            .insert(Key::Preserve, (DEFAULT_PRESERVE.map(Into::into).into(), Source::Default));
        let from_file = |(key, values): (&Key, &Vec<String>)| {
            (*key, (values.clone(), Source::File(file.path.clone())))
        };
        settings.values.extend(file.values.iter().map(from_file));
        let chosen =
            |key: Key| Some((key, (choices.values.get(&key.name())?.clone(), Source::Project)));
        settings.values.extend(Key::all().filter_map(chosen));

        let texts = file.values.iter().filter(|(key, _)| key.is_shell_text());
        let texts: Vec<(Key, String)> =
            texts.map(|(key, values)| (*key, values.concat())).collect();
        if texts.iter().any(|(key, _)| settings.is_from_file(*key)) {
            let digest = digest(&texts);
            let trusted = choices.trusted.contains(&digest);
            settings.shell_text =
                Some(ShellText { file: file.path.clone(), digest, trusted, texts });
        }
        (settings.patterns, settings.faults) = Patterns::new(&settings.values[&Key::Preserve].0);
        let unknown = file
            .warnings
            .into_iter()
            .map(|warning| Problem::invalid(warning).hint("correct or remove it"));
        settings.faults.extend(fault.into_iter().chain(unknown));
        settings
    }

    pub fn is_from_file(&self, key: Key) -> bool {
        matches!(self.values.get(&key), Some((_, Source::File(_))))
    }

    pub fn needs_trust(&self) -> bool {
        self.shell_text.as_ref().is_some_and(|text| !text.trusted)
    }

    pub fn has(&self, key: Key) -> bool {
        self.values.get(&key).is_some_and(|(values, _)| !values.concat().trim().is_empty())
    }

    /// Nothing if it is not set, or is shell text that is not trusted.
    pub fn get(&self, key: Key) -> Option<String> {
        let withheld = key.is_shell_text() && self.is_from_file(key) && self.needs_trust();
        self.values
            .get(&key)
            .filter(|_| self.has(key) && !withheld)
            .map(|(values, _)| values.concat())
    }
}

fn digest(texts: &[(Key, String)]) -> String {
    let named: Vec<(String, &String)> =
        texts.iter().map(|(key, text)| (key.name(), text)).collect();
    hex::encode(ring::digest::digest(
        &ring::digest::SHA256,
        &serde_json::to_vec(&named).unwrap_or_default(),
    ))
}
