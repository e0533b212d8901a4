//! A virtual display with a screen reader, and the real window on it, driven by real keys and clicks.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use rustix::process::Signal;

use super::reader::{Node, Reader};
use crate::support::{DEADLINE, TestHome, finish, processes};

/// A window opens as large as this screen: a sidebar and three columns.
const SCREEN: &str = "1280x800x24";

pub struct Desktop {
    server: Child,
    display: String,
    pub reader: Reader,
}

impl Desktop {
    pub fn start() -> Self {
        Self::with_screen(SCREEN)
    }

    pub fn with_screen(screen: &str) -> Self {
        let mut server = Command::new("Xvfb")
            .args(["-displayfd", "1", "-screen", "0", screen, "-nolisten", "tcp", "-noreset"])
            // Or a key would repeat whenever xdotool was slow to let it go.
            .args(["-ardelay", "60000"])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("Xvfb must be installed; `make test` installs it");
        let number = BufReader::new(server.stdout.as_mut().unwrap()).lines().next();
        Self { display: format!(":{}", number.unwrap().unwrap()), server, reader: Reader::start() }
    }

    /// Another program on this display, such as xclip.
    pub fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command.env("DISPLAY", &self.display).env("LC_ALL", "C.UTF-8");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    #[track_caller]
    pub fn xdotool(&self, arguments: &[&str]) -> String {
        self.reader.take_announcements();
        finish(self.program("xdotool").args(arguments).spawn().expect("xdotool must be installed"))
            .ok()
    }

    /// `lumbridge` with no arguments, on this display.
    pub fn command(&self, home: &TestHome) -> Command {
        let mut command = home.command(&[]);
        command.env("DISPLAY", &self.display).env("WINIT_X11_SCALE_FACTOR", "1");
        command.env("DBUS_SESSION_BUS_ADDRESS", &self.reader.session_address);
        command
    }

    /// Returns once the window has the keyboard.
    #[track_caller]
    pub fn open(&self, home: &TestHome) -> Window<'_> {
        let window = self.open_with(home, &mut self.command(home));
        // On gaining the focus it asks which modifiers are down by then, so typing must wait.
        window.wait_for("the focus", |node| node.role == "frame" && node.is_focused);
        window
    }

    /// Does not need the screen reader, and so may return before the window has seen its focus.
    #[track_caller]
    pub fn open_with(&self, home: &TestHome, command: &mut Command) -> Window<'_> {
        let log = home.user.with_file_name(format!("window{}.log", self.display));
        // The first key makes the server change keyboards. A window that heard of that late would
        // ask which modifiers are down, and take the answer for keys that were typed earlier.
        self.xdotool(&["key", "Shift_L"]);
        let process = command.stderr(std::fs::File::create(&log).unwrap()).spawn().unwrap();
        let pid = process.id().to_string();
        let mut window = Window { desktop: self, process, id: String::new(), log };
        window.id =
            self.xdotool(&["search", "--sync", "--onlyvisible", "--pid", &pid]).trim().into();
        self.xdotool(&["windowfocus", "--sync", &window.id]);
        window
    }
}

impl Drop for Desktop {
    fn drop(&mut self) {
        // So that it removes its socket.
        processes::signal(self.server.id(), Signal::TERM);
        let _ = self.server.wait();
    }
}

/// Killed with SIGKILL when it is dropped. The test then fails if the window had panicked.
pub struct Window<'a> {
    pub desktop: &'a Desktop,
    process: Child,
    id: String,
    log: PathBuf,
}

/// A point in the window, in pixels.
pub type Point = (i32, i32);

