#include "report/inspect/race_code.h"

#include "base/memory.h"

#include <setjmp.h>

#include <cmocka.h>

struct listed {
    const char *sass;
    unsigned expected;
};

enum {
    MOST = 32,
    ANY = UINT16_MAX,
    NO_EVENT = ANY + 1
};

static struct inspected_function list(const struct listed *lines, size_t count)
{
    static struct instruction instructions[MOST];
    static char opcodes[MOST][32];
    for (size_t i = 0; i < count; i++) {
        const char *opcode =
            lines[i].sass[0] == '@' ? strchr(lines[i].sass, ' ') + 1 : lines[i].sass;
        size_t size = strcspn(opcode, " ");
        memcpy(opcodes[i], opcode, size);
        opcodes[i][size] = 0;
        instructions[i] =
            (struct instruction){ .offset = 16 * i, .sass = lines[i].sass, .opcode = opcodes[i] };
    }
    return (struct inspected_function){ .instructions = instructions,
                                        .instruction_count = count,
                                        .launch_count = 1 };
}

static void check_arrivals(const struct listed *lines, size_t count)
{
    struct inspected_function function = list(lines, count);
    autofree uint16_t *arrivals = race_arrivals_after(&function);
    for (size_t i = 0; i < count; i++)
        if (lines[i].expected != NO_EVENT && arrivals[i] != lines[i].expected)
            fail_msg("%#x after %s, at 0x%zx", arrivals[i], lines[i].sass, 16 * i);
}

static void arrivals_are_found_through_branches_and_calls(void **state)
{
    (void)state;
    const struct listed lines[] = {
        { "BAR.ARV 0x1, 0x80", NO_EVENT },   { "STS [R0], R1", 0 },
        { "STS [R0], R2", 1 << 2 | 1 << 1 }, { "@P0 BRA 0x0", NO_EVENT },
        { "@P1 LDS R1, [R0]", 1 << 2 },      { "BRA 0x70", NO_EVENT },
        { "BAR.ARV 0x3, 0x80", NO_EVENT },   { "BAR.ARV 0x2, 0x80", NO_EVENT },
        { "LDS R1, [R0]", 1 << 4 },          { "CALL.REL.NOINC 0xe0", NO_EVENT },
        { "BAR.ARV 0x4, 0x80", NO_EVENT },   { "LDS R1, [R0]", ANY },
        { "BAR.ARV R2, 0x80", NO_EVENT },    { "EXIT", NO_EVENT },
        { "STS [R0], R1", 1 << 4 },          { "RET.REL.NODEC R2 0x0", NO_EVENT },
    };
    check_arrivals(lines, COUNT_OF(lines));
}

static void a_guard_holds_until_it_is_set(void **state)
{
    (void)state;
    struct listed lines[] = {
        { "@P0 BAR.SYNC.DEFER_BLOCKING 0x1, 0x80", 1 << 2 },
        { "@P0 BAR.ARV 0x2, 0x80", NO_EVENT },
        { "@P0 LDS R6, [R4]", 0 },
        { "ISETP.NE.AND P2, PT, R5, 0x4, PT", NO_EVENT },
        { "@!P0 STS [R0], R3", 1 << 1 },
        { "@!P0 BAR.ARV 0x1, 0x80", NO_EVENT },
        { "@!P0 BAR.SYNC.DEFER_BLOCKING 0x2, 0x80", 0 },
        { "@P2 BRA 0x0", NO_EVENT },
        { "EXIT", NO_EVENT },
    };
    check_arrivals(lines, COUNT_OF(lines));
    lines[3].sass = "ISETP.NE.AND P0, PT, R5, 0x4, PT";
    lines[2].expected = lines[6].expected = 1 << 1 | 1 << 2;
    check_arrivals(lines, COUNT_OF(lines));
}

static void fences_and_atomics_are_told_from_their_lookalikes(void **state)
{
    (void)state;
    const struct listed lines[] = {
        { "MEMBAR.SC.VC", RACE_PLAIN },
        { "MEMBAR.SC.CTA", RACE_FENCE },
        { "MEMBAR.ALL.CTA", RACE_PLAIN },
        { "FENCE.VIEW.ASYNC.S", RACE_PLAIN },
        { "ATOMS.POPC.INC.32 RZ, [UR4]", RACE_PLAIN },
        { "@P0 ATOMS.OR R4, [R0], RZ", RACE_ANSWERED_ATOMIC },
        { "LDS R5, [R4+0x4]", RACE_PLAIN },
        { "LDS R2, [R4]", RACE_ATOMIC_LOAD },
        { "ATOMS.CAST.SPIN R3, [R4], R2, R3", RACE_PLAIN },
        { "UTMALDG.1D [UR8], [UR4]", RACE_TENSOR_COPY },
    };
    struct inspected_function function = list(lines, COUNT_OF(lines));
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_int_equal(race_trait_of(&function, i), lines[i].expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrivals_are_found_through_branches_and_calls),
        cmocka_unit_test(a_guard_holds_until_it_is_set),
        cmocka_unit_test(fences_and_atomics_are_told_from_their_lookalikes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
