#include "base/memory.h"
#include "symbols/debug_file.h"
#include "symbols/symbols.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define LAYOUT TESTS_DIR "/programs/symbols/layout.s"
#define SHAPES TESTS_DIR "/programs/symbols/shapes.cpp"

static char folder[] = "/tmp/ticktrail-symbols-XXXXXX";

// Returns the first line that the command prints.
__attribute__((format(printf, 1, 2))) static const char *shell(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    autofree char *command = xvasprintf(format, args);
    va_end(args);
    static char line[256];
    FILE *output = popen(command, "r"); // NOLINT(cert-env33-c): the test's own text
    assert_non_null(output);
    if (!fgets(line, sizeof(line), output))
        line[0] = '\0';
    assert_int_equal(pclose(output), 0);
    return line;
}

// By binutils, from the first linker name in `program` that matches.
static uint64_t address_of(const char *pattern)
{
    uint64_t address = strtoull(shell("nm program | grep -E ' [tTW] %s'", pattern), NULL, 16);
    assert_true(address);
    return address;
}

static struct symbol_file *open_file(const char *path)
{
    struct symbol_file *file = NULL;
    assert_null(symbol_file_open(open(path, O_RDONLY), path, &file));
    return file;
}

static const char *name_at(struct symbol_file *file, uint64_t address)
{
    struct symbol symbol;
    return symbol_file_find(file, address, &symbol) ? symbol.name : "(none)";
}

static void names_lose_only_the_suffixes_of_whole_clones(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "", "" },
        { "f", "f" },
        { "sha256", "sha256" },
        { "_Z", "_Z" },
        { "_Znot_mangled", "_Znot_mangled" },
        { "_ZN2ns3addEii", "ns::add(int, int)" },
        { "_ZN2ns3addEii.isra.0.cold", "ns::add(int, int)" },
        { "_ZN2ns3addEii.part.0", "ns::add(int, int).part.0" },
        { "_ZL3addv.__uniq.1234.llvm.99", "add()" },
        { "_Z3addv._omp_fn.1", "add() [clone ._omp_fn.1]" },
        { "_ZN4a..b1cE.llvm.7", "a..b::c" },
        { "add.constprop.0.isra.12", "add" },
        { "add.lto_priv.0", "add" },
        { "add.cold.1", "add" },
        { "add.localalias", "add" },
        { "add.0", "add" },
        { "add.part.3.constprop.0", "add.part.3" },
        { "add.isra.0.part.1.part.2.cold", "add.part.1.part.2" },
        { "add._omp_fn.0", "add._omp_fn.0" },
        { "add.colder", "add.colder" },
        { ".cold", ".cold" },
        { ".omp_outlined..1", ".omp_outlined..1" },
        { "memcpy@@GLIBC_2.14", "memcpy" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        autofree char *name = symbol_demangle(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

static void a_long_name_is_demangled(void **state)
{
    (void)state;
    autofree char *mangled = xasprintf("_Z15995%15995si", "");
    memset(mangled + 7, 'f', 15995);
    autofree char *name = symbol_demangle(mangled);
    assert_string_equal(name + 15994, "f(int)");
    // As deep as a name of that length can be.
    memcpy(mangled, "_Z1f", 4); // NOLINT(bugprone-not-null-terminated-result)
    memset(mangled + 4, 'P', 15998);
    autofree char *deep = symbol_demangle(mangled);
    assert_true(strlen(deep) >= 16000);
}

static void a_huge_name_is_kept_whole(void **state)
{
    (void)state;
    autofree char *mangled = xasprintf("_Z1f%100000s", "i");
    memset(mangled + 4, 'P', 99999);
    autofree char *name = symbol_demangle(mangled);
    assert_true(strlen(name) > 100000);
}

static void only_a_covering_symbol_names_an_address(void **state)
{
    (void)state;
    shell("gcc -shared -nostdlib -Wl,--build-id=0x01ab02cd '" LAYOUT "' -o program");
    shell("strip program -o stripped");
    static const struct {
        int offset;
        const char *name, *stripped_name;
    } cases[] = {
        { -1, "(none)", "(none)" }, { 0, "first", "first" },   { 15, "first", "first" },
        { 16, "(none)", "(none)" }, { 32, "write", "write" },  { 48, "outer", "(none)" },
        { 56, "inner", "(none)" },  { 64, "outer", "(none)" }, { 80, "(none)", "(none)" },
    };
    uint64_t first = address_of("first");
    struct symbol_file *file = open_file("program"), *stripped = open_file("stripped");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(name_at(file, first + cases[i].offset), cases[i].name);
        assert_string_equal(name_at(stripped, first + cases[i].offset), cases[i].stripped_name);
    }
    struct symbol symbol;
    assert_true(symbol_file_find(file, first + 70, &symbol));
    assert_int_equal(symbol.start, first + 48);
    assert_string_equal(symbol.file, "");
    assert_int_equal(symbol.line, 0);
    assert_string_equal(symbol_file_build_id(stripped), "01ab02cd");
    symbol_file_close(file);
    symbol_file_close(stripped);
}

static void frame_rules_come_from_either_table(void **state)
{
    (void)state;
    static const struct {
        int return_offset;
        bool is_found;
        struct frame_rule rule;
    } cases[] = {
        { 4, true, { false, 8 } }, { 5, true, { false, 48 } },  { 12, true, { true, 16 } },
        { 14, false, { 0 } },      { 16, true, { false, 24 } }, { 17, false, { 0 } },
    };
    static const char *const tables[] = { "", "-g -Wa,--defsym,DEBUG_FRAME=1" };
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        shell("gcc -shared -nostdlib -Wl,--build-id=none %s '" LAYOUT "' -o program",
              tables[table]);
        uint64_t first = address_of("first");
        struct symbol_file *file = open_file("program");
        assert_string_equal(symbol_file_build_id(file), "");
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            struct frame_rule rule = { 0 };
            assert_int_equal(symbol_file_frame_rule(file, first + cases[i].return_offset, &rule),
                             cases[i].is_found);
            assert_int_equal(rule.from_frame_pointer, cases[i].rule.from_frame_pointer);
            assert_int_equal(rule.offset, cases[i].rule.offset);
        }
        symbol_file_close(file);
    }
}

