//! The files that have the system start this instance's runtime at login.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_home::{Home, durable, executables, user};
use ring::digest;

const UNIT: &str = include_str!("../../../packaging/systemd/lumbridge.service");
const AGENT: &str = include_str!("../../../packaging/macos/ai.karti.lumbridge.plist");

/// Every file that is written has this. One without it is the user's own, and is left alone.
const MARK: &str = "`lumbridge runtime autostart on` enables this.";

#[derive(Clone, Copy, PartialEq)]
enum Manager {
    Systemd,
    Launchd,
    Desktop,
}

pub struct Autostart {
    manager: Manager,
    /// The user's configuration folder, or on macOS the home folder.
    root: PathBuf,
    name: String,
    program: PathBuf,
    variables: Vec<(&'static str, String)>,
}

impl Autostart {
    pub fn of(home: &Home) -> Result<Self, Problem> {
        let variables = home.environment().into_iter().filter(|(name, _)| *name != "HOME");
        let variables: Vec<_> =
            variables.map(|(name, value)| (name, value.to_string_lossy().into_owned())).collect();
        let value = |name| variables.iter().find(|it| it.0 == name).map(|it| &it.1);
        let (manager, user) = (Manager::here(), user::home_folder()?);
        let root = match value("XDG_CONFIG_HOME").map(PathBuf::from) {
            _ if manager == Manager::Launchd => user,
            Some(folder) if folder.is_absolute() => folder,
            _ => user.join(".config"),
        };
        let name = value("LUMBRIDGE_HOME").map_or("lumbridge".to_owned(), |folder| {
            let hash = digest::digest(&digest::SHA256, folder.as_bytes());
            format!("lumbridge-{}", hex::encode(&hash.as_ref()[..4]))
        });
        let program = executables::find(executables::CLI)?;
        Ok(Self { manager, root, name, program, variables })
    }

    fn file(&self) -> PathBuf {
        let name = &self.name;
        self.root.join(match self.manager {
            Manager::Systemd => format!("systemd/user/{name}.service"),
            Manager::Launchd => format!("Library/LaunchAgents/ai.karti.{name}.plist"),
            Manager::Desktop => format!("autostart/{name}-runtime.desktop"),
        })
    }

    /// The link that `systemctl --user enable` would make.
    fn link(&self) -> Option<PathBuf> {
        let name = format!("systemd/user/default.target.wants/{}.service", self.name);
        (self.manager == Manager::Systemd).then(|| self.root.join(name))
    }

    pub fn describe(&self) -> v1::Autostart {
        let path = self.link().unwrap_or_else(|| self.file());
        let manager = match self.manager {
            Manager::Systemd => "systemd",
            Manager::Launchd => "launchd",
            Manager::Desktop => "desktop",
        };
        let (enabled, manager) = (path.exists(), manager.to_owned());
        v1::Autostart { enabled, manager, path: path.display().to_string() }
    }

    pub fn set(&self, enabled: bool) -> Result<v1::Autostart, Problem> {
        let (file, link) = (self.file(), self.link());
        let is_the_users = std::fs::read_to_string(&file).is_ok_and(|text| !text.contains(MARK));
        if is_the_users && !enabled && link.is_none() {
            return Err(Problem::refused(format!("Lumbridge did not write {}", file.display()))
                .hint("remove it yourself"));
        }
        let text = (enabled && !is_the_users).then(|| self.text()).transpose()?;
        let change = || {
            link.as_deref().map_or(Ok(()), remove)?;
            match text {
                Some(text) => durable::write(with_folder(&file)?, text.as_bytes())?,
                None if is_the_users => {}
                None => remove(&file)?,
            }
            let Some(link) = link.as_deref().filter(|_| enabled) else { return Ok(()) };
            std::os::unix::fs::symlink(&file, with_folder(link)?)?;
            durable::sync_entry(link)
        };
        change().map_err(|error| Problem::io(format!("change {}", file.display()), &error))?;
        Ok(self.describe())
    }

