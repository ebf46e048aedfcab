/* The pieces of the report's page. Each appends markup; page.css says how it looks. */
#ifndef BM_DRIVER_REPORT_PAGE_H
#define BM_DRIVER_REPORT_PAGE_H

#include "driver/report/fields.h"
#include "driver/report/report.h"

/* Like g_string_append_printf(), but every argument is escaped, so it stays text. They are UTF-8.
 */
void bm_markup(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The end of a long name, as that is where exporters' names differ. */
const char *bm_short_name(struct bm_ctx *ctx, const char *name);

void bm_draw_graph(GString *out, const struct bm_graph *g);

/* Each takes the report's JSON, and appends nothing if that lacks what it shows. */
void bm_draw_headlines(struct bm_ctx *ctx, GString *out, const json_t *report);
void bm_draw_costs(struct bm_ctx *ctx, GString *out, const json_t *report);
void bm_draw_confusion(struct bm_ctx *ctx, GString *out, const json_t *report);
void bm_draw_curves(struct bm_ctx *ctx, GString *out, const json_t *report);

/* The style for a layer's arithmetic, or for its "arithmetic" field. */
const char *bm_form_class(const char *arithmetic);

#endif
