//! The module and the line of Python that an op came from.

use std::num::NonZeroU32;

use rustc_hash::FxHashMap;

use super::tree::{Nearest, Node, NodeKind, Tree};
use crate::trace::{Nanos, TextMemo, Trace};

const MODULE_PREFIX: &str = "nn.Module: ";
/// The name of the op that autograd puts around each node of the backward pass.
const BACKWARD_ROOT: &str = "autograd::engine::evaluate_function";
/// Files, and below them functions, whose frames only pass a call on.
const WRAPPER_FILES: [&str; 12] = [
    "torch/_ops.py",
    "torch/nn/modules/module.py",
    "torch/utils/_contextlib.py",
    "torch/utils/_device.py",
    "torch/_tensor.py",
    "torch/functional.py",
    "torch/overrides.py",
    "torch/_inductor/",
    "torch/_functorch/",
    "torch/distributed/c10d_logger.py",
    "triton/backends/",
    "triton/runtime/",
];
const WRAPPER_FUNCTIONS: [&str; 10] = [
    "__torch_function__",
    "_call_impl",
    "_wrapped_call_impl",
    "decorate_context",
    "dispatch_wrapper",
    "handle_torch_function",
    "wrapper",
    "custom_wrapper",
    "wrapper_custom",
    "outer_wrapper",
];

/// Where one op came from.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The innermost module class.
    pub module: Option<String>,
    /// The nearest frame that is not a wrapper, such as `model.py(88): forward`.
    pub source: Option<String>,
    /// The nearest frame outside PyTorch itself, which is the line that a user can change.
    pub caller: Option<String>,
    /// The outermost three module classes. They are listed only when there is no `source`.
    pub outer_modules: Vec<String>,
    /// Whether this is the origin of the forward op, lent to its backward op.
    pub borrowed: bool,
}

/// For each node, the nearest ancestor of each kind, so that a deep stack is never walked.
pub struct Origins {
    module: Nearest,
    source: Nearest,
    caller: Nearest,
    backward_root: Nearest,
    /// The forward op of each backward root.
    forward: FxHashMap<usize, usize>,
}

impl Origins {
    pub fn of(trace: &Trace, tree: &Tree) -> Self {
        let nearest = |kind: NodeKind, test: fn(&str) -> bool| {
            let mut memo = TextMemo::new(&trace.strings);
            tree.nearest(|node| node.kind == kind && memo.get(node.name, || test(&trace.strings[node.name])))
        };
        let backward_root = nearest(NodeKind::Op, |name| name.starts_with(BACKWARD_ROOT));
        Self {
            module: nearest(NodeKind::Frame, |name| name.starts_with(MODULE_PREFIX)),
            source: nearest(NodeKind::Frame, is_source),
            caller: nearest(NodeKind::Frame, |name| is_source(name) && !is_pytorch(name)),
            forward: forward_ops(trace, tree, &backward_root),
            backward_root,
        }
    }

    pub fn has_backward_pass(&self) -> bool {
        !self.backward_root.is_empty()
    }

    pub fn is_backward(&self, node: usize) -> bool {
        self.backward_root.to(node).is_some()
    }

    /// The op that autograd puts around the backward node that holds this node.
    pub fn backward_root(&self, node: usize) -> Option<usize> {
        self.backward_root.to(node)
    }

    /// The innermost module around a node.
    pub fn module(&self, node: usize) -> Option<usize> {
        self.module.to(node)
    }

    /// The node whose stack explains this one: for a backward op its forward op, else itself.
    pub fn forward_or_self(&self, node: usize) -> usize {
        match self.backward_root.to(node) {
            // An op under frames inside the backward pass, as in a checkpoint's second forward pass, has its own stack.
            Some(root) if self.caller.to(node) < Some(root) => self.forward.get(&root).copied().unwrap_or(node),
            _ => node,
        }
    }

