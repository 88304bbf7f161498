// With MAJOR it is that CUPTI, and with TOOL a library that subscribes. Otherwise it is a program
// that has one CUPTI in the global scope, and twice opens the tool, which is linked to another.
#include <dlfcn.h>
#include <stdio.h>

int cuptiSubscribe(void *subscriber, void *callback, void *context);

#if defined(MAJOR)
int cuptiSubscribe(void *subscriber, void *callback, void *context)
{
    return subscriber || callback || context ? 0 : MAJOR;
}
#elif defined(TOOL)
void run(void)
{
    static int run_count;
    printf("run %d with CUPTI %d\n", ++run_count, cuptiSubscribe(NULL, NULL, NULL));
}
#else
int main(int argc, char **argv)
{
    if (argc != 3 || !dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL))
        return 1;
    for (int i = 0; i < 2; i++) {
        void *tool = dlopen(argv[2], RTLD_NOW);
        ((void (*)(void))dlsym(tool, "run"))();
        dlclose(tool);
    }
}
#endif
