// NVTX ranges and marks. The handle of a domain or a registered string is its known_name.
#include "plugins/names.h"
#include "plugins/nvtx/abi.h"
#include "plugins/nvtx/nccl_domain.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

typedef const struct known_name *handle;

enum {
    MAX_OPEN_DOMAINS = 32
};

static struct {
    plugin_name domain, category, color, payload;
} labels;

// Programs name a handful, so a list will do. The newest comes first.
static struct category {
    struct category *next;
    handle domain;
    uint32_t number;
    _Atomic plugin_name name;
} * _Atomic categories;

// The C library's conversions follow the program's locale, which is usually ASCII.
static char *utf8_from_wide(const wchar_t *wide)
{
    int saved_errno = errno;
    char *text = wide ? malloc(4 * wcslen(wide) + 1) : NULL;
    errno = saved_errno;
    if (!text)
        return NULL;
    char *at = text;
    for (; *wide; wide++) {
        static const uint8_t lead[] = { 0, 0xc0, 0xe0, 0xf0 };
        uint32_t code = (uint32_t)*wide > 0x10ffff ? 0xfffd : (uint32_t)*wide;
        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        *at++ = (char)(lead[more] | code >> 6 * more);
        while (more--)
            *at++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    *at = 0;
    return text;
}

static struct category *find_category(handle domain, uint32_t number)
{
    struct category *category = categories;
    while (category && (category->domain != domain || category->number != number))
        category = category->next;
    return category;
}

struct marker {
    const char *text;
    char *converted;
    char color[sizeof("#aarrggbb")];
    struct plugin_arg args[4];
    size_t count;
};

static struct plugin_arg *add_arg(struct marker *marker, plugin_name name,
                                  enum plugin_arg_type type)
{
    marker->args[marker->count] = (struct plugin_arg){ .name = name, .type = type };
    return &marker->args[marker->count++];
}

static void add_payload(struct marker *marker, const struct nvtx_attributes *from)
{
    switch (from->payload_type) {
    case NVTX_PAYLOAD_U64:
        add_arg(marker, labels.payload, PLUGIN_UINT)->as_uint = from->payload.as_u64;
        break;
    case NVTX_PAYLOAD_U32:
        add_arg(marker, labels.payload, PLUGIN_UINT)->as_uint = from->payload.as_u32;
        break;
    case NVTX_PAYLOAD_I64:
        add_arg(marker, labels.payload, PLUGIN_INT)->as_int = from->payload.as_i64;
        break;
    case NVTX_PAYLOAD_I32:
        add_arg(marker, labels.payload, PLUGIN_INT)->as_int = from->payload.as_i32;
        break;
    case NVTX_PAYLOAD_DOUBLE:
        add_arg(marker, labels.payload, PLUGIN_DOUBLE)->as_double = from->payload.as_double;
        break;
    case NVTX_PAYLOAD_FLOAT:
        add_arg(marker, labels.payload, PLUGIN_DOUBLE)->as_double = from->payload.as_float;
        break;
    default:
        break;
    }
}

static const char *or_unnamed(const char *text)
{
    return text ? text : "(unnamed)";
}

// The caller frees marker->converted.
static void marker_init(struct marker *marker, handle domain, const struct nvtx_attributes *from)
{
    *marker = (struct marker){ .text = or_unnamed(NULL) };
    if (!from)
        return;
    if (from->message_type == NVTX_MESSAGE_NARROW) {
        marker->text = or_unnamed(from->message);
    } else if (from->message_type == NVTX_MESSAGE_WIDE) {
        marker->converted = utf8_from_wide(from->message);
        marker->text = or_unnamed(marker->converted);
    } else if (from->message_type == NVTX_MESSAGE_REGISTERED && from->message) {
        marker->text = ((handle)from->message)->text;
    }

    const struct category *category = from->category ? find_category(domain, from->category) : NULL;
    if (category)
        add_arg(marker, labels.category, PLUGIN_LABEL)->as_label = category->name;
    else if (from->category)
        add_arg(marker, labels.category, PLUGIN_UINT)->as_uint = from->category;
    if (from->color_type == NVTX_COLOR_IS_ARGB) {
        snprintf(marker->color, sizeof(marker->color), "#%08x", from->color);
        add_arg(marker, labels.color, PLUGIN_TEXT)->as_text = marker->color;
    }
    add_payload(marker, from);
}

// Only pushed ranges have a track for each domain.
static void add_domain(struct marker *marker, handle domain)
{
    if (domain)
        add_arg(marker, labels.domain, PLUGIN_LABEL)->as_label = domain->name;
}

static void domain_mark(handle domain, const struct nvtx_attributes *attributes)
{
    struct marker marker;
    marker_init(&marker, domain, attributes);
    add_domain(&marker, domain);
    host->mark(marker.text, marker.args, marker.count);
    free(marker.converted);
}

static uint64_t domain_start(handle domain, const struct nvtx_attributes *attributes)
{
    struct marker marker;
    marker_init(&marker, domain, attributes);
    add_domain(&marker, domain);
    uint64_t range = host->start(marker.text, marker.args, marker.count);
    free(marker.converted);
    return range;
}

// The runtime counts the levels of the default domain. NULL if this thread is in too many others.
static int *depth_in(handle domain)
{
    static __thread struct {
        handle domain;
        int depth;
    } open[MAX_OPEN_DOMAINS];
    for (size_t i = 0; i < MAX_OPEN_DOMAINS && open[i].domain; i++)
        if (open[i].domain == domain)
            return &open[i].depth;
    for (size_t i = 0; i < MAX_OPEN_DOMAINS; i++) {
        if (!open[i].depth) {
            open[i].domain = domain;
            return &open[i].depth;
        }
    }
    return NULL;
}

static int domain_push(handle domain, const struct nvtx_attributes *attributes)
{
    struct marker marker;
    marker_init(&marker, domain, attributes);
    int level = 0;
    if (!nccl_domain_push(domain, marker.text, attributes))
        level = host->push(domain ? domain->name : 0, marker.text, marker.args, marker.count);
    free(marker.converted);
    int *depth = domain ? depth_in(domain) : NULL;
    return depth ? (*depth)++ : level;
}

#define WIDE(text)                                                                                 \
    (&(struct nvtx_attributes){ .message_type = NVTX_MESSAGE_WIDE, .message = (text) })

static void mark(const struct nvtx_attributes *attributes)
{
    domain_mark(NULL, attributes);
}

static void mark_narrow(const char *text)
{
    host->mark(or_unnamed(text), NULL, 0);
}

static void mark_wide(const wchar_t *text)
{
    domain_mark(NULL, WIDE(text));
}

static uint64_t start(const struct nvtx_attributes *attributes)
{
    return domain_start(NULL, attributes);
}

static uint64_t start_narrow(const char *text)
{
    return host->start(or_unnamed(text), NULL, 0);
}

static uint64_t start_wide(const wchar_t *text)
{
    return domain_start(NULL, WIDE(text));
}

static void stop(uint64_t range)
{
    host->stop(range);
}

static void domain_stop(handle domain, uint64_t range)
{
    (void)domain;
    host->stop(range);
}

static int push(const struct nvtx_attributes *attributes)
{
    return domain_push(NULL, attributes);
}

static int push_narrow(const char *text)
{
    return host->push(0, or_unnamed(text), NULL, 0);
}

static int push_wide(const wchar_t *text)
{
    return domain_push(NULL, WIDE(text));
}

static int pop(void)
{
    return host->pop(0);
}

static int domain_pop(handle domain)
{
    int level = nccl_domain_pop(domain) ? 0 : host->pop(domain ? domain->name : 0);
    int *depth = domain ? depth_in(domain) : NULL;
    return !depth ? level : *depth ? --*depth : -1;
}

static handle create_domain(const char *text)
{
    handle domain = name_of(text);
    nccl_domain_meet(domain);
    return domain;
}

static handle name_of_wide(const wchar_t *wide)
{
    char *text = utf8_from_wide(wide);
    handle known = name_of(text);
    free(text);
    return known;
}

static handle register_narrow(handle domain, const char *text)
{
    (void)domain;
    return name_of(text);
}

static handle register_wide(handle domain, const wchar_t *text)
{
    (void)domain;
    return name_of_wide(text);
}

static void domain_name_category(handle domain, uint32_t number, const char *text)
{
    plugin_name name = name_of(text)->name;
    struct category *category = find_category(domain, number);
    if (category) {
        category->name = name;
        return;
    }
    int saved_errno = errno;
    category = malloc(sizeof(*category));
    errno = saved_errno;
    if (!category)
        return;
    *category = (struct category){ categories, domain, number, name };
    while (!atomic_compare_exchange_weak(&categories, &category->next, category))
        continue;
}

static void domain_name_category_wide(handle domain, uint32_t number, const wchar_t *text)
{
    domain_name_category(domain, number, name_of_wide(text)->text);
}

static void name_category(uint32_t number, const char *text)
{
    domain_name_category(NULL, number, text);
}

static void name_category_wide(uint32_t number, const wchar_t *text)
{
    domain_name_category_wide(NULL, number, text);
}

static void name_thread(uint32_t tid, const char *text)
{
    host->name_thread(tid, or_unnamed(text));
}

static void name_thread_wide(uint32_t tid, const wchar_t *text)
{
    name_thread(tid, name_of_wide(text)->text);
}

#define SLOT(number, function) [number] = (nvtx_function)(function)

static const nvtx_function core_functions[] = {
    SLOT(1, mark),
    SLOT(2, mark_narrow),
    SLOT(3, mark_wide),
    SLOT(4, start),
    SLOT(5, start_narrow),
    SLOT(6, start_wide),
    SLOT(7, stop),
    SLOT(8, push),
    SLOT(9, push_narrow),
    SLOT(10, push_wide),
    SLOT(11, pop),
    SLOT(12, name_category),
    SLOT(13, name_category_wide),
    SLOT(14, name_thread),
    SLOT(15, name_thread_wide),
};

static const nvtx_function domain_functions[] = {
    SLOT(1, domain_mark),
    SLOT(2, domain_start),
    SLOT(3, domain_stop),
    SLOT(4, domain_push),
    SLOT(5, domain_pop),
    SLOT(8, domain_name_category),
    SLOT(9, domain_name_category_wide),
    SLOT(10, register_narrow),
    SLOT(11, register_wide),
    SLOT(12, create_domain),
    SLOT(13, name_of_wide),
};

// NVTX turns the slots that are left alone into calls that do nothing.
static void fill_slots(const struct nvtx_callbacks *callbacks, int module,
                       const nvtx_function *functions, size_t count)
{
    nvtx_function **slots;
    unsigned slot_count;
    if (!callbacks->get_slots(module, &slots, &slot_count))
        return;
    for (size_t i = 0; i < count && i <= slot_count; i++)
        if (functions[i] && slots[i])
            *slots[i] = functions[i];
}

static void name_labels(void)
{
    labels.domain = name_of("domain")->name;
    labels.category = name_of("category")->name;
    labels.color = name_of("color")->name;
    labels.payload = name_of("payload")->name;
}

// NVTX calls this once for each executable and library that uses it.
__attribute__((visibility("default"))) int
InitializeInjectionNvtx2(const void *(*get_export)(uint32_t id))
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct nvtx_callbacks *callbacks = get_export(NVTX_EXPORT_CALLBACKS);
    if (!callbacks || !names_init())
        return 0;
    pthread_once(&once, name_labels);
    fill_slots(callbacks, NVTX_MODULE_CORE, core_functions,
               sizeof(core_functions) / sizeof(*core_functions));
    fill_slots(callbacks, NVTX_MODULE_DOMAINS, domain_functions,
               sizeof(domain_functions) / sizeof(*domain_functions));
    return 1;
}
