//! The host tree reduced to what two recordings of one program share: the modules, functions and ops around op calls.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::analysis::tree::NodeKind;
use crate::analysis::{Analysis, OpSignature, origin};
use crate::cost::{self, Category, Work};
use crate::findings::Context;
use crate::trace::TextMemo;

/// A number that stands for the same name in both traces.
pub type Key = u32;

/// Gives each distinct name its [`Key`].
#[derive(Default)]
pub struct Keys(FxHashMap<String, Key>);

impl Keys {
    fn of(&mut self, name: impl Into<String>) -> Key {
        let next = self.0.len() as Key;
        *self.0.entry(name.into()).or_insert(next)
    }

    fn of_kernel(&mut self, kernel: &str) -> Key {
        self.of(op_name(kernel))
    }
}

/// What the calls of one op signature are recognised by.
#[derive(Clone, Copy)]
pub struct Identity {
    /// The op's name, or `None` for a kernel that no op owns.
    pub op: Option<Key>,
    /// The sizes of the work, in terms that do not depend on the op that does it where that is possible.
    pub shape: Option<Key>,
    pub kernel: Key,
    /// The category that the kernel's name alone suggests.
    pub category: Category,
}

/// A node of the call tree: one op call, or a chain of nested spans around the same calls.
pub struct Branch {
    pub calls: Range<usize>,
    children: Range<usize>,
    outermost: Key,
    innermost: Key,
    module: Option<Key>,
    /// A hash of the names of everything below.
    names: u64,
    /// A hash of the shapes of everything below.
    shapes: u64,
}

impl Branch {
    /// The likeness of two branches that agree in every name and shape.
    pub const SAME: u16 = 6;

    /// How alike two branches are, from 0 for no name in common to [`Self::SAME`].
    pub fn likeness(&self, other: &Self) -> u16 {
        let shares_a_name = self.innermost == other.innermost || (self.module.is_some() && self.module == other.module);
        let by_name = match self.outermost == other.outermost {
            true if self.names == other.names => 4,
            true => 2,
            false if shares_a_name => 1,
            false => return 0,
        };
        by_name + if self.shapes == other.shapes { 2 } else { 0 }
    }

    pub fn has_shapes_of(&self, other: &Self) -> bool {
        self.shapes == other.shapes
    }

    pub fn names(&self) -> impl Iterator<Item = Key> {
        [self.outermost].into_iter().chain(self.module)
    }
}

/// The op calls of one trace, nested under the names that another recording would share.
#[derive(Default)]
pub struct CallTree {
    /// Children come before their parent.
    pub branches: Vec<Branch>,
    children: Vec<usize>,
    pub roots: Vec<usize>,
    /// The identity of each op signature, indexed like the analysis's rows.
    pub identities: Vec<Identity>,
    /// The kernels of each signature's first call, indexed in the same way.
    pub kernels: Vec<Vec<Key>>,
    /// Whether Python frames surround most of the calls.
    pub has_stacks: bool,
}

/// A named span whose end has not been reached. Its children so far are the roots from `first_child` on.
struct OpenSpan {
    after: usize,
    name: Key,
    is_module: bool,
    first_child: usize,
}

impl CallTree {
    pub fn of(context: &Context, keys: &mut Keys) -> Self {
        let (strings, Analysis { tree, calls, rows, .. }) = (&context.trace.strings, context.analysis);
        let identities = rows.iter().map(|row| identity(context, row, keys)).collect();
        let kernels_of =
            |row: &OpSignature| row.kernels.iter().map(|&kernel| keys.of_kernel(&strings[kernel])).collect();
        let kernels = rows.iter().map(kernels_of).collect();
        let mut call_tree = Self { identities, kernels, ..Self::default() };
        let mut names = TextMemo::new(strings);
        let mut open: Vec<OpenSpan> = Vec::new();
        let mut calls = calls.iter().enumerate().peekable();
        for (index, node) in tree.nodes.iter().enumerate() {
            let text = &strings[node.name];
            let name = names.get(node.name, || lasting_name(node.kind, text).map(|name| keys.of(name)));
            let (is_module, first_child) = (origin::is_module(text), call_tree.roots.len());
            if let Some(name) = name {
                open.push(OpenSpan { after: node.after, name, is_module, first_child });
            }
            while let Some((call, owned)) = calls.next_if(|(_, call)| call.node == Some(index)) {
                call_tree.add_call(call, owned.row);
            }
            while let Some(ended) = open.pop_if(|span| span.after <= index + 1) {
                call_tree.close(&ended);
            }
        }
        for (call, unlinked) in calls {
            call_tree.add_call(call, unlinked.row);
        }

        let frames = tree.nearest(|node| node.kind == NodeKind::Frame);
        let framed =
            context.analysis.calls.iter().filter(|call| call.node.is_some_and(|node| frames.to(node).is_some()));
        // A backward pass has no frames, and takes up to three quarters of the calls.
        call_tree.has_stacks = 5 * framed.count() >= context.analysis.calls.len().max(1);
        call_tree
    }

