//! The time that each step spends loading or compiling GPU code.

use crate::analysis::Event;
use crate::trace::{CallKind, Gpu, Nanos, TextMemo, Trace};

/// For each of `steps` steps, the host time in loading modules and compiling before its last launch.
pub fn by_step(trace: &Trace, gpu: &Gpu, events: &[Event], of_event: &[usize], steps: usize) -> Vec<Nanos> {
    let mut last_launches = vec![Nanos::MIN; steps];
    for (event, &step) in events.iter().zip(of_event) {
        if let Some(launch) = event.launch() {
            last_launches[step] = last_launches[step].max(launch.end(trace));
        }
    }
    for step in 1..steps {
        last_launches[step] = last_launches[step].max(last_launches[step - 1]);
    }
    let first_launch = events.iter().find_map(|event| event.launch()).map_or(Nanos::MAX, |launch| launch.start(trace));
    let mut loads = TextMemo::new(&trace.strings);
    let mut times: Vec<Nanos> = vec![0; steps];
    for (_, thread) in trace.threads_of(gpu) {
        let calls = thread.calls.iter().map(|call| (call.name, call.start, call.end));
        let ranges = thread.annotations.iter().map(|span| (span.name, span.start, span.end));
        for (name, start, end) in calls.chain(ranges) {
            if loads.get(name, || is_loading(&trace.strings[name]))
                && start >= first_launch
                && let Some(time) = times.get_mut(last_launches.partition_point(|&launch| launch < start))
            {
                *time = time.saturating_add(end - start);
            }
        }
    }
    times
}

fn is_loading(name: &str) -> bool {
    const PARTS: [&str; 3] = ["Module Loading", "Lazy Function Loading", "compile_inner"];
    CallKind::of(name) == CallKind::Load || PARTS.iter().any(|part| name.contains(part))
}
