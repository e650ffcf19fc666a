// Prints 42, or the error of the launch.
#include <cstdio>

#ifdef SEPARATE
__device__ int times_six(int x);
#else
__device__ int times_six(int x) { return 6 * x; }
#endif

__global__ void answer(int *result, int x) { *result = times_six(x); }

int main() {
    int *device, result = 0;
    cudaMalloc(&device, sizeof result);
    answer<<<1, 1>>>(device, 7);
    cudaError_t error = cudaGetLastError();
    if (!error) error = cudaMemcpy(&result, device, sizeof result, cudaMemcpyDeviceToHost);
    if (error) printf("error %d\n", error);
    else printf("%d\n", result);
}
