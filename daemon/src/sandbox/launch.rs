//! Turns a launch into one of the sandbox's program, with the launch inside.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lumbridge_core::{Problem, SessionId, environment};
use lumbridge_home::config::Sandbox;
use lumbridge_home::{executables, private_folder};
use lumbridge_keeper::protocol::{Launch, Variable};
use lumbridge_sandbox::sockets::Listening;
use lumbridge_sandbox::{
    Access, Plan, Platform, Request, State, bubblewrap, inside, seatbelt, top_of,
};
use tokio::task::block_in_place;

use super::{Sandboxes, system};
use crate::sessions::{CallerEnv, Confiner, Granted, LaunchSpec, Sandboxed, Variables};
use crate::workspaces::{BranchWatch, Entry, Kind, Record};

/// These act on the programs that make the sandbox, so they are set only inside it.
const LOADER_PREFIXES: [&str; 4] = ["LD_", "DYLD_", "GCONV_", "SYSTEMD_"];

fn text(bytes: &[u8]) -> OsString {
    OsStr::from_bytes(bytes).to_owned()
}

#[tonic::async_trait]
impl Confiner for Sandboxes {
    async fn check(&self, caller: &CallerEnv) -> Result<(), Problem> {
        self.require(caller).await.map(drop)
    }

    async fn confine(
        &self,
        id: &SessionId,
        (spec, asked): (&LaunchSpec, &Sandboxed),
        caller: &CallerEnv,
        launch: Launch,
    ) -> Result<(Launch, Granted), Problem> {
        let user = self.user_variables(caller).await;
        let home = PathBuf::from(user.get(OsStr::new("HOME")).cloned().unwrap_or_default());
        let (worktree, entry) = self.worktree_of(spec, &home, caller).await?;
        let repository = self.workspaces.get(&asked.repository).or(entry.clone());
        let config = self.workspaces.sandbox_settings(repository.map(|it| it.record()).as_ref());
        let run = self.sessions.get(id.as_str()).map_or(0, |it| it.record.borrow().run) + 1;
        let mut variables: Variables =
            launch.environment.iter().map(|it| (text(&it.name), text(&it.value))).collect();

        let mut request = Request {
            worktree,
            home,
            own_folder: self.own_folder(id, run),
            network: config.network && !asked.offline,
            variables: user.clone().into_iter().chain(variables.clone()).collect(),
            ..Request::default()
        };
        request.state = self.state_of(spec, asked, &request.variables).await?;
        let named = [&launch.program[..], spec.command.first().map_or(&[], |it| it.as_bytes())];
        block_in_place(|| self.add_paths(&mut request, asked, &config, named))?;
        let writable = [&request.worktree].into_iter().chain(&request.writable);
        let writable =
            writable.chain(&request.state.writable).filter(|it| it.components().count() > 2);
        let writable: Vec<PathBuf> = writable.filter_map(|it| it.canonicalize().ok()).collect();
        let program = self.system.program(&user, &writable, request.network).await?;
        let scope = self.system.scope(&config, &user, &writable).await;
        let (mut tips, is_worktree) = (BTreeMap::new(), |it: &Record| it.kind == Kind::Worktree);
        if let Some(record) = entry.as_ref().map(|it| it.record()).filter(is_worktree) {
            request.branches = self.workspaces.protected_branches(&record);
            request.has_clerk = self.system.has_clerk(&program, &record.common_dir, &user).await;
            tips = self.tips(&record, &request.branches).await?;
        }
        let mut plan = block_in_place(|| self.plan(id, &mut request, &config))?;

        if let Some(entry) = entry.filter(|_| plan.worktree.is_some()) {
            let watch = (!plan.watched.is_empty()).then_some(BranchWatch { run, tips });
            let change = |sandbox: &mut crate::workspaces::Sandboxing| {
                sandbox.guarded = true;
                sandbox.watches.extend(watch.map(|watch| (id.to_string(), watch)));
            };
            self.workspaces.change_sandboxing(&entry, change).await?;
        }
        if !variables.contains_key(OsStr::new(environment::TOKEN)) {
            variables
                .insert(environment::TOKEN.into(), self.tokens.issue(id, "sandbox").await?.into());
        }
        let own = executables::folder()?.join(executables::CLI);
        variables.insert(environment::EXECUTABLE.into(), own.into());
        variables
            .extend(plan.set_variables.iter().map(|(name, value)| (name.into(), value.clone())));
        // For systemd-run. The sandbox takes it away again.
        variables.extend(user.into_iter().filter(|(name, _)| name == "XDG_RUNTIME_DIR"));

        let limits = scope.as_ref().map(|_| config.limits()).unwrap_or_default();
        if let Some(reason) = scope.as_ref().err().filter(|_| config.has_own_limits()) {
            plan.notes.push(format!("memory and processes are not limited, since {reason}"));
        }
        let mut sandbox: Vec<OsString> = vec![program.into()];
        sandbox.extend(match Platform::THIS {
            Platform::Linux => bubblewrap::arguments(&plan, spec.cwd.as_ref()),
            Platform::MacOs => seatbelt::arguments(&plan, &self.real_run().join("runtime.sock")),
        });
        let (mut words, first) =
            (scope.unwrap_or_default(), executables::find(executables::KEEPER)?);
        words.extend(inside::command(sandbox, &first, plan.branches.as_ref()));
        words.extend([&launch.program].into_iter().chain(&launch.arguments).map(|it| text(it)));
        let worktree = plan.worktree.unwrap_or_default().to_string_lossy().into_owned();
        let granted = Granted { network: request.network, worktree, limits, notes: plan.notes };
        Ok((wrapped(launch, words, variables), granted))
    }
}

