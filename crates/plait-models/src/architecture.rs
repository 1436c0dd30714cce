//! The shape of a model's network, from its `config.json`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Problem, Result, require};
use crate::kernels::{Activation, LANES, MAX_HEAD_WIDTH};
use crate::source::{CONFIG, Source};

/// Attention costs the square of a text's length, which makes longer texts impractical on a CPU.
const MAX_LENGTH: usize = 8192;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Family {
    Bert,
    XlmRoberta,
    ModernBert,
}

/// How one layer attends.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Reach {
    /// How far to either side a token sees, if not to the ends of its text.
    pub window: Option<usize>,
    /// The base of the rotary positions, if there are any.
    pub rotary_base: Option<f64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Architecture {
    pub family: Family,
    pub width: usize,
    pub inner_width: usize,
    pub heads: usize,
    pub activation: Activation,
    pub epsilon: f32,
    pub layers: Vec<Reach>,
    /// The row of the position table at which a text starts.
    pub first_position: usize,
    /// The most tokens in a text, special ones included.
    pub max_length: usize,
}

#[derive(Deserialize)]
struct Config {
    hidden_size: usize,
    intermediate_size: usize,
    num_attention_heads: usize,
    num_hidden_layers: u8,
    max_position_embeddings: usize,
    hidden_act: Option<String>,
    layer_norm_eps: Option<f32>,
    position_embedding_type: Option<String>,
    pad_token_id: Option<u32>,
    #[serde(default)]
    is_decoder: bool,

    hidden_activation: Option<String>,
    norm_eps: Option<f32>,
    local_attention: Option<usize>,
    global_attn_every_n_layers: Option<usize>,
    global_rope_theta: Option<f64>,
    local_rope_theta: Option<f64>,
    layer_types: Option<Vec<String>>,
    #[serde(default)]
    rope_parameters: Value,
    #[serde(default)]
    rope_scaling: Value,
}

impl Architecture {
    pub fn read(source: &Source) -> Result<Self> {
        let json: Value = source.json(CONFIG)?;
        let family = match json["model_type"].as_str().unwrap_or("unnamed") {
            "bert" => Family::Bert,
            "xlm-roberta" => Family::XlmRoberta,
            "modernbert" => Family::ModernBert,
            other => return Err(Problem::Unsupported(format!("the {other} architecture"))),
        };
        require(json["auto_map"].is_null(), "a model that brings its own code (auto_map)")?;
        let config = Config::deserialize(json)
            .map_err(|cause| Problem::damaged(&source.path(CONFIG), cause))?;
        config.check_sizes()?;

        let count = usize::from(config.num_hidden_layers);
        let (activation, epsilon, layers) = if family == Family::ModernBert {
            let layers = (0..count).map(|layer| config.modern_reach(layer));
            (
                &config.hidden_activation,
                config.norm_eps.unwrap_or(1e-5),
                layers.collect::<Result<_>>()?,
            )
        } else {
            let positions = config.position_embedding_type.as_deref().unwrap_or("absolute");
            require(positions == "absolute", format_args!("the position type {positions}"))?;
            (
                &config.hidden_act,
                config.layer_norm_eps.unwrap_or(1e-12),
                vec![Reach::default(); count],
            )
        };
        let activation = match activation.as_deref().unwrap_or("gelu") {
            // The tanh forms are within 0.0005 of GELU itself, far below the int8 step.
            "gelu" | "gelu_new" | "gelu_pytorch_tanh" => Activation::Gelu,
            "silu" | "swish" => Activation::Silu,
            other => return Err(Problem::Unsupported(format!("the {other} activation"))),
        };
        let first_position = match family {
            Family::XlmRoberta => config.pad_token_id.unwrap_or(1) as usize + 1,
            Family::Bert | Family::ModernBert => 0,
        };
        Ok(Self {
            family,
            width: config.hidden_size,
            inner_width: config.intermediate_size,
            heads: config.num_attention_heads,
            activation,
            epsilon,
            layers,
            first_position,
            max_length: config
                .max_position_embeddings
                .saturating_sub(first_position)
                .min(MAX_LENGTH),
        })
    }

    pub fn head_width(&self) -> usize {
        self.width / self.heads
    }
}

impl Config {
    fn check_sizes(&self) -> Result<()> {
        let (width, heads) = (self.hidden_size, self.num_attention_heads);
        let head_width = width.checked_div(heads).unwrap_or(0);
        require(!self.is_decoder, "a decoder")?;
        require(self.num_hidden_layers > 0, "a model without layers")?;
        require(
            head_width * heads == width
                && head_width.is_multiple_of(LANES)
                && (1..=MAX_HEAD_WIDTH).contains(&head_width),
            format_args!("a width of {width} in {heads} attention heads"),
        )?;
        require(
            self.intermediate_size > 0 && self.intermediate_size.is_multiple_of(LANES),
            format_args!("a feed-forward width of {}", self.intermediate_size),
        )
    }

    /// transformers 5 writes `layer_types` and `rope_parameters` in place of the older keys.
    fn modern_reach(&self, layer: usize) -> Result<Reach> {
        let global = match self.layer_types.as_ref().and_then(|types| types.get(layer)) {
            Some(kind) => kind == "full_attention",
            None => layer.is_multiple_of(self.global_attn_every_n_layers.unwrap_or(3)),
        };
        let (rope, older_base) = if global {
            (&self.rope_parameters["full_attention"], self.global_rope_theta.unwrap_or(160_000.0))
        } else {
            (&self.rope_parameters["sliding_attention"], self.local_rope_theta.unwrap_or(10_000.0))
        };
        let plain = rope["rope_type"].as_str().is_none_or(|kind| kind == "default");
        require(plain && self.rope_scaling.is_null(), "scaling of rotary positions")?;
        Ok(Reach {
            window: (!global).then(|| self.local_attention.unwrap_or(128) / 2),
            rotary_base: Some(rope["rope_theta"].as_f64().unwrap_or(older_base)),
        })
    }
}
