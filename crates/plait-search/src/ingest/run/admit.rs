//! Whether a document suits the index.

use plait_core::access::Access;
use plait_core::document::Document;
use plait_core::vector::UnitVector;
use plait_core::{Error, Result};

use super::Run;
use crate::ingest::prepare;

impl Run<'_> {
    /// Settles with the store what `document` is to be judged by. A failure here is not its fault.
    pub(super) fn settle_rules(&mut self, document: &Document) -> Result<()> {
        if !self.is_access_stored && self.access == Access::Restricted && !self.options.dry_run {
            let mut settings =
                self.index.store.edit_settings(&|it| _ = it.decide_access(self.access))?;
            self.access = settings.decide_access(self.access);
            self.is_access_stored = true;
        }
        // The recorded dimension binds only while a vector is stored, which can take a scan to learn.
        if let Some(vector) = &document.vector
            && !std::mem::replace(&mut self.has_met_vector, true)
            && self.dimension != Some(vector.len())
        {
            self.dimension = self.index.store.dimension()?;
        }
        Ok(())
    }

    /// Fills in the tenant and readers that `document` lacks, or says why it cannot be taken.
    pub(super) fn admit(&mut self, document: &mut Document) -> Result<()> {
        match (&document.tenant, &self.options.tenant) {
            (Some(own), Some(flag)) if own != flag => {
                return Err(Error::Invalid(format!(
                    "its tenant is {own:?}, but {flag:?} was asked for; index it without --tenant"
                )));
            }
            (None, flag) => document.tenant.clone_from(flag),
            _ => {}
        }
        if document.allow.is_none() {
            document.allow.clone_from(&self.options.allow);
        }
        self.access.admit(document)?;
        prepare::validate(document)?;
        match (document.vector.as_ref().map(Vec::len), self.dimension) {
            (Some(given), Some(expected)) if given != expected => {
                return Err(Error::VectorSize { expected, given });
            }
            (Some(_), None) => {
                let vector = UnitVector::new(document.vector.as_deref().unwrap_or_default())?;
                self.dimension = Some(vector.dimension());
            }
            _ => {}
        }
        Ok(())
    }
}
