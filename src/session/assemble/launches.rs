//! Adds to a report what is known of each kernel's launches and counters.

use crate::analysis::launches::{self, LaunchGroup, Machine};
use crate::cost::{self, Lane};
use crate::findings::Context;
use crate::findings::kernel::{self, DiagnosedKernel};
use crate::hardware::Device;
use crate::hardware::occupancy::Architecture;
use crate::report::{Kernel, KernelAnalysis, Launch, MeasuredPoint, Notice, NoticeCode, Report, Roof, Roofline};
use crate::text::{counted, percentage, short_kernel};
use crate::trace::{DeviceRecord, KernelTable, Vendor};

/// The launch groups of one input, with the advice on them.
pub struct LaunchAnalysis<'a> {
    pub groups: Vec<LaunchGroup<'a>>,
    pub diagnosed: Vec<DiagnosedKernel>,
    pub vendor: Option<Vendor>,
    machine: Machine,
    notices: Vec<Notice>,
}

impl<'a> LaunchAnalysis<'a> {
    /// Analyses a trace's launches, joined with the table of counters that came with it, if there is one.
    pub fn of_trace(context: &Context<'a>, table: Option<&KernelTable>) -> Self {
        let mut groups = launches::of_trace(context.trace, context.gpu, context.analysis, &context.roofline_points);
        let record = context.trace.device_record(context.gpu).or(table.and_then(|table| table.device.as_ref()));
        let notices = table.map(|table| join(&mut groups, table, record, context.device)).unwrap_or_default();
        Self { notices, ..Self::new(groups, record, context.device, context.analysis.timeline.total as f64) }
    }

    /// Analyses a table of kernels that came without a trace.
    pub fn of_table(table: &'a KernelTable, device: Option<&Device>) -> Self {
        let groups = launches::of_table(table, device);
        let total = groups.iter().filter_map(|group| group.time).sum();
        let launch_analysis = Self::new(groups, table.device.as_ref(), device, total);
        Self { notices: table_notices(table), vendor: table.vendor.or(launch_analysis.vendor), ..launch_analysis }
    }

    fn new(groups: Vec<LaunchGroup<'a>>, record: Option<&DeviceRecord>, device: Option<&Device>, total: f64) -> Self {
        let sm_count =
            record.and_then(|record| record.sm_count).or_else(|| device?.sm_count).filter(|&sm_count| sm_count > 0);
        let machine = Machine { architecture: Architecture::of(record, device), sm_count };
        let vendor = record.and_then(|record| record.vendor).or_else(|| device?.vendor);
        Self { diagnosed: kernel::findings(&groups, machine, total), groups, vendor, machine, notices: Vec::new() }
    }

    /// The report's list of kernels. The kernels, and the launches of each, come longest first.
    pub fn kernels(&self) -> Vec<Kernel> {
        let kernel = |groups: &[LaunchGroup]| {
            let mut launches: Vec<_> = groups.iter().map(|group| self.launch(group)).collect();
            launches.sort_by(|a, b| b.time_ms.unwrap_or(0.0).total_cmp(&a.time_ms.unwrap_or(0.0)));
            Kernel {
                name: groups[0].name.to_owned(),
                short_name: short_kernel(groups[0].name),
                count: groups.iter().fold(0, |sum: u64, group| sum.saturating_add(group.count)),
                time_ms: groups.iter().map(|group| group.time).sum::<Option<f64>>().map(|time| time / 1e6),
                flops: None,
                bytes: None,
                inferred: false,
                launches,
            }
        };
        let mut kernels: Vec<_> = self.groups.chunk_by(|a, b| a.name == b.name).map(kernel).collect();
        kernels.sort_by(Kernel::longest_first);
        kernels
    }

    fn launch(&self, group: &LaunchGroup) -> Launch {
        let (geometry, occupancy) = (group.geometry, group.occupancy(self.machine));
        let recorded = |count: u32| (count > 0).then_some(count);
        Launch {
            count: group.count,
            time_ms: group.time.map(|time| time / 1e6),
            blocks: group.blocks(),
            threads_per_block: recorded(geometry.threads),
            registers_per_thread: recorded(geometry.registers),
            shared_bytes: geometry.shared_bytes,
            active_blocks: occupancy.map(|occupancy| occupancy.blocks),
            occupancy_percent: occupancy.map(|occupancy| 100.0 * occupancy.share),
            limiters: occupancy.map(|occupancy| occupancy.limiters()).unwrap_or_default(),
            waves: group.waves(self.machine),
            modelled_flops: group.modelled_flops,
            modelled_bytes: group.modelled_bytes,
            counters: group.counters.clone(),
        }
    }

