// Usage: odd_names NAME...
// Gives each name to a thread, a pushed and a started range, a domain, a mark, a counter, an
// argument and its value, an API call, a kernel, a copy and a device. The test renames function0
// and its like. It ends inside all those functions and ranges.
#include "runtime/plugin.h"

#include <pthread.h>
#include <ticktrail.h>
#include <unistd.h>

static const struct plugin_host *host;
static char **names;
static uint64_t last_link;

static void *name_thread(void *name)
{
    host->name_thread((uint32_t)gettid(), name);
    ticktrail_mark(name);
    return NULL;
}

static void use_name(uint32_t index)
{
    char *text = names[index];
    pthread_t thread;
    if (pthread_create(&thread, NULL, name_thread, text) || pthread_join(thread, NULL))
        _exit(1);
    plugin_name name = host->name(text);
    struct plugin_arg arg = { name, PLUGIN_TEXT, .as_text = text };
    host->push(name, text, &arg, 1);
    ticktrail_start(text);
    TICKTRAIL_MARK(text, ticktrail_text(text, text));
    ticktrail_counter(text, 1);

    host->device(index, text, text);
    for (enum plugin_work_kind kind = PLUGIN_KERNEL; kind <= PLUGIN_COPY; kind++) {
        host->call_begin(name, ++last_link);
        host->call_end(&(struct plugin_call_end){ .args = &arg, .arg_count = 1 });
        struct plugin_work work = {
            kind, name, { index }, last_link, .start_ticks = host->ticks()
        };
        usleep(2000);
        work.end_ticks = host->ticks();
        host->work(&work);
    }
    host->notice(text);
}

#define FUNCTION(number, next)                                                                     \
    void function##number(void)                                                                    \
    {                                                                                              \
        use_name(number);                                                                          \
        next;                                                                                      \
    }

FUNCTION(9, _exit(0))
FUNCTION(8, function9())
FUNCTION(7, function8())
FUNCTION(6, function7())
FUNCTION(5, function6())
FUNCTION(4, function5())
FUNCTION(3, function4())
FUNCTION(2, function3())
FUNCTION(1, function2())
FUNCTION(0, function1())

int main(int argc, char **argv)
{
    host = plugin_host();
    names = argv + 1;
    if (host && argc == 11)
        function0();
    return 1;
}
