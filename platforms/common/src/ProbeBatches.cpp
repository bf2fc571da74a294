#include "ProbeBatches.h"

#include <utility>

#include "openmm/common/ContextSelector.h"
#include "potmap/internal/Memory.h"

namespace PotMap {
namespace {

/** From this size on, copying a batch into fresh memory takes longer than starting a thread for it. */
constexpr double LargeBatchBytes = 5e5;

ProbeBatches::Buffer allocateBuffer(Device& device, int capacity, std::size_t rowLength) {
    return {device.allocate(capacity, sizeof(int), "skipped"),
            device.allocate(static_cast<double>(capacity * rowLength), device.realSize(), "series")};
}

template <class T>
std::vector<T> copyOf(const std::shared_ptr<void>& memory, std::size_t count) {
    const auto* first = static_cast<const T*>(memory.get());
    std::vector<T> values;
    reserveLargePages(values, count);
    values.assign(first, first + count);
    return values;
}

}  // namespace

ProbeBatches::ProbeBatches(Device& device, int capacity, std::size_t rowLength)
    : device(device),
      rowLength(rowLength),
      many{allocateBuffer(device, capacity, rowLength), allocateBuffer(device, capacity, rowLength)},
      single(allocateBuffer(device, 1, rowLength)),
      hostSkipped(device.allocateOnHost(static_cast<std::size_t>(memoryOf(many[0].skipped)))),
      hostRows(device.allocateOnHost(static_cast<std::size_t>(memoryOf(many[0].rows)))),
      side(device.getContext()) {}

ProbeBatches::~ProbeBatches() {
    receiving = {};
    try {
        side.wait();                   // The device may still be writing to the host's memory.
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a device that has failed writes no more.
    }
}

const ProbeBatches::Buffer& ProbeBatches::open(bool endsBatch) {
    if (numRows == 0)
        current = endsBatch ? &single : many.data();
    return *current;
}

void ProbeBatches::end() {
    side.run([this] {
        current->skipped->download(hostSkipped.get(), false);
        current->rows->download(hostRows.get(), false);
        device.clear(current->skipped);
        device.clear(current->rows);
    });
    numSent = std::exchange(numRows, 0);
    if (current == &single)
        return;
    std::swap(many[0], many[1]);
    // With both policies, take() does the work if no thread can be started.
    if (static_cast<double>(numSent * rowLength) * device.realSize() >= LargeBatchBytes)
        receiving = std::async(std::launch::async | std::launch::deferred, [this] { return receive(); });
}

ProbeKernel::Batch ProbeBatches::take() {
    return receiving.valid() ? receiving.get() : receive();
}

ProbeKernel::Batch ProbeBatches::receive() {
    const OpenMM::ContextSelector selector(device.getContext());
    side.wait();
    const std::size_t count = numSent * rowLength;
    return {copyOf<int>(hostSkipped, numSent), device.realSize() == sizeof(double)
                                                   ? SeriesRows(copyOf<double>(hostRows, count))
                                                   : SeriesRows(copyOf<float>(hostRows, count))};
}

}  // namespace PotMap
