// Times the least that the card needs for the steps that a job is made of: sorts, passes over the
// rows, launches and transfers. Nothing here calls the library.
//
//   bulkmetrics_floors [Google Benchmark flags] [ROWS]
#include <benchmark/benchmark.h>
#include <thrust/device_vector.h>
#include <thrust/gather.h>
#include <thrust/scatter.h>
#include <thrust/tabulate.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <cub/device/device_radix_sort.cuh>
#include <functional>
#include <future>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace bulkmetrics::bench {
namespace {

using u8 = std::uint8_t;
using u32 = std::uint32_t;
using u64 = unsigned long long;  // The type that atomicAdd takes.
using i64 = std::int64_t;
using benchmark::State;
using thrust::device_vector;

constexpr int kThreads = 256;
constexpr i64 kChunkBytes = 2 << 20;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// Times a step together with the work that it leaves queued on the card.
void repeat(State& state, const std::function<void()>& step) {
  const auto finish = [&] {
    step();
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
  };
  finish();  // The first launch of a kernel also loads it.
  while (state.KeepRunning()) finish();
}

template <class T>
T* address(device_vector<T>& values) {
  return thrust::raw_pointer_cast(values.data());
}

using Pinned = std::unique_ptr<char, decltype(&cudaFreeHost)>;

Pinned pin(i64 bytes) {
  char* block = nullptr;
  check(cudaMallocHost(&block, bytes));
  return {block, cudaFreeHost};
}

/// Random numbers below the bound, from MurmurHash3's finaliser of the row number.
template <class T>
device_vector<T> random_values(i64 rows, u64 bound = ~u64{0}, u64 seed = 0) {
  device_vector<T> values(rows);
  thrust::tabulate(values.begin(), values.end(), [=] __device__(i64 row) -> T {
    u64 bits = seed * rows + row;
    bits = (bits ^ bits >> 33) * 0xff51afd7ed558ccdULL;
    bits = (bits ^ bits >> 33) * 0xc4ceb9fe1a85ec53ULL;
    return static_cast<T>((bits ^ bits >> 33) % bound);
  });
  return values;
}

/// Calls a CUB algorithm once to learn its scratch size, and then times it.
void repeat_cub(State& state, const std::function<cudaError_t(void*, std::size_t&)>& algorithm) {
  std::size_t bytes = 0;
  check(algorithm(nullptr, bytes));
  device_vector<u8> scratch(bytes);
  repeat(state, [&] { check(algorithm(address(scratch), bytes)); });
}

template <class Key>
void sort_keys(State& state, i64 rows) {
  auto keys = random_values<Key>(rows);
  device_vector<Key> sorted(rows);
  repeat_cub(state, [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, address(keys), address(sorted), rows, 0,
                                          static_cast<int>(state.range()));
  });
}

void sort_pairs(State& state, i64 rows) {
  auto keys = random_values<u32>(rows);
  device_vector<u32> sorted(rows), values(rows), moved(rows);
  repeat_cub(state, [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, address(keys), address(sorted),
                                           address(values), address(moved), rows, 0,
                                           static_cast<int>(state.range()));
  });
}

void copy(State& state, i64 rows) {
  device_vector<u32> source(rows), target(rows);
  repeat(state, [&] {
    check(cudaMemcpy(address(target), address(source), 4 * rows, cudaMemcpyDeviceToDevice));
  });
}

void gather(State& state, i64 rows) {
  const auto places = random_values<u32>(rows, rows);
  device_vector<u32> source(rows), target(rows);
  repeat(state,
         [&] { thrust::gather(places.begin(), places.end(), source.begin(), target.begin()); });
}

void scatter(State& state, i64 rows) {
  const auto places = random_values<u32>(rows, rows);
  device_vector<u32> source(rows), target(rows);
  repeat(state,
         [&] { thrust::scatter(source.begin(), source.end(), places.begin(), target.begin()); });
}

