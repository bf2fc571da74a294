#include "Report.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

#include "Json.h"

namespace PotMap::EP {
namespace {

/** NPB counts random numbers, two to a pair. */
std::uint64_t operations(const Options& options) {
    return 2ULL << options.problem->log2Pairs;
}

double mops(const Options& options, const Result& result) {
    return static_cast<double>(operations(options)) / result.seconds / 1e6;
}

std::string format(double value, std::ios_base& (*notation)(std::ios_base&), int precision) {
    std::ostringstream text;
    text << notation << std::setprecision(precision) << value;
    return text.str();
}

std::string detailsOf(const Device& device, const Cuda& cuda) {
    if (device.platform != Platform::Cuda) {
        const int threads = device.platform == Platform::Cpu ? availableThreads() : 1;
        return std::to_string(threads) + (threads == 1 ? " thread" : " threads");
    }
    const Gpu& gpu = cuda.devices.at(device.index);
    return "compute capability " + gpu.computeCapability + ", " +
           format(std::ldexp(static_cast<double>(gpu.memoryBytes), -30), std::fixed, 1) + " GiB";
}

Json::Members deviceMembers(const Cuda& cuda) {
    std::vector<std::string> devices;
    for (const Device& device : listDevices(cuda)) {
        Json::Members members{{"platform", Json::string(nameOf(device.platform))},
                              {"index", Json::integer(device.index)},
                              {"name", Json::string(device.name)}};
        if (device.platform == Platform::Cuda) {
            const Gpu& gpu = cuda.devices.at(device.index);
            members.emplace_back("compute_capability", Json::string(gpu.computeCapability));
            members.emplace_back("memory_bytes", Json::integer(gpu.memoryBytes));
        } else if (device.platform == Platform::Cpu) {
            members.emplace_back("threads", Json::integer(availableThreads()));
        }
        devices.push_back(Json::object(members));
    }
    return {{"devices", Json::array(devices)},
            {"cuda_unavailable", cuda.devices.empty() ? Json::string(cuda.whyNot) : Json::Null}};
}

Json::Members runMembers(const Options& options, const Run& run) {
    const Result result = run.result.value_or(Result());
    const auto measured = [&run](const std::string& value) { return run.result ? value : Json::Null; };
    std::vector<std::string> counts(Annuli);
    std::transform(result.tally.counts.begin(), result.tally.counts.end(), counts.begin(), Json::integer);
    std::vector<std::string> failures(run.failures.size());
    std::transform(run.failures.begin(), run.failures.end(), failures.begin(), Json::string);
    return {
        {"class", Json::string(options.problem->name)},
        {"platform", Json::string(nameOf(run.device.platform))},
        {"device", Json::integer(run.device.index)},
        {"device_name", Json::string(run.device.name)},
        {run.device.platform == Platform::Cuda ? "blocks" : "threads", measured(Json::integer(result.workers))},
        {"absolute_sums", Json::boolean(options.absoluteSums)},
        {"sx", measured(Json::real(result.tally.sumX))},
        {"sy", measured(Json::real(result.tally.sumY))},
        {"sum", measured(Json::real(result.tally.sumX + result.tally.sumY))},
        {"pairs", measured(Json::integer(result.tally.pairs()))},
        {"counts", measured(Json::array(counts))},
        {"seconds", measured(Json::real(result.seconds))},
        {"mops", measured(Json::real(mops(options, result)))},
        {"verified", Json::boolean(run.failures.empty())},
        {"failures", Json::array(failures)},
    };
}

}  // namespace

std::vector<Device> listDevices(const Cuda& cuda) {
    std::vector<Device> devices;
    devices.reserve(cuda.devices.size() + 2);
    for (const Gpu& gpu : cuda.devices) {
        devices.push_back({Platform::Cuda, static_cast<int>(devices.size()), gpu.name});
    }
    devices.push_back({Platform::Cpu, 0, cpuInstructionSet()});
    devices.push_back({Platform::Reference, 0, "plain loop"});
    return devices;
}

std::string labelOf(const Device& device) {
    return nameOf(device.platform) + (device.platform == Platform::Cuda ? " " + std::to_string(device.index) : "");
}

void printDevices(std::ostream& out, const Cuda& cuda) {
    const auto row = [&out](const std::string& label, const std::string& text) {
        out << "  " << std::left << std::setw(11) << label << std::right << text << '\n';
    };
    out << "Devices:\n";
    if (cuda.devices.empty()) {
        row("CUDA", "unavailable: " + cuda.whyNot);
    }
    for (const Device& device : listDevices(cuda)) {
        row(labelOf(device), device.name + ", " + detailsOf(device, cuda));
    }
}

void printResult(std::ostream& out, const Options& options, const Result& result, bool verified) {
    const auto row = [&out](const std::string& label, const auto& value) {
        out << ' ' << std::left << std::setw(16) << label << "= " << std::right << std::setw(24) << value << '\n';
    };
    const Tally& tally = result.tally;
    const std::string x = options.absoluteSums ? "|X|" : "X";
    const std::string y = options.absoluteSums ? "|Y|" : "Y";
    out << "\n EP Benchmark Results:\n";
    row("Gaussian pairs", tally.pairs());
    row("Sum of " + x, format(tally.sumX, std::scientific, 15));
    row("Sum of " + y, format(tally.sumY, std::scientific, 15));
    row("Sum of both", format(tally.sumX + tally.sumY, std::scientific, 15));
    for (int annulus = 0; annulus < Annuli; annulus++) {
        row("Count " + std::to_string(annulus), tally.counts[annulus]);
    }
    out << "\n EP Benchmark Completed.\n";
    row("Class", options.problem->name);
    row("Size", operations(options));
    row("Iterations", 0);
    row("Time in seconds", format(result.seconds, std::fixed, 6));
    row("Mop/s total", format(mops(options, result), std::fixed, 2));
    row("Operation type", "Random numbers generated");
    row("Verification", verified ? "SUCCESSFUL" : "UNSUCCESSFUL");
    row("Version", POTMAP_EP_VERSION);
}

std::string devicesAsJson(const Cuda& cuda) {
    return Json::object(deviceMembers(cuda));
}

std::string runsAsJson(const Options& options, const Cuda& cuda, const std::vector<Run>& runs) {
    const auto failed = std::find_if(runs.begin(), runs.end(), [](const Run& run) { return !run.failures.empty(); });
    Json::Members members = runMembers(options, failed != runs.end() ? *failed : runs.front());
    std::vector<std::string> all(runs.size());
    std::transform(runs.begin(), runs.end(), all.begin(),
                   [&options](const Run& run) { return Json::object(runMembers(options, run)); });
    members.emplace_back("runs", Json::array(all));
    const Json::Members devices = deviceMembers(cuda);
    members.insert(members.end(), devices.begin(), devices.end());
    return Json::object(members);
}

}  // namespace PotMap::EP