// Without declarations, the line is that of the first instruction: at most `slack` further on.
static void check_shapes(struct symbol_file *file, unsigned slack)
{
    static const struct {
        const char *pattern, *name, *marker;
    } shapes[] = {
        { "_ZN8geometry6CircleC", "geometry::Circle::Circle(int)", "constructor" },
        { "_ZNK8geometry6Circle4area", "geometry::Circle::area() const", "area" },
        { "_ZN8geometry5twice", "int geometry::twice<int>(int)", "twice" },
        { "_ZN12_GLOBAL__N_16hidden", "(anonymous namespace)::hidden(int)", "hidden" },
        { "_ZZ4main", "::operator()(int) const", "lambda" },
        { "f$", "f", "f" },
        { "main$", "main", "main" },
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        struct symbol symbol;
        assert_true(symbol_file_find(file, address_of(shapes[i].pattern) + 1, &symbol));
        // Each compiler has its own name for a lambda's type.
        assert_string_equal(shapes[i].name[0] == ':' ? strrchr(symbol.name, ':') - 1 : symbol.name,
                            shapes[i].name);
        assert_string_equal(symbol.file, SHAPES);
        long line = strtol(shell("grep -n 'at: %s$' '" SHAPES "'", shapes[i].marker), NULL, 10);
        assert_in_range(symbol.line, line, line + slack);
    }
}