    /// Adds the advice, the notices and the measured roofline points to a report.
    pub fn add_to(&self, report: &mut Report) {
        let computing = self.groups.iter().filter(|group| cost::lane(group.name) == Lane::Compute);
        let longest = computing.rev().max_by(|a, b| a.time.unwrap_or(0.0).total_cmp(&b.time.unwrap_or(0.0)));
        report.kernel_analysis = KernelAnalysis {
            architecture: self.machine.architecture.map(|architecture| architecture.name.to_owned()),
            findings: self.diagnosed.iter().map(|diagnosed| diagnosed.finding.clone()).collect(),
            remarks: self.remarks(),
            missing_counters: longest
                .zip(self.vendor)
                .and_then(|(group, vendor)| kernel::missing_counters(group, vendor)),
        };
        report.notices.extend(self.notices.iter().cloned());
        self.plot(report);
    }

    /// Sentences on how to read the occupancy figures, and on why any are missing.
    fn remarks(&self) -> Vec<String> {
        let has_occupancy = |group: &LaunchGroup| group.occupancy(self.machine).is_some();
        if self.vendor == Some(Vendor::Google) {
            return Vec::new();
        }
        let mut remarks = Vec::new();
        if self.groups.iter().any(has_occupancy) {
            remarks.push(
                "Occupancy is theoretical: an upper bound worked out from the launch. Matrix kernels, collectives, \
                 very short kernels and those near a roof get no launch advice.",
            );
        }
        if self.machine.architecture.is_none() {
            remarks.push("Occupancy is unknown: it needs an NVIDIA GPU of 7.0 to 12.0, or an AMD one of CDNA2 to 4.");
        } else {
            if self.groups.iter().any(|group| group.resources().is_none()) {
                remarks.push(
                    "Occupancy is unknown where the input lacks a launch's block size, registers or shared memory.",
                );
            }
            if self.groups.iter().any(|group| group.resources().is_some() && !has_occupancy(group)) {
                remarks
                    .push("Some launches would not fit on this architecture, so their record or the device is wrong.");
            }
        }
        let lacks_only_shared =
            |group: &LaunchGroup| group.geometry.registers > 0 && group.geometry.shared_bytes.is_none();
        if self.vendor == Some(Vendor::Amd) && self.groups.iter().any(lacks_only_shared) {
            remarks.push("rocprofv3's `LDS_Block_Size` leaves out dynamic LDS. Its rocpd and JSON output have it all.");
        }
        if self.vendor == Some(Vendor::Amd) && self.groups.iter().any(|group| group.counters.is_some()) {
            remarks.push("Coalescing is not judged on AMD, whose counter for it scores even a contiguous copy low.");
        }
        remarks.into_iter().map(str::to_owned).collect()
    }

    /// Puts measured kernels on the roofline, under the roof of the arithmetic that each does most.
    fn plot(&self, report: &mut Report) {
        let device = report.device.peaks.as_ref();
        for group in &self.groups {
            let (Some(counters), Some(time)) = (&group.counters, group.time) else { continue };
            let Some(flops_per_byte) = counters.flops_per_byte.filter(|&intensity| intensity > 0.0) else { continue };
            let Some(tflops) = counters.tflops else { continue };
            let roofline = report.roofline.get_or_insert_with(|| Roofline {
                memory_bandwidth_gb_s: device.map(|device| device.memory_bandwidth_gb_s),
                ..Roofline::default()
            });
            let kernel = short_kernel(group.name);
            let category = cost::category(None, None, group.name).name().to_owned();
            roofline.measured.push(MeasuredPoint { kernel, category, time_ms: time / 1e6, flops_per_byte, tflops });

            let most = counters.arithmetic.iter().max_by(|a, b| a.flops.total_cmp(&b.flops));
            let roof = device.zip(most).and_then(|(device, most)| {
                let peak = device.peak(most.unit, most.precision)?;
                Some(Roof { peak, ridge_flops_per_byte: peak.tflops * 1e3 / device.memory_bandwidth_gb_s })
            });
            if let Some(roof) = roof
                && !roofline.roofs.contains(&roof)
            {
                roofline.roofs.push(roof);
            }
            roofline.roofs.sort_by(|a, b| b.peak.tflops.total_cmp(&a.peak.tflops));
        }
    }
}

/// Attaches the table's counters to the trace's launches, and returns notices on what could not be joined.
fn join(
    groups: &mut [LaunchGroup],
    table: &KernelTable,
    record: Option<&DeviceRecord>,
    device: Option<&Device>,
) -> Vec<Notice> {
    if table.is_of_other_gpu(record) {
        let message = "The counters were collected on another kind of GPU than the trace, so they are not used.";
        return vec![Notice::warning(NoticeCode::UnmatchedCounters, message.to_owned())];
    }
    let mut measured = launches::of_table(table, device);
    measured.retain(|group| group.counters.is_some());
    let mut notices = table_notices(table);
    let unmatched = launches::join(groups, &measured);
    if unmatched > 0 || measured.is_empty() {
        let message = format!(
            "Counters were joined to the trace for {} of {} in the table. A join needs exactly one kernel of that \
             name, grid and block; open the table alone to see the rest.",
            measured.len() - unmatched,
            counted(table.launches.len() as u64, "launch shape"),
        );
        notices.push(Notice::warning(NoticeCode::UnmatchedCounters, message));
    }
    notices
}

