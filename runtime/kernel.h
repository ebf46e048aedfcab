/* How kernels are declared.
 *
 * BM_KERNEL marks an entry point, and BM_INLINE its helpers. Both are inlined into the caller, so
 * constant parameters specialise them, except in builds for size. BM_STEP marks one layer's
 * function, which is never inlined: layers reuse the workspace under different types. */
#ifndef BM_RUNTIME_KERNEL_H
#define BM_RUNTIME_KERNEL_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "target.h"

#if !defined(__GNUC__)
#define BM_INLINE static inline
#define BM_STEP static
#elif defined(__OPTIMIZE_SIZE__) || !defined(__OPTIMIZE__)
#define BM_INLINE static inline BM_TARGET __attribute__((unused))
#define BM_STEP static BM_TARGET __attribute__((noinline))
#else
#define BM_INLINE static inline BM_TARGET __attribute__((always_inline, unused))
#define BM_STEP static BM_TARGET __attribute__((noinline))
#endif
#define BM_KERNEL BM_INLINE

/* Stands before a loop of at most 32 turns, whose count is a constant once inlined. */
#if defined(__OPTIMIZE_SIZE__) || !defined(__GNUC__)
#define BM_UNROLL
#elif defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed"
#define BM_UNROLL _Pragma("clang loop unroll(full)")
#else
#define BM_UNROLL _Pragma("GCC unroll 32")
#endif

#define BM_MIN(a, b) ((a) < (b) ? (a) : (b))
#define BM_MAX(a, b) ((a) > (b) ? (a) : (b))

#endif
