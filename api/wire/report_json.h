/* An audit's report as JSON: a member for each check, in the object that is open in `out`. */
#ifndef SW_REPORT_JSON_H
#define SW_REPORT_JSON_H

#include "audit/report.h"

void wire_write_report(buffer *out, const report *r);

#endif
