//! Element types: their spellings in a trace, their sizes, and how they combine.

use crate::hardware::Precision;

/// The classes of element type, in the order of PyTorch's type promotion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DtypeKind {
    Bool,
    Integer,
    Float,
    Complex,
}

/// The element type of a tensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dtype {
    pub name: &'static str,
    /// Bytes per element.
    pub size: f64,
    pub kind: DtypeKind,
    pub precision: Option<Precision>,
}

impl Dtype {
    pub const FP64: Self = Self::float("fp64", 8.0, Precision::Fp64);
    pub const FP32: Self = Self::float("fp32", 4.0, Precision::Fp32);
    pub const FP16: Self = Self::float("fp16", 2.0, Precision::Fp16);
    pub const BF16: Self = Self::float("bf16", 2.0, Precision::Bf16);
    pub const FP8: Self = Self::float("fp8", 1.0, Precision::Fp8);
    /// One fp4 value. Tensors store them in pairs, as `FP4_PAIR`.
    pub const FP4: Self = Self::float("fp4", 0.5, Precision::Fp4);
    pub const FP4_PAIR: Self = Self::float("fp4", 1.0, Precision::Fp4);
    pub const INT64: Self = Self::plain("int64", 8.0, DtypeKind::Integer);
    pub const INT32: Self = Self::plain("int32", 4.0, DtypeKind::Integer);
    pub const INT16: Self = Self::plain("int16", 2.0, DtypeKind::Integer);
    pub const INT8: Self = Self { precision: Some(Precision::Int8), ..Self::plain("int8", 1.0, DtypeKind::Integer) };
    pub const UINT8: Self = Self::plain("uint8", 1.0, DtypeKind::Integer);
    pub const BOOL: Self = Self::plain("bool", 1.0, DtypeKind::Bool);
    /// fp16 or bf16, where the trace does not say which.
    pub const TWO_BYTES: Self = Self::plain("16-bit", 2.0, DtypeKind::Float);

    /// A weight of a few bits, which a kernel widens before it multiplies.
    pub fn packed(bits: u64) -> Self {
        let name = ["1-bit", "2-bit", "3-bit", "4-bit", "5-bit", "6-bit", "7-bit"].get(bits as usize - 1);
        Self::plain(name.unwrap_or(&"8-bit"), bits as f64 / 8.0, DtypeKind::Integer)
    }

    const fn float(name: &'static str, size: f64, precision: Precision) -> Self {
        Self { name, size, kind: DtypeKind::Float, precision: Some(precision) }
    }

    const fn plain(name: &'static str, size: f64, kind: DtypeKind) -> Self {
        Self { name, size, kind, precision: None }
    }

    /// Reads a C++ type name. Case matters: old traces call scalars `Int`, `Double` and `Bool`.
    pub fn parse(type_name: &str) -> Option<Self> {
        Some(match type_name.trim_start_matches("struct ") {
            "double" => Self::FP64,
            "float" => Self::FP32,
            "c10::Half" => Self::FP16,
            "c10::BFloat16" => Self::BF16,
            "c10::Float8_e4m3fn" | "c10::Float8_e4m3fnuz" | "c10::Float8_e5m2" | "c10::Float8_e5m2fnuz" => Self::FP8,
            "c10::Float4_e2m1fn_x2" => Self::FP4_PAIR,
            "c10::Float8_e8m0fnu" => Self::plain("e8m0", 1.0, DtypeKind::Float),
            "long" | "long int" | "long long" | "__int64" => Self::INT64,
            "unsigned long" | "long unsigned int" => Self::plain("uint64", 8.0, DtypeKind::Integer),
            "int" => Self::INT32,
            "unsigned int" => Self::plain("uint32", 4.0, DtypeKind::Integer),
            "short" | "short int" => Self::INT16,
            "unsigned short" | "short unsigned int" => Self::plain("uint16", 2.0, DtypeKind::Integer),
            "signed char" => Self::INT8,
            "unsigned char" => Self::UINT8,
            "bool" => Self::BOOL,
            "c10::complex<float>" => Self::plain("complex64", 8.0, DtypeKind::Complex),
            "c10::complex<double>" => Self::plain("complex128", 16.0, DtypeKind::Complex),
            _ => return None,
        })
    }