void global_atomics(State& state, i64 rows) {
  const i64 bins = std::min<i64>(state.range(), rows);
  const auto bin_of_row = random_values<u32>(rows, bins);
  device_vector<u64> counts(bins);
  const auto count = [counts = address(counts)] __device__(u32 bin) { atomicAdd(counts + bin, 1); };
  repeat(state, [&] { thrust::for_each(bin_of_row.begin(), bin_of_row.end(), count); });
}

/// The classes of as many rows as the widest load holds.
struct alignas(16) ClassPack {
  u8 of[16];
};

/// Each block counts in shared memory, and adds its matrix to the global one at the end.
__global__ void count_confusion(const ClassPack* labels, const ClassPack* predictions, i64 packs,
                                int classes, u64* matrix) {
  extern __shared__ u32 counts[];
  const int cells = classes * classes;
  for (int cell = threadIdx.x; cell < cells; cell += kThreads) counts[cell] = 0;
  __syncthreads();
  for (i64 pack = blockIdx.x * kThreads + threadIdx.x; pack < packs; pack += gridDim.x * kThreads) {
    const ClassPack label = labels[pack];
    const ClassPack prediction = predictions[pack];
#pragma unroll
    for (int row = 0; row < sizeof(ClassPack); ++row)
      atomicAdd(&counts[label.of[row] * classes + prediction.of[row]], 1);
  }
  __syncthreads();
  for (int cell = threadIdx.x; cell < cells; cell += kThreads)
    atomicAdd(&matrix[cell], counts[cell]);
}

void confusion_of_bytes(State& state, i64 rows) {
  const int classes = static_cast<int>(state.range());
  auto labels = random_values<u8>(rows, classes);
  auto predictions = random_values<u8>(rows, classes, 1);
  device_vector<u64> matrix(classes * classes);
  const i64 packs = rows / sizeof(ClassPack);
  const auto blocks = static_cast<int>(std::min<i64>(packs / kThreads + 1, 1024));
  repeat(state, [&] {
    count_confusion<<<blocks, kThreads, matrix.size() * sizeof(u32)>>>(
        reinterpret_cast<ClassPack*>(address(labels)),
        reinterpret_cast<ClassPack*>(address(predictions)), packs, classes, address(matrix));
  });
}

__global__ void empty_kernel() {}

void launches(State& state, i64 /*rows*/) {
  repeat(state, [&] {
    for (i64 launch = 0; launch < state.range(); ++launch) empty_kernel<<<1, 1>>>();
  });
}

void launches_with_fetch(State& state, i64 /*rows*/) {
  device_vector<u64> value(1);
  repeat(state, [&] {
    for (i64 launch = 0; launch < state.range(); ++launch) {
      empty_kernel<<<1, 1>>>();
      u64 fetched = 0;
      check(cudaMemcpy(&fetched, address(value), sizeof fetched, cudaMemcpyDeviceToHost));
    }
  });
}

void pin_and_free(State& state, i64 /*rows*/) {
  repeat(state, [&] { pin(state.range() << 20); });
}

/// Moves four bytes a row between the device and the given host memory.
void transfer(State& state, i64 rows, void* host, cudaMemcpyKind direction) {
  device_vector<u32> device(rows);
  void* source = host;
  void* target = address(device);
  if (direction == cudaMemcpyDeviceToHost) std::swap(source, target);
  repeat(state, [&] { check(cudaMemcpy(target, source, 4 * rows, direction)); });
}

void upload_pageable(State& state, i64 rows) {
  transfer(state, rows, std::vector<u32>(rows, 1).data(), cudaMemcpyHostToDevice);
}

void upload_pinned(State& state, i64 rows) {
  transfer(state, rows, pin(4 * rows).get(), cudaMemcpyHostToDevice);
}

void download_pinned(State& state, i64 rows) {
  transfer(state, rows, pin(4 * rows).get(), cudaMemcpyDeviceToHost);
}

void upload_registered(State& state, i64 rows) {
  std::vector<u32> host(rows, 1);
  device_vector<u32> device(rows);
  repeat(state, [&] {
    check(cudaHostRegister(host.data(), 4 * rows, cudaHostRegisterDefault));
    check(cudaMemcpy(address(device), host.data(), 4 * rows, cudaMemcpyHostToDevice));
    check(cudaHostUnregister(host.data()));
  });
}

