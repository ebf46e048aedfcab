/* Child processes and threads, on GLib. */
#include "base/process.h"

enum { QUOTED_LINES = 12 };

static void quote_end(struct bm_ctx *ctx, char *text)
{
    g_auto(GStrv) lines = g_strsplit(g_strstrip(text), "\n", 0);
    guint count = g_strv_length(lines);
    for (guint i = count > QUOTED_LINES ? count - QUOTED_LINES : 0; i < count; i++)
        bm_note(ctx, "%s", lines[i]);
}

const char *bm_spawn(struct bm_ctx *ctx, const char *folder, const char *const *argv,
                     const char *package)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *out = NULL;
    g_autofree char *err = NULL;
    int status;
    if (!g_spawn_sync(folder, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &out, &err,
                      &status, &error)) {
        if (package && g_error_matches(error, G_SPAWN_ERROR, G_SPAWN_ERROR_NOENT))
            bm_error(ctx, NULL, "%s is not installed; Debian's package is %s", argv[0], package);
        else
            bm_error(ctx, NULL, "%s", error->message);
        return NULL;
    }
    if (!g_spawn_check_wait_status(status, &error)) {
        bm_error(ctx, NULL, "%s failed: %s", argv[0], error->message);
        quote_end(ctx, *err ? err : out);
        return NULL;
    }
    return bm_own(ctx, g_steal_pointer(&out), g_free);
}

int bm_cores(void)
{
    return (int)g_get_num_processors();
}

/* Shared by count, since a helper may wake long after the last job is done. */
struct loop {
    void (*job)(void *data, int index);
    void *data;
    int count;
    int next, done;        /* atomic */
    GAsyncQueue *finished; /* hears from a helper that ends the last job */
};

static void clear_loop(void *data)
{
    const struct loop *loop = data;
    g_async_queue_unref(loop->finished);
}

/* True in the one thread that ends the last job. */
static bool take_jobs(struct loop *loop)
{
    bool ended = false;
    for (int i; (i = g_atomic_int_add(&loop->next, 1)) < loop->count;) {
        loop->job(loop->data, i);
        ended = g_atomic_int_add(&loop->done, 1) == loop->count - 1;
    }
    return ended;
}

static void help(void *data, G_GNUC_UNUSED void *unused)
{
    struct loop *loop = data;
    if (take_jobs(loop))
        g_async_queue_push(loop->finished, loop);
    g_atomic_rc_box_release_full(loop, clear_loop);
}

/* On a busy machine a helper may get no core, so only jobs are waited for, and not helpers. */
void bm_parallel(int count, void (*job)(void *data, int index), void *data)
{
    static GThreadPool *pool;
    if (!pool)
        pool = g_thread_pool_new(help, NULL, MAX(bm_cores() - 1, 1), TRUE, NULL);
    struct loop *loop = g_atomic_rc_box_new(struct loop);
    *loop = (struct loop){job, data, count, .finished = g_async_queue_new()};
    int helpers = pool ? MIN(count - 1, g_thread_pool_get_max_threads(pool)) : 0;
    for (int i = 0; i < helpers; i++)
        g_thread_pool_push(pool, g_atomic_rc_box_acquire(loop), NULL);
    if (count > 0 && !take_jobs(loop))
        g_async_queue_pop(loop->finished);
    g_atomic_rc_box_release_full(loop, clear_loop);
}
