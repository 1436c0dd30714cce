//! `plait delete`, `plait access` and `plait restrict`

use std::collections::HashSet;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use crate::arguments::{Global, Readers};
use crate::output::{self, Status, count};

#[derive(Args)]
pub struct Delete {
    #[command(flatten)]
    documents: Documents,
}

#[derive(Args)]
pub struct Access {
    #[command(flatten)]
    documents: Documents,
    #[command(flatten)]
    readers: Readers,
}

#[derive(Args)]
pub struct Restrict {
    /// The tenant that every document moves to
    #[arg(long)]
    tenant: Option<String>,
    #[command(flatten)]
    readers: Readers,
}

#[derive(Args)]
struct Documents {
    /// Document ids
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Their tenant
    #[arg(long)]
    tenant: Option<String>,
}

impl Delete {
    pub fn run(self, global: &Global) -> Result<Status> {
        let Documents { ids, tenant } = &self.documents;
        let unknown = global.open()?.delete(ids, tenant.as_deref())?;
        self.documents.report(global, "deleted", &unknown)
    }
}

impl Access {
    pub fn run(self, global: &Global) -> Result<Status> {
        let Documents { ids, tenant } = &self.documents;
        let unknown = global.open()?.set_access(ids, tenant.as_deref(), &self.readers.allow)?;
        self.documents.report(global, "changed", &unknown)
    }
}

impl Restrict {
    pub fn run(self, global: &Global) -> Result<Status> {
        let documents = global.open()?.restrict(self.tenant.as_deref(), &self.readers.allow)?;
        let text = || format!("{} restricted", count(documents, "document"));
        global.print(&json!({ "restricted": documents }), text)?;
        Ok(Status::Done)
    }
}

impl Documents {
    fn report(&self, global: &Global, verb: &str, unknown: &[String]) -> Result<Status> {
        for id in unknown {
            output::error(&format!("there is no document {id:?}; check the id and --tenant"));
        }
        let done = self.ids.iter().collect::<HashSet<_>>().len() - unknown.len();
        let text = || format!("{} {verb}", count(done, "document"));
        global.print(&json!({ verb: done, "not_found": unknown }), text)?;
        Ok(Status::found(unknown.is_empty()))
    }
}
