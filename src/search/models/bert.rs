//! BERT's encoder for one text at a time. `candle-transformers` has one too, among a hundred
//! other models that every build would have to compile.

use candle_core::{Device, Module as _, Result, Tensor, bail};
use candle_nn::ops::softmax_last_dim;
use candle_nn::{Embedding, LayerNorm, Linear, VarBuilder, embedding, layer_norm, linear};
use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct Config {
    model_type: String,
    hidden_act: String,
    vocab_size: usize,
    type_vocab_size: usize,
    max_position_embeddings: usize,
    pub(super) hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: std::num::NonZeroUsize,
    layer_norm_eps: f64,
}

pub(super) struct Bert {
    words: Embedding,
    positions: Embedding,
    token_types: Embedding,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

struct Layer {
    heads: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    after_attention: Residual,
    widen: Linear,
    after_widening: Residual,
}

/// Projects a step's output, adds its input, and normalises the sum.
struct Residual {
    dense: Linear,
    norm: LayerNorm,
}

impl Bert {
    pub(super) fn load(config: &Config, weights: &VarBuilder<'_>) -> Result<Self> {
        if config.model_type != "bert" || config.hidden_act != "gelu" {
            bail!(
                "it is of the type `{}` with `{}`",
                config.model_type,
                config.hidden_act
            );
        }
        // A model with a head keeps the encoder under this name.
        let has_head = weights.contains_tensor("bert.embeddings.word_embeddings.weight");
        let weights = if has_head {
            weights.pp("bert")
        } else {
            weights.clone()
        };
        let width = config.hidden_size;
        let inputs = weights.pp("embeddings");
        let layer = |number| Layer::load(config, &weights.pp("encoder.layer").pp(number));
        Ok(Self {
            words: embedding(config.vocab_size, width, inputs.pp("word_embeddings"))?,
            positions: embedding(
                config.max_position_embeddings,
                width,
                inputs.pp("position_embeddings"),
            )?,
            token_types: embedding(
                config.type_vocab_size,
                width,
                inputs.pp("token_type_embeddings"),
            )?,
            norm: layer_norm(width, config.layer_norm_eps, inputs.pp("LayerNorm"))?,
            layers: (0..config.num_hidden_layers)
                .map(layer)
                .collect::<Result<_>>()?,
        })
    }

    pub(super) fn forward(&self, tokens: &[u32], token_types: &[u32]) -> Result<Tensor> {
        let words = self.words.forward(&Tensor::new(tokens, &Device::Cpu)?)?;
        let positions =
            self.positions
                .forward(&Tensor::arange(0, tokens.len() as u32, &Device::Cpu)?)?;
        let token_types = self
            .token_types
            .forward(&Tensor::new(token_types, &Device::Cpu)?)?;
        let input = self.norm.forward(&(words + positions + token_types)?)?;
        self.layers
            .iter()
            .try_fold(input, |rows, layer| layer.forward(&rows))
    }
}

impl Layer {
    fn load(config: &Config, weights: &VarBuilder<'_>) -> Result<Self> {
        let width = config.hidden_size;
        let wide = config.intermediate_size;
        let attention = |name| linear(width, width, weights.pp("attention.self").pp(name));
        let residual = |from, name| -> Result<_> {
            let weights = weights.pp(name);
            let norm = layer_norm(width, config.layer_norm_eps, weights.pp("LayerNorm"))?;
            let dense = linear(from, width, weights.pp("dense"))?;
            Ok(Residual { dense, norm })
        };
        Ok(Self {
            heads: config.num_attention_heads.get(),
            query: attention("query")?,
            key: attention("key")?,
            value: attention("value")?,
            after_attention: residual(width, "attention.output")?,
            widen: linear(width, wide, weights.pp("intermediate.dense"))?,
            after_widening: residual(wide, "output")?,
        })
    }

    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let (tokens, width) = input.dims2()?;
        let head_size = width / self.heads;
        let by_head = |layer: &Linear| {
            layer
                .forward(input)?
                .reshape((tokens, self.heads, head_size))?
                .transpose(0, 1)?
                .contiguous()
        };
        let scores =
            (by_head(&self.query)?.matmul(&by_head(&self.key)?.t()?)? / (head_size as f64).sqrt())?;
        let attended = softmax_last_dim(&scores)?.matmul(&by_head(&self.value)?)?;
        let rows = self
            .after_attention
            .forward(&attended.transpose(0, 1)?.reshape((tokens, width))?, input)?;
        self.after_widening
            .forward(&self.widen.forward(&rows)?.gelu_erf()?, &rows)
    }
}

impl Residual {
    fn forward(&self, output: &Tensor, input: &Tensor) -> Result<Tensor> {
        self.norm.forward(&(self.dense.forward(output)? + input)?)
    }
}
