/* The arena and the diagnostics of one compilation. */
#include "base/context.h"

#include <stdio.h>
#include <string.h>

enum { VECTOR_BYTES = 64 };

struct owned {
    void *object;
    GDestroyNotify release;
};

struct bm_ctx *bm_ctx_new(void)
{
    struct bm_ctx *ctx = g_new0(struct bm_ctx, 1);
    ctx->owned = g_array_new(FALSE, FALSE, sizeof(struct owned));
    ctx->diagnostics = bm_string(ctx);
    return ctx;
}

void bm_ctx_free(struct bm_ctx *ctx)
{
    for (guint i = ctx->owned->len; i-- > 0;) {
        struct owned owned = g_array_index(ctx->owned, struct owned, i);
        owned.release(owned.object);
    }
    g_array_unref(ctx->owned);
    g_free(ctx);
}

void bm_ctx_close(struct bm_ctx *scratch, struct bm_ctx *parent)
{
    g_string_append(parent->diagnostics, scratch->diagnostics->str);
    parent->errors += scratch->errors;
    bm_ctx_free(scratch);
}

void *bm_own(struct bm_ctx *ctx, void *object, GDestroyNotify release)
{
    struct owned owned = {object, release};
    if (object)
        g_array_append_val(ctx->owned, owned);
    return object;
}

void *bm_alloc(struct bm_ctx *ctx, size_t count, size_t size)
{
    if (count < VECTOR_BYTES && count * size < VECTOR_BYTES)
        return bm_own(ctx, g_malloc0(MAX(count * size, 1)), g_free);
    return bm_own(ctx, g_aligned_alloc0(count, MAX(size, 1), VECTOR_BYTES), g_aligned_free);
}

void *bm_copy(struct bm_ctx *ctx, const void *data, size_t bytes)
{
    void *copy = bm_alloc(ctx, bytes, 1);
    return bytes ? memcpy(copy, data, bytes) : copy;
}

char *bm_format(struct bm_ctx *ctx, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return bm_own(ctx, text, g_free);
}

static void free_string(void *string)
{
    g_string_free(string, TRUE);
}

GString *bm_string(struct bm_ctx *ctx)
{
    return bm_own(ctx, g_string_new(NULL), free_string);
}

GPtrArray *bm_list(struct bm_ctx *ctx)
{
    return bm_own(ctx, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
}

GHashTable *bm_table(struct bm_ctx *ctx, GHashFunc hash, GEqualFunc equal)
{
    return bm_own(ctx, g_hash_table_new(hash, equal), (GDestroyNotify)g_hash_table_unref);
}

/* Messages quote names from files, whose control characters must not reach the terminal. */
static void end_line(GString *out, size_t start)
{
    for (size_t i = start; i < out->len; i++)
        if (g_ascii_iscntrl(out->str[i]))
            out->str[i] = ' ';
    g_string_append_c(out, '\n');
}

static void append_place(GString *out, const struct bm_loc *loc)
{
    g_string_append(out, loc && loc->file ? loc->file : "bmcc");
    if (loc && loc->line)
        g_string_append_printf(out, ":%d:%d", loc->line, loc->column);
    else if (loc && loc->node && loc->op)
        g_string_append_printf(out, ": node '%s' (%s)", loc->node, loc->op);
    else if (loc && loc->node)
        g_string_append_printf(out, ": node '%s'", loc->node);
}

static void append_caret(GString *out, const struct bm_loc *loc)
{
    size_t start = out->len;
    g_string_append(out, "  ");
    g_string_append_len(out, loc->text, (gssize)strcspn(loc->text, "\r\n"));
    end_line(out, start);
    g_string_append_printf(out, "  %*s\n", loc->column, "^");
}

bool bm_error(struct bm_ctx *ctx, const struct bm_loc *loc, const char *format, ...)
{
    GString *out = ctx->diagnostics;
    size_t start = out->len;
    append_place(out, loc);
    g_string_append(out, ": error: ");
    va_list args;
    va_start(args, format);
    g_string_append_vprintf(out, format, args);
    va_end(args);
    end_line(out, start);
    if (loc && loc->text)
        append_caret(out, loc);
    ctx->errors++;
    return false;
}

bool bm_note(struct bm_ctx *ctx, const char *format, ...)
{
    GString *out = ctx->diagnostics;
    size_t start = out->len;
    g_string_append(out, "  note: ");
    va_list args;
    va_start(args, format);
    g_string_append_vprintf(out, format, args);
    va_end(args);
    end_line(out, start);
    return false;
}

struct bm_mark bm_mark(const struct bm_ctx *ctx)
{
    return (struct bm_mark){ctx->diagnostics->len, ctx->errors};
}

void bm_forget(struct bm_ctx *ctx, struct bm_mark mark)
{
    g_string_truncate(ctx->diagnostics, mark.length);
    ctx->errors = mark.errors;
}

void bm_say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_append_vprintf(line, format, args);
    va_end(args);
    end_line(line, 0);
    fputs(line->str, stderr);
}
