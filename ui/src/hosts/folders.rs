//! The fields that choose a host, and a folder on it.

use floem::reactive::{
    Memo, RwSignal, Scope, SignalGet, SignalUpdate, SignalWith, create_effect, create_memo, untrack,
};
use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_core::Problem;

use super::{home_of, short_path_on};
use crate::app::App;
use crate::bridge::call;
use crate::form::{Control, Field, Options, Picker, Step, Typing};
use crate::widgets::{Icon, Text, Tone, explain};

#[derive(Clone, Copy)]
pub struct HostChoice {
    app: App,
    options: Options,
    /// Empty for this machine.
    pub id: Memo<String>,
}

impl HostChoice {
    pub fn new(app: App, first: &str) -> Self {
        let all = move || {
            let far = app.lists.hosts.peers.get().into_iter().map(|peer| (peer.host_id, peer.name));
            [(String::new(), LOCAL_HOST.to_owned())].into_iter().chain(far).collect()
        };
        let options = Options::one(all, &app.on(first).host_id);
        Self { app, options, id: create_memo(move |_| options.value()) }
    }

    /// Whether a row with this host id is on the host that is chosen. Tracked.
    pub fn has(&self, host_id: &str) -> bool {
        self.id.with(|id| *id == self.app.on(host_id).host_id)
    }

    /// It is left out until there is another host.
    pub fn field(self) -> Field {
        let hosts = self.app.lists.hosts;
        let note = move || match hosts.peer(&self.id.get()).filter(|peer| peer.away_since.is_some())
        {
            Some(peer) => Text::new(format!("{} is away.", peer.name)).tone(Tone::Warning),
            None => Text::default(),
        };
        Field::new("Host", Control::Options(self.options))
            .shown_if(move || !hosts.peers.with(Vec::is_empty))
            .noting(note)
    }
}

/// A path, and under it the folders that it can go on to.
#[derive(Clone, Copy)]
pub struct FolderChoice {
    pub picker: Picker,
    listed: RwSignal<Option<Result<v1::ListFoldersResponse, Problem>>>,
}

/// The folder to list, and the start of a name in it.
fn split(typed: &str) -> (&str, &str) {
    match typed.rfind('/') {
        _ if typed == "~" => ("~", ""),
        Some(at) => typed.split_at(at + 1),
        None => ("", typed),
    }
}

impl FolderChoice {
    /// `nearby` are offered before anything is typed.
    pub fn new(
        app: App,
        scope: Scope,
        host: HostChoice,
        nearby: impl Fn() -> Vec<String> + 'static,
    ) -> Self {
        let typing = Typing::plain(|| "~/src/project".into());
        let typed = create_memo(move |_| typing.text());
        let home = create_memo(move |_| home_of(&host.id.get()));
        let listed = RwSignal::new(None::<Result<v1::ListFoldersResponse, Problem>>);
        create_effect(move |before: Option<Scope>| {
            let (host_id, typed) = (host.id.get(), typed.get());
            app.lists.hosts.away_since(&host_id);
            // Until it is known, `~` cannot be listed.
            home.with(|_| ());
            // An answer for earlier text must not arrive after this one's.
            before.into_iter().for_each(|asking| asking.dispose());
            let (asking, (folder, query)) = (scope.create_child(), split(&typed));
            untrack(|| {
                let folder = match folder {
                    "" if typed.is_empty() => "~".into(),
                    "" => app.typed_folder(&host_id, ".").unwrap_or_default(),
                    folder => app.typed_folder(&host_id, folder).unwrap_or_else(|_| folder.into()),
                };
                let request = v1::ListFoldersRequest { folder, query: query.into() };
                let list = call!(app.on(&host_id), files.list_folders, request);
                app.bridge.run(asking, list, move |list| listed.set(Some(list)));
            });
            asking
        });
        let steps = move || {
            let (host_id, typed) = (host.id.get(), typed.get());
            let step = |icon, title: &str, note, path: &str| Step {
                mark: (icon, if icon == Icon::Branch { Tone::Accent } else { Tone::Muted }),
                title: title.into(),
                note,
                text: format!("{}/", short_path_on(&host_id, path).trim_end_matches('/')),
            };
            let nearby = nearby().into_iter().filter(|_| typed.is_empty());
            let mut steps: Vec<_> =
                nearby.map(|path| step(Icon::Command, &path, "In use", &path)).collect();
            let Some(Ok(list)) = listed.get() else { return steps };
            let here = std::path::Path::new(&list.folder);
            steps.extend(list.folders.iter().map(|folder| {
                let path = here.join(&folder.name).display().to_string();
                match folder.is_repository {
                    true => step(Icon::Branch, &folder.name, "Repository", &path),
                    false => step(Icon::Folder, &folder.name, "", &path),
                }
            }));
            let above = here.parent().filter(|_| split(&typed).1.is_empty());
            let up = above.map(|above| step(Icon::Up, "..", "", &above.display().to_string()));
            up.into_iter().chain(steps).collect()
        };
        Self { picker: Picker::new(typing, steps), listed }
    }

    pub fn field(self) -> Field {
        let note = move || match self.listed.get() {
            Some(Err(problem)) => Text::new(explain(&problem)).tone(Tone::Warning),
            Some(Ok(list)) if list.in_repository && self.picker.typing.text().ends_with('/') => {
                Text::new("This is in a git repository.").tone(Tone::Success)
            }
            Some(Ok(list)) if list.truncated => {
                Text::new("There are more. Type part of a name.").muted()
            }
            _ => Text::new("Any folder in a git repository. Down and Enter go into one.").muted(),
        };
        Field::new("Folder", Control::Picker(self.picker)).noting(note)
    }
}
