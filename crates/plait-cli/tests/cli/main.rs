//! The `plait` command, run as a user runs it.

mod evaluation;
