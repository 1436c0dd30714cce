//! The rules of access, versions and filters, written the slow and obvious way.

use std::collections::BTreeMap;

use plait::{Caller, Document, Metadata, Query, Timestamp};
use serde_json::json;

/// A filter as a user writes it, and what it means.
pub type Condition = (&'static str, fn(&Metadata) -> bool);

pub const CONDITIONS: [Condition; 7] = [
    ("region=eu", |it| it.get("Region") == Some(&json!("eu"))),
    ("region!=eu", |it| it.get("Region") != Some(&json!("eu"))),
    ("tags=red|blue", |it| it["tags"].as_array().unwrap().iter().any(|tag| tag != "green")),
    ("tags!=green", |it| !it["tags"].as_array().unwrap().contains(&json!("green"))),
    ("year>=2022", |it| it["year"].as_i64().unwrap() >= 2022),
    ("year<2022", |it| it["year"].as_i64().unwrap() < 2022),
    ("reviewed>2021-06-01", |it| it["reviewed"].as_str().unwrap() > "2021-06-01"),
];

/// Who looks, when, and through which filters.
#[derive(Debug)]
pub struct Viewpoint {
    pub tenant: Option<String>,
    /// `None` for the tenant's admin.
    pub principals: Option<Vec<String>>,
    pub as_of: Timestamp,
    pub conditions: Vec<Condition>,
}

impl Viewpoint {
    pub fn caller(&self) -> Caller {
        let caller = self.principals.as_ref().map_or_else(Caller::admin, Caller::new);
        self.tenant.iter().fold(caller, Caller::in_tenant)
    }

    /// A query with no more than the date and the filters.
    pub fn query(&self) -> Query {
        let filters = self.conditions.iter().map(|(text, _)| text.parse().unwrap()).collect();
        Query { filters, as_of: Some(self.as_of), ..Query::default() }
    }
}

struct Stored {
    source: Document,
    readers: Vec<String>,
}

#[derive(Default)]
pub struct Model(BTreeMap<(Option<String>, String), Stored>);

impl Model {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn put(&mut self, batch: &[Document]) {
        let last_of_each: BTreeMap<_, _> =
            batch.iter().map(|it| ((it.tenant.clone(), it.id.clone()), it.clone())).collect();
        for (key, source) in last_of_each {
            let readers = match self.0.remove(&key) {
                Some(before) if before.source.allow == source.allow => before.readers,
                _ => source.allow.clone().unwrap(),
            };
            if !source.text.trim().is_empty() {
                self.0.insert(key, Stored { source, readers });
            }
        }
    }

    /// Gives the ids that were not there.
    pub fn delete(&mut self, tenant: &Option<String>, ids: &[String]) -> Vec<String> {
        let unknown =
            ids.iter().filter(|&id| self.0.remove(&(tenant.clone(), id.clone())).is_none());
        unknown.cloned().collect()
    }

    /// Gives the ids that were not there.
    pub fn set_access(
        &mut self,
        tenant: &Option<String>,
        ids: &[String],
        readers: &[String],
    ) -> Vec<String> {
        let mut unknown = Vec::new();
        for id in ids {
            match self.0.get_mut(&(tenant.clone(), id.clone())) {
                Some(stored) => stored.readers = readers.to_vec(),
                None => unknown.push(id.clone()),
            }
        }
        unknown
    }

    pub fn sources(&self, tenant: &Option<String>, ids: &[String]) -> Vec<Document> {
        let stored = ids.iter().filter_map(|id| self.0.get(&(tenant.clone(), id.clone())));
        stored.map(|stored| stored.source.clone()).collect()
    }

    /// The text of a readable document, and whether it is in force.
    pub fn get(&self, id: &str, viewpoint: &Viewpoint) -> Option<(String, bool)> {
        let readable = self.readable(viewpoint);
        let document = readable.iter().find(|document| document.id == id)?;
        Some((document.text.clone(), is_in_force(document, &readable, viewpoint.as_of)))
    }

    /// What a search may find, stripped of all that could hide it.
    pub fn visible(&self, viewpoint: &Viewpoint) -> Vec<Document> {
        let readable = self.readable(viewpoint);
        let visible = readable.iter().filter(|document| {
            is_in_force(document, &readable, viewpoint.as_of)
                && viewpoint.conditions.iter().all(|(_, holds)| holds(&document.metadata))
        });
        let strip = |document: &&Document| Document {
            tenant: None,
            allow: None,
            series: None,
            effective_from: None,
            effective_until: None,
            ..(*document).clone()
        };
        visible.map(strip).collect()
    }

    fn readable(&self, Viewpoint { tenant, principals, .. }: &Viewpoint) -> Vec<&Document> {
        let readable = self.0.values().filter(|Stored { source, readers }| {
            let lets_in = |own: &Vec<String>| readers.iter().any(|r| r == "*" || own.contains(r));
            source.tenant == *tenant && principals.as_ref().is_none_or(lets_in)
        });
        readable.map(|stored| &stored.source).collect()
    }
}

fn is_in_force(document: &Document, readable: &[&Document], now: Timestamp) -> bool {
    let has_begun = |it: &Document| it.effective_from.is_none_or(|from| from <= now);
    let supersedes = |other: &&Document| {
        other.series == document.series
            && has_begun(other)
            && other.effective_from > document.effective_from
    };
    has_begun(document)
        && document.effective_until.is_none_or(|until| now < until)
        && !(document.series.is_some() && readable.iter().any(supersedes))
}
