"""Ordinary but awkward host files, made from the fixtures by the system's own tools.

Several link NVIDIA's runtime, so none is committed. a.o has two cubins and one PTX text; b.o has one cubin.
"""

import shutil
import struct

from tools import CUDA13, FATBINARY, FIXTURES, LLVM, NVCC, gencode, run

LONG_NAME = "generated_" * 20 + "é and space.o"
RUNTIME = [f"-L{CUDA13}/lib", "-lcudart_static", "-ldl", "-lrt", "-lpthread"]
NVCC_LINK = [NVCC, f"-L{CUDA13}/lib"]

# Each file's cubins, PTX texts and other images, and the command that makes it. {} is the file's name.
RECIPES = [
    ("plain.o", (0, 0, 0), ["cc", "-c", "main.c", "-o", "{}"]),
    ("lib.so", (3, 1, 0), ["g++", "-shared", "a.o", "b.o", *RUNTIME, "-o", "{}"]),
    ("stripped.so", (3, 1, 0), ["strip", "-s", "lib.so", "-o", "{}"]),
    ("debug_only.so", (0, 0, 0), ["objcopy", "--only-keep-debug", "lib.so", "{}"]),
    ("section.bin", (3, 1, 0), ["objcopy", "-O", "binary", "-j", ".nv_fatbin", "lib.so", "{}"]),
    ("renamed.o", (2, 1, 0), ["objcopy", "--rename-section", ".nv_fatbin=.gpu", "a.o", "{}"]),
    ("nvcc_exe", (4, 1, 0), [*NVCC_LINK, "-arch=sm_80", "plain.o", "a.o", "b.o", "-o", "{}"]),
    ("dlink.o", (1, 0, 0), [*NVCC_LINK, "-arch=sm_90", "-dlink", "caller.o", "helper.o", "-o", "{}"]),
    ("rdc_exe", (5, 1, 0), [*NVCC_LINK, "-arch=sm_90", "plain.o", "caller.o", "helper.o", "-o", "{}"]),
    ("lto.o", (0, 0, 1), [NVCC, *gencode("90,lto_90"), "-dc", FIXTURES / "src/helper.cu", "-o", "{}"]),
    ("k.optixir", (0, 0, 1), [NVCC, "-arch=compute_90", "-optix-ir", FIXTURES / "src/a.cu", "-o", "{}"]),
    ("merged.o", (4, 1, 0), ["ld", "-r", "a.o", "helper.o", "-o", "{}"]),
    ("sections.o", (2, 1, 0), ["sh", "-c", "as many.s -o many.o && ld -r many.o a.o -o {}"]),
    ("blob.o", (2, 1, 0), ["ld", "-r", "-b", "binary", "zstd.fatbin", "-o", "{}"]),
    ("normal.a", (3, 1, 0), ["ar", "rcs", "{}", "a.o", "plain.o", "b.o"]),
    ("thin.a", (3, 1, 0), ["ar", "rcsT", "{}", "a.o", "b.o"]),
    ("thin_of_normal.a", (3, 1, 0), ["ar", "rcsT", "{}", "normal.a"]),
    ("twins.a", (4, 2, 0), ["ar", "qcs", "{}", "a.o", "a.o"]),
    ("names.a", (2, 0, 0), ["ar", "rcs", "{}", LONG_NAME, "b.o"]),
    ("text.a", (3, 1, 0), ["ar", "rcS", "{}", "a.o", "main.c", "b.o"]),
    ("nested.a", (3, 1, 0), ["ar", "qcS", "{}", "normal.a"]),
    ("rdc.a", (5, 1, 0), ["ar", "rcs", "{}", "caller.o", "helper.o", "dlink.o"]),
    ("sym64.a", (3, 1, 0), ["env", "SYM64_THRESHOLD=0", LLVM / "bin/llvm-ar", "rcs", "{}", "a.o", "b.o"]),
    ("k.rlib", (3, 1, 0), ["rustc", "--crate-type=rlib", "-lstatic:+verbatim=normal.a", "-L.", "k.rs", "-o", "{}"]),
    ("universal.o", (4, 2, 0), [LLVM / "bin/llvm-lipo", "-create", "macos.o", "-output", "{}"]),
    ("bom.fatbin", (0, 1, 0), [FATBINARY, "--create={}", "--image3=kind=ptx,sm=90,file=bom.ptx"]),
]
EXPECTED = {name: counts for name, counts, _ in RECIPES} | {"headless.so": (3, 1, 0)}


def build(directory):
    for name in ("a.o", "b.o", "caller.o", "helper.o", "zstd.fatbin", "macos.o"):
        shutil.copy(FIXTURES / name, directory)
    shutil.copy(FIXTURES / "b.o", directory / LONG_NAME)
    (directory / "main.c").write_text("int main(void) { return 0; }\n")
    (directory / "k.rs").write_text("")
    (directory / "bom.ptx").write_text((FIXTURES / "a.ptx").read_text(), encoding="utf-8-sig", newline="\r\n")
    # More sections than the ELF header can count.
    (directory / "many.s").write_text("".join(f'.section .data.{n},"aw"\n.byte 1\n' for n in range(70_000)))
    for name, _, command in RECIPES:
        run(*(str(word).replace("{}", name) for word in command), cwd=directory)
    library = bytearray((directory / "lib.so").read_bytes())
    library[40:48], library[60:64] = struct.pack("<Q", 0), bytes(4)
    (directory / "headless.so").write_bytes(library)
