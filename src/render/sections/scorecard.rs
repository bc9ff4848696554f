//! Step time, throughput and utilisation. The page shows those of one trace in its summary.

use super::{Chapter, Content, Position, Section};
use crate::hardware::Basis;
use crate::render::blocks::{Block, Cell, Figure, Table};
use crate::report::{ComparedTrace, CountSource, Report, Scorecard};
use crate::text::{
    UNKNOWN, amount, bandwidth, count, counted, duration_ms, flop_rate, percentage, precise_percentage, short,
};

pub const SECTION: Section = Section {
    id: "scorecard",
    title: "Scorecard",
    chapter: Some(Chapter { heading: "Scorecard", position: Position::Opening }),
    build,
};

/// With the work of less kernel time than this known, a utilisation is marked as a lower bound.
const WHOLE_PERCENT: f64 = 95.0;
/// Less inferred work than this does not make a figure an inferred one.
const MIN_INFERRED_PERCENT: f64 = 5.0;

/// The place among the scores of the one whose label depends on what is counted.
const THROUGHPUT: usize = 1;

/// One figure of the scorecard.
#[derive(Clone)]
pub struct Score {
    pub label: &'static str,
    /// `None` if it is unknown. The definition then says how to get it.
    pub value: Option<String>,
    /// A few words on what it rests on.
    pub remark: String,
    pub definition: String,
}

fn build(report: &Report) -> Option<Content> {
    if let Some(comparison) = &report.comparison {
        return side_by_side(&comparison.traces).map(|table| Content::new(vec![table]).with_note("Of a steady step"));
    }
    let figures = scores(report.scorecard.as_ref()?).into_iter().map(Figure::from).collect();
    let mut blocks = vec![Block::Figures(figures)];
    blocks.extend(report.profiler_overhead.as_ref().map(|overhead| Block::Note(overhead.account.clone())));
    Some(Content::new(blocks).on_page_if(false))
}

impl From<Score> for Figure {
    fn from(score: Score) -> Self {
        Self { label: score.label, value: score.value.unwrap_or(UNKNOWN.to_owned()), definition: score.definition }
    }
}

fn side_by_side(traces: &[ComparedTrace; 2]) -> Option<Block> {
    let mut sides = [scores(traces[0].scorecard.as_ref()?), scores(traces[1].scorecard.as_ref()?)];
    for (side, other) in [(0, 1), (1, 0)] {
        if sides[side][THROUGHPUT].value.is_none() {
            sides[side][THROUGHPUT].label = sides[other][THROUGHPUT].label;
        }
    }
    let mut labels: Vec<&'static str> = Vec::new();
    for score in sides.iter().flatten() {
        if !labels.contains(&score.label) {
            labels.push(score.label);
        }
    }
    let cell = |scores: Vec<Score>| {
        move |label: &&'static str| {
            let score = scores.iter().find(|score| score.label == *label)?;
            Some(score.value.clone().map(Cell::text).unwrap_or_default().with_remark(score.remark.clone()))
        }
    };
    let [first, second] = sides;
    let table = Table::of("Scorecard of both traces", labels).text("Figure", |label| Cell::text(*label));
    Some(table.number("Trace 1", cell(first)).number("Trace 2", cell(second)).block())
}

/// The figures that fit the workload. A decode step has its time per output token in place of the MFU.
pub fn scores(card: &Scorecard) -> Vec<Score> {
    vec![step_time(card), throughput(card), time_per_output_token(card).unwrap_or_else(|| mfu(card)), mbu(card)]
}

/// The known figures in one sentence.
pub fn in_words(card: &Scorecard) -> String {
    let known = scores(card).into_iter().filter_map(|score| Some(format!("{} {}", score.label, score.value?)));
    known.collect::<Vec<_>>().join("; ") + "."
}

fn step_time(card: &Scorecard) -> Score {
    let (remark, what) = match card.steps {
        _ if card.is_whole_window => (
            "the whole window, as nothing repeats".to_owned(),
            "nothing repeats, so this is the whole window".to_owned(),
        ),
        1 => ("measured, one step".to_owned(), "the one steady step".to_owned()),
        steps => (
            format!("measured, mean of {}", count(steps as u64)),
            format!("the mean of {}", counted(steps as u64, "steady step")),
        ),
    };
    Score {
        label: "Step time",
        value: Some(duration_ms(card.step_ms)),
        remark,
        definition: format!("Measured: {what} on this GPU, without one-off gaps and the profiler's own stalls."),
    }
}

