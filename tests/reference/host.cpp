// A program with fatbins in every place that fatbin edits. It needs no CUDA runtime, so it also runs under qemu.
//
// report() prints, for each container, its number of images and a checksum of the one for sm_90.
// Each of the macros HOLD_* makes the program depend on an address in another way, as a rule that of `second`.
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <link.h>
#include <stdexcept>
#include <vector>

#define CONTAINER(name, section, flags)                                                                       \
    asm(".pushsection " section ",\"" flags "\"\n.balign 8\n" #name ":\n.incbin \"" #name ".fatbin\"\n"       \
        ".popsection\n");                                                                                     \
    extern "C" __attribute__((visibility("hidden"))) const unsigned char name[];

#define EMBEDDED(name, section, flags)                                                                        \
    CONTAINER(name, section, flags)                                                                           \
    asm(".pushsection " section ",\"" flags "\"\n" #name "_end:\n.asciz \"after " #name "\"\n.popsection\n"); \
    extern "C" __attribute__((visibility("hidden"))) const unsigned char name##_end[];

CONTAINER(first, ".nv_fatbin", "a")
CONTAINER(second, ".nv_fatbin", "a")
CONTAINER(unnamed, ".nv_fatbin", "a")
CONTAINER(third, ".nv_fatbin", "a")
CONTAINER(separate, "__nv_relfatbin", "a")
EMBEDDED(constant, ".rodata", "a")
EMBEDDED(variable, ".data", "aw")

#ifdef STRINGS
// The last word of each, read as a number, is an address. They lie 64 KiB apart, from 0x412121 on.
asm(".pushsection .rodata\n.irpc letter, ABCDEFGHIJKLMNOPQRSTUVWXYZ\n.balign 8\n.ascii \"the end:!!\\letter\"\n"
    ".zero 5\n.endr\n.popsection\n");
#endif

#ifdef TABLE_IN_CODE
// Data that reads as an instruction, with an operand that leads to somewhere in an image.
asm(".pushsection .text\n.byte 0x8b, 0x05\n.long second + 5001 - . - 4\n.popsection\n");
#endif

struct Wrapper {
    int magic, version;
    const unsigned char *data;
    const void *linked;
};
__attribute__((section(".nvFatBinSegment"))) static volatile Wrapper wrappers[] = {
    {0x466243b1, 1, first, nullptr},
    {0x466243b1, 1, second, nullptr},
    {0x466243b1, 1, third, nullptr},
    {0x466243b1, 1, separate, nullptr},
};

template <typename Field> static Field field(const unsigned char *at) {
    Field value;
    std::memcpy(&value, at, sizeof value);
    return value;
}

static void describe(const char *name, const unsigned char *container) {
    if (field<uint32_t>(container) != 0xba55ed50) throw std::runtime_error(name);
    const unsigned char *entry = container + 16, *end = entry + field<uint64_t>(container + 8);
    unsigned images = 0, checksum = 0;
    while (entry < end) {
        const unsigned char *next = entry + field<uint32_t>(entry + 4) + field<uint64_t>(entry + 8);
        if (field<uint32_t>(entry + 28) == 90)
            for (; entry < next; entry++) checksum = checksum * 31 + *entry;
        entry = next;
        images++;
    }
    std::printf("%s: %u images, checksum %x\n", name, images, checksum);
}

// The owner of an embedded container may copy it by the length that it was built with.
static void describe_copy(const unsigned char *start, const unsigned char *end) {
    std::vector<unsigned char> copy(start, end);
    describe(reinterpret_cast<const char *>(end), copy.data());
}

static void use_held_address() {
#if defined(HOLD_START)
    describe("held", second);
#elif defined(HOLD_TWO)
    describe("held", second);
    describe("held too", third);
#elif defined(HOLD_FIELD)
    std::printf("size is right: %d\n", field<uint64_t>(second + 8) == field<uint64_t>(wrappers[1].data + 8));
#elif defined(HOLD_POINTER)
    static const unsigned char *volatile pointer = second;
    describe("held", pointer);
#elif defined(HOLD_INNER_POINTER)
    static const unsigned char *volatile pointer = second + 16;
    describe("held", pointer - 16);
#elif defined(HOLD_EMBEDDED_IMAGE)
    static const unsigned char *volatile image = constant + 16;
    std::printf("first image: sm_%u\n", field<uint32_t>(image + 28));
#endif
}

static int print_notes(dl_phdr_info *file, size_t, void *) {
    bool is_this_file = false;
    uint64_t checksum = 0;
    for (int index = 0; index < file->dlpi_phnum; index++) {
        const auto &header = file->dlpi_phdr[index];
        uintptr_t start = file->dlpi_addr + header.p_vaddr;
        is_this_file |= header.p_type == PT_LOAD && reinterpret_cast<uintptr_t>(&wrappers) - start < header.p_memsz;
        for (size_t at = 0; header.p_type == PT_NOTE && at < header.p_memsz; at++)
            checksum += reinterpret_cast<const unsigned char *>(start)[at];
    }
    if (is_this_file) std::printf("notes: %lx\n", checksum);
    return is_this_file;
}

__attribute__((noinline)) static void fail() { throw std::runtime_error("caught"); }

extern "C" void report() {
    static thread_local int calls;
    static char zeros[10000];
    for (auto &wrapper : wrappers) describe("registered", wrapper.data);
    describe_copy(constant, constant_end);
    describe_copy(variable, variable_end);
    use_held_address();
    dl_iterate_phdr(print_notes, nullptr);
    try {
        fail();
    } catch (const std::exception &error) {
        std::printf("%s %d %d\n", error.what(), ++calls, ++*static_cast<volatile char *>(zeros + 9999));
    }
}
