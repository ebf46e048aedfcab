/* Powers of small numbers and fading averages both end in denormals, which are a hundred times
 * slower, so training takes them as zero. */
#ifndef BM_TRAIN_DENORMALS_H
#define BM_TRAIN_DENORMALS_H

#include <glib.h>
#include <stdint.h>

#ifdef BM_X86_64
#include <xmmintrin.h>
#endif

/* Returns the thread's mode, for bm_restore_denormals(). */
static inline uint64_t bm_flush_denormals(void)
{
    uint64_t mode = 0;
#if defined(BM_X86_64)
    mode = _mm_getcsr();
    _mm_setcsr((unsigned)mode | 0x8040U); /* flush to zero; denormals are zero */
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    __asm__ volatile("msr fpcr, %0" : : "r"(mode | 1U << 24));
#endif
    return mode;
}

static inline void bm_restore_denormals(G_GNUC_UNUSED uint64_t mode)
{
#if defined(BM_X86_64)
    _mm_setcsr((unsigned)mode);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
#endif
}

#endif
