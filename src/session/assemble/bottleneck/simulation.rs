//! The bottleneck summary of a simulation, from its compute and DMA streams.

use super::MAX_STALL_RATIO;
use crate::report::{Bottleneck, BottleneckClass, Definitions, Share, Streams};
use crate::text::percentage;
use crate::trace::Simulation;

const SATURATED: f64 = 0.85;

pub fn summarise(simulation: &Simulation) -> Bottleneck {
    let Simulation { span, flops, transferred_bytes, .. } = *simulation;
    let streams = Streams {
        compute: simulation.compute.values().sum::<f64>() + 0.0,
        dma: simulation.transfers.values().sum::<f64>() + 0.0,
        stall: simulation.transfer_stalls + simulation.dependency_stalls,
    };
    let class = match span {
        0.0 => BottleneckClass::Empty,
        _ if streams.compute - simulation.overhead > SATURATED * span => BottleneckClass::Compute,
        _ if streams.dma > SATURATED * span => BottleneckClass::Memory,
        _ if streams.stall > MAX_STALL_RATIO * span => BottleneckClass::Latency,
        _ => BottleneckClass::Balanced,
    };
    let mut mix = Share::ranked(simulation.compute.iter().map(|(opcode, &time)| (opcode, time)), streams.compute);
    let transfers = simulation.transfers.iter().map(|(opcode, &time)| (format!("{opcode} (DMA stream)"), time));
    mix.extend(Share::ranked(transfers, streams.dma));
    let bytes = (simulation.unsized_transfers == 0).then_some(transferred_bytes);
    Bottleneck {
        class: Some(class),
        stall_ratio: (span > 0.0).then(|| (streams.stall / span).min(1.0)),
        arithmetic_intensity: bytes.filter(|&bytes| bytes > 0.0).map(|bytes| flops / bytes),
        instruction_mix: Some(mix).filter(|mix| !mix.is_empty()),
        total_flops: Some(flops),
        total_bytes: bytes,
        makespan_ms: Some(span / 1e6),
        split: Share::ranked(
            [("Computing", streams.compute), ("DMA busy", streams.dma), ("Stalled", streams.stall)],
            span,
        ),
        streams_ns: Some(streams),
        definitions: definitions(),
    }
}

fn definitions() -> Definitions {
    Definitions {
        class: format!(
            "Compute if instructions other than bookkeeping take over {} of the span, memory if DMA does, latency if \
             the stall ratio is above {MAX_STALL_RATIO}, and otherwise balanced.",
            percentage(100.0 * SATURATED)
        ),
        stall_ratio: "The time that the compute stream waits, over the span.".to_owned(),
        arithmetic_intensity: "Matrix FLOPs over DMA bytes.".to_owned(),
        instruction_mix: "Time by opcode, as a share of its own stream. The two streams overlap.".to_owned(),
        total_flops: "Of GEMMs as executed, padding included. Loops count every trip.".to_owned(),
        total_bytes: "Moved by DMA, as strix sizes it. On-chip operands do not count.".to_owned(),
        makespan_ms: "The simulated span, from the first event to the last.".to_owned(),
    }
}
