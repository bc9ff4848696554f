//! Reads a Hugging Face `config.json` by the keys that model families have in common.

use serde_json::Value;

use super::{Experts, LatentAttention, MAX_SIZE, Model, Quantisation, Transformer};

const MAX_LAYERS: u64 = 1024;
const ACTIVATION: &str = "hidden_act hidden_activation activation_function";
const LAYERS: &str = "num_hidden_layers n_layer n_layers num_layers";

/// Why a config gives no sizes. Each message completes "FILE was skipped: ".
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ConfigError {
    #[error("it is a model config of over {} MiB, which no real one is.", Model::MAX_CONFIG_BYTES >> 20)]
    TooLarge,
    #[error("it is a model config, but not valid JSON ({0}).")]
    Damaged(String),
    #[error(
        "it is not a trace, and as a model config it lacks `{0}`. Save the whole config with `model.config.to_json_file(path, use_diff=False)`."
    )]
    Lacks(&'static str),
    #[error("it is a model config whose `{0}` is not a size that a model can have.")]
    Impossible(&'static str),
    #[error("it is the config of {0}, whose work Ridgepoint cannot infer. Profile with `record_shapes=True`.")]
    Unsupported(&'static str),
}

impl Model {
    /// Lists of labels and of unquantised modules can take megabytes.
    pub const MAX_CONFIG_BYTES: usize = 16 << 20;

    /// Whether a file that starts like this is a model's config.
    pub fn is_config(start: &[u8]) -> bool {
        const KEYS: &str = "architectures model_type _name_or_path text_config hidden_size num_hidden_layers n_embd";
        const KEYS_OF_TRACES: &str = "traceEvents schemaVersion deviceProperties";
        let start = String::from_utf8_lossy(&start[..start.len().min(512)]);
        let has = |keys: &str| keys.split(' ').any(|key| start.contains(&format!("\"{key}\"")));
        start.trim_start().starts_with('{') && has(KEYS) && !has(KEYS_OF_TRACES)
    }

    /// Reads the stacks of layers that a config describes.
    pub fn read_config(json: &[u8]) -> Result<Vec<Transformer>, ConfigError> {
        if json.len() > Self::MAX_CONFIG_BYTES {
            return Err(ConfigError::TooLarge);
        }
        let config = serde_json::from_slice(json).map_err(|error| ConfigError::Damaged(error.to_string()))?;
        transformers(&config)
    }
}

pub(super) fn transformers(config: &Value) -> Result<Vec<Transformer>, ConfigError> {
    if config["is_encoder_decoder"] == true {
        return Err(ConfigError::Unsupported("an encoder-decoder model"));
    }
    let nested = ["text_config", "llm_config", "language_config"].iter().find_map(|key| config.get(key));
    let main = nested.filter(|nested| nested.is_object()).unwrap_or(config);
    let mut found = vec![Keys(main).transformer(config)?];
    // A vision encoder is often described only in part, and the main stack is of use without it.
    found.extend(Keys(&config["vision_config"]).transformer(&Value::Null).ok());
    Ok(found)
}

/// The part of a config that describes one stack of layers.
#[derive(Clone, Copy)]
struct Keys<'a>(&'a Value);

impl<'a> Keys<'a> {
    /// The first of `keys`, which are separated by spaces, that is there and is neither null nor zero.
    fn size(self, keys: &'static str) -> Result<Option<u64>, ConfigError> {
        for key in keys.split(' ') {
            match self.0[key].as_u64() {
                Some(size @ 1..=MAX_SIZE) => return Ok(Some(size)),
                Some(0) => {}
                None if self.0[key].is_null() => {}
                _ => return Err(ConfigError::Impossible(key)),
            }
        }
        Ok(None)
    }

    fn required(self, keys: &'static str) -> Result<u64, ConfigError> {
        self.size(keys)?.ok_or(ConfigError::Lacks(keys.split(' ').next().unwrap_or(keys)))
    }

    fn has(self, keys: &str) -> bool {
        keys.split(' ').any(|key| !self.0[key].is_null())
    }

    fn text(self, keys: &str) -> &'a str {
        keys.split(' ').find_map(|key| self.0[key].as_str()).unwrap_or_default()
    }

    /// `whole` is the config that holds this part.
    fn transformer(self, whole: &Value) -> Result<Transformer, ConfigError> {
        let layers = self.required(LAYERS)?;
        if layers > MAX_LAYERS {
            return Err(ConfigError::Impossible("num_hidden_layers"));
        }
        let windows = self.windows(layers as usize)?;
        let hidden = self.required("hidden_size n_embd d_model dim")?;
        let heads = self.required("num_attention_heads n_head n_heads num_heads")?;
        let kv_heads = self.size("num_key_value_heads num_kv_heads")?.unwrap_or(heads);
        // Falcon's newer layers ignore `multi_query`.
        let has_one_kv_head = self.0["multi_query"] == true && self.0["new_decoder_architecture"] != true;
        let kv_heads = if has_one_kv_head { 1 } else { kv_heads };
        if !heads.is_multiple_of(kv_heads) {
            return Err(ConfigError::Impossible("num_key_value_heads"));
        }
        let is_gated = self.is_gated();
        let intermediate = match self.size("intermediate_size_mlp intermediate_size n_inner ffn_dim hidden_dim")? {
            Some(width) => width,
            None if is_gated => self.required("intermediate_size moe_intermediate_size")?,
            None => hidden * self.size("mlp_ratio")?.unwrap_or(4),
        };
        let image_tokens = self.image_tokens();
        let is_encoder = image_tokens.is_some() || self.has("type_vocab_size sinusoidal_pos_embds projection_dim");
        Ok(Transformer {
            layers: layers as usize,
            hidden,
            intermediate,
            is_gated,
            has_gelu: self.has_gelu(),
            heads,
            kv_heads,
            head_dim: self.size("head_dim")?.unwrap_or(hidden.div_ceil(heads)),
            latent: self.latent()?,
            windows,
            experts: self.experts()?,
            vocabulary: self.size("vocab_size")?.or(Keys(whole).size("vocab_size")?).filter(|_| !is_encoder),
            image_tokens,
            quantisation: quantisation(self.0.get("quantization_config").unwrap_or(&whole["quantization_config"])),
        })
    }

    fn has_gelu(self) -> Option<bool> {
        let activation = self.text(ACTIVATION);
        (activation.starts_with("gelu") || activation == "silu").then_some(activation != "silu")
    }

    fn is_gated(self) -> bool {
        let activation = self.text(ACTIVATION);
        // Gemma's GELU has a gate, and only the keys that it shares with Llama tell it from BERT's.
        let is_like_llama = self.has("rms_norm_eps hidden_activation") || self.text("model_type").starts_with("gemma");
        ["silu", "swish"].contains(&activation)
            || activation.ends_with("glu")
            || (is_like_llama && activation != "relu2")
    }

    /// The patches of an image, and the class token unless the encoder is SigLIP's.
    fn image_tokens(self) -> Option<u64> {
        let side = self.size("image_size").ok()?? / self.size("patch_size").ok()??;
        Some((side * side).min(MAX_SIZE) + u64::from(!self.text("model_type").starts_with("siglip")))
    }

    fn windows(self, layers: usize) -> Result<Vec<Option<u64>>, ConfigError> {
        if self.has("mamba_d_state ssm_state_size state_size hybrid_override_pattern full_attention_interval") {
            return Err(ConfigError::Unsupported("a model with state-space or linear-attention layers"));
        }
        let window = self.size("sliding_window")?.filter(|_| self.0["use_sliding_window"] != false);
        if let Some(types) = self.0["layer_types"].as_array() {
            if types.len() < layers {
                return Err(ConfigError::Impossible("layer_types"));
            }
            let window_of = |layer: &Value| match layer.as_str() {
                Some("full_attention" | "attention") => Ok(None),
                Some("sliding_attention") => Ok(window),
                Some("chunked_attention") => self.size("attention_chunk_size"),
                _ => Err(ConfigError::Unsupported("a model with layers of another kind than attention")),
            };
            return types[..layers].iter().map(window_of).collect();
        }
        // Older Gemma configs leave their period of full layers to the library.
        let implied_period = match self.text("model_type") {
            "gemma2" => Some(2),
            "gemma3" | "gemma3_text" => Some(6),
            _ => None,
        };
        let period = self.0["sliding_window_pattern"].as_u64().filter(|&period| period > 0).or(implied_period);
        let full_layers = self.size("max_window_layers")?.unwrap_or(0);
        let is_full =
            |layer: u64| layer < full_layers || period.is_some_and(|period| (layer + 1).is_multiple_of(period));
        Ok((0..layers as u64).map(|layer| window.filter(|_| !is_full(layer))).collect())
    }

    fn latent(self) -> Result<Option<LatentAttention>, ConfigError> {
        let Some(kv_rank) = self.size("kv_lora_rank")? else { return Ok(None) };
        Ok(Some(LatentAttention {
            query_rank: self.size("q_lora_rank")?,
            kv_rank,
            plain_dim: self.required("qk_nope_head_dim")?,
            rotary_dim: self.required("qk_rope_head_dim")?,
            value_dim: self.required("v_head_dim")?,
        }))
    }

    fn experts(self) -> Result<Option<Experts>, ConfigError> {
        let Some(count @ 2..) = self.size("num_local_experts n_routed_experts num_experts")? else { return Ok(None) };
        let top_k = self.required("num_experts_per_tok experts_per_token moe_top_k")?;
        if top_k > count {
            return Err(ConfigError::Impossible("num_experts_per_tok"));
        }
        let width = self.size("moe_intermediate_size")?.map_or_else(|| self.required("intermediate_size"), Ok)?;
        // Llama 4 has one shared expert, which its config does not count.
        let shared =
            self.size("n_shared_experts num_shared_experts")?.unwrap_or(self.has("intermediate_size_mlp").into());
        Ok(Some(Experts {
            count,
            top_k,
            width,
            shared_width: self.size("shared_expert_intermediate_size")?.unwrap_or((shared * width).min(MAX_SIZE)),
            dense_layers: self.size("first_k_dense_replace")?.unwrap_or(0) as usize,
            period: self.size("decoder_sparse_step interleave_moe_layer_step")?.unwrap_or(1) as usize,
        }))
    }
}

