/* x86-64 with AVX2 and FMA: Haswell, Zen and later. */
#ifndef BM_RUNTIME_TARGET_H
#define BM_RUNTIME_TARGET_H

#include <immintrin.h>

#define BM_TARGET __attribute__((target("avx2,fma")))

#endif
