// Zeroes new GPU memory, as Windows does. It is preloaded into Wine.
//
// wgpu clears a buffer on DX12 by copying from one that it made when the device opened and never
// wrote. Wine passes on lavapipe's memory as it is, and lavapipe reuses freed parts of one file, so
// on any device but a process's first that source can hold garbage. lavapipe maps each allocation
// once, before any use, and a hole that is punched in the file then reads as zeros.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_lavapipes_memory(int fd) {
  char link[32], name[64] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  return readlink(link, name, sizeof name - 1) > 0 && strstr(name, "memfd:allocation fd");
}

void *mmap64(void *address, size_t length, int protection, int flags, int fd, off64_t offset) {
  if (fd >= 0 && (flags & MAP_SHARED) && is_lavapipes_memory(fd) &&
      fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, length) != 0) {
    perror("zeroed_memory");
    abort();
  }
  return (void *)syscall(SYS_mmap, address, length, protection, flags, fd, offset);
}
