//! Empty. With a library the package can depend on itself in tests, to build the scripted agents.