fn wrapped(launch: Launch, words: Vec<OsString>, variables: Variables) -> Launch {
    let arguments: Vec<bytes::Bytes> = words.into_iter().map(|it| it.into_vec().into()).collect();
    let variable = |(name, value): (OsString, OsString)| {
        let is_held = LOADER_PREFIXES.iter().any(|it| name.as_bytes().starts_with(it.as_bytes()));
        let prefix = if is_held { inside::HELD_PREFIX } else { "" };
        let name = [prefix.as_bytes(), name.as_bytes()].concat();
        Variable { name: name.into(), value: value.into_vec().into() }
    };
    let environment = variables.into_iter().map(variable).collect();
    Launch { program: arguments[0].clone(), arguments, environment, ..launch }
}

impl Sandboxes {
    /// The folder that it may write, and the workspace that must remember so.
    async fn worktree_of(
        &self,
        spec: &LaunchSpec,
        home: &Path,
        caller: &CallerEnv,
    ) -> Result<(PathBuf, Option<Arc<Entry>>), Problem> {
        let real = |path: &Path| block_in_place(|| path.canonicalize()).unwrap_or(path.to_owned());
        let (cwd, data) = (real(spec.cwd.as_ref()), real(self.home.data()));
        let own = [self.home.run(), self.home.sessions(), self.home.logs(), self.home.recovery()];
        if own.iter().any(|folder| cwd.starts_with(real(folder))) {
            return Err(Problem::refused(format!("a sandbox hides {}", cwd.display()))
                .hint("start in another folder"));
        }
        // An earlier run could have put a link in its folder's place, to be given another worktree.
        let holders = Path::new(&spec.cwd).ancestors().skip(1);
        let holders = holders.filter_map(|folder| self.workspaces.holding(folder));
        let written =
            holders.filter_map(|it| it.read(|it| it.sandbox.guarded.then(|| it.path.clone())));
        let before = spec.sandbox.iter().map(|it| PathBuf::from(&it.granted.worktree));
        if let Some(left) =
            written.chain(before).find(|top| top.is_absolute() && !cwd.starts_with(top))
        {
            let message = format!("{} leads out of {}", spec.cwd, left.display());
            return Err(Problem::refused(message).hint("give the folder's real path"));
        }
        let is_its = |entry: &Arc<Entry>| {
            entry.read(|it| {
                it.path != real(home) && (it.path.starts_with(&data) || !cwd.starts_with(&data))
            })
        };
        let holder = self.workspaces.holding(&cwd).filter(is_its);
        if let Some(entry) = holder.clone().filter(|it| it.read(|it| it.kind != Kind::Directory)) {
            return Ok((entry.read(|record| record.path.clone()), Some(entry)));
        }
        match block_in_place(|| top_of(&cwd, home)) {
            Some(top) if !top.starts_with(&data) && top != real(home) => {
                let entry = self.workspaces.register(&top.to_string_lossy(), caller).await?;
                Ok((top, Some(entry)))
            }
            top => Ok((top.unwrap_or(cwd), holder)),
        }
    }

    async fn state_of(
        &self,
        spec: &LaunchSpec,
        asked: &Sandboxed,
        variables: &Variables,
    ) -> Result<State, Problem> {
        let manifest = match asked.harness.as_str() {
            "" => self.harnesses.all().await.into_iter().find(|it| it.recognises(&spec.command)),
            name => Some(self.harnesses.get(name).await?),
        };
        let Some(declared) = manifest.as_ref().map(|it| &it.sandbox) else {
            return Ok(State::default());
        };
        let as_text = |(name, value): (&OsString, &OsString)| {
            Some((name.to_str()?.to_owned(), value.to_str()?.to_owned()))
        };
        let variables = variables.iter().filter_map(as_text).collect();
        Ok(State {
            writable: declared.state(&variables),
            protected: declared.protected(&variables),
            copied: declared.copied(&variables),
        })
    }

