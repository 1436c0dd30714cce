//! A document as it is stored. `mapping.json` declares these fields.
//!
//! The truth is in three stored fields: `head`, `content` and `vectors`. All others are derived from
//! them for searching, and are written anew with every change.

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use plait_core::access::Access;
use plait_core::analysis::{Analyzer, OCCURRENCE, PassageTerms, Term};
use plait_core::document::{Document, Metadata};
use plait_core::store::{Digest, DocumentKey, Entry, NewDocument, NewPassage, Readers, Record};
use plait_core::time::Timestamp;
use plait_core::vector::UnitVector;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::ClusterStore;
use crate::error::{ClusterError, Result};
use crate::labels::{self, Label, id_of, number_of};
use crate::request::field;

/// The fields that [`decode`] reads.
pub(crate) const TRUTH: &str = "head,content,vectors";

/// What a sync or a write needs to know of a document.
#[derive(Serialize, Deserialize)]
pub(crate) struct Head {
    pub key: DocumentKey,
    pub entry: Entry,
}

/// What a document's passages inherit from it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct About {
    pub id: String,
    /// Differs between any two editions of its passages.
    pub edition: i64,
    pub title: Option<String>,
    pub context: Option<String>,
    pub metadata: Metadata,
    pub requires: Vec<String>,
    pub series: Option<String>,
    /// In microseconds, like `until`.
    pub from: Option<i64>,
    until: Option<i64>,
}

/// All that a search needs of one passage, so that a hit takes no second request.
#[derive(Deserialize)]
pub(crate) struct Card(pub About, pub NewPassage, pub String);

/// A whole document: what it is about, its passages and its text.
#[derive(Deserialize)]
pub(crate) struct Content(pub About, pub Vec<NewPassage>, pub String);

impl Head {
    pub fn of(hit: &Value) -> Result<Self> {
        Ok(serde_json::from_str(field(hit, "head")?)?)
    }
}

impl Content {
    /// Each passage's range is a range of the text.
    pub fn of(hit: &Value) -> Result<Self> {
        let content: Self = serde_json::from_str(field(hit, "content")?)?;
        let Self(_, passages, text) = &content;
        if passages.is_empty() || passages.iter().any(|it| text.get(it.bytes.clone()).is_none()) {
            return Err(ClusterError::Malformed("a passage lies outside its document".into()));
        }
        Ok(content)
    }
}

impl About {
    fn of(NewDocument { document, digest, passages, .. }: &NewDocument) -> Self {
        let parts: Vec<_> = passages.iter().map(|it| (it.tag.0, &it.situation)).collect();
        Self {
            id: document.id.clone(),
            edition: number_of(&(digest, parts)),
            title: document.title.clone(),
            context: document.context.clone(),
            metadata: document.metadata.clone(),
            requires: document.requires.clone(),
            series: document.series.clone(),
            from: document.effective_from.map(Timestamp::as_microsecond),
            until: document.effective_until.map(Timestamp::as_microsecond),
        }
    }

    /// The document without its readers, around `text`.
    pub fn with_text(self, tenant: Option<&str>, text: String) -> Document {
        let time = |time: Option<i64>| Timestamp::from_microsecond(time?).ok();
        Document {
            tenant: tenant.map(str::to_owned),
            title: self.title,
            context: self.context,
            metadata: self.metadata,
            requires: self.requires,
            series: self.series,
            effective_from: time(self.from),
            effective_until: time(self.until),
            ..Document::new(self.id, text)
        }
    }
}

/// The record in a hit that has the fields of [`TRUTH`].
pub(crate) fn decode(hit: &Value) -> Result<Record> {
    let Head { key, entry: Entry { digest, origin, readers } } = Head::of(hit)?;
    let Content(about, mut passages, text) = Content::of(hit)?;
    let vectors = field(hit, "vectors")?.split_terminator(' ').map(vector);
    let vectors = vectors.collect::<Result<Vec<_>>>()?;
    if ![0, passages.len()].contains(&vectors.len()) {
        return Err(ClusterError::Malformed("a passage lacks its vector".into()));
    }
    passages.iter_mut().zip(vectors).for_each(|(passage, vector)| passage.vector = Some(vector));
    let mut document = about.with_text(key.tenant.as_deref(), text);
    document.allow.clone_from(&readers.source_allow);
    Ok(Record { content: NewDocument { document, digest, origin, passages }, readers })
}

pub(crate) fn vector(text: &str) -> Result<UnitVector> {
    let bytes = BASE64_STANDARD.decode(text);
    let bytes = bytes.map_err(|_| ClusterError::Malformed("a vector is not Base64".into()))?;
    Ok(UnitVector(bytemuck::pod_collect_to_vec(&bytes)))
}

/// A term as the field `p.terms` has it. Its first letter tells the term's field, so a query's
/// forms in languages that the index hardly has fall into one small part of the dictionary.
pub(crate) fn token(term: Term) -> String {
    BASE64_STANDARD_NO_PAD.encode(term.0.to_be_bytes())
}

