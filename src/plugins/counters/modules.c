#include "plugins/counters/modules.h"

#include "plugins/inspect/inspect.h"

#include <elf.h>
#include <pthread.h>

struct module {
    struct module *next;
    uint32_t id, checksum;
    uint32_t code; // 0 until it is announced
    size_t size_bytes;
    char cubin[]; // a copy: CUPTI's lasts only for its callback
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct module *latest;

void modules_add(const CUpti_ModuleResourceData *loaded)
{
    CUpti_GetCubinCrcParams checksum = { .size = CUpti_GetCubinCrcParamsSize,
                                         .cubinSize = loaded->cubinSize,
                                         .cubin = loaded->pCubin };
    if (loaded->cubinSize > INSPECTION_MAX_CODE_BYTES || cupti.GetCubinCrc(&checksum))
        return;
    struct module *module = library_allocated(malloc(sizeof(*module) + loaded->cubinSize));
    if (!module)
        return;
    *module = (struct module){ .id = loaded->moduleId,
                               .checksum = (uint32_t)checksum.cubinCrc,
                               .size_bytes = loaded->cubinSize };
    memcpy(module->cubin, loaded->pCubin, loaded->cubinSize);
    pthread_mutex_lock(&mutex);
    module->next = latest;
    latest = module;
    pthread_mutex_unlock(&mutex);
}

void modules_remove(const CUpti_ModuleResourceData *unloaded)
{
    pthread_mutex_lock(&mutex);
    for (struct module **link = &latest; *link; link = &(*link)->next) {
        struct module *module = *link;
        if (module->id == unloaded->moduleId) {
            *link = module->next;
            free(module);
            break;
        }
    }
    pthread_mutex_unlock(&mutex);
}

static uint32_t announce(struct module *module, const char *name)
{
    if (module && !module->code)
        module->code = inspect_announce_code(module->cubin, module->size_bytes);
    return inspect_announce_function(module ? module->code : 0, name);
}

uint32_t modules_announce(uint32_t checksum, const char *name)
{
    pthread_mutex_lock(&mutex);
    struct module *module = latest;
    while (module && module->checksum != checksum)
        module = module->next;
    uint32_t function = announce(module, name);
    pthread_mutex_unlock(&mutex);
    return function;
}

static bool read_at(const struct module *module, uint64_t offset, size_t size, void *ret)
{
    if (offset > module->size_bytes || size > module->size_bytes - offset)
        return false;
    memcpy(ret, module->cubin + offset, size);
    return true;
}

// Each function has a section that is named after it.
static bool has_section(const struct module *module, const char *section_name)
{
    Elf64_Ehdr header;
    Elf64_Shdr names;
    return read_at(module, 0, sizeof(header), &header) &&
           read_at(module, header.e_shoff + header.e_shstrndx * sizeof(names), sizeof(names),
                   &names) &&
           names.sh_offset <= module->size_bytes &&
           names.sh_size <= module->size_bytes - names.sh_offset &&
           memmem(module->cubin + names.sh_offset, names.sh_size, section_name,
                  strlen(section_name) + 1);
}

uint32_t modules_announce_by_name(const char *name)
{
    char *section_name = library_allocated(malloc(sizeof(".text.") + strlen(name)));
    if (!section_name)
        return inspect_announce_function(0, name);
    stpcpy(stpcpy(section_name, ".text."), name);
    pthread_mutex_lock(&mutex);
    struct module *module = latest;
    while (module && !has_section(module, section_name))
        module = module->next;
    uint32_t function = announce(module, name);
    pthread_mutex_unlock(&mutex);
    free(section_name);
    return function;
}
