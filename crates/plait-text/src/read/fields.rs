//! The rules that make a document out of named values, whatever format they came in.

use plait_core::document::{Document, Metadata};
use serde_json::Value;

use super::QueryRecord;
use super::access::{near_miss, principals};
use super::date::date;
use super::error::{Problem, ReadError, RejectedDocument};
use super::options::{Columns, is_spelling};
use super::value::{finite, invalid, name, names, text, vector};

/// A record's fields, in the order and spelling of its source.
pub(super) struct Fields {
    named: Vec<(String, Value)>,
    /// A vector that the format's reader has parsed already.
    vector: Option<Vec<f32>>,
}

impl FromIterator<(String, Value)> for Fields {
    fn from_iter<I: IntoIterator<Item = (String, Value)>>(named: I) -> Self {
        Self { named: named.into_iter().collect(), vector: None }
    }
}

impl Fields {
    /// Puts `vector` in the place of the field whose value is `stand_in`, if there is one.
    pub fn with_vector(mut self, vector: Vec<f32>, stand_in: &str) -> Option<Self> {
        let place = self.named.iter().position(|(name, v)| name == "vector" && v == stand_in)?;
        self.named.remove(place);
        Some(Self { vector: Some(vector), ..self })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.named.iter().map(|(name, _)| name.as_str())
    }

    /// The document that a record describes in full.
    pub fn into_document(mut self, columns: &Columns) -> Result<Document, ReadError> {
        let identity = self.identity(None, columns);
        let document = self.take_substance(columns).and_then(|document| self.complete(document));
        document.map_err(|problem| ReadError::from(problem).about(identity))
    }

    /// A file's `document` with the fields of its front matter.
    pub fn describe(mut self, mut document: Document) -> Result<Document, ReadError> {
        let identity = self.identity(Some(&document.id), &Columns::default());
        let described = self.take_id().and_then(|id| {
            document.id = id.unwrap_or(document.id);
            self.complete(document)
        });
        described.map_err(|problem| ReadError::from(problem).about(identity))
    }

    pub fn into_query(mut self) -> Result<QueryRecord, Problem> {
        let id = self.take_id()?.ok_or(Problem::Missing("id"))?;
        Ok(QueryRecord { id, text: self.take_text()?, vector: self.take_vector()? })
    }

    /// Which document these fields are about, even if they break the rules.
    pub fn identity(
        &self,
        default_id: Option<&str>,
        columns: &Columns,
    ) -> Option<RejectedDocument> {
        let find = |is_wanted: &dyn Fn(&str) -> bool| {
            let (_, value) = self.named.iter().find(|(given, _)| is_wanted(given))?;
            name("id", value.clone()).ok()
        };
        let id = find(&|given| columns.id.as_ref().is_some_and(|id| is_spelling(given, id)))
            .or_else(|| find(&|given| is_spelling(given, "id")))
            .or_else(|| find(&|given| is_spelling(given, "_id")))
            .or_else(|| default_id.map(str::to_owned))?;
        let tenant = find(&|given| is_spelling(given, "tenant"))
            .or_else(|| find(&|given| near_miss(given) == Some("tenant")));
        Some(RejectedDocument { id, tenant })
    }

    /// The id and the text, and the title if it has another name.
    fn take_substance(&mut self, columns: &Columns) -> Result<Document, Problem> {
        // One column may serve twice, so none is removed before all are read.
        let find = |column: &String| {
            let found = self.named.iter().find(|(given, _)| is_spelling(given, column));
            found.map(|(_, value)| if value.is_null() { "".into() } else { value.clone() })
        };
        let id = columns.id.as_ref().and_then(find).map(|id| name("id", id)).transpose()?;
        let title =
            columns.title.as_ref().and_then(find).map(|it| text("title", it)).transpose()?;
        let parts = columns.text.iter().filter_map(find).map(|part| text("text", part));
        let mut parts = parts.collect::<Result<Vec<_>, _>>()?;
        if !parts.is_empty()
            && let Some(absent) = columns.text.iter().find(|it| find(it).is_none())
        {
            return Err(Problem::NoSuchColumn(absent.clone()));
        }
        for column in columns.id.iter().chain(&columns.title).chain(&columns.text) {
            // An access field keeps its effect, whatever else it is used for.
            self.named
                .retain(|(given, _)| !is_spelling(given, column) || near_miss(given).is_some());
        }
        let id = match id {
            Some(id) => id,
            None => self.take_id()?.ok_or(Problem::Missing("id"))?,
        };
        let text = if parts.is_empty() {
            self.take_text()?
        } else {
            parts.retain(|part| !part.is_empty());
            parts.join("\n\n")
        };
        Ok(Document { title: title.filter(|it| !it.trim().is_empty()), ..Document::new(id, text) })
    }

