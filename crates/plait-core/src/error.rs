//! What can go wrong. Every message names the cause and the next step.

/// A failure inside one of plait's parts, whose own message is complete.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// The result of any plait operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A model could not be fetched, loaded or run.
    #[error("{0}")]
    Model(Cause),

    /// A text is not a date.
    #[error("{0:?} is not a date; write it as 2025-03-31 or 2025-03-31T14:00:00Z")]
    Date(String),
}
