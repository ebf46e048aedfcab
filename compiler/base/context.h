/* One compilation: the arena that owns its memory, and the diagnostics it has recorded.
 *
 * Library functions record a diagnostic and return false or NULL; only main() prints them and
 * exits. A context belongs to one thread at a time. */
#ifndef BM_BASE_CONTEXT_H
#define BM_BASE_CONTEXT_H

#include <assert.h>
#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where something came from. Any field may be empty. */
struct bm_loc {
    const char *file;
    const char *node; /* the source node's or layer's name */
    const char *op;   /* and its operator, as the source spells it */
    const char *text; /* the source line, for a caret; it ends at a newline or NUL */
    int line, column; /* from 1; the column counts characters */
};

struct bm_ctx {
    GString *diagnostics;    /* errors and their notes, ready to print */
    int errors;              /* how many errors `diagnostics` holds */
    const char *print_after; /* a pass name, "all" or NULL */
    size_t folded_bytes;     /* made by constant folding so far */
    GArray *owned;           /* what to release, newest last */
};

struct bm_ctx *bm_ctx_new(void);
void bm_ctx_free(struct bm_ctx *ctx);

/* Frees a context that served one step, and hands its errors on to `parent`. */
void bm_ctx_close(struct bm_ctx *scratch, struct bm_ctx *parent);

/* Zeroed memory, aligned to 64 bytes from that size up, that lives as long as the context. */
void *bm_alloc(struct bm_ctx *ctx, size_t count, size_t size);
#define BM_NEW(ctx, type, count) ((type *)bm_alloc(ctx, count, sizeof(type)))
void *bm_copy(struct bm_ctx *ctx, const void *data, size_t bytes);
char *bm_format(struct bm_ctx *ctx, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Hands `object` to the context, which calls `release` on it at the end. Returns `object`. */
void *bm_own(struct bm_ctx *ctx, void *object, GDestroyNotify release);
GString *bm_string(struct bm_ctx *ctx);
GPtrArray *bm_list(struct bm_ctx *ctx);
GHashTable *bm_table(struct bm_ctx *ctx, GHashFunc hash, GEqualFunc equal);

/* Records "WHERE: error: MESSAGE" and returns false. `loc` may be NULL. */
bool bm_error(struct bm_ctx *ctx, const struct bm_loc *loc, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
#define BM_IN_FILE(path) (&(struct bm_loc){.file = (path)})

/* Adds a "note:" line to the last error, and returns false. */
bool bm_note(struct bm_ctx *ctx, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* For attempts that may fail: bm_forget() drops the errors recorded since bm_mark(). */
struct bm_mark {
    size_t length;
    int errors;
};
struct bm_mark bm_mark(const struct bm_ctx *ctx);
void bm_forget(struct bm_ctx *ctx, struct bm_mark mark);

/* Prints one line of progress on standard error, at once. */
void bm_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

#endif
