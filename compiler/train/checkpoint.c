/* A checkpoint's file is the kept memory, in order, and then its CRC. It replaces the last one in
 * one move, so an interruption leaves either. */
#include "train/checkpoint.h"

#include <glib/gstdio.h>
#include <zlib.h>

#include "base/files.h"
#include "ir/print.h"
#include "train/ranks.h"

/* A run shorter than this share of the interval is cheaper to repeat than to keep. */
static const double WORTH_KEEPING = 0.1;

struct span {
    void *data;
    size_t bytes;
};

struct bm_checkpoint {
    struct bm_ctx *ctx;
    struct bm_checkpoints where;
    GChecksum *key;
    GArray *kept; /* of struct span */
    size_t bytes; /* in all of them */
    const char *path;
    int64_t started, saved; /* in microseconds */
};

struct bm_checkpoint *bm_checkpoint_new(struct bm_ctx *ctx, const struct bm_checkpoints *where)
{
    struct bm_checkpoint *c = BM_NEW(ctx, struct bm_checkpoint, 1);
    *c = (struct bm_checkpoint){
        ctx, *where,
        bm_own(ctx, g_checksum_new(G_CHECKSUM_SHA256), (GDestroyNotify)g_checksum_free),
        .kept = bm_own(ctx, g_array_new(FALSE, FALSE, sizeof(struct span)),
                       (GDestroyNotify)g_array_unref)};
    bm_checkpoint_depend(c, PACKAGE_VERSION, sizeof PACKAGE_VERSION);
    return c;
}

/* Weights and samples are too large for SHA-256 to go unnoticed, so it takes two quick sums. */
void bm_checkpoint_depend(struct bm_checkpoint *c, const void *data, size_t bytes)
{
    if (!c->where.folder && bm_ranks() == 1)
        return;
    uint64_t sums[] = {bytes, crc32_z(0, data, bytes), adler32_z(1, data, bytes)};
    g_checksum_update(c->key, (const guchar *)sums, sizeof sums);
}

void bm_checkpoint_depend_on_graph(struct bm_checkpoint *c, const struct bm_graph *g)
{
    g_autoptr(GString) text = g_string_new(NULL);
    BM_FOR_NODES (n, g) {
        g_string_append_printf(text, "\n%s %s", n->op->name, bm_full_type_text(c->ctx, &n->type));
        for (int i = 0; i < n->n_in; i++)
            g_string_append_printf(text, " %d", n->in[i]->id);
        for (const struct bm_attr *attr = n->op->attrs; attr && attr->name; attr++) {
            const char *value = bm_attr_text(c->ctx, n->op, attr, n->attrs);
            g_string_append_printf(text, ",%s", value ? value : "");
        }
        if (n->data)
            bm_checkpoint_depend(c, n->data, bm_type_bytes(&n->type));
    }
    for (int i = 0; i < g->n_outputs; i++)
        g_string_append_printf(text, " %d", g->outputs[i].node->id);
    bm_checkpoint_depend(c, text->str, text->len);
}

void bm_checkpoint_keep(struct bm_checkpoint *c, void *data, size_t bytes)
{
    struct span span = {data, bytes};
    g_array_append_val(c->kept, span);
    c->bytes += bytes;
    bm_checkpoint_depend(c, data, bytes);
}

static bool read_back(struct bm_checkpoint *c)
{
    if (!c->where.folder)
        return false;
    c->started = c->saved = g_get_monotonic_time();
    c->path = bm_join_path(c->ctx, c->where.folder, g_checksum_get_string(c->key));
    g_autofree char *file = NULL;
    gsize size = 0;
    uint32_t crc;
    if (!g_file_test(c->path, G_FILE_TEST_IS_REGULAR) ||
        !g_file_get_contents(c->path, &file, &size, NULL))
        return false;
    if (size == c->bytes + sizeof crc)
        memcpy(&crc, file + c->bytes, sizeof crc);
    if (size != c->bytes + sizeof crc || crc != crc32_z(0, (const Bytef *)file, c->bytes)) {
        bm_say("note: passing over a damaged checkpoint in %s", c->where.folder);
        return false;
    }
    const char *from = file;
    for (guint i = 0; i < c->kept->len; i++) {
        struct span span = g_array_index(c->kept, struct span, i);
        memcpy(span.data, from, span.bytes);
        from += span.bytes;
    }
    return true;
}

/* The key covers all that a run depends on, so it also shows that the ranks have the same job. */
bool bm_checkpoint_restore(struct bm_checkpoint *c)
{
    bm_ranks_agree(g_str_hash(g_checksum_get_string(c->key)));
    bool restored = bm_rank() == 0 && read_back(c);
    bm_ranks_follow(&restored, sizeof restored);
    for (guint i = 0; restored && i < c->kept->len; i++) {
        struct span span = g_array_index(c->kept, struct span, i);
        bm_ranks_follow(span.data, span.bytes);
    }
    return restored;
}

static bool is_due(const struct bm_checkpoint *c, bool finished)
{
    double seconds = (double)(g_get_monotonic_time() - (finished ? c->started : c->saved)) / 1e6;
    return seconds >= c->where.interval * (finished ? WORTH_KEEPING : 1);
}

void bm_checkpoint_save(struct bm_checkpoint *c, bool finished)
{
    if (!c->path || !is_due(c, finished))
        return;
    g_autoptr(GString) file = g_string_sized_new(c->bytes + sizeof(uint32_t));
    for (guint i = 0; i < c->kept->len; i++) {
        struct span span = g_array_index(c->kept, struct span, i);
        g_string_append_len(file, span.data, (gssize)span.bytes);
    }
    uint32_t crc = (uint32_t)crc32_z(0, (const Bytef *)file->str, file->len);
    g_string_append_len(file, (const char *)&crc, sizeof crc);
    (void)g_mkdir(c->where.folder, 0777);
    if (!g_file_set_contents_full(c->path, file->str, (gssize)file->len,
                                  G_FILE_SET_CONTENTS_CONSISTENT, 0666, NULL)) {
        bm_say("note: cannot write in %s, so an interrupted run would start again",
               c->where.folder);
        c->path = NULL;
    }
    c->saved = g_get_monotonic_time();
}

void bm_checkpoints_remove(const struct bm_checkpoints *where)
{
    g_autoptr(GDir) folder = where->folder ? g_dir_open(where->folder, 0, NULL) : NULL;
    if (!folder)
        return;
    /* With an ending, it is one that an interruption left half written. */
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(where->folder, name, NULL);
        if (g_regex_match_simple("^[0-9a-f]{64}(\\.\\w{6})?$", name, 0, 0))
            (void)g_unlink(path);
    }
    (void)g_rmdir(where->folder);
}
