#pragma once

#include <array>
#include <future>
#include <memory>

#include "SideQueue.h"
#include "potmap/common/Device.h"
#include "potmap/internal/ProbeKernel.h"

namespace PotMap {

/** Carries the series from a device to the host, so that neither waits for the other. */
class ProbeBatches {
public:
    /** Rows of the series on the device, and whether each sample was skipped. Unused entries are zero. */
    struct Buffer {
        DeviceArray skipped, rows;
    };

    /** The device must outlive this. */
    ProbeBatches(Device& device, int capacity, std::size_t rowLength);
    ProbeBatches(const ProbeBatches&) = delete;
    ProbeBatches& operator=(const ProbeBatches&) = delete;
    ~ProbeBatches();

    /** Where the next sample goes: into row size() of this buffer. */
    const Buffer& open(bool endsBatch);
    int size() const { return numRows; }
    void countRow() { numRows++; }

    /** As ProbeKernel::endBatch and takeBatch. */
    void end();
    ProbeKernel::Batch take();

private:
    ProbeKernel::Batch receive();

    Device& device;
    std::size_t rowLength;
    /** The device fills one while the other is on its way. */
    std::array<Buffer, 2> many;
    /** An array is downloaded whole, so a batch of one sample has a buffer of its own. */
    Buffer single;
    const Buffer* current = &single;
    int numRows = 0;
    int numSent = 0;

    std::shared_ptr<void> hostSkipped, hostRows;
    /** Downloads and clears the buffers. */
    SideQueue side;
    std::future<ProbeKernel::Batch> receiving;
};

}  // namespace PotMap
