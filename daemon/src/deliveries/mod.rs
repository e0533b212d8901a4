//! What became of each mutation that was sent to another host. It does not know what they mean.

mod arrivals;
mod ledger;
mod waiting;

pub use arrivals::{Arrivals, REVISIONS_HEADER};
pub use ledger::{Deliveries, Delivery};

/// See deliveries.proto.
pub const DELIVERY_HEADER: &str = "lumbridge-delivery";
