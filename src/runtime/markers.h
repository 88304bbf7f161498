// Ranges and marks, for ticktrail.h, ROCTx and plugins alike. See plugin.h for what each does.
#pragma once

#include "runtime/plugin.h"
#include "runtime/record.h"

int marker_push(plugin_name domain, const char *name, const struct plugin_arg *args, size_t count);
int marker_pop(plugin_name domain);
uint64_t marker_start(const char *name, const struct plugin_arg *args, size_t count);
void marker_stop(uint64_t id);
void marker_mark(const char *name, const struct plugin_arg *args, size_t count);

void marker_set_paused(bool is_paused);
void marker_name_thread(uint32_t tid, const char *name);
void marker_name_object(enum wire_object kind, uint64_t object, const char *name);

void record_plugin_args(struct record *record, const struct plugin_arg *args, size_t count);
