//! Manifests of agent programs, and the evidence of their state.
