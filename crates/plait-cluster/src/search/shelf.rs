//! The passages that one read has received.
//!
//! Its requests see the index at different moments, since a snapshot would cost a round trip and
//! keep showing what is revoked. The shelf notices when what they bring does not fit together.

use plait_core::passage::{Address, Passage, PassageRef, Tag};
use plait_core::store::{DocumentKey, NewPassage};
use rustc_hash::{FxHashMap, FxHashSet};

use super::survey::Survey;
use crate::document::{About, Card, Content};
use crate::labels::number_of;

#[derive(Default)]
pub(super) struct Shelf {
    tenant: Option<String>,
    /// By address, each with its document's number.
    passages: FxHashMap<u64, (i64, Passage)>,
    /// The edition of each document, by its number.
    editions: FxHashMap<i64, i64>,
    /// The documents that assembly may ask for.
    pub companions: Vec<String>,
    released: FxHashSet<i64>,
    lost: FxHashSet<i64>,
    is_mixed: bool,
}

impl Shelf {
    pub fn new(tenant: Option<&str>) -> Self {
        Self { tenant: tenant.map(str::to_owned), ..Self::default() }
    }

    pub fn key(&self, id: &str) -> DocumentKey {
        DocumentKey::new(self.tenant.as_deref(), id)
    }

    pub fn put(&mut self, Card(about, stored, text): Card, survey: &Survey) -> PassageRef {
        let number = number_of(&self.key(&about.id));
        let edition = self.editions.insert(number, about.edition);
        let is_unsettled = about.series.is_some()
            && survey.versions.get(&number) != Some(&about.from.unwrap_or(i64::MIN));
        self.is_mixed |= is_unsettled || edition.is_some_and(|edition| edition != about.edition);
        if edition.is_none() && !about.requires.is_empty() {
            // An exception often requires its rule in turn.
            self.companions.extend(about.requires.iter().chain([&about.id]).cloned());
        }

        // The same in every read, so that equal passages of two responses compare equal.
        let address = number_of(&(number, about.edition, stored.tag.0)) as u64;
        let place = PassageRef {
            document: about.id.as_str().into(),
            start: stored.characters.start,
            end: stored.characters.end,
            tag: stored.tag,
            text_hash: Tag::new(&text, 0).0,
            address: Address(address),
        };
        self.passages.entry(address).or_insert_with(|| {
            let About { title, context, metadata, requires, .. } = about;
            let NewPassage { heading, situation, lines, page, .. } = stored;
            let situation = situation.map(|situation| situation.text).unwrap_or_default();
            let passage = Passage {
                text,
                heading,
                situation,
                lines,
                page,
                title,
                context,
                metadata,
                requires,
            };
            (number, passage)
        });
        place
    }

    pub fn put_all(
        &mut self,
        Content(about, passages, text): Content,
        survey: &Survey,
    ) -> Vec<PassageRef> {
        let card = |stored: NewPassage| {
            let text = text[stored.bytes.clone()].to_owned();
            Card(about.clone(), stored, text)
        };
        passages.into_iter().map(|stored| self.put(card(stored), survey)).collect()
    }

    pub fn peek(&self, passage: &PassageRef) -> &Passage {
        &self.passages[&passage.address.0].1
    }

    /// Hands out a passage's text.
    pub fn release(&mut self, passage: &PassageRef) -> Passage {
        let (number, passage) = &self.passages[&passage.address.0];
        self.released.insert(*number);
        passage.clone()
    }

    /// The numbers of the documents whose text went out.
    pub fn released(&self) -> Vec<i64> {
        self.released.iter().copied().collect()
    }

    /// The numbers of the documents so far.
    pub fn numbers(&self) -> Vec<i64> {
        self.editions.keys().copied().collect()
    }

    /// Notes that of the documents `asked` about, only these are still readable.
    pub fn confirm(&mut self, asked: &[i64], readable: &FxHashSet<i64>) {
        self.lost.extend(asked.iter().filter(|number| !readable.contains(number)));
    }

    /// Whether a write overtook the read in a way that its caller could notice.
    pub fn is_spoilt(&self) -> bool {
        self.is_mixed || !self.released.is_disjoint(&self.lost)
    }
}
