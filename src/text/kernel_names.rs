//! The part of a kernel's symbol that identifies it.

use std::borrow::Cow;

use cpp_demangle::{DemangleOptions, Symbol};

use super::truncated;

/// A longer name keeps its start and the part that tells it from its siblings.
const MAX_CHARS: usize = 56;
const START_CHARS: usize = 40;
/// Demangling can multiply a symbol's length, and real ones are far shorter than this.
const MAX_MANGLED_BYTES: usize = 16 << 10;
const MAX_WRAPPERS: usize = 8;

/// Entry points that only call the class that is their template argument.
const WRAPPERS: [&str; 5] = ["Kernel", "Kernel2", "kernel", "device_kernel", "kentry"];
/// Parts of the names of PyTorch's loops, which run whatever functor they are given.
const LOOPS: [&str; 4] = ["elementwise", "reduce_kernel", "multi_tensor_apply_kernel", "unrolled_"];
/// Starts of the names that stand between such a loop and its functor.
const PLUMBING: [&str; 17] = [
    "native",
    "templates",
    "cuda",
    "detail",
    "binary_internal",
    "gpu_kernel",
    "gpu_index_kernel",
    "AUnaryFunctor",
    "BUnaryFunctor",
    "BinaryFunctor",
    "BinaryOp",
    "UnaryOp",
    "PointwiseOp",
    "ReduceOp",
    "func_wrapper_t",
    "TensorList",
    "FusedOptimizerTensorList",
];
/// The namespaces of element types, which say nothing about the work.
const TYPE_NAMESPACES: [&str; 2] = ["c10::", "cutlass::"];

/// A kernel's function, demangled and without its return type, namespaces, template arguments and parameters.
///
/// A wrapper is named by what it wraps, and a generic loop also by its functor: `reduce_kernel<MeanOps>`.
pub fn short_kernel(symbol: &str) -> String {
    let name = demangled(symbol).replace("(anonymous namespace)::", "").replace("<unnamed>::", "");
    let mut function = Function::of(&name);
    for _ in 0..MAX_WRAPPERS {
        match function.wrapped() {
            Some(inner) => function = inner,
            None => break,
        }
    }
    match function.functor() {
        Some(functor) => format!("{}<{}>", abbreviated(function.name()), abbreviated(functor)),
        None if function.is_wrapper() => abbreviated(function.name_with_namespace()),
        None if function.name().is_empty() => abbreviated(&name),
        None => abbreviated(function.name()),
    }
}

/// The symbol as C++, or as it is if it is not mangled or cannot be read.
pub fn demangled(symbol: &str) -> Cow<'_, str> {
    if !symbol.starts_with("_Z") || symbol.len() > MAX_MANGLED_BYTES {
        return symbol.into();
    }
    let options = DemangleOptions::new().no_params();
    let read = Symbol::new(symbol).ok().and_then(|symbol| symbol.demangle_with_options(&options).ok());
    read.map_or(symbol.into(), Cow::Owned)
}

/// A function or class, split at its template arguments.
#[derive(Clone, Copy)]
struct Function<'a> {
    /// Its name with its namespaces.
    path: &'a str,
    /// What stands between its angle brackets.
    arguments: &'a str,
}

impl<'a> Function<'a> {
    fn of(declaration: &'a str) -> Self {
        let declaration = without_return_type(declaration.trim());
        // Numba puts a tag in square brackets after the name.
        let end = declaration.find(['<', '(', '[']).unwrap_or(declaration.len());
        let inside = declaration[end..].strip_prefix('<').unwrap_or_default();
        Self { path: declaration[..end].trim(), arguments: &inside[..top_level(inside, '>')] }
    }

    fn name(self) -> &'a str {
        self.path.rsplit("::").next().unwrap_or_default()
    }

    /// `gemvx::kernel`, for a name that says nothing alone.
    fn name_with_namespace(self) -> &'a str {
        self.path.rmatch_indices("::").nth(1).map_or(self.path, |(at, _)| &self.path[at + 2..])
    }

    fn is_wrapper(self) -> bool {
        WRAPPERS.contains(&self.name()) || self.name().starts_with("enable_")
    }

    /// The class that a wrapper calls: its first template argument that is not a number.
    fn wrapped(self) -> Option<Self> {
        let mut rest = self.is_wrapper().then_some(self.arguments)?;
        loop {
            let (argument, after) = rest.split_at(top_level(rest, ','));
            let inner = Self::of(argument);
            if inner.path.starts_with(|first: char| first.is_alphabetic()) {
                // A built-in type such as `int` is one lower-case word.
                let is_class = inner.path.contains(|letter: char| letter.is_uppercase() || "_:".contains(letter));
                let is_settings = inner.name().to_lowercase().ends_with("traits");
                return (is_class && !is_settings).then_some(inner);
            }
            rest = after.strip_prefix(',')?;
        }
    }

    /// What one of PyTorch's loops computes: the first qualified name among its arguments that is not plumbing.
    fn functor(self) -> Option<&'a str> {
        if !LOOPS.iter().any(|part| self.name().contains(part)) {
            return None;
        }
        self.arguments.match_indices("::").find_map(|(at, _)| {
            let (before, after) = self.arguments.split_at(at + 2);
            let name = after.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').next()?;
            let is_type = TYPE_NAMESPACES.iter().any(|namespace| before.ends_with(namespace));
            let is_plumbing = PLUMBING.iter().any(|start| name.starts_with(start));
            (!name.is_empty() && !is_type && !is_plumbing).then_some(name)
        })
    }
}