fn throughput(card: &Scorecard) -> Score {
    let (label, noun, per_step, per_s) =
        match (card.tokens_per_step.zip(card.tokens_per_s), card.samples_per_step.zip(card.samples_per_s)) {
            (Some((per_step, per_s)), _) => ("Tokens a second", "token", per_step, per_s),
            (_, Some((per_step, per_s))) => ("Samples a second", "sample", per_step, per_s),
            _ => return unknown("Tokens or samples a second", card.without_throughput.as_deref()),
        };
    let (word, source) = match card.counted_from {
        Some(CountSource::Annotations) => ("measured", "Measured: the serving engine's annotations give"),
        Some(CountSource::Inferred) => ("inferred", "Inferred: the sizes of the model and its launches give"),
        Some(CountSource::User) => ("as given", "As given: the options give"),
        _ => ("from shapes", "Measured: the recorded shapes give"),
    };
    let batch = format!("{} a step", counted(per_step.round() as u64, noun));
    Score {
        label,
        value: Some(amount(per_s, if per_s < 100.0 { 1 } else { 0 })),
        remark: format!("{batch}, {word}"),
        definition: format!(
            "{source} {batch} on this GPU, with any prompts and padding. GPUs that share a layer share its {noun}s."
        ),
    }
}

fn time_per_output_token(card: &Scorecard) -> Option<Score> {
    let context = card.mean_context.map(|tokens| format!(", context {}", amount(tokens, 0))).unwrap_or_default();
    let remark = format!("batch {}{context}", short(card.decode_batch?));
    Some(Score {
        label: "Time per output token",
        value: Some(duration_ms(card.time_per_output_token_ms?)),
        definition: format!("Measured: the median time of a decode step, at {remark}. Queueing is not in a trace."),
        remark,
    })
}

fn mfu(card: &Scorecard) -> Score {
    let (Some(mfu), Some(peak)) = (card.mfu_percent, card.peak) else {
        return unknown("MFU", card.without_mfu.as_deref());
    };
    let against = format!("{} {} {}", flop_rate(peak.tflops), basis_word(peak.basis), peak.precision.name());
    let mut score = utilisation(card, "MFU", mfu, "matrix FLOPs", &against, "dense peak");
    if let Some(hfu) = card.hfu_percent.filter(|&hfu| hfu > mfu) {
        score.remark += &format!("; HFU {}", precise_percentage(hfu));
        score.definition += &format!(" With the recomputed forward passes, the HFU is {}.", precise_percentage(hfu));
    }
    if let Some(achievable) = card.achievable_mfu_percent {
        score.definition +=
            &format!(" It is {} of the best rate that a benchmark has reached.", precise_percentage(achievable));
    }
    score
}

fn mbu(card: &Scorecard) -> Score {
    let (Some(mbu), Some(gb_s), Some(basis)) = (card.mbu_percent, card.bandwidth_gb_s, card.bandwidth_basis) else {
        return unknown("MBU", card.without_mbu.as_deref());
    };
    utilisation(card, "MBU", mbu, "ideal bytes", &format!("{} {}", bandwidth(gb_s), basis_word(basis)), "bandwidth")
}

fn utilisation(card: &Scorecard, label: &'static str, percent: f64, work: &str, against: &str, limit: &str) -> Score {
    let (word, lead) =
        if card.inferred_percent >= MIN_INFERRED_PERCENT { ("inferred", "Inferred") } else { ("modelled", "Modelled") };
    let mut definition = format!("{lead}: the step's {work} over its time, against the {against} {limit}.");
    let is_partial = card.modelled_percent < WHOLE_PERCENT;
    if is_partial {
        definition += &format!(
            " The work of {} of kernel time is unknown and left out.",
            percentage(100.0 - card.modelled_percent)
        );
    }
    let value = format!("{}{}", if is_partial { "≥ " } else { "" }, precise_percentage(percent));
    Score { label, value: Some(value), remark: format!("of {against}, {word}"), definition }
}

fn unknown(label: &'static str, reason: Option<&str>) -> Score {
    Score { label, value: None, remark: "unknown".to_owned(), definition: reason.unwrap_or_default().to_owned() }
}

fn basis_word(basis: Basis) -> &'static str {
    match basis {
        Basis::Achievable => "achievable",
        Basis::DataSheet => "data-sheet",
        Basis::Estimate => "estimated",
        Basis::User => "given",
    }
}
