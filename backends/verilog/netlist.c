/* Building netlists, and writing their tables. */
#include "backends/verilog/netlist.h"

#include <inttypes.h>

enum { LIST_ENTRIES_A_LINE = 8, LONG_LIST_ENTRIES_A_LINE = 64 };

struct bm_netlist *bm_netlist_new(struct bm_ctx *ctx, const char *name, struct bm_files *files)
{
    struct bm_netlist *netlist = BM_NEW(ctx, struct bm_netlist, 1);
    *netlist = (struct bm_netlist){ctx,
                                   name,
                                   files,
                                   bm_list(ctx),
                                   .streams = bm_list(ctx),
                                   .names = bm_table(ctx, g_str_hash, g_str_equal)};
    return netlist;
}

struct bm_stream *bm_add_stream(struct bm_netlist *netlist, const char *name, int bits, int words)
{
    struct bm_stream *stream = BM_NEW(netlist->ctx, struct bm_stream, 1);
    *stream = (struct bm_stream){name, (int)netlist->streams->len, bits, .words = words};
    g_ptr_array_add(netlist->streams, stream);
    return stream;
}

static const char *unique_name(struct bm_netlist *netlist, const char *name)
{
    int count = GPOINTER_TO_INT(g_hash_table_lookup(netlist->names, name)) + 1;
    g_hash_table_insert(netlist->names, (void *)name, GINT_TO_POINTER(count));
    return count > 1 ? bm_format(netlist->ctx, "%s%d", name, count) : name;
}

struct bm_instance *bm_add_instance(struct bm_netlist *netlist, const char *module,
                                    const char *name, const struct bm_stream *in, int bits,
                                    int words)
{
    struct bm_instance *instance = BM_NEW(netlist->ctx, struct bm_instance, 1);
    name = unique_name(netlist, name);
    *instance = (struct bm_instance){
        .module = module,
        .name = name,
        .parameters = bm_list(netlist->ctx),
        .ins = bm_list(netlist->ctx),
        .outs = bm_list(netlist->ctx),
        .in = in,
        .out = bm_add_stream(netlist, bm_format(netlist->ctx, "%s_", name), bits, words),
        .rhythm.latency = 1,
    };
    if (in)
        g_ptr_array_add(instance->ins, (void *)in);
    else
        instance->in = instance->out;
    g_ptr_array_add(instance->outs, (void *)instance->out);
    g_ptr_array_add(netlist->instances, instance);
    return instance;
}

void bm_add_output_stream(struct bm_netlist *netlist, struct bm_instance *instance)
{
    const char *name = bm_format(netlist->ctx, "%s_%u_", instance->name, instance->outs->len);
    g_ptr_array_add(instance->outs,
                    bm_add_stream(netlist, name, instance->out->bits, instance->out->words));
}

void bm_remove_idle_queues(struct bm_netlist *netlist)
{
    struct bm_instance **instances = (struct bm_instance **)netlist->instances->pdata;
    guint kept = 0;
    for (guint i = 0; i < netlist->instances->len; i++) {
        struct bm_instance *instance = instances[i];
        if (!bm_is_idle_queue(instance)) {
            instances[kept++] = instance;
            continue;
        }
        struct bm_stream *out = netlist->streams->pdata[instance->out->id];
        out->name = instance->in->name;
        out->id = instance->in->id;
        if (instance->comment)
            instances[i + 1]->comment = instance->comment;
    }
    g_ptr_array_set_size(netlist->instances, (int)kept);
}

const struct bm_stream *bm_whole_beats(struct bm_netlist *netlist, const struct bm_stream *stream)
{
    struct bm_stream *beats = bm_copy(netlist->ctx, stream, sizeof *stream);
    beats->bits *= beats->words;
    beats->words = 1;
    return beats;
}

void bm_set_parameter(struct bm_netlist *netlist, struct bm_instance *instance, const char *name,
                      int64_t value)
{
    g_ptr_array_add(instance->parameters, bm_format(netlist->ctx, ".%s(%" PRId64 ")", name, value));
}

