// The part of plugin_host for calls that pass messages.
#pragma once

#include "runtime/plugin.h"

uint64_t messages_begin(plugin_name name, uint32_t request_count, struct plugin_messages *messages,
                        size_t count);
void messages_done(struct plugin_messages *messages, size_t count);
void messages_end(int error, struct plugin_messages *messages, size_t count);
