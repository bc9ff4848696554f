//! Why a file cannot be analysed. Each message says what the file is and what to do.

use crate::input::csv::MissingColumn;
use crate::model::ConfigError;
use crate::text::counted;
use crate::trace::limits::Limit;

const EXPORT: &str = "Open a trace from `torch.profiler`, Nsight Systems, rocprofv3 or `jax.profiler`.";

/// Why a file cannot be analysed. Each message completes "FILE cannot be analysed: ".
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("it is empty. The recording may have stopped before it was saved; export it again.")]
    Empty,
    #[error("it is a Git LFS pointer, not the trace itself. Run `git lfs pull`, or download the raw file.")]
    LfsPointer,
    #[error(
        "it is a web page or XML, not a trace. The download probably saved a viewer or a login page; get the raw file."
    )]
    WebPage,
    #[error("it is JSON, but not a profiler trace: it has no `traceEvents`. {EXPORT}")]
    OtherJson,
    #[error("it is a trace with an empty event list. Make sure that the profiler's schedule reaches an active step.")]
    NoEvents,
    #[error("it is JSON that ends before its first whole trace event. Copy or export the file again.")]
    CutBeforeEvents,
    #[error("it holds no GPU activity {how_to_record}")]
    NoGpuActivity { how_to_record: &'static str },
    #[error(
        "it holds {} but no GPU work, so the profiler dropped the kernels or did not trace them. Wait for the GPU \
         before the profiler stops, record a shorter stretch, and look in the program's log for an error from CUPTI or \
         ROCm's tracer, which another profiler or a mismatched driver can cause.",
        counted(*.0, "launch")
    )]
    OnlyLaunches(u64),
    #[error(
        "all {0} of its GPU events have a zero, negative or overflowed time. Profile again, with a newer driver if it recurs."
    )]
    NoValidTimes(u64),
    #[error(
        "it is a CUDA or HIP graph capture, which has shapes but no timings. Open it together with the trace that replays the graph."
    )]
    OnlyCapture,
    #[error(
        "it was recorded on another kind of accelerator ({0}), not a CUDA or ROCm GPU. Only those can be analysed."
    )]
    OtherAccelerator(&'static str),
    #[error("it is a Chrome trace with none of PyTorch's ops or GPU events, such as a browser writes. {EXPORT}")]
    OtherChromeTrace,
    #[error(
        "it is an Nsight Systems report that is cut off before the names of its kernels, which come last. Copy it \
         again. If that changes nothing, see whether Nsight Systems can still export it, and open the `.sqlite` file."
    )]
    CutNsysReport,
    #[error(
        "it is an Nsight Systems report that is damaged, or laid out in a way that Ridgepoint does not know: {0}. \
         Export it with Nsight Systems, and open the `.sqlite` file."
    )]
    UnknownNsysLayout(&'static str),
    #[error(
        "it is an Nsight Compute report that is cut off or damaged before its first whole kernel. Copy it again. If \
         that changes nothing, see whether Nsight Compute can still export it, and open the CSV."
    )]
    CutNcuReport,
    #[error(
        "it is an Nsight Compute report with no counters of a single kernel. Check that `ncu` finds a kernel to \
         profile, and use `--replay-mode kernel --graph-profiling node` in place of whole ranges or graphs."
    )]
    NoKernelResults,
    #[error("it has other text before the trace. Delete everything outside the outermost `{{` and `}}`.")]
    TextBeforeTrace,
    #[error("it is a table, but not with the columns of any profiler export that Ridgepoint reads.")]
    OtherTable,
    #[error(transparent)]
    MissingColumn(#[from] MissingColumn),
    #[error("it is {0} with no readable launch. Export it again, keeping every row below the header.")]
    NoLaunches(&'static str),
    #[error("it only describes the machine. Open it together with rocprof-compute's `pmc_perf.csv`.")]
    OnlySystemInfo,
    #[error("it does not belong with the other files. Open it alone.")]
    Unrelated,
    #[error("it is an SQLite database, but neither an Nsight Systems export nor rocprofv3's rocpd. {EXPORT}")]
    OtherDatabase,
    #[error("it is a Perfetto trace with none of PyTorch's or rocprofv3's events. {EXPORT}")]
    OtherPerfetto,
    #[error(
        "it is a PyTorch execution trace, which has ops but no times. Open the trace that `export_chrome_trace` writes."
    )]
    ExecutionTrace,
    #[error(
        "it is one of rocprofv3's companion files. Open it together with the one kernel trace in its folder whose name starts alike."
    )]
    OnlyCompanion,
    #[error("it is {what}. Open it together with {partner}.")]
    NeedsPartner { what: &'static str, partner: &'static str },
    #[error(
        "it is a device file. Drop it on an open report or together with a trace, or give it to the command's `--device`."
    )]
    OnlyDevice,
    #[error("it is a device file with a mistake. {0}")]
    FaultyDevice(String),
    #[error("it is {what}. {advice}")]
    OtherFormat { what: &'static str, advice: &'static str },
    #[error("it is not a trace in any format that Ridgepoint reads. {EXPORT}")]
    Unrecognised,
    #[error("it could not be read: {0}. Copy or export the file again.")]
    Unreadable(String),
    #[error("the worker that was reading it stopped. {0}")]
    StoppedReader(String),
    #[error(transparent)]
    ModelConfig(#[from] ConfigError),
    #[error(transparent)]
    TooLarge(#[from] Limit),
}

impl Refusal {
    /// Whether the file is sound, and lacks only the one that it goes with.
    pub fn is_of_companion(&self) -> bool {
        matches!(self, Self::OnlyCapture | Self::OnlyCompanion | Self::OnlySystemInfo | Self::NeedsPartner { .. })
    }

    /// The message for one file. Where the profiler's own export may help, it ends with the command to run.
    pub fn message_for(&self, file: &str) -> String {
        // Only a plain name goes into a command line.
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._-+".contains(letter);
        let file = if file.chars().all(is_plain) && !file.starts_with('-') { file } else { "FILE" };
        match self {
            Self::CutNsysReport | Self::UnknownNsysLayout(_) => {
                format!("{self} The command is `nsys export --type sqlite {file}`.")
            }
            Self::CutNcuReport => format!("{self} The command is `ncu --import {file} --csv --page raw`."),
            _ => self.to_string(),
        }
    }
}
