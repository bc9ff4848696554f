//! The work of PyTorch's own kernels. Each block of an elementwise kernel covers a fixed number of elements, and the
//! functor in its name gives the operands.

use super::symbol::{self, Template};
use crate::cost::builder::CostBuilder;
use crate::cost::dtype::Dtype;
use crate::cost::kernel::LowerName;
use crate::cost::{Cost, KernelType, NormKind, Work, kernel_type};
use crate::trace::Geometry;

const MAY_BROADCAST: &str = "each operand after the first counts as half a tensor, since it may be anything from a broadcast row to a whole one";

/// With more operands that may be broadcast, the traffic is too uncertain to give.
const MAX_STRIDED_INPUTS: usize = 3;

/// Patterns for functors, with the op that each runs. The first line that fits wins.
const OPS: &[(&str, &str)] = &[
    ("gradient", "backward"),
    ("copy", "copy_kernel"),
    ("fill", "fillfunctor"),
    ("add", "_add< addfunctor"),
    ("mul", "mulfunctor mulscalar"),
    ("div", "divfunctor"),
    ("neg", "neg_kernel"),
    ("pow", "pow_tensor"),
    ("rsqrt", "rsqrt_kernel"),
    ("sqrt", "sqrt_kernel"),
    ("silu", "silu_kernel"),
    ("gelu", "gelucudakernel"),
    ("sigmoid", "sigmoid_kernel"),
    ("tanh", "tanh_kernel"),
    ("erf", "erf_kernel"),
    ("clamp", "clamp"),
];

/// The ways in which releases of PyTorch divide a tensor among the threads of the vectorised kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// Up to 2.5, on either vendor.
    Early,
    Cuda26,
    CudaFrom27,
    RocmFrom26,
    /// Later releases on an MI300.
    Gfx942,
}

impl Release {
    pub const ALL: [Self; 5] = [Self::Early, Self::Cuda26, Self::CudaFrom27, Self::RocmFrom26, Self::Gfx942];

    /// Whether this release can have launched a kernel, as far as its name and block show.
    pub fn can_launch(self, kernel: &EagerKernel, threads: u32) -> bool {
        let Loop::Vectorised { width, has_std_array } = kernel.form else { return true };
        let is_rocm = threads == 256;
        let fits = match self {
            Self::Early => !has_std_array,
            Self::Cuda26 | Self::CudaFrom27 => has_std_array && !is_rocm,
            Self::RocmFrom26 | Self::Gfx942 => has_std_array && is_rocm,
        };
        fits && width <= self.elements_per_thread(&kernel.operands)
    }

    /// Whether it can have a kernel of this name. Reductions took a second vector size in 2.7.
    pub fn can_have(self, kernel: &str) -> bool {
        if !kernel.contains("ReduceOp<") || !matches!(self, Self::Cuda26 | Self::CudaFrom27) {
            return true;
        }
        let name = symbol::normalised(kernel);
        let reduction = name.find("ReduceOp<").and_then(|at| Template::first_in(&name[at..]));
        reduction.is_none_or(|reduction| reduction.number(5).is_some() == (self == Self::CudaFrom27))
    }

    fn elements_per_thread(self, operands: &Operands) -> u64 {
        let all_bytes = operands.inputs.iter().fold(operands.output.size, |sum, input| sum + input.size);
        let narrowest = operands.inputs.first().map_or(operands.output.size, |it| it.size.min(operands.output.size));
        match (self, if self == Self::RocmFrom26 { narrowest } else { all_bytes }) {
            (Self::Early, _) => 4,
            (Self::Gfx942, _) | (_, ..=1.0) => 16,
            (Self::CudaFrom27, _) | (_, ..4.0) => 8,
            _ => 4,
        }
    }
}

/// The number of elements that a launch covers: more than `above`, and at most `most`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Elements {
    pub above: u64,
    pub most: u64,
}

