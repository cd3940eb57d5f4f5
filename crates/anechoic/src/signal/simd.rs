//! SIMD arithmetic with run-time dispatch.
//!
//! A [`Pack`] is one cache line of numbers, 16 `f32` or 8 `f64`, on every processor; its operators use whichever
//! registers the processor has. The lanes usually hold neighbouring STFT bins.
//!
//! Enter SIMD code with [`dispatch`]. Everything below that call must be `#[inline(always)]`, closures too, or wrap its
//! body in `vectorise(simd, #[inline(always)] || ...)`: otherwise it is compiled without the processor's features and
//! runs many times slower.

use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use num_complex::{Complex, Complex32};
pub(crate) use pulp::{Simd, WithSimd};

/// Runs `kernel` with the widest instruction set that this processor has.
pub(crate) fn dispatch<K: WithSimd>(kernel: K) -> K::Output {
    pulp::Arch::new().dispatch(kernel)
}

/// Runs `body` with the features of `simd`. Mark the closure `#[inline(always)]`.
///
/// The bound makes the closure `FnOnce`. Given straight to `Simd::vectorize`, it may be called through a shim that lacks
/// the features.
#[inline(always)]
pub(crate) fn vectorise<S: Simd, R>(simd: S, body: impl FnOnce() -> R) -> R {
    simd.vectorize(body)
}

/// Runs plain loops compiled for the widest instruction set. Mark the closure `#[inline(always)]`.
pub(crate) fn autovectorise<R>(loops: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(loops)
}

/// `f32` or `f64`, with its operations on one register.
pub(crate) trait Real: Pod + Send + Sync + PartialOrd + Into<f64> {
    const LANES: usize;
    type Lanes: Pod + Send + Sync + AsRef<[Self]> + AsMut<[Self]>;
    type Register<S: Simd>: Pod;

    fn from_f64(value: f64) -> Self;
    fn add<S: Simd>(simd: S, a: Self::Register<S>, b: Self::Register<S>) -> Self::Register<S>;
    fn sub<S: Simd>(simd: S, a: Self::Register<S>, b: Self::Register<S>) -> Self::Register<S>;
    fn mul<S: Simd>(simd: S, a: Self::Register<S>, b: Self::Register<S>) -> Self::Register<S>;
    fn div<S: Simd>(simd: S, a: Self::Register<S>, b: Self::Register<S>) -> Self::Register<S>;
    fn max<S: Simd>(simd: S, a: Self::Register<S>, b: Self::Register<S>) -> Self::Register<S>;
    /// `c + a b`
    fn plus_product<S: Simd>(
        simd: S,
        a: Self::Register<S>,
        b: Self::Register<S>,
        c: Self::Register<S>,
    ) -> Self::Register<S>;
    /// `c - a b`
    fn minus_product<S: Simd>(
        simd: S,
        a: Self::Register<S>,
        b: Self::Register<S>,
        c: Self::Register<S>,
    ) -> Self::Register<S>;
}

macro_rules! real {
    ($real:ty, $lanes:literal, $register:ident, $($name:ident($($argument:ident),*) = $native:ident),*) => {
        impl Real for $real {
            const LANES: usize = $lanes;
            type Lanes = [$real; $lanes];
            type Register<S: Simd> = S::$register;

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as $real
            }

            $(#[inline(always)]
            fn $name<S: Simd>(simd: S, $($argument: S::$register),*) -> S::$register {
                simd.$native($($argument),*)
            })*
        }
    };
}

real! {
    f32, 16, f32s, add(a, b) = add_f32s, sub(a, b) = sub_f32s, mul(a, b) = mul_f32s, div(a, b) = div_f32s,
    max(a, b) = max_f32s, plus_product(a, b, c) = mul_add_e_f32s, minus_product(a, b, c) = negate_mul_add_e_f32s
}
real! {
    f64, 8, f64s, add(a, b) = add_f64s, sub(a, b) = sub_f64s, mul(a, b) = mul_f64s, div(a, b) = div_f64s,
    max(a, b) = max_f64s, plus_product(a, b, c) = mul_add_e_f64s, minus_product(a, b, c) = negate_mul_add_e_f64s
}

