// Prints one JSON object to standard output a row at a time, so that no long list is ever held.
#pragma once

#include "timeline/timeline.h"

#include <jansson.h>

// All zeros is the start of the object. Each function takes over the value that it is given.
struct json_writer {
    int indent;
    bool has_members, has_rows;
};

void write_member(struct json_writer *writer, const char *key, json_t *value);
void begin_list(struct json_writer *writer, const char *key);
void write_row(struct json_writer *writer, json_t *row);

// Starts a row that has lists of its own. End it with end_object().
struct json_writer begin_row(struct json_writer *writer);

// The same for a member.
struct json_writer begin_object(struct json_writer *writer, const char *key);
void end_list(struct json_writer *writer);
void end_object(struct json_writer *writer);

// Any bytes, as a string.
json_t *json_text(const char *text);
json_t *json_count(uint64_t count);

// null for TIMELINE_NONE.
json_t *json_index(uint32_t index);

// The members that `report` and `info` share: all from the catalog but its threads and devices.
void write_catalog(struct json_writer *writer, const struct timeline_catalog *catalog,
                   bool is_complete);

// Rows to which `report` adds its figures.
json_t *json_thread(const struct timeline_catalog *catalog, size_t index);
json_t *json_device(const struct timeline_catalog *catalog, size_t index);
