// The tests take snapshots of their own threads, and so know what called what.
#include "record/sample_stacks.h"
#include "symbols/perf_map.h"
#include "trail/reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <cmocka.h>

#define FRAME __attribute__((noinline, used)) static
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static char trail_path[] = "/tmp/ticktrail-unwinding-XXXXXX";
static struct record_options options = { .path = trail_path };
static struct names names;
static struct modules modules;
static struct address_space space;
static struct sample_origin origin = { &space, &modules, &names, 0 };
static int memory_fd;

static uint8_t stack_copy[SNAPSHOT_STACK_BYTES];
static struct snapshot snapshot = { .stack = stack_copy };
static sample_stack stack;

static void take(const ucontext_t *context, bool is_return_address)
{
    static const int order[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                 REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                 REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP };
    for (size_t i = 0; i < COUNT_OF(order); i++)
        snapshot.registers.values[i] = context->uc_mcontext.gregs[order[i]];
    snapshot.registers.known = (1U << SNAPSHOT_REGISTER_COUNT) - 1;
    snapshot.registers.is_return_address = is_return_address;
    snapshot.stack_bytes =
        pread(memory_fd, stack_copy, sizeof(stack_copy), context->uc_mcontext.gregs[REG_RSP]);
}

FRAME void here(void)
{
    static ucontext_t context;
    getcontext(&context);
    take(&context, true);
    NO_TAIL_CALL();
}

// As the trail has it. The caller frees it.
static char *text_of(uint32_t id)
{
    char *text = NULL;
    struct trail_reader *reader;
    sink_flushed(names.sink, 0, 0);
    assert_null(trail_reader_open(trail_path, &reader));
    struct cursor columns[CHUNK_MAX_COLUMNS];
    for (struct chunk chunk = { 0 }; trail_reader_next(reader, &chunk);) {
        assert_true(trail_reader_unpack(reader, &chunk, columns));
        for (struct entry entry; get_entry(&columns[0], &entry);) {
            if (entry.type == ENTRY_NAME && entry.id == id) {
                free(text);
                text = xstrdup(entry.name.text);
            }
        }
    }
    trail_reader_close(reader);
    assert_non_null(text);
    return text;
}

// Compares the innermost frames, as "outer (inlined) inner".
static void check_ending(const char *expected, bool is_whole)
{
    assert_int_equal(sample_stack_of(&origin, &snapshot, &stack), is_whole);
    autofree char *all = xstrdup("");
    for (size_t i = stack.count; i-- && strlen(all) <= strlen(expected);) {
        autofree char *text = text_of(stack.items[i].name), *inner = all;
        all = xasprintf(stack.items[i].is_inlined ? " (%s)%s" : " %s%s", text, inner);
    }
    assert_string_equal(all + 1, expected);
}

static uint32_t id_from_hook(void (*function)(void))
{
    return address_space_function(&space, &modules, &names, origin.pid, (uintptr_t)function);
}

static uint32_t call_lines[2];

__attribute__((always_inline, used)) static inline void sometimes_inlined(void)
{
    here(), call_lines[1] = __LINE__;
}

FRAME void host(void)
{
    sometimes_inlined(), call_lines[0] = __LINE__;
}

static void frames_have_lines_and_the_names_of_hooks(void **state)
{
    (void)state;
    host();
    check_ending("frames_have_lines_and_the_names_of_hooks host (sometimes_inlined) here", true);
    autofree char *first = text_of(stack.items[0].name);
    assert_string_equal(first, "_start");
    struct sample_frame frames[2];
    memcpy(frames, vector_last(&stack) - 2, sizeof(frames));
    for (int i = 0; i < 2; i++) {
        autofree char *file = text_of(frames[i].file);
        assert_string_equal(basename(file), "test_unwinding.c");
        assert_int_equal(frames[i].line, call_lines[i]);
    }
    assert_int_equal(frames[0].name, id_from_hook(host));
    assert_int_equal(frames[1].name, id_from_hook(sometimes_inlined));
}

FRAME void *thread_main(void *argument)
{
    here();
    NO_TAIL_CALL();
    return argument;
}

static void a_thread_is_whole_from_clone(void **state)
{
    (void)state;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, thread_main, NULL), 0);
    pthread_join(thread, NULL);
    check_ending("thread_main here", true);
}

FRAME void coroutine(void)
{
    here();
    NO_TAIL_CALL();
}

