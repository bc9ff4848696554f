//! GPU time by the modules or the lines of Python that launched it. Stacks can be very deep, so nothing recurses.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::ExploreContext;
use super::key::Key;
use crate::analysis::origin;
use crate::analysis::tree::NodeKind;
use crate::math::percent;
use crate::text;
use crate::trace::{Nanos, TextMemo};

/// A view shows at most this many levels below its root.
const MAX_LEVELS: usize = 32;
/// A frame narrower than this share of the view's root is not drawn.
const MIN_WIDTH_PERCENT: f64 = 0.2;
const MAX_CHILDREN_LISTED: usize = 200;
const MAX_ANCESTORS_LISTED: usize = 6;
/// A frame has an efficiency only if at least this share of its time has one.
const MIN_KNOWN_PERCENT: f64 = 50.0;
/// The index of the node that stands for all GPU work.
const ROOT: usize = 0;

/// Which frames of the Python stack make up the graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Grouping {
    #[default]
    Modules,
    Lines,
}

#[derive(Default)]
struct FlameNode {
    key: Key,
    name: String,
    parent: usize,
    /// The children that have any time, longest first.
    children: Vec<usize>,
    time: Nanos,
    /// The part of `time` whose efficiency is known.
    time_with_efficiency: f64,
    /// The sum over that part of time multiplied by efficiency.
    weighted_efficiency: f64,
}

/// The whole flame graph. The root is the first node, and a parent comes before its children.
pub struct Flame {
    grouping: Grouping,
    nodes: Vec<FlameNode>,
    by_key: FxHashMap<Key, usize>,
    /// For each GPU event, the node that it counts towards.
    leaves: Vec<usize>,
}

/// What the page draws: the part of the graph under one frame, the view's root.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FlameView {
    /// The root of the whole graph, the nearest frames above this view's root, then that root.
    pub path: Vec<FlameBlock>,
    /// The frames that are drawn.
    pub blocks: Vec<FlameBlock>,
    /// The root's children, for the table below the graph.
    pub children: Vec<FlameBlock>,
    /// Whether the trace records any frame of this kind round a launch.
    pub has_stacks: bool,
}

/// One frame as it is drawn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FlameBlock {
    pub key: Key,
    pub name: String,
    pub level: usize,
    /// The left edge and the width are percentages of the view's root.
    pub left: f64,
    pub width: f64,
    pub time: Nanos,
    /// The mean efficiency of its operations, weighted by time.
    pub efficiency: Option<f64>,
}

impl Flame {
    pub fn of(context: ExploreContext, grouping: Grouping) -> Self {
        let ExploreContext { trace, part, report, .. } = context;
        let root = FlameNode { name: "All GPU work".to_owned(), ..FlameNode::default() };
        let mut flame = Self { grouping, nodes: vec![root], by_key: FxHashMap::default(), leaves: Vec::new() };
        let flame_nodes = flame.add_frames(context);
        let flame_node_of =
            |node: Option<usize>| node.map_or(ROOT, |node| flame_nodes[part.origins.forward_or_self(node)]);

        flame.leaves = vec![ROOT; part.events.len()];
        for call in &part.calls {
            let leaf = flame.child(flame_node_of(call.node), &part.rows[call.row].name);
            let trusted = report.operations.get(call.row).filter(|operation| !operation.anomaly);
            flame.add_time(leaf, call.time, trusted.and_then(|operation| operation.efficiency_percent));
            for &event in part.event_ids(call) {
                flame.leaves[event] = leaf;
            }
        }
        for (index, event) in part.events.iter().enumerate() {
            if event.call().is_none() {
                let leaf = flame.child(flame_node_of(event.node()), &trace.strings[event.name]);
                flame.add_time(leaf, event.duration(), None);
                flame.leaves[index] = leaf;
            }
        }
        flame.sum_into_parents();
        flame
    }

    /// Adds the frames of the host tree that the grouping shows. Returns the innermost of them for each host node.
    fn add_frames(&mut self, ExploreContext { trace, part, .. }: ExploreContext) -> Vec<usize> {
        let is_shown = match self.grouping {
            Grouping::Modules => origin::is_module,
            Grouping::Lines => origin::is_source,
        };
        let mut shown = TextMemo::new(&trace.strings);
        let mut flame_nodes: Vec<usize> = Vec::with_capacity(part.tree.nodes.len());
        for node in part.tree.nodes.iter() {
            let parent = node.parent().map_or(ROOT, |parent| flame_nodes[parent]);
            let name = &trace.strings[node.name];
            if node.kind == NodeKind::Frame && shown.get(node.name, || is_shown(name)) {
                let name = if self.grouping == Grouping::Modules { origin::class_name(name) } else { name };
                flame_nodes.push(self.child(parent, name));
            } else {
                flame_nodes.push(parent);
            }
        }
        flame_nodes
    }

