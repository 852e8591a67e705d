#include "generator/model/record.h"

#include "generator/proofs/sha256.h"

#include <endian.h>

#define FIELD_INFO(name, type) {#name, TYPE_##type, offsetof(record, name)},
const field_info record_fields[FIELD_COUNT] = {RECORD_FIELDS(FIELD_INFO)};
_Static_assert(FIELD_COUNT < 64, "`present` has one bit for each field");

#define KIND_NAME(id, name, rights, traits) name,
#define KIND_TRAITS(id, name, rights, traits) traits,
const char *const record_kind_names[RECORD_KIND_COUNT] = {RECORD_KINDS(KIND_NAME, SKIP_ROW)};
const uint8_t record_kind_traits[RECORD_KIND_COUNT] = {RECORD_KINDS(KIND_TRAITS, SKIP_ROW)};

const char *const subject_kind_names[SUBJECT_KIND_COUNT] = {
    [SUBJECT_LEDGER] = "ledger", [SUBJECT_GENERATOR] = "generator", [SUBJECT_POOL] = "pool",
    [SUBJECT_PLAN] = "plan",     [SUBJECT_TOKEN] = "token",
};

static size_t member_size(field f)
{
    field_type type = record_fields[f].type;
    return type < TYPE_TEXT ? sizeof(uint64_t) : type == TYPE_TEXT ? sizeof(char *) : sizeof(span);
}

void record_copy_fields(record *to, const record *from, uint64_t fields)
{
    fields &= from->present;
    to->present |= fields;
    for (; fields; fields &= fields - 1) {
        field f = __builtin_ctzll(fields);
        memcpy(record_member(to, f), record_member(from, f), member_size(f));
    }
}

void record_clear_fields(record *r, uint64_t fields)
{
    fields &= r->present;
    r->present &= ~fields;
    for (; fields; fields &= fields - 1) {
        field f = __builtin_ctzll(fields);
        memset(record_member(r, f), 0, member_size(f));
    }
}

static void encode_fields(const record *r, uint64_t fields, buffer *out)
{
    buffer_add(out, (uint8_t[]){RECORD_VERSION, r->kind, r->subject}, 3);
    buffer_add_varint(out, fields);
    for (; fields; fields &= fields - 1) {
        field f = __builtin_ctzll(fields);
        const void *member = record_member(r, f);
        if (record_fields[f].type < TYPE_TEXT) {
            buffer_add_varint(out, *(const uint64_t *)member);
        } else if (record_fields[f].type == TYPE_TEXT) {
            const char *text = *(const char *const *)member;
            buffer_add_block(out, (span){(const uint8_t *)text, strlen(text) + 1});
        } else {
            buffer_add_block(out, *(const span *)member);
        }
    }
}

void record_encode(const record *r, buffer *out)
{
    encode_fields(r, r->present, out);
}

static bool decode_field(span *from, field_type type, void *member)
{
    if (type < TYPE_TEXT)
        return span_take_varint(from, member);
    span bytes;
    if (!span_take_block(from, &bytes))
        return false;
    if (type == TYPE_TEXT) {
        *(const char **)member = (const char *)bytes.data;
        return strnlen((const char *)bytes.data, bytes.size) + 1 == bytes.size;
    }
    *(span *)member = bytes;
    if (type == TYPE_ENGINE) {
        sw_engine engine;
        if (bytes.size != ENGINE_BYTES)
            return false;
        engine_from_field(bytes, &engine);
        return sw_engine_is_valid(&engine);
    }
    if (type == TYPE_TEXTS)
        return !bytes.size || !bytes.data[bytes.size - 1];
    return type != TYPE_LIST || bytes.size % 4 == 0;
}

bool record_decode(span bytes, record *out)
{
    if (bytes.size < 3 || bytes.data[0] != RECORD_VERSION || bytes.data[1] >= RECORD_KIND_COUNT ||
        bytes.data[2] >= SUBJECT_KIND_COUNT)
        return false;
    *out = (record){.kind = bytes.data[1], .subject = bytes.data[2]};
    span rest = {bytes.data + 3, bytes.size - 3};
    if (!span_take_varint(&rest, &out->present) || out->present >= UINT64_C(1) << FIELD_COUNT)
        return false;
    for (uint64_t fields = out->present; fields; fields &= fields - 1) {
        field f = __builtin_ctzll(fields);
        if (!decode_field(&rest, record_fields[f].type, record_member(out, f)))
            return false;
    }
    return rest.size == 0 && out->name && (out->subject == SUBJECT_GENERATOR) == !!out->device;
}

bool record_fingerprint(const record *request, buffer *scratch, uint8_t out[FINGERPRINT_BYTES])
{
    scratch->size = 0;
    uint64_t remarks = request->kind == RECORD_RECEIPT ? 0 : FIELD_BIT(digest);
    if (request->kind == RECORD_EXCLUDE)
        remarks = FIELD_BIT(sha256) | FIELD_BIT(low) | FIELD_BIT(high);
    encode_fields(request, request->present & ~(FIELD_BIT(key) | FIELD_BIT(keys) | remarks),
                  scratch);
    hash256 hash = sha256_of(NULL, 0, scratch->data, scratch->size);
    memcpy(out, hash.bytes, FINGERPRINT_BYTES);
    return !scratch->failed;
}

uint32_t list_get(span list, size_t index)
{
    uint32_t value;
    memcpy(&value, list.data + 4 * index, 4);
    return le32toh(value);
}

void list_add(buffer *list, uint32_t value)
{
    buffer_add(list, &(uint32_t){htole32(value)}, 4);
}

void engine_to_field(const sw_engine *engine, uint8_t out[ENGINE_BYTES])
{
    for (size_t i = 0; i <= SW_ENGINE_WORDS; i++) {
        uint64_t word = htole64(i < SW_ENGINE_WORDS ? engine->words[i] : engine->position);
        memcpy(out + 8 * i, &word, 8);
    }
}

void engine_from_field(span bytes, sw_engine *out)
{
    for (size_t i = 0; i <= SW_ENGINE_WORDS; i++) {
        uint64_t word;
        memcpy(&word, bytes.data + 8 * i, 8);
        word = le64toh(word);
        if (i < SW_ENGINE_WORDS)
            out->words[i] = word;
        else
            out->position = word < UINT32_MAX ? (uint32_t)word : UINT32_MAX;
    }
}

void record_engine(const record *r, sw_engine *out)
{
    if (RECORD_HAS(r, engine))
        engine_from_field(r->engine, out);
    else
        sw_engine_seed(out, r->seed);
    sw_engine_skip(out, r->draws);
}
