//! Showing how indexing goes, and what went wrong in it.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use plait::{AddOptions, Index, Report};

use crate::output::{self, count};

/// How often a log, rather than a terminal, gets a line.
const LOG_INTERVAL: Duration = Duration::from_secs(15);
/// A file with a fault on every line should not bury the summary.
const MAX_SKIPPED_SHOWN: usize = 50;

/// Adds `paths` with progress on standard error, and prints the warnings and what was skipped.
pub fn add_paths(index: &Index, paths: &[PathBuf], options: AddOptions) -> plait::Result<Report> {
    let report = watch(|progress| {
        index.add_paths(paths, &AddOptions { progress: Some(progress), ..options })
    })?;
    report.warnings.iter().for_each(|warning| output::warning(warning));
    report.skipped.iter().take(MAX_SKIPPED_SHOWN).for_each(|problem| output::error(problem));
    if let more @ 1.. = report.skipped.len().saturating_sub(MAX_SKIPPED_SHOWN) {
        output::error(&format!("{more} more were skipped; `plait index --json` lists them all"));
    }
    Ok(report)
}

/// Runs `work` with a callback that shows how many of `total` steps are done.
pub fn count_to<T>(total: usize, work: impl FnOnce(&(dyn Fn(usize) + Sync)) -> T) -> T {
    let bar = ProgressBar::new(total as u64);
    let result = work(&|done| bar.set_position(done as u64));
    bar.finish_and_clear();
    result
}

/// Runs `work` with a callback that shows its progress.
pub fn watch<T>(work: impl FnOnce(plait::Progress) -> T) -> T {
    let style = ProgressStyle::with_template("{elapsed:>4} {bar:24} {wide_msg}");
    let bar = ProgressBar::no_length().with_style(style.expect("the template is valid"));
    let (shown, last_line) = (bar.clone(), Mutex::new(Instant::now()));
    let result = work(Box::new(move |report| {
        let Report { files, files_read, passages, embedded, .. } = *report;
        // A passage that is stored before it has its context is embedded twice.
        let done = if report.contexts.is_some() { passages } else { passages.max(embedded) };
        let passages = count(done, "passage");
        let mut message = format!("{files_read} of {} read, {passages}", count(files, "file"));
        message.extend(report.contexts.map(|work| format!(", {}", count(work.written, "context"))));
        if std::io::stderr().is_terminal() {
            shown.set_length(files as u64);
            shown.set_position(files_read as u64);
            shown.set_message(message);
        } else if let Ok(mut last_line) = last_line.lock()
            && last_line.elapsed() >= LOG_INTERVAL
        {
            *last_line = Instant::now();
            eprintln!("indexing: {message}");
        }
    }));
    bar.finish_and_clear();
    result
}
