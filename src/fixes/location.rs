//! Names the place in the program that a fix changes.

use super::step::StepEvent;
use crate::analysis::origin::{class_name, is_module, is_pytorch, is_source};
use crate::analysis::tree::NodeKind;
use crate::cost::StepAnnotation;
use crate::findings::Context;
use crate::text::{code, short_frame, short_kernel};
use crate::trace::{Framework, Interval, Nanos, Span};

/// Packages and standard modules that only carry out what their caller asked for.
const PLUMBING: &str = "numpy/ scipy/ PIL/ triton/ threading.py contextlib.py runpy.py queue.py selectors.py \
    multiprocessing/ concurrent/ asyncio/ importlib/ functools.py tqdm/";
/// Packages whose frames say what is going on, but are not the user's own code.
const LIBRARIES: &str = "transformers/ diffusers/ timm/ torchvision/ torchaudio/ torchrec/ torchao/ torchdata/ vllm/ \
    sglang/ aiter/ flash_attn/ flashinfer/ accelerate/ datasets/ peft/ trl/ deepspeed/ megatron/ lightning/ \
    pytorch_lightning/ apex/ transformer_engine/ xfuser/ einops/";
/// Ranges that the framework writes, and that name no place in the program.
const FRAMEWORK_RANGES: [&str; 4] = ["ProfilerStep#", "nccl:", "## Call CompiledFxGraph", "Torch-Compiled Region"];

/// The op or kernel of an event, with its module and frames, or else the range around its launch.
pub fn of_event(context: &Context, each: &StepEvent) -> String {
    let Context { trace, analysis, .. } = *context;
    let what = match each.row().filter(|row| !row.synthetic) {
        Some(row) => code(&row.name),
        None => code(&short_kernel(each.name())),
    };
    let node = each.event.node().map(|node| analysis.origins.forward_or_self(node));
    let ancestors = node.into_iter().flat_map(|node| analysis.tree.ancestry(node)).map(|at| &analysis.tree.nodes[at]);
    let frames: Vec<&str> =
        ancestors.filter(|node| node.kind == NodeKind::Frame).map(|node| &trace.strings[node.name]).collect();
    let module = frames.iter().find(|frame| is_module(frame)).map(|frame| format!(" in {}", code(class_name(frame))));
    let around = match (functions(&frames), each.event.launch()) {
        (Some(functions), _) => Some(format!(", under {functions}")),
        (None, Some(launch)) => {
            let time = launch.start(trace);
            range_around(context, launch.thread, Interval::new(time, time + 1)).map(|range| format!(", inside {range}"))
        }
        (None, None) => None,
    };
    let lacks_stacks =
        frames.is_empty() && each.event.node().is_some() && trace.threads.iter().all(|thread| thread.frames.len() == 0);
    let hint = if lacks_stacks && trace.capabilities.framework == Some(Framework::PyTorch) {
        " (record with `with_stack=True` for the line)"
    } else {
        ""
    };
    format!("{what}{}{}{hint}", module.unwrap_or_default(), around.unwrap_or_default())
}

/// The code in which a thread spends most of an interval. Of a model, it names the outermost module and its caller.
pub fn of_host_time(context: &Context, thread: usize, times: Interval) -> Option<String> {
    let strings = &context.trace.strings;
    let mut spans: Vec<Span> =
        context.trace.threads[thread].frames.iter_until(times.end).filter(|span| fills(span, times)).collect();
    spans.sort_by_key(|span| span.end - span.start);
    let frames: Vec<&str> = spans.iter().map(|span| &strings[span.name]).collect();
    let outermost_module = frames.iter().rposition(|frame| is_module(frame));
    match (outermost_module, functions(&frames[outermost_module.unwrap_or(0)..])) {
        (Some(at), Some(functions)) => Some(format!("{}, under {functions}", code(class_name(frames[at])))),
        (Some(at), None) => Some(code(class_name(frames[at]))),
        (None, functions) => functions.or_else(|| range_around(context, thread, times)),
    }
}

/// Of `frames`, which run from the innermost outwards, the nearest outside PyTorch and the nearest of the user's own.
fn functions(frames: &[&str]) -> Option<String> {
    let mut sources = frames.iter().filter(|frame| is_source(frame) && !is_pytorch(frame) && !is_in(frame, PLUMBING));
    let nearest = sources.clone().next()?;
    let is_own = |frame: &&&str| !is_in(frame, LIBRARIES) && !frame.contains("-packages/");
    Some(match sources.find(is_own).filter(|own| own != &nearest) {
        Some(own) => format!("{}, called from {} (`def` lines)", code(short_frame(nearest)), code(short_frame(own))),
        None => format!("{} (the `def` line)", code(short_frame(nearest))),
    })
}

fn is_in(frame: &str, packages: &str) -> bool {
    let path = frame.replace('\\', "/");
    packages.split(' ').any(|package| path.starts_with(package) || path.contains(&format!("/{package}")))
}

fn fills(span: &Span, times: Interval) -> bool {
    let shared: Nanos = span.end.min(times.end) - span.start.max(times.start);
    2 * shared > times.length()
}

/// The innermost named range that fills most of an interval.
fn range_around(context: &Context, thread: usize, times: Interval) -> Option<String> {
    let strings = &context.trace.strings;
    let names_a_place = |span: &Span| {
        let name = &strings[span.name];
        !FRAMEWORK_RANGES.iter().any(|prefix| name.starts_with(prefix)) && StepAnnotation::parse(name).is_none()
    };
    let ranges = context.trace.threads[thread].annotations.iter().filter(|span| fills(span, times));
    let innermost = ranges.filter(names_a_place).min_by_key(|span| span.end - span.start)?;
    Some(format!("the range {}", code(strings[innermost.name].trim())))
}
