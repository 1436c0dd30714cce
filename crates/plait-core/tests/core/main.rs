//! The parts of the core that stand alone. The pipeline is tested through the library.

mod filters;
mod fusion;
