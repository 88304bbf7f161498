// Finds its tool as Kokkos does from 3.7 on, linked statically, and runs one kernel. It prints
// whether it would fence for the tool. -DWITHOUT_LIBDL is Kokkos_ENABLE_LIBDL=OFF.
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void use_tool(const char *path)
{
#ifdef WITHOUT_LIBDL
    fprintf(stderr, "%s is ignored. Raised by Kokkos::initialize().\n", path);
#else
    void *tool = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    if (!tool) {
        fprintf(stderr, "Error: Unable to load KokkosP library: %s\n", path);
        return;
    }
    void (*init)(int, uint64_t, uint32_t, void *) = dlsym(tool, "kokkosp_init_library");
    void (*request)(uint32_t, bool *) = dlsym(tool, "kokkosp_request_tool_settings");
    void (*begin)(const char *, uint32_t, uint64_t *) = dlsym(tool, "kokkosp_begin_parallel_for");
    void (*end)(uint64_t) = dlsym(tool, "kokkosp_end_parallel_for");
    bool settings[256] = { true };
    uint64_t id;
    init(0, 20240906, 0, NULL);
    if (!request)
        return;
    request(1, settings);
    if (*settings)
        puts("global fence");
    begin("kernel", 0, &id);
    end(id);
#endif
}

int main(void)
{
    const char *old = getenv("KOKKOS_PROFILE_LIBRARY");
    if (old)
        fputs("the variable is deprecated\n", stderr);
    const char *new = getenv("KOKKOS_TOOLS_LIBS");
    if (old && new &&strcmp(old, new) != 0)
        abort();
    if (old || new)
        use_tool(new ?: old);
}