    pub fn children(&self, branch: usize) -> &[usize] {
        &self.children[self.branches[branch].children.clone()]
    }

    fn add_call(&mut self, call: usize, row: usize) {
        let identity = self.identities[row];
        let name = identity.op.unwrap_or(identity.kernel);
        self.roots.push(self.branches.len());
        self.branches.push(Branch {
            calls: call..call + 1,
            children: 0..0,
            outermost: name,
            innermost: name,
            module: None,
            names: hash(0, name.into()),
            shapes: hash(0, identity.shape.map_or(u64::MAX, u64::from)),
        });
    }

    /// Ends a span, making it the parent of the roots that were added since it opened.
    fn close(&mut self, span: &OpenSpan) {
        let module = span.is_module.then_some(span.name);
        match self.roots[span.first_child..] {
            [] => {}
            [only] => {
                let branch = &mut self.branches[only];
                branch.outermost = span.name;
                branch.module = module.or(branch.module);
            }
            [first, .., last] => {
                let children = self.children.len()..self.children.len() + self.roots.len() - span.first_child;
                self.children.extend(self.roots.drain(span.first_child..));
                let below = || self.children[children.clone()].iter().map(|&child| &self.branches[child]);
                let names = below().fold(1, |sum, child| hash(hash(sum, child.outermost.into()), child.names));
                let shapes = below().fold(1, |sum, child| hash(sum, child.shapes));
                let calls = self.branches[first].calls.start..self.branches[last].calls.end;
                let (outermost, innermost) = (span.name, span.name);
                self.roots.push(self.branches.len());
                self.branches.push(Branch { calls, children, outermost, innermost, module, names, shapes });
            }
        }
    }
}

/// A node's name without folders, line numbers and instance numbers. Launches and wrappers have none, as they vary with
/// the platform.
fn lasting_name(kind: NodeKind, name: &str) -> Option<String> {
    match kind {
        NodeKind::Op => Some(op_name(name).to_owned()),
        NodeKind::Frame if origin::is_module(name) => Some(origin::class_name(name).to_owned()),
        NodeKind::Frame if origin::is_source(name) => {
            let file = name.split(".py(").next()?.rsplit(['/', '\\']).next()?;
            Some(format!("{file}: {}", origin::function_name(name)?))
        }
        NodeKind::Frame | NodeKind::Launch => None,
    }
}

/// An op's name without the `_` of an in-place op, or the number that the compiler gives a generated kernel.
fn op_name(name: &str) -> &str {
    let is_generated = name.starts_with("triton_");
    name.trim_end_matches(|last: char| last == '_' || (is_generated && last.is_ascii_digit()))
}

fn identity(context: &Context, row: &OpSignature, keys: &mut Keys) -> Identity {
    let strings = &context.trace.strings;
    let kernel = &strings[row.longest_kernel];
    let shape = match row.work() {
        Some(Work::Gemm { batch, m, n, k, .. }) => format!("gemm {batch} {m} {n} {k}"),
        Some(Work::Attention { batch, query_heads, query_len, key_len, head_dim, backward, .. }) => {
            format!("attention {batch} {query_heads} {query_len} {key_len} {head_dim} {backward}")
        }
        Some(Work::Convolution { batch, in_channels, out_channels, kernel, backward, .. }) => {
            let flops = row.cost.as_ref().map(|cost| cost.flops);
            format!("convolution {batch} {in_channels} {out_channels} {kernel:?} {backward} {flops:?}")
        }
        // Versions of an op differ in their optional arguments.
        _ => strings[context.trace.shapes.get(row.shape).dims].replace(",[]", ""),
    };
    let is_matrix_work = matches!(
        row.category,
        Category::Gemm | Category::SdpaFwd | Category::SdpaBwd | Category::ConvFwd | Category::ConvBwd
    );
    Identity {
        // Each vendor has its own op for the same GEMM, attention or convolution.
        op: (!row.synthetic).then(|| keys.of(if is_matrix_work { row.category.name() } else { op_name(&row.name) })),
        shape: (row.has_shapes() || (row.inferred.is_some() && is_matrix_work)).then(|| keys.of(shape)),
        kernel: keys.of_kernel(kernel),
        category: cost::category(None, None, kernel),
    }
}

/// Adds a value to a hash. Unlike a hash map's hash, it is the same on every target.
fn hash(sum: u64, value: u64) -> u64 {
    (sum.rotate_left(23) ^ value).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
