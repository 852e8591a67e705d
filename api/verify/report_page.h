/* The outcome as one page of HTML, to file and to print. It has no script, and loads nothing. */
#ifndef SW_API_VERIFY_REPORT_PAGE_H
#define SW_API_VERIFY_REPORT_PAGE_H

#include "api/verify/outcome.h"
#include "generator/base/files.h"

/* Reads the scan's bundle again, for the table of items. The page depends on nothing but the
 * outcome and the bundle, so anyone can make the same bytes. */
sw_status report_page_write(const outcome *o, scan *s, file_draft *to, sw_error *error);

#endif
