//! Each family's tensors, packed into one common shape.

use serde::{Deserialize, Serialize};

use crate::architecture::{Architecture, Family, Reach};
use crate::error::Result;
use crate::kernels::{Lanes, Linear, Panel, interleave_gates, pack_linear, rotary_table};
use crate::pack::{Pack, PackWriter, Section};
use crate::tensors::{Precision, Tensors};

/// Each feature's gain and bias.
pub(super) type Norm = Section<[f32; 2]>;
type Rotary = Section<[Lanes; 2]>;

/// An embedding table, in the model's own precision. Only the rows that texts use are ever read.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Lookup {
    bytes: Section<u8>,
    precision: Precision,
    pub rows: usize,
}

impl Lookup {
    pub fn add_row(&self, pack: &Pack, row: usize, sum: &mut [f32]) {
        let length = sum.len() * self.precision.bytes();
        self.precision
            .decode(&pack.get(self.bytes)[row * length..][..length], |at, value| sum[at] += value);
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct PackedLinear {
    words: Section<[i32; 8]>,
    panels: Section<Panel>,
}

impl PackedLinear {
    pub fn get<'a>(&self, pack: &'a Pack) -> Linear<'a> {
        Linear { words: pack.get(self.words), panels: pack.get(self.panels) }
    }
}

/// Half a layer: it widens its input, works on that, narrows it again and adds it to the input.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sublayer {
    pub norm_before: Option<Norm>,
    pub widen: PackedLinear,
    pub narrow: PackedLinear,
    pub norm_after: Option<Norm>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Layer {
    pub window: Option<usize>,
    pub rotary: Option<Rotary>,
    pub attention: Sublayer,
    pub feed_forward: Sublayer,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Weights {
    pub(super) tokens: Lookup,
    pub(super) positions: Option<Lookup>,
    pub(super) segments: Option<Lookup>,
    pub(super) embedding_norm: Norm,
    pub(super) layers: Vec<Layer>,
}

impl Weights {
    pub fn pack(
        architecture: &Architecture,
        tensors: &Tensors,
        writer: &mut PackWriter,
    ) -> Result<Self> {
        let mut packer = Packer { architecture, tensors, writer, rotaries: Vec::new() };
        match architecture.family {
            Family::Bert | Family::XlmRoberta => packer.bert(),
            Family::ModernBert => packer.modern_bert(),
        }
    }

    pub fn token_count(&self) -> usize {
        self.tokens.rows
    }
}

struct Packer<'a> {
    architecture: &'a Architecture,
    tensors: &'a Tensors,
    writer: &'a mut PackWriter,
    /// By base: layers share their tables.
    rotaries: Vec<(f64, Rotary)>,
}

