//! Who is calling and what they may do, checked in one place and by default denied. Knows nothing of
//! what a call does.

mod guard;
mod launch_tokens;
mod methods;
mod service;
mod tokens;

pub use guard::GuardLayer;
pub use launch_tokens::LaunchTokens;
pub use methods::services;
pub use service::TokenService;
pub use tokens::Tokens;
