/* The report page's table of items, with their seeds, jobs and outputs. */
#ifndef SW_API_VERIFY_ITEM_TABLE_H
#define SW_API_VERIFY_ITEM_TABLE_H

#include "api/verify/html.h"
#include "api/verify/provenance.h"
#include "api/verify/scan.h"

/* Appends nothing if the scan, which found no damage, has no plan. Reads its bundle again. */
sw_status item_table_add(html *h, scan *s, const provenance *files, sw_error *error);

#endif
