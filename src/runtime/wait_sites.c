// Two stacks with the same stack pointer and the same return addresses in the same places have the
// same frames. Which words are return addresses takes an unwinder to say, but each of them points
// into code. So a site keeps the places of all words that may, and a hash of their values.

#include "runtime/wait_sites.h"

#include "runtime/clock.h"
#include "runtime/snapshot.h"
#include "runtime/thread.h"
#include "wire/waits.h"

#include <sys/mman.h>
#include <sys/param.h>

enum {
    WAYS = 16, // sites that may share a caller and a stack pointer
    MAX_PLACES = 1024,
    CODE_GRANULE_BITS = 16,
    CODE_MAP_BITS = 1 << 17,
    // Sending a stack costs the recorder much more than the thread, so each uses up some time, and
    // a thread may run only so far ahead of the clock. A tick is a nanosecond or less.
    TICKS_PER_SITE = 500 * 1000,
    TICKS_PER_STACK_BYTE = 8,
    MAX_DEBT_TICKS = 512 * TICKS_PER_SITE,
};

#define MULTIPLIER 0x9e3779b97f4a7c15

struct site {
    uint64_t key; // 0 if no stack can match it
    uint64_t hash;
    uint16_t word_count, place_count;
    uint16_t list; // its places, plus 1
};

struct site_table {
    uint64_t ring_serial, module_count; // when either changes, the sites are void
    uint64_t paid_until_ticks;
    uint32_t list_count;
    uint8_t next_way[WIRE_WAIT_SITES / WAYS];
    struct site sites[WIRE_WAIT_SITES];
    uint16_t lists[WIRE_WAIT_SITES][MAX_PLACES]; // in words from the stack pointer
    char scratch[SNAPSHOT_STACK_BYTES];
};

_Static_assert(SNAPSHOT_MAX_BYTES / sizeof(uint64_t) <= UINT16_MAX, "a place must fit");

// A bit for each granule with code. Granules share bits, which only makes more words count.
static _Atomic uint64_t code_map[CODE_MAP_BITS / 64];
static _Atomic uint64_t module_count;

static __thread struct site_table *this_table;
static __thread bool has_ended;

static uint64_t code_bit(uint64_t granule)
{
    return (granule + granule / CODE_MAP_BITS * 40503) % CODE_MAP_BITS;
}

void wait_sites_note_code(uint64_t low, uint64_t high)
{
    if (!session_layout.waits)
        return;
    for (uint64_t at = low >> CODE_GRANULE_BITS; at <= high >> CODE_GRANULE_BITS; at++)
        code_map[code_bit(at) / 64] |= 1ULL << code_bit(at) % 64;
    module_count++;
}

static bool may_be_code(uint64_t word)
{
    uint64_t bit = code_bit(word >> CODE_GRANULE_BITS);
    return word <= WIRE_48_BITS && code_map[bit / 64] >> bit % 64 & 1;
}

static uint64_t key_of(const struct snapshot_registers *registers)
{
    uint64_t stack_pointer = registers->values[SNAPSHOT_STACK_POINTER];
    return (stack_pointer * MULTIPLIER + registers->values[SNAPSHOT_PROGRAM_COUNTER]) * MULTIPLIER |
           1;
}

static uint32_t set_of(uint64_t key)
{
    return (uint32_t)(key >> 56) % (WIRE_WAIT_SITES / WAYS);
}

// A signal handler may replace the site meanwhile, so no place is trusted to be within the stack.
static uint64_t hash_of(const uint64_t *words, size_t word_count, const uint16_t *places,
                        size_t place_count)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < place_count; i++) {
        size_t place = ((const volatile uint16_t *)places)[i];
        hash = (hash << 7 | hash >> 57) + (place < word_count ? words[place] : 0) * MULTIPLIER;
    }
    return hash;
}

static bool is_current(const struct site_table *table)
{
    return table->ring_serial == this_thread.writer.serial && table->module_count == module_count;
}

uint32_t wait_sites_find(const struct snapshot_registers *registers)
{
    const struct site_table *table = this_table;
    if (!table || !is_current(table))
        return 0;
    const uint64_t *words = (const uint64_t *)registers->values[SNAPSHOT_STACK_POINTER];
    uint64_t key = key_of(registers);
    for (uint32_t index = set_of(key) * WAYS, end = index + WAYS; index < end; index++) {
        const volatile struct site *site = &table->sites[index];
        size_t word_count = site->word_count;
        if (site->key == key &&
            site->hash ==
                hash_of(words, word_count, table->lists[site->list - 1], site->place_count))
            return index + 1;
    }
    return 0;
}

// Signals are blocked.
static struct site_table *current_table(void)
{
    if (!this_table && !has_ended)
        this_table = sys_pointer(sys(mmap, NULL, sizeof(*this_table), PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1));
    struct site_table *table = this_table;
    if (table && !is_current(table)) {
        for (size_t i = 0; table->ring_serial && i < WIRE_WAIT_SITES; i++)
            table->sites[i].key = 0;
        table->ring_serial = this_thread.writer.serial;
        table->module_count = module_count;
    }
    return table;
}

// Only the thread's own stack is sure to be there the next time.
static void remember(struct site_table *table, struct site *site, uint64_t key,
                     struct stack_view stack)
{
    if (!stack.is_own)
        return;
    if (!site->list)
        site->list = (uint16_t)++table->list_count;
    uint16_t *places = table->lists[site->list - 1];
    const uint64_t *words = stack.memory;
    site->word_count = (uint16_t)(stack.size_bytes / sizeof(*words));
    site->place_count = 0;
    for (uint16_t place = 0; place < site->word_count; place++) {
        if (!may_be_code(words[place]))
            continue;
        if (site->place_count == MAX_PLACES)
            return;
        places[site->place_count++] = place;
    }
    site->hash = hash_of(words, site->word_count, places, site->place_count);
    site->key = key;
}

uint32_t wait_sites_send(const struct snapshot_registers *registers, bool is_worth_it)
{
    uint64_t ticks = clock_ticks();
    if (!is_worth_it && this_table && this_table->paid_until_ticks > ticks + MAX_DEBT_TICKS)
        return 0;
    uint64_t mask = signals_block();
    struct site_table *table = current_table();
    uint64_t key = key_of(registers);
    uint32_t index = set_of(key) * WAYS + (table ? table->next_way[set_of(key)]++ % WAYS : 0);
    struct stack_view stack =
        snapshot_view(registers->values[SNAPSHOT_STACK_POINTER], table ? table->scratch : NULL);
    struct record record;
    record_begin(&record, TO_THREAD, WIRE_WAIT_SITE, index + 1);
    record_snapshot(&record, registers, stack);
    record_end(&record);
    if (table) {
        table->sites[index].key = 0;
        if (!record.failed)
            remember(table, &table->sites[index], key, stack);
        if (!is_worth_it)
            table->paid_until_ticks = MAX(table->paid_until_ticks, ticks) + TICKS_PER_SITE +
                                      stack.size_bytes * TICKS_PER_STACK_BYTE;
    }
    signals_restore(mask);
    return record.failed ? 0 : index + 1;
}

void wait_sites_end_thread(void)
{
    struct site_table *table = this_table;
    has_ended = true;
    this_table = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    if (table)
        sys(munmap, table, sizeof(*table));
}
