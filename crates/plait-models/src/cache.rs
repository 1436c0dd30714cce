//! Packs a model once, and notices when its files have changed.

use std::fs::{self, File};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Locations;
use crate::encoder::{Encoder, Weights};
use crate::error::{Problem, Result, require};
use crate::pack::{self, Pack, PackWriter, to_json};
use crate::recipe::Recipe;
use crate::source::{Source, TOKENIZER, WEIGHTS};
use crate::tensors::Tensors;
use crate::tokenizer::{PackedTokenizer, Tokenizer};

/// Raise this whenever the bytes of a pack change their meaning, or the probes change.
const FORMAT: u32 = 2;

/// A model that is ready to run.
pub(crate) struct Model {
    pub recipe: Recipe,
    pub tokenizer: Tokenizer,
    pub encoder: Encoder,
    pub pack: Pack,
}

/// What an embedder or a reranker keeps in the pack beside the [`Model`].
pub(crate) trait Purpose: Serialize + DeserializeOwned {
    /// Tells the packs of one model apart.
    const LABEL: &str;

    fn recipe(source: &Source) -> Result<Recipe>;

    fn prepare(model: &Model, source: &Source, tensors: &Tensors) -> Result<Self>;
}

#[derive(Serialize, Deserialize)]
struct Layout<P> {
    stamp: String,
    tokenizer: PackedTokenizer,
    weights: Weights,
    purpose: P,
}

impl Model {
    /// Maps the pack of the model with this canonical name, making it first if need be.
    pub fn load<P: Purpose>(name: &str, locations: &Locations) -> Result<(Self, P)> {
        let source = Source::find(name, locations)?;
        let recipe = P::recipe(&source)?;
        let folder = locations.cache.join("models");
        let key = &blake3::hash(name.as_bytes()).to_hex()[..16];
        let path = folder.join(format!("{}-{key}-v{FORMAT}.pack", P::LABEL));
        let open = || {
            let (pack, layout) = Pack::open::<Layout<P>>(&path)?;
            (stamp(&source, &recipe).ok()? == layout.stamp).then_some((pack, layout))
        };

        let (pack, layout) = match open() {
            Some(packed) => packed,
            None => {
                // Whoever comes second waits here, and then finds the work done.
                let _turn = lock(&folder, &path).map_err(pack::unwritable(&folder))?;
                open().map_or_else(|| build(&source, &recipe, &folder, &path), Ok)?
            }
        };
        Ok((Self::new(recipe, &layout.tokenizer, layout.weights, pack)?, layout.purpose))
    }

    fn new(
        recipe: Recipe,
        tokenizer: &PackedTokenizer,
        weights: Weights,
        pack: Pack,
    ) -> Result<Self> {
        let tokenizer = Tokenizer::new(tokenizer, recipe.lowercase)?;
        let length = recipe.architecture.max_length;
        require(
            length > tokenizer.specials_in_pair(),
            format_args!("a length of {length} tokens"),
        )?;
        let encoder = Encoder::new(recipe.architecture.clone(), weights);
        Ok(Self { recipe, tokenizer, encoder, pack })
    }
}

fn lock(folder: &Path, pack: &Path) -> std::io::Result<File> {
    fs::create_dir_all(folder)?;
    let file = File::create(pack.with_extension("lock"))?;
    file.lock()?;
    Ok(file)
}

fn build<P: Purpose>(
    source: &Source,
    recipe: &Recipe,
    folder: &Path,
    path: &Path,
) -> Result<(Pack, Layout<P>)> {
    source.fetch(&[], &[TOKENIZER, WEIGHTS])?;
    let stamp = stamp(source, recipe)?;
    let tensors = Tensors::open(source.path(WEIGHTS))?;
    let mut writer = PackWriter::create(folder)?;
    let tokenizer = PackedTokenizer::pack(source, &mut writer)?;
    let weights = Weights::pack(&recipe.architecture, &tensors, &mut writer)?;
    require(
        tokenizer.id_count() <= weights.token_count(),
        "a tokenizer with more tokens than the weights",
    )?;

    let model = Model::new(recipe.clone(), &tokenizer, weights.clone(), writer.preview()?)?;
    let purpose = P::prepare(&model, source, &tensors)?;
    let layout = Layout { stamp, tokenizer, weights, purpose };
    Ok((writer.finish(&layout, path)?, layout))
}

/// Changes whenever the model's files do, without reading the large ones.
fn stamp(source: &Source, recipe: &Recipe) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&to_json(recipe));
    for path in [TOKENIZER, WEIGHTS].map(|file| source.path(file)) {
        let metadata = fs::metadata(&path).map_err(Problem::unreadable(&path))?;
        hasher.update(format!("{} {:?}", metadata.len(), metadata.modified().ok()).as_bytes());
        // Copying tools can keep a file's modification time, but not its change time.
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            hasher.update(&to_json(&(metadata.ctime(), metadata.ctime_nsec())));
        }
    }
    Ok(hasher.finalize().to_string())
}