    fn text(&self) -> Result<String, Problem> {
        let program = self.escaped(&self.program.to_string_lossy())?;
        let variable = |(name, value): &(&str, String)| {
            let value = self.escaped(value)?;
            Ok(match self.manager {
                Manager::Systemd => format!("Environment=\"{name}={value}\"\n"),
                Manager::Launchd => format!("<key>{name}</key><string>{value}</string>"),
                Manager::Desktop => format!("\"{name}={value}\" "),
            })
        };
        let variables = self.variables.iter().map(variable).collect::<Result<String, Problem>>()?;
        Ok(match self.manager {
            Manager::Systemd => UNIT
                .replace("/usr/bin/lumbridge", &program)
                .replace("[Service]\n", &format!("[Service]\n{variables}")),
            Manager::Launchd => AGENT
                .replace("ai.karti.lumbridge", &format!("ai.karti.{}", self.name))
                .replace("/usr/local/bin/lumbridge", &program)
                .replace("<dict></dict>", &format!("<dict>{variables}</dict>")),
            Manager::Desktop => format!(
                "# {MARK}\n[Desktop Entry]\nType=Application\nName=Lumbridge runtime\n\
                 NoDisplay=true\nExec=env {variables}\"{program}\" runtime start\n"
            ),
        })
    }

    /// systemd takes no quotes in a program's path, however they are written.
    fn escaped(&self, path: &str) -> Result<String, Problem> {
        if path.contains(|it: char| it.is_control() || "\"'\\$`\u{fffd}".contains(it)) {
            return Err(Problem::invalid(format!("{path:?} cannot be named in a file for login"))
                .hint("use a folder with no quotes, $ or \\ in its path"));
        }
        Ok(match self.manager {
            Manager::Launchd => path.replace('&', "&amp;").replace('<', "&lt;"),
            Manager::Systemd | Manager::Desktop => path.replace('%', "%%"),
        })
    }
}

impl Manager {
    fn here() -> Self {
        if cfg!(target_os = "macos") {
            Self::Launchd
        } else if Path::new("/run/systemd/system").is_dir() {
            Self::Systemd
        } else {
            Self::Desktop
        }
    }
}

fn with_folder(path: &Path) -> io::Result<&Path> {
    path.parent().map_or(Ok(()), durable::folder).map(|()| path)
}

fn remove(path: &Path) -> io::Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.and_then(|()| durable::sync_entry(path)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn autostart(manager: Manager, root: &Path) -> Autostart {
        let (program, variables) =
            ("/opt/a b/lumbridge".into(), vec![("LUMBRIDGE_HOME", "/d/5% & co".to_owned())]);
        Autostart { manager, root: root.into(), name: "lumbridge-1".into(), program, variables }
    }

    #[test]
    fn each_manager_is_told_the_program_and_the_instance() {
        for (manager, wanted) in [
            (Manager::Systemd, r#"Environment="LUMBRIDGE_HOME=/d/5%% & co""#),
            (Manager::Launchd, "<key>LUMBRIDGE_HOME</key><string>/d/5% &amp; co</string>"),
            (Manager::Desktop, r#"Exec=env "LUMBRIDGE_HOME=/d/5%% & co" "#),
        ] {
            let root = tempfile::tempdir().unwrap();
            let autostart = autostart(manager, root.path());
            autostart.set(true).unwrap();
            let text = std::fs::read_to_string(autostart.set(true).unwrap().path).unwrap();
            assert!(text.contains(wanted) && text.contains("/opt/a b/lumbridge"), "{text}");
            assert!(!text.contains("/usr/"), "{text}");
            assert!(!autostart.set(false).unwrap().enabled && !autostart.file().exists());
        }
    }

    #[test]
    fn a_unit_of_the_users_own_is_enabled_and_never_changed() {
        let root = tempfile::tempdir().unwrap();
        let autostart = autostart(Manager::Systemd, root.path());
        std::fs::write(with_folder(&autostart.file()).unwrap(), "mine").unwrap();
        for enabled in [true, false] {
            assert_eq!(autostart.set(enabled).unwrap().enabled, enabled);
            assert_eq!(std::fs::read_to_string(autostart.file()).unwrap(), "mine");
        }
    }

    #[test]
    fn a_path_that_cannot_be_written_down_changes_nothing() {
        let root = tempfile::tempdir().unwrap();
        let good = autostart(Manager::Systemd, root.path());
        good.set(true).unwrap();
        let bad = Autostart { program: "/a\nb".into(), ..good };
        assert!(bad.set(true).is_err() && bad.describe().enabled);
    }
}
