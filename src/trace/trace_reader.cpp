#include <fmt/format.h>
#include <zstd.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <exception>
#include <map>
#include <type_traits>

#include "trace/columns.hpp"
#include "trace/error.hpp"
#include "trace/trace_file.hpp"
#include "trace/units.hpp"
#include "trace/validate.hpp"

namespace gpudiag {
namespace {

/// A chunk that is cut short or does not hold what its header says.
struct BadChunk : std::runtime_error {
  using std::runtime_error::runtime_error;
};
constexpr const char* kCut = "is cut short";
constexpr const char* kDamaged = "is damaged";

class Payload {
 public:
  explicit Payload(std::string_view bytes) : rest_(bytes) {}

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<std::uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    throw BadChunk(kDamaged);
  }

  std::string_view text() {
    const std::uint64_t size = varint();
    if (size > rest_.size()) throw BadChunk(kDamaged);
    const std::string_view result = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return result;
  }

 private:
  std::string_view rest_;
};

template <class Row, class Value>
void read_column(Payload& payload, std::span<Row> rows, Value Row::* member) {
  std::uint64_t value = 0;
  for (Row& row : rows) {
    const std::uint64_t step = payload.varint();
    value += (step >> 1) ^ (0 - (step & 1));
    row.*member = static_cast<Value>(value);
  }
}

template <class Row>
void read_rows(Payload payload, std::span<Row> rows) {
  const std::uint64_t stored_columns = payload.varint();
  if (stored_columns == 0) throw BadChunk(kDamaged);
  std::uint64_t column = 0;
  const auto read = [&](auto member) {
    if (column++ < stored_columns) read_column(payload, rows, member);
  };
  std::apply([&](auto... members) { (read(members), ...); }, Columns<Row>::kMembers);
  if constexpr (HasEnd<Row>) {
    for (Row& row : rows) {
      row.end = static_cast<Nanos>(static_cast<std::uint64_t>(row.start) + row.end);
    }
  }
}

/// A chunk whose checksum is right, still packed.
struct Chunk {
  ChunkHeader header;
  std::string stored;
  std::size_t rows_to_come = 0;  ///< In a table's first chunk: the rows of them all.
};

template <class Row>
void append_rows(const Chunk& chunk, Payload payload, std::vector<Row>& table) {
  const std::size_t before = table.size();
  table.reserve(before + chunk.rows_to_come);
  table.resize(before + chunk.header.rows);
  try {
    read_rows(payload, std::span(table).subspan(before));
  } catch (const BadChunk&) {
    table.resize(before);
    throw;
  }
}

void count_rows_to_come(std::deque<Chunk>& chunks) {
  std::map<std::uint64_t, std::map<Table, Chunk*>> first_chunks;
  for (Chunk& chunk : chunks) {
    const ChunkHeader& header = chunk.header;
    Chunk* first = first_chunks[header.source].try_emplace(header.table, &chunk).first->second;
    // The count is not trusted yet, so a small file must not be able to reserve much.
    first->rows_to_come += std::min(header.rows, header.stored_bytes);
    if (header.table == Table::End) first_chunks.erase(header.source);
  }
}

template <class Number>
Number number(std::string_view text) {
  Number value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

class Reader {
 public:
  explicit Reader(const ReadBytes& read) : read_(read) {}

  Recording read() {
    try {
      take_chunks();
    } catch (const BadChunk& problem) {
      if (offset_ == 0) {
        throw InputError(fmt::format("the trace {} before its first record", problem.what()));
      }
      recording_.complete = false;
      recording_.warnings.push_back(
          fmt::format("The trace file {} after {} bytes; the report covers what comes before.",
                      problem.what(), format_count(static_cast<std::int64_t>(offset_))));
      return finish(true);
    }
    if (offset_ == 0) throw InputError("the file is empty");
    return finish(false);
  }

 private:
  std::size_t read_fully(char* buffer, std::size_t size) {
    std::size_t filled = 0;
    while (filled < size) {
      const std::size_t got = read_(buffer + filled, size - filled);
      if (got == 0) break;
      filled += got;
    }
    return filled;
  }

  /// Gathers the packed chunks first, so that each table is allocated once and at its final size.
  /// They are a fraction of what growing the tables would take.
  void take_chunks() {
    std::deque<Chunk> chunks;
    std::exception_ptr bad_end;
    try {
      while (std::optional<Chunk> chunk = next_chunk(chunks.empty()))
        chunks.push_back(std::move(*chunk));
    } catch (const BadChunk&) {
      bad_end = std::current_exception();
    }
    count_rows_to_come(chunks);
    for (; !chunks.empty(); chunks.pop_front()) take_chunk(chunks.front());
    if (bad_end) std::rethrow_exception(bad_end);
  }

  std::optional<Chunk> next_chunk(bool is_first) {
    Chunk chunk;
    ChunkHeader& header = chunk.header;
    const std::size_t got = read_fully(reinterpret_cast<char*>(&header), sizeof header);
    if (got == 0) return std::nullopt;
    if (!kChunkMagic.starts_with({header.magic.data(), std::min(got, header.magic.size())})) {
      if (is_first) throw InputError("not a gpudiag trace");
      throw BadChunk(kDamaged);
    }
    if (got < sizeof header) throw BadChunk(kCut);
    if (header.version > kFormatVersion && is_first) {
      throw InputError(fmt::format(
          "the trace has format version {}, and this gpudiag reads up to version {}: upgrade it",
          header.version, kFormatVersion));
    }
    if (header.rows > kMaxChunkRows ||
        std::max(header.stored_bytes, header.plain_bytes) > kMaxChunkBytes) {
      throw BadChunk(kDamaged);
    }
    chunk.stored.resize(header.stored_bytes);
    if (read_fully(chunk.stored.data(), chunk.stored.size()) < chunk.stored.size())
      throw BadChunk(kCut);
    if (chunk_checksum(header, chunk.stored) != header.checksum) throw BadChunk(kDamaged);
    return chunk;
  }

  Payload payload(const Chunk& chunk) {
    if (chunk.header.codec == Codec::None) return Payload(chunk.stored);
    plain_.resize(chunk.header.plain_bytes);
    if (ZSTD_decompress(plain_.data(), plain_.size(), chunk.stored.data(), chunk.stored.size()) !=
        plain_.size()) {
      throw BadChunk(kDamaged);
    }
    return Payload(plain_);
  }

  void take_chunk(const Chunk& chunk) {
    if (chunk.header.source == kRunSource) {
      run_is_open_ = chunk.header.table != Table::End;
      if (chunk.header.table == Table::Properties) take_run_property(payload(chunk));
    } else {
      const auto [entry, added] =
          open_traces_.try_emplace(chunk.header.source, recording_.traces.size());
      if (added) recording_.traces.emplace_back();
      take_trace_chunk(chunk, recording_.traces[entry->second]);
      // Forgetting an ended source lets whole files be joined end to end.
      if (chunk.header.table == Table::End) open_traces_.erase(entry);
    }
    offset_ += sizeof chunk.header + chunk.stored.size();
  }

  void take_trace_chunk(const Chunk& chunk, Trace& trace) {
    Payload data = payload(chunk);
    if (chunk.header.table == Table::Properties) take_trace_property(data, trace);
    if (chunk.header.table == Table::Strings) {
      for (std::uint32_t row = 0; row < chunk.header.rows; ++row) {
        const std::size_t expected = trace.strings.size();
        if (trace.strings.intern(data.text()) != expected) throw BadChunk(kDamaged);
      }
    }
    for_each_table(trace, [&]<class Row>(std::vector<Row>& table) {
      if (Columns<Row>::kTable == chunk.header.table) append_rows(chunk, data, table);
    });
  }

  void take_run_property(Payload data) {
    const std::string_view key = data.text();
    const std::string_view value = data.text();
    if (key == property::kExitStatus) recording_.target = Target{{}, number<int>(value)};
    if (key == property::kArgument && recording_.target) {
      recording_.target->command.emplace_back(value);
    }
    if (key == property::kWarning) recording_.warnings.emplace_back(value);
    if (key == property::kIncomplete) recording_.complete = false;
  }

  static void take_trace_property(Payload data, Trace& trace) {
    const std::string_view key = data.text();
    const std::string_view value = data.text();
    if (key == property::kPid) trace.pid = number<std::uint32_t>(value);
    if (key == property::kRank) trace.rank = number<int>(value);
    if (key == property::kHost) trace.host = value;
    if (key == property::kProgram) trace.program = value;
    if (key == property::kWatchedClocks) trace.watched_clocks = true;
    if (key == property::kBeganLate) trace.began_late = true;
    if (key == property::kWarning) trace.warnings.emplace_back(value);
    if (key == property::kIncomplete) trace.complete = false;
  }

  Recording finish(bool explained) {
    if (run_is_open_ && !explained) {
      recording_.complete = false;
      recording_.warnings.emplace_back(
          "The trace file is cut short; the report covers what it still holds.");
    }
    for (const auto& [source, index] : open_traces_) {
      Trace& trace = recording_.traces[index];
      trace.complete = false;
      if (explained || run_is_open_) continue;
      trace.warnings.emplace_back(
          "The recording has no end marker: the process crashed, was killed, left through _exit "
          "or was still running. The report covers what had been flushed by then.");
    }
    for (Trace& trace : recording_.traces) drop_invalid_rows(trace);
    return std::move(recording_);
  }

  const ReadBytes& read_;
  std::string plain_;
  std::uint64_t offset_ = 0;
  Recording recording_;
  std::map<std::uint64_t, std::size_t> open_traces_;
  bool run_is_open_ = false;
};

}  // namespace

bool is_trace_file(std::string_view head) { return head.starts_with(kChunkMagic); }

Recording read_trace_file(const ReadBytes& read) { return Reader(read).read(); }

Recording read_trace_file(std::string_view bytes) {
  return read_trace_file([&](char* buffer, std::size_t size) {
    const std::size_t count = bytes.copy(buffer, size);
    bytes.remove_prefix(count);
    return count;
  });
}

}  // namespace gpudiag
