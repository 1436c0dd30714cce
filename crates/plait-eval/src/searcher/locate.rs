//! Works out what each judgment stands for in an index, however that is chunked.

use std::ops::Range;

use percent_encoding::percent_decode_str;
use plait::Index;
use plait_core::Result;
use plait_core::access::Caller;
use plait_core::passage::Tag;
use plait_core::query::Query;

use crate::Problem;
use crate::funnel::Fate;
use crate::judge::{Target, overlap};
use crate::question::{Judgment, Part, Question};

#[derive(Default)]
pub(super) struct Located<'a> {
    pub targets: Vec<Target<'a>>,
    pub absent: Vec<Option<Fate>>,
    pub problems: Vec<Problem>,
}

pub(super) fn judgments<'a>(
    index: &Index,
    question: &'a Question,
    query: &Query,
    caller: &Caller,
) -> Result<Located<'a>> {
    let mut located = Located::default();
    for judgment in &question.judgments {
        let (target, standing) = locate(index, judgment, query, caller)?;
        located.targets.push(target);
        located.absent.push(match standing {
            Standing::Visible => None,
            Standing::Hidden => Some(Fate::NotVisible),
            Standing::Unknown(advice) => {
                let message = format!("{:?} {advice}", judgment.document);
                located.problems.push(judgment.place.problem(message));
                Some(Fate::NotIndexed)
            }
        });
    }
    Ok(located)
}

enum Standing {
    Visible,
    Hidden,
    Unknown(&'static str),
}

fn locate<'a>(
    index: &Index,
    judgment: &'a Judgment,
    query: &Query,
    caller: &Caller,
) -> Result<(Target<'a>, Standing)> {
    let holds = |document: &str| index.contains(document, caller.tenant());
    // TREC's judgments spell an id as a run does.
    let decoded = percent_decode_str(&judgment.document).decode_utf8_lossy();
    let is_encoded = decoded != judgment.document && !holds(&judgment.document)?;
    let id = if is_encoded { &*decoded } else { &judgment.document };
    let (document, tag) = match Tag::split(id) {
        Some((document, tag)) if !holds(id)? => (document, Some(tag)),
        _ => (id, None),
    };
    let is_part = tag.is_some() || judgment.part.is_some();
    let mut target =
        Target { document: document.to_owned().into(), ranges: is_part.then(Vec::new) };

    let passages = index.passages_of(document, query, caller)?;
    if passages.is_empty() {
        let unknown = Standing::Unknown(
            "is not in the index; write the id as `plait search` shows it, or index the document",
        );
        return Ok((target, if holds(document)? { Standing::Hidden } else { unknown }));
    }
    let (span, advice) = match (&judgment.part, tag) {
        (None, None) => return Ok((target, Standing::Visible)),
        (None, Some(tag)) => (
            passages.iter().find(|passage| passage.tag == tag).map(|p| p.start..p.end),
            "is no longer a passage; name its document and a `quote`, which survive rechunking",
        ),
        (Some(Part::Span(span)), _) => {
            (Some(span.clone()), "has no passage between `start` and `end`; check the offsets")
        }
        (Some(Part::Quote(quote)), _) => (
            index.get(document, caller)?.and_then(|fetched| find_quote(&fetched.text, quote)),
            "has no passage with the `quote`; copy the words from `plait get`",
        ),
    };
    // What lies between passages, such as blank lines, can never be delivered and is not asked for.
    let parts =
        span.iter().flat_map(|span| passages.iter().map(|p| overlap(span, &(p.start..p.end))));
    let ranges = target.ranges.insert(parts.filter(|part| !part.is_empty()).collect());
    let standing = if ranges.is_empty() { Standing::Unknown(advice) } else { Standing::Visible };
    Ok((target, standing))
}

/// Where `quote` first stands, in code points. White space is ignored, since lines wrap anywhere.
fn find_quote(text: &str, quote: &str) -> Option<Range<u32>> {
    let inked = |text| (0..).zip(str::chars(text)).filter(|(_, c)| !c.is_whitespace());
    let (offsets, packed): (Vec<u32>, String) = inked(text).unzip();
    let quote: String = inked(quote).map(|(_, c)| c).collect();
    let first = packed[..packed.find(&quote)?].chars().count();
    let last = first + quote.chars().count().checked_sub(1)?;
    Some(offsets[first]..offsets[last] + 1)
}
