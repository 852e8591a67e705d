/* Whoever reads the ledger can test a guess at a command against its digest. No key could prevent
 * that, since a retry anywhere must get the same digest from the plan alone. So values that are
 * labelled as secrets stay out of it, which also lets a retry have a new password. */
#include "api/tasks/identity.h"

#include <strings.h>

static const char *const secret_labels[] = {
    "password", "passwd",     "passphrase", "secret",     "token",      "apikey", "api_key",
    "api-key",  "access_key", "access-key", "secret_key", "secret-key", "bearer"};

/* The end of the label that starts at `at`, or NULL. */
static const char *after_label(const char *at)
{
    for (size_t i = 0; i < sizeof secret_labels / sizeof *secret_labels; i++) {
        size_t size = strlen(secret_labels[i]);
        if (!strncasecmp(at, secret_labels[i], size) && strchr("=: ", at[size]))
            return at + size;
    }
    return NULL;
}

static const char *after_value(const char *value)
{
    value += strspn(value, "=: ");
    return *value == '"' || *value == '\'' ? strchrnul(value + 1, *value)
                                           : value + strcspn(value, " \n;&");
}

/* True if the word is an option whose value, the next word, is a secret. */
static bool add_word(sha256_state *digest, const char *word)
{
    for (const char *at = word; *at;) {
        const char *label_end = after_label(at);
        size_t host_size = strncmp(at, "://", 3) ? 0 : 3 + strcspn(at + 3, "@/ ");
        if (label_end) {
            sha256_add(digest, at, (size_t)(label_end - at));
            if (!*label_end)
                return *word == '-';
            at = after_value(label_end);
        } else if (host_size && at[host_size] == '@') {
            at += host_size; /* a URL's user and password */
        } else {
            sha256_add(digest, at++, 1);
        }
    }
    return false;
}

void identity_begin(sha256_state *digest, const char *plan, const char *const *words)
{
    sha256_begin(digest);
    sha256_add(digest, plan, strlen(plan) + 1);
    for (bool is_secret = false; words && *words; words++) {
        sha256_add(digest, "w", 1);
        is_secret = !is_secret && add_word(digest, *words);
        sha256_add(digest, "", 1);
    }
}

void identity_add_template(sha256_state *digest, span contents)
{
    hash256 hash = sha256_of(NULL, 0, contents.data, contents.size);
    sha256_add(digest, "t", 1);
    sha256_add(digest, hash.bytes, sizeof hash.bytes);
}
