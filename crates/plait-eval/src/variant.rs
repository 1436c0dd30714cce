//! The pipelines that are compared.

use std::str::FromStr;

use plait_core::fusion::Fusion;
use plait_core::query::{Mode, Options};
use plait_core::settings::Settings;

use crate::Error;

/// A pipeline. They are listed from the smallest to the largest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variant {
    /// BM25 alone.
    Lexical,
    /// Vectors alone.
    Dense,
    /// Both, fused by reciprocal rank.
    HybridRrf,
    /// Both, fused by normalised score.
    HybridConvex,
    /// What a search does by default.
    Auto,
    /// That, with the cross-encoder.
    Rerank,
}

impl Variant {
    /// Every variant.
    pub const ALL: [Self; 6] =
        [Self::Lexical, Self::Dense, Self::HybridRrf, Self::HybridConvex, Self::Auto, Self::Rerank];

    /// Its name in reports and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lexical => "lexical",
            Self::Dense => "dense",
            Self::HybridRrf => "hybrid-rrf",
            Self::HybridConvex => "hybrid-convex",
            Self::Auto => "auto",
            Self::Rerank => "rerank",
        }
    }

    /// The one that a search with these settings runs, apart from a reranker on a plain mode.
    pub(crate) fn of(settings: &Settings) -> Self {
        match (settings.mode, settings.fusion.method) {
            (Mode::Lexical, _) => Self::Lexical,
            (Mode::Dense, _) => Self::Dense,
            (Mode::Hybrid, Fusion::Rrf) => Self::HybridRrf,
            (Mode::Hybrid, Fusion::Convex) => Self::HybridConvex,
            (Mode::Auto, _) if settings.rerank_window.is_some() => Self::Rerank,
            (Mode::Auto, _) => Self::Auto,
        }
    }

    /// Orders the variants by how much there is to run. The two fusions cost the same.
    pub(crate) fn size(self) -> Self {
        if self == Self::HybridConvex { Self::HybridRrf } else { self }
    }

    pub(crate) fn needs_vectors(self) -> bool {
        matches!(self, Self::Dense | Self::HybridRrf | Self::HybridConvex)
    }

    /// Its own settings, on top of those that all variants share.
    pub(crate) fn options(self, shared: Options) -> Options {
        let (mode, fusion) = match self {
            Self::Lexical => (Mode::Lexical, None),
            Self::Dense => (Mode::Dense, None),
            Self::HybridRrf => (Mode::Hybrid, Some(Fusion::Rrf)),
            Self::HybridConvex => (Mode::Hybrid, Some(Fusion::Convex)),
            Self::Auto | Self::Rerank => (Mode::Auto, None),
        };
        let rerank = Some(self == Self::Rerank);
        Options { mode: Some(mode), fusion, rerank, ..Options::default() }.or(shared)
    }
}

impl FromStr for Variant {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let named = |variant: &Self| variant.name().eq_ignore_ascii_case(text.trim());
        Self::ALL.into_iter().find(named).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            Error::Invalid(format!("{text:?} is not a variant; use one of {names}"))
        })
    }
}