    /// The commit of each of these branches that exists.
    async fn tips(
        &self,
        record: &Record,
        branches: &[String],
    ) -> Result<BTreeMap<String, String>, Problem> {
        let root = self.workspaces.get(&record.repository_id).map(|it| it.record());
        let root = root.as_ref().unwrap_or(record);
        let git = self.workspaces.git(&CallerEnv::new()).await?.at(&root.path);
        let mut tips = BTreeMap::new();
        for full_ref in branches {
            let tip = block_in_place(|| lumbridge_sandbox::tip(&git, &root.common_dir, full_ref))?;
            tips.extend((!tip.is_empty()).then(|| (full_ref.clone(), tip)));
        }
        Ok(tips)
    }

    fn add_paths(
        &self,
        request: &mut Request,
        asked: &Sandboxed,
        config: &Sandbox,
        programs: [&[u8]; 2],
    ) -> Result<(), Problem> {
        let home = request.home.clone();
        let paths = |lists: [&[String]; 2]| -> Vec<PathBuf> {
            let expand =
                |path: &Path| path.strip_prefix("~").map_or(path.into(), |it| home.join(it));
            lists.concat().iter().map(|path| expand(path.as_ref())).collect()
        };
        request.writable = paths([&config.writable, &asked.writable]);
        request.readable = paths([&config.readable, &asked.readable]);
        request.hidden = paths([&config.hidden, &[]]);
        request.logins = self.profiles.get().map(|it| it.folders()).unwrap_or_default();

        let file = self.home.config_file();
        let passphrase = self.settings.load().config.secrets.passphrase_file(file);
        request.secret = vec![self.home.data().to_owned(), file.to_owned(), self.home.harnesses()];
        request.secret.extend(passphrase);
        // Where another instance of this user's would be.
        request.hidden.push(home.join(".local/share/lumbridge/run"));

        let search = request.variables.get(OsStr::new("PATH")).cloned().unwrap_or_default();
        let programs = programs.map(|program| PathBuf::from(text(program)));
        request.programs = std::env::split_paths(&search).chain(programs.clone()).collect();
        request.programs.retain(|path| path.is_absolute());
        // A package's program needs the packages beside it.
        let real = programs.iter().filter_map(|program| program.canonicalize().ok());
        request.programs.extend(real.filter_map(|program| {
            program.ancestors().filter(|it| it.ends_with("node_modules")).last().map(Into::into)
        }));
        request.trusted = vec![executables::folder()?];
        let others = self.workspaces.all().into_iter().map(|entry| entry.record());
        let others = others
            .filter(|it| it.kind != Kind::Directory && !request.worktree.starts_with(&it.path));
        request.trusted.extend(others.map(|record| record.path));
        Ok(())
    }

    fn plan(
        &self,
        id: &SessionId,
        request: &mut Request,
        config: &Sandbox,
    ) -> Result<Plan, Problem> {
        let listening = Listening::now();
        if request.network {
            system::require_no_desktop(&listening, config)?;
        }
        request.sockets = listening.paths;
        private_folder(&request.own_folder).map_err(|error| {
            Problem::io(format!("make {}", request.own_folder.display()), &error)
        })?;
        let mut plan = Plan::new(request, Platform::THIS)?;
        let (policy, run) = (&mut plan.policy, self.real_run());
        // They may be in the data folder, as on a host that Lumbridge installed itself on.
        for name in [executables::KEEPER, executables::CLI] {
            let path = executables::folder()?.join(name);
            let folder = path.parent().filter(|it| *it != run && !run.starts_with(it));
            let shown = folder.unwrap_or(&path);
            if !policy.shows(shown) && shown.exists() {
                policy.set(shown, Access::Read);
            }
        }
        let own = self.home.agents().join(id.as_str());
        let own = [(own, Access::Read), (self.home.hook_reports(id), Access::Write)];
        for (folder, access) in own {
            folder.canonicalize().into_iter().for_each(|folder| policy.set(folder, access.clone()));
        }
        if policy.platform == Platform::Linux {
            let door = self.home.sandbox_door();
            let door = run.join(door.file_name().unwrap_or_default());
            private_folder(&door)
                .map_err(|error| Problem::io("make the sandbox's socket", &error))?;
            policy.set(run.join("runtime.sock"), Access::Link(door.join("runtime.sock")));
            policy.set(door, Access::Read);
        }
        Ok(plan)
    }

    fn real_run(&self) -> PathBuf {
        self.home.run().canonicalize().unwrap_or_else(|_| self.home.run())
    }
}