void download_to_new_memory(State& state, i64 rows) {
  device_vector<u32> device(rows);
  repeat(state, [&] {
    std::vector<u32> host(rows);
    check(cudaMemcpy(host.data(), address(device), 4 * rows, cudaMemcpyDeviceToHost));
  });
}

/// Uploads through two pinned chunks, filling one while the other is on the bus.
void stage(u8* target, const u8* source, i64 bytes, char* chunks) {
  for (i64 first = 0; first < bytes; first += kChunkBytes) {
    char* chunk = chunks + first % (2 * kChunkBytes);
    const i64 size = std::min(kChunkBytes, bytes - first);
    std::memcpy(chunk, source + first, size);
    check(cudaStreamSynchronize(cudaStreamPerThread));
    check(
        cudaMemcpyAsync(target + first, chunk, size, cudaMemcpyHostToDevice, cudaStreamPerThread));
  }
  check(cudaStreamSynchronize(cudaStreamPerThread));
}

void upload_staged(State& state, i64 rows) {
  const i64 threads = state.range();
  const i64 bytes = 4 * rows;
  const std::vector<u8> host(bytes, 1);
  device_vector<u8> device(bytes);
  const Pinned chunks = pin(threads * 2 * kChunkBytes);
  repeat(state, [&] {
    std::vector<std::future<void>> shares;
    for (i64 thread = 0; thread < threads; ++thread) {
      const i64 first = bytes * thread / threads;
      const i64 last = bytes * (thread + 1) / threads;
      shares.push_back(std::async(std::launch::async, stage, address(device) + first, &host[first],
                                  last - first, chunks.get() + thread * 2 * kChunkBytes));
    }
    for (auto& share : shares) share.get();
  });
}

void register_floors(i64 rows) {
  const auto add = [rows](const char* name, void (*floor)(State&, i64),
                          const std::vector<i64>& arguments = {}) {
    auto* added = benchmark::RegisterBenchmark(name, floor, rows);
    added->UseRealTime()->Unit(benchmark::kMillisecond);
    for (const i64 argument : arguments) added->Arg(argument);
  };
  add("sort_u32/bits", sort_keys<u32>, {16, 32});
  add("sort_u64/bits", sort_keys<u64>, {32, 40, 64});
  add("sort_u32_with_values/bits", sort_pairs, {8, 32});
  add("copy", copy);
  add("gather", gather);
  add("scatter", scatter);
  add("global_atomics/bins", global_atomics, {1 << 12, 1 << 16, 1 << 20, 1 << 24});
  add("confusion_of_bytes/classes", confusion_of_bytes, {2, 19});
  add("launches", launches, {100});
  add("launches_with_fetch", launches_with_fetch, {100});
  add("pin_and_free/mebibytes", pin_and_free, {32});
  add("upload_pageable", upload_pageable);
  add("upload_pinned", upload_pinned);
  add("upload_registered", upload_registered);
  add("upload_staged/threads", upload_staged, {1, 2, 4, 8});
  add("download_pinned", download_pinned);
  add("download_to_new_memory", download_to_new_memory);
}

/// A process starts CUDA only once, so this time goes to the report's heading.
void time_start() {
  const auto start = std::chrono::steady_clock::now();
  check(cudaFree(nullptr));
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  benchmark::AddCustomContext("cuda_start_ms", std::to_string(time.count()));
}

}  // namespace
}  // namespace bulkmetrics::bench

int main(int count, char** arguments) {
  try {
    benchmark::Initialize(&count, arguments);
    const auto rows = static_cast<std::int64_t>(count > 1 ? std::stod(arguments[1]) : 1e8);
    if (rows < 1) throw std::runtime_error("ROWS must be at least 1");
    bulkmetrics::bench::time_start();
    bulkmetrics::bench::register_floors(rows);
    return benchmark::RunSpecifiedBenchmarks() > 0 ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << "\n";
    return 1;
  }
}
