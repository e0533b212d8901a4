//! The events of a conversation, and the queue that runs each prompt at most once.
