//! Decides what a result says about the gain that was predicted.

use super::Experiment;
use super::result::{ExperimentResult, OutputCheck, Role, Time, Variant};
use crate::text::{duration, precise_percentage};

/// Fewer rounds give no usable spread.
const MIN_ROUNDS: u32 = 5;
/// A smaller gain is no evidence: clocks drift by this much between runs, however tight one run's spread is.
const MIN_GAIN_PERCENT: f64 = 2.0;
const MIN_SPEEDUP: f64 = 1.0 + MIN_GAIN_PERCENT / 100.0;
const MAX_QUOTED_CHARS: usize = 400;
const MAX_QUOTED_ITEMS: usize = 12;

/// What a result says about a predicted gain. `speedup` is the baseline's time over the best valid candidate's.
/// `detail` is whole sentences and `reason` a clause; both quote the result file, so they are untrusted text.
#[derive(Clone, Debug, PartialEq)]
pub enum Judgement {
    Supported { speedup: f64, detail: String },
    Refuted { speedup: f64, detail: String },
    Diagnostic { detail: String },
    NotEvidence { reason: String },
}

impl ExperimentResult {
    pub fn judge(&self, experiment: &Experiment) -> Judgement {
        self.applies_to(experiment)
            .and_then(|()| self.weigh(experiment))
            .unwrap_or_else(|reason| Judgement::NotEvidence { reason })
    }

    /// The result without the candidates that stand for another fix than the one with this id.
    pub fn for_fix(&self, id: &str) -> Self {
        let other = match id {
            "tf32" => "bf16",
            "mixed-precision" => "tf32",
            _ => return self.clone(),
        };
        Self {
            variants: self.variants.iter().filter(|variant| variant.name != other).cloned().collect(),
            ..self.clone()
        }
    }

    /// Checks that the result was measured under the experiment's conditions. The error is a clause that says why not.
    fn applies_to(&self, experiment: &Experiment) -> Result<(), String> {
        let Some(vendor) = self.device.vendor else { return Err("it ran on a CPU".into()) };
        if self.id != experiment.id() {
            return Err("it is the result of another experiment".into());
        }
        if self.reduced {
            return Err("it ran at reduced sizes".into());
        }
        let ran_on = quoted(&self.device.name);
        if let Some(name) = traced_device(experiment).filter(|name| letters(name) != letters(&self.device.name)) {
            return Err(format!("it ran on {ran_on}, and the trace on {}", quoted(name)));
        }
        if experiment.vendor.is_some_and(|traced| traced != vendor) {
            return Err(format!("it ran on {ran_on}, and the trace on another vendor's device"));
        }
        if self.variants.iter().filter_map(|variant| variant.time).any(|time| time.rounds < MIN_ROUNDS) {
            return Err(format!("it has fewer than {MIN_ROUNDS} rounds, so its spread is unknown"));
        }
        Ok(())
    }

    /// Sets the best valid candidate against the baseline. The error is a clause that says why that cannot be done.
    fn weigh(&self, experiment: &Experiment) -> Result<Judgement, String> {
        let with_role = |role| self.variants.iter().filter(move |variant| variant.role == role);
        if with_role(Role::Candidate).next().is_none() {
            return self.diagnose(experiment);
        }
        let baseline = with_role(Role::Baseline).next().ok_or("it has no baseline")?;
        let before = baseline.valid_time()?;
        let valid = with_role(Role::Candidate).filter_map(|variant| Some((variant, variant.valid_time().ok()?)));
        let fault = with_role(Role::Candidate).find_map(|variant| variant.valid_time().err());
        let Some((best, after)) = valid.min_by(|(_, a), (_, b)| a.median_us.total_cmp(&b.median_us)) else {
            return Err(fault.unwrap_or_default());
        };

        let speedup = before.median_us / after.median_us;
        let mut sentences = vec![format!("{} against {}.", best.timed(after), baseline.timed(before))];
        if after.high_us < before.low_us && speedup >= MIN_SPEEDUP {
            if let Some(fault) = fault {
                sentences.push(format!("Left out: {fault}."));
            }
            return Ok(Judgement::Supported { speedup, detail: self.detail(sentences, experiment) });
        }
        // The candidate that failed may be the one that would have won.
        if let Some(fault) = fault {
            return Err(fault);
        }
        sentences.push(if after.low_us > before.high_us {
            "The change is slower.".to_owned()
        } else {
            format!("The difference is inside the spread, or under {MIN_GAIN_PERCENT}%.")
        });
        Ok(Judgement::Refuted { speedup, detail: self.detail(sentences, experiment) })
    }

    /// Judges a result that has no candidate, and so can only report what it observed.
    fn diagnose(&self, experiment: &Experiment) -> Result<Judgement, String> {
        let failed = self.variants.iter().find(|variant| variant.check == OutputCheck::Failed);
        if let Some(variant) = failed {
            variant.valid_time()?;
        }
        if self.observations.is_empty() {
            let fault = self.variants.iter().find_map(|variant| variant.valid_time().err());
            return Err(fault.unwrap_or_else(|| "it holds no measurement".into()));
        }
        Ok(Judgement::Diagnostic { detail: self.detail(Vec::new(), experiment) })
    }

    fn detail(&self, mut sentences: Vec<String>, experiment: &Experiment) -> String {
        sentences.extend(self.observations.iter().take(MAX_QUOTED_ITEMS).map(|text| quoted(text)));
        sentences.push(format!("Measured on {}: {}.", quoted(&self.device.name), quoted(&self.timing_scope)));
        if traced_device(experiment).is_none() {
            sentences.push("The trace does not name its device, so check that this is the same kind.".into());
        }
        sentences.extend(self.notes.iter().take(MAX_QUOTED_ITEMS).map(|text| quoted(text)));
        sentences.join(" ")
    }
}

impl Variant {
    /// Its time, if it ran and its output can be trusted. The error is a clause that says why not.
    fn valid_time(&self) -> Result<Time, String> {
        let name = quoted(&self.name);
        match (self.time, self.check, self.role) {
            (_, OutputCheck::Failed, _) => Err(format!("the output of \"{name}\" did not match")),
            (None, ..) => {
                Err(format!("\"{name}\" did not run ({})", quoted(self.error.as_deref().unwrap_or("no error given"))))
            }
            (_, OutputCheck::Unchecked, Role::Candidate) => Err(format!("the output of \"{name}\" was not checked")),
            (Some(time), ..) => Ok(time),
        }
    }

    /// A phrase with its name, its median time and its spread.
    fn timed(&self, time: Time) -> String {
        let spread = precise_percentage(100.0 * (time.high_us - time.low_us) / time.median_us);
        format!("{} for \"{}\" (spread {spread})", duration(time.median_us * 1e3), quoted(&self.name))
    }
}

fn traced_device(experiment: &Experiment) -> Option<&str> {
    experiment.device_name.as_deref().filter(|name| !letters(name).is_empty())
}

/// A device's name reduced for comparison. Drivers differ in case, spacing and whether they put the vendor first.
fn letters(device_name: &str) -> String {
    let letters: String = device_name.to_lowercase().chars().filter(char::is_ascii_alphanumeric).collect();
    letters.trim_start_matches("nvidia").trim_start_matches("amd").to_owned()
}

/// Text from a result file, cut short and without control characters.
fn quoted(text: &str) -> String {
    text.chars().take(MAX_QUOTED_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
