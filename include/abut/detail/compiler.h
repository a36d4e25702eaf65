/* Macros for code that is compiled as both C and CUDA, and float64 arithmetic that rounds the same
 * way in both, whatever the including file's flags. Nothing under abut/detail is a stable
 * interface. */
#ifndef ABUT_DETAIL_COMPILER_H
#define ABUT_DETAIL_COMPILER_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#if defined(__CUDACC__)
#define ABUT_INLINE static __host__ __device__ __forceinline__
#elif defined(__GNUC__)
#define ABUT_INLINE static inline __attribute__((always_inline, unused))
#else
#define ABUT_INLINE static inline
#endif

#if defined(__CUDACC__)
#define ABUT_OUT_OF_LINE static __host__ __device__ __attribute__((noinline, unused))
#define ABUT_ALIGNED(bytes) __attribute__((aligned(bytes)))
#elif defined(__GNUC__)
#define ABUT_OUT_OF_LINE static __attribute__((noinline, unused))
#define ABUT_ALIGNED(bytes) __attribute__((aligned(bytes)))
#else
#define ABUT_OUT_OF_LINE static inline
#define ABUT_ALIGNED(bytes)
#endif

/* ABUT_ZEROED initialises a struct to zeros. */
/* clang-format off */
#ifdef __cplusplus
#define ABUT_ZEROED {}
#else
#define ABUT_ZEROED {0}
#endif
/* clang-format on */

/* ABUT_UNROLL goes before a loop. Unrolling it once keeps it as it is written. */
#define ABUT_PRAGMA(text) _Pragma(#text)
#if defined(__CUDA_ARCH__) || (defined(__clang__) && !defined(__CUDACC__))
#define ABUT_UNROLL(times) ABUT_PRAGMA(unroll times)
#elif defined(__GNUC__) && !defined(__CUDACC__)
#define ABUT_UNROLL(times) ABUT_PRAGMA(GCC unroll times)
#else
#define ABUT_UNROLL(times)
#endif

/* ABUT_EACH_AXIS loops over the three axes. It is unrolled so that small arrays stay in
 * registers. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): k is being declared */
#define ABUT_EACH_AXIS(k) ABUT_UNROLL(3) for (int k = 0; k < 3; ++k)

#ifdef __GNUC__
#define ABUT_LIKELY(condition) __builtin_expect(condition, 1)
#else
#define ABUT_LIKELY(condition) (condition)
#endif

#define ABUT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define ABUT_MAX(a, b) ((a) > (b) ? (a) : (b))

/* ABUT_OPAQUE makes a pointer variable seem new to a GPU's compiler. Seldom used code starts with
 * it, or else its loads would be hoisted out of the caller's loop, and hold registers all through
 * it. ABUT_IN_GLOBAL and ABUT_IN_LOCAL tell that compiler which memory a pointer leads to. */
#ifdef __CUDA_ARCH__
#define ABUT_OPAQUE(pointer) __asm__ volatile("" : "+l"(pointer))
#else
#define ABUT_OPAQUE(pointer) (void)0
#endif
#if defined(__CUDA_ARCH__) && defined(__NVCC__)
#define ABUT_IN_GLOBAL(pointer) __builtin_assume(__isGlobal(pointer))
#define ABUT_IN_LOCAL(pointer) __builtin_assume(__isLocal(pointer))
#else
#define ABUT_IN_GLOBAL(pointer) (void)0
#define ABUT_IN_LOCAL(pointer) (void)0
#endif

/* Returns `value`, hidden from the optimiser, which then cannot fuse or reorder the operation that
 * made it. The library itself is compiled with strict arithmetic, and needs no hiding. */
ABUT_INLINE double abut_rounded(double value) {
#if defined(ABUT_STRICT_ARITHMETIC) || defined(__CUDA_ARCH__)
#elif defined(__GNUC__) && defined(__x86_64__)
  __asm__("" : "+x"(value));
#elif defined(__GNUC__) && defined(__aarch64__)
  __asm__("" : "+w"(value));
#else
  volatile double stored = value;
  value = stored;
#endif
  return value;
}