static void a_coroutine_is_whole_from_makecontext(void **state)
{
    (void)state;
    static char memory[64 << 10];
    static ucontext_t ours, its;
    getcontext(&its);
    its.uc_stack = (stack_t){ .ss_sp = memory, .ss_size = sizeof(memory) };
    its.uc_link = &ours;
    makecontext(&its, coroutine, 0);
    swapcontext(&ours, &its);
    check_ending("coroutine here", true);
    assert_int_equal(stack.count, 3);
}

FRAME void handler(int number)
{
    (void)number;
    here();
    NO_TAIL_CALL();
}

FRAME void trap(void)
{
    __asm__ volatile("int3");
}

static void a_handler_leads_to_what_it_interrupted(void **state)
{
    (void)state;
    sigaction(SIGTRAP, &(struct sigaction){ .sa_handler = handler }, NULL);
    trap();
    check_ending("a_handler_leads_to_what_it_interrupted trap [signal] handler here", true);
}

static void a_handler_on_its_own_stack_is_cut_after_the_interrupted_function(void **state)
{
    (void)state;
    static char memory[64 << 10];
    stack_t old;
    sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = sizeof(memory) }, &old);
    sigaction(SIGTRAP, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK }, NULL);
    trap();
    sigaltstack(&old, NULL);
    check_ending("trap [signal] handler here", false);
    assert_int_equal(stack.count, 4);
}

FRAME void large_frame(void)
{
    char *memory = __builtin_alloca(SNAPSHOT_STACK_BYTES);
    __asm__ volatile("" ::"r"(memory));
    here();
    NO_TAIL_CALL();
}

static void a_stack_deeper_than_its_copy_is_cut(void **state)
{
    (void)state;
    large_frame();
    check_ending("large_frame here", false);
    assert_int_equal(stack.count, 2);
}

// It needs both a frame pointer and a saved pointer to its arguments.
FRAME void realigned(size_t size)
{
    _Alignas(256) volatile char aligned[256];
    volatile char varying[size];
    aligned[0] = varying[0] = 1;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    aligned[1] = (char)(aligned[0] + varying[0] + getppid());
}

static volatile size_t eight = 8;

void run_finalizers(void) __asm__("_fini"); // it has had nothing to do for decades

FRAME void stepped(void)
{
    run_finalizers();
    realigned(eight);
    NO_TAIL_CALL();
}

static struct {
    uint32_t stepper;
    size_t count, whole_count, vdso_count;
    struct map innermost; // names, plus 1
} steps;

static void on_step(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    take(context, false);
    bool is_whole = sample_stack_of(&origin, &snapshot, &stack);
    size_t steppers = 0;
    vector_for_each (frame, &stack)
        steppers += frame->name == steps.stepper;
    steps.count++;
    steps.vdso_count +=
        snapshot.registers.values[SNAPSHOT_PROGRAM_COUNTER] - getauxval(AT_SYSINFO_EHDR) < 8192;
    steps.whole_count += is_whole && steppers == 1;
    map_insert(&steps.innermost, vector_last(&stack)->name + 1ULL);
}

// With the processor's trap flag set.
void step_through(void (*function)(void));
__asm__(".pushsection .text; .type step_through, @function; step_through: .cfi_startproc;"
        "pushf; .cfi_adjust_cfa_offset 8;"
        "pushf; orw $0x100, (%rsp); popf; call *%rdi;"
        "popf; .cfi_adjust_cfa_offset -8;"
        "ret; .cfi_endproc; .size step_through, . - step_through; .popsection");

// Prologues, epilogues, PLT entries, the loader's lazy binding, _fini and the vDSO.
static void the_stack_is_whole_at_every_instruction(void **state)
{
    (void)state;
    steps.stepper = id_from_hook((void (*)(void))step_through);
    sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_step, .sa_flags = SA_SIGINFO },
              NULL);
    step_through(stepped);
    assert_in_range(steps.count, 50, SIZE_MAX);
    assert_in_range(steps.vdso_count, 1, steps.count);
    assert_int_equal(steps.whole_count, steps.count);
    bool saw_realigned = false, saw_plt = false;
    map_for_each (entry, &steps.innermost) {
        autofree char *text = text_of((uint32_t)entry->key - 1);
        saw_realigned |= !strcmp(text, "realigned");
        saw_plt |= !strcmp(text, "getppid@plt");
    }
    assert_true(saw_realigned && saw_plt);
    map_deinit(&steps.innermost);
}