/// `T::LANES` real numbers.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct Pack<S: Simd, T: Real> {
    lanes: T::Lanes,
    simd: S,
}

/// Applies a register operation of [`Real`] across whole packs.
macro_rules! across {
    ($operation:ident, $first:expr $(, $other:expr)*) => {{
        let mut result = $first;
        for part in 0..Self::PARTS {
            result.set_part(part, T::$operation($first.simd, $first.part(part) $(, $other.part(part))*));
        }
        result
    }};
}

impl<S: Simd, T: Real> Pack<S, T> {
    /// How many registers a pack fills.
    pub const PARTS: usize = size_of::<T::Lanes>() / size_of::<T::Register<S>>();

    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self { lanes: Zeroable::zeroed(), simd }
    }

    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        let mut pack = Self::zero(simd);
        pack.lanes_mut().fill(T::from_f64(value));
        pack
    }

    #[inline(always)]
    pub fn lanes(&self) -> &[T] {
        self.lanes.as_ref()
    }

    #[inline(always)]
    pub fn lanes_mut(&mut self) -> &mut [T] {
        self.lanes.as_mut()
    }

    /// One register of the pack, for kernels that must count registers.
    #[inline(always)]
    pub fn part(&self, part: usize) -> T::Register<S> {
        cast_slice(self.lanes())[part]
    }

    #[inline(always)]
    pub fn set_part(&mut self, part: usize, register: T::Register<S>) {
        cast_slice_mut(self.lanes_mut())[part] = register;
    }

    /// `self + a b`
    #[inline(always)]
    pub fn plus_product(self, a: Self, b: Self) -> Self {
        across!(plus_product, a, b, self)
    }

    /// `self - a b`
    #[inline(always)]
    pub fn minus_product(self, a: Self, b: Self) -> Self {
        across!(minus_product, a, b, self)
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        across!(max, self, other)
    }

    /// Applies `function` lane by lane, for work outside the inner loops.
    #[inline(always)]
    pub fn map(mut self, function: impl Fn(f64) -> f64) -> Self {
        for lane in self.lanes_mut() {
            *lane = T::from_f64(function((*lane).into()));
        }
        self
    }

    /// `1 / self` where that is positive and safely finite, and 0 elsewhere.
    #[inline(always)]
    pub fn inverse_or_zero(self) -> Self {
        self.map(|value| if value > 1e-280 { value.recip() } else { 0.0 })
    }
}

macro_rules! operator {
    ($($name:ident::$method:ident),*) => {$(
        impl<S: Simd, T: Real> $name for Pack<S, T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                across!($method, self, other)
            }
        }
    )*};
}
operator!(Add::add, Sub::sub, Mul::mul, Div::div);

impl<S: Simd, T: Real> Neg for Pack<S, T> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::zero(self.simd) - self
    }
}

impl<S: Simd, T: Real> AddAssign for Pack<S, T> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// `T::LANES` complex numbers.
#[derive(Clone, Copy)]
pub(crate) struct ComplexPack<S: Simd, T: Real> {
    pub re: Pack<S, T>,
    pub im: Pack<S, T>,
}

