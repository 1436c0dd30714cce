//! Embedding through `/embeddings`.

use plait_core::Result;
use plait_core::model::{Embedder, Embedding, ModelProfile, Role, TokenCounter, estimate_tokens};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::address::{NamedBy, Purpose};
use super::batches::{in_batches, in_order};
use super::client::{Client, Limits};
use super::error::Failure;
use super::fingerprint::{Fingerprint, WITNESS};
use crate::embedder::unit;
use crate::kernels::dot;
use crate::probes;

/// The lengths at which models commonly stop reading. Passages need no more than the first.
const USUAL_LIMITS: [usize; 3] = [512, 256, 128];
/// Two vectors that are this close came from the same text.
const SAME_COSINE: f32 = 0.9999;

/// What a server does not say about its embedder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EmbedderOptions {
    /// How many tokens the model reads. Without it, that is found out by trying, up to 512.
    pub max_tokens: Option<usize>,
    /// Goes before each query. Those of the E5 and Nomic models are known by the model's name.
    pub query_prefix: Option<String>,
    /// Goes before each passage.
    pub passage_prefix: Option<String>,
}

/// An embedder behind an OpenAI-compatible `/embeddings` endpoint. Every reply is checked to come
/// from the same model as the first.
pub struct RemoteEmbedder {
    endpoint: Endpoint,
    profile: ModelProfile,
}

impl RemoteEmbedder {
    /// The model `NAME@URL`, as the server runs it now. It is measured on plait's own probe texts.
    pub fn connect(
        name: &str,
        named_by: NamedBy,
        options: &EmbedderOptions,
        limits: Limits,
    ) -> Result<Self> {
        let client = Client::named(name, Purpose::EMBED, named_by, limits)?;
        let prefixes = prefixes(&client, options);
        let first = || {
            let max_tokens = options.max_tokens.map_or_else(|| reading_limit(&client), Ok)?;
            Ok((max_tokens, vectors(&client, &[WITNESS])?.remove(0)))
        };
        let (max_tokens, witness) = first().map_err(|failure| client.blame(failure))?;
        let fingerprint = Fingerprint::new(&prefixes, max_tokens, &witness);
        let endpoint = Endpoint { client, prefixes, fingerprint, dimension: witness.len() };

        let calibration = probes::calibrate(|texts, role| -> Result<_> {
            Ok(endpoint.embed(texts, role)?.into_iter().map(|it| it.vector).collect())
        })?;
        let profile = ModelProfile {
            name: name.to_owned(),
            fingerprint: fingerprint.to_string(),
            dimension: endpoint.dimension,
            centre: calibration.centre,
            unrelated_similarity: calibration.unrelated,
            related_similarity: calibration.related,
        };
        Ok(Self { endpoint, profile })
    }

    /// The model that an index has `recorded`, now at `NAME@URL`. Nothing is sent until it embeds,
    /// which fails if the server runs another. `None` if the record is not that of a remote model
    /// with these prefixes.
    pub fn resume(
        name: &str,
        named_by: NamedBy,
        options: &EmbedderOptions,
        limits: Limits,
        recorded: &ModelProfile,
    ) -> Result<Option<Self>> {
        let client = Client::named(name, Purpose::EMBED, named_by, limits)?;
        let prefixes = prefixes(&client, options);
        let known = Fingerprint::parse(&recorded.fingerprint);
        Ok(known.filter(|known| known.has_prefixes(&prefixes)).map(|mut fingerprint| {
            fingerprint.max_tokens = options.max_tokens.unwrap_or(fingerprint.max_tokens);
            Self {
                endpoint: Endpoint { client, prefixes, fingerprint, dimension: recorded.dimension },
                profile: ModelProfile { name: name.to_owned(), ..recorded.clone() },
            }
        }))
    }

    /// Fails unless the server runs this model now.
    pub fn verify(&self) -> Result<()> {
        self.endpoint.send(&[]).map(drop).map_err(|failure| self.endpoint.client.blame(failure))
    }
}

impl TokenCounter for RemoteEmbedder {
    fn count_tokens(&self, text: &str) -> usize {
        generous_count(text)
    }

    fn max_tokens(&self) -> usize {
        let Endpoint { fingerprint, prefixes: [_, prefix], .. } = &self.endpoint;
        fingerprint.max_tokens.saturating_sub(generous_count(prefix)).max(1)
    }
}

impl Embedder for RemoteEmbedder {
    fn profile(&self) -> &ModelProfile {
        &self.profile
    }

    fn embed(&self, texts: &[&str], role: Role) -> Result<Vec<Embedding>> {
        self.endpoint.embed(texts, role)
    }
}

