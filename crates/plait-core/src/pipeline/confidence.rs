//! Whether the evidence is there, judged on raw signals. A fused score cannot tell: some passage
//! always comes first.

use super::branches::Branches;
use crate::model::ModelProfile;

/// From 0 to 1.
pub(super) fn confidence(
    branches: &Branches<'_>,
    _model: Option<&ModelProfile>,
    _best_logit: Option<f32>,
) -> f64 {
    0.5 + branches.best_coverage() / 2.0
}
