//! Recognising a file that was renamed and edited at once, after readers were taken from it by hand.
//!
//! Its source would give those readers back. Likeness is only a guess, and must not grant access
//! either, so such a file gets no readers at all.

use std::hash::BuildHasher;

use plait_core::Result;
use plait_core::access::EVERYONE;
use plait_core::document::Document;
use plait_core::store::{Digest, DocumentKey, FolderId, Readers, WritableStore};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{AddOptions, prepare};

const DOCUMENTS_AT_ONCE: usize = 256;

/// The documents that are leaving, and that had fewer readers than their source gave them.
#[derive(Default)]
pub(super) struct Revoked {
    word_pairs: FxHashSet<u64>,
    contents: FxHashSet<(FolderId, Digest)>,
}

impl Revoked {
    pub fn among(leaving: &[DocumentKey], store: &dyn WritableStore) -> Result<Self> {
        let entries = leaving.iter().zip(store.entries(leaving)?);
        let narrowed =
            entries.filter(|(_, it)| it.as_ref().is_some_and(|it| is_narrowed(&it.readers)));
        let keys: Vec<_> = narrowed.map(|(key, _)| key.clone()).collect();
        let mut revoked = Self::default();
        for keys in keys.chunks(DOCUMENTS_AT_ONCE) {
            for new in store.records(keys)?.into_iter().flatten().map(|record| record.content) {
                let Document { text, tenant, allow, .. } = &new.document;
                revoked.word_pairs.extend(word_pairs(text, tenant.as_ref(), allow.as_ref()));
                revoked.contents.extend(new.origin.map(|origin| (origin.folder, new.digest)));
            }
        }
        Ok(revoked)
    }

    /// Whether at least half of a new file in `folder` comes from them. One that is quite the same
    /// does not count, since the store gives it the readers that it had.
    pub fn resemble(&self, document: &Document, folder: FolderId, options: &AddOptions) -> bool {
        if self.word_pairs.is_empty() {
            return false;
        }
        let tenant = document.tenant.as_ref().or(options.tenant.as_ref());
        let allow = document.allow.as_ref().or(options.allow.as_ref());
        let own: FxHashSet<u64> = word_pairs(&document.text, tenant, allow).collect();
        let shared = own.iter().filter(|pair| self.word_pairs.contains(pair)).count();
        let digest = || prepare::content_digest(document, options.chunking);
        shared > 0 && 2 * shared >= own.len() && !self.contents.contains(&(folder, digest()))
    }
}

fn is_narrowed(Readers { allow, source_allow, .. }: &Readers) -> bool {
    let kept: FxHashSet<&str> = allow.iter().map(String::as_str).collect();
    !kept.contains(EVERYONE) && source_allow.iter().flatten().any(|it| !kept.contains(&**it))
}

/// A hash for each word with the one before it. Hashes agree only within a tenant, and only while
/// the source names the same readers: to name others is to decide anew.
fn word_pairs(
    text: &str,
    tenant: Option<&String>,
    allow: Option<&Vec<String>>,
) -> impl Iterator<Item = u64> {
    let scope = FxBuildHasher.hash_one((tenant, allow));
    let words = text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
    words.scan("", move |previous, word| {
        Some(FxBuildHasher.hash_one((scope, std::mem::replace(previous, word), word)))
    })
}
