/* Holds a library to AVX2. onnxruntime has no such option: it chooses its kernels by CPUID. Linux
 * can make that instruction fault in the calling thread, and the handler here answers as the CPU
 * would, less AVX-512, AMX and AVX-VNNI. That leaves what `--isa avx2` uses. */
#define _GNU_SOURCE
#include <stdbool.h>

#if defined __linux__ && defined __x86_64__
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

/* The bits of leaf 7 that are hidden. Its subleaf 1 has nothing older than AVX-VNNI. */
static const unsigned wide_ebx = 0xdc230000, wide_ecx = 0x00005842, wide_edx = 0x03c0010c;

static bool allow_cpuid(bool allowed)
{
    return syscall(SYS_arch_prctl, ARCH_SET_CPUID, (long)allowed) == 0;
}

static void answer(int number, siginfo_t *info, void *context)
{
    greg_t *r = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (info->si_code != SI_KERNEL || memcmp((const void *)r[REG_RIP], "\x0f\xa2", 2) != 0) {
        signal(number, SIG_DFL); /* a real fault, which now happens again */
        return;
    }
    unsigned leaf = (unsigned)r[REG_RAX], subleaf = (unsigned)r[REG_RCX], a, b, c, d;
    allow_cpuid(true);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    allow_cpuid(false);
    if (leaf == 7 && subleaf == 0) {
        b &= ~wide_ebx;
        c &= ~wide_ecx;
        d &= ~wide_edx;
    } else if (leaf == 7) {
        a = b = c = d = 0;
    }
    r[REG_RAX] = a;
    r[REG_RBX] = b;
    r[REG_RCX] = c;
    r[REG_RDX] = d;
    r[REG_RIP] += 2;
}

/* False where the kernel or the CPU cannot do it. */
bool hold_to_avx2(bool held)
{
    struct sigaction action = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
    return sigaction(SIGSEGV, &action, NULL) == 0 && allow_cpuid(!held);
}
#else
bool hold_to_avx2(bool held)
{
    return !held;
}
#endif