static void definitions_are_found_in_every_kind_of_build(void **state)
{
    (void)state;
    static const struct {
        const char *command;
        unsigned slack;
    } builds[] = {
        { "g++ -g -O0", 0 },
        { "g++ -g -O2", 0 },
        { "g++ -gdwarf-4 -O2 -no-pie", 0 },
        { "g++ -g3 -gz -O2 -ffunction-sections -Wl,--gc-sections", 0 },
        { "g++ -g -O2 -flto", 0 },
        { "g++ -g -O0 -gsplit-dwarf", 1 },
        { "clang++ -g -O0", 0 },
        { "clang++ -g -O2", 0 },
        { "clang++ -gdwarf-4 -O2", 0 },
        { "clang++ -gline-tables-only -O0", 1 },
    };
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        print_message("%s\n", builds[i].command);
        shell("cd '" TESTS_DIR "' && %s programs/symbols/shapes.cpp -o %s/program",
              builds[i].command, folder);
        struct symbol_file *file = open_file("program");
        check_shapes(file, builds[i].slack);
        symbol_file_close(file);
    }
}

static void a_cold_piece_belongs_to_its_function(void **state)
{
    (void)state;
    shell("echo '\n\nint check(int x) {\n if (x == 7)\n __builtin_abort();\n return x; }' >cold.c"
          " && gcc -g -O2 -shared cold.c -o program");
    struct symbol_file *file = open_file("program");
    struct symbol symbol;
    assert_true(symbol_file_find(file, address_of("check.cold"), &symbol));
    assert_int_equal(symbol.start, address_of("check.cold"));
    assert_string_equal(symbol.name, "check");
    assert_int_equal(symbol.line, 3);
    symbol_file_close(file);
}

static void plt_entries_are_named_as_objdump_names_them(void **state)
{
    (void)state;
    static const char *const flags[] = { "", "-no-pie", "-Wl,-z,now", "-fuse-ld=gold",
                                         "-fcf-protection -Wl,-z,ibtplt" };
    shell("echo 'int puts(const char *), getpid(void); int main(void) { return puts(\"\") + "
          "getpid(); }' >calls.c");
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        shell("gcc -s %s calls.c -o program", flags[i]);
        struct symbol_file *file = open_file("program");
        static const char *const names[] = { "puts@plt", "getpid@plt" };
        for (size_t j = 0; j < COUNT_OF(names); j++) {
            uint64_t start,
                entry = strtoull(shell("objdump -d program | grep '<%s>:'", names[j]), NULL, 16);
            autofree char *name = symbol_file_plain_name(file, entry + 7, &start);
            assert_string_equal(name, names[j]);
            assert_int_equal(start, entry);
        }
        symbol_file_close(file);
    }
}

static void a_mapped_debug_file_is_left_alone_once_it_changes(void **state)
{
    (void)state;
    shell("echo '.section .debug_addr; .zero 40 << 20; .section .note.GNU-stack' >padding.s && "
          "g++ -g '" SHAPES "' padding.s -o program && cp program copy");
    struct symbol_file *file = open_file("copy");
    assert_false(symbol_file_has_debug_data(file));
    struct debug_file *debug = NULL;
    assert_null(debug_file_open(open("copy", O_RDONLY), "copy", &debug));
    assert_null(debug_file_read(debug));
    symbol_file_use_debug_file(file, debug);
    struct symbol symbol;
    assert_true(symbol_file_find(file, address_of("main$"), &symbol));
    assert_string_equal(symbol.file, SHAPES);
    size_t size;
    const volatile char *mapped = elf_rawfile(debug->elf, &size);
    assert_int_equal(truncate("copy", 0), 0);
    assert_int_equal(mapped[size / 2], 0); // as a lookup that is under way would
    assert_true(symbol_file_find(file, address_of("f$"), &symbol));
    assert_string_equal(symbol.name, "f");
    assert_string_equal(symbol.file, "");
    symbol_file_close(file);
}