/* abut_add and abut_multiply round once each, and are never fused into a multiply-add. Only nvcc
 * promises that of __dadd_rn and __dmul_rn, so clang gets assembly: no compiler looks into it, and
 * ptxas never fuses an instruction that names its rounding mode. */
ABUT_INLINE double abut_add(double a, double b) {
#if defined(__CUDA_ARCH__) && defined(__NVCC__)
  return __dadd_rn(a, b);
#elif defined(__CUDA_ARCH__)
  double sum;
  __asm__("add.rn.f64 %0, %1, %2;" : "=d"(sum) : "d"(a), "d"(b));
  return sum;
#else
  return abut_rounded(a + b);
#endif
}

ABUT_INLINE double abut_multiply(double a, double b) {
#if defined(__CUDA_ARCH__) && defined(__NVCC__)
  return __dmul_rn(a, b);
#elif defined(__CUDA_ARCH__)
  double product;
  __asm__("mul.rn.f64 %0, %1, %2;" : "=d"(product) : "d"(a), "d"(b));
  return product;
#else
  return abut_rounded(a * b);
#endif
}

/* Returns (a[0]*b[0] + a[1]*b[1]) + a[2]*b[2], rounded after each operation. */
ABUT_INLINE double abut_dot(const double a[3], const double b[3]) {
  return abut_add(abut_add(abut_multiply(a[0], b[0]), abut_multiply(a[1], b[1])),
                  abut_multiply(a[2], b[2]));
}

/* Converts to float64 exactly, even a subnormal, which a cast flushes under --use_fast_math. */
ABUT_INLINE double abut_widen(float value) {
#ifdef __CUDA_ARCH__
  double wide;
  asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(value));
  return wide;
#else
  return abut_rounded(value);
#endif
}

/* Returns the floor of a value whose magnitude is below 2^62. */
ABUT_INLINE int64_t abut_floor(double value) {
#ifdef __CUDA_ARCH__
  return __double2ll_rd(value);
#else
  int64_t whole = (int64_t)value;
  return whole - (value < (double)whole);
#endif
}

/* Returns the floor as a double, because not every vector unit converts to 64-bit integers. Before
 * SSE4.1, x86 has no rounding instruction, and floor() would be a slow call. */
ABUT_INLINE double abut_round_down(double value) {
#if defined(__x86_64__) && !defined(__SSE4_1__) && !defined(__CUDA_ARCH__)
  return (double)abut_floor(value);
#else
  return floor(value);
#endif
}

/* Returns the position of the highest set bit. `bits` must not be 0. */
ABUT_INLINE uint32_t abut_highest_bit(uint32_t bits) {
#if defined(__CUDA_ARCH__) && defined(__NVCC__)
  return 31 - __clz((int)bits);
#elif defined(__GNUC__)
  return 31 ^ (uint32_t)__builtin_clz(bits);
#else
  return (uint32_t)ilogb(bits);
#endif
}

/* Returns a mask of the lowest `count` bits, from 1 to 32. */
ABUT_INLINE uint32_t abut_lowest_bits(uint32_t count) { return UINT32_MAX >> (32 - count); }

/* Returns the number of set bits. Without an instruction for it, it sums them in ever wider
 * fields. */
ABUT_INLINE uint32_t abut_count_bits(uint32_t bits) {
#if defined(__CUDA_ARCH__) && defined(__NVCC__)
  return __popc(bits);
#elif defined(__CUDA_ARCH__) || defined(__POPCNT__)
  return (uint32_t)__builtin_popcount(bits);
#else
  bits -= bits >> 1 & 0x55555555U;
  bits = (bits & 0x33333333U) + (bits >> 2 & 0x33333333U);
  return ((bits + (bits >> 4)) & 0x0F0F0F0FU) * 0x01010101U >> 24;
#endif
}

/* Returns the largest absolute value of the three components. */
ABUT_INLINE double abut_max_norm(const double v[3]) {
  double larger = ABUT_MAX(fabs(v[0]), fabs(v[1]));
  return ABUT_MAX(larger, fabs(v[2]));
}

#endif
