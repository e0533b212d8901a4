//! An Agent Client Protocol client as a pure state machine.
