//! Runs the git executable and reads what it says.
