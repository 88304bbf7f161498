#include "record/sensors/process_usage.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    CHILDREN = 3000
};

static _Atomic pid_t child;
static atomic_bool is_over;

static void *read_children(void *wrong_count)
{
    while (!is_over) {
        struct usage usage = { .parent_pid = (uint32_t)getpid() };
        usage_read((uint32_t)child, 0, &usage);
        *(unsigned *)wrong_count += usage.parent_pid != (uint32_t)getpid();
    }
    return NULL;
}

// The meter needs the parent, to take off what it has shown for the child.
static void a_child_that_is_being_reaped_keeps_its_parent(void **state)
{
    (void)state;
    unsigned wrong_count = 0;
    pthread_t reader;
    assert_int_equal(pthread_create(&reader, NULL, read_children, &wrong_count), 0);
    for (int i = 0; i < CHILDREN; i++) {
        pid_t pid = fork();
        if (!pid)
            _exit(0);
        child = pid;
        assert_int_equal(waitpid(pid, NULL, 0), pid);
    }
    is_over = true;
    pthread_join(reader, NULL);
    assert_int_equal(wrong_count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_that_is_being_reaped_keeps_its_parent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
