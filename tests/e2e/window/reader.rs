//! A screen reader: a private D-Bus session with the real AT-SPI services on it, and a client.

use std::cell::RefCell;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use rustix::process::{Pid, Signal, kill_process_group};
use zbus::connection::Builder;
use zbus::zvariant::{OwnedObjectPath, OwnedValue, Type, Value};
use zbus::{Connection, MessageStream, Result};

use crate::support::{DEADLINE, block_on};

const ACCESSIBLE: &str = "org.a11y.atspi.Accessible";
const TEXT: &str = "org.a11y.atspi.Text";
const PROPERTIES: &str = "org.freedesktop.DBus.Properties";

/// A window that is still joining the bus may drop a call.
const CALL_PATIENCE: Duration = Duration::from_secs(15);

/// Bits of AT-SPI's set of states.
const ACTIVE: u32 = 1 << 1;
const FOCUSED: u32 = 1 << 12;

/// A value of `AtspiCoordType`.
const IN_WINDOW: u32 = 1;

/// A bus name and a path.
type Object = (String, OwnedObjectPath);

#[derive(Clone, Debug)]
pub struct Node {
    object: Object,
    /// Such as "terminal" or "push button".
    pub role: String,
    pub name: String,
    pub description: String,
    pub text: String,
    /// For the window itself, whether it is the active one.
    pub is_focused: bool,
}

impl Node {
    pub fn is_panel(&self) -> bool {
        self.role == "terminal" || self.role == "document frame"
    }
}

pub struct Reader {
    /// Leads the process group that the services are started in.
    daemon: Child,
    pub session_address: String,
    address: String,
    bus: Connection,
    announcements: RefCell<MessageStream>,
    _folder: tempfile::TempDir,
}

async fn call<Reply: Type + serde::de::DeserializeOwned>(
    bus: &Connection,
    (name, path): &Object,
    (interface, method): (&str, &str),
    arguments: &(impl serde::Serialize + Type),
) -> Result<Reply> {
    let reply = bus.call_method(Some(&name[..]), path, Some(interface), method, arguments).await?;
    reply.body().deserialize()
}

