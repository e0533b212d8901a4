//! Reads each kind of evidence by a manifest's rules. Weighing them is the tracker's work.

mod report;
mod sight;
mod status;
mod tool;

pub use report::{Report, reports, usual_rules};
pub use sight::{Offered, Sight};
pub use status::{Status, StatusState};
