/* Loads a module from memory and launches its kernel, with no header and no GPU compiler. It ignores every error.
 * Arguments: the library's name, the file, the kernel, and how many work-items add 1 to a buffer of four words. */

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define CALL(name, ...) ((int (*)())dlsym(library, #name))(__VA_ARGS__)

int main(int count, char **words) {
    void *library = dlopen(words[1], RTLD_NOW), *module = 0, *kernel = 0, *data = 0, *arguments[] = {&data};
    static char bytes[1 << 16], current[1472], old[792];
    FILE *file = count == 5 ? fopen(words[2], "rb") : 0;
    if (!library || !file) return 70;

    /* Nothing can be read after the image. */
    size_t size = fread(bytes, 1, sizeof bytes, file);
    char *pages = mmap(0, 2 * sizeof bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + sizeof bytes, sizeof bytes, PROT_NONE);
    char *image = memcpy(pages + sizeof bytes - size, bytes, size);

    CALL(hipGetDevicePropertiesR0600, current, 0);
    CALL(hipGetDeviceProperties, old, 0);
    printf("%s/%d %s/%d\n", current + 1160, *(int *)(current + 308), old + 396, *(int *)(old + 276));
    int values[4] = {10, 20, 30, 40};
    printf("load %d\n", CALL(hipModuleLoadData, &module, image));
    memset(image, 0, size);
    CALL(hipModuleGetFunction, &kernel, module, words[3]);
    CALL(hipMalloc, &data, sizeof values);
    CALL(hipMemcpyHtoD, data, values, sizeof values);
    CALL(hipModuleLaunchKernel, kernel, 1, 1, 1, atoi(words[4]), 1, 1, 0, NULL, arguments, NULL);
    printf("wait %d\n", CALL(hipMemcpyDtoH, values, data, sizeof values));
    printf("%d %d %d %d\n", values[0], values[1], values[2], values[3]);
    printf("lacking %d %d\n", CALL(hipMallocArray), CALL(hipMallocArray));
    return 0;
}