    /// Finds or adds the child of this name.
    fn child(&mut self, parent: usize, name: &str) -> usize {
        let key = self.nodes[parent].key.then(name.as_bytes());
        *self.by_key.entry(key).or_insert_with(|| {
            self.nodes.push(FlameNode { key, name: name.to_owned(), parent, ..FlameNode::default() });
            self.nodes.len() - 1
        })
    }

    fn add_time(&mut self, node: usize, time: Nanos, efficiency: Option<f64>) {
        let node = &mut self.nodes[node];
        node.time = node.time.saturating_add(time);
        if let Some(efficiency) = efficiency {
            node.time_with_efficiency += time as f64;
            node.weighted_efficiency += time as f64 * efficiency.min(100.0);
        }
    }

    /// Adds the figures of each node to its ancestors, and lists the children of each.
    fn sum_into_parents(&mut self) {
        for index in (1..self.nodes.len()).rev() {
            let FlameNode { parent, time, time_with_efficiency, weighted_efficiency, .. } = self.nodes[index];
            let parent = &mut self.nodes[parent];
            parent.time = parent.time.saturating_add(time);
            parent.time_with_efficiency += time_with_efficiency;
            parent.weighted_efficiency += weighted_efficiency;
        }
        let mut by_time: Vec<usize> = (1..self.nodes.len()).filter(|&index| self.nodes[index].time > 0).collect();
        by_time.sort_by_key(|&index| Reverse(self.nodes[index].time));
        for index in by_time {
            let parent = self.nodes[index].parent;
            self.nodes[parent].children.push(index);
        }
    }

    pub fn name_of(&self, key: Key) -> Option<String> {
        self.by_key.get(&key).map(|&node| text::shortened(text::short_frame(&self.nodes[node].name)))
    }

    /// For each GPU event, whether it lies under the frame with this key.
    pub fn events_under(&self, key: Key) -> Vec<bool> {
        let mut under = vec![self.nodes[ROOT].key == key];
        for node in &self.nodes[1..] {
            under.push(node.key == key || under[node.parent]);
        }
        self.leaves.iter().map(|&leaf| under[leaf]).collect()
    }

    /// The node that is drawn for `node`. Where each line of Python only calls the next, that is the innermost of them.
    fn innermost(&self, mut node: usize) -> usize {
        while let (Grouping::Lines, &[only]) = (self.grouping, &self.nodes[node].children[..])
            && !self.nodes[only].children.is_empty()
        {
            node = only;
        }
        node
    }

    /// The part of the graph under the frame with this key, or all of it if there is no such frame.
    pub fn view(&self, root: Option<Key>) -> FlameView {
        let root = root.and_then(|key| self.by_key.get(&key).copied()).unwrap_or(ROOT);
        let children = self.nodes[root].children.iter().take(MAX_CHILDREN_LISTED);
        FlameView {
            path: self.path_to(root).into_iter().map(|node| self.block(node, root)).collect(),
            blocks: self.lay_out(root),
            children: children
                .map(|&child| FlameBlock { level: 1, ..self.block(self.innermost(child), root) })
                .collect(),
            has_stacks: self.nodes.iter().any(|node| node.parent != ROOT),
        }
    }

    /// Positions the frames that are drawn under `root`.
    fn lay_out(&self, root: usize) -> Vec<FlameBlock> {
        let mut blocks = Vec::new();
        let mut pending = vec![(root, self.block(root, root))];
        while let Some((node, block)) = pending.pop() {
            let mut left = block.left;
            for &child in &self.nodes[node].children {
                let width = self.share(child, root);
                if block.level >= MAX_LEVELS || width < MIN_WIDTH_PERCENT {
                    break;
                }
                let drawn = self.innermost(child);
                pending.push((drawn, FlameBlock { level: block.level + 1, left, ..self.block(drawn, root) }));
                left += width;
            }
            blocks.push(block);
        }
        blocks
    }

    /// The nodes of [`FlameView::path`].
    fn path_to(&self, root: usize) -> Vec<usize> {
        let mut path = Vec::new();
        let mut node = root;
        while node != ROOT && path.len() < MAX_ANCESTORS_LISTED {
            if node == root || self.grouping == Grouping::Modules || self.nodes[node].children.len() > 1 {
                path.push(node);
            }
            node = self.nodes[node].parent;
        }
        path.push(ROOT);
        path.reverse();
        path
    }

    /// The block for a node, at the top left of a view of `root`.
    fn block(&self, node: usize, root: usize) -> FlameBlock {
        let FlameNode { key, ref name, time, time_with_efficiency, weighted_efficiency, .. } = self.nodes[node];
        let is_known = percent(time_with_efficiency, time as f64) >= MIN_KNOWN_PERCENT;
        let efficiency = is_known.then(|| weighted_efficiency / time_with_efficiency);
        FlameBlock { key, name: name.clone(), level: 0, left: 0.0, width: self.share(node, root), time, efficiency }
    }

    fn share(&self, node: usize, root: usize) -> f64 {
        percent(self.nodes[node].time as f64, self.nodes[root].time as f64)
    }
}
