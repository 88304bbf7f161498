#pragma once

// Tells the recorder of each module loaded since the last call. Unloading needs no report: a new
// module replaces whatever had its addresses. Not thread-safe.
void modules_report_new(void);