impl Reader {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut daemon = Command::new("dbus-daemon")
            .args(["--session", "--nofork", "--print-address"])
            .env_clear()
            .envs([("HOME", folder.path()), ("XDG_RUNTIME_DIR", folder.path())])
            .envs([("PATH", "/usr/bin:/bin"), ("GSETTINGS_BACKEND", "memory")])
            .process_group(0)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("dbus-daemon must be installed; `make test` installs it");
        let output = BufReader::new(daemon.stdout.as_mut().unwrap());
        let session_address = output.lines().next().unwrap().unwrap();
        let joined = block_on(async {
            let address = Self::enable(&session_address).await?;
            let listener = Builder::address(&address[..])?.build().await?;
            let rule = "type='signal',member='Announcement'";
            let announcements = MessageStream::for_match_rule(rule, &listener, Some(1024)).await?;
            let bus = Builder::address(&address[..])?.method_timeout(CALL_PATIENCE).build().await?;
            Ok::<_, zbus::Error>((bus, RefCell::new(announcements), address))
        });
        let (bus, announcements, address) =
            joined.expect("at-spi2-core must be installed; `make test` installs it");
        Self { daemon, session_address, address, bus, announcements, _folder: folder }
    }

    /// Says that a screen reader is running, and returns the accessibility bus's address.
    async fn enable(session_address: &str) -> Result<String> {
        let session = Builder::address(session_address)?.build().await?;
        let launcher = ("org.a11y.Bus".into(), "/org/a11y/bus".try_into()?);
        let enabled = ("org.a11y.Status", "IsEnabled", Value::from(true));
        call::<()>(&session, &launcher, (PROPERTIES, "Set"), &enabled).await?;
        call(&session, &launcher, ("org.a11y.Bus", "GetAddress"), &()).await
    }

    /// Shows `probe` every node, parents first, now and after each event, until it has an answer.
    #[track_caller]
    pub fn wait<T>(&self, what: &str, probe: impl Fn(&[Node]) -> Option<T>) -> T {
        let mut nodes = Vec::new();
        let answer = async {
            // On a connection of their own, since unread events would hold up replies.
            let listener = Builder::address(&self.address[..])?.build().await?;
            let mut events =
                MessageStream::for_match_rule("type='signal'", &listener, None).await?;
            loop {
                // The tree changed while it was read, or a call was dropped. No event may follow.
                let Ok(read) = self.walk().await else {
                    tokio::task::yield_now().await;
                    continue;
                };
                nodes = read;
                if let Some(answer) = probe(&nodes) {
                    return Ok::<_, zbus::Error>(answer);
                }
                events.next().await;
                while let Some(Some(_)) = events.next().now_or_never() {}
            }
        };
        let executor = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let answer = executor.block_on(async { tokio::time::timeout(DEADLINE, answer).await });
        let Ok(answer) = answer else {
            let describe = |node: &Node| {
                format!(
                    "{} {:?} {:?} {:?}\n",
                    node.role,
                    node.name,
                    node.description,
                    node.text.trim()
                )
            };
            panic!(
                "timed out waiting for {what} in\n{}",
                nodes.iter().map(describe).collect::<String>()
            );
        };
        answer.unwrap()
    }

    /// What has been read aloud since the last call.
    pub fn take_announcements(&self) -> Vec<String> {
        let mut announcements = self.announcements.borrow_mut();
        let text = |event: Result<zbus::Message>| {
            let body = event.unwrap().body();
            let event: zbus::zvariant::Structure<'_> = body.deserialize().unwrap();
            // After the kind and two numbers.
            event.fields()[3].downcast_ref::<String>().unwrap()
        };
        std::iter::from_fn(|| announcements.next().now_or_never()?).map(text).collect()
    }

    async fn walk(&self) -> Result<Vec<Node>> {
        let desktop =
            ("org.a11y.atspi.Registry".into(), "/org/a11y/atspi/accessible/root".try_into()?);
        let children = async |object: &Object| {
            call::<Vec<Object>>(&self.bus, object, (ACCESSIBLE, "GetChildren"), &()).await
        };
        let (mut nodes, mut waiting) = (Vec::new(), children(&desktop).await?);
        while let Some(object) = waiting.pop() {
            waiting.extend(children(&object).await?.into_iter().rev());
            nodes.push(self.read(object).await?);
        }
        Ok(nodes)
    }

    async fn read(&self, object: Object) -> Result<Node> {
        let bus = &self.bus;
        let property = async |name| -> Result<String> {
            let value: OwnedValue =
                call(bus, &object, (PROPERTIES, "Get"), &(ACCESSIBLE, name)).await?;
            Ok(value.try_into()?)
        };
        let (states, role, name, description, text) = tokio::join!(
            call::<Vec<u32>>(bus, &object, (ACCESSIBLE, "GetState"), &()),
            call(bus, &object, (ACCESSIBLE, "GetRole"), &()),
            property("Name"),
            property("Description"),
            call(bus, &object, (TEXT, "GetText"), &(0, -1)),
        );
        Ok(Node {
            role: role_name(role?).into(),
            name: name?,
            description: description?,
            // Most nodes have no text.
            text: text.unwrap_or_default(),
            is_focused: states?.first().is_some_and(|states| states & (ACTIVE | FOCUSED) != 0),
            object,
        })
    }

    /// The count of characters before a node's cursor.
    pub fn caret(&self, node: &Node) -> usize {
        let offset = call::<OwnedValue>(
            &self.bus,
            &node.object,
            (PROPERTIES, "Get"),
            &(TEXT, "CaretOffset"),
        );
        i32::try_from(block_on(offset).unwrap()).unwrap().try_into().unwrap()
    }

    /// A panel's left, top, width and height in its window.
    pub fn bounds(&self, node: &Node) -> (i32, i32, i32, i32) {
        let extents = ("org.a11y.atspi.Component", "GetExtents");
        block_on(call(&self.bus, &node.object, extents, &(IN_WINDOW,))).unwrap()
    }

    pub fn click(&self, node: &Node) {
        self.take_announcements();
        let click =
            call::<bool>(&self.bus, &node.object, ("org.a11y.atspi.Action", "DoAction"), &(0,));
        assert!(block_on(click).unwrap());
    }
}

/// The values of `AtspiRole` that the tests look for.
fn role_name(role: u32) -> &'static str {
    match role {
        2 => "alert",
        16 => "dialog",
        23 => "frame",
        32 => "list item",
        43 => "push button",
        54 => "status bar",
        60 => "terminal",
        79 => "entry",
        82 => "document frame",
        91 => "tree item",
        101 => "notification",
        _ => "other",
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.daemon), Signal::KILL);
        let _ = self.daemon.wait();
    }
}