static void the_file_may_change_once_it_is_open(void **state)
{
    (void)state;
    shell("g++ -g -O0 '" SHAPES "' -o program && cp program copy");
    int fd = open("copy", O_RDONLY);
    struct symbol_file *file = NULL;
    assert_null(symbol_file_open(fd, "copy", &file));
    assert_int_equal(fcntl(fd, F_GETFD), -1);
    assert_int_equal(truncate("copy", 0), 0);
    check_shapes(file, 0);
    struct frame_rule rule;
    assert_true(symbol_file_frame_rule(file, address_of("main$") + 1, &rule));
    assert_int_equal(rule.offset, 8);
    symbol_file_close(file);
}

static void a_file_that_is_not_elf_is_refused(void **state)
{
    (void)state;
    int fd = open(SHAPES, O_RDONLY);
    struct symbol_file *file = NULL;
    struct error *error = symbol_file_open(fd, "app", &file);
    assert_non_null(error);
    assert_string_equal(error->message, "cannot read the symbols of app: it is not an ELF file");
    assert_int_equal(fcntl(fd, F_GETFD), -1);
    error_destroy(error);
}

static void a_damaged_file_is_survived(void **state)
{
    (void)state;
    shell("g++ -g -O2 '" SHAPES "' -o program");
    uint64_t main_address = address_of("main$");
    static uint8_t intact[1 << 17], damaged[sizeof(intact)];
    int fd = open("program", O_RDONLY);
    ssize_t size = read(fd, intact, sizeof(intact));
    close(fd);
    assert_in_range(size, 1, sizeof(intact) - 1);

    unsigned short seed[3] = { 1, 2, 3 };
    int named = 0;
    for (int round = 0; round < 1000; round++) {
        memcpy(damaged, intact, size);
        for (int i = 0; i < 8; i++)
            damaged[nrand48(seed) % size] = nrand48(seed);
        ssize_t kept = round % 10 ? size : nrand48(seed) % size;
        fd = open("damaged", O_RDWR | O_CREAT | O_TRUNC, 0600);
        assert_int_equal(write(fd, damaged, kept), kept);
        struct symbol_file *file = NULL;
        autofree struct error *error = symbol_file_open(fd, "damaged", &file);
        if (error)
            continue;
        for (uint64_t address = main_address; address < main_address + 1024; address += 8) {
            struct frame_rule rule;
            symbol_file_frame_rule(file, address, &rule);
            name_at(file, address);
            uint64_t start;
            free(symbol_file_plain_name(file, address - 1024, &start));
            free(symbol_file_unwind_rule(file, address));
            cleanup(scope_list_deinit) scope_list scopes = { 0 };
            symbol_file_scopes(file, address, &scopes);
        }
        named += !strcmp(name_at(file, main_address), "main");
        symbol_file_close(file);
    }
    // Most damage is elsewhere than in one symbol.
    assert_in_range(named, 800, 900);
}

static int enter_folder(void **state)
{
    (void)state;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_folder(void **state)
{
    (void)state;
    shell("rm -r %s", folder);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_lose_only_the_suffixes_of_whole_clones),
        cmocka_unit_test(a_long_name_is_demangled),
        cmocka_unit_test(a_huge_name_is_kept_whole),
        cmocka_unit_test(only_a_covering_symbol_names_an_address),
        cmocka_unit_test(frame_rules_come_from_either_table),
        cmocka_unit_test(definitions_are_found_in_every_kind_of_build),
        cmocka_unit_test(a_cold_piece_belongs_to_its_function),
        cmocka_unit_test(plt_entries_are_named_as_objdump_names_them),
        cmocka_unit_test(a_mapped_debug_file_is_left_alone_once_it_changes),
        cmocka_unit_test(the_file_may_change_once_it_is_open),
        cmocka_unit_test(a_file_that_is_not_elf_is_refused),
        cmocka_unit_test(a_damaged_file_is_survived),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
