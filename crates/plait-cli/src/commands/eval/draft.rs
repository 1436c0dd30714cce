//! `plait eval --draft`

use std::io::Write;

use anyhow::{Result, bail};
use plait_eval::draft::{Drafting, draft};

use super::write_file;
use crate::arguments::Global;
use crate::experiment::Experiment;
use crate::llm::LlmFlags;
use crate::output::{self, Status, count};
use crate::progress;

const DEFAULT_COUNT: usize = 30;

pub fn run(global: &Global, experiment: &Experiment, llm: &LlmFlags) -> Result<Status> {
    let Experiment { dataset: target, sample, seed, corpus, .. } = experiment;
    if let Some(path) = target
        && (path.exists() || path.extension().is_none_or(|extension| extension != "toml"))
    {
        bail!(
            "--draft writes a new .toml file, which {} is not; name one, and give the documents \
             with --index or --in",
            path.display()
        );
    }
    let (index, status) = corpus.open(global, None)?;
    let llm = index.llm(&llm.options())?;
    let drafting =
        Drafting { llm: llm.as_ref(), count: sample.unwrap_or(DEFAULT_COUNT), seed: *seed };
    let drafted = progress::count_to(drafting.count, |progress| {
        draft(&index, &experiment.plan(), drafting, progress)
    })?;
    if drafted.unusable > 0 {
        output::warning(&format!(
            "the model wrote no question for {}",
            count(drafted.unusable, "passage")
        ));
    }

    let mut text = drafted.to_toml();
    if let Some(path) = target {
        write_file(path, |out| out.write_all(text.as_bytes()))?;
        let questions = count(drafted.questions.len(), "question");
        text =
            format!("{questions} written; review them, then run `plait eval {}`", path.display());
    }
    global.print(&drafted, || text.trim_end().to_owned())?;
    Ok(status)
}
