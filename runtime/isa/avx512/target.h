/* x86-64 with AVX-512, its byte permutes, dot products and popcount: Ice Lake, Zen 4 and later. */
#ifndef BM_RUNTIME_TARGET_H
#define BM_RUNTIME_TARGET_H

#include <immintrin.h>

#define BM_TARGET                                                                              \
    __attribute__((target("avx2,fma,avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vnni," \
                          "avx512vpopcntdq")))

#endif
