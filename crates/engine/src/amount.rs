//! Exact amounts of a resource.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Neg, Sub, SubAssign};

/// Thousandths of a core for `cpu`, whole units for every other resource.
///
/// Input is clamped far below the range of the integer, so sums over any number of workloads that fits in memory
/// stay exact. Requests clamp higher than quotas: a request too large to hold never fits a quota too large to hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Amount(i128);

impl Amount {
    pub const ZERO: Self = Self(0);
    const LARGEST_QUOTA: i128 = 1 << 76;
    const LARGEST_REQUEST: i128 = 1 << 96;

    /// A nominal quota or a limit. Negative values count as zero.
    pub fn quota(units: i128) -> Self {
        Self(units.clamp(0, Self::LARGEST_QUOTA))
    }

    /// What a pod or a workload asks for. Negative values count as zero.
    pub fn request(units: i128) -> Self {
        Self(units.clamp(0, Self::LARGEST_REQUEST))
    }

    /// The request of `count` pods that each ask for this much.
    pub fn times(self, count: u32) -> Self {
        match u64::try_from(self.0) {
            // The product has at most 96 bits, and a checked multiplication of 128 is slow.
            Ok(units) => Self(i128::from(units) * i128::from(count)),
            Err(_) => Self::request(self.0.saturating_mul(count.into())),
        }
    }

    /// How many times `each`, which is positive, fits in this.
    pub(crate) fn holds(self, each: Self) -> u64 {
        match (u64::try_from(self.0), u64::try_from(each.0)) {
            (Ok(free), Ok(each)) => free.checked_div(each).unwrap_or(u64::MAX),
            _ => self.0.max(0).checked_div(each.0).and_then(|times| u64::try_from(times).ok()).unwrap_or(u64::MAX),
        }
    }

    /// Rounds as `as` does, but without its call to the runtime for amounts of an everyday size.
    pub(crate) fn to_f64(self) -> f64 {
        #[cold]
        #[inline(never)]
        fn wide(units: i128) -> f64 {
            units as f64
        }
        i64::try_from(self.0).map_or_else(|_| wide(self.0), |units| units as f64)
    }

    pub const fn units(self) -> i128 {
        self.0
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

/// The difference may be negative, as what is free in an over-committed queue is.
impl Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Neg for Amount {
    type Output = Self;

    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Amount {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}