    /// Finds the module and the lines of Python that the op at node `own` came from.
    pub fn describe(&self, trace: &Trace, tree: &Tree, own: usize) -> Origin {
        let node = self.forward_or_self(own);
        let name = |node: usize| &trace.strings[tree.nodes[node].name];
        let outer = |&module: &usize| self.module.to(tree.nodes[module].parent()?);
        let modules: Vec<usize> = match self.source.to(node) {
            Some(_) => Vec::new(),
            None => std::iter::successors(self.module.to(node), outer).collect(),
        };
        Origin {
            module: self.module.to(node).map(|module| class_name(name(module)).to_owned()),
            source: self.source.to(node).map(|frame| name(frame).to_owned()),
            caller: self.caller.to(node).map(|frame| name(frame).to_owned()),
            outer_modules: modules.iter().rev().take(3).map(|&module| class_name(name(module)).to_owned()).collect(),
            borrowed: node != own,
        }
    }
}

/// The outermost frame between `op` and `launch` whose function is named after the op.
pub fn implementing_frame<'t>(trace: &'t Trace, tree: &Tree, op: usize, launch: usize) -> Option<&'t str> {
    let name = |node: &Node| &trace.strings[node.name];
    let wanted = name(&tree.nodes[op]).rsplit("::").next()?.to_lowercase();
    let between = tree.ancestry(launch).take_while(|&node| node > op).map(|node| &tree.nodes[node]);
    let frames = between.filter(|node| node.kind == NodeKind::Frame).map(name);
    frames.filter(|frame| function_name(frame).is_some_and(|function| function.to_lowercase().contains(&wanted))).last()
}

/// An op with an autograd sequence number.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct NumberedOp {
    sequence: NonZeroU32,
    start: Nanos,
    node: usize,
}

/// Pairs each backward root with the latest forward op before it that has the same sequence number.
fn forward_ops(trace: &Trace, tree: &Tree, backward_root: &Nearest) -> FxHashMap<usize, usize> {
    if backward_root.is_empty() {
        return FxHashMap::default();
    }
    let (mut forwards, mut roots) = (Vec::new(), Vec::new());
    for (index, node) in tree.nodes.iter().enumerate().filter(|(_, node)| node.kind == NodeKind::Op) {
        let op = node.op(trace);
        let Some(sequence) = op.sequence else { continue };
        let numbered = NumberedOp { sequence, start: op.start, node: index };
        match backward_root.to(index) {
            None => forwards.push(numbered),
            Some(root) if root == index => roots.push(numbered),
            Some(_) => {}
        }
    }
    forwards.sort_unstable();
    let mut forward_of_root = FxHashMap::default();
    for root in roots {
        if let Some(latest) = forwards[..forwards.partition_point(|forward| *forward < root)].last()
            && latest.sequence == root.sequence
        {
            forward_of_root.insert(root.node, latest.node);
        }
    }
    forward_of_root
}

/// The class in a module's frame: `Linear` for `nn.Module: Linear_3`.
pub fn class_name(frame: &str) -> &str {
    let name = frame.strip_prefix(MODULE_PREFIX).unwrap_or(frame);
    match name.rsplit_once('_') {
        Some((class, instance)) if instance.bytes().all(|byte| byte.is_ascii_digit()) => class,
        _ => name,
    }
}

pub fn is_module(frame: &str) -> bool {
    frame.starts_with(MODULE_PREFIX)
}

/// The function in a Python frame: `forward` for `model.py(88): forward`.
pub fn function_name(frame: &str) -> Option<&str> {
    let (location, function) = frame.rsplit_once("): ")?;
    location.contains(".py(").then_some(function)
}

/// Whether a frame is a line of Python that does more than pass a call on.
pub fn is_source(frame: &str) -> bool {
    let path = frame.replace('\\', "/");
    function_name(frame).is_some_and(|function| !WRAPPER_FUNCTIONS.contains(&function))
        && !WRAPPER_FILES.iter().any(|file| path.contains(file))
}

pub fn is_pytorch(frame: &str) -> bool {
    let path = frame.replace('\\', "/");
    path.contains("torchinductor")
        || path.contains("inductor_cache")
        || path.starts_with("torch/")
        || path.contains("-packages/torch/")
}