impl Elements {
    pub fn contains(self, count: u64) -> bool {
        self.above < count && count <= self.most
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.above < other.most && other.above < self.most
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Operands {
    pub inputs: Vec<Dtype>,
    pub output: Dtype,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Loop {
    /// Over contiguous tensors, with as many elements for each thread as the release chooses.
    Vectorised {
        width: u64,
        has_std_array: bool,
    },
    Unrolled {
        per_thread: u64,
        is_strided: bool,
    },
}

/// What the name of an elementwise kernel says.
#[derive(Clone, Debug, PartialEq)]
pub struct EagerKernel {
    form: Loop,
    /// The types of the functor. They are those of the tensors too, unless the kernel casts.
    pub operands: Operands,
    pub casts: bool,
    /// The op that it runs, such as `mul`.
    pub op: &'static str,
}

impl EagerKernel {
    pub fn parse(kernel: &str) -> Option<Self> {
        if !kernel.contains("elementwise_kernel") {
            return None;
        }
        let name = symbol::normalised(kernel);
        let outer = Template::first_in(&name)?;
        let (form, functor, array, casts) = match (outer.name, &outer.arguments[..]) {
            ("vectorized_elementwise_kernel", &[_, functor, array]) => {
                let form = Loop::Vectorised { width: outer.number(0)?, has_std_array: array.starts_with("std::") };
                (form, functor, Some(array), false)
            }
            ("unrolled_elementwise_kernel", &[functor, array, ..]) => {
                let has = |part: &str| outer.arguments[2..].iter().any(|argument| argument.contains(part));
                let is_strided = !has("TrivialOffsetCalculator");
                let form = Loop::Unrolled { per_thread: outer.number(2).unwrap_or(4), is_strided };
                (form, functor, Some(array), has("LoadWithCast"))
            }
            ("elementwise_kernel" | "elementwise_kernel_manual_unroll", &[_, _, launcher]) => {
                let per_thread = outer.number(1)?;
                let inner = Template::first_in(launcher)?;
                let casts = match inner.name {
                    "gpu_kernel_impl_nocast" => false,
                    // Early releases run both paths from here, and only the one without casts has two a thread.
                    "gpu_kernel_impl" => per_thread != 2,
                    _ => return None,
                };
                (Loop::Unrolled { per_thread, is_strided: true }, *inner.arguments.first()?, None, casts)
            }
            _ => return None,
        };
        let tensors = array.and_then(|array| Template::first_in(array)?.number(1));
        let lower = LowerName::new(functor);
        let op = OPS.iter().find(|(_, patterns)| lower.has(patterns)).map_or("elementwise", |&(op, _)| op);
        Some(Self { form, operands: operands(functor, tensors)?, casts, op })
    }

    pub fn is_vectorised(&self) -> bool {
        matches!(self.form, Loop::Vectorised { .. })
    }

    /// The elements that a launch covers, if every one of `releases` agrees on them.
    pub fn elements(&self, geometry: Geometry, releases: &[Release]) -> Option<Elements> {
        let per_thread = match self.form {
            Loop::Unrolled { per_thread, .. } => per_thread,
            Loop::Vectorised { .. } => {
                let mut counts = releases.iter().map(|release| release.elements_per_thread(&self.operands));
                counts.next().filter(|&first| counts.all(|other| other == first))?
            }
        };
        let per_block = per_thread.checked_mul(geometry.threads.into())?;
        // PyTorch splits a tensor that 32 bits cannot index among several launches.
        let most = geometry.blocks.checked_mul(per_block).filter(|most| (1..=1 << 32).contains(most))?;
        Some(Elements { above: most - per_block, most })
    }

    /// The work on `elements`. A kernel that casts has it only if it is a copy from a known `source` type.
    pub fn cost(&self, elements: u64, source: Option<Dtype>) -> Option<Cost> {
        let Operands { inputs, output } = &self.operands;
        let inputs = match (self.casts, self.op) {
            (false, _) => &inputs[..],
            (true, "copy") => &[source?],
            (true, _) => return None,
        };
        let mut builder = match self.op {
            "copy" | "fill" => CostBuilder::vector(0.0, Some(*output), Work::Move),
            _ => CostBuilder::vector(elements as f64, inputs.first().copied(), Work::Elementwise),
        };
        let is_strided = matches!(self.form, Loop::Unrolled { is_strided: true, .. });
        if is_strided && inputs.len() > MAX_STRIDED_INPUTS {
            return None;
        }
        let widest = inputs.iter().position(|input| input.size >= output.size).unwrap_or(0);
        for (position, &input) in inputs.iter().enumerate() {
            builder = if is_strided && position != widest {
                builder.extra_traffic(elements as f64 / 2.0, Some(input)).assuming(MAY_BROADCAST)
            } else {
                builder.read_as(&[elements], Some(input))
            };
        }
        builder.write(&[elements], Some(*output)).finish()
    }
}

/// Reads the types of a functor's arguments and result. `tensors` counts both, where the kernel's name does.
fn operands(functor: &str, tensors: Option<u64>) -> Option<Operands> {
    let parse = |name: &&str| Dtype::parse(name.trim_start_matches("const ").trim_end_matches([' ', '&']));
    let lower = LowerName::new(functor);
    let is_test = lower.has("compare logical_ isnan isinf isneginf isposinf signbit");
    let operands = if functor.ends_with(['}', ']']) {
        let (_, parameters) = functor.rsplit_once("lambda(")?;
        let inputs: Vec<Dtype> = symbol::list(parameters)?.iter().map(parse).collect::<Option<_>>()?;
        let output = match () {
            _ if is_test => Dtype::BOOL,
            _ if lower.has("tofloat32_copy") => Dtype::FP32,
            _ if lower.has("bfloat16_copy") => Dtype::BF16,
            _ if lower.has("float16_copy") => Dtype::FP16,
            _ if lower.has("float8_copy") => Dtype::FP8,
            _ => inputs.iter().copied().reduce(Dtype::promote)?,
        };
        Operands { inputs, output }
    } else {
        let template = Template::first_in(functor)?;
        let types: Vec<Dtype> = template.arguments.iter().map_while(parse).collect();
        match (template.name, &types[..]) {
            ("BinaryFunctor", &[a, b, output]) => Operands { inputs: vec![a, b], output },
            ("AUnaryFunctor", &[_, input, output]) | ("BUnaryFunctor", &[input, _, output]) => {
                Operands { inputs: vec![input], output }
            }
            (name, &[dtype, ..]) => {
                let arity = match name {
                    "FillFunctor" => 0,
                    _ if name.starts_with("CUDAFunctorOn") => 1,
                    _ if name.starts_with("CUDAFunctor_") || name.starts_with("Compare") => 2,
                    _ => tensors.filter(|tensors| (1..=4).contains(tensors))? - 1,
                };
                Operands { inputs: vec![dtype; arity as usize], output: if is_test { Dtype::BOOL } else { dtype } }
            }
            _ => return None,
        }
    };
    tensors.is_none_or(|tensors| tensors == operands.inputs.len() as u64 + 1).then_some(operands)
}

/// The work of a forward norm or softmax that has a block for each of its `rows`.
pub fn row_wise(kernel: &str, rows: u64, width: u64, dtype: Dtype) -> Option<Cost> {
    let work = match kernel_type(kernel) {
        KernelType::Softmax => Work::Softmax { row_len: width },
        _ => Work::Norm { kind: norm_kind(kernel), width },
    };
    let dims = [rows, width];
    let builder = CostBuilder::vector(5.0 * rows as f64 * width as f64, Some(dtype), work);
    builder.read_as(&dims, Some(dtype)).write(&dims, Some(dtype)).finish()
}

pub(super) fn norm_kind(kernel: &str) -> NormKind {
    if LowerName::new(kernel).has("rms rsqrt") { NormKind::Rms } else { NormKind::Layer }
}

/// The work of a mean of `elements` that gives `results`.
pub fn mean(elements: u64, results: u64, dtype: Dtype) -> Option<Cost> {
    let builder = CostBuilder::vector(elements as f64, Some(dtype), Work::Reduce { reduced_len: elements / results });
    builder.read_as(&[elements], Some(dtype)).write(&[results], Some(dtype)).finish()
}

/// The work of joining two halves into a tensor of `elements`.
pub fn concatenation(elements: u64, dtype: Dtype) -> Option<Cost> {
    let (half, dtype) = ([elements / 2], Some(dtype));
    let builder = CostBuilder::vector(0.0, dtype, Work::Move).read_as(&half, dtype).read_as(&half, dtype);
    builder.write(&[elements], dtype).finish()
}

pub fn device_copy(bytes: u64) -> Option<Cost> {
    let byte = Some(Dtype::UINT8);
    CostBuilder::vector(0.0, byte, Work::Move).read_as(&[bytes], byte).write(&[bytes], byte).finish()
}

#[cfg(test)]
mod tests {
    use super::Release::*;
    use super::*;

    /// The bytes that a kernel moves for each element.
    fn bytes_each(kernel: &str) -> Option<f64> {
        Some(EagerKernel::parse(kernel)?.cost(1000, None)?.bytes? / 1000.0)
    }

    fn vectorised(functor: &str, tensors: u64) -> String {
        format!("void at::native::vectorized_elementwise_kernel<4, {functor}, std::array<char*, {tensors}ul> >(int)")
    }

    fn strided(functor: &str) -> String {
        format!(
            "void at::native::elementwise_kernel<128, 4, at::native::gpu_kernel_impl_nocast<{functor} >(Base&)::{{lambda(int)#1}}>(int)"
        )
    }

    #[test]
    fn the_functor_gives_the_operands() {
        let cases = [
            (vectorised("at::native::CUDAFunctor_add<c10::BFloat16>", 3), 6.0),
            (vectorised("at::native::CUDAFunctorOnSelf_add<float>", 2), 8.0),
            (vectorised("at::native::FillFunctor<long>", 1), 8.0),
            (vectorised("AUnaryFunctor<long, long, bool, CompareEqFunctor<long> >", 2), 9.0),
            (vectorised("bfloat16_copy_kernel_cuda(Base&)::{lambda(float)#1}", 2), 6.0),
            (vectorised("compare_scalar_kernel<double>(Base&, double)::{lambda(double)#1}", 2), 9.0),
            (vectorised("where_kernel_impl(It&)::{lambda()#1}::{lambda(bool, float, float)#1}", 4), 13.0),
            (
                vectorised(
                    "<unnamed>::sqrt_kernel_cuda(Base &)::[lambda() (instance 1)]::[lambda(float) (instance 1)]",
                    2,
                ),
                8.0,
            ),
            (strided("neg_kernel_cuda(Base&)::{lambda()#2}::{lambda(c10::Half)#1}"), 4.0),
            (strided("BinaryFunctor<float, float, float, MulFunctor<float> >"), 10.0),
        ];
        for (kernel, expected) in cases {
            assert_eq!(bytes_each(&kernel), Some(expected), "{kernel}");
        }
    }

    #[test]
    fn a_mangled_name_is_read_too() {
        let name = "_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_11FillFunctorIfEESt5arrayIPcLm1EEEEviT0_T1_";
        assert_eq!(bytes_each(name), Some(4.0));
    }

    #[test]
    fn a_cast_needs_the_type_of_its_source() {
        let name = "unrolled_elementwise_kernel<direct_copy_kernel_cuda(Base&)::{lambda(float)#1}, std::array<char*, 2ul>, \
                    4, TrivialOffsetCalculator<1>, TrivialOffsetCalculator<1>, LoadWithCast<1>, StoreWithCast<1> >(int)";
        assert_eq!(bytes_each(name), None);
        assert_eq!(EagerKernel::parse(name).unwrap().cost(10, Some(Dtype::BF16)).unwrap().bytes, Some(60.0));
        assert_eq!(bytes_each(&name.replace("direct_copy", "neg")), None);
        assert_eq!(bytes_each(&vectorised("MyFunctor<my::Type>", 2)), None);
    }

    #[test]
    fn a_vectorised_launch_has_a_size_only_if_the_releases_agree() {
        let geometry = Geometry { blocks: 10, threads: 128, ..Geometry::default() };
        let most =
            |kernel: &str, releases: &[Release]| Some(EagerKernel::parse(kernel)?.elements(geometry, releases)?.most);
        let add = vectorised("CUDAFunctor_add<c10::BFloat16>", 3);
        assert_eq!([most(&add, &[Cuda26]), most(&add, &[CudaFrom27])], [Some(5120), Some(10240)]);
        assert_eq!([most(&add, &[RocmFrom26]), most(&add, &[Gfx942])], [Some(10240), Some(20480)]);
        assert_eq!(most(&add, &[Cuda26, CudaFrom27]), None);
        assert_eq!(most(&vectorised("FillFunctor<bool>", 1), &[Cuda26, CudaFrom27]), Some(20480));
        assert_eq!(most(&strided("CUDAFunctor_add<float>"), &[]), Some(5120));
    }

    #[test]
    fn a_reduction_dates_the_release() {
        let kernel = |sizes: &str| {
            format!("reduce_kernel<512, 1, ReduceOp<float, MeanOps<float>, unsigned int, float, {sizes}> >")
        };
        assert!(Cuda26.can_have(&kernel("4")) && !CudaFrom27.can_have(&kernel("4")));
        assert!(!Cuda26.can_have(&kernel("4, 4")) && CudaFrom27.can_have(&kernel("4, 4")));
    }
}
