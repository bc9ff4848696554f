//! A readable listing of all that an import keeps. The fuzz target includes this file too.

use crate::import::{Imported, Importer, Refusal};
use crate::trace::{Geometry, Nanos, RecordId, Scope, TextId, Trace};

pub fn import<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> Result<Imported, Refusal> {
    let mut importer = Importer::default();
    chunks.into_iter().try_for_each(|chunk| importer.feed(chunk))?;
    importer.finish()
}

/// The listing and the issues, or the refusal.
pub fn outcome<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> String {
    match import(chunks) {
        Ok(Imported::Trace(trace)) => format!("{}\n{:?}", dump(&trace).join("\n"), trace.issues),
        Ok(Imported::Kernels(table)) => format!("{table:?}"),
        Ok(Imported::Model(transformers)) => format!("{transformers:?}"),
        Ok(Imported::Simulation(totals)) => format!("{totals:?}"),
        Ok(Imported::CaptureManifest(entries)) => format!("{entries:?}"),
        Err(refusal) => refusal.to_string(),
    }
}

/// One line for each header record and each event. Times are in nanoseconds.
pub fn dump(trace: &Trace) -> Vec<String> {
    let text = |id: TextId| &trace.strings[id];
    let span = |start: Nanos, end: Nanos, name: TextId| format!("{start}+{} `{}`", end - start, text(name));
    let geometry = |id: RecordId<Geometry>| match trace.geometries.get(id) {
        none if none == Geometry::default() => String::new(),
        some => format!(" {}x{} regs {} shared {:?}", some.blocks, some.threads, some.registers, some.shared_bytes),
    };
    let mut lines: Vec<String> = trace.devices.iter().map(|device| format!("{device:?}")).collect();
    lines.extend(trace.rank.map(|rank| format!("rank {rank}")));
    for thread in &trace.threads {
        let track = format!("{}thread {}/{}", prefix(&thread.scope), thread.process, thread.id);
        for (kind, spans) in [("frame", &thread.frames), ("range", &thread.annotations)] {
            lines.extend(spans.iter().map(|s| format!("{track} {kind} {} #{}", span(s.start, s.end, s.name), s.order)));
        }
        lines.extend(thread.ops.iter().map(|op| {
            let shape = trace.shapes.get(op.shape);
            let lists = [shape.dims, shape.types, shape.strides, shape.values].map(text).join(" ");
            let sequence = op.sequence.map(|number| format!(" seq {}", number.get() - 1)).unwrap_or_default();
            format!("{track} op {} #{}{sequence} {lists}", span(op.start, op.end, op.name), op.order).trim_end().into()
        }));
        lines.extend(thread.calls.iter().map(|call| {
            let launch = format!("{}{}", text(call.kernel), geometry(call.geometry));
            let call = format!("{} ->{}", span(call.start, call.end, call.name), call.correlation);
            format!("{track} call {call} {launch}").trim_end().into()
        }));
    }
    for gpu in &trace.gpus {
        let track = format!("{}gpu {}", prefix(&gpu.scope), gpu.device);
        lines.extend(gpu.events.iter().map(|event| {
            let bytes = if event.bytes > 0 { format!(" {} bytes", event.bytes) } else { String::new() };
            let work = format!("{:?} {}", event.kind, span(event.start, event.end, event.name));
            format!("{track}/{} {work} <-{}{}{bytes}", event.stream, event.correlation, geometry(event.geometry))
        }));
        lines.extend(
            gpu.untimed.iter().map(|event| format!("{track} untimed {:?} <-{}", event.kind, event.correlation)),
        );
        lines.extend(gpu.syncs.iter().map(|sync| format!("{track} {sync:?}")));
    }
    lines
}

fn prefix(scope: &Scope) -> String {
    let rank = scope.rank.map(|rank| format!("rank {rank} ")).unwrap_or_default();
    if scope.label.is_empty() { rank } else { format!("{rank}[{}] ", scope.label) }
}
