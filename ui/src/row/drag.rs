//! A drag in the row: of a divider, to resize, or of a panel's band, to move it.

use floem::ViewId;
use floem::kurbo::{Point, Rect};
use floem::reactive::{RwSignal, SignalGet, SignalUpdate, SignalWith, batch};
use lumbridge_layout::{Command, Panel, Side};

use super::geometry::Divider;
use crate::app::App;
use crate::signal::set_if_changed;

#[derive(Clone, Debug, PartialEq)]
pub enum Grip {
    Divider(Divider),
    Band(Panel),
}

#[derive(Clone, Copy)]
pub struct Drag {
    app: App,
    /// Gets every pointer event for as long as the drag lasts.
    pub row: RwSignal<Option<ViewId>>,
    pub grip: RwSignal<Option<Grip>>,
    landing: RwSignal<Option<(Panel, Side, Rect)>>,
}

impl Drag {
    pub fn new(app: App) -> Self {
        Self {
            app,
            row: RwSignal::new(None),
            grip: RwSignal::new(None),
            landing: RwSignal::new(None),
        }
    }

    pub fn landing_area(&self) -> Option<Rect> {
        self.landing.with(|landing| landing.as_ref().map(|landing| landing.2))
    }

    pub fn begin(&self, grip: Grip) {
        self.grip.set(Some(grip));
        self.row.get_untracked().inspect(|row| row.request_active());
    }

    /// `pointer` is in the row's coordinates.
    pub fn follow(&self, pointer: Point) {
        let Some(grip) = self.grip.get_untracked() else { return };
        let arrangement = self.app.arrangement.get_untracked();
        match grip {
            Grip::Divider(divider) => {
                let plan = arrangement.drag(&self.app.layout.get_untracked(), &divider, pointer);
                set_if_changed(self.app.preview, plan.unwrap_or_default());
            }
            Grip::Band(panel) => set_if_changed(self.landing, arrangement.landing(&panel, pointer)),
        }
    }

    pub fn end(&self) {
        let plan = match (self.grip.get_untracked(), self.landing.get_untracked()) {
            (None, _) => return,
            (Some(Grip::Band(panel)), Some((beside, side, _))) => {
                vec![Command::Move { panel: Some(panel), beside: Some(beside), side }]
            }
            _ => self.app.preview.get_untracked(),
        };
        batch(|| {
            self.app.arrange(plan);
            self.app.preview.set(Vec::new());
            self.grip.set(None);
            self.landing.set(None);
        });
    }
}
