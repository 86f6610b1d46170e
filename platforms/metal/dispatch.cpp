// Runs a shader's invocations one after another: `program INVOCATIONS OUTPUT SIZE...`.
// It reads buffers of those sizes from stdin, and writes the one numbered OUTPUT to stdout.
// It is compiled apart from the shader, so that the optimiser knows nothing of what they hold.

#include <cstdio>
#include <cstdlib>

void invoke(unsigned id, void* const* buffers);

int main(int argc, char** argv) {
    const int invocations = atoi(argv[1]), output = atoi(argv[2]);
    char** sizes = argv + 3;
    void** buffers = new void*[argc - 3];
    for (int slot = 0; slot < argc - 3; slot++) {
        const size_t size = atol(sizes[slot]);
        buffers[slot] = malloc(size);
        if (fread(buffers[slot], 1, size, stdin) != size) return EXIT_FAILURE;
    }
    for (int id = 0; id < invocations; id++) invoke(id, buffers);
    fwrite(buffers[output], 1, atol(sizes[output]), stdout);
}