struct Endpoint {
    client: Client,
    /// For queries, and for passages.
    prefixes: [String; 2],
    fingerprint: Fingerprint,
    dimension: usize,
}

impl Endpoint {
    fn embed(&self, texts: &[&str], role: Role) -> Result<Vec<Embedding>> {
        let prefix = &self.prefixes[usize::from(role == Role::Passage)];
        let texts: Vec<_> = texts.iter().map(|text| format!("{prefix}{text}")).collect();
        let texts: Vec<_> = texts.iter().map(String::as_str).collect();
        // One place in each request is the witness's.
        let sent = in_batches(&texts, self.client.limits.batch - 1, &|batch| self.send(batch));
        let sent = sent.map_err(|failure| self.client.blame(failure))?;
        // Some servers drop the end of a long text without a word.
        let is_long = |text| estimate_tokens(text) > self.fingerprint.max_tokens;
        let embedding =
            |((vector, was_cut), &text)| Embedding { vector, truncated: was_cut || is_long(text) };
        Ok(sent.into_iter().zip(&texts).map(embedding).collect())
    }

    fn send(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Failure> {
        let mut vectors = vectors(&self.client, &[texts, &[WITNESS]].concat())?;
        if let Some(size) = vectors.iter().map(Vec::len).find(|&size| size != self.dimension) {
            let cause = format!("a vector of {size} numbers, where {} belong", self.dimension);
            return Err(Failure::Unusable(cause));
        }
        let is_same = vectors.pop().is_some_and(|witness| self.fingerprint.recognises(&witness));
        if is_same { Ok(vectors) } else { Err(Failure::OtherModel) }
    }
}

/// A unit vector for each text, from one request.
fn vectors(client: &Client, texts: &[&str]) -> Result<Vec<Vec<f32>>, Failure> {
    #[derive(Deserialize)]
    struct Reply {
        data: Vec<Item>,
    }
    #[derive(Deserialize)]
    struct Item {
        index: Option<usize>,
        embedding: Vec<f32>,
    }

    // OpenAI refuses an empty text.
    let input: Vec<_> =
        texts.iter().map(|&text| if text.is_empty() { " " } else { text }).collect();
    let Reply { data } = client.call("embeddings", &json!({ "input": input }))?;
    let numbered = data.into_iter().enumerate();
    let numbered = numbered.map(|(place, it)| (it.index.unwrap_or(place), unit(it.embedding)));
    let vectors = in_order(numbered, texts.len())?;
    if vectors.iter().any(|vector| vector.is_empty() || !vector.iter().all(|x| x.is_finite())) {
        return Err(Failure::Unusable("a vector that is empty, zero or not finite".into()));
    }
    Ok(vectors)
}

/// The model's tokenizer is out of reach, so passages are sized with a quarter to spare.
pub(crate) fn generous_count(text: &str) -> usize {
    (estimate_tokens(text) * 5).div_ceil(4)
}

/// The first usual limit at which the model takes a text and notices a change in its last lines.
fn reading_limit(client: &Client) -> Result<usize, Failure> {
    let passages: Vec<_> = probes::pairs().map(|(_, passage)| passage).collect();
    for limit in USUAL_LIMITS {
        let fitting = (2..passages.len())
            .take_while(|&count| generous_count(&passages[..count].join(" ")) <= limit)
            .last();
        let Some(count) = fitting else { continue };
        let texts = [count - 1, count]
            .map(|last| format!("{} {}", passages[..count - 1].join(" "), passages[last]));
        let pair = match vectors(client, &[&texts[0], &texts[1]]) {
            Err(Failure::TooLong(_)) => continue,
            pair => pair?,
        };
        if dot(&pair[0], &pair[1]) < SAME_COSINE {
            return Ok(limit);
        }
    }
    Ok(USUAL_LIMITS[USUAL_LIMITS.len() - 1])
}

fn prefixes(client: &Client, options: &EmbedderOptions) -> [String; 2] {
    let name = client.model.as_deref().unwrap_or_default().to_lowercase();
    let has = |word| name.split(|c: char| !c.is_alphanumeric()).any(|part| part == word);
    let [query, passage] = if has("e5") && !has("instruct") {
        ["query: ", "passage: "]
    } else if has("nomic") && has("text") {
        ["search_query: ", "search_document: "]
    } else {
        ["", ""]
    };
    let or = |given: &Option<String>, usual: &str| given.as_deref().unwrap_or(usual).to_owned();
    [or(&options.query_prefix, query), or(&options.passage_prefix, passage)]
}
