"""Runs an operation of each kind that NVIDIA's libraries serve, for pruned_pytorch.py.

usage: python3 pytorch_operations.py DEVICE

Prints JSON: a digest and a norm for each result, and the libraries that are mapped afterwards.
"""

import ctypes
import hashlib
import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import torch
import torch.distributed as dist
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

DEVICE = sys.argv[1]
CURAND_GENERATORS = {"xorwow": 101, "mrg32k3a": 121, "mtgp32": 141, "mt19937": 142, "philox": 161, "sobol": 201}


def random(*shape, dtype=torch.float32):
    return torch.randn(*shape).to(DEVICE, dtype)


def mapped_libraries():
    return sorted({line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines() if ".so" in line})


def gemm(dtype):
    left, right = random(4, 256, 192, dtype=dtype), random(4, 192, 128, dtype=dtype)
    return [left @ right, left[0] @ right[0], functional.linear(left[0], right[0].T, right[0, 0]), left[0] @ left[0, 0]]


def integer_gemm():
    left, right = ((random(128, 128) * 20).to(torch.int8) for _ in range(2))
    return [torch._int_mm(left, right.T)]


def float8_gemm():
    left, right = (random(128, 128, dtype=torch.float8_e4m3fn) for _ in range(2))
    one = torch.ones((), device=DEVICE)
    return [torch._scaled_mm(left, right.T, one, one, out_dtype=torch.bfloat16)]


def with_gradients(function, *inputs):
    output = function(*(tensor.requires_grad_() for tensor in inputs))
    return [output, *torch.autograd.grad(output.float().square().sum(), inputs)]


def convolution(dtype, memory_format):
    image, kernel = (random(*shape, dtype=dtype) for shape in ((4, 32, 28, 28), (64, 32, 3, 3)))
    return with_gradients(functional.conv2d, image.to(memory_format=memory_format), kernel)


def lstm():
    return [torch.nn.LSTM(32, 64, 2).to(DEVICE)(random(16, 4, 32))[0]]


def attention(backend):
    with sdpa_kernel(backend):
        inputs = (random(2, 4, 128, 64, dtype=torch.bfloat16) for _ in range(3))
        return with_gradients(functional.scaled_dot_product_attention, *inputs)


def fft():
    signals = [random(8, size, dtype=dtype) for size in (256, 1000, 1021) for dtype in (torch.float32, torch.float64)]
    return [*map(torch.fft.rfft, signals), torch.fft.fft2(random(96, 128, dtype=torch.complex64))]


def solvers():
    matrix = random(128, 128, dtype=torch.float64)
    positive = matrix @ matrix.T + torch.eye(128, device=DEVICE)
    linalg = torch.linalg
    factors = [linalg.cholesky(positive), *linalg.qr(matrix), *linalg.eigh(positive), *linalg.svd(matrix)]
    return [*factors, linalg.solve(matrix, positive), linalg.inv(random(16, 8, 8))]


def sparse():
    matrix, dense = random(256, 256).relu(), random(256, 64)
    rows, entries = matrix.to_sparse_csr(), matrix.to_sparse()
    return [rows @ dense, rows @ dense[:, 0], entries @ dense, torch.sparse.mm(entries, entries).to_dense()]


def semi_structured_sparse():
    mask = torch.tensor([1, 1, 0, 0], device=DEVICE).tile(128, 32)
    matrix = torch.sparse.to_sparse_semi_structured(random(128, 128, dtype=torch.float16) * mask)
    return [matrix @ random(128, 128, dtype=torch.float16)]


def random_numbers():
    uniform = torch.rand(4096, device=DEVICE)
    return [uniform.sort().values, torch.randn(4096, device=DEVICE), torch.randperm(4096, device=DEVICE)]


def curand(generator_type):
    """PyTorch has its own generators, so cuRAND's are called directly."""
    library, generator = ctypes.CDLL("libcurand.so.10"), ctypes.c_void_p()
    output = torch.zeros(4096, device=DEVICE)
    assert library.curandCreateGenerator(ctypes.byref(generator), generator_type) == 0
    assert library.curandGenerateUniform(generator, ctypes.c_void_p(output.data_ptr()), ctypes.c_size_t(4096)) == 0
    return [output]


def nccl():
    with tempfile.TemporaryDirectory() as directory:
        dist.init_process_group("nccl", init_method=f"file://{directory}/store", rank=0, world_size=1)
        summed, scaled = random(4096), random(4096)
        dist.all_reduce(summed)
        # With one rank a plain sum is a copy. This one launches a kernel of NCCL's.
        dist.all_reduce(scaled, op=dist._make_nccl_premul_sum(3.0))
        results = [summed.cpu(), scaled.cpu()]
        dist.destroy_process_group()
    return results


def operations():
    for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex64):
        yield f"gemm {dtype}", partial(gemm, dtype)
    yield "convolution float32", partial(convolution, torch.float32, torch.contiguous_format)
    yield "convolution bfloat16", partial(convolution, torch.bfloat16, torch.channels_last)
    for backend in ("FLASH_ATTENTION", "EFFICIENT_ATTENTION", "CUDNN_ATTENTION"):
        yield backend.lower(), partial(attention, getattr(SDPBackend, backend))
    for name, generator_type in CURAND_GENERATORS.items():
        yield f"curand {name}", partial(curand, generator_type)
    others = (integer_gemm, float8_gemm, lstm, fft, solvers, sparse, semi_structured_sparse, random_numbers, nccl)
    for operation in others:
        yield operation.__name__, operation


def summary(tensors):
    values = torch.cat([tensor.detach().cpu().to(torch.complex128).flatten() for tensor in tensors])
    content = ctypes.string_at(values.data_ptr(), values.nbytes)
    return {"digest": hashlib.sha256(content).hexdigest()[:16], "norm": values.norm().item()}


def main():
    torch.backends.cudnn.deterministic = True
    results = {}
    for name, operation in operations():
        torch.manual_seed(0)
        try:
            results[name] = summary(operation())
        except (RuntimeError, AssertionError, OSError, ValueError) as error:
            results[name] = {"error": repr(error)[:300]}
    print(json.dumps({"results": results, "mapped": mapped_libraries()}))


if __name__ == "__main__":
    main()
