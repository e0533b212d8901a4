//! Who is calling and what they may do, checked in one place and by default denied.

mod gate;
mod launch_tokens;
mod methods;
mod service;
mod tokens;

pub use gate::GateLayer;
pub use launch_tokens::LaunchTokens;
pub use methods::services;
pub use service::TokenService;
pub use tokens::Tokens;