FRAME void *run_generated_code(void)
{
    // push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret
    static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof(code));
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    void (*volatile function)(void (*)(void)) = page;
    __asm__ volatile("" ::"r"(__builtin_frame_address(0)));
    function(here);
    return page;
}

static void generated_code_is_named_as_its_map_grows(void **state)
{
    (void)state;
    autofree char *path = xasprintf("/tmp/perf-%d.map", getpid());
    unlink(path);
    uintptr_t page = (uintptr_t)run_generated_code();
    check_ending("run_generated_code (unknown code) here", true);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND, 0600);
    dprintf(fd, "%" PRIxPTR " 8 first ve", page);
    check_ending("run_generated_code (unknown code) here", true);
    dprintf(fd, "rsion\n");
    check_ending("run_generated_code first version here", true);
    dprintf(fd, "%" PRIxPTR " 1000 second\n", page);
    check_ending("run_generated_code second here", true);
    assert_int_equal(ftruncate(fd, 0), 0);
    dprintf(fd, "%" PRIxPTR " 8 anew\n", page);
    check_ending("run_generated_code anew here", true);
    close(fd);
    unlink(path);
    check_ending("run_generated_code anew here", true);
}

static const char *jit_name(const struct perf_map *map, uint64_t address)
{
    const struct jit_function *function = perf_map_find(map, address);
    return function ? perf_map_name(map, function) : "(none)";
}

static void a_perf_map_may_be_untidy(void **state)
{
    (void)state;
    static const char text[] = "\xef\xbb\xbf"
                               "1000 10 with spaces \r\n\r\n  \n0x20A0\t0X10\tprefixed\n"
                               "3000 10\n3000 xyz bad\n-3000 10 bad\n3000 0 empty\n"
                               "ffffffffffffffff 10 wraps\n4000 10 last\n5000 10 unfinished";
    struct perf_map map = { 0 };
    for (size_t i = 0; text[i]; i++)
        perf_map_add(&map, text + i, 1);
    assert_int_equal(map.functions.count, 3);
    assert_int_equal(map.first_bad_line, 5);
    assert_string_equal(jit_name(&map, 0x100f), "with spaces");
    assert_string_equal(jit_name(&map, 0x1010), "(none)");
    assert_string_equal(jit_name(&map, 0x20a0), "prefixed");
    assert_string_equal(jit_name(&map, 0x4000), "last");
    perf_map_deinit(&map);
}

static void the_last_line_for_an_address_wins(void **state)
{
    (void)state;
    unsigned short seed[3] = { 4, 5, 6 };
    static long expected[1 << 17];
    struct perf_map map = { 0 };
    for (long line = 1; line <= 2000; line++) {
        long start = nrand48(seed) % (1 << 16), scale = nrand48(seed) % 15;
        long size = 1 + nrand48(seed) % (1 << scale);
        autofree char *text = xasprintf("%lx %lx %ld\n", start, size, line);
        perf_map_add(&map, text, strlen(text));
        for (long i = 0; i < size; i++)
            expected[start + i] = line;
    }
    for (size_t address = 0; address < COUNT_OF(expected); address++)
        assert_int_equal(strtol(jit_name(&map, address), NULL, 10), expected[address]);
    perf_map_deinit(&map);
}

static uint64_t random_word(unsigned short seed[3], uint64_t stack_address)
{
    uint64_t number = (uint64_t)nrand48(seed);
    const struct mapping *mapping = &space.mappings.items[nrand48(seed) % space.mappings.count];
    switch (nrand48(seed) % 8) {
    case 0:
        return number << 33 ^ number;
    case 1:
        return number % 32 - 16;
    case 2:
    case 3:
        return stack_address + number % (sizeof(stack_copy) + 256) - 128;
    default:
        return mapping->low + number % (mapping->high - mapping->low);
    }
}

