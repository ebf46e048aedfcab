/* The names of kernels' adapters, for the sources that build-aux/kernels.awk generates. */
#ifndef BM_EXEC_ADAPTER_H
#define BM_EXEC_ADAPTER_H

#include "ops/lower.h"

#define BM_PASTE_ADAPTER(isa, name) bm_##isa##_adapter_##name
#define BM_ADAPTER_ON(isa, name) BM_PASTE_ADAPTER(isa, name)

#ifdef BM_ISA
#define BM_ADAPTER(name) BM_ADAPTER_ON(BM_ISA, name)
#else
#define BM_ADAPTER(name) BM_ADAPTER_ON(portable, name)
#endif

/* Those of this build: a list to declare them, and a table in the order of enum bm_isa_id. */
#ifdef BM_X86_64
#define BM_EACH_ADAPTER(name) \
    BM_ADAPTER_ON(portable, name), BM_ADAPTER_ON(avx2, name), BM_ADAPTER_ON(avx512, name)
#define BM_ADAPTER_TABLE BM_EACH_ADAPTER
#elif defined(BM_AARCH64)
#define BM_EACH_ADAPTER(name) BM_ADAPTER_ON(portable, name), BM_ADAPTER_ON(neon, name)
#define BM_ADAPTER_TABLE(name) \
    BM_ADAPTER_ON(portable, name), [BM_ISA_NEON] = BM_ADAPTER_ON(neon, name)
#else
#define BM_EACH_ADAPTER(name) BM_ADAPTER_ON(portable, name)
#define BM_ADAPTER_TABLE BM_EACH_ADAPTER
#endif

#endif