/// Kernels return `void`, which a few spell as `std::enable_if<…>::type`.
fn without_return_type(declaration: &str) -> &str {
    let spelt_out = declaration.strip_prefix("std::enable_if<").and_then(|rest| Some(rest.split_once(">::type ")?.1));
    spelt_out.or(declaration.strip_prefix("void ")).unwrap_or(declaration)
}

/// The position of the first `wanted` that is outside all brackets, or else the length of `text`.
fn top_level(text: &str, wanted: char) -> usize {
    let mut depth = 0_usize;
    for (at, letter) in text.char_indices() {
        match letter {
            _ if letter == wanted && depth == 0 => return at,
            '<' | '(' => depth += 1,
            '>' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    text.len()
}

/// Cuts a long name. Generated GEMM kernels differ in their tile, and Inductor's in the number at their end.
fn abbreviated(name: &str) -> String {
    if name.chars().nth(MAX_CHARS).is_none() {
        return name.to_owned();
    }
    let start: String = name.chars().take(START_CHARS).collect();
    let is_number = |word: &&str| (1..=6).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_digit());
    let number = name.rsplit('_').next().filter(is_number).filter(|_| name.starts_with("triton_"));
    let telling = name.split('_').find(|word| is_tile(word)).or(number);
    match telling.filter(|word| !start.contains(&format!("_{word}_"))) {
        Some(word) => format!("{start}…{word}"),
        None => truncated(name, MAX_CHARS, "…"),
    }
}

/// Whether a word of a kernel's name gives its tile, as `MT256x128x64` and `tilesize128x128x32` do.
fn is_tile(word: &str) -> bool {
    let sizes = ["MT", "tilesize", "bt"].iter().find_map(|prefix| word.strip_prefix(prefix));
    sizes.is_some_and(|sizes| {
        sizes.len() < 16 && sizes.contains('x') && sizes.bytes().all(|byte| byte.is_ascii_digit() || byte == b'x')
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_short(cases: &[(&str, &str)]) {
        for (symbol, expected) in cases {
            assert_eq!(short_kernel(symbol), *expected);
        }
    }

    #[test]
    fn a_function_loses_all_but_its_name() {
        assert_short(&[
            ("void at::native::(anonymous namespace)::gather<float>(int)", "gather"),
            ("void at::native::<unnamed>::cunn_SoftMaxForward<(int)4, float>(T4 *, int)", "cunn_SoftMaxForward"),
            ("std::enable_if<!(false), void>::type internal::gemvx::kernel<int, float>(P)", "gemvx::kernel"),
            ("Memcpy HtoD (Pageable -> Device)", "Memcpy HtoD"),
            ("copy_blocked[v1,cw51cX](Array<long long>)", "copy_blocked"),
            ("fusion.12", "fusion.12"),
            ("(unnamed)", "(unnamed)"),
            ("", ""),
        ]);
    }

    #[test]
    fn a_wrapper_is_named_by_what_it_wraps() {
        assert_short(&[
            ("void fmha::kernel<fmha::Kernel_traits<64>>(Params)", "fmha::kernel"),
            ("void cutlass::Kernel2<cutlass_80_gemm>(Params)", "cutlass_80_gemm"),
            (
                "void cutlass::device_kernel<flash::enable_sm90_or_later<flash::FlashAttnFwdSm90<2>>>",
                "FlashAttnFwdSm90",
            ),
            ("void ck_tile::kentry<256, (int)1, ck_tile::FmhaFwdKernel<int>, Kargs>(Kargs)", "FmhaFwdKernel"),
        ]);
    }

    #[test]
    fn a_generic_loop_is_named_with_its_functor() {
        assert_short(&[
            (
                "void at::native::vectorized_elementwise_kernel<4, at::native::BinaryFunctor<c10::Half, float, \
                 at::native::binary_internal::MulFunctor<float> >, std::array<char*, 3ul> >(int)",
                "vectorized_elementwise_kernel<MulFunctor>",
            ),
            (
                "void at::native::reduce_kernel<512, 1, at::native::ReduceOp<float, at::native::MeanOps<float> > >(R)",
                "reduce_kernel<MeanOps>",
            ),
            ("void my_elementwise<128, (lambda at /src/a.cu:4:2)>(at::Tensor)", "my_elementwise"),
        ]);
    }

    #[test]
    fn mangled_symbols_are_read() {
        assert_short(&[
            ("_Z10vector_addPfS_i", "vector_add"),
            ("_ZN5aiter11norm_kernelIDF16bLi64EEEvPT_", "norm_kernel"),
            ("_ZN7ck_tile6kentryILi1ENS_12Rmsnorm2dFwdIiEEEEvv", "Rmsnorm2dFwd"),
            ("_Zebra", "_Zebra"),
        ]);
    }

    #[test]
    fn a_long_name_keeps_what_tells_it_from_its_siblings() {
        assert_short(&[
            (
                "Cijk_Alik_Bljk_BBS_BH_Bias_HA_S_SAV_UserArgs_MT256x128x64_MI16x16x1_SN_LDSB1",
                "Cijk_Alik_Bljk_BBS_BH_Bias_HA_S_SAV_User…MT256x128x64",
            ),
            (
                "Cijk_Ailk_Bljk_BBS_BH_MT32x32x64_MI16x16x16x1_SN_1LDSB0_APM1_ABV0",
                "Cijk_Ailk_Bljk_BBS_BH_MT32x32x64_MI16x16x16x1_SN_1LDSB0_…",
            ),
            (
                "triton_per_fused__fused_rms_norm__unsafe_view_add_mul_select_view_24",
                "triton_per_fused__fused_rms_norm__unsafe…24",
            ),
        ]);
    }
}
