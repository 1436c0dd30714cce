//! Fusion weights that suit one query.

use super::branches::Branches;
use crate::settings::ByBranch;

pub(super) fn suit(weights: ByBranch<f64>, _branches: &Branches<'_>) -> ByBranch<f64> {
    weights
}
