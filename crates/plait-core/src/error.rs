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

    /// The index could not be opened, read or written.
    #[error("{0}")]
    Store(Cause),

    /// A file, folder or document could not be taken in.
    #[error("{0}")]
    Input(Cause),

    /// The access recheck gave no usable answer.
    #[error("the access recheck failed, so nothing was released: {0}")]
    Recheck(Cause),

    /// A search or fetch on a restricted index named no caller.
    #[error("this index is restricted; say who is asking with --as PRINCIPAL, or use --admin")]
    CallerRequired,

    /// A document for a restricted index names no readers.
    #[error(
        "this index is restricted, and the document does not say who may read it; \
         give it an `allow` list, or pass --allow PRINCIPAL ('*' is everyone)"
    )]
    ReadersRequired,

    /// Something that only a restricted index enforces was used on an open one.
    #[error(
        "this index is open to everyone, so {0} would not be enforced; restrict it first with \
         `plait restrict --allow PRINCIPAL`, which embeds nothing again"
    )]
    OpenIndex(&'static str),

    /// The model at hand is not the one that made the index's vectors.
    #[error(
        "the index was built with {built_with}, but {given} was given, so their vectors cannot be \
         compared; use the index's model, or rebuild with `plait drop` and `plait index`"
    )]
    ModelMismatch {
        /// The index's model.
        built_with: String,
        /// The other model.
        given: String,
    },

    /// Dense search was asked for with nothing to make the query's vector.
    #[error(
        "this index has no model and the query brings no vector, so there is no dense search; \
         use --mode lexical, give a vector through --queries, or index with a model"
    )]
    NoQueryVector,

    /// A vector has another length than the index's.
    #[error(
        "the vector has {given} numbers, but this index holds vectors of {expected}; \
         make it with the same model as the others"
    )]
    VectorSize {
        /// The index's dimension.
        expected: usize,
        /// The vector's length.
        given: usize,
    },

    /// A setting, filter or other argument is not valid.
    #[error("{0}")]
    Invalid(String),

    /// A text is not a date.
    #[error("{0:?} is not a date; write it as 2025-03-31 or 2025-03-31T14:00:00Z")]
    Date(String),
}
