/* An audit's report as JSON: a member for each check, in the object that is open in `out`. */
#ifndef SW_API_WIRE_REPORT_JSON_H
#define SW_API_WIRE_REPORT_JSON_H

#include "generator/audit/report.h"

void wire_write_report(buffer *out, const report *r);

/* Writes any bytes as a string, with escapes as a finding has them. It writes nothing for NULL. */
void wire_write_escaped(buffer *out, const char *name, const char *text);

#endif
