// Seeded messages go into a chunk and come back, and a damaged chunk gives only sound ones.
#include "trail/message_chunk.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    SEEDS = 200,
    COUNT = 500
};

static struct stored_message made[COUNT];
static struct message_chunk chunk;
static unsigned seed;

static uint64_t below(uint32_t limit)
{
    return (uint32_t)rand_r(&seed) % limit;
}

static uint64_t of_any_size(unsigned max_bits)
{
    uint64_t bits = below(1 << 30) << 34 | below(1 << 30) << 4 | below(16);
    return bits >> (63 - below(max_bits));
}

// Most repeat an earlier one, as a program's do.
static void make_chunk(void)
{
    message_chunk_reset(&chunk);
    uint64_t ticks = 1ULL << 41;
    for (size_t i = 0; i < COUNT; i++) {
        struct stored_message *message = &made[i];
        if (i && below(4)) {
            *message = made[i - 1 - below(i < 4 ? i : 4)];
            message->sequence += below(3);
        } else {
            *message = (struct stored_message){ .kind = below(8) };
            for (int field = 1; field < MESSAGE_FIELD_COUNT; field++)
                message->fields[field] = of_any_size(32);
            message->communicator = of_any_size(64);
            message->size_bytes = of_any_size(64);
        }
        message->end_ticks = ticks += of_any_size(20);
        message->wait_start_ticks = ticks - of_any_size(40);
        message->start_ticks = message->wait_start_ticks - of_any_size(40);
        message_chunk_put(&chunk, message);
    }
}

static size_t read_chunk(struct stored_message ret[static COUNT])
{
    struct cursor columns[CHUNK_MAX_COLUMNS];
    for (int i = 0; i < CHUNK_MAX_COLUMNS; i++)
        columns[i] = cursor_over(chunk.columns[i].items, chunk.columns[i].count);
    struct message_history history = { 0 };
    size_t count = 0;
    while (count < COUNT && message_chunk_get(columns, &history, &ret[count]))
        count++;
    return count;
}

static void messages_come_back_as_they_were(void **state)
{
    (void)state;
    static struct stored_message found[COUNT];
    for (unsigned i = 0; i < SEEDS; i++) {
        seed = i;
        make_chunk();
        assert_int_equal(read_chunk(found), COUNT);
        assert_memory_equal(found, made, sizeof(made));
        uint64_t begin_ticks = UINT64_MAX;
        for (size_t k = 0; k < COUNT; k++)
            begin_ticks = made[k].start_ticks < begin_ticks ? made[k].start_ticks : begin_ticks;
        assert_int_equal(chunk.header.slice_count, COUNT);
        assert_int_equal(chunk.header.begin_ticks, begin_ticks);
        assert_int_equal(chunk.header.end_ticks, made[COUNT - 1].end_ticks);
    }
    message_chunk_deinit(&chunk);
}

static void damage_gives_only_sound_messages(void **state)
{
    (void)state;
    static struct stored_message found[COUNT];
    for (unsigned i = 0; i < SEEDS; i++) {
        seed = i;
        make_chunk();
        byte_buffer *column = &chunk.columns[below(CHUNK_MAX_COLUMNS)];
        column->count -= below(2) * below(column->count);
        for (int k = 0; k < 3; k++)
            column->items[below(column->count)] ^= 1 << below(8);
        for (size_t k = read_chunk(found); k--;) {
            assert_in_range(found[k].kind, 0, STORED_COLLECTIVE_OF_ALL + STORED_AWAITED);
            assert_in_range(found[k].peer_plus_1, 0, UINT32_MAX);
            assert_in_range(found[k].wait_start_ticks, found[k].start_ticks, found[k].end_ticks);
        }
    }
    message_chunk_deinit(&chunk);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_come_back_as_they_were),
        cmocka_unit_test(damage_gives_only_sound_messages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
