//! The published sizes of popular open models. `models.json` holds them under the keys of their own configs.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::{Model, ModelSource, config};

#[derive(Deserialize)]
pub struct BuiltIn {
    pub id: String,
    pub name: String,
    /// How the names of its classes and source files start, in lower case and without underscores.
    pub family: String,
    config: Value,
}

pub fn built_in() -> &'static [BuiltIn] {
    static MODELS: LazyLock<Vec<BuiltIn>> =
        LazyLock::new(|| serde_json::from_str(include_str!("models.json")).expect("a test reads the list"));
    &MODELS
}

pub fn find(id: &str) -> Option<Model> {
    built_in().iter().find(|model| model.id.eq_ignore_ascii_case(id)).map(BuiltIn::model)
}

impl BuiltIn {
    pub fn model(&self) -> Model {
        Model {
            source: ModelSource::BuiltIn { id: self.id.clone(), name: self.name.clone() },
            transformers: config::transformers(&self.config).expect("a test reads every config"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Transformer;

    /// The weights of all the layers, without norms and biases.
    fn layer_weights(model: &Transformer) -> u64 {
        let Transformer { hidden, heads, kv_heads, head_dim, .. } = *model;
        let attention = match model.latent {
            None => 2 * hidden * head_dim * (heads + kv_heads),
            Some(mla) => {
                mla.query_rank.unwrap() * (hidden + heads * (mla.plain_dim + mla.rotary_dim))
                    + hidden * (mla.kv_rank + mla.rotary_dim + heads * mla.value_dim)
                    + mla.kv_rank * heads * (mla.plain_dim + mla.value_dim)
            }
        };
        let width = |layer| match model.experts.filter(|_| model.has_experts_in(layer)) {
            Some(experts) => experts.count * experts.width + experts.shared_width,
            None => model.intermediate,
        };
        (0..model.layers).map(|layer| attention + (2 + u64::from(model.is_gated)) * hidden * width(layer)).sum()
    }

    #[test]
    fn the_sizes_add_up_to_the_published_number_of_parameters() {
        // Each model's billions of parameters, and how many matrices of the vocabulary's size it holds.
        let published = [
            ("llama-2-7b", 6.74, 2),
            ("llama-3.2-1b", 1.236, 1),
            ("llama-3.2-3b", 3.21, 1),
            ("llama-3.1-8b", 8.03, 2),
            ("llama-3.3-70b", 70.6, 2),
            ("mistral-7b", 7.25, 2),
            ("mixtral-8x7b", 46.7, 2),
            ("qwen2.5-0.5b", 0.494, 1),
            ("qwen2.5-7b", 7.62, 2),
            ("qwen2.5-72b", 72.7, 2),
            ("qwen3-0.6b", 0.596, 1),
            ("qwen3-4b", 4.02, 1),
            ("qwen3-8b", 8.19, 2),
            ("qwen3-32b", 32.8, 2),
            ("qwen3-30b-a3b", 30.5, 2),
            ("qwen3-235b-a22b", 235.1, 2),
            ("gemma-2-9b", 9.24, 1),
            ("gemma-3-27b", 27.0, 1),
            ("gpt-oss-20b", 20.9, 2),
            ("gpt-oss-120b", 116.8, 2),
            ("deepseek-v3", 671.0, 2),
            ("gpt2", 0.124, 1),
            ("bert-base", 0.109, 1),
            ("vit-base", 0.0858, 0),
        ];
        assert_eq!(published.len(), built_in().len());
        for ((id, billions, tables), entry) in published.into_iter().zip(built_in()) {
            let model = &find(id).unwrap().transformers[0];
            let embeddings = tables * entry.config["vocab_size"].as_u64().unwrap_or(0) * model.hidden;
            let counted = (layer_weights(model) + embeddings) as f64 / 1e9;
            assert!((counted / billions - 1.0).abs() < 0.011, "{id}: {counted}");
            assert!(include_str!("../../docs/inference.md").contains(&format!("`{id}`")), "{id} is not documented");
        }
    }
}