/// The notice on a trace without shapes, some of whose kernels are rated by counters. Both figures are percentages of
/// kernel time.
pub fn rated_by_counters_notice(shapeless: f64, rated: f64) -> Notice {
    let message = format!(
        "{} of kernel time has no tensor shapes. With the work that counters measured, {} has a roofline; the scores \
         of any other kernels are estimates from size alone.",
        percentage(shapeless),
        percentage(rated),
    );
    Notice::remark(NoticeCode::NoShapes, message)
}

/// The remark on a CSV file of several tables.
pub fn other_tables_notice() -> Notice {
    let message = "A CSV file holds several tables, and only one list of kernels in it was read. To use another, \
                   save it as a file of its own.";
    Notice::remark(NoticeCode::SkippedEvents, message.to_owned())
}

/// Warnings about a table of kernels itself.
fn table_notices(table: &KernelTable) -> Vec<Notice> {
    let mut notices = Vec::new();
    if table.cut_short {
        let message =
            "A table of kernels is cut off. Every whole row before that point was read; later ones are missing.";
        notices.push(Notice::warning(NoticeCode::PartialFile, message.to_owned()));
    }
    if table.unreadable_rows > 0 {
        let message =
            format!("Skipped as unreadable in a table of kernels: {}.", counted(table.unreadable_rows, "row"));
        notices.push(Notice::warning(NoticeCode::PartialFile, message));
    }
    if table.has_other_tables {
        notices.push(other_tables_notice());
    }
    if table.has_ranges {
        let message = "Counters of whole ranges or graphs were skipped, because they belong to no single kernel. \
                       Profile with `ncu --replay-mode kernel --graph-profiling node` to have those kernels too.";
        notices.push(Notice::warning(NoticeCode::SkippedEvents, message.to_owned()));
    }
    if table.mixes_gpus {
        let message = "The counters come from several GPUs, and are averaged over all of them.";
        notices.push(Notice::warning(NoticeCode::SeveralGpus, message.to_owned()));
    }
    if table.launches.values().any(|launches| launches.nanos.get().is_none()) {
        let message = "Some launches have no usable time, so they have no rates. CUPTI ranges never have one, `ncu` \
                       needs `gpu__time_duration.sum`, and a spreadsheet rounds rocprof's timestamps away.";
        notices.push(Notice::warning(NoticeCode::NoKernelTimes, message.to_owned()));
    }
    notices
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::{LeverKind, Report};
    use crate::testing::{Script, open};

    /// An addition of 4,000,000 floats, dropped with its counters for a grid of `blocks`.
    fn with_counters(capability: &str, blocks: u32) -> Report {
        let mut script = Script::h100();
        script.op_with("aten::add", "f32[4000000] f32[4000000] =1", |script| {
            let correlation = script.call_with("cudaLaunchKernel", 4.0, json!({}));
            let launch =
                json!({"correlation": correlation, "grid": [9000, 1, 1], "block": [256, 1, 1], "registers per thread": 32, "shared memory": 0});
            script.queue("kernel", "void demo::add<float>(float*)", 500.0, launch);
        });
        let counters = format!(
            "ID,Kernel Name,CC,launch__grid_size,gpu__time_duration.sum,dram__bytes.sum,\
             smsp__sass_thread_inst_executed_op_fadd_pred_on.sum,\
             smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.ratio\n\
             ,,,,us,Mbyte,inst,byte/sector\n0,add,{capability},{blocks},400,200,4000000,8\n"
        );
        open(&[("trace.json", &script.json()), ("counters.csv", &counters)]).report(&Default::default())
    }

    #[test]
    fn measured_work_stands_beside_the_model_and_competes_for_the_lever() {
        let report = with_counters("9.0", 9000);
        let launch = &report.kernels[0].launches[0];
        assert_eq!((launch.modelled_bytes, launch.counters.as_ref().unwrap().bytes), (Some(48e6), Some(200e6)));
        let roofline = report.roofline.unwrap();
        assert_eq!(
            (roofline.points.len(), roofline.measured[0].flops_per_byte, roofline.measured[0].tflops),
            (1, 0.02, 0.01)
        );
        let fix = &report.fixes[0];
        assert!(fix.evidence.starts_with("Uncoalesced") && (fix.speedup.unwrap() - 1.6).abs() < 0.05, "{fix:?}");
        assert_eq!(report.next_lever.unwrap().kind, LeverKind::Kernel);
    }

    #[test]
    fn counters_of_another_launch_or_gpu_are_not_joined() {
        for report in [with_counters("9.0", 8999), with_counters("8.0", 9000)] {
            assert_eq!(report.kernels[0].launches[0].counters, None);
            assert!(report.notices.iter().any(|notice| notice.code.to_string() == "unmatched-counters"));
            assert!(report.kernel_analysis.missing_counters.unwrap().command.contains("-k regex:add "));
        }
    }
}
