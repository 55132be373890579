/* Times the launch of an empty kernel, each with its wait. docs/hip.md has the commands. */

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define CALL(name, ...) (((int (*)())dlsym(library, #name))(__VA_ARGS__) ? exit(1) : (void)0)

enum { LAUNCHES = 20000 };

int main(int count, char **words) {
    void *library = dlopen("libamdhip64.so", RTLD_NOW), *module, *kernel, *unused;
    if (!library || count != 2) return fprintf(stderr, "usage: gfxasm hip --target ID -- %s empty.hsaco\n", words[0]), 2;
    CALL(hipModuleLoad, &module, words[1]);
    CALL(hipModuleGetFunction, &kernel, module, "empty");
    const int cases[][2] = {{1, 0}, {256, 0}, {1, 1000}};
    for (int index = 0; index < 3; index++) {
        int items = cases[index][0], allocations = cases[index][1];
        for (int made = 0; made < allocations; made++) CALL(hipMalloc, &unused, (size_t)64);
        clock_t start = clock();
        for (int launch = 0; launch < LAUNCHES; launch++) {
            CALL(hipModuleLaunchKernel, kernel, 1, 1, 1, items, 1, 1, 0, NULL, NULL, NULL);
            CALL(hipDeviceSynchronize);
        }
        double each = 1e6 * (clock() - start) / CLOCKS_PER_SEC / LAUNCHES;
        printf("%d work-items, %d allocations: %.1f microseconds\n", items, allocations, each);
    }
}
