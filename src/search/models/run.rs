//! The two uses of BERT: a vector for one text, and a relevance for two.

use std::fmt::Display;
use std::path::Path;

use candle_core::{DType, Device, IndexOp as _, Module as _, Tensor};
use candle_nn::{Linear, VarBuilder, linear};
use rayon::prelude::*;
use tokenizers::{EncodeInput, Tokenizer, TruncationParams};

use super::bert::{Bert, Config};
use super::{CONFIG, TOKENIZER, WEIGHTS};
use crate::util::error::{Error, Result};

/// The length of text that these models were trained on. Time grows faster than length.
const MAX_TOKENS: usize = 256;

pub(crate) fn check_support() -> Result<()> {
    Ok(())
}

fn unusable(cause: impl Display) -> Error {
    // candle appends a backtrace if the environment asks for them.
    let cause = cause.to_string();
    Error::invalid(
        format!(
            "the model cannot be run: {}",
            cause.lines().next().unwrap_or_default()
        ),
        "use a BERT model with safetensors weights; if this is one, delete it and fetch it again",
    )
}

struct Model {
    tokenizer: Tokenizer,
    bert: Bert,
    identity: blake3::Hash,
}

impl Model {
    /// Loads the encoder. Also returns all the model's weights and its hidden size, from which a
    /// caller can load a classifier head.
    fn load(folder: &Path) -> Result<(Self, VarBuilder<'static>, usize)> {
        let config = fs_err::read(folder.join(CONFIG))?;
        let vocabulary = fs_err::read(folder.join(TOKENIZER))?;
        let weights = fs_err::read(folder.join(WEIGHTS))?;
        let identity = blake3::Hasher::new()
            .update(&config)
            .update(&vocabulary)
            .update(&weights)
            .finalize();
        let config: Config = serde_json::from_slice(&config).map_err(unusable)?;
        let mut tokenizer = Tokenizer::from_bytes(vocabulary).map_err(unusable)?;
        let truncation = TruncationParams {
            max_length: MAX_TOKENS,
            ..TruncationParams::default()
        };
        tokenizer
            .with_padding(None)
            .with_truncation(Some(truncation))
            .map_err(unusable)?;
        let weights = VarBuilder::from_buffered_safetensors(weights, DType::F32, &Device::Cpu)
            .map_err(unusable)?;
        let bert = Bert::load(&config, &weights).map_err(unusable)?;
        Ok((
            Self {
                tokenizer,
                bert,
                identity,
            },
            weights,
            config.hidden_size,
        ))
    }

    /// Runs the encoder, and returns a tensor with a row for each token.
    fn read<'a>(&self, text: impl Into<EncodeInput<'a>>) -> Result<Tensor> {
        let tokens = self.tokenizer.encode(text, true).map_err(unusable)?;
        self.bert
            .forward(tokens.get_ids(), tokens.get_type_ids())
            .map_err(unusable)
    }
}

pub(crate) struct Encoder(Model);

impl Encoder {
    pub(crate) fn load(folder: &Path) -> Result<Self> {
        Model::load(folder).map(|(model, ..)| Self(model))
    }

    pub(crate) fn identity(&self) -> blake3::Hash {
        self.0.identity
    }

    /// Returns the mean over each text's tokens. Texts are not batched, which would only add
    /// padding.
    pub(crate) fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let embed = |text: &String| {
            self.0
                .read(&**text)?
                .mean(0)
                .and_then(|mean| mean.to_vec1())
                .map_err(unusable)
        };
        texts.par_iter().map(embed).collect()
    }
}

pub(crate) struct Reranker {
    model: Model,
    pooler: Linear,
    classifier: Linear,
}

impl Reranker {
    pub(crate) fn load(folder: &Path) -> Result<Self> {
        let (model, weights, width) = Model::load(folder)?;
        Ok(Self {
            model,
            pooler: linear(width, width, weights.pp("bert.pooler.dense")).map_err(unusable)?,
            classifier: linear(width, 1, weights.pp("classifier")).map_err(unusable)?,
        })
    }

    /// Returns a logit for each passage, which says how relevant it is to `query`.
    pub(crate) fn relevance(&self, query: &str, passages: &[String]) -> Result<Vec<f32>> {
        let classify = |tokens: Tensor| {
            let pooled = self.pooler.forward(&tokens.i(..1)?)?.tanh()?;
            self.classifier
                .forward(&pooled)?
                .i((0, 0))?
                .to_scalar::<f32>()
        };
        let judge = |passage: &String| match classify(self.model.read((query, &**passage))?) {
            Ok(logit) if !logit.is_finite() => Err(unusable("its answer is not a number")),
            logit => logit.map_err(unusable),
        };
        passages.par_iter().map(judge).collect()
    }
}
