/* Weights are written in hexadecimal, which is exact and quick to print and to compile. */
#include "backends/c/literal.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

enum { LINE_WIDTH = 80 }; /* a line breaks at the first chance past this */

static bool append_non_finite(GString *out, double value)
{
    if (!isfinite(value))
        g_string_append(out, isnan(value) ? "NAN" : value < 0 ? "-INFINITY" : "INFINITY");
    return !isfinite(value);
}

void bm_append_c_float(GString *out, float value)
{
    if (!append_non_finite(out, value)) {
        bm_append_float(out, value);
        g_string_append_c(out, 'f');
    }
}

static void append_element(GString *out, const void *data, enum bm_dtype dtype, int64_t i)
{
    char text[32] = "";
    if (dtype == BM_F32 || dtype == BM_F64) {
        double value = bm_load_real(data, dtype, i);
        if (!append_non_finite(out, value))
            snprintf(text, sizeof text, "%a%s", value, dtype == BM_F32 ? "f" : "");
    } else {
        int64_t value = bm_load_int(data, dtype == BM_F16 ? BM_U16 : dtype, i);
        if (dtype == BM_U64)
            snprintf(text, sizeof text, "%" PRIu64 "u", (uint64_t)value);
        else if (value == INT64_MIN)
            g_string_append(out, "INT64_MIN");
        else
            snprintf(text, sizeof text, "%" PRId64, value);
    }
    g_string_append(out, text);
}

/* A comma, then a space or a new line. */
static void separate(GString *out, size_t *line_start, const char *indent)
{
    g_string_append_c(out, ',');
    if (out->len - *line_start < LINE_WIDTH) {
        g_string_append_c(out, ' ');
        return;
    }
    *line_start = g_string_append_c(out, '\n')->len;
    g_string_append(out, indent);
}

void bm_append_c_array(GString *out, const struct bm_block *block)
{
    int64_t count = (int64_t)(block->bytes / bm_dtype_size(block->dtype));
    size_t line_start = g_string_append(out, "{\n")->len;
    g_string_append(out, count ? "    " : "    0");
    for (int64_t i = 0; i < count; i++) {
        if (i)
            separate(out, &line_start, "    ");
        append_element(out, block->data, block->dtype, i);
    }
    g_string_append(out, "\n}");
}

void bm_append_c_bytes(GString *out, const struct bm_block *block)
{
    const uint8_t *bytes = block->data;
    size_t line_start = g_string_append(out, "\n    \"")->len;
    for (size_t i = 0; i < block->bytes; i++) {
        uint8_t byte = bytes[i];
        if (out->len - line_start >= LINE_WIDTH)
            line_start = g_string_append(out, "\"\n    \"")->len;
        if (g_ascii_isgraph(byte) && !strchr("\"\\?", byte)) {
            g_string_append_c(out, (char)byte);
            continue;
        }
        g_string_append_c(out, '\\');
        for (int shift = 6; shift >= 0; shift -= 3)
            g_string_append_c(out, (char)('0' + (byte >> shift & 7)));
    }
    g_string_append_c(out, '"');
}

static bool is_zero(const char *bytes, size_t size)
{
    return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static void append_fields(GString *out, size_t *line_start, const struct bm_param *fields,
                          const char *params);

static void append_value(GString *out, size_t *line_start, const struct bm_param *field,
                         const void *value)
{
    if (field->kind == BM_PARAM_STRUCT)
        append_fields(out, line_start, field->fields, value);
    else if (field->kind == BM_PARAM_FLOAT)
        bm_append_c_float(out, *(const float *)value);
    else if (field->kind == BM_PARAM_ENUM && field->enumerator(*(const int *)value))
        g_string_append(out, field->enumerator(*(const int *)value));
    else
        append_element(out, value, field->kind == BM_PARAM_I64 ? BM_I64 : BM_I32, 0);
}

static void append_fields(GString *out, size_t *line_start, const struct bm_param *fields,
                          const char *params)
{
    g_string_append_c(out, '{');
    for (const struct bm_param *field = fields; field->name; field++) {
        const char *value = params + field->offset;
        size_t length = MAX(field->length, 1);
        while (length > 1 && is_zero(value + (length - 1) * field->size, field->size))
            length--;
        /* C99 has no empty initialiser, so the first field always stays. */
        if (field > fields && field->kind != BM_PARAM_ENUM && is_zero(value, length * field->size))
            continue;
        if (field > fields)
            separate(out, line_start, "        ");
        g_string_append_printf(out, ".%s = %s", field->name, field->length ? "{" : "");
        for (size_t i = 0; i < length; i++) {
            if (i)
                separate(out, line_start, "        ");
            append_value(out, line_start, field, value + i * field->size);
        }
        g_string_append(out, field->length ? "}" : "");
    }
    g_string_append_c(out, '}');
}

void bm_append_c_params(GString *out, const struct bm_param *fields, const void *params)
{
    size_t line_start = out->len;
    append_fields(out, &line_start, fields, params);
}
