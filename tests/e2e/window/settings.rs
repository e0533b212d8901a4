//! `config.toml`, saved and changed while the window is open.

use zbus::zvariant::{OwnedValue, Value};

use super::{Desktop, home_with};
use crate::support::{block_on, on_change};

#[test]
fn settings_apply_on_save_and_a_broken_one_keeps_the_last_good() {
    let (home, desktop) = (home_with(&["a", "b", "c"]), Desktop::start());
    let window = desktop.open(&home);
    window.wait_for_panels("a b c*");
    home.configure("[appearance]\ncolumns = 2\n[keys]\nselect_left = \"f9\"\n");
    window.wait_for_panels("b c*");

    home.configure("[appearance]\ncolumns = 3\ndensity = \"tight\"\n");
    window.wait_for_notice("config.toml:3: ");
    window.press("F9");
    window.wait_for_panels("b* c");

    home.configure("[keys]\nselect_lft = \"f9\"\n");
    window.wait_for_notice("config.toml:2: no action is called select_lft");
    window.wait_for_panels("a b* c");

    home.configure("[appearance]\nterminal_font = \"No Such\"\n");
    window.wait_for_notice("the font No Such is not installed");
}

#[test]
fn the_palette_changes_one_setting_and_keeps_the_comments() {
    let (home, desktop) = (home_with(&["work"]), Desktop::start());
    let written = "# Mine\n[appearance]\ncolor_scheme = \"dark\" # for the night\n";
    let path = home.data.join("config.toml");
    std::fs::write(&path, written).unwrap();
    let window = desktop.open(&home);
    window.pick("light", "Colour scheme: light");
    let changed = || std::fs::read_to_string(&path).ok().filter(|text| text != written);
    assert_eq!(on_change(&home.data, "the edit", changed), written.replace("dark", "light"));
    window.press("ctrl+shift+p");
    window.wait_for("the new scheme", |node| {
        node.name == "Colour scheme: light" && node.description.ends_with("Current")
    });
}

#[test]
fn larger_text_leaves_the_program_fewer_rows() {
    let (home, desktop) = (home_with(&["work"]), Desktop::start());
    let window = desktop.open(&home);
    let rows_are = |what, test: &dyn Fn(usize) -> bool| {
        let node =
            window.wait_for(what, |node| node.is_panel() && test(node.text.split('\n').count()));
        node.text.split('\n').count()
    };
    let before = rows_are("the window's size", &|rows| rows > 24);
    window.press("ctrl+shift+equal ctrl+shift+equal ctrl+shift+equal");
    rows_are("fewer rows", &|rows| rows < before);
    window.press("ctrl+shift+0");
    rows_are("the first size", &|rows| rows == before);
}

#[test]
fn the_next_window_has_the_same_zoom_and_sidebar() {
    let (home, desktop) = (home_with(&["work"]), Desktop::start());
    let window = desktop.open(&home);
    window.press("ctrl+shift+equal ctrl+shift+equal ctrl+shift+b ctrl+shift+equal");
    on_change(&home.data, "both settings", || {
        let text = std::fs::read_to_string(home.data.join("config.toml")).ok()?;
        (text.contains("terminal_zoom = 3") && text.contains("sidebar = false")).then_some(())
    });
    drop(window);
    let window = desktop.open(&home);
    // At the default size there are 42.
    window.wait_for("fewer rows", |node| {
        node.is_panel() && (25..40).contains(&node.text.split('\n').count())
    });
    assert_eq!(window.bounds("work").2, 1280);
}

/// The settings portal of a desktop that prefers light.
struct Portal;

#[zbus::interface(name = "org.freedesktop.portal.Settings")]
impl Portal {
    fn read(&self, _namespace: &str, _key: &str) -> OwnedValue {
        Value::new(Value::U32(2)).try_into().unwrap()
    }
}

#[test]
fn the_scheme_follows_the_desktop_and_programs_are_told() {
    const PATH: &str = "/org/freedesktop/portal/desktop";
    let (home, desktop) = (home_with(&["work"]), Desktop::start());
    let portal = zbus::connection::Builder::address(&desktop.reader.session_address[..])
        .and_then(|builder| builder.name("org.freedesktop.portal.Desktop")?.serve_at(PATH, Portal));
    let portal = block_on(portal.unwrap().build()).unwrap();
    let _window = desktop.open(&home);
    let background_becomes = |red: &str| {
        let ask = r"printf '\e]11;?\a'; read -rsd $'\a' reply";
        home.enter(
            "work",
            &format!("until [[ $reply = *rgb:{red}* ]]; do {ask}; done; echo {red}$((1+1))"),
        );
        // A reply that comes before `read` starts is echoed on the same line.
        home.wait_for_text("work", &format!("{red}2$"));
    };
    background_becomes("fdfd");
    let dark = ("org.freedesktop.appearance", "color-scheme", Value::U32(1));
    let interface = "org.freedesktop.portal.Settings";
    block_on(portal.emit_signal(None::<&str>, PATH, interface, "SettingChanged", &dark)).unwrap();
    background_becomes("1414");
}
