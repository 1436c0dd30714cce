//! A report as one page that needs nothing else.

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::Report;
use crate::funnel::Fate;
use crate::observation::Listed;
use crate::report::Latency;

/// What the page's script reads.
#[derive(Serialize)]
struct Page<'a> {
    report: &'a Report<'a>,
    fates: [(Fate, &'static str); Fate::ALL.len()],
    stages: [&'static str; Latency::STAGES.len()],
    /// Each listed passage once: its document and its opening.
    passages: Vec<(&'a str, &'a str)>,
    /// By question, then by variant.
    lists: Vec<Vec<Vec<Entry>>>,
}

/// A position in [`Page::passages`], its grade, and whether it was delivered.
type Entry = (usize, Option<i32>, bool);

/// The page. Its lists of results take [`crate::Plan::keep_previews`].
pub fn html<'a>(report: &'a Report) -> String {
    let mut passages = Vec::new();
    let mut positions = FxHashMap::default();
    let mut entry = |listed: &'a Listed| {
        let passage = (listed.document.as_str(), listed.preview.as_deref().unwrap_or_default());
        let position = *positions.entry(passage).or_insert_with(|| {
            passages.push(passage);
            passages.len() - 1
        });
        (position, listed.grade, listed.delivered)
    };
    let lists = report.questions.iter().map(|asked| {
        asked.results.iter().map(|result| result.listed.iter().map(&mut entry).collect()).collect()
    });
    let lists = lists.collect();
    let fates = Fate::ALL.map(|fate| (fate, fate.label()));
    let page = Page { report, fates, stages: Latency::STAGES, passages, lists };
    // Without a `<`, no text can end the element that holds the data.
    let data =
        serde_json::to_string(&page).expect("a report is plain data").replace('<', "\\u003c");
    format!(
        include_str!("page/page.html"),
        style = include_str!("page/page.css"),
        data = data,
        script = concat!(
            include_str!("page/dom.js"),
            include_str!("page/plots.js"),
            include_str!("page/overview.js"),
            include_str!("page/questions.js"),
        ),
    )
}
