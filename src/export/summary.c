#include "export/summary.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LABEL_NAMES = 3,
    LABEL_NAME_BYTES = 60, // a kernel's name can run to thousands
};

void summary_add(struct summary *summary, uint32_t name, uint64_t start_ns, uint64_t end_ns,
                 uint64_t count)
{
    if (!summary->member_count || start_ns < summary->start_ns)
        summary->start_ns = start_ns;
    if (!summary->member_count || end_ns > summary->end_ns)
        summary->end_ns = end_ns;
    summary->member_count++;
    summary->count += count;
    summary->busy_ns += end_ns - start_ns;

    // The extra nanosecond ranks marks, which have no length, by their number.
    uint64_t weight = end_ns - start_ns + 1;
    uint32_t slot = 0;
    for (; slot < summary->name_count; slot++) {
        if (summary->names[slot] == name) {
            summary->weights[slot] += weight;
            return;
        }
    }
    if (slot < SUMMARY_NAMES) {
        summary->name_count++;
    } else {
        slot = 0;
        for (uint32_t i = 1; i < SUMMARY_NAMES; i++)
            if (summary->weights[i] < summary->weights[slot])
                slot = i;
    }
    summary->names[slot] = name;
    summary->weights[slot] = weight;
}

// Returns the slot of the heaviest name that is not yet in the mask, and adds it.
static uint32_t take_heaviest(const struct summary *summary, unsigned *taken)
{
    uint32_t best = (uint32_t)__builtin_ctz(~*taken);
    for (uint32_t i = best + 1; i < summary->name_count; i++)
        if (!(*taken & 1U << i) && summary->weights[i] > summary->weights[best])
            best = i;
    *taken |= 1U << best;
    return best;
}

static void put_words(byte_buffer *label, const char *text)
{
    put_bytes(label, text, strlen(text));
}

static void put_shortened(byte_buffer *label, const char *text)
{
    size_t size = strnlen(text, LABEL_NAME_BYTES);
    // Not in the middle of a UTF-8 character.
    while (size && (text[size] & 0xc0) == 0x80)
        size--;
    put_bytes(label, text, size);
    if (text[size])
        put_words(label, "…");
}

static const char *noun_for(enum name_kind kind)
{
    static const char *const nouns[NAME_KIND_COUNT] = {
        [NAME_RANGE] = "range",
        [NAME_KERNEL] = "operation",
        [NAME_COPY] = "operation",
        [NAME_MARK] = "mark",
    };
    return nouns[kind] ? nouns[kind] : "call";
}

void summary_describe(const struct summary *summary, struct events *events)
{
    const struct name *names = events->catalog->names;
    byte_buffer label = { 0 };
    unsigned taken = 0;
    for (size_t i = 0; i < summary->name_count && i < LABEL_NAMES; i++) {
        put_words(&label, i ? ", " : "");
        put_shortened(&label, names[summary->names[take_heaviest(summary, &taken)]].text);
    }
    // No thousands separator: the UI picks a colour from the label without its digits.
    char tail[64];
    snprintf(tail, sizeof(tail), "%s (%" PRIu64 " %s%s)",
             summary->name_count > LABEL_NAMES ? ", …" : "", summary->count,
             noun_for(names[summary->names[0]].kind), summary->count == 1 ? "" : "s");
    put_text(&label, tail);
    event_label(events, "summary", (const char *)label.items);
    event_number(events, "count", summary->count);
    event_number(events, "busy_ns", summary->busy_ns);
    vector_deinit(&label);
}