impl Window<'_> {
    /// Keys as xdotool names them, apart by spaces: `"ctrl+shift+t Return"`.
    #[track_caller]
    pub fn press(&self, keys: &str) {
        self.desktop.xdotool(&["key"].into_iter().chain(keys.split(' ')).collect::<Vec<_>>());
    }

    #[track_caller]
    pub fn type_text(&self, text: &str) {
        self.desktop.xdotool(&["type", "--delay", "2", "--", text]);
    }

    #[track_caller]
    pub fn enter(&self, line: &str) {
        // In one go, so that a notice about the first key is not forgotten at the last.
        self.desktop.xdotool(&["type", "--delay", "2", "--args", "1", "--", line, "key", "Return"]);
    }

    /// Searches the palette, and picks the first entry once that is `title`.
    #[track_caller]
    pub fn pick(&self, query: &str, title: &str) {
        self.press("ctrl+shift+p");
        self.type_text(query);
        self.wait_for("the query", |node| node.role == "entry" && node.text == query);
        self.wait_for(title, |node| node.is_focused && node.name == title);
        self.press("Return");
    }

    /// Moves the pointer, then runs more of xdotool's commands, such as `["click", "3"]`.
    #[track_caller]
    pub fn point_at(&self, (x, y): Point, then: &[&str]) {
        let (x, y) = (x.to_string(), y.to_string());
        self.desktop.xdotool(&[&["mousemove", "--window", &self.id, &x, &y], then].concat());
    }

    #[track_caller]
    pub fn click(&self, point: Point) {
        self.point_at(point, &["click", "1"]);
    }

    /// Floem counts clicks by when it handles them, so it gets these all at once, with no frame between.
    #[track_caller]
    pub fn click_times(&self, point: Point, times: u8) {
        processes::freeze(self.process.id());
        self.point_at(point, &["click", "--repeat", &times.to_string(), "--delay", "1", "1"]);
        processes::signal(self.process.id(), Signal::CONT);
    }

    #[track_caller]
    pub fn drag(&self, from: Point, to: Point) {
        self.point_at(from, &["mousedown", "1"]);
        self.point_at(to, &["mouseup", "1"]);
    }

    #[track_caller]
    pub fn resize(&self, width: u32, height: u32) {
        let size = [width, height].map(|length| length.to_string());
        self.desktop.xdotool(&["windowsize", "--sync", &self.id, &size[0], &size[1]]);
    }

    /// `pattern` is a regular expression for the title that the window system has.
    #[track_caller]
    pub fn wait_for_title(&self, pattern: &str) {
        self.desktop.xdotool(&["search", "--sync", "--name", pattern]);
    }

    /// Waits for a node of the accessibility tree.
    #[track_caller]
    pub fn wait_for(&self, what: &str, is_it: impl Fn(&Node) -> bool) -> Node {
        self.desktop.reader.wait(what, |nodes| nodes.iter().find(|node| is_it(node)).cloned())
    }

    /// Waits until the panel of this name is in view and shows `text`.
    #[track_caller]
    pub fn wait_for_text(&self, panel: &str, text: &str) -> Node {
        self.wait_for(text, |node| {
            node.is_panel() && node.name == panel && node.text.contains(text)
        })
    }

    /// A notice goes after a few seconds, so one that was announced since the last key or click counts.
    #[track_caller]
    pub fn wait_for_notice(&self, text: &str) {
        let reader = &self.desktop.reader;
        reader.wait(text, |nodes| {
            let shown = nodes.iter().filter(|node| node.role == "notification");
            let mut notices =
                shown.map(|node| node.name.clone()).chain(reader.take_announcements());
            notices.any(|notice| notice.contains(text)).then_some(())
        });
    }

    /// Waits until exactly these panels are in view. The one with the keys has a star after it.
    #[track_caller]
    pub fn wait_for_panels(&self, expected: &str) {
        self.desktop.reader.wait(expected, |nodes| {
            let name =
                |node: &Node| format!("{}{}", node.name, if node.is_focused { "*" } else { "" });
            let names: Vec<_> = nodes.iter().filter(|node| node.is_panel()).map(name).collect();
            (!nodes.is_empty() && names.join(" ") == expected).then_some(())
        });
    }

    /// A panel's left, top, width and height, with its bands.
    #[track_caller]
    pub fn bounds(&self, panel: &str) -> (i32, i32, i32, i32) {
        self.desktop.reader.bounds(&self.wait_for_text(panel, ""))
    }

    /// Writes a PNG once the window has been drawn at this size, in a dark or a light scheme.
    ///
    /// Each try is a round trip to the display, which has no event for a new picture.
    #[track_caller]
    pub fn photograph(&self, path: &Path, (width, height): (u32, u32), is_dark: bool) {
        self.resize(width, height);
        let frame = self.wait_for("the window", |node| node.role == "frame");
        let import = |arguments: &[&str]| {
            let mut import = self.desktop.program("import");
            let import = import.args(["-window", &self.id]).args(arguments).spawn();
            finish(import.expect("ImageMagick must be installed")).stdout
        };
        let (corner, deadline) =
            (format!("1x1+{}+{}", width - 2, height - 2), Instant::now() + DEADLINE);
        let shades = if is_dark { 1..=60 } else { 100..=255 };
        while self.desktop.reader.bounds(&frame).2 != width as i32
            || !shades.contains(&import(&["-crop", &corner, "-depth", "8", "gray:-"])[0])
        {
            assert!(Instant::now() < deadline, "the window was not drawn for {path:?}");
        }
        // Programs redraw for the new size. One with a spinner never holds still.
        let mut before = Vec::new();
        for _ in 0..8 {
            let now = import(&["rgb:-"]);
            if std::mem::replace(&mut before, now) == before {
                break;
            }
        }
        import(&["-strip", "-define", "png:exclude-chunks=date,time", path.to_str().unwrap()]);
    }

    /// The exit status, once the window has closed by itself.
    #[track_caller]
    pub fn wait_for_end(mut self) -> Option<i32> {
        processes::wait_for_end(self.process.id());
        self.process.wait().unwrap().code()
    }
}

impl Drop for Window<'_> {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        let log = std::fs::read_to_string(&self.log).unwrap_or_default();
        if std::thread::panicking() {
            eprintln!("The window's standard error:\n{log}");
        } else {
            assert!(!log.contains("panicked"), "{log}");
        }
    }
}
