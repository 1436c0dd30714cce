//! Who is asking, and what that lets them see.

use serde::{Deserialize, Serialize};

use crate::document::Document;
use crate::filter::Filter;
use crate::time::Timestamp;
use crate::{Cause, Error, Result};

/// In an `allow` list: every caller in the tenant.
pub const EVERYONE: &str = "*";

/// Whether an index enforces permissions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// Everyone sees everything. Permissions are refused rather than ignored.
    Open,
    /// Every document names its readers, and every search its caller.
    Restricted,
}

impl Access {
    /// The kind of index that `document` asks for.
    pub fn needed_by(document: &Document) -> Self {
        if document.allow.is_some() || document.tenant.is_some() {
            Self::Restricted
        } else {
            Self::Open
        }
    }

    /// Refuses a document whose permissions are missing, or would not be enforced.
    pub fn admit(self, document: &Document) -> Result<()> {
        check_tenant(document.tenant.as_deref())?;
        match (self, &document.allow) {
            (Self::Restricted, Some(allow)) => check_readers(allow),
            (Self::Restricted, None) => Err(Error::ReadersRequired),
            (Self::Open, Some(_)) => Err(Error::OpenIndex("`allow`")),
            (Self::Open, None) if document.tenant.is_some() => Err(Error::OpenIndex("a tenant")),
            (Self::Open, None) => Ok(()),
        }
    }
}

/// On whose behalf a search or fetch runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Caller {
    tenant: Option<String>,
    identity: Identity,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Identity {
    #[default]
    Anonymous,
    Principals(Vec<String>),
    Admin,
}

impl Caller {
    /// The caller of an open index. A restricted index refuses it.
    pub fn anonymous() -> Self {
        Self::default()
    }

    /// Reads what any of `principals` may read, and what is open to the whole tenant.
    pub fn new(principals: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let principals = principals.into_iter().map(Into::into).collect();
        Self { tenant: None, identity: Identity::Principals(principals) }
    }

    /// Reads all of one tenant.
    pub fn admin() -> Self {
        Self { tenant: None, identity: Identity::Admin }
    }

    /// The same caller, in `tenant`.
    #[must_use]
    pub fn in_tenant(self, tenant: impl Into<String>) -> Self {
        Self { tenant: Some(tenant.into()), ..self }
    }

    /// The caller's tenant.
    pub fn tenant(&self) -> Option<&str> {
        self.tenant.as_deref()
    }

    /// Whether `allow` lists do not apply to this caller.
    pub fn is_admin(&self) -> bool {
        self.identity == Identity::Admin
    }

    /// The principals that the caller was given.
    pub fn principals(&self) -> &[String] {
        match &self.identity {
            Identity::Principals(principals) => principals,
            Identity::Anonymous | Identity::Admin => &[],
        }
    }

    /// The entries of an `allow` list that let this caller in.
    pub fn grants(&self) -> impl Iterator<Item = &str> {
        self.principals().iter().map(String::as_str).chain([EVERYONE])
    }

    /// Whether this caller may read a document of `tenant` with these readers.
    pub fn may_read(&self, tenant: Option<&str>, allow: &[impl AsRef<str>]) -> bool {
        /// With more principals, comparing all pairs would cost more than hashing the readers.
        const FEW: usize = 16;
        let readers = || allow.iter().map(AsRef::as_ref);
        let is_granted = || {
            if self.principals().len() <= FEW {
                return self.grants().any(|grant| readers().any(|reader| reader == grant));
            }
            let readers: rustc_hash::FxHashSet<&str> = readers().collect();
            self.grants().any(|grant| readers.contains(grant))
        };
        self.tenant() == tenant && (self.is_admin() || is_granted())
    }

    /// Refuses a caller that does not suit the index. `None` is an index that has never held a
    /// document, which suits everyone.
    pub fn check(&self, access: Option<Access>) -> Result<()> {
        check_tenant(self.tenant())?;
        match (access, &self.identity) {
            (Some(Access::Restricted), Identity::Anonymous) => Err(Error::CallerRequired),
            (Some(Access::Open), Identity::Principals(_)) => Err(Error::OpenIndex("--as")),
            (Some(Access::Open), _) if self.tenant.is_some() => Err(Error::OpenIndex("a tenant")),
            _ => Ok(()),
        }
    }
}

/// Refuses a blank tenant, which is what an unset shell variable looks like.
pub fn check_tenant(tenant: Option<&str>) -> Result<()> {
    match tenant {
        Some(tenant) if tenant.trim().is_empty() => {
            Err(Error::Invalid("the tenant is blank; name one, or leave it out".into()))
        }
        _ => Ok(()),
    }
}

/// Refuses blank principals, which would match a caller whose name is missing.
pub fn check_readers(allow: &[String]) -> Result<()> {
    if allow.iter().any(|principal| principal.trim().is_empty()) {
        let advice = "a principal in `allow` is blank; name one, such as group:hr or *";
        return Err(Error::Invalid(advice.into()));
    }
    Ok(())
}

/// What defines a visible set. A store cannot be searched without one.
#[derive(Clone, Copy, Debug)]
pub struct Scope<'a> {
    /// Decides which documents are readable.
    pub caller: &'a Caller,
    /// Decides which of those are in force.
    pub as_of: Timestamp,
    /// All must hold.
    pub filters: &'a [Filter],
}

/// A second opinion on access, asked just before text leaves the pipeline. It can only take away.
pub trait Authorizer: Send + Sync {
    /// Those of `documents` that `caller` may read. An error releases nothing.
    fn allowed(&self, caller: &Caller, documents: &[&str]) -> Result<Vec<String>, Cause>;
}
