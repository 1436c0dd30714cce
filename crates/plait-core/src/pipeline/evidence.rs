//! Rules that move a passage up for a reason other than its score. Each raises the passage's score
//! and records why, so the ranking keeps its one total order.

use rustc_hash::{FxHashMap, FxHashSet};

use super::branches::position;
use super::texts::Texts;
use crate::Result;
use crate::analysis::{Analyzer, Identifier, PassageTerms, Term};
use crate::document::PassageText;
use crate::filter::Filter;
use crate::fusion::{Scored, sort_best_first};
use crate::passage::{Candidate, PassageRef};
use crate::response::Because;

/// How many of the best candidates a preference can reorder.
const PREFERENCE_WINDOW: usize = 100;
/// Two passages say nearly the same if this share of their terms is common to both.
const NEARLY_THE_SAME: f64 = 0.5;

/// The candidates, best first, and the rules that placed some of them.
pub(super) struct Ranking {
    pub candidates: Vec<Candidate>,
    pub reasons: FxHashMap<PassageRef, Because>,
}

impl Ranking {
    pub fn new(candidates: Vec<Candidate>) -> Self {
        Self { candidates, reasons: FxHashMap::default() }
    }

    /// Of `passages`, the one that ranks best, or the first if none is ranked.
    pub fn best_of<'a>(&self, passages: &'a [PassageRef]) -> Option<&'a PassageRef> {
        passages
            .iter()
            .min_by_key(|passage| position(&self.candidates, passage).unwrap_or(usize::MAX))
    }

    pub fn score_of(&self, passage: &PassageRef) -> f64 {
        position(&self.candidates, passage).map_or(0.0, |index| self.candidates[index].score)
    }

    /// Gives `passage` at least `score`, adding it if it was not ranked.
    pub fn raise(&mut self, passage: &PassageRef, score: f64, because: Because) {
        match position(&self.candidates, passage) {
            Some(index) if self.candidates[index].score >= score => return,
            Some(index) => self.candidates[index].score = score,
            None => self.candidates.push(Scored { item: passage.clone(), score }),
        }
        self.reasons.insert(passage.clone(), because);
        sort_best_first(&mut self.candidates);
    }

    /// Puts a holder of each rare identifier at the very top, where no k can cut it off.
    pub fn pin<'a>(&mut self, rare: impl Iterator<Item = (&'a Identifier, &'a [PassageRef])>) {
        let mut pins: Vec<(&PassageRef, &Identifier)> = Vec::new();
        for (identifier, holders) in rare {
            if !pins.iter().any(|(pinned, _)| holders.contains(pinned)) {
                pins.extend(self.best_of(holders).map(|holder| (holder, identifier)));
            }
        }
        let is_pinned = |passage: &PassageRef| pins.iter().any(|(pinned, _)| *pinned == passage);
        let leaders = self.candidates.iter().take_while(|c| is_pinned(&c.item)).count();
        if leaders == pins.len() {
            return;
        }
        // All rise by the same amount, which keeps their own order.
        let lift = self.candidates.first().map_or(1.0, |best| best.score.abs().max(1.0) * 2.0);
        for (holder, identifier) in pins {
            let because = Because::Identifier { name: identifier.text.clone() };
            self.raise(holder, self.score_of(holder) + lift, because);
        }
    }

    /// Moves each passage that meets more of `preferences` to just above the best passage that
    /// says nearly the same and meets fewer.
    pub fn prefer(
        &mut self,
        preferences: &[Filter],
        analyzer: &dyn Analyzer,
        texts: &Texts<'_>,
    ) -> Result<()> {
        let mut seen: Vec<(PassageRef, usize, FxHashSet<Term>)> = Vec::new();
        let mut terms = PassageTerms::default();
        let head: Vec<_> = self.candidates.iter().take(PREFERENCE_WINDOW).cloned().collect();
        for Scored { item, .. } in head {
            let passage = texts.get(&item)?;
            let met = preferences.iter().filter(|filter| filter.accepts(&passage.metadata)).count();
            analyzer.passage(PassageText { body: &passage.text, ..Default::default() }, &mut terms);
            let own: FxHashSet<Term> = terms.occurrences.iter().map(|&(term, _)| term).collect();
            let rivals = seen.iter().filter(|(_, other_met, other)| {
                *other_met < met && resemblance(&own, other) >= NEARLY_THE_SAME
            });
            let rivals: Vec<_> = rivals.map(|(rival, ..)| rival.clone()).collect();
            if let Some(rival) = self.best_of(&rivals) {
                let because = Because::Preferred { over: rival.to_string() };
                self.raise(&item, self.score_of(rival).next_up(), because);
            }
            seen.push((item, met, own));
        }
        Ok(())
    }
}

/// The Dice coefficient.
fn resemblance(a: &FxHashSet<Term>, b: &FxHashSet<Term>) -> f64 {
    2.0 * a.intersection(b).count() as f64 / (a.len() + b.len()).max(1) as f64
}