static void append_sized(GString *out, int bits, int64_t value)
{
    g_string_append_printf(out, "%s%d'd%" PRIu64, value < 0 ? "-" : "", bits,
                           value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void bm_set_sized(struct bm_netlist *netlist, struct bm_instance *instance, const char *name,
                  int bits, int64_t value)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_sized(text, bits, value);
    g_ptr_array_add(instance->parameters, bm_format(netlist->ctx, ".%s(%s)", name, text->str));
}

void bm_set_list(struct bm_netlist *netlist, struct bm_instance *instance, const char *name,
                 int64_t count, const int64_t *values)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int64_t i = 0; i < count; i++) {
        if (i > 0)
            g_string_append(text, i % LIST_ENTRIES_A_LINE ? ", " : ",\n            ");
        append_sized(text, 32, values[count - 1 - i]);
    }
    g_ptr_array_add(instance->parameters, bm_format(netlist->ctx, ".%s({%s})", name, text->str));
}

/* Tools limit the length of a number, and are slow to join many short ones. */
void bm_set_long_list(struct bm_netlist *netlist, struct bm_instance *instance, const char *name,
                      int64_t count, const uint32_t *values)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int64_t i = count - 1; i >= 0; i--) {
        if (i == count - 1 || (i + 1) % LONG_LIST_ENTRIES_A_LINE == 0)
            g_string_append_printf(text, "%s\n            %d'h", text->len ? "," : "",
                                   32 * (int)(i % LONG_LIST_ENTRIES_A_LINE + 1));
        g_string_append_printf(text, "%08" PRIx32, values[i]);
    }
    g_ptr_array_add(instance->parameters, bm_format(netlist->ctx, ".%s({%s})", name, text->str));
}

static void put_digit(struct bm_rows *rows)
{
    g_string_append_c(rows->text, "0123456789abcdef"[rows->digit]);
    rows->digit = rows->digit_bits = 0;
}

void bm_put_field(struct bm_rows *rows, int64_t value, int bits)
{
    for (int i = 0; i < bits; i++) {
        rows->digit |= (unsigned)((uint64_t)value >> MIN(i, 63) & 1) << rows->digit_bits;
        if (++rows->digit_bits == 4)
            put_digit(rows);
    }
}

void bm_end_row(struct bm_rows *rows)
{
    if (rows->digit_bits)
        put_digit(rows);
    g_strreverse(rows->text->str + rows->row_start);
    rows->row_start = g_string_append_c(rows->text, '\n')->len;
}

bool bm_add_table(struct bm_netlist *netlist, struct bm_instance *instance, const char *parameter,
                  const char *suffix, int64_t bits, struct bm_rows *rows)
{
    const char *file =
        bm_format(netlist->ctx, "%s_%s%s.mem", netlist->name, instance->name, suffix);
    g_ptr_array_add(instance->parameters, bm_format(netlist->ctx, ".%s(\"%s\")", parameter, file));
    instance->table_bits += bits;
    *rows = (struct bm_rows){.text = netlist->files ? bm_files_add(netlist->files, file) : NULL};
    if (!netlist->files)
        return false;
    if (!instance->tables)
        instance->tables = bm_table(netlist->ctx, g_str_hash, g_str_equal);
    g_hash_table_insert(instance->tables, (void *)parameter, rows->text);
    return true;
}

int bm_unsigned_bits(int64_t value)
{
    int bits = 1;
    while (value >> bits > 0)
        bits++;
    return bits;
}

int bm_signed_bits(int64_t value)
{
    int64_t magnitude = value < 0 ? ~value : value;
    return magnitude ? bm_unsigned_bits(magnitude) + 1 : 1;
}

int64_t bm_memory_bits(const struct bm_instance *instance)
{
    return instance->table_bits +
           (instance->copies * instance->in->bits << instance->rhythm.address_bits);
}
