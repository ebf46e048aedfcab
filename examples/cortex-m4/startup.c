/* From reset to main(). */
#include <stdint.h>
#include <string.h>

#include "board.h"

#define CPACR (*(volatile uint32_t *)0xe000ed88)
enum { FPU_ACCESS = 0xf << 20 };
enum { SYS_WRITE0 = 0x04, SYS_EXIT = 0x18, APPLICATION_EXIT = 0x20026, RUN_TIME_ERROR = 0x20023 };

/* From board.ld. */
extern char stack_top[], data_start[], data_end[], data_image[], __bss_start__[], __bss_end__[];

int main(void);

static void semihost(uint32_t operation, uintptr_t argument)
{
    register uint32_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void board_print(const char *text)
{
    semihost(SYS_WRITE0, (uintptr_t)text);
}

void board_exit(int status)
{
    semihost(SYS_EXIT, status ? RUN_TIME_ERROR : APPLICATION_EXIT);
}

/* The C library's takes its place, where that is linked. */
__attribute__((weak)) void _start(void)
{
    memset(__bss_start__, 0, (size_t)(__bss_end__ - __bss_start__));
    board_exit(main());
}

void reset(void)
{
    CPACR |= FPU_ACCESS;
    __asm__ volatile("dsb\n isb" ::: "memory");
    memcpy(data_start, data_image, (size_t)(data_end - data_start));
    _start();
}

static void fault(void)
{
    board_print("fault\n");
    board_exit(1);
}

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = {stack_top, reset, fault, fault};
