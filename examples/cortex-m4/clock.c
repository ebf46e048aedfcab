/* The clock that `bmcc verify` reads: the board's first timer, which counts down at 25 MHz. */
#include <stdint.h>
#include <time.h>

struct timer {
    uint32_t enabled, value, reload;
};
#define TIMER ((volatile struct timer *)0x40000000)
enum { HERTZ = 25000000 };

int clock_gettime(clockid_t clock, struct timespec *t)
{
    (void)clock;
    if (!TIMER->enabled)
        *TIMER = (struct timer){.enabled = 1, .value = UINT32_MAX, .reload = UINT32_MAX};
    uint32_t ticks = UINT32_MAX - TIMER->value;
    *t = (struct timespec){ticks / HERTZ, (long)(ticks % HERTZ) * (1000000000 / HERTZ)};
    return 0;
}
