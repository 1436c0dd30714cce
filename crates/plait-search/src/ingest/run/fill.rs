//! Giving drafts their passages, contexts and vectors.

use std::time::{Duration, Instant};

use plait_core::model::{Embedder, TokenCounter};
use plait_core::pipeline::Models;
use plait_core::store::DocumentKey;
use plait_core::{Error, Result};
use plait_models::remote::{Llm, is_outage};
use rayon::prelude::*;

use super::Run;
use crate::ingest::contexts::{self, Reserving, Wanted, Writer};
use crate::ingest::draft::Draft;
use crate::ingest::{Report, embed, prepare};

/// How long a model writes contexts before those of unfinished documents are stored.
const ROUND: Duration = Duration::from_secs(10);
/// A round lasts at least this many times as long as storing took, which a huge document needs.
const ROUND_PER_SAVE: u32 = 10;

impl Run<'_> {
    pub(super) fn fill(&mut self, drafts: &mut [Draft]) -> Result<()> {
        let (index, options) = (self.index, self.options);
        // Only the same passages as in a real run tell which contexts are stored already.
        let needs_model = (!options.dry_run || options.contexts.is_some())
            && drafts.iter().any(|draft| draft.new.document.vector.is_none());
        let embedder = if needs_model { index.models.embedder()? } else { None };
        self.chunk(drafts, embedder.map(|it| it as &dyn TokenCounter));

        if let Some(model) = &self.context_model {
            let wanted = contexts::reuse(&*index.store, model, drafts)?;
            match options.contexts.as_deref() {
                None => self.without_context += wanted.len(),
                Some(_) if options.dry_run => self.context_work().expect(&wanted),
                Some(llm) => self.write_contexts(llm, embedder, drafts, &wanted)?,
            }
        }
        self.embed(embedder.filter(|_| !options.dry_run), drafts)
    }

    fn chunk(&self, drafts: &mut [Draft], counter: Option<&dyn TokenCounter>) {
        let reserving = counter.filter(|_| self.context_model.is_some()).map(Reserving);
        let counter = reserving.as_ref().map(|it| it as &dyn TokenCounter).or(counter);
        let chunking = self.options.chunking;
        drafts.par_iter_mut().for_each(|Draft { new, failure, .. }| {
            match prepare::passages(&new.document, chunking, counter) {
                Ok(passages) => new.passages = passages,
                Err(error) => *failure = Some(error),
            }
            new.document.vector = None;
        });
    }

    fn embed(&mut self, embedder: Option<&dyn Embedder>, drafts: &mut [Draft]) -> Result<()> {
        let Some(embedder) = embedder else { return Ok(()) };
        embed::fill_vectors(&*self.index.store, embedder, drafts, |embedded| {
            self.report.embedded += embedded.texts;
            self.truncated += embedded.truncated;
            self.show_progress();
        })
    }

    fn write_contexts(
        &mut self,
        llm: &Llm,
        embedder: Option<&dyn Embedder>,
        drafts: &mut [Draft],
        mut wanted: &[Wanted],
    ) -> Result<()> {
        let writer = Writer { llm, counter: embedder.map(|it| it as &dyn TokenCounter) };
        let mut round = ROUND;
        while !wanted.is_empty() {
            let outcomes = writer.write(drafts, wanted, Instant::now() + round, |usage| {
                self.context_work().count(usage);
                self.show_progress();
            });
            let (mut advanced, mut outage) = (Vec::new(), None);
            let asked = wanted.split_off(..outcomes.len()).unwrap_or_default();
            for (Wanted { slot, .. }, outcome) in asked.iter().zip(outcomes) {
                let draft = &mut drafts[slot.draft];
                match outcome {
                    Ok(situation) => {
                        draft.new.passages[slot.passage].situation = Some(situation);
                        advanced.push(slot.draft);
                    }
                    Err(error) if is_outage(&error) => outage = Some(error),
                    Err(error) => self.note_refusal(draft, slot.passage, &error),
                }
            }
            advanced.dedup();
            if !advanced.is_empty() {
                self.record_context_model()?;
            }
            if outage.is_some() || !wanted.is_empty() {
                let started = Instant::now();
                self.save_early(embedder, advanced.iter().map(|&at| &drafts[at]))?;
                round = ROUND.max(started.elapsed() * ROUND_PER_SAVE);
            }
            outage.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// The passage is searchable all the same, and the next run asks again.
    fn note_refusal(&mut self, draft: &mut Draft, passage: usize, error: &Error) {
        let (name, [line, _]) = (&draft.name, draft.new.passages[passage].lines);
        let message = format!("{name}: the passage at line {line} is indexed without a context");
        self.report.skipped.push(format!("{message}, since {error}"));
        draft.new.origin.iter_mut().for_each(|origin| origin.stamp = None);
    }

    fn record_context_model(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.is_context_model_stored, true) {
            let model = &self.context_model;
            self.index.store.edit_settings(&|it| it.context_model.clone_from(model))?;
        }
        Ok(())
    }

    /// Stores drafts with the contexts that they have so far, where a later run will find them.
    fn save_early<'d>(
        &mut self,
        embedder: Option<&dyn Embedder>,
        drafts: impl Iterator<Item = &'d Draft>,
    ) -> Result<()> {
        let copy = |it: &Draft| Draft { new: it.new.clone(), name: String::new(), failure: None };
        let mut copies: Vec<_> = drafts.map(copy).collect();
        self.embed(embedder, &mut copies)?;
        self.commit()?;
        for Draft { mut new, .. } in copies.into_iter().filter(|it| it.failure.is_none()) {
            // A stamp would say that its file needs no more work.
            new.origin.iter_mut().for_each(|origin| origin.stamp = None);
            self.batch.push(DocumentKey::of(&new.document), Some(self.storing(new)));
        }
        let mut early = Report::default();
        self.batch.commit(&*self.index.store, &mut early)?;
        self.added_early += early.added;
        Ok(())
    }
}