impl Packer<'_> {
    fn bert(&mut self) -> Result<Weights> {
        let Architecture { first_position, max_length, .. } = *self.architecture;
        let layers = 0..self.architecture.layers.len();
        Ok(Weights {
            tokens: self.lookup("embeddings.word_embeddings", 1)?,
            positions: Some(
                self.lookup("embeddings.position_embeddings", first_position + max_length)?,
            ),
            segments: Some(self.lookup("embeddings.token_type_embeddings", 1)?),
            embedding_norm: self.norm("embeddings.LayerNorm")?,
            layers: layers.map(|index| self.bert_layer(index)).collect::<Result<_>>()?,
        })
    }

    fn bert_layer(&mut self, index: usize) -> Result<Layer> {
        let Architecture { width, inner_width, .. } = *self.architecture;
        let name = |part: &str| format!("encoder.layer.{index}.{part}");
        let (mut weight, mut bias) = (Vec::new(), Vec::new());
        for part in ["attention.self.query", "attention.self.key", "attention.self.value"] {
            let module = self.tensors.module(&name(part), &[width, width])?;
            weight.extend(module.0);
            bias.extend(module.1);
        }
        Ok(Layer {
            window: None,
            rotary: None,
            attention: Sublayer {
                norm_before: None,
                widen: self.push_linear(&weight, &bias)?,
                narrow: self.linear(&name("attention.output.dense"), width, width)?,
                norm_after: Some(self.norm(&name("attention.output.LayerNorm"))?),
            },
            feed_forward: Sublayer {
                norm_before: None,
                widen: self.linear(&name("intermediate.dense"), inner_width, width)?,
                narrow: self.linear(&name("output.dense"), width, inner_width)?,
                norm_after: Some(self.norm(&name("output.LayerNorm"))?),
            },
        })
    }

    fn modern_bert(&mut self) -> Result<Weights> {
        let layers = self.architecture.layers.iter().enumerate();
        Ok(Weights {
            tokens: self.lookup("embeddings.tok_embeddings", 1)?,
            positions: None,
            segments: None,
            embedding_norm: self.norm("embeddings.norm")?,
            layers: layers
                .map(|(index, reach)| self.modern_layer(index, reach))
                .collect::<Result<_>>()?,
        })
    }

    fn modern_layer(&mut self, index: usize, reach: &Reach) -> Result<Layer> {
        let Architecture { width, inner_width, .. } = *self.architecture;
        let name = |part: &str| format!("layers.{index}.{part}");
        let last = index + 1 == self.architecture.layers.len();
        let gated = 2 * inner_width;
        let (weight, bias) = self.tensors.module(&name("mlp.Wi"), &[gated, width])?;
        Ok(Layer {
            window: reach.window,
            rotary: reach.rotary_base.map(|base| self.rotary(base)).transpose()?,
            attention: Sublayer {
                // The first layer reads the embeddings, which are normalized already.
                norm_before: (index > 0).then(|| self.norm(&name("attn_norm"))).transpose()?,
                widen: self.linear(&name("attn.Wqkv"), 3 * width, width)?,
                narrow: self.linear(&name("attn.Wo"), width, width)?,
                norm_after: None,
            },
            feed_forward: Sublayer {
                norm_before: Some(self.norm(&name("mlp_norm"))?),
                widen: self.push_linear(
                    &interleave_gates(&weight, gated),
                    &interleave_gates(&bias, gated),
                )?,
                narrow: self.linear(&name("mlp.Wo"), width, inner_width)?,
                norm_after: last.then(|| self.norm("final_norm")).transpose()?,
            },
        })
    }

    fn lookup(&mut self, module: &str, least_rows: usize) -> Result<Lookup> {
        let name = format!("{module}.weight");
        let rows = self.tensors.rows(&name)?.max(least_rows);
        let tensor = self.tensors.tensor(&name, &[rows, self.architecture.width])?;
        Ok(Lookup { bytes: self.writer.push(tensor.bytes)?, precision: tensor.precision, rows })
    }

    fn norm(&mut self, module: &str) -> Result<Norm> {
        let (gains, biases) = self.tensors.module(module, &[self.architecture.width])?;
        let affine: Vec<[f32; 2]> = gains.into_iter().zip(biases).map(Into::into).collect();
        self.writer.push(&affine)
    }

    fn linear(&mut self, module: &str, outputs: usize, inputs: usize) -> Result<PackedLinear> {
        let (weight, bias) = self.tensors.module(module, &[outputs, inputs])?;
        self.push_linear(&weight, &bias)
    }

    fn push_linear(&mut self, weight: &[f32], bias: &[f32]) -> Result<PackedLinear> {
        let (words, panels) = pack_linear(weight, bias);
        Ok(PackedLinear { words: self.writer.push(&words)?, panels: self.writer.push(&panels)? })
    }

    fn rotary(&mut self, base: f64) -> Result<Rotary> {
        if let Some(&(_, table)) = self.rotaries.iter().find(|(known, _)| *known == base) {
            return Ok(table);
        }
        let table =
            rotary_table(base, self.architecture.head_width(), self.architecture.max_length);
        let table = self.writer.push(&table)?;
        self.rotaries.push((base, table));
        Ok(table)
    }
}
