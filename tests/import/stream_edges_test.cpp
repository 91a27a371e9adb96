#include <fmt/format.h>

#include "tests/import/importing.hpp"

namespace gpudiag::test {
namespace {

std::string call(std::string_view name, int id) {
  return event("cuda_runtime", name, std::to_string(10 * id), "2",
               fmt::format(R"("args": {{"correlation": {}}})", id));
}

std::string wait(int id, int stream, int recording_stream, int recording_call) {
  return event("cuda_sync", "Stream Wait Event", "1", "1",
               fmt::format(R"("args": {{"correlation": {}, "stream": {}, "wait_on_stream": {},
                              "wait_on_cuda_event_record_corr_id": {}}})",
                           id, stream, recording_stream, recording_call));
}

std::vector<std::uint32_t> streams_of_calls(const Trace& trace) {
  std::vector<std::uint32_t> streams;
  streams.reserve(trace.calls.size());
  for (const Call& call : trace.calls) streams.push_back(call.stream);
  return streams;
}

}  // namespace

TEST_CASE("PyTorch's waits are tied to the call that recorded their event") {
  const Trace trace = import_trace(pytorch_file(
      {call("cudaEventRecord", 1), call("cudaStreamWaitEvent", 2), call("cudaEventSynchronize", 3),
       call("cudaStreamWaitEvent", 4), call("cudaEventQuery", 5), wait(2, 20, 7, 1),
       wait(3, -1, 7, 1), wait(4, 21, -1, -1), wait(5, -1, 7, 1)}));
  CHECK(trace.event_uses == std::vector<EventUse>{{1, 1}, {2, 1}, {3, 1}});
  CHECK(streams_of_calls(trace) ==
        std::vector<std::uint32_t>{7, 20, kUnknownStream, 21, kUnknownStream});
}

TEST_CASE("an Nsight Systems export gives events, streams and MPI's collectives") {
  const Trace trace = import_trace(database(R"(
    CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value);
    INSERT INTO StringIds VALUES (1, 'cudaEventRecord_v3020'), (2, 'cudaStreamWaitEvent_v3020'),
      (3, 'cudaEventSynchronize_v3020'), (4, 'cudaStreamSynchronize_v3020'), (5, 'MPI_Allreduce');
    CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId);
    INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME SELECT id * 10, id * 10 + 5, 9 << 24, id, id
      FROM StringIds WHERE id < 5;
    CREATE TABLE CUPTI_ACTIVITY_KIND_CUDA_EVENT (globalPid, correlationId, streamId, eventId);
    INSERT INTO CUPTI_ACTIVITY_KIND_CUDA_EVENT VALUES (9 << 24, 1, 13, 55);
    CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION (globalPid, correlationId, streamId, eventId);
    INSERT INTO CUPTI_ACTIVITY_KIND_SYNCHRONIZATION VALUES (9 << 24, 2, 14, 55),
      (9 << 24, 3, 4294967295, 55), (9 << 24, 4, 7, 4294967295);
    CREATE TABLE TARGET_INFO_CUDA_STREAM (processId, streamId, flag);
    INSERT INTO TARGET_INFO_CUDA_STREAM VALUES (9, 7, 1), (9, 13, 1), (9, 14, 2), (9, 15, 0), (8, 16, 1);
    CREATE TABLE TARGET_INFO_CUDA_CONTEXT_INFO (processId, nullStreamId);
    INSERT INTO TARGET_INFO_CUDA_CONTEXT_INFO VALUES (9, 7);
    CREATE TABLE MPI_COLLECTIVES_EVENTS (start, end, globalTid, textId);
    INSERT INTO MPI_COLLECTIVES_EVENTS VALUES (60, 90, 9 << 24, 5);)"));
  CHECK(trace.event_uses == std::vector<EventUse>{{1, 55}, {2, 55}, {3, 55}});
  CHECK(streams_of_calls(trace) == std::vector<std::uint32_t>{13, 14, kUnknownStream, 7});
  CHECK(trace.streams == std::vector<Stream>{{7, StreamKind::LegacyDefault},
                                             {13, StreamKind::Blocking},
                                             {14, StreamKind::NonBlocking}});
  CHECK(names_of(trace, trace.ranges) == Names{"MPI_Allreduce"});
}

}  // namespace gpudiag::test
