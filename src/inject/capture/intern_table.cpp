#include "capture/intern_table.hpp"

#include <sys/mman.h>

#include <array>

namespace gpudiag::capture {

void* reserve_pages(std::size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return memory == MAP_FAILED ? nullptr : memory;
}

struct InternTable::Storage {
  std::array<std::uint32_t, std::size_t{2} * kMaxEntries> slots;
  std::array<std::uint32_t, kMaxEntries + 1> ends;
  std::array<char, kMaxBytes> bytes;
};

std::string_view InternTable::operator[](std::uint32_t id) const {
  if (id == 0) return {};
  const std::uint32_t begin = storage_->ends[id - 1];
  return {&storage_->bytes[begin], storage_->ends[id] - begin};
}

std::uint32_t InternTable::intern(std::string_view bytes) {
  if (bytes.empty()) return 0;
  const std::size_t hash = std::hash<std::string_view>()(bytes);
  const std::scoped_lock lock(mutex_);
  if (storage_ == nullptr) storage_ = static_cast<Storage*>(reserve_pages(sizeof(Storage)));
  if (storage_ == nullptr) return 0;

  auto& slots = storage_->slots;
  std::size_t slot = hash % slots.size();
  for (; slots[slot] != 0; slot = (slot + 1) % slots.size()) {
    if ((*this)[slots[slot]] == bytes) return slots[slot];
  }
  const std::uint32_t id = count() + 1;
  const std::uint32_t used = storage_->ends[id - 1];
  if (id > kMaxEntries || bytes.size() > kMaxBytes - used) {
    overflowed_ = true;
    return 0;
  }
  storage_->ends[id] = used + bytes.copy(&storage_->bytes[used], bytes.size());
  slots[slot] = id;
  count_.store(id, std::memory_order_release);
  return id;
}

}  // namespace gpudiag::capture
