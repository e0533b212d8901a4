//! The clipboard and the primary selection.
//!
//! Reading waits on another program for up to three seconds, so one thread does all of it, in order.

use std::cell::Cell;
use std::sync::LazyLock;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use floem::ext_event::create_ext_action;
use floem::reactive::{RwSignal, Scope, SignalGet, SignalUpdate};

/// Requests beyond these are dropped: the clipboard's owner is not answering.
const BACKLOG: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Which {
    Clipboard,
    /// What was selected last, which the middle button pastes.
    Primary,
}

/// What a paste into a prompt can be.
pub enum Pasted {
    Text(String),
    /// A PNG file.
    Image(Vec<u8>),
}

enum Request {
    ReadAnything(Box<dyn FnOnce(Pasted) + Send>),
    Read(Which, Box<dyn FnOnce(String) + Send>),
    Write(Which, String),
}

static REQUESTS: LazyLock<SyncSender<Request>> = LazyLock::new(|| {
    let (requests, received) = sync_channel(BACKLOG);
    std::thread::spawn(move || serve(&received));
    requests
});

thread_local! {
    static READS: RwSignal<usize> = Scope::new().create_rw_signal(0);
    static COPIES: Cell<u64> = const { Cell::new(0) };
    /// The turn of the copy that the clipboard holds, and of the one that is primary.
    static HELD: [Cell<u64>; 2] = const { [Cell::new(0), Cell::new(0)] };
}

/// Whether a paste is on its way. Tracked.
pub fn is_reading() -> bool {
    READS.with(SignalGet::get) > 0
}

/// Calls `then` on this thread with the text, which is empty if there is none.
pub fn read(which: Which, then: impl FnOnce(String) + 'static) {
    ask(|deliver| Request::Read(which, deliver), then);
}

/// As `read`, but copied files come as their list of addresses, and an image as itself.
pub fn read_anything(then: impl FnOnce(Pasted) + 'static) {
    ask(Request::ReadAnything, then);
}

fn ask<T: Send + 'static>(
    request: impl FnOnce(Box<dyn FnOnce(T) + Send>) -> Request,
    then: impl FnOnce(T) + 'static,
) {
    let scope = Scope::new();
    let deliver = create_ext_action(scope, move |text| {
        then(text);
        READS.with(|reads| reads.update(|count| *count -= 1));
        scope.dispose();
    });
    match REQUESTS.try_send(request(Box::new(deliver))) {
        Ok(()) => READS.with(|reads| reads.update(|count| *count += 1)),
        Err(_) => scope.dispose(),
    }
}

pub fn write(which: Which, text: String) {
    Turn::take(which).write(text);
}

/// A copy's place in line. One whose text comes late must not replace a later one.
pub struct Turn {
    which: Which,
    number: u64,
}

impl Turn {
    pub fn take(which: Which) -> Self {
        COPIES.set(COPIES.get() + 1);
        Self { which, number: COPIES.get() }
    }

    /// Returns whether the text is on its way there.
    pub fn write(self, text: String) -> bool {
        !text.is_empty()
            && self.settle()
            && REQUESTS.try_send(Request::Write(self.which, text)).is_ok()
    }

    fn settle(&self) -> bool {
        HELD.with(|held| {
            let held = &held[self.which as usize];
            held.set(held.get().max(self.number));
            held.get() == self.number
        })
    }
}

fn serve(requests: &Receiver<Request>) {
    let mut primary = primary::open();
    // Where the desktop has no primary selection, it still works within the window.
    let mut own_selection = String::new();
    for request in requests {
        match (request, &mut primary) {
            (Request::ReadAnything(deliver), _) => {
                deliver(anything());
            }
            (Request::Read(Which::Clipboard, deliver), _) => {
                deliver(floem::Clipboard::get_contents().unwrap_or_default());
            }
            (Request::Read(Which::Primary, deliver), Some(primary)) => {
                deliver(primary.get_contents().unwrap_or_default());
            }
            (Request::Read(Which::Primary, deliver), None) => deliver(own_selection.clone()),
            (Request::Write(Which::Clipboard, text), _) => {
                if let Err(error) = floem::Clipboard::set_contents(text) {
                    eprintln!("warning: cannot set the clipboard: {error:?}");
                }
                wake_owner(Which::Clipboard);
            }
            (Request::Write(Which::Primary, text), Some(primary)) => {
                if let Err(error) = primary.set_contents(text) {
                    eprintln!("warning: cannot set the primary selection: {error}");
                }
                wake_owner(Which::Primary);
            }
            (Request::Write(Which::Primary, text), None) => own_selection = text,
        }
    }
}

/// Other forms are asked for only if the text could stand for one, since each is a round trip.
fn anything() -> Pasted {
    let text = floem::Clipboard::get_contents().unwrap_or_default();
    let files = || String::from_utf8(contents_as(Which::Clipboard, "text/uri-list")?).ok();
    match (text.is_empty() || text.starts_with('/')).then(files).flatten() {
        Some(files) if files.starts_with("file://") => Pasted::Text(files),
        _ if text.is_empty() => {
            contents_as(Which::Clipboard, "image/png").map_or(Pasted::Text(text), Pasted::Image)
        }
        _ => Pasted::Text(text),
    }
}

/// A program that asks an X11 selection of us just as we take it is not answered until the next
/// request. So we make one, for the list of its forms, which is short however long the text is.
fn wake_owner(which: Which) {
    contents_as(which, "TARGETS");
}

/// On Wayland this goes through XWayland, as the primary selection does.
#[cfg(not(target_os = "macos"))]
fn contents_as(which: Which, media_type: &str) -> Option<Vec<u8>> {
    const PATIENCE: std::time::Duration = std::time::Duration::from_secs(3);
    let clipboard = x11_clipboard::Clipboard::new().ok()?;
    let (atoms, target) = (&clipboard.getter.atoms, clipboard.getter.get_atom(media_type).ok()?);
    let selection = if which == Which::Primary { atoms.primary } else { atoms.clipboard };
    let data = clipboard.load(selection, target, atoms.property, PATIENCE).ok();
    data.filter(|data| !data.is_empty())
}

#[cfg(target_os = "macos")]
fn contents_as(_: Which, _: &str) -> Option<Vec<u8>> {
    None
}

mod primary {
    use copypasta::ClipboardProvider;

    /// Floem keeps its Wayland connection to itself, so there this goes through XWayland.
    #[cfg(not(target_os = "macos"))]
    pub fn open() -> Option<Box<dyn ClipboardProvider>> {
        use copypasta::x11_clipboard::{Primary, X11ClipboardContext};
        Some(Box::new(X11ClipboardContext::<Primary>::new().ok()?))
    }

    #[cfg(target_os = "macos")]
    pub fn open() -> Option<Box<dyn ClipboardProvider>> {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_copy_gives_way_to_a_later_one_to_the_same_place() {
        let [slow, selected, quick] =
            [Which::Clipboard, Which::Primary, Which::Clipboard].map(Turn::take);
        assert!(quick.settle());
        assert!(!slow.settle());
        assert!(selected.settle());
    }
}
