/* AArch64, which always has NEON. The dot products of bytes are used where the compiler is told
 * that they exist, as by -march=armv8.2-a+dotprod or -mcpu=native. */
#ifndef BM_RUNTIME_TARGET_H
#define BM_RUNTIME_TARGET_H

#if !defined(__aarch64__) || defined(__ARM_BIG_ENDIAN)
#error "this code is for little-endian AArch64: use bmcc -t c for other processors"
#endif

#include <arm_neon.h>

#define BM_TARGET

#endif
