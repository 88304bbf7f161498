// What an inspecting plugin sends, and a trail stores: records of a kind, each about one launch.
// The recorder understands the first few kinds. The others are bytes that only their view decodes.
#pragma once

// These numbers are stored in trails. Each mode has eight, and describes its payloads in a header.
enum inspection_kind {
    // See docs/trail-format.md.
    INSPECTION_SETTINGS,
    INSPECTION_KERNEL,
    INSPECTION_CODE,
    INSPECTION_FUNCTION,
    INSPECTION_LISTING,
    INSPECTION_LAUNCH,
    INSPECTION_CALLERS,

    INSPECTION_FIRST_OF_MODES = 16,
    INSPECTION_INSTRUCTIONS = 16,

    INSPECTION_STALLS = 24,

    INSPECTION_MEMORY = 32,

    INSPECTION_TRACE = 40,
    INSPECTION_TRACE_END,

    INSPECTION_HANG = 48,
    INSPECTION_HANG_WARPS,
    INSPECTION_HANG_OVER,

    INSPECTION_RACES = 56,

    INSPECTION_SHAKE = 64,

    INSPECTION_KIND_LIMIT = 128,
};

enum {
    INSPECTION_MAX_RECORD_BYTES = 256 << 10,
    INSPECTION_MAX_CODE_BYTES = 256 << 20, // of one cubin
};
