//! Keeping a page of hits within a token budget.

use super::Models;
use super::assembly::Entry;
use crate::Result;
use crate::response::Hit;

/// Says which entries fit. A hit and its companions go in or stay out together. Only the first
/// hit is kept in any case, shortened if need be, so that a small budget still gives an answer.
pub(super) fn fit(
    page: &mut [Entry],
    mut budget: usize,
    models: &dyn Models,
    warnings: &mut Vec<String>,
) -> Result<Vec<bool>> {
    if let Some(Entry { hit, .. }) = page.first_mut()
        && models.count_tokens(&hit.text)? > budget
    {
        shorten(hit, budget, models)?;
        warnings.push(format!("{} was shortened to fit the token budget", hit.id));
    }
    let mut fits = Vec::with_capacity(page.len());
    for (index, group) in page.chunk_by(|_, next| next.is_companion()).enumerate() {
        let sizes = group.iter().map(|entry| models.count_tokens(&entry.hit.text));
        let sizes = sizes.collect::<Result<Vec<_>>>()?;
        let may_enter = index == 0 || sizes.iter().sum::<usize>() <= budget;
        for size in sizes {
            let enters = may_enter && size <= budget;
            budget -= if enters { size } else { 0 };
            fits.push(enters);
        }
    }
    Ok(fits)
}

/// Cuts the hit to the longest start that fits, between words where there are any.
fn shorten(hit: &mut Hit, budget: usize, models: &dyn Models) -> Result<()> {
    let text = &hit.text;
    let (mut fitting, mut too_long) = (0, text.len());
    while too_long - fitting > 1 {
        let middle = fitting.midpoint(too_long);
        if models.count_tokens(&text[..text.floor_char_boundary(middle)])? <= budget {
            fitting = middle;
        } else {
            too_long = middle;
        }
    }
    let mut kept = &text[..text.floor_char_boundary(fitting)];
    if !text[kept.len()..].starts_with(char::is_whitespace) {
        kept = kept.rsplit_once(char::is_whitespace).map_or(kept, |(words, _)| words);
    }
    hit.text.truncate(kept.trim_end().len());
    hit.end = hit.start + hit.text.chars().count() as u32;
    hit.lines[1] = hit.lines[0] + hit.text.matches('\n').count() as u32;
    Ok(())
}
