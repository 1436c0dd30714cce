//! What a file's name says about its contents.

use std::path::Path;

use plait_core::document::Format;

use crate::word_list::is_in;

const PROSE: &str = "txt text rst rest adoc asciidoc org tex pod";
const PROSE_NAMES: &str = "readme license licence copying notice authors changelog changes news \
    install contributing faq todo";
const CODE: &str = "rs py pyi js mjs cjs jsx ts mts cts tsx vue svelte go java kt kts scala groovy \
    gradle c h cc cpp cxx hh hpp hxx cu m mm cs fs swift dart zig rb php pl pm lua r jl ex exs erl \
    hs ml clj sh bash zsh ps1 sql proto graphql tf cmake css scss yaml yml toml ini";
const CODE_NAMES: &str = "makefile dockerfile justfile gemfile rakefile jenkinsfile";
/// Documents that would be noise if they were read as text.
const FOREIGN: &str =
    "doc ppt xls xlsb odt odp ods rtf epub pages eml msg ps zip tar tgz gz bz2 xz zst 7z rar";
/// How the names of files end that programs write for programs.
const GENERATED: [&str; 6] =
    [".min.js", ".min.css", "-lock.json", "-lock.yaml", ".lock.json", "searchindex.js"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Text(Format),
    Html,
    Pdf,
    Word,
    Slides,
    Workbook,
    /// With the separator that the extension suggests.
    Delimited(u8),
    Json,
    JsonLines,
    Foreign(&'static str),
    Unknown,
}

impl Kind {
    /// The kind of a file, or of what it unpacks to.
    pub fn of(path: &Path) -> Self {
        let name = unpacked_name(path);
        let Some((_, extension)) = name.rsplit_once('.') else {
            return match name.as_str() {
                name if is_in(PROSE_NAMES, name) => Self::Text(Format::Plain),
                name if is_in(CODE_NAMES, name) => Self::Text(Format::Code),
                _ => Self::Unknown,
            };
        };
        match extension {
            "md" | "markdown" | "mdx" => Self::Text(Format::Markdown),
            "html" | "htm" | "xhtml" => Self::Html,
            "pdf" => Self::Pdf,
            "docx" | "docm" => Self::Word,
            "pptx" | "pptm" => Self::Slides,
            "xlsx" | "xlsm" => Self::Workbook,
            "csv" => Self::Delimited(b','),
            "tsv" | "tab" => Self::Delimited(b'\t'),
            "json" => Self::Json,
            "jsonl" | "ndjson" => Self::JsonLines,
            _ if is_in(PROSE, extension) => Self::Text(Format::Plain),
            _ if is_in(CODE, extension) => Self::Text(Format::Code),
            _ => {
                FOREIGN.split(' ').find(|it| *it == extension).map_or(Self::Unknown, Self::Foreign)
            }
        }
    }
}

/// What a walk through a folder does with a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interest {
    /// It is read.
    Readable,
    /// It holds documents, but files with this extension cannot be read.
    Unsupported(&'static str),
    /// It is generated, or of no known type.
    None,
}

impl Interest {
    /// Goes by the file's name alone.
    pub fn of(path: &Path) -> Self {
        let name = unpacked_name(path);
        // Office keeps a lock file beside each open document.
        if name.starts_with("~$") || GENERATED.iter().any(|ending| name.ends_with(ending)) {
            return Self::None;
        }
        match Kind::of(path) {
            Kind::Foreign(extension) => Self::Unsupported(extension),
            Kind::Unknown => Self::None,
            _ => Self::Readable,
        }
    }
}

pub(super) fn is_gzipped(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

fn unpacked_name(path: &Path) -> String {
    let name = if is_gzipped(path) { path.file_stem() } else { path.file_name() };
    name.unwrap_or_default().to_string_lossy().to_lowercase()
}
