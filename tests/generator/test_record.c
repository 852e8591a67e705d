#include "api/wire/record_json.h"
#include "generator/base/json_out.h"
#include "test.h"

static void the_encoding_is_the_documented_one(void **state)
{
    (void)state;
    record r = {.kind = RECORD_GRANT, .subject = SUBJECT_GENERATOR};
    RECORD_SET(&r, record, 300);
    RECORD_SET(&r, name, "g");
    RECORD_SET(&r, device, "cpu");
    RECORD_SET(&r, seed, UINT64_MAX);
    static const char expected[] =
        "\1\2\1\xC1\x11\xAC\2\2g\0\4cpu\0\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\1";
    buffer bytes = {0};
    record_encode(&r, &bytes);
    assert_int_equal(bytes.size, sizeof expected - 1);
    assert_memory_equal(bytes.data, expected, bytes.size);
    buffer_free(&bytes);
}

static void fill_at_random(record *r, uint64_t *random, const uint8_t *engine)
{
    *r = (record){.kind = test_random(random) % RECORD_KIND_COUNT, .subject = SUBJECT_GENERATOR};
    r->present = test_random(random) >> (64 - FIELD_COUNT);
    r->present &= test_random(random);
    r->present |= FIELD_BIT(name) | FIELD_BIT(device);
    for (field f = 0; f < FIELD_COUNT; f++) {
        static const unsigned least_shift[] = {
            [TYPE_WIDE] = 0, [TYPE_SMALL] = 11, [TYPE_TIME] = 11, [TYPE_FLAG] = 63};
        field_type type = record_fields[f].type;
        uint64_t word = test_random(random);
        if (!(r->present >> f & 1))
            continue;
        if (type < TYPE_TEXT)
            *(uint64_t *)record_member(r, f) = word >> least_shift[type] >> word % 40;
        else if (type == TYPE_TEXT)
            *(const char **)record_member(r, f) = &"a\"\\\n\1</b>\xC3\xA9"[word % 9];
        else if (type == TYPE_TEXTS)
            *(span *)record_member(r, f) =
                (span){(const uint8_t *)"a\"\0\xC3\xA9\0\\\n", word % 4 * 3};
        else
            *(span *)record_member(r, f) =
                (span){engine, type == TYPE_ENGINE ? ENGINE_BYTES : word % 5 * 4};
    }
}

static void assert_encodes_to(const record *r, span bytes)
{
    buffer again = {0};
    record_encode(r, &again);
    assert_int_equal(again.size, bytes.size);
    assert_memory_equal(again.data, bytes.data, bytes.size);
    buffer_free(&again);
}

static void records_survive_bytes_and_json_and_have_one_encoding(void **state)
{
    (void)state;
    uint64_t random = 3;
    sw_engine engine;
    uint8_t words[ENGINE_BYTES];
    sw_engine_seed(&engine, 1);
    engine_to_field(&engine, words);
    for (int i = 0; i < 2000; i++) {
        record r, read;
        buffer bytes = {0}, text = {0};
        fill_at_random(&r, &random, words);
        record_encode(&r, &bytes);
        assert_true(record_decode(buffer_span(&bytes), &read));

        json_out_open(&text, NULL, '{');
        wire_write_record(&text, &read, UINT64_MAX);
        json_out_close(&text, '}');
        json_t *json = json_loadb((const char *)text.data, text.size, 0, NULL),
               *keep = json_array();
        assert_int_equal(wire_read_record(json, keep, &read, NULL), SW_OK);
        assert_encodes_to(&read, buffer_span(&bytes));

        assert_false(record_decode((span){bytes.data, test_random(&random) % bytes.size}, &read));
        bytes.data[test_random(&random) % (bytes.size < 99 ? bytes.size : 99)] ^=
            (uint8_t)test_random(&random);
        if (record_decode(buffer_span(&bytes), &read))
            assert_encodes_to(&read, buffer_span(&bytes));
        json_decref(json);
        json_decref(keep);
        buffer_free(&bytes);
        buffer_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_encoding_is_the_documented_one),
        cmocka_unit_test(records_survive_bytes_and_json_and_have_one_encoding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