/// Sorts as passages do. Java would compare the ids themselves by UTF-16, and not by bytes.
fn order(document: &str, start: u32) -> String {
    let digits = document.bytes().map(|byte| format!("{byte:02x}"));
    format!("{} {start:08x}", String::from_iter(digits))
}

/// What finds a vector or a situation that can be used again.
pub(crate) fn reuse_number(tenant: Option<&str>, digest: Digest) -> i64 {
    number_of(&(tenant, digest))
}

impl ClusterStore {
    /// The OpenSearch document for `new`, or `None` if it would pass `limit` bytes.
    pub(crate) fn encode(
        &self,
        (key, new, readers): (&DocumentKey, &NewDocument, &Readers),
        access: Option<Access>,
        limit: usize,
    ) -> Option<Value> {
        let (about, text) = (About::of(new), &new.document.text);
        // Each passage repeats `about`, so the size is watched while it grows.
        let mut size = 2 * text.len();
        let (mut passages, mut vectors, mut words) = (Vec::new(), Vec::new(), 0);
        for (place, passage) in new.passages.iter().enumerate() {
            let terms = terms_of(&*self.analyzer, &new.document, passage, place == 0);
            let card = json_text(&(&about, passage, &text[passage.bytes.clone()]));
            size += card.len();
            if size > limit {
                return None;
            }
            words += u64::from(terms.length);
            let mut fields = passage_fields(key, passage, &terms);
            fields["card"] = BASE64_STANDARD.encode(card).into();
            fields["version"] = about.series.as_ref().map(|_| number_of(key)).into();
            vectors.extend(fields["vector"].as_str().map(str::to_owned));
            passages.push(fields);
        }
        let entry =
            Entry { digest: new.digest, origin: new.origin.clone(), readers: readers.clone() };
        let mut fields = json!({
            "head": json_text(&Head { key: key.clone(), entry }),
            "content": json_text(&(&about, &new.passages, text)),
            "vectors": vectors.join(" "),
            "labels": labels_of(key, new, readers, access),
            "key": id_of(key),
            "number": number_of(key),
            "tenant": number_of(&key.tenant),
            "series": about.series.as_ref().map(number_of),
            "from": about.from,
            "until": about.until,
            "passages": passages.len(),
            "words": words,
        });
        fields["p"] = passages.into();
        Some(fields)
    }
}

fn passage_fields(key: &DocumentKey, passage: &NewPassage, terms: &PassageTerms) -> Value {
    // `lexical.painless` reads this: the length, then each term with its strength.
    let (mut postings, mut tokens) = (terms.length.to_le_bytes().to_vec(), Vec::new());
    for same in terms.occurrences.chunk_by(|a, b| a.0 == b.0) {
        postings.extend(same[0].0.0.to_le_bytes());
        postings.push(same.iter().fold(0, |sum, &(_, it)| u8::saturating_add(sum, it)));
        tokens.push(token(same[0].0));
    }
    let reusable = |digest| reuse_number(key.tenant.as_deref(), digest);
    let encode = |it: &UnitVector| BASE64_STANDARD.encode(bytemuck::cast_slice::<_, u8>(&it.0));
    json!({
        "terms": tokens.join(" "),
        "postings": BASE64_STANDARD.encode(postings),
        "vector": passage.vector.as_ref().map(encode),
        "order": order(&key.id, passage.characters.start),
        "words": terms.length,
        "embedded": passage.embedded.map(reusable),
        "situated": passage.situation.as_ref().map(|it| reusable(it.made_from)),
    })
}

/// A passage's terms, sorted. The first passage also answers to the document's names.
fn terms_of(
    analyzer: &dyn Analyzer,
    document: &Document,
    passage: &NewPassage,
    is_first: bool,
) -> PassageTerms {
    let mut terms = PassageTerms::default();
    analyzer.passage(passage.searched(document), &mut terms);
    if is_first {
        let names = analyzer.names(&document.id, document.title.as_deref());
        terms.occurrences.extend(names.into_iter().map(|name| (name, OCCURRENCE)));
    }
    terms.occurrences.sort_unstable();
    terms
}

fn labels_of(
    key: &DocumentKey,
    new: &NewDocument,
    readers: &Readers,
    access: Option<Access>,
) -> Vec<String> {
    let tenant = key.tenant.as_deref();
    let mut labels = vec![Label::Document, Label::Tenant(tenant)];
    match (readers.is_closed, access) {
        (true, _) => {}
        (false, Some(Access::Open)) => labels.push(Label::Open),
        (false, _) => labels.extend(readers.allow.iter().map(|it| Label::Reader(tenant, it))),
    }
    labels.extend(new.passages.iter().any(|it| it.vector.is_some()).then_some(Label::HasVectors));
    if let Some(origin) = &new.origin {
        labels.push(Label::Folder(origin.folder));
        if readers.source_allow.as_ref().is_some_and(|source| *source != readers.allow) {
            labels.push(Label::SetByHand(tenant, origin.folder, new.digest));
        }
    }
    labels.into_iter().map(Label::text).chain(labels::of_metadata(&new.document.metadata)).collect()
}

pub(crate) fn json_text(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored values have string keys")
}