    fn complete(mut self, mut document: Document) -> Result<Document, Problem> {
        document.allow = self.take("allow")?.map(principals).transpose()?;
        document.tenant = match self.take("tenant")? {
            None | Some(Value::Null) => None,
            Some(tenant) => Some(name("tenant", tenant)?),
        };
        if document.title.is_none() {
            document.title = self.optional("title", text)?;
        }
        document.context = self.optional("context", text)?;
        document.series = self.optional("series", name)?;
        document.requires = self.optional("requires", names)?.unwrap_or_default();
        document.effective_from = self.optional("effective_from", date)?;
        document.effective_until = self.optional("effective_until", date)?;
        if let (Some(from), Some(until)) = (document.effective_from, document.effective_until)
            && until < from
        {
            return Err(Problem::BackwardDates);
        }
        document.vector = self.take_vector()?;
        let stated = self.optional("metadata", |field, value| match value {
            Value::Object(entries) => Ok(entries),
            other => Err(invalid(field, &other, "an object, such as {\"region\": \"eu\"}")),
        })?;
        document.metadata = metadata(self.named)?;
        document.metadata.extend(metadata(stated.unwrap_or_default())?);
        Ok(document)
    }

    fn take(&mut self, field: &str) -> Result<Option<Value>, Problem> {
        let mut found = self.named.extract_if(.., |(given, _)| is_spelling(given, field));
        match (found.next(), found.next()) {
            (_, Some((repeated, _))) => Err(Problem::Repeated(repeated)),
            (first, None) => Ok(first.map(|(_, value)| value)),
        }
    }

    /// A field for which null and blank mean the same as absence.
    fn optional<T>(
        &mut self,
        field: &'static str,
        convert: impl FnOnce(&'static str, Value) -> Result<T, Problem>,
    ) -> Result<Option<T>, Problem> {
        let is_blank = |v: &Value| v.is_null() || v.as_str().is_some_and(|s| s.trim().is_empty());
        self.take(field)?.filter(|value| !is_blank(value)).map(|v| convert(field, v)).transpose()
    }

    fn take_id(&mut self) -> Result<Option<String>, Problem> {
        let id = match self.take("id")? {
            None => self.take("_id")?,
            id => id,
        };
        id.map(|id| name("id", id)).transpose()
    }

    fn take_text(&mut self) -> Result<String, Problem> {
        match self.take("text")?.ok_or(Problem::Missing("text"))? {
            Value::Null => Ok(String::new()),
            value => text("text", value),
        }
    }

    fn take_vector(&mut self) -> Result<Option<Vec<f32>>, Problem> {
        match (self.vector.take(), self.optional("vector", vector)?) {
            (Some(_), Some(_)) => Err(Problem::Repeated("vector".to_owned())),
            (parsed, converted) => parsed.or(converted).map(finite).transpose(),
        }
    }
}

/// Flattens `entries`: nested objects give dotted keys, and nulls are left out.
fn metadata(entries: impl IntoIterator<Item = (String, Value)>) -> Result<Metadata, Problem> {
    let mut flat = Metadata::new();
    for (key, value) in entries {
        if let Some(meant) = near_miss(&key) {
            return Err(Problem::NearMiss { name: key, meant });
        }
        flatten(&key, value, false, &mut flat)?;
    }
    Ok(flat)
}

fn flatten(key: &str, value: Value, in_list: bool, flat: &mut Metadata) -> Result<(), Problem> {
    match value {
        Value::Null => {}
        Value::Array(items) => {
            items.into_iter().try_for_each(|item| flatten(key, item, true, flat))?;
        }
        Value::Object(entries) => {
            for (inner, value) in entries {
                let name = format!("{key}.{inner}");
                if let Some(meant) = near_miss(&inner) {
                    return Err(Problem::NearMiss { name, meant });
                }
                flatten(&name, value, in_list, flat)?;
            }
        }
        single => match flat.get_mut(key) {
            Some(Value::Array(list)) if in_list => list.push(single),
            _ => drop(
                flat.insert(key.to_owned(), if in_list { vec![single].into() } else { single }),
            ),
        },
    }
    Ok(())
}
