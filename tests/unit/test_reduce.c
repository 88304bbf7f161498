#include "cli/reduce.c" // NOLINT(bugprone-suspicious-include): the command is not a library
#include "random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    MOST = 1000
};

struct pretence {
    size_t count, trials, most_trials;
    bool causes[MOST];
    bool needs_all_causes;
    uint64_t salt;
};

static enum trial try_causes(void *context, const bool *chosen)
{
    struct pretence *pretence = context;
    if (pretence->trials++ == pretence->most_trials)
        return TRIAL_REFUSED;
    bool has_any = false, has_all = true;
    for (size_t i = 0; i < pretence->count; i++) {
        has_any |= pretence->causes[i] && chosen[i];
        has_all &= !pretence->causes[i] || chosen[i];
    }
    return (pretence->needs_all_causes ? has_all : has_any) ? TRIAL_FAILED : TRIAL_PASSED;
}

static struct pretence pretend(size_t cause_count, bool needs_all_causes, bool *ret_chosen)
{
    struct pretence pretence = { .count = 1 + random_below(MOST),
                                 .most_trials = SIZE_MAX,
                                 .needs_all_causes = needs_all_causes };
    while (cause_count--)
        pretence.causes[random_below(pretence.count)] = true;
    memset(ret_chosen, true, pretence.count);
    return pretence;
}

static void finds_exactly_the_causes_in_few_trials(void **state)
{
    (void)state;
    for (size_t round = 0; round < 400; round++) {
        bool chosen[MOST];
        size_t cause_count = 1 + round % 4;
        struct pretence pretence = pretend(cause_count, true, chosen);
        assert_true(reduce(chosen, pretence.count, try_causes, &pretence));
        assert_memory_equal(chosen, pretence.causes, pretence.count);
        assert_in_range(pretence.trials, 0, cause_count == 1 ? 11 : 12 * cause_count);
    }
}

static void keeps_the_earliest_of_equals(void **state)
{
    (void)state;
    for (size_t round = 0; round < 100; round++) {
        bool chosen[MOST], expected[MOST] = { 0 };
        struct pretence pretence = pretend(5, false, chosen);
        assert_true(reduce(chosen, pretence.count, try_causes, &pretence));
        expected[(bool *)memchr(pretence.causes, true, MOST) - pretence.causes] = true;
        assert_memory_equal(chosen, expected, pretence.count);
    }
}

static void a_refusal_leaves_a_set_that_fails(void **state)
{
    (void)state;
    for (size_t round = 0; round < 200; round++) {
        bool chosen[MOST];
        struct pretence pretence = pretend(3, true, chosen);
        pretence.most_trials = random_below(30);
        bool is_least = reduce(chosen, pretence.count, try_causes, &pretence);
        assert_int_equal(is_least, pretence.trials <= pretence.most_trials);
        assert_in_range(pretence.trials, 0, pretence.most_trials + 1);
        pretence.most_trials = SIZE_MAX;
        assert_int_equal(try_causes(&pretence, chosen), TRIAL_FAILED);
    }
}

// All items fail, and so do a third of the other sets, with no order to it.
static enum trial try_anyhow(void *context, const bool *chosen)
{
    const struct pretence *pretence = context;
    uint64_t hash = pretence->salt;
    for (size_t i = 0; i < pretence->count; i++)
        hash = (hash ^ hash >> 31 ^ chosen[i]) * 0x9e3779b97f4a7c15;
    bool has_all = !memchr(chosen, false, pretence->count);
    return has_all || (memchr(chosen, true, pretence->count) && (hash >> 32) % 3 == 0)
               ? TRIAL_FAILED
               : TRIAL_PASSED;
}

static void no_item_can_go_whatever_the_test(void **state)
{
    (void)state;
    for (size_t round = 0; round < 2000; round++) {
        struct pretence pretence = { .count = 1 + random_below(40), .salt = random_below(1 << 30) };
        bool chosen[MOST];
        memset(chosen, true, pretence.count);
        assert_true(reduce(chosen, pretence.count, try_anyhow, &pretence));
        assert_int_equal(try_anyhow(&pretence, chosen), TRIAL_FAILED);
        for (size_t i = 0; i < pretence.count; i++) {
            if (!chosen[i])
                continue;
            chosen[i] = false;
            assert_int_equal(try_anyhow(&pretence, chosen), TRIAL_PASSED);
            chosen[i] = true;
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_exactly_the_causes_in_few_trials),
        cmocka_unit_test(keeps_the_earliest_of_equals),
        cmocka_unit_test(a_refusal_leaves_a_set_that_fails),
        cmocka_unit_test(no_item_can_go_whatever_the_test),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
