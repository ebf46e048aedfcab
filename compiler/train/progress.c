/* The time left assumes that the steps to come take as long as those that are done. */
#include "train/progress.h"

#include <stdio.h>
#include <unistd.h>

enum { BAR_WIDTH = 30, BAR_PERIOD = G_USEC_PER_SEC / 5, LINE_PERIOD = 15 * G_USEC_PER_SEC };

struct bm_progress_meter bm_progress_start(const char *task, int64_t steps)
{
    int64_t now = g_get_monotonic_time();
    bool on_terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    return (struct bm_progress_meter){task, steps, 0, on_terminal, now, now};
}

void bm_progress_show(struct bm_progress_meter *progress, int64_t done, double loss)
{
    int64_t now = g_get_monotonic_time();
    if (now - progress->shown < (progress->on_terminal ? BAR_PERIOD : LINE_PERIOD))
        return;
    progress->shown = now;
    double share = (double)done / (double)progress->steps;
    double each = (double)(now - progress->started) / (double)(done - progress->skipped);
    long left = (long)(each * (double)(progress->steps - done) / G_USEC_PER_SEC);
    g_autofree char *figures = g_strdup_printf("%2.0f%%, loss %.3f, %ld:%02ld left", 100 * share,
                                               loss, left / 60, left % 60);
    if (!progress->on_terminal) {
        bm_say("%s: %s", progress->task, figures);
        return;
    }
    g_autofree char *bar = g_strnfill((size_t)(share * BAR_WIDTH), '#');
    (void)fprintf(stderr, "\r%s [%-*s] %s\033[K", progress->task, BAR_WIDTH, bar, figures);
}

void bm_progress_skip(struct bm_progress_meter *progress, int64_t steps)
{
    progress->skipped += steps;
}

void bm_progress_clear(const struct bm_progress_meter *progress)
{
    if (progress->on_terminal)
        (void)fputs("\r\033[K", stderr);
}
