//! The search pipeline.
