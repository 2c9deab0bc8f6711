//! The soundness bugs that the soak has to catch.

/// One expression of the sources, and a wrong one in its place.
pub struct Bug {
    pub name: &'static str,
    pub fault: &'static str,
    pub file: &'static str,
    /// It occurs once in the file.
    pub right: &'static str,
    pub wrong: &'static str,
}

pub const BUGS: &[Bug] = &[
    Bug {
        name: "rounding",
        fault: "sums are taken to be exact",
        file: "crates/taut-bounds/src/rounding.rs",
        right: "(terms + 8) as f64 * f64::EPSILON",
        wrong: "0.0",
    },
    Bug {
        name: "sweep",
        fault: "a sweep drops the radii of the rows",
        file: "crates/taut-bounds/src/sweep.rs",
        right: "rows.radius()[row]",
        wrong: "0.0",
    },
    Bug {
        name: "image",
        fault: "substitution drops the radius of a row that it reads",
        file: "crates/taut-bounds/src/image/mod.rs",
        right: "pool.radius()[index]",
        wrong: "0.0",
    },
    Bug {
        name: "intercept",
        fault: "a ReLU's intercept is a millionth too small",
        file: "crates/taut-bounds/src/relaxation/relu.rs",
        right: "min(min(at(range.lower), at(range.upper)), at(kink))",
        wrong: "0.999999 * min(min(at(range.lower), at(range.upper)), at(kink))",
    },
    Bug {
        name: "tangent",
        fault: "a function's least value is sought only at the ends of its pieces",
        file: "crates/taut-bounds/src/relaxation/general.rs",
        right: "rate(b.next_down()) > 0.0",
        wrong: "false",
    },
    Bug {
        name: "product",
        fault: "a product is taken as linear without its error",
        file: "crates/taut-bounds/src/product.rs",
        right: "round_up(radius, 2)",
        wrong: "round_up(gamma(0) * size, 2)",
    },
    Bug {
        name: "narrowing",
        fault: "narrowing spends only half of the budget",
        file: "crates/taut-bounds/src/budget.rs",
        right: "multiplier[k] * budget.gap",
        wrong: "0.5 * multiplier[k] * budget.gap",
    },
    Bug {
        name: "clipping",
        fault: "clipping cuts a tenth too much",
        file: "crates/taut-sip/src/inputs.rs",
        right: "(-bound / slope.abs()).next_up()",
        wrong: "-0.9 * bound / slope.abs()",
    },
    Bug {
        name: "tightening",
        fault: "tightening takes the bound of the best part for that of all",
        file: "crates/taut-sip/src/tighten.rs",
        right: "part.bound > bound",
        wrong: "part.bound < bound",
    },
    Bug {
        name: "clause",
        fault: "a learned clause loses its oldest literal",
        file: "crates/taut-sip/src/clauses/learn.rs",
        right: "conflict.values().rev()",
        wrong: "{ conflict.pop_first(); conflict.values().rev() }",
    },
    Bug {
        name: "residual",
        fault: "sharing loses the difference between a copy and its leader",
        file: "crates/taut-abstract/src/share.rs",
        right: "radius(residual)",
        wrong: "radius(0.0)",
    },
    Bug {
        name: "mirror",
        fault: "sharing has a wrong sign for the mirror image of a leaky ReLU",
        file: "crates/taut-abstract/src/share.rs",
        right: "factor * slope",
        wrong: "-factor * slope",
    },
    Bug {
        name: "merge",
        fault: "the members of a merged group share one choice",
        file: "crates/taut-abstract/src/merge.rs",
        right: "2 * groups.len() + at",
        wrong: "2 * groups.len() + members.partition_point(|member| member.0 < group)",
    },
    Bug {
        name: "big-m",
        fault: "the encoding's big-M is a tenth too small",
        file: "crates/taut-encode/src/fold.rs",
        right: "Interval::new(0.0, range.upper)",
        wrong: "Interval::new(0.0, 0.9 * range.upper)",
    },
    Bug {
        name: "strictness",
        fault: "a box whose ends meet counts as empty",
        file: "crates/taut-core/src/region.rs",
        right: "!lower.is_below(upper)",
        wrong: "lower.value >= upper.value",
    },
    Bug {
        name: "link",
        fault: "the offset of a linked input has the wrong sign in the property",
        file: "crates/taut/src/problem/links.rs",
        right: "coefficient * &link.offset",
        wrong: "coefficient * &-&link.offset",
    },
];
