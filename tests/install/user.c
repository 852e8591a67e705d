/* A user's program: it takes a grant and prints the first normal of it. */
#include <seedwell/generator.h>
#include <seedwell/random.h>

#include <stdio.h>

int main(void)
{
    sw_client *client = NULL;
    sw_grant grant;
    sw_error error;
    float value;
    sw_tensor out = sw_vector_of(&value, SW_F32, 1);
    sw_status status = sw_client_new(NULL, &client, &error);
    if (!status)
        status = sw_grant_take(client, "default", 4, &(sw_request){.key = "user"}, &grant, &error);
    if (!status)
        status = sw_normal(&out, 0, 1, &(sw_draw){.seed = grant.seed, .offset = grant.offset}, NULL,
                           &error);
    if (status)
        fprintf(stderr, "%s\n", error.message);
    else
        printf("%a\n", value);
    sw_client_free(client);
    return status != SW_OK;
}
