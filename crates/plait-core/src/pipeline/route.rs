//! Which branches a query needs.

use crate::analysis::AnalyzedQuery;
use crate::query::{Mode, Query};
use crate::response::Route;
use crate::{Error, Result};

pub(super) fn choose(
    query: &Query,
    analyzed: &AnalyzedQuery,
    mode: Mode,
    has_model: bool,
) -> Result<Route> {
    let has_terms = !analyzed.terms.is_empty();
    let has_vector = query.vector.is_some() || (has_model && has_terms);
    // A token that may be an ordinary word is no reason to skip the other branches.
    let is_lookup = analyzed.only_identifiers && analyzed.identifiers.iter().all(|id| id.certain);
    Ok(match (mode, has_terms, has_vector) {
        (Mode::Lexical, false, _) | (_, false, false) => Route::None,
        (Mode::Dense, _, false) => return Err(Error::NoQueryVector),
        (Mode::Auto, ..) if is_lookup => Route::Lookup,
        (Mode::Dense, ..) | (_, false, true) => Route::Dense,
        (Mode::Lexical, ..) | (_, true, false) => Route::Lexical,
        (Mode::Auto | Mode::Hybrid, true, true) => Route::Hybrid,
    })
}

pub(super) fn needs_vector(route: Route) -> bool {
    matches!(route, Route::Hybrid | Route::Dense)
}
