#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <system_error>
#include <thread>

#include "Backend.h"
#include "CpuKernel.h"
#include "Generator.h"
#include "Stopwatch.h"

namespace PotMap::EP {

int availableThreads() {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) {
        return CPU_COUNT(&allowed);
    }
    return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

Result runOnCpu(const Job& job, int threads, const Progress& progress) {
    const Stopwatch stopwatch;
    std::vector<Tally> batches(Generator::Streams / StreamsPerBatch);
    std::atomic<std::size_t> next = 0;
    const auto work = [&](const Progress& report) {
        for (std::size_t batch = next++; batch < batches.size(); batch = next++) {
            batches[batch] = tallyBatch(job, batch * StreamsPerBatch);
            report(static_cast<double>(batch + 1) / static_cast<double>(batches.size()));
        }
    };

    std::vector<std::future<void>> others;
    try {
        for (int thread = 1; thread < threads; thread++) {
            others.push_back(std::async(std::launch::async, work, [](double) {}));
        }
    } catch (const std::system_error& error) {
        next = batches.size();
        throw std::runtime_error("cannot start " + std::to_string(threads) + " threads (" + error.what() +
                                 "); ask for fewer with --threads");
    }
    work(progress);
    for (std::future<void>& other : others) {
        other.get();
    }

    Tally total;
    for (const Tally& batch : batches) {
        total.sumX += batch.sumX;
        total.sumY += batch.sumY;
        for (int annulus = 0; annulus < Annuli; annulus++) {
            total.counts[annulus] += batch.counts[annulus];
        }
    }
    return {total, stopwatch.seconds(), threads};
}

}  // namespace PotMap::EP
