//! How many Pods give a canary its weight. The stable Deployment is never scaled, so they come on top.

use crate::record::{Pair, Size};

/// Without a route, a weight near 100 would take any number of Pods.
const MOST_PER_STABLE: u64 = 4;

impl Size {
    pub fn new(pair: &Pair, weight: u32, stable_replicas: u32, routed: bool) -> Self {
        let (wanted, stable) = (u64::from(weight.min(100)), u64::from(stable_replicas));
        let share = |replicas: u64| replicas as f64 * 100.0 / (replicas + stable) as f64;
        let replicas = if routed {
            (stable * wanted).div_ceil(100).max(1)
        } else {
            let below = (stable * wanted).checked_div(100 - wanted).unwrap_or(u32::MAX.into()).max(1);
            let miss = |replicas| (share(replicas) - wanted as f64).abs();
            (below + u64::from(miss(below + 1) < miss(below))).min((MOST_PER_STABLE * stable).max(1))
        };
        let weight = if routed { weight } else { share(replicas).round() as u32 };
        Self { pair: pair.clone(), replicas: replicas.try_into().unwrap_or(u32::MAX), stable_replicas, weight, routed }
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { pair: Pair { name, canary, .. }, replicas, stable_replicas, weight, routed } = self;
        let by = if *routed { "the route" } else { "replicas" };
        write!(f, "{replicas} of {canary} beside {stable_replicas} of {name}: {weight}% by {by}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_count_is_taken_and_its_real_weight_given() {
        for (weight, stable, routed, expected) in [
            (10, 9, false, (1, 10)),
            (10, 2, false, (1, 33)),
            (25, 10, false, (3, 23)),
            (50, 4, false, (4, 50)),
            (99, 100, false, (400, 80)),
            (100, 1, false, (4, 80)),
            (50, 0, false, (1, 100)),
            (0, 10, true, (1, 0)),
            (25, 10, true, (3, 25)),
            (100, 10, true, (10, 100)),
        ] {
            let size = Size::new(&Pair::default(), weight, stable, routed);
            assert_eq!((size.replicas, size.weight), expected, "{weight}% of {stable}");
        }
    }
}
