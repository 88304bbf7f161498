#include "base/memory.h"
#include "base/text.h"
#include "report/short_names.h"

#include <setjmp.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static const char add_kernel[] =
    "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>, "
    "std::array<char*, 3ul> >(int, at::native::CUDAFunctor_add<float>, std::array<char*, 3ul>)";
static const char method[] =
    "void std::vector<std::pair<int, long>, std::allocator<std::pair<int, long> > "
    ">::_M_realloc_insert<int>(std::pair<int, long>*, int&&)";

static void cpp_names_lose_what_tells_least_first(void **state)
{
    (void)state;
    static const struct {
        const char *symbol;
        size_t width;
        const char *expected;
    } cases[] = {
        { add_kernel, 200, add_kernel },
        { add_kernel, 110,
          "at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>, "
          "std::array<char*, 3ul>>" },
        { add_kernel, 90,
          "at::native::vectorized_elementwise_kernel<4, CUDAFunctor_add<float>, array<char*, "
          "3ul>>" },
        { add_kernel, 62, "vectorized_elementwise_kernel<4, CUDAFunctor_add<>, array<>>" },
        { add_kernel, 51, "vectorized_elementwise_kernel<4, CUDAFunctor_add..." },
        { method, 40, "std::vector<>::_M_realloc_insert<int>" },
        { "(anonymous namespace)::Parser::next(int, char const*) const", 30, "Parser::next" },
        { "std::ostream& operator<< <char>(std::ostream&, Matrix const&)", 30,
          "operator<< <char>" },
        { "Matrix::operator()(unsigned long, unsigned long) const", 30, "Matrix::operator()" },
        { "operator new(unsigned long, std::nothrow_t const&)", 30, "operator new" },
        { "Pointer::operator unsigned long() const", 35, "Pointer::operator unsigned long" },
        { "solve(Matrix const&, Vector const&) [clone .isra.0]", 30, "solve [clone .isra.0]" },
        { "main::{lambda(int, long)#1}::operator()(int, long) const", 40,
          "main::{lambda#1}::operator()" },
        { "company::product::detail::Engine::run(int)", 20, "...tail::Engine::run" },
        { "ampere_sgemm_128x64_nn_with_a_long_tail", 20, "ampere_sge...ng_tail" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        autofree char *text = shorten_symbol(cases[i].symbol, cases[i].width);
        assert_string_equal(text, cases[i].expected);
    }
}

static void plain_names_are_what_people_type(void **state)
{
    (void)state;
    autofree char *kernel = plain_symbol(add_kernel);
    assert_string_equal(kernel, "at::native::vectorized_elementwise_kernel");
    autofree char *insert = plain_symbol(method);
    assert_string_equal(insert, "std::vector::_M_realloc_insert");
}

static void wide_characters_count_twice_and_stay_whole(void **state)
{
    (void)state;
    autofree char *text = shorten_text("読み込みと書き込みの時間", 12);
    assert_string_equal(text, "読み込み...");
}

static void any_text_fits_and_is_safe(void **state)
{
    (void)state;
    static const char *const pieces[] = { "<",  ">",  "(",    ")",    "::",       " ",      "a",
                                          "語", "\n", "\x1b", "\xff", "operator", " const", "-" };
    uint64_t random = 1;
    for (size_t run = 0; run < 20000; run++) {
        char symbol[512], *end = symbol;
        *end = '\0';
        for (size_t i = 0; i < run % 50; i++) {
            random = random * 6364136223846793005U + 1442695040888963407U;
            end = stpcpy(end, pieces[(random >> 33) % COUNT_OF(pieces)]);
        }
        size_t width = 3 + run % 37;
        autofree char *text = run % 2 ? shorten_symbol(symbol, width) : shorten_text(symbol, width);
        autofree char *safe = text_for_terminal(text);
        assert_string_equal(text, safe);
        assert_in_range(text_width(text), *symbol != '\0', width);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpp_names_lose_what_tells_least_first),
        cmocka_unit_test(plain_names_are_what_people_type),
        cmocka_unit_test(wide_characters_count_twice_and_stay_whole),
        cmocka_unit_test(any_text_fits_and_is_safe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
