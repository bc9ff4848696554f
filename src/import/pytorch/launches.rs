//! Corrects launches and their grids, which is possible only once every event has been read.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::trace::{Call, Correlation, Geometry, RecordId, Records, Trace};

/// Marks a correlation taken from `External id`, which is used only where `correlation` is absent.
pub const EXTERNAL: Correlation = 1 << 63;
const MAX_BLOCK_THREADS: u32 = 1024;

pub fn complete(trace: &mut Trace) {
    if trace.threads.iter().all(|thread| thread.calls.len() == 0) {
        add_missing_launches(trace);
    }
    // One impossible block may be a launch that failed; a swap also leaves no grid too large to be a block.
    let has_impossible_block = trace.geometries.iter().any(|geometry| geometry.threads > MAX_BLOCK_THREADS);
    if has_impossible_block && trace.geometries.iter().all(|geometry| geometry.blocks <= MAX_BLOCK_THREADS.into()) {
        swap_grids_and_blocks(trace);
    } else {
        count_extended_grids_in_blocks(trace);
    }
}

/// Adds a launch at the start of each op that a kernel's `External id` names, for a file with no runtime calls.
fn add_missing_launches(Trace { threads, gpus, strings, .. }: &mut Trace) {
    let correlations = gpus.iter().flat_map(|gpu| gpu.events.correlation.iter());
    let wanted: FxHashSet<Correlation> = correlations.filter(|id| id & EXTERNAL != 0).collect();
    for thread in threads {
        for op in thread.ops.iter().filter(|op| wanted.contains(&(EXTERNAL | u64::from(op.order)))) {
            let name = strings.intern("launch");
            let correlation = EXTERNAL | u64::from(op.order);

            thread.calls.push(Call { start: op.start, end: op.start, name, correlation, ..Call::default() });
        }
    }
}

/// Undoes the rocprofiler-sdk back end's swap: it writes the block as `grid`, and the grid, in threads, as `block`.
fn swap_grids_and_blocks(Trace { threads, gpus, geometries, .. }: &mut Trace) {
    let of_calls = threads.iter_mut().map(|thread| &mut thread.calls.geometry);
    for column in of_calls.chain(gpus.iter_mut().map(|gpu| &mut gpu.events.geometry)) {
        for id in column.iter_mut().filter(|id| **id != RecordId::default()) {
            let written = geometries.get(*id);
            let blocks = u64::from(written.threads).checked_div(written.blocks).unwrap_or(0);
            *id = geometries.intern(Geometry {
                blocks,
                threads: written.blocks.try_into().unwrap_or(0),
                ..written.without_axes()
            });
        }
    }
}

/// Converts the grids of `hipExtModuleLaunchKernel` calls, and of their kernels, from threads to blocks.
fn count_extended_grids_in_blocks(Trace { threads, gpus, strings, geometries, .. }: &mut Trace) {
    let Some(extended) = strings.find(b"hipExtModuleLaunchKernel") else { return };
    let mut launches = FxHashMap::<_, FxHashSet<Correlation>>::default();
    for thread in threads {
        let (calls, known) = (&mut thread.calls, launches.entry(&thread.scope).or_default());
        for row in (0..calls.len()).filter(|&row| calls.name[row] == extended) {
            in_blocks(&mut calls.geometry[row], geometries);
            known.insert(calls.correlation[row]);
        }
    }
    for gpu in gpus {
        let (events, Some(known)) = (&mut gpu.events, launches.get(&gpu.scope)) else { continue };
        for row in (0..events.len()).filter(|&row| known.contains(&events.correlation[row])) {
            in_blocks(&mut events.geometry[row], geometries);
        }
    }
}

fn in_blocks(id: &mut RecordId<Geometry>, geometries: &mut Records<Geometry>) {
    let written = geometries.get(*id);
    *id = geometries
        .intern(Geometry { blocks: written.blocks.div_ceil(written.threads.max(1).into()), ..written.without_axes() });
}