    /// Reads a `c10::ScalarType` number, as `dtype=` arguments are recorded.
    pub fn from_code(code: i64) -> Option<Self> {
        Some(match code {
            0 => Self::UINT8,
            1 => Self::INT8,
            2 => Self::INT16,
            3 => Self::INT32,
            4 => Self::INT64,
            5 => Self::FP16,
            6 => Self::FP32,
            7 => Self::FP64,
            11 => Self::BOOL,
            15 => Self::BF16,
            23..=26 => Self::FP8,
            _ => return None,
        })
    }

    /// Finds the first type that opens a template argument list in a kernel's name. Traces give no type for a tensor
    /// list, but its kernel does.
    pub fn in_kernel_name(kernel: &str) -> Option<Self> {
        kernel.split('<').skip(1).find_map(|arguments| match arguments.split([',', '>']).next()? {
            // `OpaqueType<2u>`: a copy that only cares about the size.
            "1u" => Some(Self::plain("8-bit", 1.0, DtypeKind::Integer)),
            "2u" => Some(Self::TWO_BYTES),
            "4u" => Some(Self::plain("32-bit", 4.0, DtypeKind::Float)),
            "8u" => Some(Self::plain("64-bit", 8.0, DtypeKind::Float)),
            first => Self::parse(first),
        })
    }

    /// The types that lead the first template argument list in a kernel's name to start with one.
    pub fn all_in_kernel_name(kernel: &str) -> Vec<Self> {
        for arguments in kernel.split('<').skip(1) {
            let types: Vec<Self> = arguments.split([',', '>']).map_while(|name| Self::parse(name.trim())).collect();
            if !types.is_empty() {
                return types;
            }
        }
        Vec::new()
    }

    /// The type of a result computed from operands of this type: narrow operands give a 16-bit result.
    pub fn widened(self) -> Self {
        if self.size < 2.0 { Self::TWO_BYTES } else { self }
    }

    /// The type of a result computed from both.
    pub fn promote(self, other: Self) -> Self {
        match (self, other) {
            (Self::FP16, Self::BF16) | (Self::BF16, Self::FP16) => Self::FP32,
            _ if (other.kind, other.size) > (self.kind, self.size) => other,
            _ => self,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scalars_of_old_traces_are_not_element_types() {
        assert_eq!(Dtype::parse("int"), Some(Dtype::INT32));
        assert_eq!(Dtype::parse("struct c10::Half"), Some(Dtype::FP16));
        assert_eq!(Dtype::parse("Int"), None);
    }

    #[test]
    fn a_float_outranks_a_wider_integer() {
        assert_eq!(Dtype::INT64.promote(Dtype::FP16), Dtype::FP16);
        assert_eq!(Dtype::BF16.promote(Dtype::FP32), Dtype::FP32);
        assert_eq!(Dtype::BF16.promote(Dtype::FP16), Dtype::FP32);
    }

    #[test]
    fn kernel_names_give_the_element_type_not_the_accumulator() {
        let foreach = "multi_tensor_apply_kernel<TensorListMetadata<2>, Functor<c10::BFloat16, 2>, std::plus<float> >";
        assert_eq!(Dtype::in_kernel_name(foreach), Some(Dtype::BF16));
        assert_eq!(Dtype::in_kernel_name("CatArrayBatchedCopy<OpaqueType<4u>, unsigned int>").unwrap().size, 4.0);
        assert_eq!(Dtype::in_kernel_name("_ZN2at6native19CatArrayBatchedCopy"), None);
    }
}
