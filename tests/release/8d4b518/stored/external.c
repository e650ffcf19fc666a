/* A CUDA fat binary descriptor of version 4, written by fatbin. */
#if defined(_MSC_VER)
#pragma section(".nvFatBinSegment", read)
#define FATBIN_DESCRIPTOR __declspec(allocate(".nvFatBinSegment"))
#elif defined(__APPLE__)
#define FATBIN_DESCRIPTOR __attribute__((used, section("__NV_CUDA,__fatbin")))
#else
#define FATBIN_DESCRIPTOR __attribute__((used, section(".nvFatBinSegment")))
#endif

#ifndef FATBIN_LEGACY_TYPES
#define FATBIN_LEGACY_TYPES
struct fatbin_text { const char *profile; const void *text; };
struct fatbin_node { const char *profile; const void *data; const struct fatbin_node *next; unsigned int size; };
#endif

static const struct fatbin_text external_fatbin_ptx[1] = {
    {0, 0}
};
static const struct fatbin_text external_fatbin_cubin[1] = {
    {0, 0}
};
static const struct fatbin_node external_fatbin_debug[1] = {
    {0, 0, 0, 0}
};
static const struct fatbin_node external_fatbin_elf[1] = {
    {0, 0, 0, 0}
};

struct external_fatbin_descriptor {
    unsigned long magic, version, gpu_info_version;
    const char *key, *ident, *usage_mode;
    const void *ptx, *cubin, *debug, *debug_info;
    unsigned int flags;
    const void *exported, *imported, *dependents;
    unsigned int characteristic;
    const void *elf;
};

FATBIN_DESCRIPTOR struct external_fatbin_descriptor external_fatbin = {
    0x1ee55a01, 4, 0xa14f518d,
    "388114ecf8e800dc", "", "",
    external_fatbin_ptx, external_fatbin_cubin, external_fatbin_debug, 0,
    0,
    0, 0, 0, 0, external_fatbin_elf
};