impl<S: Simd, T: Real> ComplexPack<S, T> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self { re: Pack::zero(simd), im: Pack::zero(simd) }
    }

    /// The first of `cells`, with zeros if there are too few.
    #[inline(always)]
    pub fn load(simd: S, cells: &[Complex32]) -> Self {
        let mut pack = Self::zero(simd);
        // The first branch has a length known when compiling, so it becomes a few shuffles.
        if cells.len() >= T::LANES {
            pack.unpack(&cells[..T::LANES]);
        } else {
            pack.unpack(cells);
        }
        pack
    }

    /// Overwrites the first of `cells`, as far as there are any.
    #[inline(always)]
    pub fn store(&self, cells: &mut [Complex32]) {
        if cells.len() >= T::LANES {
            self.repack(&mut cells[..T::LANES]);
        } else {
            self.repack(cells);
        }
    }

    #[inline(always)]
    fn unpack(&mut self, cells: &[Complex32]) {
        for (lane, cell) in cells.iter().enumerate() {
            self.set_lane(lane, Complex::new(cell.re.into(), cell.im.into()));
        }
    }

    #[inline(always)]
    fn repack(&self, cells: &mut [Complex32]) {
        for (lane, cell) in cells.iter_mut().enumerate() {
            let value = self.lane(lane);
            *cell = Complex32::new(value.re as f32, value.im as f32);
        }
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Complex<f64> {
        Complex::new(self.re.lanes()[lane].into(), self.im.lanes()[lane].into())
    }

    #[inline(always)]
    pub fn set_lane(&mut self, lane: usize, value: Complex<f64>) {
        self.re.lanes_mut()[lane] = T::from_f64(value.re);
        self.im.lanes_mut()[lane] = T::from_f64(value.im);
    }

    #[inline(always)]
    pub fn conj(self) -> Self {
        Self { re: self.re, im: -self.im }
    }

    #[inline(always)]
    pub fn norm_sqr(self) -> Pack<S, T> {
        (self.re * self.re).plus_product(self.im, self.im)
    }

    #[inline(always)]
    pub fn scale(self, factor: Pack<S, T>) -> Self {
        Self { re: self.re * factor, im: self.im * factor }
    }

    #[inline(always)]
    pub fn real(re: Pack<S, T>) -> Self {
        Self { re, im: Pack::zero(re.simd) }
    }

    /// `self + a b`
    #[inline(always)]
    pub fn plus_product(self, a: Self, b: Self) -> Self {
        Self {
            re: self.re.plus_product(a.re, b.re).minus_product(a.im, b.im),
            im: self.im.plus_product(a.re, b.im).plus_product(a.im, b.re),
        }
    }

    /// `self + conj(a) b`
    #[inline(always)]
    pub fn plus_conj_product(self, a: Self, b: Self) -> Self {
        Self {
            re: self.re.plus_product(a.re, b.re).plus_product(a.im, b.im),
            im: self.im.plus_product(a.re, b.im).minus_product(a.im, b.re),
        }
    }

    /// `self - a b`
    #[inline(always)]
    pub fn minus_product(self, a: Self, b: Self) -> Self {
        Self {
            re: self.re.minus_product(a.re, b.re).plus_product(a.im, b.im),
            im: self.im.minus_product(a.re, b.im).minus_product(a.im, b.re),
        }
    }

    /// `self - conj(a) b`
    #[inline(always)]
    pub fn minus_conj_product(self, a: Self, b: Self) -> Self {
        Self {
            re: self.re.minus_product(a.re, b.re).minus_product(a.im, b.im),
            im: self.im.minus_product(a.re, b.im).plus_product(a.im, b.re),
        }
    }
}

impl<S: Simd, T: Real> Add for ComplexPack<S, T> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<S: Simd, T: Real> Mul for ComplexPack<S, T> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::zero(self.re.simd).plus_product(self, other)
    }
}

/// `sum conj(a) b` over the length of `a`, in four chains to hide the latency of each.
#[inline(always)]
pub(crate) fn conj_dot<S: Simd, T: Real>(
    simd: S,
    a: &[ComplexPack<S, T>],
    b: &[ComplexPack<S, T>],
) -> ComplexPack<S, T> {
    let ((a_fours, a_rest), (b_fours, b_rest)) = (a.as_chunks::<4>(), b[..a.len()].as_chunks::<4>());
    let mut sums = [ComplexPack::zero(simd); 4];
    for four in 0..a_fours.len() {
        for (chain, sum) in sums.iter_mut().enumerate() {
            *sum = sum.plus_conj_product(a_fours[four][chain], b_fours[four][chain]);
        }
    }
    for rest in 0..a_rest.len() {
        sums[0] = sums[0].plus_conj_product(a_rest[rest], b_rest[rest]);
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}

/// Each frame's squared magnitude, summed over at least one channel.
#[inline(always)]
pub(crate) fn summed_power<S: Simd, T: Real>(simd: S, channels: &[Vec<ComplexPack<S, T>>]) -> Vec<Pack<S, T>> {
    let mut power = vec![Pack::zero(simd); channels[0].len()];
    for channel in channels {
        for (sum, cell) in power.iter_mut().zip(channel) {
            *sum += cell.norm_sqr();
        }
    }
    power
}
