//! Feeds plait's own parsers mutants of good inputs. None may panic, and each must keep a promise
//! of its own. The seed is fixed and the run is short; this searches further:
//!
//! ```sh
//! PROPTEST_CASES=100000 PROPTEST_RNG_SEED=$RANDOM cargo test --workspace --test fuzz
//! ```

mod answers;
mod documents;
mod judgments;
mod mutants;
mod queries;
mod segments;
