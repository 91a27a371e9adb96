// Asks for huge pages behind large allocations. A long trace fills gigabytes of tables once, and
// faulting them in by small pages would take a third of the run.

#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <new>

namespace {

constexpr std::size_t kHugePage = 2 << 20;

void advise_huge_pages(void* block, std::size_t size) {
  if (size < 2 * kHugePage) return;
  std::align(kHugePage, kHugePage, block, size);
  // A kernel that refuses still serves small pages.
  madvise(block, size - size % kHugePage, MADV_HUGEPAGE);
}

}  // namespace

void* operator new(std::size_t size) {
  void* block = std::malloc(size == 0 ? 1 : size);
  if (block == nullptr) throw std::bad_alloc();
  advise_huge_pages(block, size);
  return block;
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }
