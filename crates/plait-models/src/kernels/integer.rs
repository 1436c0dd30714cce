//! Integer dot products: one instruction with AVX-512 VNNI, a few elsewhere, and the same exact
//! sums everywhere.

use fearless_simd::prelude::*;
use fearless_simd::{i16x32, i32x16, u16x32};

/// Whether there are 32 registers that each hold a strip. Otherwise tiles must be smaller.
#[inline(always)]
pub(super) fn is_wide<S: Simd>(simd: S) -> bool {
    cfg_select! {
        target_arch = "x86_64" => simd.level().as_avx512().is_some(),
        _ => { let _ = simd; false }
    }
}

/// Adds to each lane of `sums` the dot product of its four `u8` with the four `i8` in `signed`.
#[inline(always)]
pub(super) fn dot_bytes<S: Simd>(sums: i32x16<S>, unsigned: i32x16<S>, signed: i32) -> i32x16<S> {
    let simd = sums.simd;
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return vnni::dot_bytes(avx512, sums.into(), unsigned.into(), signed).simd_into(simd);
    }
    // Widening to 16 bits first avoids the saturation of AVX2's byte multiply.
    let unsigned: u16x32<S> = unsigned.bitcast();
    let signed: i16x32<S> = i32x16::splat(simd, signed).bitcast();
    let even = dot_pairs((unsigned & 0xFF).bitcast(), (signed << 8) >> 8);
    let odd = dot_pairs((unsigned >> 8).bitcast(), signed >> 8);
    sums + even + odd
}

/// Adds to each lane of `sums` the dot product of its two `i16` with the two in `pair`.
#[inline(always)]
pub(super) fn dot_shorts<S: Simd>(sums: i32x16<S>, pairs: i32x16<S>, pair: i32) -> i32x16<S> {
    let simd = sums.simd;
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return vnni::dot_shorts(avx512, sums.into(), pairs.into(), pair).simd_into(simd);
    }
    sums + dot_pairs(pairs.bitcast(), i32x16::splat(simd, pair).bitcast())
}

#[inline(always)]
fn dot_pairs<S: Simd>(a: i16x32<S>, b: i16x32<S>) -> i32x16<S> {
    a.pairwise_dot_product(b)
}

/// Asks for the cache line `bytes` after `from`, which need not exist.
#[inline(always)]
pub(super) fn prefetch<T>(from: &T, bytes: usize) {
    let address = std::ptr::from_ref(from).cast::<i8>().wrapping_add(bytes);
    cfg_select! {
        target_arch = "x86_64" => {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: every x86-64 has SSE, and a prefetch of any address is harmless.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(address) }
        }
        _ => { let _ = address; }
    }
}

#[cfg(target_arch = "x86_64")]
mod vnni {
    use std::arch::x86_64::{_mm512_dpbusd_epi32, _mm512_dpwssd_epi32, _mm512_set1_epi32};

    use bytemuck::cast;

    type Vector = [i32; 16];

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn dot_bytes(_avx512: Avx512, sums: Vector, unsigned: Vector, signed: i32) -> Vector {
            cast(_mm512_dpbusd_epi32(cast(sums), cast(unsigned), _mm512_set1_epi32(signed)))
        }
    );

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn dot_shorts(_avx512: Avx512, sums: Vector, pairs: Vector, pair: i32) -> Vector {
            cast(_mm512_dpwssd_epi32(cast(sums), cast(pairs), _mm512_set1_epi32(pair)))
        }
    );
}
