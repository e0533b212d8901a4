//! Says why a window cannot open here, and what to install or use instead.
//!
//! Floem reports each such failure by panicking. Asking the graphics drivers beforehand would load
//! them twice on every good start, so the panic is turned into an error instead.

use std::os::unix::process::CommandExt;
use std::panic::PanicHookInfo;
use std::sync::atomic::{AtomicBool, Ordering};

use lumbridge_core::Problem;

const WITHOUT_A_WINDOW: &str =
    "`lumbridge run` starts a session in this terminal, and `lumbridge attach` returns to one";

/// What X11 windows load at run time, and the Debian package of each.
const X11_LIBRARIES: [(&std::ffi::CStr, &str); 6] = [
    (c"libX11.so.6", "libx11-6"),
    (c"libX11-xcb.so.1", "libx11-xcb1"),
    (c"libXcursor.so.1", "libxcursor1"),
    (c"libXi.so.6", "libxi6"),
    (c"libxkbcommon.so.0", "libxkbcommon0"),
    (c"libxkbcommon-x11.so.0", "libxkbcommon-x11-0"),
];

static HAS_DISPLAY: AtomicBool = AtomicBool::new(false);

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn cannot_open(reason: impl std::fmt::Display, remedy: impl std::fmt::Display) -> Problem {
    Problem::refused(format!("cannot open a window: {reason}"))
        .hint(format!("{remedy}\nhint: with no window, {WITHOUT_A_WINDOW}"))
}

pub fn is_x11() -> bool {
    !cfg!(target_os = "macos")
        && variable("WAYLAND_DISPLAY").or(variable("WAYLAND_SOCKET")).is_none()
}

/// Whether keys go through Xlib's built-in input method, which only composes.
pub fn lacks_input_method() -> bool {
    let is_built_in = |name: String| matches!(&name[..], "@im=" | "@im=none" | "@im=local");
    is_x11() && variable("XMODIFIERS").is_none_or(is_built_in)
}

/// Graphics drivers try Wayland even on X11, and its library prints an error if it finds no folder.
fn quieten_wayland() {
    extern "C" fn ignore(_format: *const libc::c_char, _arguments: *mut libc::c_void) {}
    type Handler = extern "C" fn(*const libc::c_char, *mut libc::c_void);
    // SAFETY: both names are C strings, and `wayland-client-core.h` gives the function this type.
    unsafe {
        let library = libc::dlopen(c"libwayland-client.so.0".as_ptr(), libc::RTLD_LAZY);
        if !library.is_null() {
            let set = libc::dlsym(library, c"wl_log_set_handler_client".as_ptr());
            let set: Option<unsafe extern "C" fn(Handler)> = std::mem::transmute(set);
            set.into_iter().for_each(|set| set(ignore));
        }
    }
}

/// Finds what is plainly missing, before anything is started.
pub fn check() -> Result<(), Problem> {
    if !is_x11() {
        return Ok(());
    }
    if variable("DISPLAY").is_none() {
        let remedy = "run it from a desktop, or set DISPLAY or WAYLAND_DISPLAY";
        return Err(cannot_open("there is no display", remedy));
    }
    if variable("XDG_RUNTIME_DIR").is_none() {
        quieten_wayland();
    }
    let is_missing = |name: &std::ffi::CStr| {
        // SAFETY: the name is a C string, and the window is about to load the same library.
        unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY) }.is_null()
    };
    let missing = X11_LIBRARIES.iter().filter(|(name, _)| is_missing(name));
    let (names, packages): (Vec<_>, Vec<_>) =
        missing.map(|(name, package)| (name.to_string_lossy(), *package)).unzip();
    if names.is_empty() {
        return Ok(());
    }
    Err(cannot_open(
        format!("{} cannot be loaded", names.join(", ")),
        format!("on Debian or Ubuntu, run `sudo apt install {}`", packages.join(" ")),
    ))
}

/// From here on, a failure is no longer the display's.
pub fn display_opened() {
    HAS_DISPLAY.store(true, Ordering::Relaxed);
}

pub fn explain_panics() {
    let report_bug = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let Some(problem) = explain(panic) else { return report_bug(panic) };
        eprint!("{}", problem.report());
        std::process::exit(1);
    }));
}

fn explain(panic: &PanicHookInfo<'_>) -> Option<Problem> {
    let message = panic.payload_as_str().unwrap_or_default();
    let is_in_egl =
        panic.location().is_some_and(|location| location.file().ends_with("gles/egl.rs"));
    if is_in_egl && variable("WGPU_BACKEND").is_none() {
        // OpenGL is half installed. Vulkan may be whole.
        let program = std::env::current_exe().ok()?;
        let _ = std::process::Command::new(program).env("WGPU_BACKEND", "vulkan").exec();
    }
    let graphics = ["AdapterNotFound", "SurfaceCreation", "DeviceRequest", "TinySkiaRenderer"];
    if is_in_egl || graphics.iter().any(|word| message.contains(word)) {
        return Some(cannot_open(
            "no graphics driver works here",
            "install Mesa, which needs no GPU; on Debian or Ubuntu, run \
             `sudo apt install libvulkan1 mesa-vulkan-drivers`",
        ));
    }
    if HAS_DISPLAY.load(Ordering::Relaxed) || std::thread::current().name() != Some("main") {
        return None;
    }
    let name = if variable("WAYLAND_DISPLAY").is_some() { "WAYLAND_DISPLAY" } else { "DISPLAY" };
    let display = variable(name).unwrap_or_default();
    Some(cannot_open(
        format!("the display {display:?} cannot be reached"),
        format!("check {name}; over SSH, connect with `ssh -X`"),
    ))
}
