//! A small made-up BERT in a folder of its own, for tests that change or break a model's files.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use half::{bf16, f16};
use plait_core::Result;
use plait_models::{LocalEmbedder, LocalReranker, Locations};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const WIDTH: usize = 32;
pub const POSITIONS: usize = 24;

pub struct Tiny {
    pub root: TempDir,
    pub locations: Locations,
    /// Shapes and values, by name.
    pub tensors: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
}

impl Tiny {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let locations = Locations {
            cache: root.path().join("cache"),
            hub_cache: root.path().join("hub"),
            endpoint: String::new(),
            token: None,
            offline: true,
            timeout: std::time::Duration::from_secs(10),
        };
        let tiny = Self { root, locations, tensors: tensors() };
        fs::create_dir_all(tiny.folder().join("1_Pooling")).unwrap();
        tiny.write(
            "config.json",
            json!({
                "model_type": "bert", "architectures": ["BertForSequenceClassification"],
                "hidden_size": WIDTH, "intermediate_size": 2 * WIDTH, "num_attention_heads": 2,
                "num_hidden_layers": 1, "max_position_embeddings": POSITIONS,
            }),
        );
        tiny.write(
            "modules.json",
            json!([
                {"path": "", "type": "sentence_transformers.models.Transformer"},
                {"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
            ]),
        );
        tiny.write("1_Pooling/config.json", json!({"pooling_mode_mean_tokens": true}));
        tiny.write("tokenizer.json", tokenizer());
        tiny.save_weights(Dtype::F32);
        tiny
    }

    pub fn folder(&self) -> PathBuf {
        self.root.path().join("model")
    }

    pub fn embedder(&self) -> Result<LocalEmbedder> {
        LocalEmbedder::load_from(self.folder().to_str().unwrap(), &self.locations)
    }

    pub fn reranker(&self) -> Result<LocalReranker> {
        LocalReranker::load_from(self.folder().to_str().unwrap(), &self.locations)
    }

    pub fn write(&self, file: &str, content: Value) {
        fs::write(self.folder().join(file), content.to_string()).unwrap();
    }

    pub fn edit(&self, file: &str, change: impl FnOnce(&mut Value)) {
        let mut content =
            serde_json::from_slice(&fs::read(self.folder().join(file)).unwrap()).unwrap();
        change(&mut content);
        self.write(file, content);
    }

    pub fn save_weights(&self, dtype: Dtype) {
        let encode = |&value: &f32| match dtype {
            Dtype::F16 => f16::from_f32(value).to_le_bytes().to_vec(),
            Dtype::BF16 => bf16::from_f32(value).to_le_bytes().to_vec(),
            _ => value.to_le_bytes().to_vec(),
        };
        let data: Vec<Vec<u8>> = self
            .tensors
            .values()
            .map(|(_, values)| values.iter().flat_map(encode).collect())
            .collect();
        let views = self.tensors.iter().zip(&data).map(|((name, (shape, _)), bytes)| {
            (name, TensorView::new(dtype, shape.clone(), bytes).unwrap())
        });
        fs::write(
            self.folder().join("model.safetensors"),
            safetensors::serialize(views, None).unwrap(),
        )
        .unwrap();
    }
}

/// Multiples of 1/128, which every precision holds exactly.
fn tensors() -> BTreeMap<String, (Vec<usize>, Vec<f32>)> {
    let modules: [(&str, &[usize]); 14] = [
        ("embeddings.word_embeddings", &[55, WIDTH]),
        ("embeddings.position_embeddings", &[POSITIONS, WIDTH]),
        ("embeddings.token_type_embeddings", &[2, WIDTH]),
        ("embeddings.LayerNorm", &[WIDTH]),
        ("encoder.layer.0.attention.self.query", &[WIDTH, WIDTH]),
        ("encoder.layer.0.attention.self.key", &[WIDTH, WIDTH]),
        ("encoder.layer.0.attention.self.value", &[WIDTH, WIDTH]),
        ("encoder.layer.0.attention.output.dense", &[WIDTH, WIDTH]),
        ("encoder.layer.0.attention.output.LayerNorm", &[WIDTH]),
        ("encoder.layer.0.intermediate.dense", &[2 * WIDTH, WIDTH]),
        ("encoder.layer.0.output.dense", &[WIDTH, 2 * WIDTH]),
        ("encoder.layer.0.output.LayerNorm", &[WIDTH]),
        ("pooler.dense", &[WIDTH, WIDTH]),
        ("classifier", &[1, WIDTH]),
    ];
    let tensor = |(module, shape): (&str, &[usize])| {
        let mut bytes = vec![0; shape.iter().product()];
        blake3::Hasher::new().update(module.as_bytes()).finalize_xof().fill(&mut bytes);
        let values = bytes.into_iter().map(|byte| f32::from(byte.cast_signed()) / 128.0).collect();
        (format!("{module}.weight"), (shape.to_vec(), values))
    };
    modules.into_iter().map(tensor).collect()
}

/// One token a letter.
fn tokenizer() -> Value {
    let letters = ('a'..='z').flat_map(|letter| [letter.to_string(), format!("##{letter}")]);
    let pieces = ["[UNK]", "[CLS]", "[SEP]"].map(String::from).into_iter().chain(letters);
    json!({
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100, "vocab": pieces.zip(0..).collect::<BTreeMap<_, u32>>(),
        },
    })
}
