//! Fills a [`Report`] from one GPU's analysis and findings.

mod bottleneck;
mod checks;
mod folded_layer;
mod from_counters;
mod from_simulation;
mod identity;
mod inference;
mod kernel_work;
mod launches;
mod no_timeline;
mod notices;
mod operations;
mod overview;
mod scorecard;
mod step_figures;
mod step_series;
mod steps;
#[cfg(test)]
mod tests;

use super::auxiliary::MergedTables;
use crate::analysis::replay::ReplayProgram;
use crate::analysis::{self, Analysis};
use crate::findings::{self, Context};
use crate::fixes::experiments::ExperimentResult;
use crate::fixes::{self, Advice, Diagnoses, Kept};
use crate::hardware::{Detection, Device};
use crate::model::Model;
use crate::report::{Findings, GpuChoice, Notice, Ranks, Report, SCHEMA_VERSION, Scope};
use crate::trace::{Gpu, Trace};
pub use from_counters::of_table;
pub use from_simulation::of_simulation;
pub use notices::contradicted_device;

/// Everything that a report is built from: one GPU of one trace, and what came with it.
pub struct ReportInputs<'a> {
    pub file: &'a str,
    pub trace: &'a Trace,
    pub gpu: &'a Gpu,
    pub analysis: &'a Analysis,
    /// The same before a filter narrowed it, or else `analysis` itself. `program` replays this one.
    pub unfiltered: &'a Analysis,
    /// The analysis of the whole window, of which `analysis` may cover only a part.
    pub whole: &'a Analysis,
    pub program: Option<&'a ReplayProgram>,
    pub results: &'a [ExperimentResult],
    /// Counters that came with the trace, and their files.
    pub counters: Option<&'a MergedTables>,
    /// The other GPU to replay the step on.
    pub project: Option<&'a Device>,
    pub gpus: Vec<GpuChoice>,
    pub selected_gpu: usize,
    pub ranks: Option<Ranks>,
    /// Notices about the other files that were opened.
    pub notices: Vec<Notice>,
}

/// Builds the report. It also returns what What if and the experiments need later.
pub fn build(inputs: ReportInputs, device: Detection) -> (Report, Kept) {
    let ReportInputs { trace, gpu, analysis, .. } = inputs;
    let context_of = |analysis| {
        Context::new(trace, gpu, analysis, device.peaks.as_ref()).with_ranks(inputs.ranks.as_ref(), inputs.selected_gpu)
    };
    let context = context_of(analysis);
    // Idle time, overlap and predictions depend on all the work of a step, so a filter leaves them alone.
    let unfiltered = analysis.filter.is_some().then(|| context_of(inputs.unfiltered));
    let of_step = unfiltered.as_ref().unwrap_or(&context);
    let opportunities = analysis::fusion::select(analysis, context.device);
    let diagnosed = findings::compute::findings(&context, &opportunities);
    let (system, system_checks) = findings::system::findings(of_step);
    let mut findings = Findings {
        compute: diagnosed.iter().map(|diagnosed| diagnosed.finding.clone()).collect(),
        fusion: opportunities.iter().map(|opportunity| findings::fusion::finding(&context, opportunity)).collect(),
        system: system.iter().map(|flagged| flagged.finding.clone()).collect(),
    };

    let launch_analysis = launches::LaunchAnalysis::of_trace(&context, inputs.counters.map(|counters| &counters.table));
    let diagnoses =
        Diagnoses { compute: &diagnosed, fusion: &opportunities, system: &system, kernels: &launch_analysis.diagnosed };
    let advice = match analysis.filter {
        None => fixes::advise(&context, inputs.program, diagnoses, inputs.results, &mut findings),
        Some(_) => Advice { summary: overview::WITHOUT_FIXES.to_owned(), ..Advice::default() },
    };
    let figures = step_figures::StepFigures::of(of_step, inputs.program);
    let projection = inputs.project.and_then(|other| fixes::project(of_step, inputs.program, other));

    let mut operations = operations::operations(&context);
    operations::link_findings(&mut operations, analysis, &opportunities, &findings.compute);

    let coverage = checks::ModelCoverage::of(&context);
    let top_operations = findings::compute::top_operations(&context, &findings.compute);
    let top_bottleneck = findings::compute::top_bottleneck(&context, &top_operations);
    let high_variance = checks::high_variance(&context);
    let captures = analysis.capture_matches.captures_used.iter().map(|&capture| trace.captures[capture].file.clone());
    let counter_files = inputs.counters.into_iter().flat_map(|counters| counters.files.iter().cloned());
    let model = identity::identify(&context, &coverage);
    let inference = inference::describe(&context, &coverage, &model);
    let config = analysis.inference.workload.model.as_ref().and_then(Model::file).map(str::to_owned);
    let mut notices = notices::of(&context, &device, &coverage, inference.as_ref());
    notices.extend(inputs.project.filter(|_| projection.is_none()).map(notices::without_projection));
    let mut report = Report {
        schema_version: SCHEMA_VERSION,
        app_version: env!("CARGO_PKG_VERSION").to_owned(),
        verdict: advice.headline.unwrap_or_else(|| overview::verdict(&context)),
        summary: overview::summary(&context, &advice.summary, &coverage),
        scorecard: figures.scorecard,
        phases: figures.phases,
        ranges: figures.ranges,
        layers: figures.layers,
        step_series: step_series::series(trace, inputs.whole),
        profiler_overhead: figures.overhead,
        projection,
        scope: Scope {
            files: [inputs.file.to_owned()].into_iter().chain(captures).chain(counter_files).chain(config).collect(),
            synthetic: trace.synthetic,
            gpus: inputs.gpus,
            selected_gpu: inputs.selected_gpu,
            device_kind: context.device_kind(),
            window: overview::window(of_step),
            filter: analysis.filter.clone(),
        },
        model,
        gpu_events: overview::event_counts(gpu),
        timeline_ms: Some(analysis.timeline.in_millis()),
        timeline_percent: Some(analysis.timeline.in_percent()),
        top_bottleneck,
        breakdown: analysis.timeline.breakdown(),
        idle_causes: overview::idle_causes(analysis),
        serving: overview::serving(&context),
        steps: steps::steps(inputs.whole, inputs.unfiltered),
        next_lever: advice.lever,
        fixes: advice.fixes,
        follow_ups: advice.follow_ups,
        open_question: advice.open_question,
        predictions: advice.predictions,
        collectives: advice.collectives,
        replay_error_percent: inputs.program.map(|program| program.error_percent),
        top_operations,
        roofline: operations::roofline(&operations, context.device),
        failed_analyses: checks::failures(&context),
        checks: [checks::kernel_checks(&context, &coverage, &findings, &high_variance), system_checks].concat(),
        high_variance,
        notices: [inputs.notices, notices, advice.notices].concat(),
        modelled_percent: (context.analysis.rows.iter().any(|row| row.totals.compute_time > 0))
            .then_some(coverage.modelled),
        inference,
        kernels: launch_analysis.kernels(),
        kernel_analysis: Default::default(),
        bottleneck: Default::default(),
        operations,
        findings,
        ranks: inputs.ranks.clone(),
        device: device.clone(),
        comparison: None,
        prediction_check: None,
    };
    kernel_work::add_to(&mut report.kernels, &context);
    launch_analysis.add_to(&mut report);
    report.bottleneck = bottleneck::timeline::summarise(&report, analysis);
    (report, advice.kept)
}
