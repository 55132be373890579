/* Runs a kernel on the CPU, with the sanitizers on, and prints what it has made of an array. */
#include <gfxasm.h>
#include <stdio.h>

static const char source[] = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\n"
                             ".kernel scale\n"
                             ".argument data, buffer\n"
                             ".argument factor, f32\n"
                             "    s_load_dwordx2 s[4:5], s[0:1], scale.data\n"
                             "    s_load_dword s6, s[0:1], scale.factor\n"
                             "    v_lshlrev_b32 v0, 2, v0\n"
                             "    s_waitcnt lgkmcnt(0)\n"
                             "    global_load_dword v1, v0, s[4:5]\n"
                             "    s_waitcnt vmcnt(0)\n"
                             "    v_mul_f32 v1, s6, v1\n"
                             "    global_store_dword v0, v1, s[4:5]\n"
                             "    s_endpgm\n"
                             ".end_kernel\n";

int main(void) {
    float data[] = {1, 2, 3, 4}, factor = 2.5f;
    gfxasm_argument arguments[] = {{GFXASM_BUFFER, data, sizeof data}, {GFXASM_VALUE, &factor, sizeof factor}};
    gfxasm_launch launch = {.groups = {1}, .group_size = {4}, .arguments = arguments, .argument_count = 2, .sanitize = 1};

    gfxasm_file *file;
    gfxasm_buffer message;
    gfxasm_status status = gfxasm_file_new(NULL, (const uint8_t *)source, sizeof source - 1, &file, &message);
    if (status == GFXASM_OK) {
        gfxasm_buffer_free(&message);
        status = gfxasm_run(file, &launch, NULL, &message);
    }
    if (status == GFXASM_OK) {
        printf("%g %g %g %g\n", data[0], data[1], data[2], data[3]);
    } else {
        fprintf(stderr, "%s\n", (const char *)message.data);
    }
    gfxasm_buffer_free(&message);
    gfxasm_file_free(file);
    return status == GFXASM_OK && data[3] == 10 ? 0 : 1;
}
