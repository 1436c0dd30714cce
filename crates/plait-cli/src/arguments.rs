//! Flags that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use clap::{Args, Command, FromArgMatches};
use plait::{
    AddOptions, Caller, ChunkOptions, Columns, Fusion, Index, IndexBuilder, Mode, Options,
    ReadOptions,
};
use serde::de::value::StrDeserializer;

pub const DEFAULT_INDEX: &str = ".plait";

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The index's folder, or its URL on an OpenSearch cluster: https://HOST:PORT/NAME
    #[arg(long, global = true, default_value = DEFAULT_INDEX, value_name = "DIR|URL")]
    // A URL may hold a password.
    #[arg(env = "PLAIT_INDEX", hide_env_values = true)]
    pub index: PathBuf,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Global {
    pub fn open(&self) -> plait::Result<Index> {
        Index::open(&self.index)
    }

    /// For a command that has `--model`.
    pub fn builder(&self, model: Option<&str>) -> IndexBuilder {
        model.into_iter().fold(Index::builder(&self.index), IndexBuilder::model)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Who is asking (for a restricted index)")]
pub struct Who {
    /// The caller's tenant
    #[arg(long)]
    tenant: Option<String>,
    /// One of the caller's principals, such as user:ana or group:hr; repeat it for each
    #[arg(long = "as", value_name = "PRINCIPAL")]
    principals: Vec<String>,
    /// See all of the tenant
    #[arg(long, conflicts_with = "principals")]
    admin: bool,
}

impl Who {
    pub fn caller(&self) -> Caller {
        let caller = match (self.admin, self.principals.is_empty()) {
            (true, _) => Caller::admin(),
            (false, true) => Caller::anonymous(),
            (false, false) => Caller::new(&self.principals),
        };
        match &self.tenant {
            Some(tenant) => caller.in_tenant(tenant),
            None => caller,
        }
    }
}

/// The readers that a command sets.
#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Readers {
    /// A principal that may read, or '*' for everyone in the tenant; repeat it for each
    #[arg(long, value_name = "PRINCIPAL")]
    pub allow: Vec<String>,
    /// Let nobody read
    #[arg(long)]
    nobody: bool,
}

#[derive(Args, PartialEq)]
#[command(next_help_heading = "Reading files")]
pub struct Reading {
    /// Make each document one passage
    #[arg(long, conflicts_with_all = ["chunk_tokens", "chunk_overlap"])]
    no_chunk: bool,
    /// The most tokens in a passage, if the model reads that many
    #[arg(long, value_name = "N", default_value_t = ChunkOptions::default().tokens)]
    #[arg(value_parser = positive())]
    chunk_tokens: usize,
    /// How many tokens a passage repeats from the one before
    #[arg(long, value_name = "N", default_value_t = ChunkOptions::default().overlap)]
    chunk_overlap: usize,
    /// The encoding of files that are not UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// In folders, read only files that match, such as '*.md' or docs/; repeat it for each
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// In folders, leave out files that match; repeat it for each
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// The column or field that holds a record's id
    #[arg(long, value_name = "NAME")]
    id_column: Option<String>,
    /// The column or field that holds a record's text; repeat it to join several
    #[arg(long, value_name = "NAME")]
    text_column: Vec<String>,
    /// The column or field that holds a record's title
    #[arg(long, value_name = "NAME")]
    title_column: Option<String>,
    /// Skip a PDF, office or HTML file that takes longer than this to read
    #[arg(long, value_name = "SECONDS", default_value_t = ReadOptions::default().timeout.as_secs(), value_parser = clap::value_parser!(u64).range(1..))]
    file_timeout: u64,
}

impl Reading {
    /// Whether any flag is other than its default.
    pub fn is_given(&self) -> bool {
        let unset = Self::augment_args(Command::default()).get_matches_from([""]);
        Self::from_arg_matches(&unset).is_ok_and(|defaults| defaults != *self)
    }

    pub fn options(&self) -> AddOptions {
        let chunking = ChunkOptions { tokens: self.chunk_tokens, overlap: self.chunk_overlap };
        AddOptions {
            chunking: (!self.no_chunk).then_some(chunking),
            reading: ReadOptions {
                encoding: self.encoding.clone(),
                columns: Columns {
                    id: self.id_column.clone(),
                    text: self.text_column.clone(),
                    title: self.title_column.clone(),
                },
                timeout: Duration::from_secs(self.file_timeout),
            },
            include: self.include.clone(),
            exclude: self.exclude.clone(),
            ..AddOptions::default()
        }
    }
}

/// Each of these overrides plait.toml.
#[derive(Args)]
#[command(next_help_heading = "Ranking", about = None)]
pub struct Ranking {
    /// How many candidates each branch gives [default: 100, or k if that is more]
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    /// The depth of the exact and lexical branches alone
    #[arg(long, value_name = "N")]
    lexical_depth: Option<usize>,
    /// The depth of the dense branch alone
    #[arg(long, value_name = "N")]
    dense_depth: Option<usize>,
    /// How the branches are merged [default: convex]
    #[arg(long, value_parser = fusion())]
    fusion: Option<Fusion>,
    /// The lexical and the dense weight [default: equal; auto mode suits them to the query]
    #[arg(long, value_name = "L,D", value_parser = weights)]
    weights: Option<[f64; 2]>,
    /// Added to each rank under --fusion rrf [default: 60]
    #[arg(long, value_name = "C")]
    rrf_constant: Option<f64>,
    /// How many candidates of each branch are fused [default: 100, or k if that is more]
    #[arg(long, value_name = "N")]
    window: Option<usize>,
    /// Have a cross-encoder read the best candidates
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    rerank: Option<bool>,
    /// How many candidates it reads [default: 15]
    #[arg(long, value_name = "N")]
    rerank_window: Option<usize>,
    /// The most tokens of text to deliver
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    /// Answer no_evidence below this confidence, from 0 to 1 [default: 0.5 in auto mode, else 0]
    #[arg(long, value_name = "C")]
    min_confidence: Option<f64>,
}

impl Ranking {
    /// The options without k, offset and mode, which each command sets in its own way.
    pub fn options(&self) -> Options {
        Options {
            depth: self.depth,
            lexical_depth: self.lexical_depth,
            dense_depth: self.dense_depth,
            fusion: self.fusion,
            weights: self.weights,
            rrf_constant: self.rrf_constant,
            window: self.window,
            rerank: self.rerank,
            rerank_window: self.rerank_window,
            max_tokens: self.max_tokens,
            min_confidence: self.min_confidence,
            ..Options::default()
        }
    }
}

pub fn positive() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..)
}

pub fn mode() -> impl TypedValueParser<Value = Mode> {
    named(&["auto", "lexical", "dense", "hybrid"])
}

pub fn fusion() -> impl TypedValueParser<Value = Fusion> {
    named(&["rrf", "convex"])
}

/// Reads an enum by the names that it has in JSON.
fn named<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: serde::de::DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names)
        .try_map(|name| T::deserialize(StrDeserializer::<serde::de::value::Error>::new(&name)))
}

fn weights(text: &str) -> Result<[f64; 2], &'static str> {
    let parse = || {
        let (lexical, dense) = text.split_once(',')?;
        Some([lexical.trim().parse().ok()?, dense.trim().parse().ok()?])
    };
    parse().ok_or("give the lexical and the dense weight, such as 0.7,0.3")
}
