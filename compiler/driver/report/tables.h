/* The report's tables and notes, as texts that the terminal and the page both show. */
#ifndef BM_DRIVER_REPORT_TABLES_H
#define BM_DRIVER_REPORT_TABLES_H

#include "driver/report/report.h"

struct bm_column {
    const char *path;
    const char *group; /* a heading that it shares with its neighbours, or NULL */
    const char *heading;
    int decimals;
    bool is_text;
};

struct bm_table {
    const char *title;
    GPtrArray *columns; /* only those that some row has */
    GPtrArray *rows;    /* each is a text for every column, not escaped; the last is the total */
    GPtrArray *notes;   /* sentences that follow it */
};

/* The tables that this report has something for. */
GPtrArray *bm_report_tables(const struct bm_report *r);

/* How many columns from `first` on have its group. */
guint bm_group_span(const struct bm_table *table, guint first);

#endif
