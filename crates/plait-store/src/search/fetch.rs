//! Reading text. Access is checked here once more, against the database's own lists.

use plait_core::access::Scope;
use plait_core::passage::{Passage, PassageRef, Tag};
use rusqlite::OptionalExtension;

use super::EmbeddedView;
use crate::EmbeddedStore;
use crate::database::first;
use crate::error::Result;
use crate::records::StoredDocument;

/// A document, or one passage of it, that a caller may read.
#[derive(Clone, Debug)]
pub struct Fetched {
    /// The document's fields.
    pub document: StoredDocument,
    /// Whether the document is visible in the scope, and not just readable.
    pub in_force: bool,
    /// The passage, if the id named one.
    pub passage: Option<(PassageRef, [u32; 2])>,
    /// The text of the passage, or else of the document.
    pub text: String,
}

impl EmbeddedStore {
    /// The document or passage that `id` names. A forbidden id is answered like an unknown one.
    pub fn fetch(&self, id: &str, scope: Scope<'_>) -> plait_core::Result<Option<Fetched>> {
        self.with_view(scope, |view| Ok(view.fetch(id)?))
    }
}

impl EmbeddedView<'_> {
    pub(super) fn read_passage(&self, passage: &PassageRef) -> Result<Passage> {
        let (part, _) = self.snapshot.locate(passage.address.0)?;
        let disagreement = || self.parts[part].segment.damage();
        let (first_row, first_line, last_line, page, heading, text) = self
            .connection
            .prepare_cached(
                "SELECT document, first_line, last_line, page, heading, text FROM passages WHERE row = ?",
            )?
            .query_row([passage.address.0], |row| row.try_into())
            .optional()?
            .ok_or_else(disagreement)?;
        let document = StoredDocument::at(self.connection, first_row)?;
        if !document.is_readable_by(self.caller) || document.id != passage.document {
            return Err(disagreement());
        }
        let StoredDocument { id, title, context, metadata, requires, .. } = document;
        self.released.borrow_mut().push(id);
        let lines = [first_line, last_line];
        Ok(Passage { text, heading, lines, page, title, context, metadata, requires })
    }

    fn fetch(&self, id: &str) -> Result<Option<Fetched>> {
        if let Some(document) = self.readable(id)? {
            let text = self
                .connection
                .prepare_cached(
                    "SELECT ifnull(documents.text, passages.text)
                     FROM documents JOIN passages ON row = first_row WHERE first_row = ?",
                )?
                .query_row([document.rows.start], first)?;
            self.released.borrow_mut().push(document.id.clone());
            let in_force = self.is_visible(&document)?;
            return Ok(Some(Fetched { document, in_force, passage: None, text }));
        }
        let Some((id, tag)) = Tag::split(id) else { return Ok(None) };
        let Some(document) = self.readable(id)? else { return Ok(None) };
        let Some(place) = self.passages_in(&document)?.into_iter().find(|p| p.tag == tag) else {
            return Ok(None);
        };
        let Passage { text, lines, .. } = self.read_passage(&place)?;
        let in_force = self.is_visible(&document)?;
        Ok(Some(Fetched { document, in_force, passage: Some((place, lines)), text }))
    }
}
