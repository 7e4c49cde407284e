/* damaged_binaries PROGRAM: reads it with each byte spoiled in turn, and then cut ever shorter. */
#include "spank/binary.h"

#include <elf.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int count, char **words)
{
    int fd = memfd_create("copy", 0), outcomes[2] = {0};
    ssize_t size = count > 1 ? sendfile(fd, open(words[1], O_RDONLY), NULL, 1 << 20) : 0;
    unsigned char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    struct binary binary;

    for (ssize_t i = 0; i < size; i++) {
        bytes[i] ^= 0xff;
        bool is_read = binary_read(fd, &binary);
        if (is_read && (i == EI_CLASS || i == offsetof(Elf64_Ehdr, e_machine)))
            puts("read a program of another word size or CPU");
        outcomes[is_read]++;
        bytes[i] ^= 0xff;
    }
    while (size > 0 && !ftruncate(fd, --size))
        outcomes[binary_read(fd, &binary)]++;
    return puts(outcomes[0] && outcomes[1] ? "some read, some refused" : "all alike") < 0;
}