fn quantisation(config: &Value) -> Option<Quantisation> {
    let keys = Keys(config);
    let method = format!("{} {}", keys.text("quant_method"), keys.text("quant_algo")).to_lowercase();
    // compressed-tensors describes its formats in groups, of which the first covers the linear layers.
    let group = config["config_groups"].as_object().and_then(|groups| groups.values().next()).unwrap_or(&Value::Null);
    let weight_bits = match config["bits"].as_u64().or(group["weights"]["num_bits"].as_u64()) {
        Some(bits) => bits,
        None if method.contains("fp4") || config["load_in_4bit"] == true => 4,
        None if method.contains("fp8") || config["load_in_8bit"] == true => 8,
        None => return None,
    };
    let spared = ["modules_to_not_convert", "ignore", "exclude_modules"].map(|key| config[key].as_array());
    let mut spared = spared.into_iter().flatten().flatten().filter_map(Value::as_str);
    (1..=8).contains(&weight_bits).then(|| Quantisation {
        weight_bits,
        has_narrow_activations: method.contains("fp8")
            || method.contains("nvfp4")
            || group["input_activations"].is_object(),
        spares_attention: spared.any(|module| module.contains("self_attn")),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A dense model of four layers, with some keys added or replaced.
    fn read(changes: Value) -> Result<Transformer, ConfigError> {
        let mut config = json!({
            "num_hidden_layers": 4, "hidden_size": 512, "intermediate_size": 1024, "num_attention_heads": 8,
            "hidden_act": "silu", "vocab_size": 1000,
        });
        config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        Ok(transformers(&config)?.remove(0))
    }

    #[test]
    fn a_config_is_told_from_a_trace_that_quotes_one() {
        assert!(Model::is_config(b"\n{\n  \"architectures\": [\"LlamaForCausalLM\"],"));
        assert!(!Model::is_config(br#"{"schemaVersion": 1, "config": {"hidden_size": 4096}"#));
        assert!(!Model::is_config(br#"[{"hidden_size": 4096}]"#));
    }

    #[test]
    fn each_family_says_which_layers_have_a_window() {
        let windows = |changes| read(changes).unwrap().windows;
        let (full, short) = (None, Some(128));
        assert_eq!(windows(json!({"sliding_window": 128})), [short; 4]);
        assert_eq!(windows(json!({"sliding_window": 128, "use_sliding_window": false})), [full; 4]);
        assert_eq!(windows(json!({"sliding_window": 128, "max_window_layers": 3})), [full, full, full, short]);
        assert_eq!(windows(json!({"sliding_window": 128, "model_type": "gemma2"})), [short, full, short, full]);
        assert_eq!(windows(json!({"sliding_window": 128, "sliding_window_pattern": 3})), [short, short, full, short]);
        let types = ["full_attention", "sliding_attention", "sliding_attention", "full_attention"];
        assert_eq!(windows(json!({"sliding_window": 128, "layer_types": types})), [full, short, short, full]);
    }

    #[test]
    fn multi_query_means_one_key_head_except_in_newer_falcons() {
        let heads = |is_newer| json!({"multi_query": true, "num_kv_heads": 4, "new_decoder_architecture": is_newer});
        assert_eq!([false, true].map(|is_newer| read(heads(is_newer)).unwrap().kv_heads), [1, 4]);
    }

    #[test]
    fn gelu_has_a_gate_only_beside_an_rms_norm() {
        assert!(!read(json!({"hidden_act": "gelu", "layer_norm_eps": 1e-5})).unwrap().is_gated);
        assert!(read(json!({"hidden_act": "gelu_pytorch_tanh", "rms_norm_eps": 1e-6})).unwrap().is_gated);
    }

    #[test]
    fn a_nested_text_config_comes_before_the_vision_encoder() {
        let stack = |layers: u64| json!({"num_hidden_layers": layers, "hidden_size": 64, "num_attention_heads": 2});
        let mut vision = stack(3);
        (vision["image_size"], vision["patch_size"]) = (224.into(), 16.into());
        let config = json!({"text_config": stack(2), "vision_config": vision, "vocab_size": 99});
        let found: Vec<_> =
            transformers(&config).unwrap().iter().map(|it| (it.layers, it.vocabulary, it.image_tokens)).collect();
        assert_eq!(found, [(2, Some(99), None), (3, None, Some(14 * 14 + 1))]);
    }

    #[test]
    fn quantisation_is_read_in_each_spelling() {
        let bits = |config: Value| {
            let found = read(json!({"quantization_config": config})).unwrap().quantisation?;
            Some((found.weight_bits, found.has_narrow_activations))
        };
        assert_eq!(bits(json!({"quant_method": "awq", "bits": 4})), Some((4, false)));
        assert_eq!(bits(json!({"quant_method": "fp8"})), Some((8, true)));
        assert_eq!(bits(json!({"quant_method": "mxfp4"})), Some((4, false)));
        assert_eq!(bits(json!({"quant_method": "modelopt", "quant_algo": "NVFP4"})), Some((4, true)));
        let group = json!({"weights": {"num_bits": 8}, "input_activations": {"num_bits": 8}});
        assert_eq!(bits(json!({"config_groups": {"group_0": group}})), Some((8, true)));
        assert_eq!(bits(json!({"quant_method": "other"})), None);
    }

    #[test]
    fn a_refusal_names_its_cause() {
        assert_eq!(read(json!({"hidden_size": null})), Err(ConfigError::Lacks("hidden_size")));
        for size in [json!(-1), json!("512"), json!(1e30), json!(u64::MAX), json!([512])] {
            assert_eq!(read(json!({"hidden_size": size})), Err(ConfigError::Impossible("hidden_size")));
        }
        assert_eq!(read(json!({"num_key_value_heads": 3})), Err(ConfigError::Impossible("num_key_value_heads")));
        let too_few = json!({"num_experts": 2, "num_experts_per_tok": 3});
        assert_eq!(read(too_few), Err(ConfigError::Impossible("num_experts_per_tok")));
        assert!(matches!(read(json!({"layer_types": vec!["linear_attention"; 4]})), Err(ConfigError::Unsupported(_))));
        assert!(matches!(read(json!({"is_encoder_decoder": true})), Err(ConfigError::Unsupported(_))));
    }
}
