//! How a model wants to be used: its pooling, prefixes and length.

use std::collections::BTreeMap;

use plait_core::model::Role;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::architecture::{Architecture, Family};
use crate::error::{Problem, Result, require};
use crate::source::{CONFIG, Source};

const MODULES: &str = "modules.json";
const POOLING: &str = "1_Pooling/config.json";
const PROMPTS: &str = "config_sentence_transformers.json";
const SENTENCE_CONFIG: &str = "sentence_bert_config.json";
const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
const MODEL_CARD: &str = "README.md";

const QUERY_PROMPTS: &[&str] = &["query"];
const PASSAGE_PROMPTS: &[&str] = &["document", "passage", "corpus"];

/// How the tokens' vectors become one.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Pooling {
    First,
    Mean,
}

/// Everything beside weights and tokenizer that shapes a model's output.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub architecture: Architecture,
    pub pooling: Pooling,
    pub lowercase: bool,
    query_prefix: String,
    passage_prefix: String,
}

#[derive(Deserialize)]
struct Module {
    path: String,
    r#type: String,
}

#[derive(Default, Deserialize)]
struct Prompts {
    #[serde(default)]
    prompts: BTreeMap<String, Option<String>>,
    default_prompt_name: Option<String>,
}

impl Recipe {
    pub fn for_embedder(source: &Source) -> Result<Self> {
        source.fetch(&[], &[CONFIG])?;
        let architecture = Architecture::read(source)?;
        let optional = [SENTENCE_CONFIG, PROMPTS, TOKENIZER_CONFIG, MODEL_CARD];
        source.fetch(&optional, &[MODULES, POOLING])?;
        check_modules(&source.json::<Vec<Module>>(MODULES)?)?;

        let pooling: Value = source.json(POOLING)?;
        let (query_prefix, passage_prefix) = read_prefixes(source)?;
        require(
            pooling["include_prompt"] != false
                || (query_prefix.is_empty() && passage_prefix.is_empty()),
            "pooling that leaves out the prompt",
        )?;
        let plain = Self::plain(source, architecture)?;
        Ok(Self { pooling: read_pooling(&pooling)?, query_prefix, passage_prefix, ..plain })
    }

    pub fn for_reranker(source: &Source) -> Result<Self> {
        source.fetch(&[SENTENCE_CONFIG, TOKENIZER_CONFIG], &[CONFIG])?;
        let architecture = Architecture::read(source)?;
        require(architecture.family != Family::ModernBert, "reranking with ModernBERT")?;
        let config: Value = source.json(CONFIG)?;
        require(
            config["architectures"][0]
                .as_str()
                .is_some_and(|name| name.ends_with("ForSequenceClassification")),
            "reranking with a model that is not a cross-encoder",
        )?;
        Self::plain(source, architecture)
    }

    /// The length in `tokenizer.json` is ignored: it is often not the one the model was made for.
    fn plain(source: &Source, mut architecture: Architecture) -> Result<Self> {
        let sentence: Value = source.optional_json(SENTENCE_CONFIG)?.unwrap_or_default();
        let tokenizer: Value = source.optional_json(TOKENIZER_CONFIG)?.unwrap_or_default();
        if let Some(length) =
            sentence["max_seq_length"].as_f64().or(tokenizer["model_max_length"].as_f64())
        {
            architecture.max_length = architecture.max_length.min(length as usize);
        }
        Ok(Self {
            architecture,
            pooling: Pooling::First,
            lowercase: sentence["do_lower_case"] == true,
            query_prefix: String::new(),
            passage_prefix: String::new(),
        })
    }

    pub fn prefix(&self, role: Role) -> &str {
        match role {
            Role::Query => &self.query_prefix,
            Role::Passage => &self.passage_prefix,
        }
    }
}

fn check_modules(modules: &[Module]) -> Result<()> {
    modules.iter().try_for_each(|Module { path, r#type }| {
        let class =
            r#type.strip_prefix("sentence_transformers.").and_then(|rest| rest.rsplit('.').next());
        let known = matches!(
            (class, path.as_str()),
            (Some("Transformer"), "") | (Some("Pooling"), "1_Pooling") | (Some("Normalize"), _)
        );
        require(known, format_args!("the module {type} at {path:?}"))
    })
}

/// Newer files name the mode; older ones have a flag for each.
fn read_pooling(config: &Value) -> Result<Pooling> {
    let flags = config.as_object().into_iter().flatten().filter(|(_, on)| **on == true);
    let modes: Vec<&str> = match &config["pooling_mode"] {
        Value::String(mode) => vec![mode],
        Value::Array(modes) => modes.iter().filter_map(Value::as_str).collect(),
        _ => flags.filter_map(|(key, _)| key.strip_prefix("pooling_mode_")).collect(),
    };
    match modes[..] {
        ["cls" | "cls_token"] => Ok(Pooling::First),
        ["mean" | "mean_tokens"] => Ok(Pooling::Mean),
        _ => Err(Problem::Unsupported(format!("pooling by {modes:?}"))),
    }
}

fn read_prefixes(source: &Source) -> Result<(String, String)> {
    let Prompts { prompts, default_prompt_name } =
        source.optional_json(PROMPTS)?.unwrap_or_default();
    // A default that is the queries' prompt must not go before passages, nor the other way round.
    let default = default_prompt_name.as_deref();
    let default = default.filter(|it| !QUERY_PROMPTS.contains(it) && !PASSAGE_PROMPTS.contains(it));
    let first_of = |names: &[&str]| {
        let mut names = names.iter().copied().chain(default);
        names.find_map(|name| prompts.get(name)?.clone().filter(|prompt| !prompt.is_empty()))
    };
    Ok(match (first_of(QUERY_PROMPTS), first_of(PASSAGE_PROMPTS)) {
        (None, None) if is_e5(source)? => ("query: ".into(), "passage: ".into()),
        (query, passage) => (query.unwrap_or_default(), passage.unwrap_or_default()),
    })
}

/// The e5 models state their prefixes only in prose, so they are known by name or by that prose.
fn is_e5(source: &Source) -> Result<bool> {
    // A folder in the hub's cache is named after a commit, two levels under the model's name.
    let model = source.name.rsplit_once("/snapshots/").map_or(source.name, |(model, _)| model);
    let model = model.rsplit(['/', '\\']).next().unwrap_or(model).to_lowercase();
    let has_word = |word| model.split(['-', '_']).any(|part| part == word);
    if has_word("e5") {
        require(!has_word("instruct"), "an e5 model that needs a task instruction")?;
        return Ok(true);
    }
    let card = source.text(MODEL_CARD)?.unwrap_or_default();
    Ok(card.contains(r#"should start with "query: " or "passage: ""#))
}
