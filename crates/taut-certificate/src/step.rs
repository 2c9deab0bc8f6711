//! The steps of a proof.
//!
//! A node stands for some runs of the network. It has a range for every value, two slopes for every
//! neuron, and a set of open goals, which are positions among the disjuncts of a case. It is proved
//! once no goal is open or a range is empty. The order of fields and variants is part of the format.

use serde::{Deserialize, Serialize};

/// The number of a node.
pub type NodeId = u32;

/// An input or a neuron. The inputs come first, then the elements of each activation node.
/// The range of a neuron is that of its argument.
pub type Name = u32;

/// What turns a coefficient of a neuron's value into one of its argument: the first if that
/// coefficient is positive, else the second. Both are zero until a step sets them.
pub type Slopes = [f64; 2];

/// The coefficients of some neurons' arguments, which stand in for what their slopes would give.
pub type Multipliers = Vec<(Name, f64)>;

/// One inference.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    /// In the root alone: `node` proves case `index` of the property.
    Case {
        /// The position of the case.
        index: u32,
        /// It starts with the case's box, and all its disjuncts open.
        node: NodeId,
    },
    /// Closes `goals` here, as `node` proves them from what is known now.
    Delegate {
        /// The goals.
        goals: Vec<u32>,
        /// It starts as a copy of this node, with only those open.
        node: NodeId,
    },
    /// Closes all goals here, as two nodes prove them on the two sides of a cut.
    Split {
        /// What is cut. A neuron's slopes become those of its side.
        name: Name,
        /// Where.
        at: f64,
        /// The nodes below and above the cut.
        nodes: [NodeId; 2],
    },
    /// Bounds the neurons of one layer.
    Bound(Vec<Bounding>),
    /// Abstracts: replaces neurons by multiples of others, to within what their arguments differ.
    Share(Vec<Copying>),
    /// Follows each of some goals by itself. The ranges shrink to the hull over the open goals.
    Assume(Vec<Argument>),
    /// Bounds the neurons of one layer by trees of splits.
    Tighten(Vec<Tightening>),
}

/// How one neuron is bounded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounding {
    /// The neuron.
    pub name: Name,
    /// Whether to substitute back to the nearest neurons that are not folded.
    pub is_near: bool,
    /// Whether to substitute back to the inputs.
    pub is_far: bool,
    /// Whether it counts as folded from now on.
    pub is_folded: bool,
    /// Its slopes from now on.
    pub slopes: Slopes,
}

/// A neuron whose argument is about a multiple of another's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Copying {
    /// The neuron that goes.
    pub name: Name,
    /// The one that serves for it: an earlier one with the same slope.
    pub leader: Name,
    /// The multiple.
    pub factor: f64,
}

/// What follows if one goal holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    /// The goal. It is closed if a plane's bound is positive, or a range becomes empty.
    pub goal: u32,
    /// Taken in order.
    pub planes: Vec<Plane>,
}

/// A lower bound on a sum that the goal makes at most zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plane {
    /// The sum: positions of the goal's inequalities, with weights that are not negative.
    pub mix: Vec<(u32, f64)>,
    /// For the bound.
    pub multipliers: Multipliers,
    /// The ranges that the plane narrows, a layer at a time.
    pub narrowings: Vec<Vec<Narrowing>>,
}

/// A range that is bounded again, with a multiple of a plane's sum added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Narrowing {
    /// An input or a neuron.
    pub name: Name,
    /// The multiples for the lower and the upper end. Neither is negative.
    pub weights: [f64; 2],
    /// A neuron's slopes from now on.
    pub slopes: Slopes,
}

/// The trees that bound one neuron.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tightening {
    /// The neuron.
    pub name: Name,
    /// For its argument and for the negation, a tree in prefix order, or nothing.
    pub trees: [Vec<Branch>; 2],
    /// Its slopes from now on.
    pub slopes: Slopes,
}

/// A part of a tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Branch {
    /// The trees for this neuron's argument below and above zero follow.
    Split(Name),
    /// A lower bound. The least over all leaves counts.
    Leaf(Multipliers),
}
