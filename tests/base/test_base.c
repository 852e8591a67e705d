#include "fail.h"
#include "test.h"
#include "text.h"

#include <string.h>

static void only_plain_decimals_are_numbers(void **state)
{
    (void)state;
    uint64_t value = 7;
    const char *bad[] = {"", "-1", "+1", " 1", "1 ", "1.0", "0x10", "18446744073709551616"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_false(text_to_u64(bad[i], strlen(bad[i]), &value));
    assert_int_equal(value, 7);
    assert_true(text_to_u64("18446744073709551615", 20, &value));
    assert_int_equal(value, UINT64_MAX);
}

static void utf8_stops_at_the_first_bad_sequence(void **state)
{
    (void)state;
    const char *good = "a\xC3\xA9\xE2\x82\xAC\xF0\x9F\x8C\xB1";
    assert_int_equal(text_utf8_prefix(good, strlen(good)), strlen(good));
    const char *bad[] = {"a\x80",         "a\xC0\xAF",         "a\xE2\x82",
                         "a\xED\xA0\x80", "a\xF4\x90\x80\x80", "a\xFF"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(text_utf8_prefix(bad[i], strlen(bad[i])), 1);
}

static void a_message_can_wrap_itself_and_stays_utf8(void **state)
{
    (void)state;
    sw_error error;
    assert_int_equal(sw_fail(&error, SW_INVALID, "bad %s", "\xFF"), SW_INVALID);
    error_set(&error, SW_IO, "file: %s", error.message);
    assert_string_equal(error.message, "file: bad ?");
    assert_string_equal(sw_status_name(error.status), "io");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_plain_decimals_are_numbers),
        cmocka_unit_test(utf8_stops_at_the_first_bad_sequence),
        cmocka_unit_test(a_message_can_wrap_itself_and_stays_utf8),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
