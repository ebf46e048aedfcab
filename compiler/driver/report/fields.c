/* Paths into JSON objects. */
#include "driver/report/fields.h"

#include "base/text.h"

json_t *bm_field(const json_t *object, const char *path)
{
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1)
        object = json_object_getn(object, path, (size_t)(dot - path));
    return json_object_get(object, path);
}

int64_t bm_field_count(const json_t *object, const char *path)
{
    return json_integer_value(bm_field(object, path));
}

const char *bm_field_text(struct bm_ctx *ctx, const json_t *object, const char *path, int decimals)
{
    const json_t *value = bm_field(object, path);
    if (json_is_integer(value))
        return bm_thousands(ctx, json_integer_value(value));
    if (json_is_real(value))
        return bm_format(ctx, "%.*f", decimals, json_real_value(value));
    return json_is_string(value) ? json_string_value(value) : "";
}

void bm_set_field(json_t *object, const char *path, json_t *value)
{
    for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
        size_t length = (size_t)(dot - path);
        if (!json_object_getn(object, path, length))
            json_object_setn_new(object, path, length, json_object());
        object = json_object_getn(object, path, length);
    }
    json_object_set_new(object, path, value);
}

void bm_add_count(json_t *report, json_t *row, const char *path, int64_t count)
{
    json_t *total = bm_field(report, "total");
    bm_set_field(row, path, json_integer(bm_field_count(row, path) + count));
    bm_set_field(total, path, json_integer(bm_field_count(total, path) + count));
}

json_t *bm_json_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    return json_string(valid);
}
