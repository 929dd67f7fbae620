#include "base/text.h"
#include "base/units.h"
#include "unit.h"

#include <locale.h>

static void assert_and_free(char *text, const char *expected)
{
    assert_string_equal(text, expected);
    free(text);
}

static void bytes_become_safe_text(void **state)
{
    assert_and_free(text_printable("café\033[2J\n"), "café\\x1b[2J\\x0a");
    assert_and_free(text_printable("\xc2\x9b"), "\\xc2\\x9b");
    assert_and_free(text_valid("a\n\xff\xe2\x82"), "a\n\\xff\\xe2\\x82");
    assert_and_free(text_valid("\xed\xa0\x80"), "\\xed\\xa0\\x80");
    assert_and_free(text_valid("\xf4\x90\x80\x80"), "\\xf4\\x90\\x80\\x80");
}

static void words_are_quoted_for_a_shell(void **state)
{
    assert_and_free(text_shell_word("--lr=0.1"), "--lr=0.1");
    assert_and_free(text_shell_word(""), "''");
    assert_and_free(text_shell_word("it's $(x)"), "'it'\\''s $(x)'");
}

static void quantities_take_the_nearest_unit(void **state)
{
    assert_string_equal(units_time(999).text, "999 ns");
    assert_string_equal(units_time(999999).text, "1.0 ms");
    assert_string_equal(units_time(90 * SECOND).text, "1.5 min");
    assert_string_equal(units_bytes(4096).text, "4.1 kB");
    assert_string_equal(units_bytes(262000000).text, "262 MB");
    assert_string_equal(units_count(1234567).text, "1,234,567");
    assert_string_equal(units_count(123).text, "123");
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_become_safe_text),
        cmocka_unit_test(words_are_quoted_for_a_shell),
        cmocka_unit_test(quantities_take_the_nearest_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