static void any_stack_gives_some_frames(void **state)
{
    (void)state;
    unsigned short seed[3] = { 1, 2, 3 };
    size_t deepest = 0;
    for (int round = 0; round < 3000; round++) {
        uint64_t address = round % 50 ? 0x7ffc00000000 : (uint64_t)-64;
        // Of its exact size, for the sanitizer.
        size_t size = nrand48(seed) % (round % 10 ? 2048 : sizeof(stack_copy));
        autofree uint64_t *words = xcalloc(size + !size, 1);
        for (size_t i = 0; i < size / 8; i++)
            words[i] = random_word(seed, address);
        struct snapshot garbage = { .stack = words, .stack_bytes = size };
        for (int i = 0; i < SNAPSHOT_REGISTER_COUNT; i++)
            garbage.registers.values[i] = random_word(seed, address);
        garbage.registers.values[SNAPSHOT_STACK_POINTER] = address;
        garbage.registers.known = round % 4 ? UINT32_MAX : (uint32_t)jrand48(seed);
        garbage.registers.is_return_address = round % 3;
        sample_stack_of(&origin, &garbage, &stack);
        assert_in_range(stack.count, 1, SAMPLE_MAX_DEPTH - 1);
        assert_false(stack.items[0].is_inlined);
        vector_for_each (frame, &stack)
            assert_true(frame->name < names.ids.count && frame->file < names.ids.count);
        deepest = stack.count > deepest ? stack.count : deepest;
    }
    assert_in_range(deepest, 5, SAMPLE_MAX_DEPTH);
}

static void endless_recursion_stops_at_the_limit(void **state)
{
    (void)state;
    static uint64_t words[2 * SAMPLE_MAX_DEPTH];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = (uintptr_t)step_through + 1; // its frame is then only the return address
    struct snapshot endless = { .stack = words, .stack_bytes = sizeof(words) };
    endless.registers.values[SNAPSHOT_PROGRAM_COUNTER] = (uintptr_t)step_through;
    endless.registers.known = UINT32_MAX;
    assert_false(sample_stack_of(&origin, &endless, &stack));
    assert_int_equal(stack.count, SAMPLE_MAX_DEPTH - 1);
}

static void only_elf_files_are_modules(void **state)
{
    (void)state;
    const char *paths[] = {
        "", "//anon", "[heap]", "/dev/zero", "/memfd:jit (deleted)", trail_path
    };
    struct mapping mapping;
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_false(sample_mapping_of(&modules, origin.pid, paths[i], 4096, 4096, 0, &mapping));
}

static int set_up(void **state)
{
    (void)state;
    unsetenv("DEBUGINFOD_URLS");
    close(mkstemp(trail_path));
    assert_null(sink_create(&options, &(struct entry){ .type = ENTRY_RUN }, &names.sink));
    sink_begin(modules.sink = names.sink);
    origin.pid = getpid();
    memory_fd = open("/proc/self/mem", O_RDONLY);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[4096], *at; fgets(line, sizeof(line), maps);) {
        line[strlen(line) - 1] = '\0';
        uint64_t low = strtoull(line, &at, 16), high = strtoull(at + 1, &at, 16);
        const char *path = strpbrk(at, "/[");
        struct mapping mapping;
        if (path && at[3] == 'x' &&
            sample_mapping_of(&modules, origin.pid, path, low, high - low,
                              strtoull(at + 6, NULL, 16), &mapping)) {
            address_space_load(&space, mapping);
            modules_symbols(&modules, mapping.module, origin.pid);
        }
    }
    return fclose(maps);
}

static int tear_down(void **state)
{
    (void)state;
    vector_deinit(&stack);
    address_space_deinit(&space);
    modules_deinit(&modules);
    sink_destroy(names.sink);
    names_deinit(&names);
    return unlink(trail_path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_have_lines_and_the_names_of_hooks),
        cmocka_unit_test(a_thread_is_whole_from_clone),
        cmocka_unit_test(a_coroutine_is_whole_from_makecontext),
        cmocka_unit_test(a_handler_leads_to_what_it_interrupted),
        cmocka_unit_test(a_handler_on_its_own_stack_is_cut_after_the_interrupted_function),
        cmocka_unit_test(a_stack_deeper_than_its_copy_is_cut),
        cmocka_unit_test(the_stack_is_whole_at_every_instruction),
        cmocka_unit_test(generated_code_is_named_as_its_map_grows),
        cmocka_unit_test(a_perf_map_may_be_untidy),
        cmocka_unit_test(the_last_line_for_an_address_wins),
        cmocka_unit_test(any_stack_gives_some_frames),
        cmocka_unit_test(endless_recursion_stops_at_the_limit),
        cmocka_unit_test(only_elf_files_are_modules),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
