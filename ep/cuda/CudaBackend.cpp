// The module that potmap-ep loads if it can. It reaches the GPU as the plugin does, through OpenMM's CudaContext.

#include <CudaArray.h>
#include <CudaContext.h>
#include <CudaPlatform.h>
#include <openmm/System.h>
#include <openmm/common/ContextSelector.h>
#include <potmap/cuda/CudaCheck.h>
#include <potmap/cuda/CudaDevices.h>
#include <potmap/cuda/CudaTimer.h>

#include <algorithm>

#include "Backend.h"
#include "Generator.h"
#include "cuda/CudaProgram.h"

namespace PotMap::EP {
namespace {

using CudaProgram::BlockSize;
using OpenMM::CudaArray;
using OpenMM::CudaContext;
using OpenMM::CudaPlatform;

/** 2^32 pairs: too few to overflow a lane's counter or to upset a display's watchdog. */
constexpr std::uint64_t MaxStepsPerLaunch = 4096;

template <typename... Arguments>
void launch(CudaContext& context, CUfunction kernel, int blocks, Arguments... arguments) {
    std::array<void*, sizeof...(Arguments)> pointers{&arguments...};
    context.executeKernel(kernel, pointers.data(), blocks * BlockSize, BlockSize);
}

int chooseBlocks(CudaContext& context, CUfunction kernel, int requested) {
    const int limit = context.getNumThreadBlocks();
    if (requested > limit) {
        throw UsageError("bad block count '" + std::to_string(requested) + "'; choose a whole number from 1 to " +
                         std::to_string(limit));
    }
    if (requested > 0) {
        return requested;
    }
    int resident = 0;
    checkCuda(cuOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, BlockSize, 0), "sizing the EP kernel");
    return std::min(limit, std::max(resident, 1) * describeCudaDevice(context.getDeviceIndex()).multiprocessors);
}

Result runInContext(CudaContext& context, const Job& job, int requestedBlocks, const Progress& progress) {
    const OpenMM::ContextSelector selector(context);
    CUmodule module = context.createModule(CudaProgram::source(), CudaProgram::defines(job));
    CUfunction seedStreams = context.getKernel(module, "seedStreams");
    CUfunction tallyPairs = context.getKernel(module, "tallyPairs");
    CUfunction sumBlocks = context.getKernel(module, "sumBlocks");
    const int blocks = chooseBlocks(context, tallyPairs, requestedBlocks);

    const std::vector<CudaProgram::LogEntry> entries = CudaProgram::makeLogTable();
    CudaArray logTable(context, entries.size(), sizeof(CudaProgram::LogEntry), "logTable");
    CudaArray firstStates(context, Generator::Streams, sizeof(std::uint64_t), "firstStates");
    CudaArray blockSums(context, std::size_t{2} * blocks, sizeof(double), "blockSums");
    CudaArray blockCounts(context, std::size_t{Annuli} * blocks, sizeof(std::uint64_t), "blockCounts");
    CudaArray sums(context, 2, sizeof(double), "sums");
    CudaArray counts(context, Annuli, sizeof(std::uint64_t), "counts");
    logTable.upload(entries);
    context.clearBuffer(blockSums);
    context.clearBuffer(blockCounts);

    const std::uint64_t steps = Generator::stepsFor(job.log2Pairs);
    const std::uint64_t stepsPerLaunch = std::min(steps, MaxStepsPerLaunch);
    const auto segments = static_cast<unsigned int>(stepsPerLaunch / CudaProgram::stepsPerSegment(job));
    CudaTimer timer(context);
    timer.start();
    launch(context, seedStreams, blocks, firstStates.getDevicePointer());
    for (std::uint64_t step = 0; step < steps; step += stepsPerLaunch) {
        if (step > 0) {
            checkCuda(cuStreamSynchronize(context.getCurrentStream()), "running the EP kernel");
            progress(static_cast<double>(step) / static_cast<double>(steps));
        }
        launch(context, tallyPairs, blocks, firstStates.getDevicePointer(), logTable.getDevicePointer(),
               static_cast<unsigned int>(step), segments, blockSums.getDevicePointer(), blockCounts.getDevicePointer());
    }
    launch(context, sumBlocks, 1, blockSums.getDevicePointer(), blockCounts.getDevicePointer(), blocks,
           sums.getDevicePointer(), counts.getDevicePointer());
    timer.stop();
    const double seconds = timer.seconds();
    progress(1);

    std::vector<double> sumsOnHost;
    sums.download(sumsOnHost);
    Tally tally{sumsOnHost[0], sumsOnHost[1]};
    counts.download(tally.counts.data());
    return {tally, seconds, blocks};
}

Result runOnCuda(const Job& job, int device, int blocks, const Progress& progress) {
    // A CudaContext needs a System, and one particle will do.
    OpenMM::System system;
    system.addParticle(1);
    const CudaPlatform platform;
    const std::string& tempDirectory = platform.getPropertyDefaultValue(CudaPlatform::CudaTempDirectory());
    const CudaPlatform::PlatformData data(nullptr, system, std::to_string(device), /*blockingProperty=*/"false",
                                          "double", /*cpuPmeProperty=*/"false", tempDirectory,
                                          /*pmeStreamProperty=*/"false", /*deterministicForcesProperty=*/"false",
                                          /*numThreads=*/1, nullptr);
    return runInContext(*data.contexts[0], job, blocks, progress);
}

}  // namespace
}  // namespace PotMap::EP

void potmapEpConnectCuda(PotMap::EP::Cuda& cuda) {
    for (const PotMap::CudaDevice& device : PotMap::listCudaDevices()) {
        const std::string capability = std::to_string(device.computeMajor) + "." + std::to_string(device.computeMinor);
        cuda.devices.push_back({device.name, capability, device.memoryBytes});
    }
    cuda.run = PotMap::EP::runOnCuda;
}
